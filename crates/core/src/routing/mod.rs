//! Who gets a task: a pure function of the task, the roster and a seed.
//!
//! Each attempt that ends becomes `evidence`, which holds a `contract` for each dimension. The `probe` reads a status
//! from that, the `roster` makes candidates of the statuses, and the `router` picks one.
//!
//! Evidence also holds `answers`: how often they are right, in a `table` of domains, and what they cost. Where a capability
//! has a `worth`, candidates are scored by those.

mod answers;
mod contract;
mod evidence;
mod finding;
mod probe;
mod rate;
mod roster;
mod router;
mod table;
mod value;
mod worth;

use casehive_expr::Json;
use casehive_spec::{Agent, Binding, Definition, Name, Routing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use evidence::Evidence;
pub use finding::{Ended, Finding, Observation, Occasion, Scoring, Subject};
pub use probe::{Health, Presence, Status, Violations};
pub use roster::{Fitness, Roster, Routed, Standing};
pub use router::DefaultRouter;
pub use value::{Forecast, Learnt, Value};
pub use worth::Appraisal;

/// A task that needs an agent.
pub struct ReadyTask<'a> {
    pub definition: &'a Definition,
    pub binding: &'a Binding,
    pub capability: &'a Name,
    /// What the binding's `domain` gave.
    pub domain: Option<&'a str>,
    /// 1 for the first try.
    pub attempt: u32,
    /// The case's `cbrExperiences`.
    pub experiences: &'a Json,
    pub settings: &'a Routing,
    /// Follows from the case and its dispatches, so that a decision can be made again.
    pub seed: u64,
    /// The agents who have a team-mate that has worked on the case.
    pub team_mates: Vec<&'a Name>,
    /// The agents that offer it and have not declined it, each with how often it has been given this task.
    pub agents: Vec<(&'a Agent, usize)>,
}

/// An agent that could have the task, as a strategy sees it.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub agent: &'a Agent,
    /// For this task: its domain counts, and what its binding tolerates does not.
    pub health: Health,
    pub violations: Violations,
    /// Its results, faded, and with feedback in them.
    pub successes: f64,
    pub failures: f64,
    pub presence: Presence,
    /// Whether a run of failures has degraded it, rather than only a rest.
    pub failing: bool,
    /// Whether it has had too few tasks to be judged; with `worth`, too few lately.
    pub newcomer: bool,
    /// Whether it is demoted, and its next trial task is due.
    pub trial_due: bool,
}

/// A strategy's answer. Agents are named by their place among the candidates.
pub enum Route {
    /// `scores` has one for each candidate, or is empty. The reason finishes "it was chosen because …".
    To { candidate: usize, reason: String, scores: Vec<f64> },
    /// The task waits until one of these is free.
    Wait(Vec<usize>),
}

/// Picks among the candidates, of which there is at least one. A task that is sent to one that is not free waits for it.
pub trait RoutingStrategy: Send + Sync {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route;

    /// The same for a capability that has a `worth`, with an appraisal of each candidate. By default those are ignored.
    fn route_by_worth(&self, task: &ReadyTask, candidates: &[Candidate], _appraisals: &[Appraisal]) -> Route {
        self.route(task, candidates)
    }
}

/// Why an agent was chosen. It is kept in the case's log.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub reason: String,
    /// At most 20: the one that was chosen, and those that scored highest.
    pub candidates: Vec<Scored>,
    /// The agents that offer the capability and were no candidates. At most 20.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<PassedOver>,
    /// How many more agents there were than those two lists name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<usize>,
    /// The capability's. With one, a score is the worth that is expected less the cost, later tries included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worth: Option<f64>,
}

impl Decision {
    const LISTED_MAX: usize = 20;

    /// The candidates keep their order.
    fn new(reason: String, chosen: &Name, mut candidates: Vec<Scored>, mut passed_over: Vec<PassedOver>) -> Self {
        let agents = candidates.len() + passed_over.len();
        if candidates.len() > Self::LISTED_MAX {
            let merit = |it: &Scored| if it.agent == *chosen { f64::MAX } else { it.score.unwrap_or(f64::MIN) };
            let mut ranked: Vec<_> = candidates.into_iter().enumerate().collect();
            ranked.sort_by(|(_, one), (_, other)| merit(other).total_cmp(&merit(one)));
            ranked.truncate(Self::LISTED_MAX);
            ranked.sort_by_key(|(place, _)| *place);
            candidates = ranked.into_iter().map(|(_, it)| it).collect();
        }
        passed_over.truncate(Self::LISTED_MAX);
        let omitted = Some(agents - candidates.len() - passed_over.len()).filter(|omitted| *omitted > 0);
        Self { reason, candidates, passed_over, omitted, worth: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scored {
    pub agent: Name,
    pub health: Health,
    pub score: Option<f64>,
    pub trust: f64,
    pub violations: Violations,
    /// With `worth`: that it answers this task rightly, and what that costs if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Scored {
    /// What it was chosen by, or not, in words.
    pub fn figures(&self) -> String {
        match (self.chance, self.score) {
            (Some(chance), score) => {
                let cost = self.cost.map_or("unknown".into(), |cost| cost.to_string());
                let gain = score.map(|gain| format!(", gain {gain}")).unwrap_or_default();
                format!("chance {chance:.2}, cost {cost}{gain}")
            }
            (None, Some(score)) => format!("score {score:.2}, trust {:.2}", self.trust),
            (None, None) => format!("trust {:.2}", self.trust),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PassedOver {
    pub agent: Name,
    /// `UNAVAILABLE`, `EXCLUDED` or `TRIED`.
    pub status: Name,
}

/// What the engine does with a ready task.
pub enum Assignment {
    To {
        agent: Name,
        decision: Decision,
    },
    /// It is for this agent, once it has a place under the agent's quotas.
    Reserve {
        agent: Name,
        decision: Decision,
    },
    Wait(Pool),
}

/// The agents that some tasks are waiting for. Tasks of one pool are served in turn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pool {
    /// The edition of the agents that these were found in. A later one may offer others.
    pub edition: u64,
    /// Their ids.
    pub agents: Vec<Name>,
    /// Whether any can work at all, rather than being full or resting.
    pub available: bool,
    /// Set if the tasks wait for money rather than for an agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
}

impl Pool {
    /// Whether both are for agents that can work, and differ at most in which.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.available && other.available && self.edition == other.edition
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hold {
    CostPerDay,
    CostCap(Name),
}

/// The mean of what is believed of an agent's chance of success.
fn trust(successes: f64, failures: f64) -> f64 {
    (1.0 + successes) / (2.0 + successes + failures)
}

/// To three places, which is all that a reader of the log needs.
fn rounded(value: f64) -> f64 {
    crate::stats::rounded(value, 3)
}

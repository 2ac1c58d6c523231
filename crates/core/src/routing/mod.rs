//! Who gets a task: a pure function of the task, the candidates and a seed.

use casehive_spec::{Agent, Binding, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CaseId;

/// A task that needs an agent.
pub struct ReadyTask<'a> {
    pub case: &'a CaseId,
    pub binding: &'a Binding,
    pub capability: &'a Name,
    /// The agents that may take it, each with how often it has already been given this task.
    pub agents: Vec<(&'a Agent, usize)>,
}

/// An available agent, as a strategy sees it.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: Name,
    /// The share of its `maxConcurrent` that is in use.
    pub workload: f64,
    /// Whether it can start the task now.
    pub free: bool,
}

/// A strategy's answer. Agents are named by their place among the candidates.
pub enum Route {
    To {
        candidate: usize,
        decision: Decision,
    },
    /// The task waits until one of these is free.
    Wait(Vec<usize>),
}

/// Why an agent was chosen. It is kept in the case's log.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub reason: String,
    pub candidates: Vec<Scored>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scored {
    pub agent: Name,
    pub score: f64,
}

/// Picks among the candidates, of which there is at least one.
pub trait RoutingStrategy: Send + Sync {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate], seed: u64) -> Route;
}

/// Takes the first agent of a binding that lists them, and otherwise the least loaded.
pub struct PlainRouter;

impl RoutingStrategy for PlainRouter {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate], seed: u64) -> Route {
        let (considered, reason) = match candidates.len() {
            _ if !task.binding.agents.is_empty() => (1, "it is next in the binding's `agents`"),
            1 => (1, "it is the only candidate"),
            all => (all, "it has the lightest workload"),
        };
        // Starting at a drawn place shares the work among equals.
        let start = fastrand::Rng::with_seed(seed).usize(..considered);
        let free = (0..considered).map(|step| (start + step) % considered).filter(|&index| candidates[index].free);
        let Some(candidate) = free.min_by(|&a, &b| candidates[a].workload.total_cmp(&candidates[b].workload)) else {
            return Route::Wait((0..considered).collect());
        };
        let scored = candidates.iter().map(|it| Scored { agent: it.name.clone(), score: 1.0 - it.workload }).collect();
        Route::To { candidate, decision: Decision { reason: reason.into(), candidates: scored } }
    }
}

/// What the engine does with a ready task.
pub enum Assignment {
    To { agent: Name, decision: Decision },
    Wait(Pool),
}

/// The agents that some tasks are waiting for. Tasks of one pool are served in turn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pool {
    /// The revision that these agents were found in. A later one may offer others.
    pub revision: u64,
    /// Their ids.
    pub agents: Vec<Name>,
    /// Whether any can work at all, rather than being full or resting.
    pub available: bool,
    /// Set if the tasks wait for money rather than for an agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hold {
    CostPerDay,
    CostCap(Name),
}

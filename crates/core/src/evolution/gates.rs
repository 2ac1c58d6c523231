//! What stands between concerns and a change that is being tried.

use std::time::Duration;

use casehive_spec::{Category, EvolutionSettings, Level, Name, Project, categories};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::improvement::Stage;
use super::{BreakerState, Concern, Evolution, Facts, Improvement, Status, guard};
use crate::Time;

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    Consensus,
    Level,
    Guard,
    Breaker,
    Category,
    Budget,
    Conflict,
}

/// From the mildest to the sternest, which is the one that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Passage {
    Pass,
    Wait,
    /// It needs a person.
    Ask,
    Refuse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub gate: Gate,
    pub decision: Passage,
    pub reason: String,
}

/// The system's own improvements, against their limits.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "EvolutionBudget")]
pub struct Budget {
    pub running: usize,
    pub max_concurrent: usize,
    /// In the last 24 hours.
    pub started: usize,
    pub max_per_day: usize,
    pub cooling_until: Option<Time>,
}

impl Evolution {
    /// The improvements that had come to nothing by some time, and that no gate still counts. They can be pruned.
    pub fn remains(&self, ended_by: Time, settings: &EvolutionSettings, now: Time) -> Vec<Name> {
        let counted_for = DAY.max(settings.cooldown.0).max(settings.pause.0);
        let has_ended = |it: &&Improvement| {
            let is_old = |at| at <= ended_by && (!it.is_own() || now.since(at) >= counted_for);
            it.stage == Stage::Over && it.status != Status::Kept && it.ended_at.is_some_and(is_old)
        };
        self.all().filter(has_ended).map(|it| it.id.clone()).collect()
    }

    pub fn budget(&self, settings: &EvolutionSettings, now: Time) -> Budget {
        let own = self.all().filter(|it| it.is_own());
        let starts = own.clone().filter_map(|it| it.started_at);
        Budget {
            running: own.filter(|it| it.is_running()).count(),
            max_concurrent: settings.max_concurrent,
            started: starts.clone().filter(|at| now.since(*at) < DAY).count(),
            max_per_day: settings.max_per_day,
            cooling_until: starts.max().map(|at| at + settings.cooldown.0).filter(|until| *until > now),
        }
    }
}

pub(super) struct Gates<'a> {
    pub state: &'a Evolution,
    pub project: &'a Project,
    pub facts: &'a Facts,
    pub now: Time,
}

impl Gate {
    fn says(self, decision: Passage, reason: impl Into<String>) -> Ruling {
        Ruling { gate: self, decision, reason: reason.into() }
    }
}

impl Gates<'_> {
    /// Whether these concerns, all about one category and target, become a proposal. They do if nothing says `WAIT`.
    pub fn on_concerns(&self, category: &Category, target: &str, concerns: &[Concern]) -> Vec<Ruling> {
        let terms = self.project.terms(&category.area());
        let agreeing: Vec<_> = concerns
            .iter()
            .map(|it| &*it.source)
            .filter(|it| terms.source_names().iter().any(|name| &***name == *it))
            .collect();
        let needed = terms.consensus.unwrap_or(2);
        let consensus = format!("{} of {needed} declared sources agree: [{}]", agreeing.len(), agreeing.join(", "));
        let mut level = self.level(category, concerns);
        level.decision = if level.decision == Passage::Refuse { Passage::Wait } else { Passage::Pass };
        let held = self.hindrance(category, target);
        vec![
            Gate::Consensus.says(if agreeing.len() >= needed { Passage::Pass } else { Passage::Wait }, consensus),
            level,
            held.map_or_else(|| self.category(category), |reason| Gate::Category.says(Passage::Wait, reason)),
        ]
    }

    /// Why nothing of this category can be proposed for a target now. Twice the evidence earns another evaluation.
    pub fn hindrance(&self, category: &Category, target: &str) -> Option<String> {
        let is_same =
            |it: &&Improvement| it.is_own() && it.category.as_ref() == Some(&category.name) && &*it.target == target;
        let known = self.facts.lessons.get(target).map_or(0, Vec::len);
        let is_outgrown =
            |it: &Improvement| it.evaluation.as_ref().is_some_and(|it| !it.passed && known >= 2 * it.known);
        let last = self.state.all().rev().find(is_same).filter(|it| it.status != Status::Kept && !is_outgrown(it));
        let again = last.and_then(|it| match it.ended_at.map(|at| at + self.project.evolution.pause.0) {
            None => Some(format!("{} is still open", it.id)),
            Some(until) => (until > self.now)
                .then(|| format!("{} came to nothing, and is not proposed again until {until}", it.id)),
        });
        let has_no_reviser = category.is_built_in(categories::PROMPT)
            && !self.project.agents.iter().any(|agent| agent.offers(categories::REVISE_PROMPT));
        again.or(has_no_reviser.then(|| format!("no agent offers `{}`", categories::REVISE_PROMPT)))
    }

    /// Whether an improvement that has been drafted may start.
    pub fn on_improvement(&self, it: &Improvement) -> Vec<Ruling> {
        if !it.is_own() {
            return vec![self.conflict(it)];
        }
        let Some(category) = it.category.as_ref().and_then(|name| self.project.evolution.category(name)) else {
            return vec![Gate::Category.says(Passage::Refuse, "the project no longer has its category")];
        };
        let guard = match guard::objection(&it.target, &it.change, self.project, &category) {
            Some(objection) => Gate::Guard.says(Passage::Refuse, objection),
            None => Gate::Guard.says(Passage::Pass, "it changes only what the system may"),
        };
        let mut rulings = vec![
            self.level(&category, &it.concerns),
            guard,
            self.breaker(&category.area()),
            self.category(&category),
            self.budget(),
            self.conflict(it),
        ];
        for (ruling, person) in
            rulings.iter_mut().filter(|it| it.decision == Passage::Ask).zip(it.approved_by.iter().cycle())
        {
            *ruling = ruling.gate.says(Passage::Pass, format!("{}, and {person} has approved", ruling.reason));
        }
        rulings
    }

    /// What scores have led to is also held to the level of `quality`.
    fn level(&self, category: &Category, concerns: &[Concern]) -> Ruling {
        let most = category.max_level.unwrap_or(Level::Autonomous);
        let named = concerns.iter().filter_map(|it| it.claim.area.clone());
        let areas = [category.area()].into_iter().chain(named.filter(|it| &**it == casehive_spec::areas::QUALITY));
        let area = areas.min_by_key(|area| self.facts.readiness.level(area)).unwrap_or_default();
        let level = self.facts.readiness.level(&area);
        let decision = match level.min(most) {
            Level::Inert | Level::Observe => Passage::Refuse,
            Level::Propose => Passage::Ask,
            Level::Autonomous => Passage::Pass,
        };
        let subject = if most < level { &category.name } else { &area };
        Gate::Level.says(decision, format!("{subject} is at {}", level.min(most).short()))
    }

    fn breaker(&self, area: &str) -> Ruling {
        let least =
            self.project.terms(area).health_threshold.filter(|least| self.facts.vitals.result_score < Some(*least));
        let (breaker, running) = (&self.state.breaker, self.state.all().find(|it| it.is_own() && it.is_running()));
        let (decision, reason) = match (breaker.state, running) {
            (BreakerState::Open, _) => {
                (Passage::Ask, format!("the breaker is open: {}", breaker.reason.as_deref().unwrap_or_default()))
            }
            _ if !self.facts.vitals.have_data() => {
                (Passage::Ask, "too few cases have ended to say that the project is healthy".into())
            }
            _ if let Some(least) = least => {
                (Passage::Ask, format!("resultScore is under the {least} that {area} needs"))
            }
            (BreakerState::HalfOpen, Some(other)) => {
                (Passage::Wait, format!("the breaker is half open, and {} is running", other.id))
            }
            (BreakerState::HalfOpen, None) => {
                (Passage::Pass, "the breaker is half open, and nothing is running".into())
            }
            (BreakerState::Closed, _) => (Passage::Pass, "the breaker is closed".into()),
        };
        Gate::Breaker.says(decision, reason)
    }

    fn category(&self, Category { name, .. }: &Category) -> Ruling {
        match self.state.categories.get(name).and_then(|it| it.paused_until).filter(|until| *until > self.now) {
            Some(until) => Gate::Category.says(Passage::Wait, format!("{name} is paused until {until}")),
            None => Gate::Category.says(Passage::Pass, format!("{name} is not paused")),
        }
    }

    fn budget(&self) -> Ruling {
        let Budget { running, max_concurrent, started, max_per_day, cooling_until } =
            self.state.budget(&self.project.evolution, self.now);
        let spent = match () {
            () if running >= max_concurrent => {
                Some(format!("no more than {running} may run at once (evolution.maxConcurrent)"))
            }
            () if started >= max_per_day => Some(format!("{started} have started in a day (evolution.maxPerDay)")),
            () => cooling_until.map(|until| format!("the next may start at {until} (evolution.cooldown)")),
        };
        spent.map_or(Gate::Budget.says(Passage::Pass, "there is room"), |reason| {
            Gate::Budget.says(Passage::Wait, reason)
        })
    }

    fn conflict(&self, it: &Improvement) -> Ruling {
        match self.state.all().find(|other| other.is_running() && other.overlaps(it)) {
            Some(other) => Gate::Conflict.says(Passage::Wait, format!("it overlaps {}, which is running", other.id)),
            None => Gate::Conflict.says(Passage::Pass, "it overlaps nothing that is running"),
        }
    }
}

//! Goals, milestones, and how a case ends.

use casehive_expr::Jq;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Interval, Name};

/// A condition that, once it has held, stays reached.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Goal {
    pub name: Name,
    pub description: Option<String>,
    /// A label only: `completion` says what the goal leads to.
    pub kind: Option<String>,
    #[schemars(extend("x-aliases" = ["when", "completionCriteria"]))]
    pub condition: Jq,
}

/// A point on the way, whose state is in the context at `milestones.NAME`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Milestone {
    pub name: Name,
    pub description: Option<String>,
    #[schemars(extend("x-aliases" = ["when", "completionCriteria"]))]
    pub condition: Jq,
    /// The milestone is `PENDING` until this holds. Default: it is `ACTIVE` from the start.
    pub entry_criteria: Option<Jq>,
    /// After this long its `slaStatus` becomes `BREACHED`.
    pub sla_duration: Option<Interval>,
    #[serde(default)]
    pub sla_start_from: SlaStart,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SlaStart {
    CaseCreated,
    #[default]
    MilestoneActivated,
}

/// One way for a case to end.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Completion {
    When(Jq),
    Goals(GoalRule),
}

/// Goals that must all be reached, or of which one must be.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GoalRule {
    /// The status that a kind of your own ends with.
    pub status: Option<EndStatus>,
    /// The case's work is undone before it ends, even if it ends as `COMPLETED`.
    #[schemars(extend("x-added" = true))]
    pub undo: bool,
    pub all_of: Vec<GoalTerm>,
    pub any_of: Vec<GoalTerm>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum GoalTerm {
    Goal(Name),
    Rule(GoalRule),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EndStatus {
    Completed,
    Faulted,
    Cancelled,
}

impl Completion {
    pub fn undoes(&self) -> bool {
        matches!(self, Self::Goals(GoalRule { undo: true, .. }))
    }

    /// The status that this ends a case with, when it is listed as `kind`.
    pub fn status(&self, kind: &str) -> Option<EndStatus> {
        match (self, kind) {
            (Self::Goals(GoalRule { status: Some(status), .. }), _) => Some(*status),
            (_, "success" | "doneWhen") => Some(EndStatus::Completed),
            (_, "failure") => Some(EndStatus::Faulted),
            _ => None,
        }
    }

    pub fn goals(&self) -> Vec<&Name> {
        if let Self::Goals(rule) = self { rule.goals() } else { Vec::new() }
    }
}

impl GoalRule {
    pub fn holds(&self, reached: &impl Fn(&Name) -> bool) -> bool {
        let holds = |term: &GoalTerm| match term {
            GoalTerm::Goal(name) => reached(name),
            GoalTerm::Rule(rule) => rule.holds(reached),
        };
        self.all_of.iter().all(holds) && (self.any_of.is_empty() || self.any_of.iter().any(holds))
    }

    /// How many of the goals that it needs are reached, and how many it needs. An `anyOf` is one.
    pub fn progress(&self, reached: &impl Fn(&Name) -> bool) -> (u64, u64) {
        let of = |term: &GoalTerm| match term {
            GoalTerm::Goal(name) => (u64::from(reached(name)), 1),
            GoalTerm::Rule(rule) => rule.progress(reached),
        };
        let any = self.any_of.iter().map(of).map(|(met, needed)| (u64::from(met == needed), 1)).max();
        self.all_of.iter().map(of).chain(any).fold((0, 0), |sum, term| (sum.0 + term.0, sum.1 + term.1))
    }

    /// Every goal that the rule names, at any depth.
    pub fn goals(&self) -> Vec<&Name> {
        let terms = self.all_of.iter().chain(&self.any_of);
        terms
            .flat_map(|term| match term {
                GoalTerm::Goal(name) => vec![name],
                GoalTerm::Rule(rule) => rule.goals(),
            })
            .collect()
    }
}

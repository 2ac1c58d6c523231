//! What evolution learns from a case.

use casehive_expr::Json;
use casehive_spec::Name;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Case, Event, PartId, Status, World};
use crate::evolution::{Arm, Experiment, Outlay};

/// How much of an input a proposer is shown.
const INPUT_BYTES_MAX: usize = 4096;

/// A case's part in a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrialEntry {
    pub improvement: Name,
    pub arm: Arm,
    #[serde(flatten)]
    pub part: PartId,
    /// Whether the agent's own retries belong to its first attempt, as they must when those are on trial.
    pub with_retries: bool,
    /// Whether that attempt completed, once it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completed: Option<bool>,
    /// What its task has cost, if the capability has a `worth`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outlay: Option<Outlay>,
}

impl Case {
    /// None for a case that has no part in the trial.
    pub fn arm(&self, trial: &Experiment) -> Option<Arm> {
        let takes_part = self.system.is_none() && self.started_at >= trial.since;
        takes_part.then(|| trial.arm(&self.id))
    }

    /// Whether it completed, if it has ended in a way that counts for stability. A sub-case that its parent no longer
    /// needs has not gone wrong.
    pub fn is_stable(&self) -> Option<bool> {
        let (status, ..) = self.ended.as_ref()?;
        (*status != Status::Cancelled || self.lineage.is_none()).then_some(*status == Status::Completed)
    }

    /// If the event, which has yet to be applied, is a setback of this target's: what it was asked, and what went wrong.
    pub fn failure(&self, event: &Event, target: &Name, world: &World) -> Option<Json> {
        let setback =
            event.setback().filter(|it| world.agent(&it.tried.agent).is_some_and(|it| it.target() == *target))?;
        let input = self.input(&setback.tried.part, &world.definition, &world.scope()).ok()?;
        let input = if input.size() > INPUT_BYTES_MAX { input.preview().into() } else { input };
        Some(json!({"input": input, "cause": setback.cause, "reason": setback.reason}).into())
    }
}

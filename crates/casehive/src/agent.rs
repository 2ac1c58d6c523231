use std::time::Duration;

use casehive_agents::Envelope;
use casehive_spec::{Busy, Outcome, Reply};
use serde_json::Value;

/// What a closure is asked to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// What the input projection gave.
    pub input: Value,
    /// Repeats only when the outcome of an earlier attempt is unknown, so it serves as an idempotency key.
    pub key: String,
    /// The case that the task belongs to.
    pub case_id: String,
    /// The kind of task.
    pub capability: String,
    /// 1 for the first try.
    pub attempt: u32,
    /// Why the attempt before this one went wrong.
    pub last_failure: Option<String>,
}

impl Task {
    pub(crate) fn new(Envelope { task, input }: Envelope) -> Self {
        let (key, case_id, capability) = (task.key, task.case_id, task.capability);
        Self {
            input: input.to_value(),
            key,
            case_id,
            capability,
            attempt: task.attempt,
            last_failure: task.last_failure,
        }
    }
}

/// How a closure ends its attempt.
#[derive(Clone, Debug)]
pub struct Answer(pub(crate) Reply);

impl Answer {
    /// The task is done.
    pub fn output(output: Value) -> Self {
        Self(Outcome::Output(output.into()).into())
    }

    /// This agent will not do it, and another should be asked.
    pub fn decline(reason: impl ToString) -> Self {
        Self(Outcome::Declined(reason.to_string()).into())
    }

    /// The attempt went wrong.
    pub fn fail(reason: impl ToString) -> Self {
        Self(Outcome::Failed(reason.to_string()).into())
    }

    /// The agent wants nothing for this long. It costs the task no attempt.
    pub fn busy(rest: Duration) -> Self {
        Self(Outcome::Busy(Busy { reason: "it says so".into(), retry_after: Some(rest), same_key: false }).into())
    }

    /// What the attempt cost, in the unit of your budgets.
    #[must_use]
    pub fn costing(mut self, cost: f64) -> Self {
        self.0.usage.cost = cost.max(0.0);
        self
    }
}

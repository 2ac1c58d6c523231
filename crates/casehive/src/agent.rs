use std::time::Duration;

use casehive_agents::Envelope;
use casehive_spec::{Briefing, Busy, Delegation, Deposit, Motion, Outcome, Post, Reply};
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
    /// The envelope's `society`: its group, its role, and what it may see of the others.
    pub society: Briefing,
}

impl Task {
    pub(crate) fn new(Envelope { task, input, society }: Envelope) -> Self {
        let (key, case_id, capability) = (task.key, task.case_id, task.capability);
        Self {
            input: input.to_value(),
            key,
            case_id,
            capability,
            attempt: task.attempt,
            last_failure: task.last_failure,
            society,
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

    /// The work may or may not have been done. The task keeps its key, and follows its binding's `onUnknown`.
    pub fn unknown(reason: impl ToString) -> Self {
        Self(Reply::unknown(reason))
    }

    /// The agent wants nothing for this long. It costs the task no attempt.
    pub fn busy(rest: Duration) -> Self {
        Self(Outcome::Busy(Busy { reason: "it says so".into(), retry_after: Some(rest), is_outage: false }).into())
    }

    /// A hive's coordinator wants these done, each a capability and its input, and gets the results next round.
    pub fn delegate<'a>(parts: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let part = |(capability, input): (&str, Value)| Delegation {
            capability: capability.into(),
            input: input.into(),
            agent: None,
            mistake: None,
        };
        Self(Outcome::Delegate(parts.into_iter().map(part).collect()).into())
    }

    /// Also lays a pheromone in its group.
    #[must_use]
    pub fn depositing(mut self, name: &str, strength: f64) -> Self {
        self.0.actions.deposit.get_or_insert_default().push(Deposit { name: name.into(), strength: Some(strength) });
        self
    }

    /// Also posts to one member of its group, or to all.
    #[must_use]
    pub fn posting(mut self, to: Option<&str>, body: Value) -> Self {
        self.0.actions.post.get_or_insert_default().push(Post {
            channel: None,
            to: to.map(Into::into),
            body: body.into(),
        });
        self
    }

    /// Also moves a change to its group.
    #[must_use]
    pub fn moving(mut self, motion: Motion) -> Self {
        self.0.actions.motion = Some(motion);
        self
    }

    /// It gets this back as `society.state` in its next round.
    #[must_use]
    pub fn keeping(mut self, state: Value) -> Self {
        self.0.actions.state = state.into();
        self
    }

    /// What the attempt cost, in the unit of your budgets.
    #[must_use]
    pub fn costing(mut self, cost: f64) -> Self {
        self.0.usage.cost = cost.max(0.0);
        self.0.is_free = cost == 0.0;
        self
    }
}

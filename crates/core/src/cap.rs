//! A cost cap that many cases share, such as those of one batch. Their tasks wait while it is reached.

use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

/// What its cases have spent is a counter.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CostCap {
    pub max_cost: Option<f64>,
    /// Whether it ends with its last case.
    pub temporary: bool,
    /// Later for each event, whatever the clocks say. So it orders them, even across a pruning.
    pub set_at: Time,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "COST_CAP_SET", rename_all = "camelCase")]
pub struct Limit {
    pub max_cost: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
}

impl Stream for CostCap {
    const KIND: &'static str = "cap";
    type Command = Limit;
    type Event = Limit;
    type World = ();

    fn decide(turn: &mut Turn<Self>, limit: Limit, (): &()) -> Result<(), Refusal> {
        if limit.max_cost.is_some_and(|cost| cost < 0.0) {
            return Err(Refusal::Invalid("a cost cannot be negative".into()));
        }
        if turn.max_cost != limit.max_cost || (limit.temporary && !turn.temporary) {
            turn.record(limit);
        }
        Ok(())
    }

    fn apply(&mut self, limit: &Limit, at: Time) {
        let set_at = at.max(Time::from_millis(self.set_at.millis() + 1));
        *self = Self { max_cost: limit.max_cost, temporary: self.temporary || limit.temporary, set_at };
    }
}

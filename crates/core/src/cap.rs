//! A cost cap that many cases share, such as those of one batch. Their tasks wait while it is reached.

use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

/// What its cases have spent is a counter.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CostCap {
    pub max_cost: Option<f64>,
    /// How many events there have been.
    pub version: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "COST_CAP_SET", rename_all = "camelCase")]
pub struct Limit {
    pub max_cost: Option<f64>,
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
        if turn.max_cost != limit.max_cost {
            turn.record(limit);
        }
        Ok(())
    }

    fn apply(&mut self, limit: &Limit, _: Time) {
        *self = Self { max_cost: limit.max_cost, version: self.version + 1 };
    }
}

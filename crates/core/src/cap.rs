//! A cost cap that many cases share, such as those of one batch. Their tasks wait while it is reached.

use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

/// What its cases have spent is a tally.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "COST_CAP_SET", rename_all = "camelCase")]
pub struct CostCap {
    pub max_cost: Option<f64>,
}

impl Stream for CostCap {
    const KIND: &'static str = "cap";
    type Command = Self;
    type Event = Self;
    type World = ();

    fn decide(turn: &mut Turn<Self>, cap: Self, (): &()) -> Result<(), Refusal> {
        if cap.max_cost.is_some_and(|cost| cost < 0.0) {
            return Err(Refusal::Invalid("a cost cannot be negative".into()));
        }
        if **turn != cap {
            turn.record(cap);
        }
        Ok(())
    }

    fn apply(&mut self, cap: &Self, _: Time) {
        *self = *cap;
    }

    fn weight(&self) -> usize {
        0
    }
}

//! The record that a CloudEvent has reached every case that listened for it, so that a repeat reaches none.

use casehive_spec::areas;
use serde::{Deserialize, Serialize};

use crate::counter::Counters;
use crate::health::Count;
use crate::{Refusal, Row, Stream, Time, Turn};

/// Its id is a hash of the event's `source` and `id`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// When, and to how many cases.
    pub delivered: Option<(Time, u64)>,
}

impl Receipt {
    /// The list of receipts, oldest first. A row's body is its time.
    pub const LIST: &str = "receipts";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "CLOUD_EVENT_DELIVERED", rename_all = "camelCase")]
pub struct Delivered {
    pub source: String,
    pub event_id: String,
    pub event_type: String,
    pub cases: u64,
}

impl Stream for Receipt {
    const KIND: &'static str = "receipt";
    const LISTS: &'static [&'static str] = &[Self::LIST];
    type Command = Delivered;
    type Event = Delivered;
    type World = ();

    fn decide(turn: &mut Turn<Self>, delivered: Delivered, (): &()) -> Result<(), Refusal> {
        if turn.delivered.is_none() {
            turn.record(delivered);
        }
        Ok(())
    }

    fn apply(&mut self, delivered: &Delivered, at: Time) {
        self.delivered = Some((at, delivered.cases));
    }

    fn rows(&self, (): &()) -> Vec<Row> {
        let row = |(at, _): &(Time, u64)| Row { list: Self::LIST, body: at.to_string(), ..Row::default() };
        self.delivered.iter().map(row).collect()
    }

    /// An event that some case took has been counted by that case.
    fn counters(&self, events: &[Delivered], (): &()) -> Counters {
        events.iter().filter(|event| event.cases == 0).map(|_| Count::of(areas::PERCEPTION).good(1)).collect()
    }
}

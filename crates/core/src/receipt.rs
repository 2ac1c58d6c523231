//! The record that a CloudEvent has reached every case that listened for it, so that a repeat reaches none. What
//! triggers make of the event is sent in the same commit.

use std::time::Duration;

use casehive_spec::areas;
use serde::{Deserialize, Serialize};

use crate::case::Delivery;
use crate::counter::Counters;
use crate::health::Count;
use crate::{Refusal, Row, Stream, Time, Turn};

/// Its id is a hash of what tells the event from others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// When, and to how many cases.
    pub delivered: Option<(Time, u64)>,
}

impl Receipt {
    /// The list of receipts, oldest first. A row's body is its time.
    pub const LIST: &str = "receipts";

    /// The number of cases, if an event that comes now is a repeat. With no `lifetime`, it is so until it is pruned.
    pub fn of_repeat(&self, now: Time, lifetime: Option<Duration>) -> Option<u64> {
        self.delivered.filter(|(at, _)| lifetime.is_none_or(|lifetime| now < *at + lifetime)).map(|(_, cases)| cases)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accept {
    pub delivered: Delivered,
    pub deliveries: Vec<Delivery>,
    pub lifetime: Option<Duration>,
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
    type Command = Accept;
    type Event = Delivered;
    type World = ();

    fn decide(turn: &mut Turn<Self>, accept: Accept, (): &()) -> Result<(), Refusal> {
        if turn.of_repeat(turn.now, accept.lifetime).is_none() {
            turn.record(accept.delivered);
            for delivery in accept.deliveries {
                delivery.send(turn);
            }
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

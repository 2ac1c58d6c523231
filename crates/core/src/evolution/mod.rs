//! A tenant changing itself.
//!
//! The `Evolution` stream holds what has been decided: `event`s fold into `state`, and `decide/` makes them from
//! concerns and `facts`. Each `improvement` meets the `gates`, of which the `guard` and the `breaker` are two, and then
//! its `evaluation`. Each `trial` is a stream of its own, since those are busy. Cases see all this through `experiments`.

mod breaker;
mod decide;
mod evaluation;
mod event;
mod experiments;
mod facts;
mod gates;
mod guard;
mod improvement;
mod obstacle;
mod pairing;
mod state;
mod trial;

use std::sync::Arc;

pub use breaker::{Breaker, BreakerState, Ratio, Recent, Vital, Vitals};
use casehive_spec::Revision;
pub use decide::{Command, Proposal, category_of};
pub use evaluation::EvaluationReport;
pub use event::Event;
pub use experiments::{Experiment, Experiments, Metric, Watch};
pub use facts::{Brief, Facts, Suspect};
pub use gates::{Budget, Gate, Passage, Ruling};
pub use guard::permits;
pub use improvement::{Change, Improvement, Kind, Status};
pub use pairing::{Arm, Outlay};
pub use state::{Claim, Concern, Evolution, Hearing, Outcome, Trace, TrackRecord};
pub use trial::{ArmReport, Trial, TrialCommand, TrialReport, TrialTerms, Verdict};

use crate::counter::Counters;
use crate::lists;
use crate::{Refusal, Row, Stream, Time, Turn};

pub struct World {
    pub files: Arc<Revision>,
    pub number: u64,
    /// None when the stream is only being read.
    pub facts: Option<Facts>,
}

impl Evolution {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "improvements";
}

impl Stream for Evolution {
    const KIND: &'static str = "evolution";
    const LISTS: &'static [&'static str] = &[lists::INBOX];
    type Command = Command;
    type Event = Event;
    type World = World;

    fn decide(turn: &mut Turn<Self>, command: Command, world: &World) -> Result<(), Refusal> {
        decide::decide(turn, command, world)
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.fold(event, at);
    }

    fn rows(&self, _: &World) -> Vec<Row> {
        self.all().filter_map(Improvement::entry).map(|entry| entry.row()).collect()
    }

    fn counters(&self, events: &[Event], _: &World) -> Counters {
        events.iter().flat_map(Event::counters).collect()
    }
}

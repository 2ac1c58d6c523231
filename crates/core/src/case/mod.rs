//! A case: one run of a definition.
//!
//! `command` comes in, `decide` turns it into `event`s, `apply` folds those into `state`, and `view` shows the state.

mod apply;
mod briefing;
pub mod bulk;
mod carried;
mod command;
mod conversation;
mod counters;
mod decide;
mod entries;
mod event;
mod experiments;
mod failure;
mod filter;
mod firing;
mod fit;
mod footprint;
mod intake;
mod lessons;
mod listeners;
mod parts;
mod recall;
mod rerun;
mod results;
mod saga;
mod scores;
mod state;
mod succession;
mod task;
mod tickets;
mod view;
mod witness;
mod world;
mod writes;

pub use command::{Command, Start};
pub use decide::Work;
pub use event::{Ending, Event, Setback, Tried};
pub use failure::{Exceeded, Failure};
pub use filter::CaseFilter;
pub use firing::{Attempt, PartId};
pub use fit::Renames;
pub use intake::{CaseKey, Delivery, EarlyCommand, EarlyEvent, EarlyEvents, KeyCommand, trigger_event};
pub use lessons::LessonLog;
pub use listeners::Matcher;
pub use recall::{EXPERIENCES, Precedent, most_similar};
pub use rerun::{LastFirings, Rerun};
pub use scores::{Contribution, Feedback, Score, ScoreView};
pub use state::{Case, Status};
pub use view::{
    AttemptLog, AttemptView, BindingReport, CaseSummary, CaseView, GoalReport, Span, SpanKind, TimelineLog, Wait,
    WaitKind, Why,
};
pub use world::World;

use crate::counter::Counters;
use crate::{Entries, Refusal, Row, Stream, Time, Turn, lists};

/// The key of the context under which casehive says what went wrong.
pub const DIAGNOSTICS: &str = "_diagnostics";

/// A case that was being decided at this many deaths of a process, with no progress between them, is suspended.
pub const DEATHS_MAX: usize = 3;

impl Stream for Case {
    const KIND: &'static str = crate::system_case::CASE;
    const LISTS: &'static [&'static str] = &lists::ALL;
    const PACKS: bool = true;
    type Command = Command;
    type Event = Event;
    /// None for a case that has not started, and is not about to.
    type World = Option<World>;

    fn decide(turn: &mut Turn<Self>, command: Command, world: &Option<World>) -> Result<(), Refusal> {
        witness::decide(turn, command, world)
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.fold(event, at);
    }

    fn moved_world(&self, world: &Option<World>) -> Option<Option<World>> {
        let outgrown = world.as_ref().filter(|world| self.revision > world.own_number)?;
        Some(outgrown.on_current(&self.definition))
    }

    fn tick() -> Option<Command> {
        Some(Command::Tick)
    }

    fn wake_at(&self) -> Option<Time> {
        if self.deferral.is_some() && self.is_active() { Some(Time::EPOCH) } else { self.next_deadline() }
    }

    fn owes_work(&self) -> bool {
        self.attempts_owed().next().is_some() || self.recall_owed().is_some()
    }

    fn workers(&self) -> Vec<i64> {
        let nodes = self.attempts_owed().map(|attempt| attempt.node).chain(self.deferral.map(|deferral| deferral.node));
        let nodes = nodes.filter(|node| *node > 0 && self.recall_owed().is_none());
        nodes.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn rows(&self, world: &Option<World>) -> Vec<Row> {
        world.as_ref().filter(|_| self.exists()).map_or_else(Vec::new, |world| view::rows(self, world))
    }

    fn entries(&self) -> Vec<(&'static str, String)> {
        self.inbox_keys(None).map(|key| (lists::INBOX, key)).collect()
    }

    fn change_entries(&self, event: &Event, entries: &mut Entries) {
        self.change_inbox(event, entries);
    }

    fn counters(&self, events: &[Event], world: &Option<World>) -> Counters {
        world.as_ref().map_or_else(Vec::new, |world| counters::of(self, events, world))
    }

    fn labels(events: &[Event], counters: &Counters, world: &Option<World>) -> Vec<String> {
        world.as_ref().map_or_else(Vec::new, |world| filter::labels(events, counters, world))
    }

    fn weight(&self) -> usize {
        let held =
            self.firings().map(|(_, firing)| firing.open.weight() + firing.sizes.own + firing.conversations.weight());
        let events = self.bindings.values().map(firing::Progress::event_bytes);
        self.context.size() + self.saga.weight() + held.chain(events).sum::<usize>()
    }
}

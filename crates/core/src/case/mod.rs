//! A case: one run of a definition.
//!
//! `command` comes in, `decide` turns it into `event`s, `apply` folds those into `state`, and `view` shows the state.

mod apply;
mod briefing;
mod carried;
mod command;
mod counters;
mod decide;
mod entries;
mod event;
mod experiments;
mod failure;
mod filter;
mod footprint;
mod intake;
mod listeners;
mod parts;
mod recall;
mod results;
mod saga;
mod state;
mod succession;
mod task;
mod tickets;
mod view;
mod writes;

use std::sync::Arc;

use casehive_expr::Scope;
use casehive_spec::{Agent, Definition, Limits, Revision};

pub use command::{Command, Start};
pub use decide::Work;
pub use event::{Ending, Event, PartId, Setback, Tried};
pub use failure::{Exceeded, Failure};
pub use filter::CaseFilter;
pub use intake::{CaseKey, Delivery, EarlyCommand, EarlyEvent, EarlyEvents, KeyCommand, trigger_event};
pub use listeners::Matcher;
pub use recall::{EXPERIENCES, Precedent, most_similar};
pub use state::{Attempt, Case, Contribution, Status};
pub use view::{AttemptLog, AttemptView, BindingReport, CaseSummary, CaseView, GoalReport, Wait, WaitKind, Why};

use crate::counter::Counters;
use crate::evolution::Experiments;
use crate::society::Groups;
use crate::{Entries, Refusal, Row, Stream, Time, Turn, lists};

/// The key of the context under which casehive says what went wrong.
pub const DIAGNOSTICS: &str = "_diagnostics";

/// A case that was being decided at this many deaths of a process, with no progress between them, is suspended.
pub const DEATHS_MAX: usize = 3;

/// The configuration that a case decides under.
#[derive(Clone)]
pub struct World {
    /// A case keeps the definition that it started with, and that revision's `$config`.
    pub definition: Arc<Definition>,
    pub own: Arc<Revision>,
    /// It takes agents and limits from the current revision, so that mending those heals it.
    pub current: Arc<Revision>,
    pub current_number: u64,
    /// Changes whenever the agents in force may have.
    pub edition: u64,
    /// The node that decides. Zero where there is only one.
    pub node: i64,
    pub groups: Groups,
    /// What evolution is trying and watching. `current` has the patches of the trials whose share the case is in.
    pub experiments: Arc<Experiments>,
}

impl World {
    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.current.agents_for(&self.definition).find(|agent| &*agent.name == name)
    }

    fn scope(&self) -> Scope {
        self.own.scope(&self.definition)
    }

    fn limits(&self) -> &Limits {
        &self.current.project.limits
    }
}

impl Stream for Case {
    const KIND: &'static str = crate::system_case::CASE;
    const LISTS: &'static [&'static str] = &lists::ALL;
    const PACKS: bool = true;
    type Command = Command;
    type Event = Event;
    /// None for a case that has not started, and is not about to.
    type World = Option<World>;

    fn decide(turn: &mut Turn<Self>, command: Command, world: &Option<World>) -> Result<(), Refusal> {
        match (command, world) {
            // It has been pruned, or has yet to start and is cancelled when it does.
            (Command::Undo { parent, child, .. }, _) if !turn.exists() => {
                turn.send::<Self>(&parent, &Command::ChildUndone { child });
                Ok(())
            }
            (command, Some(world)) => decide::decide(turn, command, world),
            (_, None) => Err(Refusal::NotFound("there is no such case".into())),
        }
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.fold(event, at);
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
        let held = self.firings().map(|(_, firing)| firing.open.weight() + firing.sizes.own);
        let events = self.bindings.values().map(state::Progress::event_bytes);
        self.context.size() + self.saga.weight() + held.chain(events).sum::<usize>()
    }
}

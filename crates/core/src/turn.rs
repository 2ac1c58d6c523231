//! One round of deciding, and what it leaves to be committed.

use casehive_expr::to_json;
use serde::Serialize;

use crate::{Stream, Time};

/// A stream in the middle of deciding. The state can be read, and changes only by recording an event.
pub struct Turn<'a, S: Stream> {
    state: &'a mut S,
    effects: &'a mut Effects<S>,
    pub now: Time,
}

/// What one commit will hold.
pub struct Effects<S: Stream> {
    pub events: Vec<S::Event>,
    pub outbox: Vec<OutboxMessage>,
}

impl<S: Stream> Default for Effects<S> {
    fn default() -> Self {
        Self { events: Vec::new(), outbox: Vec::new() }
    }
}

impl<'a, S: Stream> Turn<'a, S> {
    pub fn new(state: &'a mut S, effects: &'a mut Effects<S>, now: Time) -> Self {
        Self { state, effects, now }
    }

    pub fn record(&mut self, event: S::Event) {
        self.state.apply(&event, self.now);
        // Most turns record a handful, and an event is large to move.
        if self.effects.events.capacity() == 0 {
            self.effects.events.reserve(6);
        }
        self.effects.events.push(event);
    }

    /// For what the state keeps only to save work. Nothing that is stored may be changed this way.
    pub(crate) fn caches(&mut self) -> &mut S {
        self.state
    }

    /// The events of this turn so far.
    pub fn recorded(&self) -> &[S::Event] {
        &self.effects.events
    }

    pub fn send<To: Stream>(&mut self, id: &str, command: &To::Command) {
        self.send_to(To::address(id), command);
    }

    pub(crate) fn send_to(&mut self, address: String, command: &impl Serialize) {
        self.effects.outbox.push(OutboxMessage { to: address, command: to_json(command) });
    }
}

impl<S: Stream> std::ops::Deref for Turn<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.state
    }
}

/// A command for another stream of the same tenant. It is stored in the sender's commit and removed in the receiver's,
/// so it arrives exactly once, and after the sender's earlier messages.
#[derive(Clone, Debug)]
pub struct OutboxMessage {
    pub to: String,
    pub command: String,
}

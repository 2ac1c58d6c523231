//! One round of deciding, and what it leaves to be committed.

use std::collections::BTreeMap;

use casehive_expr::blobs::{Packed, Packer};
use casehive_expr::meter::{TICKS_A_STEP, steps_taken, strain};
use casehive_expr::{to_json, write_json};
use serde::Serialize;

use crate::trace::Span;
use crate::{Stream, Time};

/// A turn has done its share after so many steps and events. So an ordinary reaction, which has fewer events, is never
/// cut short, unless it takes far longer.
const STEPS: u64 = 10_000;
const EVENTS: usize = 64;
const STEPS_MAX: u64 = 200_000;

/// What it costs to commit an event, a message or a row, besides a tick for each byte.
const RECORD_TICKS: u64 = 32 * TICKS_A_STEP;
const USE_TICKS: u64 = 8 * TICKS_A_STEP;

/// A stream in the middle of deciding. The state can be read, and changes only by recording an event.
pub struct Turn<'a, S: Stream> {
    state: &'a mut S,
    effects: &'a mut Effects<S>,
    pub now: Time,
    /// Process after process has died while deciding the stream, so this one must decide as little as it can.
    pub is_lethal: bool,
    /// The meter's reading when the budget began.
    began: u64,
    is_cut: bool,
}

/// What one commit will hold.
pub struct Effects<S: Stream> {
    pub events: Vec<S::Event>,
    /// The events as they are stored, all but the closing bracket.
    text: Vec<u8>,
    pub outbox: Vec<OutboxMessage>,
    pub entries: Entries,
    /// Those that end with it. They are not stored, and are sent once it is committed.
    pub spans: Vec<Span>,
}

/// The changes that a turn makes to its stream's [entries](Stream::entries).
#[derive(Default)]
pub struct Entries {
    /// By list and key: the new body, or None for one that is gone.
    pub changes: BTreeMap<(&'static str, String), Option<String>>,
    /// Has the blobs of all that the turn has packed.
    pub packer: Packer,
}

impl Entries {
    pub(crate) fn put(&mut self, list: &'static str, key: String, body: &impl Serialize) {
        let body = self.packer.pack(body).text;
        strain(RECORD_TICKS + body.len() as u64);
        self.changes.insert((list, key), Some(body));
    }

    pub(crate) fn delete(&mut self, list: &'static str, key: String) {
        strain(RECORD_TICKS);
        self.changes.insert((list, key), None);
    }
}

impl<S: Stream> Effects<S> {
    /// The packer knows which blobs the stream has.
    pub fn new(packer: Packer) -> Self {
        let entries = Entries { changes: BTreeMap::new(), packer };
        Self { events: Vec::new(), text: Vec::new(), outbox: Vec::new(), entries, spans: Vec::new() }
    }

    /// The list of the events as it is stored, unless there are none.
    pub fn take_text(&mut self) -> Option<String> {
        let mut text = Some(std::mem::take(&mut self.text)).filter(|text| !text.is_empty())?;
        text.push(b']');
        String::from_utf8(text).ok()
    }

    fn write(&mut self, event: &S::Event) {
        if self.events.is_empty() {
            // Most turns record a handful, and an event is large to move.
            self.events.reserve(6);
            self.text.reserve(1024);
        }
        let before = self.text.len();
        self.text.push(if self.events.is_empty() { b'[' } else { b',' });
        match S::PACKS {
            true => self.entries.packer.pack_into(&mut self.text, event),
            false => write_json(&mut self.text, event),
        }
        strain(RECORD_TICKS + (self.text.len() - before) as u64);
    }

    fn send(&mut self, to: String, command: Packed) {
        strain(RECORD_TICKS + command.text.len() as u64 + USE_TICKS * command.blobs.len() as u64);
        self.outbox.push(OutboxMessage { to, command });
    }
}

impl<'a, S: Stream> Turn<'a, S> {
    pub fn new(state: &'a mut S, effects: &'a mut Effects<S>, now: Time) -> Self {
        Self { state, effects, now, is_lethal: false, began: steps_taken(), is_cut: false }
    }

    /// Whether it has used up its budget, so that what remains should be left for a later turn.
    pub fn is_spent(&self) -> bool {
        steps_taken() - self.began >= if self.effects.events.len() >= EVENTS { STEPS } else { STEPS_MAX }
    }

    /// Whether the stream has left work for a later turn.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(crate) fn cut(&mut self) {
        self.is_cut = true;
    }

    /// The event is packed at once, so that a list which grows twice in a turn is written out only where it is new.
    pub fn record(&mut self, event: S::Event) {
        let before = steps_taken();
        self.effects.write(&event);
        if self.effects.events.is_empty() {
            // The first event holds the input, whose size must not decide whether the reaction to it is put off.
            self.began += steps_taken() - before;
        }
        self.state.change_entries(&event, &mut self.effects.entries);
        self.state.apply(&event, self.now);
        self.effects.events.push(event);
    }

    /// For what the state keeps only to save work. Nothing that is stored may be changed this way.
    pub(crate) fn caches(&mut self) -> &mut S {
        self.state
    }

    pub(crate) fn trace(&mut self, spans: Vec<Span>) {
        self.effects.spans.extend(spans.into_iter().filter(|span| span.context.is_sampled));
    }

    /// The events of this turn so far.
    pub fn recorded(&self) -> &[S::Event] {
        &self.effects.events
    }

    pub fn send<To: Stream>(&mut self, id: &str, command: &To::Command) {
        if To::PACKS {
            return self.send_packed(To::address(id), command);
        }
        self.effects.send(To::address(id), Packed { text: to_json(command), blobs: Vec::new() });
    }

    pub(crate) fn send_packed(&mut self, address: String, command: &impl Serialize) {
        let command = self.effects.entries.packer.pack(command);
        self.effects.send(address, command);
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
    pub command: Packed,
}

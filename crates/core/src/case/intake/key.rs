//! The stream that sees to it that at most one open case has a key.
//!
//! It starts the case itself, by a message in the commit that takes the key, and the case gives the key back by a
//! message in the commit that ends it. So no crash leaves a key taken by nobody.

use std::collections::VecDeque;

use casehive_spec::DefinitionId;
use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::case::{Case, Command, Start};
use crate::{CaseId, Refusal, Row, Stream, Time, Turn, digest, lists};

const REUSES_MAX: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaseKey {
    /// The case that has the key, or had it last.
    pub holder: CaseId,
    pub is_held: bool,
    changed_at: Time,
    /// The latest idempotent starts that were given an open case: the id that each would have had, and that case.
    reuses: VecDeque<(CaseId, CaseId)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum KeyCommand {
    /// Starts the case, unless another has the key.
    Take(Box<Start>),
    /// The same; but if another has the key, that one gets the event.
    Deliver(Box<Delivery>),
    Release {
        case: CaseId,
    },
    /// The start with this id was given that case, as its repeats must be.
    NoteReuse {
        start: CaseId,
        case: CaseId,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum KeyEvent {
    KeyTaken { case: CaseId },
    KeyReleased,
    CaseReused { start: CaseId, case: CaseId },
}

impl CaseKey {
    /// Every version of a definition shares its keys.
    pub fn id(definition: &DefinitionId, key: &str) -> String {
        digest(&[&definition.namespace, &definition.name, key])
    }

    pub fn reused_by(&self, start: &CaseId) -> Option<&CaseId> {
        self.reuses.iter().find(|(earlier, _)| earlier == start).map(|(_, case)| case)
    }

    fn take(turn: &mut Turn<Self>, mut start: Box<Start>) {
        if !turn.is_held {
            turn.record(KeyEvent::KeyTaken { case: start.id.clone() });
        } else if start.carried.is_some() {
            // The case that it retries has been told of it, so it must start.
            start.key = None;
        } else {
            return;
        }
        turn.send::<Case>(&start.id.clone(), &Command::Start(start));
    }
}

impl Start {
    /// Starts the case by message, by way of its key if it has one.
    pub(in crate::case) fn send(self, turn: &mut Turn<impl Stream>) {
        match &self.key {
            Some(key) => turn.send::<CaseKey>(&CaseKey::id(&self.definition, key), &KeyCommand::Take(Box::new(self))),
            None => turn.send::<Case>(&self.id.clone(), &Command::Start(Box::new(self))),
        }
    }
}

impl Stream for CaseKey {
    const KIND: &'static str = "key";
    const LISTS: &'static [&'static str] = &[lists::IDLE];
    const IS_IN_FEED: bool = false;
    type Command = KeyCommand;
    type Event = KeyEvent;
    type World = ();

    fn decide(turn: &mut Turn<Self>, command: KeyCommand, (): &()) -> Result<(), Refusal> {
        match command {
            KeyCommand::Take(start) if turn.reused_by(&start.id).is_none() => Self::take(turn, start),
            KeyCommand::Deliver(delivery) if turn.is_held => {
                let Delivery { start, event } = *delivery;
                turn.send::<Case>(
                    &turn.holder.clone(),
                    &Command::Deliver { trigger: start.trigger.unwrap_or_default(), event },
                );
            }
            KeyCommand::Deliver(delivery) => Self::take(turn, Box::new(delivery.start)),
            KeyCommand::Release { case } if turn.is_held && turn.holder == case => turn.record(KeyEvent::KeyReleased),
            KeyCommand::NoteReuse { start, case } => turn.record(KeyEvent::CaseReused { start, case }),
            KeyCommand::Take(_) | KeyCommand::Release { .. } => {}
        }
        Ok(())
    }

    fn apply(&mut self, event: &KeyEvent, at: Time) {
        self.changed_at = at;
        match event {
            KeyEvent::KeyTaken { case } => (self.holder, self.is_held) = (case.clone(), true),
            KeyEvent::KeyReleased => self.is_held = false,
            KeyEvent::CaseReused { start, case } => {
                self.reuses.push_back((start.clone(), case.clone()));
                self.reuses.drain(..self.reuses.len().saturating_sub(REUSES_MAX));
            }
        }
    }

    fn rows(&self, (): &()) -> Vec<Row> {
        Vec::from_iter((!self.is_held).then(|| lists::idle_from(self.changed_at)))
    }
}

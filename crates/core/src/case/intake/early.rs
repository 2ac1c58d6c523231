//! Events that came before any case listened for their value, as when a webhook beats the reply that has its job's id.
//!
//! There is one stream for each name that cases listen under. A publisher has the event kept, and then looks for
//! listeners once more. A case asks in the commit that makes it a listener. So whichever is later finds the other.

use std::collections::VecDeque;
use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use crate::case::{Case, Command};
use crate::{CaseId, Refusal, Row, Stream, Time, Turn, lists};

const KEPT_FOR: Duration = Duration::from_secs(600);
const KEPT_MAX: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlyEvents {
    /// Each with when it was kept.
    kept: VecDeque<(Time, EarlyEvent)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "EVENT_KEPT")]
pub struct EarlyEvent {
    pub event: Json,
    /// As in [`Command::Notify`].
    pub except: Vec<Name>,
    pub came: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EarlyCommand {
    Keep(EarlyEvent),
    Ask { case: CaseId, started_at: Time },
}

impl Stream for EarlyEvents {
    const KIND: &'static str = "early";
    const LISTS: &'static [&'static str] = &[lists::IDLE];
    const PACKS: bool = true;
    const IS_IN_FEED: bool = false;
    type Command = EarlyCommand;
    type Event = EarlyEvent;
    type World = ();

    fn decide(turn: &mut Turn<Self>, command: EarlyCommand, (): &()) -> Result<(), Refusal> {
        match command {
            EarlyCommand::Keep(early) => turn.record(early),
            EarlyCommand::Ask { case, started_at } => {
                let wanted =
                    turn.kept.iter().filter(|(at, early)| turn.now < *at + KEPT_FOR && started_at <= early.came);
                for EarlyEvent { event, except, .. } in wanted.map(|(_, early)| early.clone()).collect::<Vec<_>>() {
                    turn.send::<Case>(&case, &Command::Notify { event, except });
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, early: &EarlyEvent, at: Time) {
        self.kept.retain(|(kept_at, _)| at < *kept_at + KEPT_FOR);
        self.kept.push_back((at, early.clone()));
        self.kept.drain(..self.kept.len().saturating_sub(KEPT_MAX));
    }

    fn rows(&self, (): &()) -> Vec<Row> {
        Vec::from_iter(self.kept.back().map(|(at, _)| lists::idle_from(*at + KEPT_FOR)))
    }

    fn weight(&self) -> usize {
        self.kept.iter().map(|(_, early)| early.event.size()).sum()
    }
}

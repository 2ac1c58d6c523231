//! Telling people, without flooding them. There is one stream for each occasion.
//!
//! The first few notices after a quiet time are each passed on. The rest are counted, and told as one after a pause
//! that grows for as long as they keep coming. Each is told by a system case, so any agent can deliver it.

use std::sync::Arc;
use std::time::Duration;

use casehive_expr::{Json, Object};
use casehive_spec::{DefinitionId, Occasion, Revision};
use serde::{Deserialize, Serialize};

use crate::system_case::SystemCase;
use crate::{CaseId, Principal, Refusal, Stream, Time, Turn};

const SINGLES_MAX: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const PAUSE_MAX: Duration = Duration::from_secs(600);
const TITLE_BYTES_MAX: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub occasion: Occasion,
    pub title: String,
    /// The path of the page that shows it.
    pub page: String,
    pub case: Option<CaseId>,
    pub entry: Option<String>,
}

impl Notice {
    pub fn new(occasion: Occasion, title: &str, page: String) -> Self {
        let title = title[..title.floor_char_boundary(TITLE_BYTES_MAX)].replace(char::is_control, " ");
        Self { occasion, title, page, case: None, entry: None }
    }

    /// One that stands for this and others like it.
    fn and_others(&self, count: u64) -> Self {
        let (what, page) = match self.occasion {
            Occasion::Inbox => ("entries have come to the inbox", "/inbox"),
            Occasion::Faulted => ("cases have faulted", "/cases?status=FAULTED"),
            Occasion::Degraded => ("times an agent has been degraded", "/agents"),
            Occasion::Breaker => ("times the breaker has opened", "/evolution"),
            Occasion::Improvement => ("improvements have ended", "/evolution"),
        };
        Self::new(self.occasion, &format!("{count} more {what}. The latest: {}", self.title), page.into())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notifier {
    /// Until then, notices belong to the same burst.
    pause_ends: Time,
    pause: Duration,
    /// How many of the burst have been passed on one by one.
    singles: u32,
    /// How many wait for the pause to end, and the latest of them.
    held: Option<(u64, Notice)>,
    told: u64,
}

pub struct World {
    pub revision: Arc<Revision>,
    pub number: u64,
    /// What a page's path is put after, and what its query needs to reach the tenant.
    pub site: String,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Tick,
    Raise(Notice),
    /// Tells what is held now, since no process will be there when the pause ends.
    Flush,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    NoticeTold,
    NoticeHeld(Notice),
    CountTold,
}

impl Notifier {
    pub fn id(occasion: Occasion) -> String {
        Json::of(&occasion).to_text()
    }

    fn tell(turn: &mut Turn<Self>, notice: &Notice, count: u64, world: &World) {
        let joint = if notice.page.contains('?') { '&' } else { '?' };
        let tenant = world.tenant.as_ref().map(|tenant| format!("{joint}tenant={tenant}")).unwrap_or_default();
        let link = [world.site.trim_end_matches('/'), &notice.page, &tenant].concat();
        let input =
            Object::default().with("kind", Self::id(notice.occasion)).with("title", &*notice.title).with("link", link);
        let input =
            input.with("caseId", notice.case.as_deref()).with("entryId", notice.entry.as_deref()).with("count", count);
        let origin = [Self::id(notice.occasion), turn.told.to_string()];
        for capability in world.revision.project.notified_of(notice.occasion) {
            let (definition, context) =
                (DefinitionId::one_task(capability), Object::default().with("input", input.clone()));
            let case = SystemCase { principal: Principal::Notifier, definition, revision: world.number, context };
            case.start(turn, &[&origin[0], &origin[1]]);
        }
    }
}

impl Stream for Notifier {
    const KIND: &'static str = "notifier";
    const IS_IN_FEED: bool = false;
    type Command = Command;
    type Event = Event;
    type World = World;

    fn decide(turn: &mut Turn<Self>, command: Command, world: &World) -> Result<(), Refusal> {
        let is_due = turn.pause_ends <= turn.now || matches!(command, Command::Flush);
        if let Some((count, latest)) = turn.held.clone().filter(|_| is_due) {
            Self::tell(turn, &if count == 1 { latest } else { latest.and_others(count) }, count, world);
            turn.record(Event::CountTold);
        }
        match command {
            Command::Raise(notice) if turn.pause_ends <= turn.now || turn.singles < SINGLES_MAX => {
                Self::tell(turn, &notice, 1, world);
                turn.record(Event::NoticeTold);
            }
            Command::Raise(notice) => turn.record(Event::NoticeHeld(notice)),
            Command::Tick | Command::Flush => {}
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, at: Time) {
        match event {
            Event::NoticeTold => {
                if self.pause_ends <= at {
                    (self.pause, self.pause_ends, self.singles) = (FIRST_PAUSE, at + FIRST_PAUSE, 0);
                }
                self.singles += 1;
                self.told += 1;
            }
            Event::NoticeHeld(notice) => {
                self.held = Some((self.held.as_ref().map_or(0, |(count, _)| *count) + 1, notice.clone()))
            }
            // After a flush, the next command begins afresh.
            Event::CountTold if at < self.pause_ends => {
                (self.held, self.pause_ends, self.told) = (None, at, self.told + 1)
            }
            Event::CountTold => {
                self.pause = (2 * self.pause).min(PAUSE_MAX);
                (self.held, self.pause_ends, self.told) = (None, at + self.pause, self.told + 1);
            }
        }
    }

    fn tick() -> Option<Command> {
        Some(Command::Tick)
    }

    fn wake_at(&self) -> Option<Time> {
        self.held.as_ref().map(|_| self.pause_ends)
    }
}

//! One case's events as they happen, and between them the text that its attempts are writing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::PartId;
use casehive_engine::{Draft, Watcher};
use casehive_expr::Json;
use casehive_spec::Name;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use crate::{EventView, Need, Result, Session};

const EVENTS_A_PAGE: usize = 200;
/// Text can come a moment after the end of its attempt, from another node or when the attempt is cancelled.
const ENDINGS_KEPT: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum StreamItem {
    TextDelta(TextItem),
    /// The text that this attempt has sent so far is of no use.
    TextAbandoned(TextItem),
    #[serde(untagged)]
    Event(EventView),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextItem {
    #[serde(flatten)]
    pub part: PartId,
    pub attempt: u32,
    pub agent: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// It is the beginning of the attempt's text, and takes the place of any that came before a reconnection.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first: bool,
}

pub struct CaseStream {
    session: Session,
    watcher: Watcher,
    cursor: Cursor,
    /// As it was before the latest page, but with the drafts that have come since.
    before: Cursor,
}

#[derive(Clone, Default)]
struct Cursor {
    /// Of the last event that has been given.
    seq: u64,
    is_caught_up: bool,
    has_ended: bool,
    texts: Vec<OpenText>,
    endings: VecDeque<Ending>,
}

#[derive(Clone)]
struct OpenText {
    draft: Arc<Draft>,
    part: PartId,
    /// In bytes.
    given: usize,
}

/// An event that ends the attempts of a part, of a binding or of the whole case.
#[derive(Clone)]
struct Ending {
    seq: u64,
    binding: Option<Name>,
    part: Option<PartId>,
    keeps_text: bool,
}

impl Session {
    /// From after the event with this `seq`.
    pub fn stream_case<'a>(&'a self, id: &'a str, after: u64) -> BoxFuture<'a, Result<CaseStream>> {
        Box::pin(async move {
            self.permit(Need::Read)?;
            let watcher = self.engine.watch(&self.tenant, &self.case_id(id).await?);
            let has_ended = self.read_case(id).await?.state.status().has_ended();
            let cursor = Cursor { seq: after, has_ended, ..Cursor::default() };
            Ok(CaseStream { session: self.clone(), watcher, before: cursor.clone(), cursor })
        })
    }
}

impl CaseStream {
    /// Empty if nothing comes within `patience`, and None once the case has ended or the engine stops.
    pub fn next_page(&mut self, patience: Duration) -> BoxFuture<'_, Result<Option<Vec<StreamItem>>>> {
        Box::pin(async move {
            let deadline = Instant::now() + patience;
            self.before = self.cursor.clone();
            loop {
                let items = self.read().await?;
                match &self.cursor {
                    _ if !items.is_empty() => return Ok(Some(items)),
                    Cursor { is_caught_up: false, .. } => continue,
                    Cursor { has_ended: true, .. } => return Ok(None),
                    _ => {}
                }
                tokio::select! {
                    biased;
                    () = self.session.engine.stopping() => return Ok(None),
                    () = self.watcher.changed() => {}
                    () = sleep_until(deadline) => return Ok(Some(items)),
                }
            }
        })
    }

    /// So that the latest page is given again.
    pub fn rewind(&mut self) {
        self.cursor = Cursor { is_caught_up: false, ..self.before.clone() };
    }

    /// The drafts are taken after the events are read, so each has all its text by the event that ends it.
    async fn read(&mut self) -> Result<Vec<StreamItem>> {
        let mut events = Vec::new();
        if self.watcher.take_commit() || !self.cursor.is_caught_up {
            events = self.session.reader().raw_history(self.watcher.key(), self.cursor.seq, EVENTS_A_PAGE).await?;
            self.cursor.is_caught_up = events.is_empty();
        }
        for draft in self.watcher.take_drafts() {
            if !self.cursor.open(&draft) {
                self.watcher.note_over(&draft);
            }
            self.before.open(&draft);
        }
        let mut items = Vec::new();
        self.cursor.give_texts(&mut items);
        for event in events.into_iter().map(EventView::new) {
            for text in self.cursor.pass(&event, &mut items) {
                self.watcher.note_over(&text.draft);
            }
            items.push(StreamItem::Event(event));
            self.cursor.give_texts(&mut items);
        }
        Ok(items)
    }
}

impl Cursor {
    /// Gives false if its attempt has ended already.
    fn open(&mut self, draft: &Arc<Draft>) -> bool {
        let text = OpenText { draft: draft.clone(), part: draft.author.part.clone(), given: 0 };
        self.is_caught_up &= draft.author.after <= self.seq;
        let is_open = !self.endings.iter().any(|ending| ending.ends(&text));
        self.texts.extend(is_open.then_some(text));
        is_open
    }

    /// Of two drafts of one attempt, the later has taken the other's place.
    fn give_texts(&mut self, items: &mut Vec<StreamItem>) {
        let mut index = 0;
        while let Some((text, later)) = self.texts.get_mut(index..).and_then(<[_]>::split_first_mut) {
            let is_due = |text: &OpenText| text.draft.author.after <= self.seq;
            if later.iter().any(|other| other.draft.author.dispatch == text.draft.author.dispatch && is_due(other)) {
                items.extend(self.texts.remove(index).abandon());
                continue;
            }
            if is_due(text) {
                items.extend(text.delta());
            }
            index += 1;
        }
    }

    /// Gives the texts that the event ends.
    fn pass(&mut self, event: &EventView, items: &mut Vec<StreamItem>) -> Vec<OpenText> {
        self.seq = event.seq;
        match &*event.kind {
            "CASE_COMPLETED" | "CASE_FAULTED" | "CASE_CANCELLED" => self.has_ended = true,
            "CASE_UPGRADED" => self.texts.iter_mut().for_each(|text| text.rename(&event.fields["renames"])),
            _ => {}
        }
        let Some(ending) = Ending::of(event) else { return Vec::new() };
        let ended: Vec<_> = self.texts.extract_if(.., |text| ending.ends(text)).collect();
        items.extend(ended.iter().filter(|_| !ending.keeps_text).filter_map(OpenText::abandon));
        if self.endings.len() == ENDINGS_KEPT {
            self.endings.pop_front();
        }
        self.endings.push_back(ending);
        ended
    }
}

impl OpenText {
    fn item(&self, text: String, first: bool) -> TextItem {
        let author = &self.draft.author;
        TextItem { part: self.part.clone(), attempt: author.attempt, agent: author.agent.clone(), text, first }
    }

    fn delta(&mut self) -> Option<StreamItem> {
        let text = Some(self.draft.since(self.given)).filter(|text| !text.is_empty())?;
        let first = self.given == 0;
        self.given += text.len();
        Some(StreamItem::TextDelta(self.item(text, first)))
    }

    fn abandon(&self) -> Option<StreamItem> {
        (self.given > 0).then(|| StreamItem::TextAbandoned(self.item(String::new(), false)))
    }

    fn rename(&mut self, renames: &Json) {
        if let Some(new) = renames[&self.part.binding].as_str() {
            self.part.binding = new.into();
        }
    }
}

impl Ending {
    fn of(EventView { seq, kind, fields, .. }: &EventView) -> Option<Self> {
        let of_case = Self { seq: *seq, binding: None, part: None, keeps_text: false };
        let of_part = |keeps_text| Self { part: Json::from(fields.clone()).read().ok(), keeps_text, ..of_case.clone() };
        Some(match &**kind {
            "TASK_COMPLETED" | "TOOLS_CALLED" => of_part(true),
            "TASK_FAILED" | "TASK_EXPIRED" | "TASK_DECLINED" | "TASK_BUSY" | "TASK_WITHDRAWN" => of_part(false),
            "BINDING_EXHAUSTED" | "BINDING_CANCELLED" | "BINDING_ABANDONED" => {
                Self { binding: fields["binding"].as_str().map(Into::into), ..of_case }
            }
            "CASE_COMPLETED" | "CASE_FAULTED" | "CASE_CANCELLED" => of_case,
            "CASE_SUSPENDED" if !fields["reason"].is_null() => of_case,
            _ => return None,
        })
    }

    fn ends(&self, text: &OpenText) -> bool {
        self.seq > text.draft.author.after
            && self.binding.as_ref().is_none_or(|binding| *binding == text.part.binding)
            && self.part.as_ref().is_none_or(|part| *part == text.part)
    }
}

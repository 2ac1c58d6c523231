//! Who did what, and when. Each entry is a stream of its own, so it outlives whatever it is about.

use casehive_expr::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inbox::Question;
use crate::{CaseId, Entries, Refusal, Row, Stream, Time, Turn, lists};

/// PostgreSQL keeps no more in an index.
const TEXT_BYTES_MAX: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub id: String,
    pub at: Time,
    /// The name of a token, or `operator`.
    pub by: String,
    /// The name of the operation, such as `resolveInbox` or `cancelCase`.
    pub action: String,
    pub case_id: Option<CaseId>,
    /// The case's definition, and its key if it has one.
    pub subject: Option<String>,
    /// What was asked for.
    pub detail: Object,
    /// For an answer: the entry as it stood.
    pub shown: Option<Shown>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Shown {
    pub title: String,
    pub input: Json,
    pub version: String,
}

impl From<Question> for Shown {
    fn from(question: Question) -> Self {
        Self { version: question.version(), title: question.title, input: question.input }
    }
}

impl AuditEntry {
    pub fn size(&self) -> usize {
        self.detail.size() + self.shown.as_ref().map_or(0, |shown| shown.input.size())
    }

    /// What the row of an entry about this case has in it.
    pub fn mark_of(case: &str) -> String {
        format!("case {case}")
    }
}

/// What its entry is found by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Audit {
    at: Time,
    by: String,
    /// Empty until it is written.
    action: String,
    text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    Audited(AuditEntry),
}

impl Stream for Audit {
    const KIND: &'static str = "audit";
    const LISTS: &'static [&'static str] = &[lists::AUDIT, lists::AUDIT_INDEX];
    const PACKS: bool = true;
    const IS_IN_FEED: bool = false;

    type Command = AuditEntry;
    type Event = Event;
    type World = ();

    fn decide(turn: &mut Turn<Self>, entry: AuditEntry, (): &()) -> Result<(), Refusal> {
        if turn.action.is_empty() {
            turn.record(Event::Audited(entry));
        }
        Ok(())
    }

    fn apply(&mut self, Event::Audited(entry): &Event, _: Time) {
        let (mark, title) =
            (entry.case_id.as_deref().map(AuditEntry::mark_of), entry.shown.as_ref().map(|it| it.title.clone()));
        let texts: Vec<_> = [mark, entry.subject.clone(), title].into_iter().flatten().collect();
        let mut text = texts.join(" ").replace(char::is_control, " ").to_lowercase();
        text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
        *self = Self { at: entry.at, by: entry.by.clone(), action: entry.action.clone(), text };
    }

    fn rows(&self, (): &()) -> Vec<Row> {
        let Self { at, by, action, text } = self.clone();
        let row = Row { list: lists::AUDIT_INDEX, key: at.to_string(), status: action.into(), name: by, body: text };
        Vec::from_iter((!self.action.is_empty()).then_some(row))
    }

    fn entries(&self) -> Vec<(&'static str, String)> {
        Vec::from_iter((!self.action.is_empty()).then(|| (lists::AUDIT, String::new())))
    }

    fn change_entries(&self, Event::Audited(entry): &Event, entries: &mut Entries) {
        entries.put(lists::AUDIT, String::new(), entry);
    }
}

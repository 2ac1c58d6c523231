//! A case's entries in the inbox, which follow its events one by one.

use casehive_spec::Name;

use super::firing::Part;
use super::{Case, Event, PartId};
use crate::inbox::{InboxEntry, Question};
use crate::{Entries, lists};

impl Case {
    pub fn inbox_id(&self, question: &Question) -> String {
        format!("{}-{}", self.id, question.number)
    }

    fn inbox_key(&self, question: &Question) -> String {
        question.key(&self.inbox_id(question))
    }

    /// Those of one binding's questions, or of all.
    pub(super) fn inbox_keys(&self, binding: Option<&Name>) -> impl Iterator<Item = String> {
        let firings = self.firings().filter(move |(name, _)| binding.is_none_or(|binding| binding == *name));
        firings.flat_map(|(_, firing)| firing.open.questions()).map(|question| self.inbox_key(question))
    }

    fn put(&self, kind: &str, part: &PartId, question: &Question, entries: &mut Entries) {
        let entry = InboxEntry {
            id: self.inbox_id(question),
            kind: kind.into(),
            version: String::new(),
            case_id: Some(self.id.clone()),
            binding: Some(part.binding.clone()),
            question: question.clone(),
        };
        entries.put(lists::INBOX, self.inbox_key(question), &entry);
    }

    pub(super) fn change_inbox(&self, event: &Event, entries: &mut Entries) {
        let closed = match event {
            Event::HumanTaskOpened { part, question } => {
                return self.put(kind_of_question(part), part, question, entries);
            }
            Event::OutcomeAsked { part, question } => {
                return self.put(InboxEntry::UNKNOWN_OUTCOME, part, question, entries);
            }
            Event::UndoAsked { part, question } => return self.put(InboxEntry::FAILED_UNDO, part, question, entries),
            Event::QuestionChanged { part, question } => {
                let is_task = self.part(part).and_then(Part::task).is_some();
                let kind = if is_task { InboxEntry::UNKNOWN_OUTCOME } else { kind_of_question(part) };
                return self.put(kind, part, question, entries);
            }
            Event::HumanTaskCompleted { part, .. }
            | Event::OutcomeSettled { part, .. }
            | Event::UndoRetried { part, .. }
            | Event::ToolCallFailed { part, .. }
            | Event::ItemSkipped { part, .. } => {
                if let Some(question) = self.part(part).and_then(Part::question) {
                    entries.delete(lists::INBOX, self.inbox_key(question));
                }
                return;
            }
            Event::BindingExhausted(exhausted) => Some(&exhausted.binding),
            Event::BindingCancelled { binding } | Event::BindingAbandoned { binding } => Some(binding),
            _ if event.ends_case() => None,
            _ => return,
        };
        for key in self.inbox_keys(closed) {
            entries.delete(lists::INBOX, key);
        }
    }
}

fn kind_of_question(part: &PartId) -> &'static str {
    if part.call.is_some() { InboxEntry::TOOL_CALL } else { InboxEntry::HUMAN_TASK }
}

//! Taking back what a case has done, the latest first, before it ends.
//!
//! Each effect is noted as it happens. Undoing one is a firing of the binding that undoes it, so it is an ordinary task.

use std::collections::BTreeSet;

use casehive_expr::{Json, Object};
use casehive_spec::{Binding, Name};

use super::Decider;
use crate::CaseId;
use crate::access::Caller;
use crate::case::event::{Ending, Event, Fired};
use crate::case::firing::{Firing, Part, PartId};
use crate::case::saga::{Effect, Source, Undoing};
use crate::case::{Case, Command, Status};
use crate::inbox::{InboxEntry, Question};

impl Decider<'_, '_> {
    /// Call before the event is recorded.
    pub(super) fn note_effects(&mut self, event: &Event) {
        let (parts, output) = match event {
            Event::TaskCompleted { tried, output, .. } if self.can_undo(&tried.part.binding) => {
                (vec![tried.part.clone()], output)
            }
            Event::OutcomeSettled { part, happened: true, output, .. } if self.can_undo(&part.binding) => {
                (vec![part.clone()], output)
            }
            Event::ItemSkipped { part, .. } if self.can_undo(&part.binding) && self.is_in_doubt(part) => {
                (vec![part.clone()], &Json::Null)
            }
            Event::BindingExhausted(exhausted) => (self.parts_in_doubt(&exhausted.binding), &Json::Null),
            Event::BindingAbandoned { binding } => (self.parts_in_doubt(binding), &Json::Null),
            // Its parent may yet have it undone.
            Event::CaseCompleted(_) if self.case.is_awaited() => {
                (self.case.firings().flat_map(|(name, _)| self.parts_in_doubt(name)).collect(), &Json::Null)
            }
            _ => return,
        };
        for part in parts.into_iter().filter(|part| part.call.is_none()) {
            let task = self.case.part(&part).and_then(Part::task);
            let Some((firing, task)) = self.case.firing(&part.binding).zip(task) else { continue };
            let key = firing.key_of(&self.case.id, part.index(), task);
            let input = self.case.input(&part, self.definition, &self.scope).unwrap_or_default();
            let cause = Source::Task { key, input, output: output.clone() };
            self.record(Event::EffectNoted(Box::new(Effect { firing: firing.serial, part, cause })));
        }
    }

    pub(super) fn can_undo(&self, binding: &str) -> bool {
        self.definition.binding(binding).is_some_and(Binding::can_be_undone)
    }

    /// A task whose model has called tools may have had its effect through those.
    fn is_in_doubt(&self, part: &PartId) -> bool {
        let has_doubt = self.case.part(part).and_then(Part::task).is_some_and(|task| task.doubt_if_dropped().is_some());
        has_doubt || self.case.conversation(part).is_some()
    }

    /// Of a binding that can be undone.
    fn parts_in_doubt(&self, binding: &Name) -> Vec<PartId> {
        let Some(firing) = self.case.firing(binding).filter(|_| self.can_undo(binding)) else { return Vec::new() };
        let parts = firing.open.entries().map(|(index, _)| firing.part_id(binding, index));
        parts.filter(|part| self.is_in_doubt(part)).collect()
    }

    pub(super) fn has_work_to_undo(&self) -> bool {
        !self.case.saga.standing.is_empty()
            || self.case.firings().any(|(name, _)| !self.parts_in_doubt(name).is_empty())
    }

    pub(super) fn begin_undoing(&mut self, status: Status, ending: Ending) {
        self.record(Event::UndoBegan(Undoing { status, ending, child_is_running: None }));
    }

    /// Goes as far as it can without waiting.
    pub(super) fn undo(&mut self) {
        while let Some(undoing) = self.case.undoing.clone().filter(|_| self.case.is_active()) {
            self.abandon_firings();
            let under_way = self.case.firings().next().map(|(name, it)| (name.clone(), it.open.is_empty()));
            match (under_way, self.case.saga.standing.last().cloned()) {
                (Some((binding, true)), Some(Effect { part, firing, .. })) => {
                    self.record(Event::BindingCompleted { binding, wrote: Object::default(), note: None });
                    self.record(Event::EffectUndone { part, firing, by: None });
                }
                (Some(_), _) => return,
                (None, Some(_)) if undoing.child_is_running.is_some() => return,
                (None, Some(effect)) => self.begin_to_undo(effect, undoing.reason()),
                (None, None) => return self.close(undoing.status, self.with_remains(undoing.ending)),
            }
            if self.must_defer() {
                return;
            }
        }
    }

    /// Whoever looks at the case must see that not all of it was undone.
    fn with_remains(&self, ending: Ending) -> Ending {
        let names: BTreeSet<_> = self.case.saga.passed_over.iter().map(|it| format!("`{}`", it.part.binding)).collect();
        let remains =
            (!names.is_empty()).then(|| format!("work of {} was not undone", Vec::from_iter(names).join(", ")));
        let reason = ending.reason.into_iter().chain(remains).reduce(|reason, remains| format!("{reason}; {remains}"));
        Ending { reason, ..ending }
    }

    /// An attempt that can be undone is waited for, since its undoing must not overtake it.
    fn abandon_firings(&mut self) {
        let goes_on = |name: &Name, firing: &Firing| {
            firing.undoes.is_some() || (self.can_undo(name) && firing.open.attempts().next().is_some())
        };
        let idle = self.case.firings().filter(|(name, firing)| !goes_on(name, firing)).map(|(name, _)| name.clone());
        for binding in idle.collect::<Vec<_>>() {
            self.tell_children(Some(&binding), &Command::Cancel { reason: "its parent ended".into() });
            self.record(Event::BindingAbandoned { binding });
        }
    }

    fn begin_to_undo(&mut self, Effect { part, firing, cause }: Effect, reason: &str) {
        match (cause, self.definition.undoer(&part.binding)) {
            (Source::Child(child), _) => {
                let undo = Command::Undo { parent: self.case.id.clone(), child: child.clone(), reason: reason.into() };
                self.case.send::<Case>(&child, &undo);
                self.record(Event::SubCaseUndoing { part, child });
            }
            (Source::Task { .. }, Some(undoer)) => self.record(Event::BindingFired(Fired {
                binding: undoer.name.clone(),
                undoes: true,
                ..Fired::default()
            })),
            (Source::Task { .. }, None) => self.record(Event::EffectPassedOver { part, firing, by: None }),
        }
    }

    /// Whoever ends a case wants it to end, even if it is suspended on the way there.
    pub(super) fn go_on_undoing(&mut self) {
        if self.case.suspended && self.case.undoing.is_some() {
            self.record(Event::CaseResumed);
        }
    }

    /// In a sub-case. One that has completed is opened again.
    pub(super) fn undo_for(&mut self, parent: CaseId, reason: String) {
        let is_done = self.case.status() != Status::Completed || self.case.saga.standing.is_empty();
        if self.case.ended.is_some() && is_done {
            return self.case.send::<Case>(&parent, &Command::ChildUndone { child: self.case.id.clone() });
        }
        self.was_running = true;
        self.go_on_undoing();
        self.record(Event::UndoAwaited { parent });
        let ending = Ending { reason: Some(reason), is_second: self.case.ended.is_some(), ..Ending::default() };
        if ending.is_second {
            self.begin_undoing(Status::Cancelled, ending)
        } else {
            self.end(Status::Cancelled, ending)
        }
    }

    pub(super) fn child_undone(&mut self, child: &CaseId) {
        if let Some(Effect { part, firing, .. }) =
            self.case.undoing_child().filter(|it| it.child() == Some(child)).cloned()
        {
            self.record(Event::EffectUndone { part, firing, by: None });
        }
    }

    /// The task stays, and so keeps its key if its outcome is unknown.
    pub(super) fn ask_about_undo(&mut self, part: &PartId, failure: String) {
        let Some((effect, firing)) = self.case.saga.standing.last().zip(self.case.firing(&part.binding)) else {
            return;
        };
        let question = Question {
            number: self.case.questions + 1,
            title: format!("The work of {} could not be undone", effect.part.binding),
            input: firing.context.clone().with("failure", failure).into(),
            outcomes: [InboxEntry::RETRY, InboxEntry::SKIP, InboxEntry::UNDONE].map(Into::into).into(),
            opened_at: self.case.now,
            ..Question::default()
        };
        self.record(Event::UndoAsked { part: part.clone(), question: Box::new(question) });
    }

    pub(super) fn settle_undo(&mut self, undoer: PartId, outcome: &str, by: &Caller) {
        let (by, effect) = (by.name.clone(), self.case.saga.standing.last().cloned());
        let Some(Effect { part, firing, .. }) = effect.filter(|_| outcome != InboxEntry::RETRY) else {
            return self.record(Event::UndoRetried { part: undoer, by });
        };
        self.record(Event::BindingCancelled { binding: undoer.binding });
        self.record(match outcome {
            InboxEntry::UNDONE => Event::EffectUndone { part, firing, by: Some(by) },
            _ => Event::EffectPassedOver { part, firing, by: Some(by) },
        });
    }
}

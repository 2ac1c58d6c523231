//! Starting, pausing and ending a case.

use casehive_spec::{Completion, DefinitionId};

use super::Decider;
use crate::Refusal;
use crate::case::event::{Ending, Event};
use crate::case::listeners::can_be_indexed;
use crate::case::state::Lineage;
use crate::case::{Case, CaseKey, Command, DEATHS_MAX, KeyCommand, Start, Status};

impl Decider<'_, '_> {
    pub(super) fn start(&mut self, mut start: Start) -> Result<(), Refusal> {
        if self.case.exists() {
            // A key has just been taken for this start, which nothing else would give back.
            if start.key != self.case.key || self.case.ended.is_some() {
                self.release(&start.definition, start.key.as_deref());
            }
            let reused = "this idempotency key was used before, for a different request";
            return if start.fingerprint == self.case.fingerprint {
                Ok(())
            } else {
                Err(Refusal::Invalid(reused.into()))
            };
        }
        if start.needs_check() {
            start.check(self.definition, self.world.limits())?;
        }
        start.indexed = can_be_indexed(self.definition);
        let late = start.lineage.clone().filter(|lineage| lineage.awaited && start.carried.is_some());
        self.record(Event::CaseStarted(Box::new(start)));
        // It has come by way of its predecessor, so its parent's cancellation may have come first.
        if let Some(Lineage { parent, part, .. }) = late {
            self.case.send::<Case>(&parent, &Command::ChildStatus { child: self.case.id.clone(), part, running: true });
        }
        self.bindings().for_each(|binding| self.set_timer(binding));
        self.quarantine_if_lethal();
        Ok(())
    }

    pub(super) fn suspend(&mut self) -> Result<(), Refusal> {
        self.must_be_open()?;
        if !self.case.suspended {
            self.record(Event::CaseSuspended { reason: None });
            self.tell_children(None, &Command::Suspend);
        }
        Ok(())
    }

    /// A suspended case runs no expression, and one with no attempts gets no reply to check.
    pub(super) fn quarantine_if_lethal(&mut self) {
        if self.case.is_lethal && self.case.exists() && self.case.ended.is_none() && self.case.quarantine.is_none() {
            let reason =
                format!("casehive died {DEATHS_MAX} times while deciding this case, perhaps for want of memory");
            self.record(Event::CaseSuspended { reason: Some(reason) });
            self.tell_children(None, &Command::Suspend);
        }
    }

    pub(super) fn resume(&mut self) -> Result<(), Refusal> {
        self.must_be_open()?;
        if self.case.suspended {
            self.record(Event::CaseResumed);
            self.tell_children(None, &Command::Resume);
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self, reason: String) -> Result<(), Refusal> {
        if self.case.status() != Status::Cancelled {
            self.must_be_open()?;
            self.go_on_undoing();
            self.end(Status::Cancelled, Ending { reason: Some(reason), ..Ending::default() });
        }
        Ok(())
    }

    pub(super) fn fault(&mut self, reason: String) {
        self.end(Status::Faulted, Ending { reason: Some(reason), ..Ending::default() });
    }

    pub(super) fn run_out(&mut self, reason: impl ToString) {
        let mut reason = reason.to_string();
        reason.extend(self.attempt_in_flight().map(|doubt| format!("; {doubt}")));
        self.end(Status::Faulted, Ending { reason: Some(reason), over_budget: true, ..Ending::default() });
    }

    /// It ends now, or once its work is undone. The first reason to end is the one that counts.
    pub(super) fn end(&mut self, status: Status, ending: Ending) {
        let kind = ending.outcome.as_ref().and_then(|kind| self.definition.spec.completion.get(kind));
        let undoes = status != Status::Completed || kind.is_some_and(Completion::undoes);
        match self.case.undoing {
            Some(_) => {}
            None if undoes && self.has_work_to_undo() => self.begin_undoing(status, ending),
            None => self.close(status, ending),
        }
    }

    /// Attempts, timers and inbox entries follow from the state, so they end with it; children must be told.
    pub(super) fn close(&mut self, status: Status, ending: Ending) {
        let ending = Ending { features: self.features(), ..ending };
        self.tell_children(None, &Command::Cancel { reason: "its parent ended".into() });
        self.record(match status {
            Status::Completed => Event::CaseCompleted(ending),
            Status::Faulted => Event::CaseFaulted(ending),
            _ => Event::CaseCancelled(ending),
        });
        self.release(&self.case.definition.clone(), self.case.key.clone().as_deref());
        self.pass_on_deliveries();
        self.report_end();
        self.ask_judge();
        if let Some(parent) = self.case.undo_awaited_by.clone() {
            self.case.send::<Case>(&parent, &Command::ChildUndone { child: self.case.id.clone() });
        }
        if let Some(start) = self.case.successor.clone().filter(|_| self.case.retried_as.is_none()) {
            self.start_successor(*start);
        }
    }

    fn release(&mut self, definition: &DefinitionId, key: Option<&str>) {
        if let Some(key) = key {
            let id = CaseKey::id(definition, key);
            self.case.send::<CaseKey>(&id, &KeyCommand::Release { case: self.case.id.clone() });
        }
    }
}

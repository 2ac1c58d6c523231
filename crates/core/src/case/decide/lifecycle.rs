//! Starting, pausing and ending a case.

use casehive_spec::{DefinitionId, EndStatus};

use super::Decider;
use crate::Refusal;
use crate::case::event::{Ending, Event};
use crate::case::listeners::can_be_indexed;
use crate::case::{CaseKey, Command, DEATHS_MAX, KeyCommand, Start, Status};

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
        self.record(Event::CaseStarted(Box::new(start)));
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
            self.end(EndStatus::Cancelled, Ending { reason: Some(reason), ..Ending::default() });
        }
        Ok(())
    }

    pub(super) fn fault(&mut self, reason: String) {
        self.end(EndStatus::Faulted, Ending { reason: Some(reason), ..Ending::default() });
    }

    pub(super) fn run_out(&mut self, reason: impl ToString) {
        self.end(
            EndStatus::Faulted,
            Ending { reason: Some(reason.to_string()), over_budget: true, ..Ending::default() },
        );
    }

    /// Attempts, timers and inbox entries follow from the state, so they end with it; children must be told.
    pub(super) fn end(&mut self, status: EndStatus, ending: Ending) {
        let ending = Ending { features: self.features(), ..ending };
        self.tell_children(None, &Command::Cancel { reason: "its parent ended".into() });
        self.record(match status {
            EndStatus::Completed => Event::CaseCompleted(ending),
            EndStatus::Faulted => Event::CaseFaulted(ending),
            EndStatus::Cancelled => Event::CaseCancelled(ending),
        });
        self.release(&self.case.definition.clone(), self.case.key.clone().as_deref());
        self.pass_on_deliveries();
        self.report_end();
    }

    fn release(&mut self, definition: &DefinitionId, key: Option<&str>) {
        if let Some(key) = key {
            let id = CaseKey::id(definition, key);
            self.case.send::<CaseKey>(&id, &KeyCommand::Release { case: self.case.id.clone() });
        }
    }
}

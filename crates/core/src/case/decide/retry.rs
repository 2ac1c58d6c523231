//! Going on from a case that has ended, in a new one.

use super::Decider;
use crate::case::event::{Ending, Event};
use crate::case::{Case, Command, Renames, Start, Status};
use crate::{CaseId, Refusal};

impl Decider<'_, '_> {
    pub(super) fn retry(&mut self, renames: &Renames) -> Result<(), Refusal> {
        if self.case.retried_as.is_some() {
            return Ok(());
        }
        if !matches!(self.case.status(), Status::Faulted | Status::Cancelled) {
            let status = self.case.status().as_str();
            return Err(Refusal::Conflict(format!(
                "only a faulted or cancelled case can be retried; this one is {status}"
            )));
        }
        if let Some(rerun) = &self.case.rerun_as {
            return Err(Refusal::Conflict(format!(
                "the case has been rerun as {}, which has its work now",
                rerun.short()
            )));
        }
        let case = &**self.case;
        let mut start = Start {
            id: CaseId::derive(&[&case.id, "retry"]),
            key: case.key.clone(),
            cost_cap: case.cost_cap.clone(),
            system: case.system,
            ..Start::default()
        };
        // The fault may have been mended in the definition, so the current one is used if it is still there.
        let mended = self.world.on_current(&case.definition);
        case.go_on(&mut start, self.world, mended.as_ref().unwrap_or(self.world), renames)?;
        self.send_start(start);
        Ok(())
    }

    pub(super) fn rerun(&mut self, start: Start) -> Result<(), Refusal> {
        self.case.must_own_its_effects()?;
        self.record(Event::CaseRerun { rerun_as: start.id.clone() });
        start.send(self.case);
        Ok(())
    }

    /// A parent's retry wants this sub-case again. The new one begins with all that this one has done, and with the
    /// new input wherever this one has written nothing.
    pub(super) fn hand_over(&mut self, start: Box<Start>) {
        if let Some(later) = self.case.retried_as.clone() {
            self.case.send::<Case>(&later, &Command::HandOver(start));
        } else if !self.case.exists() || self.case.definition.name != start.definition.name {
            self.case.send::<Case>(&start.id.clone(), &Command::Start(start));
        } else if self.case.undoing.is_some() {
            self.record(Event::SuccessorNamed { start });
        } else {
            if self.case.ended.is_none() {
                let reason = Some(format!("the case {} goes on with its work", start.id.short()));
                self.close(Status::Cancelled, Ending { reason, ..Ending::default() });
            }
            self.start_successor(*start);
        }
    }

    /// Its parent cannot be refused, so a sub-case that does not fit the new definition goes on under its own.
    pub(super) fn start_successor(&mut self, mut start: Start) {
        let (wanted, none) = (self.world.on_current(&start.definition), Renames::new());
        let mut worlds = wanted.iter().chain([self.world]);
        worlds.find(|to| self.case.go_on(&mut start, self.world, to, &none).is_ok());
        self.send_start(start);
    }

    fn send_start(&mut self, start: Start) {
        let id = start.id.clone();
        start.send(self.case);
        if self.case.status() != Status::Completed {
            self.record(Event::CaseRetried { retried_as: id });
        }
    }
}

//! Starting, pausing, ending and retrying a case.

use casehive_spec::{EndStatus, Name};

use super::Decider;
use crate::case::event::{Carried, Ending, Event};
use crate::case::listeners::can_be_indexed;
use crate::case::{Case, Command, DEATHS_MAX, DIAGNOSTICS, Start, Status};
use crate::{CaseId, Refusal};

impl Decider<'_, '_> {
    pub(super) fn start(&mut self, mut start: Start) -> Result<(), Refusal> {
        if self.case.exists() {
            let reused = "this idempotency key was used before, for a different request";
            return if start.fingerprint == self.case.fingerprint {
                Ok(())
            } else {
                Err(Refusal::Invalid(reused.into()))
            };
        }
        // A child or a retry was checked by the case that sent it, and must not be refused where nobody would hear.
        if start.lineage.is_none() && start.carried.is_none() {
            start.context = self.without_own_keys(&start.context);
            self.fits(&start.context).map_err(|limit| Refusal::TooLarge(limit.to_string()))?;
            if start.untrusted {
                self.refuse_forgery(start.context.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| &**key))?;
            }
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
        self.report_end();
    }

    pub(super) fn retry(&mut self) -> Result<(), Refusal> {
        if self.case.retried_as.is_some() {
            return Ok(());
        }
        if self.case.status() != Status::Faulted {
            let status = self.case.status().as_str();
            return Err(Refusal::Conflict(format!("only a faulted case can be retried; this one is {status}")));
        }
        let (case, id) = (&**self.case, CaseId::derive(&[&self.case.id, "retry"]));
        let carried = Carried {
            from: case.id.clone(),
            fired: case
                .bindings
                .iter()
                .map(|(name, it)| (name.clone(), it.fired - u32::from(it.unfinished.is_some() && !it.redo)))
                .collect(),
            unfinished: case
                .bindings
                .iter()
                .filter_map(|(name, it)| Some((name.clone(), *it.unfinished.clone()?)))
                .collect(),
            goals: case.goals.iter().filter(|goal| !self.leads_to_fault(goal)).cloned().collect(),
            milestones: case.milestones.clone(),
        };
        let mut context = case.context.clone();
        if let Some(diagnostics) = context.remove(DIAGNOSTICS) {
            let entries = diagnostics.as_object().into_iter().flat_map(|all| all.iter());
            let dealt_with = entries
                .filter(|(name, _)| carried.fired.contains_key(&***name) && !carried.unfinished.contains_key(&***name));
            let dealt_with: casehive_expr::Object =
                dealt_with.map(|(name, entry)| (name.clone(), entry.clone())).collect();
            context.extend((!dealt_with.is_empty()).then_some((DIAGNOSTICS, dealt_with)));
        }
        // The fault may have been mended in the definition, so the current one is used if it is still there.
        let mended = self.world.current.definition(&case.definition).is_some();
        let revision = if mended { self.world.current_number } else { case.revision };
        let definition = case.definition.clone();
        let start = Start {
            id: id.clone(),
            definition,
            revision,
            context,
            cost_cap: case.cost_cap.clone(),
            carried: Some(carried),
            system: case.system,
            ..Start::default()
        };
        self.case.send::<Case>(&id, &Command::Start(Box::new(start)));
        self.record(Event::CaseRetried { retried_as: id });
        Ok(())
    }

    fn leads_to_fault(&self, goal: &Name) -> bool {
        self.definition.spec.completion.iter().any(|(kind, completion)| {
            completion.status(kind) == Some(EndStatus::Faulted) && completion.goals().contains(&goal)
        })
    }
}

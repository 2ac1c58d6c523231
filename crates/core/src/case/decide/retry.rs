//! Going on from a case that has ended, in a new one.

use casehive_expr::Object;
use casehive_spec::{EndStatus, Name};

use super::Decider;
use crate::case::carried::Carried;
use crate::case::event::Event;
use crate::case::{Case, Command, DIAGNOSTICS, Start, Status};
use crate::{CaseId, Refusal};

impl Decider<'_, '_> {
    pub(super) fn retry(&mut self) -> Result<(), Refusal> {
        if self.case.retried_as.is_some() {
            return Ok(());
        }
        if self.case.status() != Status::Faulted {
            let status = self.case.status().as_str();
            return Err(Refusal::Conflict(format!("only a faulted case can be retried; this one is {status}")));
        }
        let case = &**self.case;
        // The fault may have been mended in the definition, so the current one is used if it is still there.
        let mended = self.world.current.definition(&case.definition).is_some();
        let start = Start {
            id: CaseId::derive(&[&case.id, "retry"]),
            definition: case.definition.clone(),
            revision: if mended { self.world.current_number } else { case.revision },
            key: case.key.clone(),
            cost_cap: case.cost_cap.clone(),
            system: case.system,
            ..Start::default()
        };
        self.start_successor(start);
        Ok(())
    }

    /// A parent's retry wants this sub-case again. The new one begins with all that this one has done, and with the
    /// new input wherever this one has written nothing.
    pub(super) fn hand_over(&mut self, start: Box<Start>) -> Result<(), Refusal> {
        if let Some(later) = self.case.retried_as.clone() {
            self.case.send::<Case>(&later, &Command::HandOver(start));
        } else if !self.case.exists() || self.case.definition.name != start.definition.name {
            self.case.send::<Case>(&start.id.clone(), &Command::Start(start));
        } else {
            if self.case.ended.is_none() {
                self.cancel(format!("the case {} goes on with its work", start.id.short()))?;
            }
            self.start_successor(*start);
        }
        Ok(())
    }

    fn start_successor(&mut self, mut start: Start) {
        let carried = self.carried();
        let mut context = self.carried_context(&carried);
        let unwritten = start.context.iter().filter(|(key, _)| !carried.writers.contains_key(*key));
        context.extend(unwritten.map(|(key, value)| (key.clone(), value.clone())));
        (start.context, start.carried) = (context, Some(carried));
        let id = start.id.clone();
        start.send(self.case);
        if self.case.status() != Status::Completed {
            self.record(Event::CaseRetried { retried_as: id });
        }
    }

    fn carried(&self) -> Carried {
        let case = &**self.case;
        let is_complete = case.status() == Status::Completed;
        let (mut fired, mut unfinished) = (std::collections::BTreeMap::new(), std::collections::BTreeMap::new());
        for (name, progress) in &case.bindings {
            let left = progress.unfinished.as_deref().filter(|_| !is_complete);
            fired.insert(name.clone(), progress.fired - u32::from(left.is_some() && !progress.redo));
            unfinished.extend(left.map(|left| (name.clone(), left.clone())));
        }
        Carried {
            from: case.id.clone(),
            fired,
            unfinished,
            goals: case.goals.iter().filter(|goal| !self.leads_to_fault(goal)).cloned().collect(),
            milestones: case.milestones.clone(),
            writers: case.writers.clone(),
        }
    }

    /// Without the diagnostics of the bindings that are to fire again.
    fn carried_context(&self, carried: &Carried) -> Object {
        let mut context = self.case.context.clone();
        let diagnostics = context.remove(DIAGNOSTICS).unwrap_or_default();
        let is_dealt_with = |name: &str| carried.fired.contains_key(name) && !carried.unfinished.contains_key(name);
        let entries = diagnostics.as_object().into_iter().flat_map(|all| all.iter());
        let kept: Object =
            entries.filter(|(name, _)| is_dealt_with(name)).map(|(name, it)| (name.clone(), it.clone())).collect();
        context.extend((!kept.is_empty()).then_some((DIAGNOSTICS, kept)));
        context
    }

    fn leads_to_fault(&self, goal: &Name) -> bool {
        self.definition.spec.completion.iter().any(|(kind, completion)| {
            completion.status(kind) == Some(EndStatus::Faulted) && completion.goals().contains(&goal)
        })
    }
}

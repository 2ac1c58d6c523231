//! What a new case takes over from the one before it, so that nothing is done twice unless it has been undone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use casehive_expr::Object;
use casehive_spec::{Definition, EndStatus, Name};

use super::carried::{Carried, Unfinished};
use super::fit::{Fit, Misfit, Renames};
use super::saga::{Saga, Step};
use super::{Case, DIAGNOSTICS, Start, Status, World};

impl Case {
    /// Makes `start` go on from this case, which has ended, under the definition of `to`. What `start` has in its
    /// context stays wherever this case has written nothing.
    pub(super) fn go_on(&self, start: &mut Start, from: &World, to: &World, renames: &Renames) -> Result<Fit, Misfit> {
        let fit = self.fit(&from.basis(), &to.basis(), renames)?;
        let mut fitted = self.clone();
        fitted.refit(&fit);
        let (carried, mut context) = fitted.carried(&to.definition);
        let unwritten = start.context.iter().filter(|(key, _)| !carried.writers.contains_key(*key));
        context.extend(unwritten.map(|(key, value)| (key.clone(), value.clone())));
        (start.definition, start.revision) = (to.definition.id.clone(), to.own_number);
        (start.context, start.carried) = (context, Some(carried));
        Ok(fit)
    }

    fn carried(&self, definition: &Definition) -> (Carried, Object) {
        let is_complete = self.status() == Status::Completed;
        let (mut fired, mut unfinished) = (BTreeMap::new(), BTreeMap::new());
        for (name, progress) in
            self.bindings.iter().filter(|(name, _)| !definition.binding(name).is_some_and(|it| it.compensation))
        {
            let left = progress.unfinished.as_deref().filter(|_| !is_complete);
            fired.insert(name.clone(), progress.fired - u32::from(left.is_some() && !progress.redo));
            unfinished.extend(left.map(|left| (name.clone(), left.clone())));
        }
        let mut carried = Carried {
            from: self.id.clone(),
            fired,
            unfinished,
            goals: self.goals.iter().filter(|goal| !leads_to_failure(goal, definition)).cloned().collect(),
            milestones: self.milestones.clone(),
            writers: self.writers.clone(),
            firings: self.firings,
            saga: self.saga.clone(),
            is_rerun: false,
        };
        let mut context = self.context_without_diagnostics_of(&carried);
        let Saga { standing, passed_over, .. } = &mut carried.saga;
        standing.splice(..0, passed_over.drain(..).rev());
        if !is_complete {
            carried.rewind(&mut context);
        }
        (carried, context)
    }

    /// Of the bindings that are to fire again.
    fn context_without_diagnostics_of(&self, carried: &Carried) -> Object {
        let mut context = self.context.clone();
        let diagnostics = context.remove(DIAGNOSTICS).unwrap_or_default();
        let is_dealt_with = |name: &str| carried.fired.contains_key(name) && !carried.unfinished.contains_key(name);
        let entries = diagnostics.as_object().into_iter().flat_map(|all| all.iter());
        let kept: Object =
            entries.filter(|(name, _)| is_dealt_with(name)).map(|(name, it)| (name.clone(), it.clone())).collect();
        context.extend((!kept.is_empty()).then_some((DIAGNOSTICS, kept)));
        context
    }
}

impl Carried {
    /// Takes back what the undone steps wrote, and lines them up to be done again.
    fn rewind(&mut self, context: &mut Object) {
        let mut again = std::mem::take(&mut self.saga.again);
        // The first may have been begun.
        if let Some((binding, left)) = again.front_mut()
            && let Some(begun) = self.unfinished.remove(binding)
        {
            *left = begun;
        }
        let undone: Vec<_> = self.saga.steps.extract_if(.., |step| step.is_undone).collect();
        let is_undone = |writer: &Option<Name>| undone.iter().any(|step| writer.as_ref() == Some(&step.binding));
        let stale: BTreeSet<_> =
            self.writers.iter().filter(|(_, writer)| is_undone(writer)).map(|(key, _)| key).collect();
        for Step { binding, before, left, .. } in undone.into_iter().rev() {
            for (key, value) in before.iter().filter(|(key, _)| stale.contains(key)) {
                if value.is_null() { drop(context.remove(key)) } else { context.insert(key.clone(), value.clone()) }
            }
            self.fired.entry(binding.clone()).and_modify(|fired| *fired = fired.saturating_sub(1));
            again.push_front((binding, left.afresh()));
        }
        // A binding has one firing at a time, so a later one that was cut short joins the line.
        let is_in_line = |binding: &Name, _: &mut Unfinished| again.iter().any(|(other, _)| other == binding);
        let later: VecDeque<_> = self.unfinished.extract_if(.., is_in_line).collect();
        self.saga.again = again.into_iter().chain(later).collect();
    }
}

fn leads_to_failure(goal: &Name, definition: &Definition) -> bool {
    definition.spec.completion.iter().any(|(kind, completion)| {
        matches!(completion.status(kind), Some(EndStatus::Faulted | EndStatus::Cancelled))
            && completion.goals().contains(&goal)
    })
}

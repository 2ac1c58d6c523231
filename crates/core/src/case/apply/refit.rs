//! Changes a case's state to suit another definition.

use std::collections::BTreeMap;
use std::mem::take;

use casehive_expr::{Json, Object};
use casehive_spec::Name;

use crate::case::firing::Part;
use crate::case::fit::Fit;
use crate::case::state::Case;
use crate::case::task::Stage;
use crate::case::{DIAGNOSTICS, PartId};
use crate::inbox::Question;

impl Case {
    pub(in crate::case) fn refit(&mut self, fit: &Fit) {
        for (part, input) in &fit.inputs {
            self.change_task(part, |task| task.input = Some(input.clone()));
            let unknown = self.progress(&part.binding).unfinished.iter_mut().flat_map(|left| &mut left.unknown);
            unknown.filter(|task| task.part == part.index()).for_each(|task| task.input = Some(input.clone()));
        }
        for binding in &fit.dropped {
            self.progress(binding).timer = None;
        }
        self.saga.again.retain(|(binding, _)| !fit.dropped.contains(binding));
        self.saga.steps.retain(|step| !fit.dropped.contains(&step.binding));
        self.errors.clear();
        if !fit.renames.is_empty() {
            self.rename(fit);
        }
    }

    fn rename(&mut self, fit: &Fit) {
        self.bindings = renamed(take(&mut self.bindings), fit);
        self.milestones = renamed(take(&mut self.milestones), fit);
        if !self.milestones.is_empty() {
            self.context.insert("milestones", Json::of(&self.milestones));
        }
        if let Some(diagnostics) = self.context[DIAGNOSTICS].as_object() {
            let rename = |key: &str| fit.renames.get(key).map_or(key, |new| &**new).to_owned();
            let diagnostics: Object = diagnostics.iter().map(|(key, entry)| (rename(key), entry.clone())).collect();
            self.context.insert(DIAGNOSTICS, diagnostics);
        }
        let in_flight: Vec<_> = self.attempts_owed().map(|attempt| attempt.part.clone()).collect();
        for old in in_flight {
            let part = PartId { binding: fit.name(&old.binding).clone(), ..old };
            self.change_task(&part, |task| {
                if let Stage::InFlight(attempt) = &mut task.stage {
                    attempt.part = part.clone();
                }
            });
        }
        let failures = self.bindings.values_mut().filter_map(|progress| progress.firing.as_mut()?.failure.as_mut());
        let saga = &mut self.saga;
        let names = (self.goals.iter_mut())
            .chain(self.writers.values_mut().flatten())
            .chain(failures.map(|exhausted| &mut exhausted.binding))
            .chain(self.scored.iter_mut().flatten())
            .chain(self.scores.iter_mut().filter_map(|it| it.feedback.binding.as_mut()))
            .chain(self.queues.iter_mut().map(|(binding, _)| binding))
            .chain(self.contributions.iter_mut().map(|it| &mut it.binding))
            .chain(self.trials.iter_mut().map(|it| &mut it.part.binding))
            .chain(saga.standing.iter_mut().chain(&mut saga.passed_over).map(|it| &mut it.part.binding))
            .chain(saga.steps.iter_mut().map(|it| &mut it.binding))
            .chain(saga.again.iter_mut().map(|(binding, _)| binding));
        for name in names {
            *name = fit.name(name).clone();
        }
    }

    pub(super) fn reword(&mut self, part: &PartId, question: &Question) {
        let question = Box::new(question.clone());
        match self.part(part) {
            Some(Part::Task(_)) => self.change_task(part, |task| task.stage = Stage::Asking(question)),
            _ => self.set_part(part, Part::Question(question)),
        }
    }
}

/// One that is renamed takes the place of whatever an earlier definition left under its new name.
fn renamed<T>(mut all: BTreeMap<Name, T>, fit: &Fit) -> BTreeMap<Name, T> {
    let moved: Vec<_> = fit.renames.iter().filter_map(|(old, new)| Some((new.clone(), all.remove(old)?))).collect();
    all.extend(moved);
    all
}

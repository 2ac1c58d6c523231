//! Folds the events of undoing.

use casehive_expr::Object;
use casehive_spec::Name;

use crate::case::PartId;
use crate::case::firing::{Last, Part};
use crate::case::saga::{Effect, Source, Step, Undoing};
use crate::case::state::Case;

impl Case {
    pub(super) fn note_effect(&mut self, effect: &Effect) {
        self.saga.note(effect);
        self.change_firing(&effect.part.binding, |firing| firing.has_effects = true);
    }

    /// Call before the firing is closed, and before it writes.
    pub(super) fn note_step(&mut self, binding: &Name, wrote: &Object) {
        if let Some(firing) = self.firing(binding).filter(|firing| firing.has_effects) {
            let before = wrote.keys().map(|key| (key.clone(), self.context[key].clone())).collect();
            let left = *firing.unfinished(&self.id);
            self.saga.steps.push(Step { binding: binding.clone(), before, left, is_undone: false });
        }
        self.saga.end_turn_of(binding);
    }

    pub(super) fn note_end_of_child(&mut self, part: &PartId) {
        if let Some(serial) = self.firing(&part.binding).filter(|it| it.has_effects).map(|it| it.serial) {
            self.saga.make_latest(serial, part.index());
        }
    }

    pub(super) fn begin_undoing(&mut self, undoing: &Undoing) {
        (self.undoing, self.ended) = (Some(Box::new(undoing.clone())), None);
        (self.suspended, self.quarantine) = (false, None);
    }

    pub(super) fn abandon(&mut self, binding: &Name) {
        let Some(firing) = self.firing(binding) else { return };
        let children = firing.open.entries().filter(|(_, part)| matches!(part, Part::Child { .. }));
        let children: Vec<_> = children.map(|(index, _)| firing.part_id(binding, index)).collect();
        let left = firing.unfinished(&self.id);
        children.iter().for_each(|part| self.note_end_of_child(part));
        self.close(binding, Last::Cancelled);
        self.progress(binding).unfinished = Some(left);
    }

    /// The key of the task that is to be undone next, and what its undoer is given.
    pub(super) fn next_undo(&self) -> Option<(String, Object)> {
        let Source::Task { key, input, output } = &self.saga.standing.last()?.cause else { return None };
        let given = Object::default().with("input", input.clone()).with("output", output.clone());
        Some((key.clone(), given.with("reason", self.undoing.as_ref()?.reason())))
    }

    pub(super) fn note_undoing_child(&mut self, is_running: Option<bool>) {
        self.undoing.iter_mut().for_each(|undoing| undoing.child_is_running = is_running);
    }

    pub(super) fn pass_over(&mut self, part: &PartId, firing: u64) {
        let effect = self.saga.take(firing, part.index());
        self.saga.passed_over.extend(effect);
    }

    /// Whatever remembers the work, for a retry to keep, forgets it.
    pub(in crate::case) fn note_undone(&mut self, part: &PartId, firing: u64) {
        self.note_undoing_child(None);
        let Some(effect) = self.saga.take(firing, part.index()) else { return };
        let step = self.saga.steps.iter_mut().rfind(|step| step.left.firing == firing).map(|step| {
            step.is_undone = true;
            &mut step.left
        });
        let waiting = self.saga.again.iter_mut().map(|(_, left)| left);
        let cut_short = self.bindings.get_mut(&part.binding).and_then(|progress| progress.unfinished.as_deref_mut());
        for left in step.into_iter().chain(waiting).chain(cut_short).filter(|left| left.firing == firing) {
            left.forget(part.index(), effect.child());
        }
    }
}

//! Leaving work for a later turn, once this one has used up its budget.

use super::Decider;
use crate::Turn;
use crate::case::state::Deferral;
use crate::case::{Case, Event, World};

impl Case {
    /// For work that the shell does in a turn. See [`Decider::must_defer`].
    pub fn must_defer(turn: &mut Turn<Self>, world: &World) -> bool {
        turn.is_spent() && Decider::new(turn, world).must_defer()
    }

    /// Records whether work is still left over. Call it last in every turn.
    pub fn end_turn(turn: &mut Turn<Self>, world: &World) {
        let Some(recorded) = turn.deferral else { return };
        let mut decider = Decider::new(turn, world);
        match decider.case.is_cut().then(|| decider.deferral()) {
            Some(deferral) if deferral == recorded => {}
            Some(deferral) => decider.record(Event::WorkDeferred(deferral)),
            None => decider.record(Event::CaughtUp),
        }
        decider.finish();
    }
}

impl Decider<'_, '_> {
    /// Call between two pieces of work. If it gives true, the next turn goes on from here, even after a crash.
    pub(super) fn must_defer(&mut self) -> bool {
        if !self.case.is_spent() || self.case.ended.is_some() {
            return false;
        }
        self.case.cut();
        if self.case.deferral.is_none() {
            self.record(Event::WorkDeferred(self.deferral()));
        }
        true
    }

    fn deferral(&self) -> Deferral {
        let opening = self.opened_bindings().any(|binding| self.first_unopened(binding).is_some());
        Deferral { node: self.world.node, opening }
    }
}

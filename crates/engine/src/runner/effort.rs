//! Where a turn is decided: in place, on a thread for short work, or on one for long work.
//!
//! Nobody can tell beforehand what an expression will take. So a turn begins in the cheapest of the three that its
//! stream's earlier turns suggest, and if it proves too large there, it is given up and taken again in the next.

use std::mem::replace;

use casehive_expr::meter::{steps_taken, within};
use casehive_store::{Append, Share};

use super::actor::Actor;
use super::machine::Reach;
use super::stored::Stored;
use crate::Result;
use crate::workers::SHORT_STEPS;

/// The steps that a stream's turns have taken, since it came into memory.
#[derive(Default)]
pub(super) struct Effort {
    most: u64,
    latest: u64,
}

impl Effort {
    pub fn is_long(&self) -> bool {
        self.latest > SHORT_STEPS
    }

    fn note(&mut self, steps: u64) {
        self.latest = steps;
        self.most = self.most.max(steps);
    }
}

impl Actor {
    /// None if the turn has been given up. `thread` is one for long work.
    pub(super) async fn decide(
        &mut self,
        stored: &mut Stored,
        thread: Option<Share>,
        is_lethal: bool,
    ) -> Result<Option<(Append, Reach)>> {
        let allowance = &self.place.tenant.allowance;
        let allowed = allowance.steps();
        let (decided, steps) = if thread.is_none() && self.effort.most <= allowed {
            let (decided, steps) = metered(allowed, || stored.decide(&mut *self.machine, &self.place, is_lethal));
            allowance.spend(steps);
            (decided, steps)
        } else {
            Box::pin(self.decide_aside(stored, thread, is_lethal)).await?
        };
        self.effort.note(steps);
        if decided.is_none() {
            self.machine.begin_again();
        }
        Ok(decided)
    }

    async fn decide_aside(
        &mut self,
        stored: &mut Stored,
        thread: Option<Share>,
        is_lethal: bool,
    ) -> Result<(Option<(Append, Reach)>, u64)> {
        let place = self.place.clone();
        let engine = place.engine.clone();
        let (thread, allowed) = match thread {
            Some(thread) => (thread, u64::MAX),
            None => (engine.thread(&engine.pools.short_work, &place.tenant).await?, SHORT_STEPS),
        };
        let mut machine = replace(&mut self.machine, (place.kind.machine)());
        let mut lent = replace(stored, Stored::new(&place));
        let decide = move || (metered(allowed, || lent.decide(&mut *machine, &place, is_lethal)), machine, lent);
        let outcome;
        (outcome, self.machine, *stored) = engine.on_thread(thread, decide).await?;
        Ok(outcome)
    }
}

/// Also gives the steps that it took; if it was given up, more than were allowed.
fn metered<T>(allowed: u64, work: impl FnOnce() -> T) -> (Option<T>, u64) {
    let before = steps_taken();
    let done = within(allowed, work);
    let steps = if done.is_some() { steps_taken() - before } else { allowed + 1 };
    (done, steps)
}

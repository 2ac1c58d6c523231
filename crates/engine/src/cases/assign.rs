//! The end of a case's turn: each ready task gets an agent or a place in a queue, in the same commit that made it.

use std::collections::BTreeMap;

use casehive_agents::Agents;
use casehive_core::case::{Attempt, Case, Command, Event, World};
use casehive_core::routing::Assignment;
use casehive_core::{Stream, Turn};
use casehive_spec::Outcome;

use super::attempts::{call, is_pure};
use crate::dispatch::Permit;
use crate::runner::Place;

/// A permit on its way through a case's mailbox.
pub enum Handover {
    /// It has come free, and the case was next in the queue.
    Offered(Permit),
    /// Its attempt is over, and the reply is just ahead of this.
    Returned(Permit),
}

/// The permits that a turn has until its commit.
#[derive(Default)]
pub(super) struct Permits {
    offered: Vec<Permit>,
    /// For the attempts that it has recorded, by dispatch.
    pub taken: BTreeMap<u64, Permit>,
    pub held: Vec<Permit>,
}

impl Permits {
    /// Takes back the permit of an attempt that these events have ended. If it went wrong or cost money, the permit is
    /// passed on only once that is committed and learnt from, so that the next task is not routed in ignorance of it.
    fn take_back(&mut self, mut permit: Permit, events: &[Event]) {
        let has_setback = events.iter().any(|event| event.setback().is_some());
        if has_setback {
            permit.note_setback();
        }
        if has_setback || events.iter().filter_map(Event::attempt).any(|(_, tried)| tried.usage.cost > 0.0) {
            self.held.push(permit);
        }
    }

    /// So that a turn which is begun again has not lost its place in a queue.
    pub fn keep_for_next_turn(&mut self) {
        for mut permit in std::mem::take(&mut self.taken).into_values() {
            permit.note_committed();
            self.offered.push(permit);
        }
    }

    /// Those that are held stay so, since their replies are still to be committed.
    pub fn roll_back(&mut self) {
        self.taken.clear();
        self.offered.clear();
    }
}

pub(super) fn assign(
    turn: &mut Turn<Case>,
    permits: &mut Permits,
    place: &Place,
    known: &Option<World>,
    handovers: Vec<Handover>,
) {
    let Some(world) = known else { return };
    for handover in handovers {
        match handover {
            Handover::Offered(permit) => permits.offered.push(permit),
            Handover::Returned(permit) => permits.take_back(permit, turn.recorded()),
        }
    }
    take_over_orphans(turn, place, known);

    let to_compute = |turn: &Turn<Case>| -> Vec<Attempt> {
        let own = turn.attempts_owed().filter(|attempt| attempt.node == world.node);
        own.filter(|attempt| is_pure(attempt, world)).cloned().collect()
    };
    // Those that an earlier turn left come first, so that they do not pile up.
    let mut attempts = to_compute(turn);
    let mut has_computed = false;
    'budget: loop {
        for attempt in attempts {
            if has_computed && Case::must_defer(turn, world) {
                break 'budget;
            }
            compute(turn, &attempt, permits, place, known);
            has_computed = true;
        }
        offer_tasks(turn, place, world, permits);
        attempts = to_compute(turn);
        if attempts.is_empty() {
            break;
        }
    }
    permits.offered.clear();
    Case::end_turn(turn, world);
}

/// Runs an agent that can have no effect outside the turn.
fn compute(turn: &mut Turn<Case>, attempt: &Attempt, permits: &mut Permits, place: &Place, known: &Option<World>) {
    let Some((world, agent)) = known.as_ref().and_then(|world| Some((world, world.agent(&attempt.agent)?))) else {
        return;
    };
    let reply = match turn.work(attempt, world, turn.now) {
        Ok(work) => Agents::compute(&call(agent, &work, place, world, &place.tenant.current())),
        Err(failure) => Outcome::Failed(failure.to_string()).into(),
    };
    let before = turn.recorded().len();
    Case::decide(turn, Command::Reply { dispatch: attempt.dispatch, reply }, known).ok();
    if let Some(permit) = permits.taken.remove(&attempt.dispatch) {
        permits.take_back(permit, &turn.recorded()[before..]);
    }
}

/// Makes the attempts of nodes that have gone this node's own. A store that is not shared has those if it is a copy.
fn take_over_orphans(turn: &mut Turn<Case>, place: &Place, world: &Option<World>) {
    if place.engine.is_stopping() {
        return;
    }
    let nodes = place.engine.nodes();
    let has_gone = |node: i64| if place.engine.is_shared() { nodes.is_dead(node) } else { node != nodes.own };
    let orphans = turn.attempts_owed().filter(|attempt| has_gone(attempt.node));
    for dispatch in orphans.map(|attempt| attempt.dispatch).collect::<Vec<_>>() {
        Case::decide(turn, Command::TakeOver { dispatch }, world).ok();
    }
}

/// Takes a permit for each task that is dispatched.
fn offer_tasks(turn: &mut Turn<Case>, place: &Place, world: &World, permits: &mut Permits) {
    let uncommitted = turn.recorded().iter().filter_map(Event::attempt).map(|(_, tried)| tried.usage.cost).sum();
    let per_day = world.current.project.budget.cost_per_day;
    let hold = place.tenant.hold(turn.cost_cap.as_ref(), per_day, uncommitted, turn.now);
    let mut dispatches = turn.last_dispatch() + 1..;
    Case::offer_tasks(turn, world, hold, |task, is_admitted| {
        let (assignment, permit) =
            place.tenant.dispatcher.assign(task, is_admitted, world.edition, &mut permits.offered);
        match assignment {
            Assignment::To { .. } => permits.taken.extend(permit.and_then(|permit| Some((dispatches.next()?, permit)))),
            // It marks a retest, until routing has learnt of that.
            Assignment::Reserve { .. } | Assignment::Wait(_) => permits.held.extend(permit),
        }
        assignment
    });
}

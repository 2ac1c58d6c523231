//! The end of a case's turn: each ready task gets an agent or a place in a queue, in the same commit that made it.

use std::collections::BTreeMap;

use casehive_agents::Agents;
use casehive_core::case::{Case, Command, Event, World};
use casehive_core::routing::{Assignment, Pool};
use casehive_core::{Stream, Turn};
use casehive_expr::meter::steps_taken;

use super::attempts::call;
use crate::dispatch::Permit;
use crate::runner::Place;

/// How many tasks of agents that only compute one turn may run, and how many steps of expressions it may spend on them.
/// Either takes a few milliseconds. Any more of them go the way of other agents.
const COMPUTED_MAX: usize = 64;
const COMPUTE_STEPS_MAX: u64 = 20_000;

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
}

pub(super) fn assign(
    turn: &mut Turn<Case>,
    permits: &mut Permits,
    place: &Place,
    known: &Option<World>,
    handovers: Vec<Handover>,
) {
    let Some(world) = known else { return };
    let mut offered = Vec::new();
    for handover in handovers {
        match handover {
            Handover::Offered(permit) => offered.push(permit),
            Handover::Returned(permit) => permits.take_back(permit, turn.recorded()),
        }
    }
    take_over_orphans(turn, place, known);

    let steps_before = steps_taken();
    let mut computed = 0;
    loop {
        let dispatched = turn.last_dispatch();
        let taken = offer_tasks(turn, place, world, &mut offered);
        permits.taken.extend((dispatched + 1..).zip(taken));

        let is_pure = |agent: &str| world.agent(agent).is_some_and(Agents::is_pure);
        let pure = turn.attempts_owed().filter(|attempt| attempt.dispatch > dispatched && is_pure(&attempt.agent));
        let pure: Vec<_> = pure.cloned().collect();
        if pure.is_empty() {
            return;
        }
        for attempt in pure {
            if computed == COMPUTED_MAX || steps_taken() - steps_before >= COMPUTE_STEPS_MAX {
                break;
            }
            computed += 1;
            let Some(agent) = world.agent(&attempt.agent) else { continue };
            let Ok(work) = turn.work(&attempt, world, turn.now) else { continue };
            let reply = Agents::compute(&call(agent, &work, place, world, &place.tenant.current()));
            let before = turn.recorded().len();
            Case::decide(turn, Command::Reply { dispatch: attempt.dispatch, reply }, known).ok();
            if let Some(permit) = permits.taken.remove(&attempt.dispatch) {
                permits.take_back(permit, &turn.recorded()[before..]);
            }
        }
    }
}

/// Makes the attempts of nodes that have gone this node's own.
fn take_over_orphans(turn: &mut Turn<Case>, place: &Place, world: &Option<World>) {
    if !place.engine.is_shared() || place.engine.is_stopping() {
        return;
    }
    let nodes = place.engine.nodes();
    let orphans = turn.attempts_owed().filter(|attempt| nodes.is_dead(attempt.node));
    for dispatch in orphans.map(|attempt| attempt.dispatch).collect::<Vec<_>>() {
        Case::decide(turn, Command::TakeOver { dispatch }, world).ok();
    }
}

/// Gives a permit for each task that was dispatched, in order.
fn offer_tasks(turn: &mut Turn<Case>, place: &Place, world: &World, offered: &mut Vec<Permit>) -> Vec<Permit> {
    let uncommitted = turn.recorded().iter().filter_map(Event::attempt).map(|(_, tried)| tried.usage.cost).sum();
    let per_day = world.current.project.budget.cost_per_day;
    let hold = place.tenant.hold(turn.cost_cap.as_ref(), per_day, uncommitted, turn.now);
    let mut taken = Vec::new();
    Case::offer_tasks(turn, world, |task| {
        if hold.is_some() {
            let hold = hold.clone();
            return Assignment::Wait(Pool { edition: world.edition, agents: Vec::new(), available: false, hold });
        }
        let (assignment, permit) = place.tenant.dispatcher.assign(task, world.edition, offered);
        taken.extend(permit);
        assignment
    });
    taken
}

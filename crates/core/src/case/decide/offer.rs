//! Offering ready tasks to agents.

use std::ops::ControlFlow::{self, Break, Continue};

use casehive_expr::meter::{TICKS_A_STEP, strain};
use casehive_spec::{Agent, Binding, Name, Target};

use super::Decider;
use super::firing::EXHAUSTED;
use crate::case::event::Event;
use crate::case::firing::{Part, PartId};
use crate::case::{EXPERIENCES, Failure};
use crate::routing::{Assignment, Hold, Pool, ReadyTask};

/// Whom a task waits for may differ by chance from one offer to the next. Only so many tasks of a firing change their
/// lane for that reason in one turn.
const LANE_CHANGES_MAX: usize = 16;

/// What it costs to consider one agent for a task.
const ROUTING_TICKS: u64 = 8 * TICKS_A_STEP;

/// Its flag says whether the task has its place under the quotas of its one agent.
type Assign<'f> = &'f mut dyn FnMut(&ReadyTask, bool) -> Assignment;

/// What came of offering a task.
enum Offered {
    Dispatched,
    /// It has taken a step through its quotas.
    Moved,
    Waits(Pool),
}

impl<'a> Decider<'a, '_> {
    /// Breaks if a task failed without an agent, so that the case must react before the rest are offered.
    pub(super) fn offer(&mut self, assign: Assign) -> ControlFlow<()> {
        let most = self.definition.spec.max_concurrent_dispatches;
        let mut room = most.map_or(usize::MAX, |most| most.saturating_sub(self.case.attempts_owed().count()));
        let mut queues = Vec::new();
        let is_undoing = self.case.undoing.is_some();
        for binding in self.definition.all_bindings().filter(|binding| binding.compensation == is_undoing) {
            let (Some(Target::Capability(capability)), true) = (binding.target(), self.is_covered()) else { continue };
            let pools = self.offer_firing(binding, capability, &mut room, assign)?;
            queues.extend(pools.into_iter().map(|pool| (binding.name.clone(), pool)));
        }
        if self.case.is_cut() {
            // The tasks that it has not come to may still wait as they did.
            let unseen: Vec<_> = self.case.queues.iter().filter(|queue| !queues.contains(queue)).cloned().collect();
            queues.extend(unseen);
        }
        if queues != self.case.queues {
            self.record(Event::TasksQueued { queues });
        }
        Continue(())
    }

    /// Gives the pools that the firing's tasks wait for.
    fn offer_firing(
        &mut self,
        binding: &Binding,
        capability: &Name,
        room: &mut usize,
        assign: Assign,
    ) -> ControlFlow<(), Vec<Pool>> {
        let mut pools = Vec::new();
        let mut untried_wait = false;
        let mut lane_changes = 0;
        let mut has_progressed = false;
        while let Some((part, lane)) =
            self.next_ready(&binding.name, &pools, untried_wait).filter(|_| *room > 0 && !self.is_slowed(binding))
        {
            if has_progressed && self.must_defer() {
                break;
            }
            if self.hold_back_call(&part) || self.ask_if_unknown(binding, &part) {
                has_progressed = true;
                continue;
            }
            let offered = self.offer_task(binding, capability, &part, lane.is_none(), assign)?;
            let Offered::Waits(pool) = offered else {
                *room -= usize::from(matches!(offered, Offered::Dispatched));
                has_progressed = true;
                continue;
            };
            let is_untried = matches!(self.case.part(&part), Some(Part::New));
            if is_untried && binding.domain.is_none() && self.case.seat(&part).is_none() && part.call.is_none() {
                // Those have the same candidates, so once one must wait, all must.
                untried_wait = true;
            } else if lane.as_ref() != Some(&pool) {
                self.case.caches().join_lane(&part, &pool);
                has_progressed = true;
            }
            let left = lane.filter(|lane| *lane != pool && lane.is_like(&pool));
            lane_changes += usize::from(left.is_some());
            for pool in [pool].into_iter().chain(left.filter(|_| lane_changes >= LANE_CHANGES_MAX)) {
                pools.extend((!pools.contains(&pool)).then_some(pool));
            }
        }
        Continue(pools)
    }

    /// The first task that is not known to wait, and the lane that it is in.
    fn next_ready(&self, binding: &Name, full: &[Pool], tried_only: bool) -> Option<(PartId, Option<Pool>)> {
        let firing = self.case.firing(binding).filter(|firing| firing.failure.is_none())?;
        // What has been begun is finished first.
        if let Some(call) = firing.open.first_ready_call() {
            return Some((firing.part_id(binding, call), None));
        }
        // Parts are first offered in order, so none that has been tried lies beyond an untried one.
        let is_wanted = |index: &usize| !tried_only || firing.open.get(*index).and_then(Part::task).is_some();
        let unplaced = firing.open.first_ready().filter(is_wanted).map(|index| (index, None));
        let placed = firing.open.first_of_each_lane().filter(|(_, pool)| !full.contains(pool));
        let (index, lane) = placed.map(|(index, pool)| (index, Some(pool))).chain(unplaced).min()?;
        Some((firing.part_id(binding, index), lane.cloned()))
    }

    fn offer_task(
        &mut self,
        binding: &Binding,
        capability: &Name,
        part: &PartId,
        is_first_offer: bool,
        assign: Assign,
    ) -> ControlFlow<(), Offered> {
        let capability = self.capability_of(binding, part).unwrap_or_else(|| capability.clone());
        let mut agents = self.eligible(binding, part);
        if part.call.is_some() && agents.is_empty() {
            self.fail_call(part, Failure::NoTool(capability));
            return Break(());
        }
        if self.case.seat(part).is_some() && agents.is_empty() {
            self.fail_part(part, EXHAUSTED, format!("no member that was asked for offers `{capability}`"));
            return Break(());
        }
        let input = is_first_offer.then(|| self.case.input(part, self.definition, &self.scope)).transpose();
        let domain = match input.and_then(|_| self.domain(binding, part)) {
            Ok(domain) => domain,
            Err(reason) => {
                self.fail_part(part, EXHAUSTED, reason);
                return Break(());
            }
        };
        if let Err(reason) = self.can_pay(&binding.name) {
            self.run_out(reason);
            return Break(());
        }
        if let Some(hold) = self.hold.clone() {
            return Continue(Offered::Waits(self.wait_for_budget(part, hold)));
        }
        let route = self.route_of(part, &agents);
        let chosen = route.as_ref().map(|(agent, _)| *agent);
        match self.pursue_tickets(part, &agents, chosen) {
            Ok(true) => {
                // A ticket that it held out of order goes with its route, and it would only take that ticket again.
                if let Some((agent, routing)) = route.filter(|_| self.route_of(part, &agents).is_none()) {
                    let (part, agent) = (part.clone(), agent.name.clone());
                    self.record(Event::TaskRouted { part, capability, agent, domain, routing });
                }
                return Continue(Offered::Moved);
            }
            Ok(false) => agents.retain(|(agent, _)| chosen.is_none_or(|chosen| chosen.name == agent.name)),
            Err(reason) => {
                self.fail_part(part, EXHAUSTED, reason);
                return Break(());
            }
        }
        let attempt = self.case.part(part).and_then(Part::task).map_or(0, |task| task.attempts) + 1;
        let ready = ReadyTask {
            definition: self.definition,
            binding,
            capability: &capability,
            domain: domain.as_deref(),
            attempt,
            experiences: &self.case.context[EXPERIENCES],
            settings: &self.world.current.project.routing,
            seed: self.case.id.seed().wrapping_add(self.case.dispatches),
            team_mates: self.team_mates(&agents),
            agents,
        };
        strain(ROUTING_TICKS * ready.agents.len() as u64);
        let (part, node) = (part.clone(), self.world.node);
        Continue(match assign(&ready, route.is_some()) {
            Assignment::Wait(pool) if (route.is_some() && pool.available) || !self.leave_route(&part) => {
                Offered::Waits(pool)
            }
            Assignment::Wait(_) => Offered::Moved,
            Assignment::Reserve { agent, decision } => {
                self.record(Event::TaskRouted { part, capability, agent, domain, routing: decision });
                Offered::Moved
            }
            Assignment::To { agent, decision } => {
                if route.is_none() && self.case.tickets_of(&part).is_some() {
                    self.record(Event::QuotaLeft { part: part.clone(), kept: 0 });
                }
                let routing = route.map_or(decision, |(_, decision)| decision);
                self.record(Event::TaskDispatched { part, capability, agent, attempt, domain, routing, node });
                Offered::Dispatched
            }
        })
    }

    /// That may be for days, so it keeps no place under a quota.
    fn wait_for_budget(&mut self, part: &PartId, hold: Hold) -> Pool {
        if self.case.tickets_of(part).is_some() {
            self.record(Event::QuotaLeft { part: part.clone(), kept: 0 });
        }
        Pool { edition: self.world.edition, agents: Vec::new(), available: false, hold: Some(hold) }
    }

    /// What a part asks for: its binding's capability, one that a coordinator has delegated, or a tool.
    pub(super) fn capability_of(&self, binding: &Binding, part: &PartId) -> Option<Name> {
        let Target::Capability(own) = binding.target()? else { return None };
        let tool = self.case.tool_call(part).map(|call| &call.asked.capability);
        Some(tool.or(self.case.seat(part).map(|seat| &seat.ask.capability)).unwrap_or(own).clone())
    }

    /// Those among some agents who have a team-mate that has worked on this case.
    fn team_mates(&self, agents: &[(&'a Agent, usize)]) -> Vec<&'a Name> {
        let society = &self.world.groups.society;
        let done = &self.case.contributions;
        let has_mate = |name: &&Name| done.iter().any(|it| it.completed > 0 && society.are_team_mates(name, &it.agent));
        agents.iter().map(|(agent, _)| &agent.name).filter(has_mate).collect()
    }

    fn eligible(&self, binding: &Binding, part: &PartId) -> Vec<(&'a Agent, usize)> {
        let task = self.case.part(part).and_then(Part::task);
        let all = self.pinned(binding, part, task.and_then(|task| task.doubt.as_ref()));
        let Some(task) = task else { return all.into_iter().map(|agent| (agent, 0)).collect() };
        if let Some(stayer) =
            all.iter().find(|agent| task.staying.as_ref().is_some_and(|(name, _)| *name == agent.name))
        {
            return vec![(stayer, 0)];
        }
        // Only a person's word leads on from a task that every agent has refused.
        let is_refused = binding.asks_when_unknown() && all.iter().all(|agent| task.declined.contains(&agent.name));
        let willing = all.into_iter().filter(|agent| is_refused || !task.declined.contains(&agent.name));
        willing.map(|agent| (agent, task.left.iter().filter(|name| **name == agent.name).count())).collect()
    }
}

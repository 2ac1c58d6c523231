//! Taking a task through its agent's quotas before it is dispatched, and giving its tickets back.

use casehive_spec::{Agent, Name};

use super::Decider;
use crate::case::Failure;
use crate::case::event::Event;
use crate::case::firing::{Part, PartId};
use crate::case::state::Case;
use crate::case::task::{Stage, Task};
use crate::case::tickets::Tickets;
use crate::routing::Decision;
use crate::semaphore::{self, Limit, Semaphore, Ticket};
use crate::{Time, digest};

const VALUE_BYTES_MAX: usize = 200;

/// A ticket that an event may take from its task.
pub(super) struct HeldTicket {
    part: PartId,
    number: u64,
    semaphore: String,
    is_in_flight: bool,
}

impl Case {
    pub(super) fn tickets_of(&self, part: &PartId) -> Option<&Tickets> {
        Some(&self.part(part)?.task()?.tickets).filter(|tickets| !tickets.is_empty())
    }

    /// Whether any of its tasks waits for a quota.
    pub fn is_held(&self) -> bool {
        self.firings().any(|(_, firing)| firing.open.held_count() > 0)
    }

    /// The ids of the semaphores that its tasks wait at.
    pub fn awaited_semaphores(&self) -> impl Iterator<Item = String> {
        let held = self.firings().flat_map(|(_, firing)| firing.open.held());
        held.filter_map(|task| Some(task.tickets.asked.last()?.1.id()))
    }
}

impl<'a> Decider<'a, '_> {
    /// The agent that it has been routed to, if that is still among those it may have.
    pub(super) fn route_of(&self, part: &PartId, agents: &[(&'a Agent, usize)]) -> Option<(&'a Agent, Decision)> {
        let (name, decision) = self.case.tickets_of(part)?.route.as_deref()?;
        agents.iter().find(|(agent, _)| agent.name == *name).map(|(agent, _)| (*agent, decision.clone()))
    }

    /// Takes one step towards holding what the task needs; with no agent chosen yet, its place in the order that all
    /// of its agents keep. Gives false if there was no step to take.
    pub(super) fn pursue_tickets(
        &mut self,
        part: &PartId,
        agents: &[(&Agent, usize)],
        chosen: Option<&Agent>,
    ) -> Result<bool, Failure> {
        let needed = match chosen {
            Some(agent) => self.limits(part, |quota| agent.quotas.contains(quota))?,
            None => {
                let is_common =
                    |quota: &Name| !agents.is_empty() && agents.iter().all(|(it, _)| it.quotas.contains(quota));
                self.limits(part, is_common)?.into_iter().take_while(Limit::keeps_order).collect()
            }
        };
        let held = self.case.tickets_of(part).map_or(&[][..], |tickets| &tickets.asked);
        let right = held.iter().zip(&needed).take_while(|((_, held), needed)| held == *needed).count();
        match needed.into_iter().nth(right) {
            next if right < held.len() && (next.is_some() || chosen.is_some()) => {
                self.record(Event::QuotaLeft { part: part.clone(), kept: right })
            }
            Some(limit) => self.ask_for(limit, part, chosen),
            None => return Ok(false),
        }
        Ok(true)
    }

    fn limits(&self, part: &PartId, applies: impl Fn(&Name) -> bool) -> Result<Vec<Limit>, Failure> {
        let mut limits = Vec::new();
        for quota in self.world.current.project.quotas.iter().filter(|quota| applies(&quota.name)) {
            let mut value = String::new();
            if let Some(per) = &quota.per {
                let input = self.case.input(part, self.definition, &self.scope)?;
                let scope = self.world.current.scope(self.definition);
                value = per.run(&input, &scope).map_err(Failure::of("a quota's `per`"))?.canonical().to_text();
            }
            if value.len() > VALUE_BYTES_MAX {
                value = digest(&[&value]);
            }
            let limit = |is_rate| Limit {
                is_overall: quota.per.is_none(),
                is_rate,
                quota: quota.name.clone(),
                value: value.clone(),
            };
            limits.extend(quota.max_concurrent.map(|_| limit(false)));
            limits.extend(quota.rate.map(|_| limit(true)));
        }
        limits.sort();
        Ok(limits)
    }

    fn ask_for(&mut self, limit: Limit, part: &PartId, agent: Option<&Agent>) {
        let number = self.case.tickets + 1;
        let behind = self.case.firing(&part.binding).map_or(0, |firing| firing.open.held_count()) as u64;
        let (PartId { binding, item, .. }, agent) = (part.clone(), agent.map(|it| it.id.clone()).unwrap_or_default());
        let ticket = Ticket { id: (self.case.id.clone(), number), binding, item, agent };
        self.case.send::<Semaphore>(&limit.id(), &semaphore::Command::Ask { limit: limit.clone(), ticket, behind });
        self.record(Event::QuotaAsked { part: part.clone(), ticket: number, limit });
    }

    /// A task that no longer waits for the ticket has given it back already.
    pub(super) fn admit(&mut self, part: PartId, ticket: u64, from: Option<Time>) {
        let waits_for_it = |part: &PartId| {
            let task = self.case.part(part).and_then(Part::task).filter(|task| matches!(task.stage, Stage::Held));
            task.and_then(|task| task.tickets.asked.last()).is_some_and(|(number, _)| *number == ticket)
        };
        // A ticket does not say which call it is for.
        let calls =
            self.case.firings().flat_map(|(name, it)| it.open.held_calls().map(|index| it.part_id(name, index)));
        let found = self.case.find_part(&part, waits_for_it).into_iter().chain(calls).find(waits_for_it);
        if let Some(part) = found {
            self.record(Event::QuotaGranted { part, from: from.filter(|from| *from > self.case.now) });
        }
    }

    /// Its agent cannot have it now, so it must not keep others waiting. Gives whether it had anything to give up.
    pub(super) fn leave_route(&mut self, part: &PartId) -> bool {
        let Some(tickets) = self.case.tickets_of(part).filter(|it| it.route.is_some() || it.lasting() < it.asked.len())
        else {
            return false;
        };
        self.record(Event::QuotaLeft { part: part.clone(), kept: tickets.lasting() });
        true
    }

    /// A suspended case holds only what its attempts in flight do.
    pub(super) fn leave_quotas(&mut self) {
        let idle = self.tasks_with_tickets(None).filter(|(_, task)| !matches!(task.stage, Stage::InFlight(_)));
        for part in idle.map(|(part, _)| part).collect::<Vec<_>>() {
            self.record(Event::QuotaLeft { part, kept: 0 });
        }
    }

    fn tasks_with_tickets(&self, only: Option<&Name>) -> impl Iterator<Item = (PartId, &Task)> {
        let firings =
            self.case.firings().filter(move |(name, _)| self.case.tickets > 0 && only.is_none_or(|only| only == *name));
        let parts = firings
            .flat_map(|(name, firing)| firing.open.entries().map(|(index, part)| (firing.part_id(name, index), part)));
        parts.filter_map(|(id, part)| Some((id, part.task().filter(|task| !task.tickets.is_empty())?)))
    }

    /// Call before the event is recorded.
    pub(super) fn tickets_at_stake(&self, event: &Event) -> Vec<HeldTicket> {
        let of =
            |part: &PartId| Vec::from_iter(self.case.part(part).and_then(Part::task).map(|task| (part.clone(), task)));
        let tasks = match event {
            _ if self.case.tickets == 0 => Vec::new(),
            _ if let Some((_, tried)) = event.attempt() => of(&tried.part),
            Event::QuotaLeft { part, .. }
            | Event::TaskWithdrawn { part }
            | Event::ItemSkipped { part, .. }
            | Event::ToolCallFailed { part, .. }
            | Event::OutcomeSettled { part, .. } => of(part),
            Event::BindingExhausted(exhausted) => self.tasks_with_tickets(Some(&exhausted.binding)).collect(),
            Event::BindingCompleted { binding, .. }
            | Event::BindingCancelled { binding }
            | Event::BindingAbandoned { binding } => self.tasks_with_tickets(Some(binding)).collect(),
            _ if event.ends_case() || matches!(event, Event::CaseSuspended { .. }) => {
                self.tasks_with_tickets(None).collect()
            }
            _ => Vec::new(),
        };
        let mut tickets = Vec::new();
        for (part, task) in tasks {
            let is_in_flight = matches!(task.stage, Stage::InFlight(_));
            let held = |(number, limit): &(u64, Limit)| HeldTicket {
                part: part.clone(),
                number: *number,
                semaphore: limit.id(),
                is_in_flight,
            };
            tickets.extend(task.tickets.asked.iter().map(held));
        }
        tickets
    }

    /// Gives back those that their tasks no longer have.
    pub(super) fn return_tickets(&mut self, at_stake: Vec<HeldTicket>) {
        for HeldTicket { part, number, semaphore, is_in_flight } in at_stake {
            if self.case.tickets_of(&part).is_none_or(|tickets| tickets.asked.iter().all(|(kept, _)| *kept != number)) {
                let (ticket, used) = ((self.case.id.clone(), number), is_in_flight.then_some(self.case.now));
                self.case.send::<Semaphore>(&semaphore, &semaphore::Command::Return { ticket, used });
            }
        }
    }
}

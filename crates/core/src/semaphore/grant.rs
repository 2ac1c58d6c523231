//! Which ticket has the next place, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_spec::{Name, Revision};

use super::{Event, Semaphore, Ticket};
use crate::system_case::ToCase;
use crate::{Time, Turn};

/// A place is granted this long before it comes free, so that the message's way to the case wastes none of the rate.
const LEAD: Duration = Duration::from_millis(100);

enum Next {
    From(Time),
    /// There is none to be had, before this or before a ticket is returned.
    NotUntil(Option<Time>),
}

impl Semaphore {
    /// Grants all that it can. Call it last in every turn.
    pub fn grant(turn: &mut Turn<Self>, revision: &Revision) {
        let mut room = turn.room_of_agents(revision, turn.now);
        let due = loop {
            let Some(ticket) = turn.waiting.first(|agent| room.get(agent) != Some(&0)).cloned() else { break None };
            let from = match turn.next_place(revision, turn.now) {
                Next::NotUntil(due) => break due,
                Next::From(_) if turn.is_spent() => break Some(turn.now),
                Next::From(from) => from,
            };
            let Ticket { id, binding, item, agent } = ticket;
            room.entry(agent).and_modify(|room| *room -= 1);
            ToCase::Admit { binding, item, ticket: id.1, from: Some(from).filter(|from| *from > turn.now) }
                .send(turn, &id.0);
            turn.record(Event::TicketGranted { ticket: id, from });
        };
        if due != turn.due {
            turn.record(Event::DueSet { due });
        }
    }

    /// A limit that has left the project holds nobody back.
    fn next_place(&self, revision: &Revision, now: Time) -> Next {
        let places = self.places(revision);
        let cooled = self.cooling.partition_point(|free_at| *free_at <= now);
        let taken = self.holders.len() + self.cooling.len() - cooled;
        match (places.and_then(|places| taken.checked_sub(places)), self.cooling.get(cooled).copied()) {
            (None, _) => Next::From(now),
            (Some(0), Some(free_at)) if free_at <= now + LEAD => Next::From(free_at),
            (Some(0), free_at) => Next::NotUntil(free_at.map(|free_at| free_at - LEAD)),
            // The limit has been lowered.
            (Some(_), free_at) => Next::NotUntil(free_at),
        }
    }

    /// Where agents share the limit, how many more places each may hold. A slow one would otherwise take them all, for
    /// tasks that then wait for it. Under a rate it may have as many again on their way.
    fn room_of_agents(&self, revision: &Revision, now: Time) -> BTreeMap<Name, usize> {
        let sharing: Vec<_> = revision.agents().filter(|agent| agent.quotas.contains(&self.limit.quota)).collect();
        let held =
            |agent: &Name| self.holders.iter().filter(|(ticket, from)| ticket.agent == *agent && *from <= now).count();
        let most = |most: usize| most.saturating_mul(1 + usize::from(self.limit.is_rate));
        let room = sharing
            .iter()
            .map(|agent| (agent.id.clone(), most(agent.max_concurrent()).saturating_sub(held(&agent.id))));
        room.filter(|_| self.limit.is_overall && sharing.len() > 1).collect()
    }
}

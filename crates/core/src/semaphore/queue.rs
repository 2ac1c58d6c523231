//! The tickets that wait at a semaphore.

use std::collections::BTreeMap;

use casehive_spec::Name;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Ticket, TicketId};

/// A round, and a place among all that have come.
pub(super) type Order = (u64, u64);

/// Only the tickets and their order are stored.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    by_agent: BTreeMap<Name, BTreeMap<Order, Ticket>>,
    places: BTreeMap<TicketId, (Name, Order)>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn contains(&self, id: &TicketId) -> bool {
        self.places.contains_key(id)
    }

    pub fn insert(&mut self, order: Order, ticket: Ticket) {
        self.places.insert(ticket.id.clone(), (ticket.agent.clone(), order));
        self.by_agent.entry(ticket.agent.clone()).or_default().insert(order, ticket);
    }

    pub fn remove(&mut self, id: &TicketId) -> Option<(Order, Ticket)> {
        let (agent, order) = self.places.remove(id)?;
        self.by_agent.get_mut(&agent)?.remove_entry(&order)
    }

    /// The first among those of the agents that have room.
    pub fn first(&self, has_room: impl Fn(&Name) -> bool) -> Option<&Ticket> {
        let firsts =
            self.by_agent.iter().filter(|(agent, _)| has_room(agent)).filter_map(|(_, it)| it.first_key_value());
        firsts.min_by_key(|(order, _)| **order).map(|(_, ticket)| ticket)
    }
}

impl Serialize for Queue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.by_agent.values().flatten())
    }
}

impl<'de> Deserialize<'de> for Queue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut queue = Self::default();
        for (order, ticket) in Vec::<(Order, Ticket)>::deserialize(deserializer)? {
            queue.insert(order, ticket);
        }
        Ok(queue)
    }
}

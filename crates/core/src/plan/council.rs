//! A group at work on one task.

use std::collections::BTreeMap;

use casehive_expr::{JqError, Json, Scope};
use casehive_spec::{Agreement, Delegation, Name, Role, Topology};
use serde::{Deserialize, Serialize};

use super::Ballot;
use crate::Time;
use crate::society::Group;

/// A group as it was at one moment. A task ends under the one that it began with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Circle {
    pub group: Name,
    pub topology: Topology,
    pub self_determination: f64,
    pub members: Vec<Name>,
    pub coordinator: Option<Name>,
}

impl From<&Group> for Circle {
    fn from(group: &Group) -> Self {
        let Group { name, topology, self_determination, coordinator, .. } = group.clone();
        Self { group: name, topology, self_determination, members: group.names(), coordinator }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Council {
    #[serde(flatten)]
    pub circle: Circle,
    #[serde(flatten)]
    pub agreement: Agreement,
    /// One for each part so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<Seat>,
    /// What each member last gave as its `state`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub states: BTreeMap<Name, Json>,
    /// After a storm, no more of its tasks are in flight than it has members.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slowed: bool,
}

/// A part, as a round asks for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub role: Role,
    pub capability: Name,
    /// Any one of these may do it.
    pub agents: Vec<Name>,
    /// A list of one, since an input may be null. Empty for the binding's own input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input: Vec<Json>,
}

/// A part, and what has come of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seat {
    pub round: u32,
    pub ask: Ask,
    /// The latest to be given it.
    pub agent: Option<Name>,
    pub ended_at: Option<Time>,
    pub error: Option<String>,
    pub delegated: Vec<Delegation>,
}

impl Council {
    /// Zero before the first.
    pub fn round(&self) -> u32 {
        self.seats.last().map_or(0, |seat| seat.round)
    }

    pub fn rounds(&self) -> u32 {
        match self.circle.topology {
            Topology::Hive => self.agreement.rounds.unwrap_or(20),
            Topology::Swarm | Topology::Mesh => self.agreement.rounds.unwrap_or(3),
            Topology::Many => 1,
        }
    }

    /// An agent that was not asked stands in for those that were, and so joins the circle.
    pub fn give(&mut self, part: usize, agent: &Name) {
        let Some(seat) = self.seats.get_mut(part) else { return };
        seat.agent = Some(agent.clone());
        if !seat.ask.agents.contains(agent) {
            seat.ask.agents = vec![agent.clone()];
            self.circle.members.push(agent.clone());
        }
    }

    /// The successor takes over a member's answers, its state and what it has yet to do, but not its failures.
    pub fn replace(&mut self, member: &Name, successor: &Name) {
        let seats = self.seats.iter_mut().filter(|seat| seat.error.is_none());
        let in_seats = seats.flat_map(|seat| seat.ask.agents.iter_mut().chain(&mut seat.agent));
        for name in self.circle.members.iter_mut().chain(&mut self.circle.coordinator).chain(in_seats) {
            if name == member {
                *name = successor.clone();
            }
        }
        if let Some(state) = self.states.remove(member) {
            self.states.insert(successor.clone(), state);
        }
    }

    /// What of an output counts for agreement.
    pub fn key(&self, output: &Json, scope: &Scope) -> Result<Json, JqError> {
        let jq = self.agreement.agree_on.as_ref().filter(|_| self.circle.topology != Topology::Hive);
        jq.map_or(Ok(output.clone()), |jq| jq.run(output, scope))
    }

    /// Each member's latest answer, given the results of the parts.
    pub fn ballots<'a>(&'a self, results: &'a BTreeMap<usize, Json>, scope: &Scope) -> Vec<Ballot<'a>> {
        let ended = self.seats.iter().enumerate().filter(|(_, seat)| seat.ended_at.is_some());
        let latest: BTreeMap<_, _> =
            ended.filter_map(|(part, seat)| Some((seat.ask.agents.first()?, (part, seat)))).collect();
        let answered = latest.into_iter().filter(|(_, (_, seat))| seat.error.is_none());
        let ballot = |(agent, (part, _)): (&'a Name, (usize, _))| {
            let output = results.get(&part)?;
            Some(Ballot { agent, key: self.key(output, scope).ok()?, output, part })
        };
        answered.filter_map(ballot).collect()
    }

    /// The members whose own turn ended badly, each with why. They are not asked again.
    pub fn dropped(&self) -> impl Iterator<Item = (&Name, &String)> {
        let own = self.seats.iter().filter(|seat| seat.ask.input.is_empty());
        own.filter_map(|seat| seat.ask.agents.first().zip(seat.error.as_ref()))
    }
}

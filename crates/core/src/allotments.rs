//! How the nodes have divided each agent's `maxConcurrent` among them.
//!
//! A node takes only what no other has, and gives back only what it does not use. So their attempts together stay
//! within the limit while nodes come and go, and nothing is committed in between.

use std::collections::BTreeMap;

use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

/// A number of attempts at once, by agent id.
pub type Allotment = BTreeMap<Name, usize>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Allotments {
    pub nodes: BTreeMap<i64, Allotment>,
    /// How many events there have been.
    pub version: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wish {
    pub node: i64,
    /// By agent id: how many it wants, and how many there are in all.
    pub agents: BTreeMap<Name, (usize, usize)>,
    /// The nodes whose leases have lapsed.
    pub dead: Vec<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "NODE_ALLOTTED")]
pub struct Allotted {
    node: i64,
    allotment: Allotment,
    dead: Vec<i64>,
}

impl Allotments {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "agents";

    pub fn of(&self, node: i64, agent: &str) -> usize {
        self.nodes.get(&node).and_then(|allotment| allotment.get(agent)).copied().unwrap_or(0)
    }

    /// None if the wish would change nothing.
    pub fn answer(&self, Wish { node, agents, dead }: &Wish) -> Option<Allotted> {
        let others = || self.nodes.keys().filter(|other| *other != node && !dead.contains(other));
        let mut allotment = Allotment::new();
        for (agent, (wanted, all)) in agents {
            let left = all.saturating_sub(others().map(|other| self.of(*other, agent)).sum());
            allotment.insert(agent.clone(), left.max(self.of(*node, agent)).min(*wanted));
        }
        allotment.retain(|_, count| *count > 0);
        let is_new = self.nodes.get(node).map_or(!allotment.is_empty(), |known| *known != allotment);
        is_new.then(|| Allotted { node: *node, allotment, dead: dead.clone() })
    }
}

impl Stream for Allotments {
    const KIND: &'static str = "allotments";
    const IS_IN_FEED: bool = false;
    type Command = Wish;
    type Event = Allotted;
    type World = ();

    fn decide(turn: &mut Turn<Self>, wish: Wish, (): &()) -> Result<(), Refusal> {
        if let Some(allotted) = turn.answer(&wish) {
            turn.record(allotted);
        }
        Ok(())
    }

    fn apply(&mut self, allotted: &Allotted, _: Time) {
        self.version += 1;
        self.nodes.retain(|node, _| !allotted.dead.contains(node));
        self.nodes.insert(allotted.node, allotted.allotment.clone());
    }
}

//! This node's part of each agent's `maxConcurrent`.
//!
//! Each node aims at an equal share. A task that finds no room on its own node waits in a queue, which any node that
//! has room serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_core::allotments::{Allotments, Wish};
use casehive_spec::{Agent, Body, Name};
use casehive_store::Nodes;

use super::lease::{closure_offer, offer};
use crate::runner::{Driven, Place};
use crate::{Engine, Request, Result, Tenant};

#[derive(Default)]
pub(crate) struct Allotted {
    stored: Arc<Allotments>,
    /// By agent id: what this node should have, and how many there are in all.
    aims: BTreeMap<Name, (usize, usize)>,
    /// The edition of the agents and the nodes that those follow from.
    basis: (u64, Arc<Nodes>),
}

impl Tenant {
    /// None if the agent's limit is not divided among nodes.
    pub(crate) fn allotted(&self, engine: &Engine, agent: &Agent) -> Option<usize> {
        agent.max_concurrent.filter(|_| engine.is_shared())?;
        let allotted = self.allotted.read();
        match allotted.aims.get(&agent.id) {
            Some((aim, _)) => Some(allotted.stored.of(engine.nodes().own, &agent.id).min(*aim)),
            None if allotted.basis.0 != self.current().edition => Some(0),
            // No server can call it, or it belongs to a definition that has been removed.
            None => None,
        }
    }

    pub(crate) fn keep_allotments(&self, stored: Arc<Allotments>) {
        let mut allotted = self.allotted.write();
        allotted.stored = std::cmp::max_by_key(allotted.stored.clone(), stored, |it| it.version);
    }

    /// Gives whether its aims have changed.
    fn aim(&self, nodes: &Arc<Nodes>) -> bool {
        let current = self.current();
        let basis = (current.edition, nodes.clone());
        if self.allotted.read().basis == basis {
            return false;
        }
        // A trial may have set another limit, for its share of the cases.
        let (mut aims, with_trials) = (BTreeMap::new(), current.revision_for(|_| true));
        for agent in current.revision.agents().chain(with_trials.agents()) {
            let Some(aim) = agent.max_concurrent.and_then(|all| Some((self.share_of(agent, all, nodes)?, all))) else {
                continue;
            };
            aims.entry(agent.id.clone()).and_modify(|known| *known = aim.max(*known)).or_insert(aim);
        }
        let mut allotted = self.allotted.write();
        (allotted.aims, allotted.basis) = (aims, basis);
        true
    }

    /// Among the servers that can call the agent. None if only commands can, since those serve no other's queue.
    fn share_of(&self, agent: &Agent, all: usize, nodes: &Nodes) -> Option<usize> {
        let offers = [offer(&self.id, &agent.name), closure_offer(&agent.name)];
        let mut able: Vec<_> = nodes.alive.iter().collect();
        able.retain(|peer| !matches!(agent.body(), Body::Remote) || offers.iter().any(|it| peer.offers.contains(it)));
        if !able.is_empty() && able.iter().all(|peer| !peer.serving) {
            return None;
        }
        able.retain(|peer| peer.serving);
        let Some(rank) = able.iter().position(|peer| peer.id == nodes.own) else { return Some(0) };
        // So that what is left over does not fall to one node for every agent.
        let turn = agent.id.bytes().map(usize::from).sum::<usize>();
        Some(all / able.len() + usize::from((rank + turn) % able.len() < all % able.len()))
    }
}

impl Engine {
    /// Takes what has come free, up to its aim, and gives back what it has beyond that and no longer uses.
    pub(crate) async fn reallot(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let nodes = self.nodes();
        if tenant.aim(&nodes) {
            tenant.dispatcher.serve_all();
        }
        let (stored, mut agents) = {
            let allotted = tenant.allotted.read();
            (allotted.stored.clone(), allotted.aims.clone())
        };
        for (agent, (wanted, _)) in &mut agents {
            *wanted = tenant.dispatcher.permits_taken(agent).min(stored.of(nodes.own, agent)).max(*wanted);
        }
        let dead = stored.nodes.keys().copied().filter(|node| nodes.is_dead(*node)).collect();
        let wish = Wish { node: nodes.own, agents, dead };
        if nodes.own > 0 && stored.answer(&wish).is_some() {
            self.send::<Allotments>(tenant, Allotments::ID, Request::new(wish)).await?;
        }
        Ok(())
    }
}

impl Driven for Allotments {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;
    const IS_ERASABLE: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Wish]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.keep_allotments(self.clone());
        place.tenant.dispatcher.serve_all();
    }
}

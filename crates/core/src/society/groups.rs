//! All that a decision knows of a tenant's groups. It is a value, taken once for each turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_spec::{Name, Pheromone};

use super::{Society, Stance, Trail};
use crate::Time;
use crate::routing::Fitness;

#[derive(Clone, Default)]
pub struct Groups {
    pub society: Arc<Society>,
    /// By agent. One that is missing stands as the defaults say.
    pub stances: Arc<BTreeMap<Name, Stance>>,
    /// By group.
    pub trails: Arc<BTreeMap<Name, Arc<Trail>>>,
    /// By agent and capability, for the members that the turn may choose among.
    pub fitness: BTreeMap<(Name, Name), Fitness>,
}

impl Groups {
    pub fn stance(&self, agent: &str) -> Option<Stance> {
        self.stances.get(agent).cloned()
    }

    pub fn pheromones(&self, group: &str, now: Time) -> Vec<Pheromone> {
        self.trails.get(group).map(|trail| trail.pheromones(now)).unwrap_or_default()
    }

    /// An agent that has joined within this turn has not been rated, and counts as a newcomer.
    pub(crate) fn fitness(&self, agent: &Name, capability: &Name) -> Fitness {
        self.fitness.get(&(agent.clone(), capability.clone())).copied().unwrap_or(Fitness::NEWCOMER)
    }
}

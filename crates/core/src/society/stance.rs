//! How an agent stands among the groups that it is in.

use casehive_spec::{Authority, Name, SocietyDefaults, SocietySettings, Topology};

use super::{GroupState, Society};

/// An agent's place in one group.
#[derive(Clone, Debug)]
pub struct Membership {
    /// The group's name.
    pub group: Name,
    /// The group's topology now.
    pub topology: Topology,
    /// Where the group is in its life.
    pub state: GroupState,
    /// How much it may change without a person.
    pub self_determination: f64,
    /// How many groups it is nested in.
    pub depth: usize,
    /// Higher for a later joining.
    pub joined: u64,
}

/// A read-only view of who is in which group.
pub trait GroupMembershipQuery: Send + Sync {
    /// The agent's groups that have not dissolved.
    fn memberships(&self, tenant: &str, agent: &str) -> Vec<Membership>;
}

/// What an agent is told of how it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Stance {
    /// None for an agent that is in no group.
    pub group: Option<Name>,
    /// How it works with others.
    pub topology: Option<Topology>,
    /// Where decisions are made.
    pub authority: Authority,
    /// From 0 to 1.
    pub self_determination: f64,
}

impl Stance {
    /// That of an agent of which the provider says nothing: the definition's default, or else the project's.
    #[doc(hidden)]
    pub fn by_default(own: SocietyDefaults, project: &SocietySettings) -> Self {
        Self {
            group: None,
            topology: None,
            authority: own.authority.or(project.defaults.authority).unwrap_or_default(),
            self_determination: own.self_determination.unwrap_or(project.self_determination()),
        }
    }
}

/// Answers for an agent, never for a case: one case may hold a hive and a swarm.
pub trait TopologyProvider: Send + Sync {
    /// None leaves the agent to the defaults.
    fn stance(&self, tenant: &str, agent: &str, groups: &dyn GroupMembershipQuery) -> Option<Stance>;
}

/// The built-in provider: an agent stands as its group does; of several, the deepest, and then the latest joined.
pub struct GroupTopology;

impl TopologyProvider for GroupTopology {
    fn stance(&self, tenant: &str, agent: &str, groups: &dyn GroupMembershipQuery) -> Option<Stance> {
        let active = groups.memberships(tenant, agent).into_iter().filter(|it| it.state == GroupState::Active);
        let Membership { group, topology, self_determination, .. } = active.max_by_key(|it| (it.depth, it.joined))?;
        Some(Stance {
            group: Some(group),
            topology: Some(topology),
            authority: topology.authority(),
            self_determination,
        })
    }
}

/// A society is one tenant's.
impl GroupMembershipQuery for Society {
    fn memberships(&self, _: &str, agent: &str) -> Vec<Membership> {
        let memberships = self.living().filter_map(|group| {
            Some(Membership {
                joined: group.member(agent)?.joined,
                group: group.name.clone(),
                topology: group.topology,
                state: group.state,
                self_determination: group.self_determination,
                depth: self.ancestors(group).count(),
            })
        });
        memberships.collect()
    }
}

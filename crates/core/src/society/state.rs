//! What a tenant's groups have become. All of it follows from the events.

use std::collections::BTreeMap;

use casehive_expr::Json;
use casehive_spec::{Charter, Motion, Name, Topology};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Channel, Event};
use crate::counter::SEPARATOR;
use crate::inbox::InboxEntry;
use crate::{CaseId, Time};

/// How many refusals are remembered, so that the same is not asked twice.
const REFUSALS_MAX: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Society {
    pub groups: BTreeMap<Name, Group>,
    pub channels: BTreeMap<Name, Channel>,
    /// The teams of the latest round, each with how many rounds running it has been seen.
    pub(super) sightings: Vec<(Vec<Name>, u32)>,
    /// What waits for a person, by number.
    pub(super) pending: BTreeMap<u32, Pending>,
    pub(super) refused: Vec<Proposal>,
    pub(super) proposals: u32,
    /// How many events there have been.
    pub version: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub name: Name,
    pub topology: Topology,
    pub state: GroupState,
    pub members: Vec<Member>,
    /// Only a hive has one.
    pub coordinator: Option<Name>,
    pub parent: Option<Name>,
    pub self_determination: f64,
    pub origin: Origin,
    pub formed_at: Time,
    #[serde(default)]
    pub reshaped: Option<Reshaping>,
    /// What the files last said of it. Only a change to that is applied, so what the group decided since stands.
    pub(super) charter: Option<Charter>,
    /// Changes whenever its members or its topology do.
    pub(super) lineup: u64,
    /// The requests for a member that are under way, each with the name that it is to have.
    pub(super) provisioning: Vec<(CaseId, Name)>,
    pub(super) last_request: Option<Time>,
}

/// The latest change of a group's topology.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reshaping {
    pub from: Topology,
    pub at: Time,
    pub reason: String,
}

impl Reshaping {
    fn new(from: Topology, by: Option<&str>, at: Time) -> Self {
        let reason = match (by, from) {
            (None, _) => "the files said so".into(),
            (Some(crate::ENGINE), Topology::Hive) => {
                "it has outgrown `society.hiveSize`, and its `transitions` allow this".into()
            }
            (Some(crate::ENGINE), _) => {
                "its members keep working together, one can coordinate, and its `transitions` allow this".into()
            }
            (Some(by), _) => format!("{by} asked for it"),
        };
        Self { from, at, reason }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: Name,
    pub since: Time,
    pub(super) joined: u64,
    /// If it was provisioned: what it offers.
    pub provisioned: Option<Vec<Name>>,
}

/// Where a group is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum GroupState {
    /// It has no member.
    Forming,
    /// It takes tasks.
    Active,
    /// It takes no new task, and those in flight end.
    Dissolving,
    /// Its members are back in the pool.
    Dissolved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Declared,
    Promoted,
    /// By a motion of its parent.
    Founded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TeamStatus {
    Detected,
    AwaitingApproval,
    Refused,
}

/// Something that may need a person's leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Proposal {
    Motion { group: Name, motion: Motion },
    Promotion { members: Vec<Name> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pending {
    pub proposal: Proposal,
    pub by: Name,
    pub since: Time,
}

impl Pending {
    pub fn entry(&self, number: u32) -> InboxEntry {
        let (kind, title) = match &self.proposal {
            Proposal::Motion { group, motion } => ("motion", format!("May the group `{group}` {motion}?")),
            Proposal::Promotion { members } => ("promotion", format!("Should {} become a swarm?", members.join(", "))),
        };
        let input = Json::of(&self.proposal).merged(&json!({"by": self.by}).into());
        InboxEntry::approval(format!("{}{number}", Society::ENTRY), kind, title, input, self.since, None)
    }
}

impl Group {
    pub fn member(&self, agent: &str) -> Option<&Member> {
        self.members.iter().find(|member| &*member.name == agent)
    }

    pub fn names(&self) -> Vec<Name> {
        self.members.iter().map(|member| member.name.clone()).collect()
    }

    /// Whether it can still be changed.
    pub fn is_open(&self) -> bool {
        matches!(self.state, GroupState::Forming | GroupState::Active)
    }

    /// The counter of the tasks that it has done with its present members and topology.
    pub fn counter(&self) -> String {
        ["group", &self.name, &self.lineup.to_string()].join(SEPARATOR)
    }
}

impl Society {
    /// That of a motion which waits for the operator.
    pub fn inbox_entry(&self, number: u32) -> Option<InboxEntry> {
        Some(self.pending.get(&number)?.entry(number))
    }

    /// What the ids of its inbox entries start with.
    pub const ENTRY: &str = "motion-";

    /// The groups that have not dissolved.
    pub fn living(&self) -> impl Iterator<Item = &Group> {
        self.groups.values().filter(|group| group.state != GroupState::Dissolved)
    }

    pub(super) fn ancestors<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Group> {
        let parent = |group: &&Group| self.groups.get(group.parent.as_ref()?);
        std::iter::successors(Some(group), parent).skip(1).take(self.groups.len())
    }

    pub fn is_grouped(&self, agent: &str) -> bool {
        self.living().any(|group| group.member(agent).is_some())
    }

    /// Whether two agents share a group, or were last seen in one team.
    pub fn are_team_mates(&self, one: &Name, other: &Name) -> bool {
        let in_group = |group: &Group| group.member(one).is_some() && group.member(other).is_some();
        let in_team = |(members, _): &(Vec<Name>, u32)| members.contains(one) && members.contains(other);
        one != other && (self.living().any(in_group) || self.sightings.iter().any(in_team))
    }

    /// How many rounds running a team has been seen, and what has come of that.
    pub fn standing_of(&self, team: &[Name]) -> (u32, TeamStatus) {
        let proposal = Proposal::Promotion { members: team.to_vec() };
        let status = match () {
            () if self.pending.values().any(|pending| pending.proposal == proposal) => TeamStatus::AwaitingApproval,
            () if self.refused.contains(&proposal) => TeamStatus::Refused,
            () => TeamStatus::Detected,
        };
        (self.sightings.iter().find(|(members, _)| members == team).map_or(0, |(_, rounds)| *rounds), status)
    }

    /// The group that has asked for a member of this name, which may poll before it has joined.
    pub fn expecting(&self, agent: &str) -> Option<&Group> {
        self.living().find(|group| group.provisioning.iter().any(|(_, name)| &**name == agent))
    }

    /// Each provisioned member with what it offers, and its group.
    pub fn provisioned(&self) -> impl Iterator<Item = (&Group, &Name, &[Name])> {
        self.living().flat_map(|group| {
            group.members.iter().filter_map(move |member| Some((group, &member.name, member.provisioned.as_deref()?)))
        })
    }

    pub(super) fn fold(&mut self, event: &Event, at: Time) {
        self.version += 1;
        match event.clone() {
            Event::GroupFormed { group: name, topology, parent, self_determination, origin } => {
                let group = Group {
                    name: name.clone(),
                    topology,
                    state: GroupState::Forming,
                    members: Vec::new(),
                    coordinator: None,
                    parent,
                    self_determination,
                    origin,
                    formed_at: at,
                    reshaped: None,
                    charter: None,
                    lineup: self.version,
                    provisioning: Vec::new(),
                    last_request: None,
                };
                self.groups.insert(name, group);
            }
            Event::ChannelOpened(channel) | Event::ChannelClosed(channel) => {
                self.channels.insert(channel.id.clone(), channel);
            }
            Event::GroupsPruned(remains) => {
                self.groups.retain(|name, _| !remains.groups.contains(name));
                self.channels.retain(|id, _| !remains.channels.contains(id));
            }
            Event::TeamsDetected { teams } => self.sightings = teams,
            Event::MotionMade { number, proposal, by, needs_approval } => {
                self.proposals = number;
                self.pending.extend(needs_approval.then_some((number, Pending { proposal, by, since: at })));
            }
            Event::MotionDecided { number, outcome, .. } => {
                let refused = self.pending.remove(&number).filter(|_| outcome == InboxEntry::REJECTED);
                self.refused.extend(refused.map(|pending| pending.proposal));
                self.refused.drain(..self.refused.len().saturating_sub(REFUSALS_MAX));
            }
            event => self.fold_into_group(event, at),
        }
    }

    fn fold_into_group(&mut self, event: Event, at: Time) {
        let Some(group) = event.group().and_then(|name| self.groups.get_mut(name)) else { return };
        if matches!(event, Event::TopologyChanged { .. } | Event::MemberJoined { .. } | Event::MemberLeft { .. }) {
            group.lineup = self.version;
            // What was refused to the group as it was may be asked again.
            self.refused.retain(|it| !matches!(it, Proposal::Motion { group: name, .. } if *name == group.name));
        }
        match event {
            Event::GroupDeclared { charter, .. } => group.charter = charter,
            Event::GroupAmended { parent, self_determination, .. } => {
                (group.parent, group.self_determination) = (parent, self_determination);
            }
            Event::GroupStateChanged { state, .. } => group.state = state,
            Event::TopologyChanged { from, to, by, .. } => {
                group.topology = to;
                group.reshaped = Some(Reshaping::new(from, by.as_deref(), at));
            }
            Event::MemberJoined { agent, provisioned, .. } => {
                group.members.push(Member { name: agent, since: at, joined: self.version, provisioned });
            }
            Event::MemberLeft { agent, .. } => group.members.retain(|member| member.name != agent),
            Event::RoleAdopted { agent, .. } => group.coordinator = Some(agent),
            Event::RoleReleased { .. } => group.coordinator = None,
            Event::ProvisionRequested { case_id, agent, .. } => {
                group.provisioning.push((case_id, agent));
                group.last_request = Some(at);
            }
            Event::ProvisionCompleted { case_id, .. } | Event::ProvisionFailed { case_id, .. } => {
                group.provisioning.retain(|(case, _)| *case != case_id);
            }
            _ => {}
        }
    }
}

//! Groups, and the teams that may become groups.

use casehive_core::Time;
use casehive_core::society::{ChannelKind, Command, Group, GroupState, Origin, Team, TeamStatus};
use casehive_spec::{Authority, Communication, Motion, Name, Pheromone, Topology};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

/// Agents that work as one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Group")]
pub struct GroupView {
    pub name: Name,
    pub topology: Topology,
    pub authority: Authority,
    pub state: GroupState,
    pub members: Vec<Name>,
    /// Those among them that were brought up on request.
    pub provisioned: Vec<Name>,
    /// Only a hive has one.
    pub coordinator: Option<Name>,
    pub parent: Option<Name>,
    pub self_determination: f64,
    pub origin: Origin,
    pub formed_at: Time,
    pub communication: Vec<Communication>,
    /// The open ones.
    pub channels: Vec<ChannelView>,
    pub pheromones: Vec<Pheromone>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Channel")]
pub struct ChannelView {
    pub id: Name,
    pub kind: ChannelKind,
    pub members: Vec<Name>,
}

/// Lists the groups, dissolved ones included, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListGroups {}

impl Operation for ListGroups {
    type Output = Page<GroupView>;
    const ROUTE: Route = Route::new("listGroups", Method::Get, "/groups", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        Ok(Page::whole(session.tenant.current().society.groups.values().map(|group| session.group_view(group))))
    }
}

/// Gives one group.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetGroup {
    pub name: String,
}

impl Operation for GetGroup {
    type Output = GroupView;
    const ROUTE: Route = Route::new("getGroup", Method::Get, "/groups/{name}", Need::Read);

    async fn perform(self, session: &Session) -> Result<GroupView> {
        let group = session.tenant.current().society.groups.get(&*self.name).map(|group| session.group_view(group));
        group.ok_or_else(|| Problem::not_found(format_args!("there is no group `{}`", self.name)))
    }
}

/// Changes a group's topology, and its channels with that. A task in flight ends under the topology it began with.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetTopology {
    pub name: String,
    pub topology: Topology,
}

impl Operation for SetTopology {
    type Output = GroupView;
    const ROUTE: Route = Route::new("setTopology", Method::Post, "/groups/{name}/topology", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<GroupView> {
        session.order(self.name, vec![Motion::Topology(self.topology)]).await
    }
}

/// Gives a group no new task, and dissolves it once those in flight have ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DissolveGroup {
    pub name: String,
}

impl Operation for DissolveGroup {
    type Output = GroupView;
    const ROUTE: Route = Route::new("dissolveGroup", Method::Post, "/groups/{name}/dissolve", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<GroupView> {
        session.order(self.name, vec![Motion::Dissolve(true)]).await
    }
}

/// Has agents join a group, and others leave it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeMembers {
    pub name: String,
    #[serde(default, alias = "join")]
    pub add: Vec<Name>,
    #[serde(default, alias = "leave")]
    pub remove: Vec<Name>,
}

impl Operation for ChangeMembers {
    type Output = GroupView;
    const ROUTE: Route = Route::new("changeMembers", Method::Post, "/groups/{name}/members", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<GroupView> {
        let motions = self.add.into_iter().map(Motion::Join).chain(self.remove.into_iter().map(Motion::Leave));
        session.order(self.name, motions.collect()).await
    }
}

/// Lists the agents that work together without being in a group, as the latest cases show them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTeams {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Team")]
pub struct TeamView {
    #[serde(flatten)]
    pub team: Team,
    /// How many of a server's rounds running have seen it, up to `society.promoteAfter`.
    pub rounds: u32,
    pub status: TeamStatus,
}

impl Operation for ListTeams {
    type Output = Page<TeamView>;
    const ROUTE: Route = Route::new("listTeams", Method::Get, "/teams", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let ((teams, _), current) = (session.engine.teams(&session.tenant).await?, session.tenant.current());
        Ok(Page::whole(teams.into_iter().map(|team| {
            let (rounds, status) = current.society.standing_of(&team.members);
            TeamView { team, rounds, status }
        })))
    }
}

impl Session {
    async fn order(&self, name: String, motions: Vec<Motion>) -> Result<GroupView> {
        self.engine.govern(&self.tenant, Command::Order { group: name.as_str().into(), motions }).await?;
        GetGroup { name }.perform(self).await
    }

    fn group_view(&self, group: &Group) -> GroupView {
        let groups = self.engine.groups(&self.tenant, &self.tenant.current());
        let society = &groups.society;
        let Group { name, topology, state, coordinator, parent, self_determination, origin, formed_at, .. } =
            group.clone();
        let channels = society.open_channels_of(group);
        GroupView {
            authority: topology.authority(),
            members: group.names(),
            provisioned: group.members.iter().filter(|it| it.provisioned.is_some()).map(|it| it.name.clone()).collect(),
            communication: topology.communication().to_vec(),
            channels: channels
                .map(|it| ChannelView { id: it.id.clone(), kind: it.kind, members: society.members_of(it) })
                .collect(),
            pheromones: groups.pheromones(&name, self.engine.now()),
            name,
            topology,
            state,
            coordinator,
            parent,
            self_determination,
            origin,
            formed_at,
        }
    }
}

//! Groups, and the teams that may become groups.

use casehive_core::Time;
use casehive_core::society::{Channel, ChannelKind, Command, Group, GroupState, Origin, Reshaping, Team, TeamStatus};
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
    /// Those that it had before, which can still be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closed_channels: Vec<ChannelView>,
    pub pheromones: Vec<Pheromone>,
    /// The latest change of its topology.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reshaped: Option<Reshaping>,
    /// Why its work may fail under any topology but `hive`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_hive: Option<String>,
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

    /// A capability that one member alone offers, and that it may do only by delegating.
    fn need_for_hive(&self, group: &Group) -> Option<String> {
        let revision = self.tenant.current().revision.clone();
        let members = || group.members.iter().filter_map(|member| revision.project.agent(&member.name));
        let bindings = revision.definitions.iter().flat_map(|it| &it.spec.bindings);
        let mut asked =
            bindings.filter(|it| it.group.as_ref() == Some(&group.name)).filter_map(|it| it.capability.as_ref());
        asked.find_map(|capability| match members().filter(|it| it.offers(capability)).collect::<Vec<_>>()[..] {
            [] => Some(format!("no member offers `{capability}`, so only a coordinator can have it done")),
            [only] if only.can_coordinate() && group.members.len() > 1 => {
                Some(format!("only `{}` offers `{capability}`, and outside a hive it cannot delegate", only.name))
            }
            _ => None,
        })
    }

    fn group_view(&self, group: &Group) -> GroupView {
        let groups = self.engine.groups(&self.tenant, &self.tenant.current());
        let society = &groups.society;
        let Group { name, topology, state, coordinator, parent, self_determination, origin, formed_at, .. } =
            group.clone();
        let view = |it: &Channel| ChannelView { id: it.id.clone(), kind: it.kind, members: society.members_of(it) };
        let closed = society.channels.values().filter(|it| !it.is_open() && it.group.as_ref() == Some(&name));
        GroupView {
            authority: topology.authority(),
            members: group.names(),
            provisioned: group.members.iter().filter(|it| it.provisioned.is_some()).map(|it| it.name.clone()).collect(),
            communication: topology.communication().to_vec(),
            channels: society.open_channels_of(group).map(view).collect(),
            closed_channels: closed.map(view).collect(),
            reshaped: group.reshaped.clone(),
            needs_hive: self.need_for_hive(group),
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

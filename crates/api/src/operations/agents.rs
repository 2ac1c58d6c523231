//! Looking at agents, and pausing them.

use std::time::Duration;

use casehive_core::counter;
use casehive_core::counter::{Account, Record};
use casehive_core::pauses::{Pauses, Switch};
use casehive_core::routing::{Standing, Value};
use casehive_core::society::Stance;
use casehive_engine::Request;
use casehive_spec::{Agent, Authority, Name, Offer, Topology};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

/// How far back an agent's counts and cost go.
const WINDOW: Duration = Duration::from_secs(30 * 86_400);

/// An agent. Its counts, tokens and cost are those of the last 30 days.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Agent")]
pub struct AgentView {
    #[serde(flatten)]
    pub record: Record,
    /// The name; for an agent private to a definition, with that definition before it.
    pub id: Name,
    pub description: Option<String>,
    /// `command`, `http`, `agent`, `mcp`, `a2a`, `do` or `remote`.
    pub kind: String,
    /// Not if it is paused, or is remote and does not poll.
    pub available: bool,
    pub paused: bool,
    pub in_flight: usize,
    pub max_concurrent: usize,
    /// That of its group; of several, the deepest and then the latest joined.
    pub topology: Option<Topology>,
    pub authority: Authority,
    pub self_determination: f64,
    pub groups: Vec<Name>,
    pub capabilities: Vec<CapabilityView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgentCapability")]
pub struct CapabilityView {
    pub name: Name,
    pub description: Option<String>,
    pub latency_hint_ms: Option<u64>,
    /// Of its attempts at this capability.
    #[serde(default)]
    pub completed: u64,
    #[serde(default)]
    pub setbacks: u64,
    #[serde(flatten)]
    pub standing: Standing,
    /// Where the capability has a `worth`. The list of agents leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// Lists the agents of the current revision, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {}

impl Operation for ListAgents {
    type Output = Page<AgentView>;
    const ROUTE: Route = Route::new("listAgents", Method::Get, "/agents", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        // So that no standing is shown which a crash could take back. A store that is failing is still worth a look.
        session.tenant.save_checkpoints(&session.engine).await.ok();
        let counters = session
            .engine
            .counters(&session.tenant, &counter::of_agent(None), session.engine.now() - WINDOW, None)
            .await?;
        let revision = session.tenant.current().revision.clone();
        let mut accounts = counter::accounts(&counters, &revision);
        let view = |agent: &Agent| session.agent_view(agent, accounts.remove(&agent.id).unwrap_or_default());
        Ok(Page::whole(revision.agents().map(view)))
    }
}

/// Gives one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAgent {
    /// Its name, or its id if several definitions have a private agent of that name.
    pub name: String,
}

impl Operation for GetAgent {
    type Output = AgentView;
    const ROUTE: Route = Route::new("getAgent", Method::Get, "/agents/{name}", Need::Read);

    async fn perform(self, session: &Session) -> Result<AgentView> {
        let mut agents = ListAgents {}.perform(session).await?.items;
        agents.retain(|agent| *agent.id == self.name || *agent.record.name == self.name);
        match (agents.pop(), agents.first()) {
            (Some(only), None) => Ok(session.with_values(only)),
            (Some(_), Some(other)) => {
                Err(Problem::new(409, format_args!("several agents have that name; give an id, such as {}", other.id)))
            }
            (None, _) => Err(Problem::not_found(format_args!("there is no agent `{}`", self.name))),
        }
    }
}

/// Gives an agent no more tasks, until it is resumed. Its attempts in flight go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseAgent {
    pub name: String,
}

impl Operation for PauseAgent {
    type Output = AgentView;
    const ROUTE: Route = Route::new("pauseAgent", Method::Post, "/agents/{name}/pause", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<AgentView> {
        session.switch(self.name, |agent| Switch::AgentPaused { agent }).await
    }
}

/// Lets a paused agent have tasks again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeAgent {
    pub name: String,
}

impl Operation for ResumeAgent {
    type Output = AgentView;
    const ROUTE: Route = Route::new("resumeAgent", Method::Post, "/agents/{name}/resume", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<AgentView> {
        session.switch(self.name, |agent| Switch::AgentResumed { agent }).await
    }
}

impl Session {
    async fn switch(&self, name: String, switch: fn(Name) -> Switch) -> Result<AgentView> {
        let id = GetAgent { name }.perform(self).await?.id;
        self.engine.send::<Pauses>(&self.tenant, Pauses::ID, Request::new(switch(id.clone()))).await?;
        GetAgent { name: id.to_string() }.perform(self).await
    }

    fn with_values(&self, mut view: AgentView) -> AgentView {
        let current = self.tenant.current();
        let agent = current.revision.agents().find(|agent| agent.id == view.id);
        for capability in &mut view.capabilities {
            capability.value = agent.and_then(|agent| self.tenant.value(agent, &capability.name));
        }
        view
    }

    fn agent_view(&self, agent: &Agent, Account { record, by_capability, .. }: Account) -> AgentView {
        let capability = |name: &Name| CapabilityView {
            name: name.clone(),
            description: agent.offer(name).and_then(|offer| offer.description.clone()),
            latency_hint_ms: agent.offer(name).and_then(Offer::latency_hint).map(|hint| hint.as_millis() as u64),
            completed: by_capability.get(name).map_or(0, |it| it.completed),
            setbacks: by_capability.get(name).map_or(0, Record::setbacks),
            standing: self.tenant.standing(agent, name),
            value: None,
        };
        let (presence, current) = (self.tenant.presence(agent), self.tenant.current());
        let stance = self.engine.groups(&self.tenant, &current).stance(&agent.name);
        let Stance { topology, authority, self_determination, .. } =
            stance.unwrap_or_else(|| Stance::by_default(Default::default(), &current.revision.project.society));
        let groups = current.society.living().filter(|group| group.member(&agent.name).is_some());
        AgentView {
            record: Record { name: agent.name.clone(), ..record },
            id: agent.id.clone(),
            description: agent.description.clone(),
            kind: agent.body().key().into(),
            available: presence.available,
            paused: self.tenant.is_paused(agent),
            in_flight: presence.in_flight,
            max_concurrent: agent.max_concurrent(),
            topology,
            authority,
            self_determination,
            groups: groups.map(|group| group.name.clone()).collect(),
            capabilities: agent.capabilities.iter().map(|offered| capability(offered.name())).collect(),
        }
    }
}

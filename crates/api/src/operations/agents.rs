//! Looking at agents.

use std::time::Duration;

use casehive_core::case::Record;
use casehive_core::tally;
use casehive_engine::now;
use casehive_spec::{Agent, Name};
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
    pub available: bool,
    pub in_flight: usize,
    pub max_concurrent: usize,
    pub capabilities: Vec<CapabilityView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgentCapability")]
pub struct CapabilityView {
    pub name: Name,
    pub description: Option<String>,
}

/// Lists the agents of the current revision, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {}

impl Operation for ListAgents {
    type Output = Page<AgentView>;
    const ROUTE: Route = Route::new("listAgents", Method::Get, "/agents", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let until = now().millis() + 1;
        let tallies =
            session.engine.store.tallies(&session.tenant.id, "agent", until - WINDOW.as_millis() as i64..until).await?;
        Ok(Page::whole(session.tenant.current().revision.agents().map(|agent| session.agent_view(agent, &tallies))))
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
            (Some(only), None) => Ok(only),
            (Some(_), Some(other)) => {
                Err(Problem::new(409, format_args!("several agents have that name; give an id, such as {}", other.id)))
            }
            (None, _) => Err(Problem::not_found(format_args!("there is no agent `{}`", self.name))),
        }
    }
}

impl Session {
    fn agent_view(&self, agent: &Agent, tallies: &[(String, f64)]) -> AgentView {
        let capability = |name: &Name| CapabilityView {
            name: name.clone(),
            description: agent.offer(name).and_then(|offer| offer.description.clone()),
        };
        AgentView {
            record: tally::record(&agent.name, tallies),
            id: agent.id.clone(),
            description: agent.description.clone(),
            kind: agent.body().key().into(),
            available: self.engine.agents.capacity(&self.tenant.id, agent).is_some(),
            in_flight: self.tenant.in_flight(agent),
            max_concurrent: agent.max_concurrent(),
            capabilities: agent.capabilities.iter().map(|offered| capability(offered.name())).collect(),
        }
    }
}

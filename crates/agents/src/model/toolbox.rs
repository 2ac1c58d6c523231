//! What a model may call: its own `tools`, or as a hive's coordinator the members' capabilities.

use casehive_expr::Json;
use casehive_spec::{Agent, Briefing, Delegation, Name, Outcome, ResultSchema, SchemaError, Skill, ToolEntry};
use serde_json::json;

use super::tools::ToolCall;
use crate::mcp::{self, Connections};
use crate::web::Web;
use crate::{Call, lasting, placed};

/// The shortest limit among the providers, less room for a number.
const NAME_BYTES_MAX: usize = 56;

pub(super) struct Tool {
    /// In the letters that providers allow.
    pub name: String,
    pub description: String,
    pub parameters: Json,
    capability: Name,
    /// Unless the router picks one.
    agent: Option<Name>,
}

#[derive(Default)]
pub(super) struct Toolbox {
    pub tools: Vec<Tool>,
}

impl Toolbox {
    pub async fn of(call: &Call<'_>, web: &Web, servers: &Connections) -> Result<Self, Outcome> {
        let mut toolbox = Self::default();
        if let Some(hive) = call.society.as_ref().filter(|_| call.coordinates()) {
            toolbox.add_members(hive, &call.agent.name);
        }
        // An entry for one tool has more to say of it than one for all of an agent's.
        let mut entries: Vec<_> = call.agent.tools().iter().collect();
        entries.sort_by_key(|entry| entry.capability().is_none());
        for entry in entries {
            for skill in skills(entry, call, web, servers).await? {
                toolbox.add(skill, entry.agent());
            }
        }
        Ok(toolbox)
    }

    fn add_members(&mut self, hive: &Briefing, own: &Name) {
        for member in hive.members.iter().filter(|member| member.name != *own) {
            for skill in member.capabilities.iter().cloned() {
                self.add(Skill { description: skill.description.or(member.description.clone()), ..skill }, None);
            }
        }
    }

    /// A capability that several agents offer is one tool, and the router picks among them.
    fn add(&mut self, Skill { name: capability, description, parameters }: Skill, agent: Option<&Name>) {
        if self.tools.iter().any(|tool| tool.capability == capability && tool.agent.as_ref() == agent) {
            return;
        }
        let mut name = capability.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        name.truncate(NAME_BYTES_MAX);
        if self.tools.iter().any(|tool| tool.name == name) {
            name += &format!("_{}", self.tools.len());
        }
        let any = json!({"type": "object", "properties": {}, "additionalProperties": true}).into();
        self.tools.push(Tool {
            name,
            description: description.unwrap_or(capability.to_string()),
            parameters: parameters.or(&any).clone(),
            capability,
            agent: agent.cloned(),
        });
    }

    /// A mistaken call is passed on too, so that it is recorded, and the model hears of it with the others' results.
    /// Models often give a tool's name as the files spell it.
    pub fn delegation(&self, ToolCall { name, input, .. }: &ToolCall, call: &Call) -> Delegation {
        let named = self.tools.iter().find(|tool| tool.name == *name);
        let tool = named.or_else(|| self.tools.iter().find(|tool| &*tool.capability == name));
        let mistake = match tool {
            _ if call.coordinates() => None,
            Some(tool) => tool.check(input, call).err(),
            None => {
                let names: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
                Some(format!("there is no tool `{name}`; the tools are {}", names.join(", ")))
            }
        };
        let capability = tool.map_or_else(|| name.as_str().into(), |tool| tool.capability.clone());
        Delegation { capability, input: input.clone(), agent: tool.and_then(|tool| tool.agent.clone()), mistake }
    }
}

impl Tool {
    /// A server whose schema cannot be used is left to check for itself.
    fn check(&self, arguments: &Json, call: &Call) -> Result<(), String> {
        if arguments.as_object().is_none() {
            return Err(format!(
                "the arguments must be a JSON object, and were {}",
                call.secrets.mask_json(arguments).preview()
            ));
        }
        match ResultSchema::from(self.parameters.clone()).validate(arguments, call.limits.bounds()) {
            Ok(()) | Err(SchemaError::Unusable(_)) => Ok(()),
            Err(error) => Err(format!("the arguments do not meet the tool's `parameters`: {error}")),
        }
    }
}

/// The entry's own word comes first, then the agent's, the definition's, and last the MCP server's.
async fn skills(entry: &ToolEntry, call: &Call<'_>, web: &Web, servers: &Connections) -> Result<Vec<Skill>, Outcome> {
    let Some(agent) = describer(entry, call) else { return Ok(Vec::new()) };
    let terms = entry.terms();
    let described = |name: &Name| {
        let offer = agent.offer(name);
        let parameters = terms.and_then(|it| it.parameters.as_ref()).or_else(|| offer?.parameters.as_ref());
        let description = terms.and_then(|it| it.description.clone()).or_else(|| offer?.description.clone());
        Skill {
            name: name.clone(),
            description: description.or_else(|| call.definition.capability(name)?.description.clone()),
            parameters: parameters.map(|schema| schema.json().clone()).into(),
        }
    };

    let mut listed = Vec::new();
    if agent.is_whole_server() || entry.capability().is_none_or(|name| described(name).parameters.is_null()) {
        let place = format!("the tools of `{}` cannot be listed", agent.name);
        listed = servers.list_tools(agent, call, web).await.map_err(|outcome| placed(place, outcome))?;
    }
    let names: Vec<_> = match entry.capability() {
        // An approval under a misspelt name would guard nothing.
        Some(name) if agent.is_whole_server() && listed.iter().all(|tool| tool.name != *name) => {
            let names: Vec<_> = listed.iter().map(|tool| &*tool.name).collect();
            return Err(lasting(format_args!(
                "`{}` has no tool `{name}`; its tools are {}",
                agent.name,
                names.join(", ")
            )));
        }
        Some(name) => vec![name],
        None if agent.is_whole_server() => listed.iter().map(|tool| &tool.name).collect(),
        None => agent.capabilities.iter().map(|offered| offered.name()).collect(),
    };
    let completed = |name| {
        let mut skill = described(name);
        mcp::complete(&mut skill, agent, &listed);
        Skill { description: skill.description.or(agent.description.clone()), ..skill }
    };
    Ok(names.into_iter().map(completed).collect())
}

/// Of the agents that an entry stands for, the one that says most of it.
fn describer<'a>(entry: &ToolEntry, call: &Call<'a>) -> Option<&'a Agent> {
    let mut agents = call.colleagues.iter().copied();
    if let Some(name) = entry.agent() {
        return agents.find(|agent| agent.name == *name);
    }
    let capability = entry.capability()?;
    let has_parameters = |agent: &Agent| agent.offer(capability).is_some_and(|offer| offer.parameters.is_some());
    agents.filter(|agent| agent.offers(capability)).min_by_key(|agent| (!has_parameters(agent), agent.mcp.is_none()))
}

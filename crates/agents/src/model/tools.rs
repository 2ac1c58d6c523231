//! A model as a hive's coordinator. The members' capabilities are its tools, each call becomes a delegation, and the
//! conversation so far travels in the coordinator's `state`, in its provider's own format.

use casehive_expr::Json;
use casehive_spec::{Briefing, Delegation, Name, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Wire;
use crate::Call;

/// The shortest limit among the providers, less room for a number.
const NAME_BYTES_MAX: usize = 56;

pub(super) struct Tool {
    /// In the letters that providers allow.
    pub name: String,
    pub description: String,
    pub parameters: Json,
    capability: Name,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ToolCall {
    pub id: Json,
    pub name: String,
    pub input: Json,
}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    history: Vec<Json>,
    /// The calls whose results the next round brings.
    open: Vec<ToolCall>,
}

/// A capability that several members offer is one tool, and the router picks among them.
pub(super) fn offered(call: &Call, society: &Briefing) -> Vec<Tool> {
    let mut tools: Vec<Tool> = Vec::new();
    for member in society.members.iter().filter(|member| member.name != call.agent.name) {
        for skill in &member.capabilities {
            if tools.iter().any(|tool| tool.capability == skill.name) {
                continue;
            }
            let mut name = skill.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            name.truncate(NAME_BYTES_MAX);
            if tools.iter().any(|tool| tool.name == name) {
                name += &format!("_{}", tools.len());
            }
            let description =
                skill.description.clone().or(member.description.clone()).unwrap_or(skill.name.to_string());
            let any = || json!({"type": "object", "properties": {}, "additionalProperties": true}).into();
            let parameters = Some(skill.parameters.clone()).filter(|schema| !schema.is_null()).unwrap_or_else(any);
            tools.push(Tool { name, description, parameters, capability: skill.name.clone() });
        }
    }
    tools
}

/// The conversation after the first message, with the latest results at its end.
pub(super) fn history(society: &Briefing, wire: &Wire) -> Vec<Json> {
    let Memory { mut history, open } = society.state.read().unwrap_or_default();
    let results =
        society.results.iter().map(|it| it.output.clone().ok_or_else(|| it.error.clone().unwrap_or_default()));
    let results: Vec<_> = open.into_iter().zip(results).collect();
    if !results.is_empty() {
        history.extend((wire.results)(&results).into_iter().map(Json::from));
    }
    history
}

/// A call of a tool that does not exist is passed on too, so that the model hears next round that nobody offers it.
pub(super) fn delegate(
    call: &Call,
    tools: &[Tool],
    mut history: Vec<Json>,
    turn: Json,
    open: Vec<ToolCall>,
) -> Outcome {
    let part = |asked: &ToolCall| {
        let capability = tools
            .iter()
            .find(|tool| tool.name == asked.name)
            .map_or(asked.name.as_str().into(), |it| it.capability.clone());
        Delegation { capability, input: asked.input.clone(), agent: None }
    };
    let parts = open.iter().map(part).collect();
    history.push(turn);
    call.actions.lock().state = Json::of(&Memory { history, open });
    Outcome::Delegate(parts)
}

/// A result as text, for the providers that want it so.
pub(super) fn text(result: &Result<Json, String>) -> String {
    result.as_ref().map_or_else(|error| format!("error: {error}"), Json::to_text)
}

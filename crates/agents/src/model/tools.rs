//! A model as a hive's coordinator. The members' capabilities are its tools, each call becomes a delegation, and the
//! conversation so far travels in the coordinator's `state`, in its provider's own format.

use casehive_expr::{Json, Object};
use casehive_spec::{Api, Briefing, Delegation, Name, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::prompt::Prompt;
use super::wire::Wire;
use crate::Call;

/// The shortest limit among the providers, less room for a number.
const NAME_BYTES_MAX: usize = 56;
const ARGUMENTS_DEPTH_MAX: usize = 128;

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

impl ToolCall {
    pub fn new(id: &Json, name: &Json, given: &Json) -> Self {
        Self { id: id.clone(), name: name.to_text(), input: arguments(given) }
    }
}

/// They may be missing, or be the text of JSON. Any other text is kept as it is, to be refused.
pub(super) fn arguments(given: &Json) -> Json {
    match given.as_str().map(str::trim) {
        _ if given.is_null() => Object::default().into(),
        Some("") => Object::default().into(),
        Some(text) => casehive_expr::from_slice(text.as_bytes(), ARGUMENTS_DEPTH_MAX).unwrap_or(given.clone()),
        None => given.clone(),
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// The conversation after the first message.
    pub history: Vec<Json>,
    /// The calls whose results the next round brings.
    open: Vec<ToolCall>,
    /// Whose format the history is in.
    pub api: Option<Api>,
    /// What had been done when it took over from another coordinator.
    pub handover: Option<String>,
}

impl Memory {
    pub fn of(society: &Briefing) -> Self {
        let done: Vec<_> = society.earlier_results.iter().chain(&society.results).collect();
        let handover = || (!done.is_empty()).then(|| format!("This has been done already: {}", Json::of(&done)));
        society.state.read().unwrap_or_else(|_| Self { handover: handover(), ..Self::default() })
    }

    /// Puts the latest results at the end of the conversation.
    pub fn take_results(&mut self, society: &Briefing, wire: &Wire) {
        let results =
            society.results.iter().map(|it| it.output.clone().ok_or_else(|| it.error.clone().unwrap_or_default()));
        let results: Vec<_> = self.open.drain(..).zip(results).collect();
        if !results.is_empty() {
            self.history.extend((wire.results)(&results).into_iter().map(Json::from));
        }
    }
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

/// A call of a tool that does not exist is passed on too, so that the model hears next round that nobody offers it.
pub(super) fn delegate(call: &Call, prompt: &mut Prompt, turn: Vec<Json>, open: Vec<ToolCall>) -> Outcome {
    let part = |asked: &ToolCall| {
        let capability = prompt
            .tools
            .iter()
            .find(|tool| tool.name == asked.name)
            .map_or(asked.name.as_str().into(), |it| it.capability.clone());
        Delegation { capability, input: asked.input.clone(), agent: None }
    };
    let parts = open.iter().map(part).collect();
    prompt.memory.history.extend(turn);
    call.actions.lock().state = Json::of(&Memory { open, api: Some(prompt.api), ..std::mem::take(&mut prompt.memory) });
    Outcome::Delegate(parts)
}

/// A result as text, for the providers that want it so.
pub(super) fn text(result: &Result<Json, String>) -> String {
    result.as_ref().map_or_else(|error| format!("error: {error}"), Json::to_text)
}

//! A model's rounds with its tools. Each call becomes a delegation, and the conversation so far travels in the agent's
//! `state`, in its provider's own format.

use casehive_expr::{Json, Object};
use casehive_spec::{Api, Outcome, Provider, Rounds};
use serde::{Deserialize, Serialize};

use super::prompt::Prompt;
use super::wire::Wire;
use crate::Call;

const ARGUMENTS_DEPTH_MAX: usize = 128;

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
    /// The conversation after the task's own messages.
    pub history: Vec<Json>,
    /// The calls whose results the next round brings.
    open: Vec<ToolCall>,
    /// Whose format the history is in.
    pub api: Option<Api>,
    provider: Option<String>,
    /// What had been done when it took over from another model.
    pub handover: Option<String>,
}

impl Memory {
    /// An agent whose provider has been changed takes over from itself.
    pub fn of(rounds: &Rounds, provider: Provider) -> Self {
        let done: Vec<_> = rounds.earlier_results.iter().chain(&rounds.results).collect();
        let handover = || (!done.is_empty()).then(|| format!("This has been done already: {}", Json::of(&done)));
        let is_readable = |memory: &Self| memory.provider.as_deref().is_none_or(|key| key == provider.key());
        let kept = rounds.state.read().ok().filter(is_readable);
        kept.unwrap_or_else(|| Self { handover: handover(), ..Self::default() })
    }

    /// Puts the latest results at the end of the conversation.
    pub fn take_results(&mut self, rounds: &Rounds, wire: &Wire) {
        let results =
            rounds.results.iter().map(|it| it.output.clone().ok_or_else(|| it.error.clone().unwrap_or_default()));
        let results: Vec<_> = self.open.drain(..).zip(results).collect();
        if !results.is_empty() {
            self.history.extend((wire.results)(&results).into_iter().map(Json::from));
        }
    }
}

pub(super) fn delegate(call: &Call, prompt: &mut Prompt, turn: Vec<Json>, open: Vec<ToolCall>) -> Outcome {
    let parts = open.iter().map(|asked| prompt.toolbox.delegation(asked, call)).collect();
    prompt.memory.history.extend(turn);
    let (api, provider) = (Some(prompt.api), Some(prompt.provider.key().into()));
    call.actions.lock().state = Json::of(&Memory { open, api, provider, ..std::mem::take(&mut prompt.memory) });
    Outcome::Delegate(parts)
}

/// A result as text, for the providers that want it so.
pub(super) fn text(result: &Result<Json, String>) -> String {
    result.as_ref().map_or_else(|error| format!("error: {error}"), Json::to_text)
}

//! What every provider's format has to give.

use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::{Api, Provider};
use reqwest::Url;

use super::assembly::Assembly;
use super::prompt::Prompt;
use super::tools::ToolCall;
use super::{anthropic, gemini, ollama, openai, responses};
use crate::web::Response;

pub(super) struct Wire {
    pub request: fn(&Prompt) -> Request,
    /// Takes in one chunk of a stream.
    pub assemble: fn(&mut Assembly, &serde_json::Value),
    pub success: fn(&Json) -> (Said, Counted),
    pub trouble: fn(&Response, &Json) -> Option<Trouble>,
    /// The messages that answer some tool calls.
    pub results: fn(&[ToolResult]) -> Vec<serde_json::Value>,
    /// Whether the provider refuses or drops a model's earlier thinking once the system prompt has changed.
    pub keeps_system: bool,
}

pub(super) struct Request {
    pub url: Url,
    pub headers: Vec<(&'static str, Option<String>)>,
    pub body: serde_json::Value,
}

/// The tokens that a provider has counted.
#[derive(Clone, Copy, Default)]
pub(super) struct Counted {
    pub input: u64,
    /// Of the input.
    pub cached: u64,
    pub output: u64,
}

/// What a provider's success says.
pub(super) enum Said {
    Text(String),
    /// Its turn, as it must be sent back, and the calls in it.
    Calls(Vec<Json>, Vec<ToolCall>),
    Refused(String),
    /// With the provider's word for it.
    CutOff(String),
    /// The model or its server went wrong on the way. With the provider's word for it.
    Slipped(String),
    Nothing,
}

/// What a provider's failure says beyond its status.
pub(super) enum Trouble {
    Busy(Option<Duration>),
    QuotaSpent,
    BadKey,
    Filtered,
    /// It would be refused however long it waited.
    TooLarge,
}

pub(super) type ToolResult = (ToolCall, Result<Json, String>);

impl Wire {
    pub fn of(provider: Provider, api: Api) -> &'static Self {
        match (provider, api) {
            (Provider::OpenAi | Provider::Azure, Api::Responses) => &responses::WIRE,
            (Provider::OpenAi | Provider::Azure | Provider::Mistral, _) => &openai::WIRE,
            (Provider::Ollama, _) => &ollama::WIRE,
            (Provider::Anthropic, _) => &anthropic::WIRE,
            (Provider::Gemini, _) => &gemini::WIRE,
        }
    }
}

/// A provider's default address, and the path under which its API lies.
pub(super) fn home(provider: Provider) -> (&'static str, &'static str) {
    match provider {
        Provider::OpenAi => ("https://api.openai.com", "/v1"),
        Provider::Azure => ("", "/openai/v1"),
        Provider::Mistral => ("https://api.mistral.ai", "/v1"),
        Provider::Ollama => ("http://localhost:11434", "/v1"),
        Provider::Anthropic => ("https://api.anthropic.com", "/v1"),
        Provider::Gemini => ("https://generativelanguage.googleapis.com", "/v1beta"),
    }
}

/// The sum of some counts of tokens, any of which may be missing.
pub(super) fn count(usage: &Json, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| usage[key].as_f64()).sum::<f64>() as u64
}

/// Providers refuse a setting that is null.
pub(super) fn without_nulls(mut object: serde_json::Value) -> serde_json::Value {
    object.as_object_mut().into_iter().for_each(|entries| entries.retain(|_, value| !value.is_null()));
    object
}

/// As a JSON merge patch.
pub(super) fn with_extra(body: &Json, extra: &Json) -> Json {
    let Some(extra) = extra.as_object() else { return extra.clone() };
    let mut merged = body.as_object().cloned().unwrap_or_default();
    for (key, value) in extra.iter() {
        match value {
            Json::Null => drop(merged.remove(key)),
            _ => merged.insert(key.clone(), with_extra(&body[key], value)),
        }
    }
    merged.into()
}

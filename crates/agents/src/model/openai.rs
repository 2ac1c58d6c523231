//! Chat completions: OpenAI's, Azure's, Mistral's, and any compatible server's.

use std::collections::HashMap;

use casehive_expr::{Json, Object};
use casehive_spec::{Api, Provider, ResponseFormat};
use reqwest::Url;
use serde_json::{Value, json};

use super::assembly::{Assembly, append, at, items, list, only, update};
use super::attachment::Attachment;
use super::message::Message;
use super::prompt::Prompt;
use super::schema;
use super::tools::{self, ToolCall};
use super::wire::{Counted, Request, Said, ToolResult, Trouble, Wire, count, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, assemble, success, trouble, results, keeps_system: false };

fn request(prompt: &Prompt) -> Request {
    let system = (!prompt.system.is_empty()).then(|| json!({"role": "system", "content": prompt.system}));
    let messages: Vec<_> = system.into_iter().chain(prompt.turns(|it| message(it, prompt.provider))).collect();
    let tools = prompt.tools(|it| json!({"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.parameters}}));
    let format = prompt.schema.and_then(schema::as_openai_format).and_then(|format| match prompt.format {
        ResponseFormat::Schema => Some(json!({"type": "json_schema", "json_schema": format})),
        ResponseFormat::Json => Some(json!({"type": "json_object"})),
        ResponseFormat::None => None,
    });
    let max_tokens = if prompt.limits_completion { "max_completion_tokens" } else { "max_tokens" };
    Request {
        url: url(prompt, "chat/completions"),
        headers: headers(prompt),
        body: without_nulls(json!({
            "model": prompt.model,
            "messages": messages,
            "tools": tools,
            "response_format": format,
            "reasoning_effort": prompt.effort,
            "temperature": prompt.temperature,
            "top_p": prompt.top_p,
            max_tokens: prompt.max_tokens,
            "stream": prompt.streams.then_some(true),
            "stream_options": prompt.asks_for_usage.then(|| json!({"include_usage": true})),
        })),
    }
}

fn message(message: &Message, provider: Provider) -> Value {
    let attachment = |it: &Attachment| match provider {
        _ if !it.is_pdf() => json!({"type": "image_url", "image_url": {"url": it.url()}}),
        Provider::Mistral => json!({"type": "document_url", "document_url": it.url()}),
        _ => json!({"type": "file", "file": {"filename": it.file_name(), "file_data": it.url()}}),
    };
    let content = message.content(attachment, |text| json!({"type": "text", "text": text}));
    json!({"role": message.role("assistant"), "content": content})
}

/// Azure's dated APIs lie beside its `v1`, and have chat completions under each deployment.
pub(super) fn url(prompt: &Prompt, path: &str) -> Url {
    let Some(version) = &prompt.api_version else { return prompt.url(path) };
    let mut url = prompt.base_url.clone();
    url.set_path(prompt.base_url.path().trim_end_matches('/').trim_end_matches("/v1"));
    let deployment = ["deployments", &prompt.model].into_iter().filter(|_| prompt.api == Api::Chat);
    let is_named = url.path().contains("/deployments/");
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(deployment.filter(|_| !is_named)).extend(path.split('/'));
    }
    url.query_pairs_mut().append_pair("api-version", version);
    url
}

pub(super) fn headers(prompt: &Prompt) -> Vec<(&'static str, Option<String>)> {
    if prompt.provider == Provider::Azure {
        return vec![("api-key", prompt.api_key.clone())];
    }
    let bearer = prompt.api_key.as_ref().map(|key| format!("Bearer {key}"));
    vec![("authorization", bearer), ("openai-organization", prompt.organization.clone())]
}

/// Servers and models differ in what they take, and say so. Changes what casehive chose itself and the server has
/// refused, and gives whether there was such a thing. Each change is made at most once.
pub(super) fn adapt(prompt: &mut Prompt, complaint: &str) -> bool {
    let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    if prompt.api != Api::Chat || matches!(prompt.provider, Provider::Anthropic | Provider::Gemini) {
        return false;
    }
    if names(&["max_completion_tokens"]) && !prompt.limits_completion {
        prompt.limits_completion = true;
    } else if names(&["stream_options"]) && prompt.asks_for_usage {
        prompt.asks_for_usage = false;
    } else if names(&["reasoning_effort"]) && prompt.effort.is_none() && !prompt.toolbox.tools.is_empty() {
        prompt.effort = Some("none".into());
    } else if names(&["/responses", "Responses API"])
        && prompt.provider.has_responses_api()
        && prompt.memory.history.is_empty()
    {
        prompt.api = Api::Responses;
    } else if names(&["response_format", "json_schema"])
        && prompt.schema.is_some()
        && prompt.format != ResponseFormat::None
    {
        prompt.format =
            if prompt.format == ResponseFormat::Schema { ResponseFormat::Json } else { ResponseFormat::None };
    } else {
        return false;
    }
    true
}

fn assemble(Assembly { body, spoken, is_whole, places }: &mut Assembly, chunk: &Value) {
    update(body, chunk, &["choices", "object"]);
    let Some(more) = items(&chunk["choices"]).iter().find(|it| it["index"].as_u64().unwrap_or(0) == 0) else { return };
    let (choice, delta) = (only(body, "choices"), &more["delta"]);
    if more["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty()) {
        (*at(choice, &["finish_reason"]), *is_whole) = (more["finish_reason"].clone(), true);
    }
    let message = at(choice, &["message"]);
    for text in items(&delta["content"]).iter().map(|part| &part["text"]).chain([&delta["content"]]) {
        append(message, &["content"], text);
        spoken.extend(text.as_str());
    }
    for key in ["refusal", "reasoning_content"] {
        append(message, &[key], &delta[key]);
    }
    for detail in items(&delta["reasoning_details"]) {
        assemble_detail(list(at(message, &["reasoning_details"])), detail);
    }
    for piece in items(&delta["tool_calls"]) {
        assemble_call(list(at(message, &["tool_calls"])), places, piece);
    }
}

/// Its text is joined, since a secret in pieces could not be masked.
fn assemble_detail(details: &mut Vec<Value>, piece: &Value) {
    let goes_on = |last: &&mut Value| last["type"] == piece["type"] && last["index"] == piece["index"];
    match details.last_mut().filter(goes_on).filter(|_| piece["data"].is_null()) {
        Some(last) => {
            ["text", "summary"].iter().for_each(|key| append(last, &[key], &piece[key]));
            update(last, piece, &["text", "summary"]);
        }
        None => details.push(piece.clone()),
    }
}

/// Some servers give every call the index 0, or none, so a new id begins a new call too.
fn assemble_call(calls: &mut Vec<Value>, places: &mut HashMap<u64, usize>, piece: &Value) {
    let (index, id) = (piece["index"].as_u64().unwrap_or(0), piece["id"].as_str().filter(|id| !id.is_empty()));
    let known = places.get(&index).and_then(|place| calls.get_mut(*place));
    let Some(call) = known.filter(|call| id.is_none_or(|id| call["id"] == id)) else {
        places.insert(index, calls.len());
        return update(calls.push_mut(json!({"type": "function"})), piece, &["index"]);
    };
    append(call, &["function", "arguments"], &piece["function"]["arguments"]);
    if call["function"]["name"] != piece["function"]["name"] {
        append(call, &["function", "name"], &piece["function"]["name"]);
    }
}

fn success(body: &Json) -> (Said, Counted) {
    let tokens = Counted {
        input: count(&body["usage"], &["prompt_tokens"]),
        cached: count(&body["usage"]["prompt_tokens_details"], &["cached_tokens"]),
        output: count(&body["usage"], &["completion_tokens"]),
    };
    let Some(choice) = body["choices"].items().first() else { return (Said::Nothing, tokens) };
    let content = &choice["message"]["content"];
    let said = match (choice["message"]["refusal"].as_str(), choice["finish_reason"].as_str()) {
        (Some(refusal), _) if !refusal.is_empty() => Said::Refused(refusal.into()),
        (_, Some(filter @ "content_filter")) => Said::Refused(filter.into()),
        (_, Some(length @ ("length" | "model_length"))) => Said::CutOff(length.into()),
        (_, Some(slip @ ("error" | "insufficient_system_resource" | "abort"))) => Said::Slipped(slip.into()),
        _ if let calls @ [_, ..] = choice["message"]["tool_calls"].items() => {
            // DeepSeek and Kimi refuse a turn with calls that comes back without its reasoning.
            let mut turn = Object::default().with("role", "assistant").with("content", content.clone());
            let kept = ["tool_calls", "reasoning_content", "reasoning_details"]
                .map(|key| (key, choice["message"][key].clone()));
            turn.extend(kept.into_iter().filter(|(_, value)| !value.is_null()));
            let call = |it: &Json| ToolCall::new(&it["id"], &it["function"]["name"], &it["function"]["arguments"]);
            Said::Calls(vec![turn.into()], calls.iter().map(call).collect())
        }
        // Mistral's reasoning models give a list of chunks.
        _ => Said::Text(
            content
                .as_str()
                .into_iter()
                .chain(content.items().iter().filter_map(|chunk| chunk["text"].as_str()))
                .collect(),
        ),
    };
    (said, tokens)
}

pub(super) fn trouble(response: &Response, body: &Json) -> Option<Trouble> {
    let is = |word: &str| ["type", "code"].iter().any(|key| body["error"][key].as_str() == Some(word));
    Some(match response.status.as_u16() {
        _ if is("insufficient_quota") => Trouble::QuotaSpent,
        _ if is("content_filter") => Trouble::Filtered,
        402 => Trouble::QuotaSpent,
        401 => Trouble::BadKey,
        429 if body["error"]["message"].to_text().contains("Request too large") => Trouble::TooLarge,
        429 | 503 => Trouble::Busy(response.retry_after()),
        _ => return None,
    })
}

fn results(results: &[ToolResult]) -> Vec<Value> {
    results
        .iter()
        .map(|(call, result)| json!({"role": "tool", "tool_call_id": call.id, "content": tools::text(result)}))
        .collect()
}

//! Anthropic's Messages API.

use casehive_expr::Json;
use serde_json::{Value, json};

use super::assembly::{Assembly, append, at, list, update};
use super::attachment::{Attachment, Source};
use super::message::Message;
use super::prompt::Prompt;
use super::schema;
use super::tools::{self, ToolCall};
use super::wire::{Counted, Request, Said, ToolResult, Trouble, Wire, count, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, assemble, success, trouble, results, keeps_system: true };

/// The API has no default of its own. Thinking counts towards it.
const MAX_TOKENS: u32 = 16_000;

fn request(prompt: &Prompt) -> Request {
    let messages = prompt.turns(message);
    let tools =
        prompt.tools(|it| json!({"name": it.name, "description": it.description, "input_schema": it.parameters}));
    let format = prompt
        .enforced_schema()
        .and_then(schema::for_anthropic)
        .map(|schema| json!({"type": "json_schema", "schema": schema}));
    let output = Some(without_nulls(json!({"format": format, "effort": prompt.effort}))).filter(|it| *it != json!({}));
    Request {
        url: prompt.url("messages"),
        headers: vec![("x-api-key", prompt.api_key.clone()), ("anthropic-version", Some("2023-06-01".into()))],
        body: without_nulls(json!({
            "model": prompt.model,
            "system": Some(&prompt.system).filter(|text| !text.is_empty()),
            "messages": messages,
            "tools": tools,
            "output_config": output,
            "max_tokens": if prompt.max_tokens.is_null() { MAX_TOKENS.into() } else { prompt.max_tokens.clone() },
            "temperature": prompt.temperature,
            "top_p": prompt.top_p,
            "top_k": prompt.top_k,
            "stream": prompt.streams.then_some(true),
        })),
    }
}

fn message(message: &Message) -> Value {
    let attachment = |it: &Attachment| {
        let source = match &it.source {
            Source::Url(url) => json!({"type": "url", "url": url}),
            Source::Base64(data) => json!({"type": "base64", "media_type": it.media_type, "data": data}),
        };
        json!({"type": if it.is_pdf() { "document" } else { "image" }, "source": source})
    };
    let content = message.content(attachment, |text| json!({"type": "text", "text": text}));
    json!({"role": message.role("assistant"), "content": content})
}

fn assemble(Assembly { body, spoken, is_whole, places }: &mut Assembly, chunk: &Value) {
    let (index, delta) = (chunk["index"].as_u64().unwrap_or(0), &chunk["delta"]);
    let blocks = list(at(body, &["content"]));
    match (chunk["type"].as_str(), places.get(&index).and_then(|place| blocks.get_mut(*place))) {
        (Some("content_block_delta"), Some(block)) => {
            for key in ["text", "thinking", "signature"] {
                append(block, &[key], &delta[key]);
            }
            append(block, &["input"], &delta["partial_json"]);
            spoken.extend(delta["text"].as_str());
        }
        (Some("content_block_stop"), Some(block)) if block["input"].is_string() => {
            *at(block, &["input"]) = tools::arguments(&block["input"].clone().into()).to_value();
        }
        (Some("content_block_start"), _) => {
            places.insert(index, blocks.len());
            spoken.extend(blocks.push_mut(chunk["content_block"].clone())["text"].as_str());
        }
        (Some("message_start"), _) => update(body, &chunk["message"], &["content"]),
        (Some("message_delta"), _) => {
            update(body, delta, &["content"]);
            update(at(body, &["usage"]), &chunk["usage"], &[]);
        }
        (Some("message_stop"), _) => *is_whole = !body["stop_reason"].is_null(),
        _ => {}
    }
}

fn success(body: &Json) -> (Said, Counted) {
    let tokens = Counted {
        input: count(&body["usage"], &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]),
        cached: count(&body["usage"], &["cache_read_input_tokens"]),
        output: count(&body["usage"], &["output_tokens"]),
    };
    let text: String = body["content"].items().iter().filter_map(|block| block["text"].as_str()).collect();
    let said = match body["stop_reason"].as_str() {
        Some(refusal @ "refusal") => Said::Refused(
            ["explanation", "category"]
                .iter()
                .find_map(|key| body["stop_details"][key].as_str())
                .unwrap_or(refusal)
                .into(),
        ),
        Some(length @ ("max_tokens" | "model_context_window_exceeded")) => Said::CutOff(length.into()),
        Some("tool_use") => {
            let blocks = body["content"].items().iter().filter(|block| block["type"].as_str() == Some("tool_use"));
            let calls = blocks.map(|it| ToolCall::new(&it["id"], &it["name"], &it["input"]));
            Said::Calls(vec![json!({"role": "assistant", "content": body["content"]}).into()], calls.collect())
        }
        _ if body["content"].is_null() => Said::Nothing,
        None | Some("end_turn" | "stop_sequence") => Said::Text(text),
        Some(other) => Said::Slipped(other.into()),
    };
    (said, tokens)
}

fn trouble(response: &Response, body: &Json) -> Option<Trouble> {
    let message = body["error"]["message"].to_text().to_lowercase();
    Some(match (response.status.as_u16(), response.retry_after()) {
        // A rate limit always says when to come back; the monthly cap does not.
        (402, _) | (429, None) => Trouble::QuotaSpent,
        (400, _) if ["usage limit", "spend limit", "credit balance"].iter().any(|words| message.contains(words)) => {
            Trouble::QuotaSpent
        }
        (401, _) => Trouble::BadKey,
        (429 | 503 | 529, retry_after) => Trouble::Busy(retry_after),
        _ => return None,
    })
}

fn results(results: &[ToolResult]) -> Vec<Value> {
    let block = |(call, result): &ToolResult| json!({"type": "tool_result", "tool_use_id": call.id, "content": tools::text(result), "is_error": result.is_err()});
    vec![json!({"role": "user", "content": results.iter().map(block).collect::<Vec<_>>()})]
}

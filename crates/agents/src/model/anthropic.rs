//! Anthropic's Messages API.

use casehive_expr::Json;
use casehive_spec::Tokens;
use serde_json::json;

use super::{Prompt, Request, Said, ToolCall, ToolResult, Trouble, Wire, count, schema, tools, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, success, trouble, results };

/// The API has no default of its own.
const MAX_TOKENS: u32 = 4096;

fn request(prompt: &Prompt) -> Request {
    let messages = prompt.turns("assistant", |role, text| json!({"role": role, "content": text}));
    let tools =
        prompt.tools(|it| json!({"name": it.name, "description": it.description, "input_schema": it.parameters}));
    let format = prompt
        .schema
        .and_then(schema::for_anthropic)
        .map(|schema| json!({"format": {"type": "json_schema", "schema": schema}}));
    Request {
        url: format!("{}/messages", prompt.base_url),
        headers: vec![("x-api-key", prompt.api_key.clone()), ("anthropic-version", Some("2023-06-01".into()))],
        body: without_nulls(json!({
            "model": prompt.model,
            "system": Some(&prompt.system).filter(|text| !text.is_empty()),
            "messages": messages,
            "tools": tools,
            "output_config": format,
            "max_tokens": if prompt.max_tokens.is_null() { MAX_TOKENS.into() } else { prompt.max_tokens.clone() },
            "temperature": prompt.temperature,
            "top_p": prompt.top_p,
            "top_k": prompt.top_k,
        })),
    }
}

fn success(body: &Json) -> (Said, Tokens) {
    let input = count(&body["usage"], &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]);
    let text: String = body["content"].items().iter().filter_map(|block| block["text"].as_str()).collect();
    let said = match body["stop_reason"].as_str() {
        Some(refusal @ "refusal") => Said::Refused(if text.is_empty() { refusal.into() } else { text }),
        Some(length @ ("max_tokens" | "model_context_window_exceeded")) => Said::CutOff(length.into()),
        Some("tool_use") => {
            let blocks = body["content"].items().iter().filter(|block| block["type"].as_str() == Some("tool_use"));
            let calls = blocks.map(|it| ToolCall {
                id: it["id"].clone(),
                name: it["name"].to_text(),
                input: it["input"].clone(),
            });
            Said::Calls(json!({"role": "assistant", "content": body["content"]}).into(), calls.collect())
        }
        _ if body["content"].is_null() => Said::Nothing,
        _ => Said::Text(text),
    };
    (said, Tokens { input, output: count(&body["usage"], &["output_tokens"]) })
}

fn trouble(response: &Response, body: &Json) -> Trouble {
    let message = body["error"]["message"].to_text().to_lowercase();
    match (response.status.as_u16(), response.retry_after()) {
        // A rate limit always says when to come back; the monthly cap does not.
        (402, _) | (429, None) => Trouble::QuotaSpent,
        (400, _) if ["usage limit", "spend limit", "credit balance"].iter().any(|words| message.contains(words)) => {
            Trouble::QuotaSpent
        }
        (401, _) => Trouble::BadKey,
        (429 | 503 | 529, retry_after) => Trouble::Busy(retry_after),
        _ => Trouble::Other,
    }
}

fn results(results: &[ToolResult]) -> Vec<serde_json::Value> {
    let block = |(call, result): &ToolResult| json!({"type": "tool_result", "tool_use_id": call.id, "content": tools::text(result), "is_error": result.is_err()});
    vec![json!({"role": "user", "content": results.iter().map(block).collect::<Vec<_>>()})]
}

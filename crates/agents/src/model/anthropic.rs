//! Anthropic's Messages API.

use casehive_expr::Json;
use casehive_spec::Tokens;
use serde_json::json;

use super::{Prompt, Request, Said, Trouble, Wire, count, schema, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, success, trouble };

/// The API has no default of its own.
const MAX_TOKENS: u32 = 4096;

fn request(prompt: &Prompt) -> Request {
    let messages: Vec<_> =
        prompt.turns("assistant").map(|(role, text)| json!({"role": role, "content": text})).collect();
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

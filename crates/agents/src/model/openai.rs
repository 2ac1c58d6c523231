//! Chat completions: OpenAI's, and Mistral's, Ollama's and any compatible server's.

use casehive_expr::Json;
use casehive_spec::Tokens;
use serde_json::json;

use super::{Prompt, Request, Said, ToolCall, ToolResult, Trouble, Wire, count, schema, tools, without_nulls};
use crate::web::Response;

pub(super) const HOME: &str = "https://api.openai.com";
pub(super) const WIRE: Wire = Wire { request, success, trouble, results };

fn request(prompt: &Prompt) -> Request {
    let message = |role: &str, text: &str| json!({"role": role, "content": text});
    let system = (!prompt.system.is_empty()).then(|| message("system", &prompt.system));
    let messages: Vec<_> = system.into_iter().chain(prompt.turns("assistant", message)).collect();
    let tools = prompt.tools(|it| json!({"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.parameters}}));
    let format = prompt.schema.filter(|schema| schema["type"].as_str() == Some("object")).map(|schema| {
        let strict = schema::for_openai(schema);
        json!({"type": "json_schema", "json_schema": {"name": "result", "strict": strict.is_some(), "schema": strict.as_ref().unwrap_or(schema)}})
    });
    // OpenAI's newer models refuse the old name, and most other servers know only that.
    let max_tokens = if prompt.base_url.starts_with(HOME) { "max_completion_tokens" } else { "max_tokens" };
    Request {
        url: format!("{}/chat/completions", prompt.base_url),
        headers: vec![
            ("authorization", prompt.api_key.as_ref().map(|key| format!("Bearer {key}"))),
            ("openai-organization", prompt.organization.clone()),
        ],
        body: without_nulls(json!({
            "model": prompt.model,
            "messages": messages,
            "tools": tools,
            "response_format": format,
            "temperature": prompt.temperature,
            "top_p": prompt.top_p,
            max_tokens: prompt.max_tokens,
        })),
    }
}

fn success(body: &Json) -> (Said, Tokens) {
    let tokens = Tokens {
        input: count(&body["usage"], &["prompt_tokens"]),
        output: count(&body["usage"], &["completion_tokens"]),
    };
    let Some(choice) = body["choices"].items().first() else { return (Said::Nothing, tokens) };
    let content = &choice["message"]["content"];
    let said = match (choice["message"]["refusal"].as_str(), choice["finish_reason"].as_str()) {
        (Some(refusal), _) if !refusal.is_empty() => Said::Refused(refusal.into()),
        (_, Some(filter @ "content_filter")) => Said::Refused(filter.into()),
        (_, Some(length @ ("length" | "model_length"))) => Said::CutOff(length.into()),
        _ if let calls @ [_, ..] = choice["message"]["tool_calls"].items() => {
            let turn = json!({"role": "assistant", "content": content, "tool_calls": calls});
            Said::Calls(turn.into(), calls.iter().map(tool_call).collect())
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

fn trouble(response: &Response, body: &Json) -> Trouble {
    match response.status.as_u16() {
        _ if ["type", "code"].iter().any(|key| body["error"][key].as_str() == Some("insufficient_quota")) => {
            Trouble::QuotaSpent
        }
        402 => Trouble::QuotaSpent,
        401 => Trouble::BadKey,
        429 | 503 => Trouble::Busy(response.retry_after()),
        _ => Trouble::Other,
    }
}

/// Arguments come as the text of JSON. Any other text is passed on as it is, for the tool to refuse.
fn tool_call(call: &Json) -> ToolCall {
    let arguments = &call["function"]["arguments"];
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    ToolCall {
        id: call["id"].clone(),
        name: call["function"]["name"].to_text(),
        input: parsed.unwrap_or(arguments.clone()),
    }
}

fn results(results: &[ToolResult]) -> Vec<serde_json::Value> {
    results
        .iter()
        .map(|(call, result)| json!({"role": "tool", "tool_call_id": call.id, "content": tools::text(result)}))
        .collect()
}

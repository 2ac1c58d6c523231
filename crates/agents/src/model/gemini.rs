//! Google's `generateContent`.

use casehive_expr::Json;
use casehive_spec::{Interval, Tokens};
use serde_json::json;

use super::{Prompt, Request, Said, ToolCall, ToolResult, Trouble, Wire, count, schema, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, success, trouble, results };

fn request(prompt: &Prompt) -> Request {
    let contents = prompt.turns("model", |role, text| json!({"role": role, "parts": [{"text": text}]}));
    let tools = prompt
        .tools(|it| json!({"name": it.name, "description": it.description, "parametersJsonSchema": it.parameters}));
    let tools = tools.map(|tools| json!([{"functionDeclarations": tools}]));
    let settings = without_nulls(json!({
        "responseMimeType": prompt.schema.map(|_| "application/json"),
        "responseJsonSchema": prompt.schema.and_then(schema::for_gemini),
        "temperature": prompt.temperature,
        "maxOutputTokens": prompt.max_tokens,
        "topP": prompt.top_p,
        "topK": prompt.top_k,
    }));
    let system = (!prompt.system.is_empty()).then(|| json!({"parts": [{"text": prompt.system}]}));
    Request {
        url: format!("{}/models/{}:generateContent", prompt.base_url, prompt.model.trim_start_matches("models/")),
        headers: vec![("x-goog-api-key", prompt.api_key.clone())],
        body: without_nulls(
            json!({"systemInstruction": system, "contents": contents, "tools": tools, "generationConfig": settings}),
        ),
    }
}

fn success(body: &Json) -> (Said, Tokens) {
    let usage = &body["usageMetadata"];
    let tokens = Tokens {
        input: count(usage, &["promptTokenCount"]),
        output: count(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
    };
    let Some(candidate) = body["candidates"].items().first() else {
        return (
            body["promptFeedback"]["blockReason"].as_str().map_or(Said::Nothing, |reason| Said::Refused(reason.into())),
            tokens,
        );
    };
    let parts = candidate["content"]["parts"].items().iter().filter(|part| part["thought"] != Json::Bool(true));
    let calls = parts.clone().map(|part| &part["functionCall"]).filter(|call| !call.is_null());
    let calls: Vec<_> = calls
        .map(|it| ToolCall { id: it["id"].clone(), name: it["name"].to_text(), input: it["args"].clone() })
        .collect();
    let said = match candidate["finishReason"].as_str() {
        // The turn goes back whole, since it may hold signatures that the next request must have.
        None | Some("STOP") if !calls.is_empty() => Said::Calls(candidate["content"].clone(), calls),
        None | Some("STOP") => Said::Text(parts.filter_map(|part| part["text"].as_str()).collect()),
        Some(length @ "MAX_TOKENS") => Said::CutOff(length.into()),
        Some(other) => Said::Refused(other.into()),
    };
    (said, tokens)
}

fn trouble(response: &Response, body: &Json) -> Trouble {
    let details = || body["error"]["details"].items().iter();
    let mut quotas =
        details().flat_map(|detail| detail["violations"].items()).filter_map(|violation| violation["quotaId"].as_str());
    let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.parse::<Interval>().ok());
    match response.status.as_u16() {
        429 if quotas.any(|quota| quota.contains("PerDay")) => Trouble::QuotaSpent,
        429 | 503 => Trouble::Busy(response.retry_after().or(delay.map(|delay| delay.0))),
        400 if details().any(|detail| detail["reason"].as_str() == Some("API_KEY_INVALID")) => Trouble::BadKey,
        401 | 403 => Trouble::BadKey,
        _ => Trouble::Other,
    }
}

fn results(results: &[ToolResult]) -> Vec<serde_json::Value> {
    let part = |(call, result): &ToolResult| {
        let response = result.as_ref().map_or_else(|error| json!({"error": error}), |output| json!({"output": output}));
        json!({"functionResponse": without_nulls(json!({"id": call.id, "name": call.name, "response": response}))})
    };
    vec![json!({"role": "user", "parts": results.iter().map(part).collect::<Vec<_>>()})]
}

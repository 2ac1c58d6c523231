//! Google's `generateContent`.

use casehive_expr::Json;
use casehive_spec::Interval;
use serde_json::{Value, json};

use super::assembly::{Assembly, append, at, items, list, only, update};
use super::attachment::{Attachment, Source};
use super::message::Message;
use super::prompt::Prompt;
use super::schema;
use super::tools::ToolCall;
use super::wire::{Counted, Request, Said, ToolResult, Trouble, Wire, count, without_nulls};
use crate::web::Response;

pub(super) const WIRE: Wire = Wire { request, assemble, success, trouble, results, keeps_system: false };

/// The ends that are no judgement of the content, so that another try may do.
const SLIPS: [&str; 7] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
    "CONTINUATION",
    "OTHER",
];

fn request(prompt: &Prompt) -> Request {
    let contents = prompt.turns(message);
    let tools = prompt
        .tools(|it| json!({"name": it.name, "description": it.description, "parametersJsonSchema": it.parameters}));
    let tools = tools.map(|tools| json!([{"functionDeclarations": tools}]));
    let settings = without_nulls(json!({
        "responseMimeType": prompt.schema.map(|_| "application/json"),
        "responseJsonSchema": prompt.enforced_schema().and_then(schema::for_gemini),
        "thinkingConfig": prompt.effort.as_ref().map(|effort| json!({"thinkingLevel": effort.to_uppercase()})),
        "temperature": prompt.temperature,
        "maxOutputTokens": prompt.max_tokens,
        "topP": prompt.top_p,
        "topK": prompt.top_k,
    }));
    let system = (!prompt.system.is_empty()).then(|| json!({"parts": [{"text": prompt.system}]}));
    let method = if prompt.streams { "streamGenerateContent" } else { "generateContent" };
    let mut url = prompt.url(&format!("models/{}:{method}", prompt.model.trim_start_matches("models/")));
    if prompt.streams {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    Request {
        url,
        headers: vec![("x-goog-api-key", prompt.api_key.clone())],
        body: without_nulls(
            json!({"systemInstruction": system, "contents": contents, "tools": tools, "generationConfig": settings}),
        ),
    }
}

fn message(message: &Message) -> Value {
    let attachment = |it: &Attachment| match &it.source {
        Source::Url(url) => json!({"fileData": {"mimeType": it.media_type, "fileUri": url}}),
        Source::Base64(data) => json!({"inlineData": {"mimeType": it.media_type, "data": data}}),
    };
    json!({"role": message.role("model"), "parts": message.parts(attachment, |text| json!({"text": text}))})
}

/// Only bare texts are joined, since a part that has a signature must go back as it came.
fn assemble(Assembly { body, spoken, is_whole, .. }: &mut Assembly, chunk: &Value) {
    update(body, chunk, &["candidates"]);
    *is_whole |= !chunk["promptFeedback"]["blockReason"].is_null();
    let Some(more) = items(&chunk["candidates"]).first() else { return };
    *is_whole |= !more["finishReason"].is_null();
    let candidate = only(body, "candidates");
    update(candidate, more, &["content"]);
    *at(candidate, &["content", "role"]) = "model".into();
    let parts = list(at(candidate, &["content", "parts"]));
    let is_bare = |part: &Value| part["text"].is_string() && part.as_object().is_some_and(|keys| keys.len() == 1);
    for part in items(&more["content"]["parts"]) {
        spoken.extend(part["text"].as_str().filter(|_| part["thought"] != true));
        match parts.last_mut() {
            _ if is_bare(part) && part["text"] == "" => {}
            Some(last) if is_bare(last) && is_bare(part) => append(last, &["text"], &part["text"]),
            _ => parts.push(part.clone()),
        }
    }
}

fn success(body: &Json) -> (Said, Counted) {
    let usage = &body["usageMetadata"];
    let tokens = Counted {
        input: count(usage, &["promptTokenCount"]),
        cached: count(usage, &["cachedContentTokenCount"]),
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
    let calls: Vec<_> = calls.map(|it| ToolCall::new(&it["id"], &it["name"], &it["args"])).collect();
    let said = match candidate["finishReason"].as_str() {
        // The turn goes back whole, since it may hold signatures that the next request must have.
        None | Some("STOP") if !calls.is_empty() => Said::Calls(vec![candidate["content"].clone()], calls),
        None | Some("STOP") => Said::Text(parts.filter_map(|part| part["text"].as_str()).collect()),
        Some(length @ "MAX_TOKENS") => Said::CutOff(length.into()),
        Some(slip) if SLIPS.contains(&slip) => Said::Slipped(slip.into()),
        Some(other) => Said::Refused(other.into()),
    };
    (said, tokens)
}

fn trouble(response: &Response, body: &Json) -> Option<Trouble> {
    let details = || body["error"]["details"].items().iter();
    let mut quotas =
        details().flat_map(|detail| detail["violations"].items()).filter_map(|violation| violation["quotaId"].as_str());
    let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.parse::<Interval>().ok());
    Some(match response.status.as_u16() {
        429 if quotas.any(|quota| quota.contains("PerDay")) => Trouble::QuotaSpent,
        429 | 503 => Trouble::Busy(response.retry_after().or(delay.map(|delay| delay.0))),
        400 if details().any(|detail| detail["reason"].as_str() == Some("API_KEY_INVALID")) => Trouble::BadKey,
        401 | 403 => Trouble::BadKey,
        _ => return None,
    })
}

fn results(results: &[ToolResult]) -> Vec<Value> {
    let part = |(call, result): &ToolResult| {
        let response = result.as_ref().map_or_else(|error| json!({"error": error}), |output| json!({"output": output}));
        json!({"functionResponse": without_nulls(json!({"id": call.id, "name": call.name, "response": response}))})
    };
    vec![json!({"role": "user", "parts": results.iter().map(part).collect::<Vec<_>>()})]
}

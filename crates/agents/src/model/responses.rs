//! OpenAI's Responses API. Nothing is stored there: the model's reasoning comes back sealed, and is sent again.

use casehive_expr::Json;
use serde_json::{Value, json};

use super::assembly::Assembly;
use super::attachment::{Attachment, Source};
use super::message::Message;
use super::prompt::Prompt;
use super::tools::{self, ToolCall};
use super::wire::{Counted, Request, Said, ToolResult, Wire, count, without_nulls};
use super::{openai, schema};

pub(super) const WIRE: Wire =
    Wire { request, assemble, success, trouble: openai::trouble, results, keeps_system: true };

fn request(prompt: &Prompt) -> Request {
    let tools = prompt.tools(|it| json!({"type": "function", "name": it.name, "description": it.description, "parameters": it.parameters, "strict": false}));
    let format =
        prompt.enforced_schema().and_then(schema::as_openai_format).map(|format| format.with("type", "json_schema"));
    Request {
        url: openai::url(prompt, "responses"),
        headers: openai::headers(prompt),
        body: without_nulls(json!({
            "model": prompt.model,
            "instructions": Some(&prompt.system).filter(|text| !text.is_empty()),
            "input": prompt.turns(message),
            "include": tools.as_ref().map(|_| ["reasoning.encrypted_content"]),
            "tools": tools,
            "text": format.map(|format| json!({"format": format})),
            "reasoning": prompt.effort.as_ref().map(|effort| json!({"effort": effort})),
            "temperature": prompt.temperature,
            "top_p": prompt.top_p,
            "max_output_tokens": prompt.max_tokens,
            "store": false,
            "stream": prompt.streams.then_some(true),
        })),
    }
}

fn message(message: &Message) -> Value {
    let attachment = |it: &Attachment| match &it.source {
        _ if !it.is_pdf() => json!({"type": "input_image", "image_url": it.url(), "detail": "auto"}),
        Source::Url(url) => json!({"type": "input_file", "file_url": url}),
        Source::Base64(_) => json!({"type": "input_file", "filename": it.file_name(), "file_data": it.url()}),
    };
    let content = message.content(attachment, |text| json!({"type": "input_text", "text": text}));
    json!({"role": message.role("assistant"), "content": content})
}

/// The last chunk has the whole answer.
fn assemble(assembly: &mut Assembly, chunk: &Value) {
    match chunk["type"].as_str() {
        Some("response.output_text.delta") => assembly.spoken.extend(chunk["delta"].as_str()),
        Some("response.completed" | "response.incomplete" | "response.failed") => {
            (assembly.body, assembly.is_whole) = (chunk["response"].clone(), true)
        }
        _ => {}
    }
}

fn success(body: &Json) -> (Said, Counted) {
    let tokens = Counted {
        input: count(&body["usage"], &["input_tokens"]),
        cached: count(&body["usage"]["input_tokens_details"], &["cached_tokens"]),
        output: count(&body["usage"], &["output_tokens"]),
    };
    let of_type =
        |kind: &'static str| body["output"].items().iter().filter(move |item| item["type"].as_str() == Some(kind));
    let parts = || {
        of_type("message").filter(|it| it["phase"].as_str() != Some("commentary")).flat_map(|it| it["content"].items())
    };
    let calls: Vec<_> =
        of_type("function_call").map(|it| ToolCall::new(&it["call_id"], &it["name"], &it["arguments"])).collect();
    let said = match (body["status"].as_str(), body["incomplete_details"]["reason"].as_str()) {
        _ if let Some(refusal) = parts().find_map(|part| part["refusal"].as_str()) => Said::Refused(refusal.into()),
        (_, Some(filter @ "content_filter")) => Said::Refused(filter.into()),
        (_, Some(length @ "max_output_tokens")) => Said::CutOff(length.into()),
        (_, Some(other)) => Said::Slipped(other.into()),
        (Some(status), _) if status != "completed" => {
            Said::Slipped(body["error"]["message"].as_str().unwrap_or(status).into())
        }
        _ if body["output"].is_null() => Said::Nothing,
        _ if !calls.is_empty() => Said::Calls(body["output"].items().to_vec(), calls),
        _ => Said::Text(parts().filter_map(|part| part["text"].as_str()).collect()),
    };
    (said, tokens)
}

fn results(results: &[ToolResult]) -> Vec<Value> {
    let item = |(call, result): &ToolResult| json!({"type": "function_call_output", "call_id": call.id, "output": tools::text(result)});
    results.iter().map(item).collect()
}

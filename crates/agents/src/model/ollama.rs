//! Ollama. Its chat completions cut a long prompt in silence, so one that may not fit goes to its own API, which can be
//! told to make room. A conversation is kept in the form of chat completions, since it may outgrow them.

use casehive_expr::Json;
use serde_json::{Value, json};

use super::assembly::{Assembly, append, at, items, list, update};
use super::openai;
use super::prompt::Prompt;
use super::tools;
use super::wire::{Counted, Request, Said, Wire, count, without_nulls};

pub(super) const WIRE: Wire = Wire { request, assemble, success, ..openai::WIRE };

const DEFAULT_CONTEXT_TOKENS: usize = 4096;
const USUAL_ANSWER_TOKENS: usize = 1024;
/// Low enough for numbers, code and most scripts.
const BYTES_A_TOKEN_MIN: usize = 2;

fn request(prompt: &Prompt) -> Request {
    let Request { url, headers, mut body } = (openai::WIRE.request)(prompt);
    let answer = prompt.max_tokens.as_f64().map_or(USUAL_ANSWER_TOKENS, |most| most as u32 as usize);
    let needed = prompt.bytes() / BYTES_A_TOKEN_MIN + answer;
    if needed <= DEFAULT_CONTEXT_TOKENS && prompt.context_tokens.is_none() {
        return Request { url, headers, body };
    }
    body["messages"].as_array_mut().into_iter().flatten().for_each(put_in_own_form);
    // A change of size has the model loaded again, so there are few sizes.
    let context = prompt.context_tokens.map_or(needed.next_power_of_two(), |given| given as usize);
    let options = json!({"num_ctx": context, "num_predict": prompt.max_tokens, "temperature": prompt.temperature, "top_p": prompt.top_p});
    let mut url = prompt.base_url.clone();
    url.set_path(&format!("{}/api/chat", prompt.base_url.path().trim_end_matches('/').trim_end_matches("/v1")));
    let body = without_nulls(json!({
        "model": prompt.model,
        "messages": body["messages"],
        "tools": body["tools"],
        "format": prompt.enforced_schema().cloned().or(prompt.schema.map(|_| "json".into())),
        "think": prompt.effort.as_deref().map(|effort| if effort == "none" { Value::Bool(false) } else { effort.into() }),
        "options": without_nulls(options),
        "stream": prompt.streams,
    }));
    Request { url, headers, body }
}

/// Its own API has arguments as an object, and images beside the text.
fn put_in_own_form(message: &mut Value) {
    for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
        let input = tools::arguments(&call["function"]["arguments"].clone().into());
        *call = json!({"function": {"name": call["function"]["name"], "arguments": input}});
    }
    let Some(parts) = message["content"].as_array().cloned() else { return };
    let images = parts.iter().filter_map(|part| Some(part["image_url"]["url"].as_str()?.split_once(',')?.1));
    message["images"] = images.collect();
    message["content"] = parts.iter().filter_map(|part| part["text"].as_str()).collect::<String>().into();
}

fn assemble(assembly: &mut Assembly, chunk: &Value) {
    if chunk["done"].is_null() {
        return (openai::WIRE.assemble)(assembly, chunk);
    }
    let (body, more) = (&mut assembly.body, &chunk["message"]);
    update(body, chunk, &["message"]);
    for key in ["content", "thinking"] {
        append(body, &["message", key], &more[key]);
    }
    list(at(body, &["message", "tool_calls"])).extend_from_slice(items(&more["tool_calls"]));
    assembly.spoken.extend(more["content"].as_str());
    assembly.is_whole = chunk["done"] == true;
}

/// An answer of its own API is put in the form of a chat completion.
fn success(body: &Json) -> (Said, Counted) {
    let Some(message) = body["message"].as_object() else { return (openai::WIRE.success)(body) };
    let calls = message["tool_calls"].items().iter().enumerate().map(|(index, call)| {
        let function = json!({"name": call["function"]["name"], "arguments": call["function"]["arguments"].to_text()});
        json!({"id": format!("call_{index}"), "type": "function", "function": function})
    });
    let message = json!({"content": message["content"], "tool_calls": calls.collect::<Vec<_>>()});
    let (said, _) = (openai::WIRE.success)(
        &json!({"choices": [{"message": message, "finish_reason": body["done_reason"]}]}).into(),
    );
    (said, Counted { input: count(body, &["prompt_eval_count"]), output: count(body, &["eval_count"]), cached: 0 })
}

//! A model's exchanges as a conversation. Providers name the same few things differently, and each name is looked for.

use casehive_core::case::AttemptView;
use casehive_expr::Json;
use maud::{Markup, html};

use crate::pages::kit::*;

const SYSTEM: [&str; 3] = ["system", "systemInstruction", "instructions"];
const MESSAGES: [&str; 3] = ["messages", "contents", "input"];
const CONTENT: [&str; 6] = ["text", "content", "parts", "output", "tool_calls", "images"];
/// Of a long chat, the latest.
const MESSAGES_MAX: usize = 60;
/// A text this long with no space in it is a file.
const FILE_BYTES_MIN: usize = 1000;
const DEPTH_MAX: usize = 32;

pub(super) fn draw(attempt: &AttemptView) -> Markup {
    let request = attempt.exchanges.last().map_or(&Json::Null, |it| &it.request);
    let messages: Vec<_> = MESSAGES.iter().flat_map(|key| request[key].items()).collect();
    let left_out = messages.len().saturating_sub(MESSAGES_MAX);
    html! {
            ol.talk {
                @for system in SYSTEM.iter().map(|key| &request[key]).filter(|it| !it.is_null()) { (turn("system", content(system))) }
                @if left_out > 0 { li.soft { (count(left_out, "earlier message")) } }
                @for it in &messages[left_out..] { (turn(it["role"].or(&it["type"]).as_str().unwrap_or_default(), content(it))) }
                @if !attempt.output.is_null() { (turn("assistant", Data::exact().show(&attempt.output, None))) }
    @for it in &attempt.calls { (turn("assistant", call(&it.capability, &it.input))) }
            }
            @for (number, it) in (1..).zip(&attempt.exchanges) {
                details {
                    summary { "Exchange " (number) " with " (it.model) ", as it was sent: " (it.status.map_or("no answer".into(), |it| format!("HTTP {it}"))) ", " (span(it.duration_ms as f64)) }
                    div.halves { (json(&it.request)) (json(&it.response)) }
                }
            }
        }
}

fn turn(role: &str, body: Markup) -> Markup {
    html! { li.own[["assistant", "model", "function_call"].contains(&role)] { span.soft { (words(role)) } (body) } }
}

fn content(value: &Json) -> Markup {
    let inner: Vec<_> = CONTENT.iter().map(|key| &value[key]).filter(|it| !it.is_null()).collect();
    let called = value["function"].or(&value["functionCall"]).or(value);
    let arguments = called["arguments"].or(&called["args"]).or(&called["input"]);
    if let (Some(tool), false) = (called["name"].as_str(), arguments.is_null()) {
        return call(tool, &decoded(arguments));
    }
    html! {
            @match value {
                Json::List(parts) => @for part in parts.iter() { (content(part)) },
                _ if !inner.is_empty() => @for part in inner { (content(part)) },
    _ => (Data::exact().show(&without_files(&decoded(value)), None)),
            }
        }
}

fn call(tool: &str, input: &Json) -> Markup {
    html! { p { "Calls " code { (tool) } } (Data::exact().show(input, None)) }
}

/// Providers take a tool's arguments and its result as JSON in a text.
fn decoded(value: &Json) -> Json {
    let object = value
        .as_str()
        .filter(|text| text.starts_with('{'))
        .and_then(|text| casehive_expr::from_slice(text.as_bytes(), DEPTH_MAX).ok());
    object.unwrap_or_else(|| value.clone())
}

fn without_files(value: &Json) -> Json {
    match value {
        Json::Text(text)
            if text.len() > FILE_BYTES_MIN && text.bytes().all(|it| it.is_ascii_graphic() && it != b'"') =>
        {
            format!("(a file of about {} bytes)", text.len() * 3 / 4).into()
        }
        Json::Object(fields) => {
            fields.iter().map(|(key, it)| (key.clone(), without_files(it))).collect::<casehive_expr::Object>().into()
        }
        other => other.clone(),
    }
}

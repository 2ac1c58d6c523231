//! An answer as its provider would stream it, and reading a case's stream.

use std::io::{BufRead, Cursor};

use axum::body::Bytes;
use reqwest::Response;
use serde_json::{Value, json};

use super::{Caller, RUNTIME, Scripted};

/// `answer` is what the provider gives with no stream. Its texts come a word at a time.
pub fn streamed(format: &str, answer: &Scripted) -> Scripted {
    let chunks = chunks(format, &answer.json());
    let frame = |chunk: &Value| match format {
        "ollama's own" => format!("{chunk}\n"),
        "googleAiGemini" => format!("data: {chunk}\r\n\r\n"),
        "anthropic" | "responses" => format!("event: {}\ndata: {chunk}\n\n", chunk["type"].as_str().unwrap()),
        _ => format!(": a comment\n\ndata: {chunk}\n\n"),
    };
    let end = if chunks[0]["choices"].is_array() { "data: [DONE]\n\n" } else { "" };
    let kind = if format == "ollama's own" { "application/x-ndjson" } else { "text/event-stream; charset=utf-8" };
    Scripted::new(200, chunks.iter().map(frame).collect::<String>() + end).header("content-type", kind)
}

pub fn chunks(format: &str, answer: &Value) -> Vec<Value> {
    match format {
        "anthropic" => anthropic(answer),
        "googleAiGemini" => gemini(answer),
        "responses" => responses(answer),
        "ollama's own" => ollama(answer),
        _ => chat(answer, format == "mistralAi"),
    }
}

fn words(text: &Value) -> impl Iterator<Item = &str> {
    text.as_str().unwrap_or_default().split_inclusive([' ', ':'])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn with(value: &Value, key: &str, entry: Value) -> Value {
    let mut value = value.clone();
    value[key] = entry;
    value
}

/// Mistral gives each call whole, and its count with the last choice.
fn chat(answer: &Value, is_mistral: bool) -> Vec<Value> {
    let (message, finish) = (&answer["choices"][0]["message"], &answer["choices"][0]["finish_reason"]);
    let head = json!({"id": "a", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": []});
    let chunk = |delta, finish| with(&head, "choices", json!([{"index": 0, "delta": delta, "finish_reason": finish}]));
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(words(&message["content"]).map(|word| json!({"content": word})));
    for (index, call) in items(&message["tool_calls"]).enumerate() {
        let mut pieces = vec![with(call, "index", 0.into())];
        if !is_mistral {
            pieces[0]["index"] = index.into();
            let arguments = std::mem::replace(&mut pieces[0]["function"]["arguments"], "".into());
            pieces.extend(words(&arguments).map(|word| json!({"index": index, "function": {"arguments": word}})));
        }
        deltas.extend(pieces.into_iter().map(|piece| json!({"tool_calls": [piece]})));
    }
    let mut chunks: Vec<_> = deltas.into_iter().map(|delta| chunk(delta, &Value::Null)).collect();
    chunks.push(chunk(json!({}), finish));
    chunks.extend((!is_mistral).then(|| head.clone()));
    chunks.last_mut().unwrap()["usage"] = answer["usage"].clone();
    chunks
}

fn anthropic(answer: &Value) -> Vec<Value> {
    let mut start = with(&with(answer, "content", json!([])), "stop_reason", Value::Null);
    start["usage"]["output_tokens"] = 1.into();
    let mut chunks = vec![json!({"type": "message_start", "message": start})];
    for (index, block) in items(&answer["content"]).enumerate() {
        let input = Value::from(block["input"].to_string());
        let (key, empty, kind, field, whole) = match block["type"].as_str().unwrap() {
            "text" => ("text", json!(""), "text_delta", "text", &block["text"]),
            "thinking" => ("signature", json!(""), "signature_delta", "signature", &block["signature"]),
            _ => ("input", json!({}), "input_json_delta", "partial_json", &input),
        };
        chunks.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, key, empty)}));
        let delta = |word| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: word}});
        chunks.extend(words(whole).map(delta));
        chunks.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"output_tokens": answer["usage"]["output_tokens"], "input_tokens": null});
    chunks.push(json!({"type": "message_delta", "delta": {"stop_reason": answer["stop_reason"]}, "usage": usage}));
    chunks.push(json!({"type": "message_stop"}));
    chunks
}

fn gemini(answer: &Value) -> Vec<Value> {
    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let mut chunks = Vec::new();
    for part in items(&answer["candidates"][0]["content"]["parts"]) {
        match part["text"].is_string() && part["thought"].is_null() {
            true => chunks.extend(words(&part["text"]).map(|word| chunk(json!({"text": word})))),
            false => chunks.push(chunk(part.clone())),
        }
    }
    let mut last = answer.clone();
    last["candidates"][0]["content"]["parts"] = json!([{"text": ""}]);
    chunks.push(last);
    chunks
}

fn responses(answer: &Value) -> Vec<Value> {
    let begun = with(&with(answer, "output", json!([])), "status", "in_progress".into());
    let mut chunks = vec![json!({"type": "response.created", "response": begun})];
    let place = json!({"type": "response.output_text.delta", "item_id": "m", "output_index": 0, "content_index": 0, "logprobs": []});
    chunks.extend(words(&answer["output"][0]["content"][0]["text"]).map(|word| with(&place, "delta", word.into())));
    chunks.push(json!({"type": "response.completed", "response": answer}));
    chunks.iter().enumerate().map(|(number, chunk)| with(chunk, "sequence_number", number.into())).collect()
}

fn ollama(answer: &Value) -> Vec<Value> {
    let chunk = |message| json!({"model": "m", "message": message, "done": false});
    let said = |text: &str| json!({"role": "assistant", "content": text});
    let mut chunks: Vec<_> = words(&answer["message"]["content"]).map(|word| chunk(said(word))).collect();
    chunks.push(chunk(with(&answer["message"], "content", "".into())));
    chunks.push(with(answer, "message", said("")));
    chunks
}

/// The messages of a case's stream.
pub struct Watching {
    response: Response,
    unread: Cursor<Bytes>,
}

impl Caller {
    pub fn watch(&self, id: &str) -> Watching {
        let response = RUNTIME.block_on(async { self.request("GET", &format!("/cases/{id}/stream")).send().await });
        Watching { response: response.unwrap().error_for_status().unwrap(), unread: Cursor::default() }
    }
}

impl Iterator for Watching {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        loop {
            let mut line = Vec::new();
            while self.unread.read_until(b'\n', &mut line).is_ok() && !line.ends_with(b"\n") {
                self.unread = Cursor::new(RUNTIME.block_on(self.response.chunk()).unwrap()?);
            }
            if let Some(data) = line.strip_prefix(b"data: ") {
                return Some(serde_json::from_slice(data).unwrap());
            }
        }
    }
}

impl Watching {
    /// Reads until its text so far ends in this, and gives that text.
    pub fn text_up_to(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            text += self.next().unwrap()["text"].as_str().unwrap_or_default();
        }
        text
    }

    /// The rest of it: each run of text, and the type of each other message that is about an attempt.
    pub fn story(self) -> Vec<String> {
        let (mut story, mut is_writing) = (Vec::<String>::new(), false);
        for item in self.filter(|item| item["attempt"].is_number()) {
            match (item["text"].as_str(), story.last_mut().filter(|_| is_writing)) {
                (Some(text), Some(last)) => *last += text,
                (text, _) => story.push(text.or(item["type"].as_str()).unwrap().into()),
            }
            is_writing = item["type"] == "TEXT_DELTA";
        }
        story
    }
}

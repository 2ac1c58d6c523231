//! What each provider answers. A test holds these to the types of the provider's own SDK.

use serde_json::{Value, json};

use super::{Received, Scripted};

/// An answer that used 100 tokens in, of which 10 were cached, and 20 out.
/// `finish` is the provider's own word, or empty for a normal end.
/// Beside the providers' keys, `format` may be `responses` or `ollama's own`.
pub fn says(format: &str, text: &str, finish: &str) -> Scripted {
    let content = match format {
        "anthropic" => json!([{"type": "text", "text": text}]),
        "googleAiGemini" => json!([{"text": "{\"n\": 9}", "thought": true}, {"text": text}]),
        "responses" => {
            let parts = [json!({"type": "output_text", "text": text, "annotations": []})];
            json!([{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": parts}])
        }
        _ => json!({"role": "assistant", "content": text}),
    };
    answer(format, content, finish)
}

/// Thinks, and calls `look_up` with `{n: 4}`.
pub fn calls_a_tool(format: &str) -> Scripted {
    let (input, text) = (json!({"n": 4}), "{\"n\":4}");
    let (content, finish) = match format {
        "anthropic" => (
            json!([{"type": "thinking", "thinking": "", "signature": "sealed"}, {"type": "tool_use", "id": "c1", "name": "look_up", "input": input}]),
            "tool_use",
        ),
        "googleAiGemini" => {
            (json!([{"functionCall": {"name": "look_up", "args": input}, "thoughtSignature": "sealedAA"}]), "")
        }
        "responses" => (
            json!([{"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sealed"}, {"type": "function_call", "call_id": "c1", "name": "look_up", "arguments": text}]),
            "",
        ),
        "ollama's own" => (
            json!({"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "look_up", "arguments": input}}]}),
            "",
        ),
        _ => (
            json!({"role": "assistant", "content": null, "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": text}}]}),
            "tool_calls",
        ),
    };
    answer(format, content, finish)
}

/// Calls tools, each with its arguments, in OpenAI's format.
pub fn calls(tools: &[(&str, Value)]) -> Scripted {
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
        json!({"id": format!("c{index}"), "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    let calls: Vec<_> = tools.iter().enumerate().map(call).collect();
    answer("openai", json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
}

/// What a request in OpenAI's format gives as the results of tools.
pub fn tool_results(request: &Received) -> Vec<String> {
    let results = request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

fn answer(format: &str, content: Value, finish: &str) -> Scripted {
    let or = |normal: &'static str| if finish.is_empty() { normal } else { finish };
    let body = match format {
        "anthropic" => json!({
            "id": "a", "type": "message", "role": "assistant", "model": "m", "content": content, "stop_reason": or("end_turn"),
            "usage": {"input_tokens": 70, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 10, "output_tokens": 20},
        }),
        "googleAiGemini" => json!({
            "candidates": [{"content": {"role": "model", "parts": content}, "finishReason": or("STOP")}],
            "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 10, "candidatesTokenCount": 15, "thoughtsTokenCount": 5},
        }),
        "responses" => json!({
            "id": "a", "object": "response", "created_at": 1, "model": "m", "status": or("completed"), "output": content,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "usage": {
                "input_tokens": 100, "output_tokens": 20, "total_tokens": 120,
                "input_tokens_details": {"cached_tokens": 10, "cache_write_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 5},
            },
        }),
        "ollama's own" => {
            json!({"model": "m", "message": content, "done": true, "done_reason": or("stop"), "prompt_eval_count": 100, "eval_count": 20})
        }
        _ => json!({
            "id": "a", "object": "chat.completion", "created": 1, "model": "m",
            "choices": [{"index": 0, "message": content, "finish_reason": or("stop")}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120, "prompt_tokens_details": {"cached_tokens": 10}},
        }),
    };
    Scripted::new(200, body)
}

//! Each provider, on a mock that speaks its documented format.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Received, Scripted, assert_faulted, says};

const DEFINITION: &str = "
spec:
  capabilities:
    - name: work
      resultSchema: {type: object, required: [n], properties: {n: {type: integer, minimum: 1}}}
  bindings: [{name: work, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: .n != null";

const PROVIDERS: [&str; 5] = ["openai", "anthropic", "googleAiGemini", "mistralAi", "ollama"];

fn error(status: u16, error: Value) -> Scripted {
    Scripted::new(status, json!({"error": error}))
}

fn run_with(provider: &str, definition: &str, agent: &str, answers: Vec<Scripted>) -> (Value, Vec<Received>) {
    let model = Mock::answering(answers);
    let settings = format!(
        "{{baseUrl: '{}', modelName: m1, apiKey: '${{ $secret.llm.key }}', maxTokens: 50, temperature: 0.5}}",
        model.url
    );
    let block = format!(
        "{{systemPrompt: Count., userMessageTemplate: 'Say ${{ .text }}', price: {{input: 1000, output: 5000}}, model: {{{provider}: {settings}}}}}"
    );
    let project = Project::with_agent(&format!("agent: {block}, {agent}"))
        .with("cases/main.yaml", definition)
        .env("LLM_KEY", "key-1234");
    (project.case(json!({"text": "one"})), model.received())
}

fn run(provider: &str, answers: Vec<Scripted>) -> (Value, Vec<Received>) {
    run_with(provider, DEFINITION, "", answers)
}

#[test]
fn each_provider_gets_its_own_format_and_tokens_become_cost() {
    for provider in PROVIDERS {
        let (case, received) = run(provider, vec![says(provider, "{\"n\": 1}", "")]);
        assert_eq!(
            [&case["context"]["n"], &case["tokens"], &case["cost"]],
            [&json!(1), &json!({"input": 100, "output": 20}), &json!(0.2)],
            "{provider}"
        );
        let (path, key, message, most, schema) = match provider {
            "anthropic" => {
                ("/v1/messages", "x-api-key", "/messages/0/content", "/max_tokens", "/output_config/format/schema")
            }
            "googleAiGemini" => (
                "/v1beta/models/m1:generateContent",
                "x-goog-api-key",
                "/contents/0/parts/0/text",
                "/generationConfig/maxOutputTokens",
                "/generationConfig/responseJsonSchema",
            ),
            _ => (
                "/v1/chat/completions",
                "authorization",
                "/messages/1/content",
                "/max_tokens",
                "/response_format/json_schema/schema",
            ),
        };
        let (request, at) = (&received[0], |pointer| received[0].body.pointer(pointer).unwrap());
        assert_eq!(
            (&*request.path, at(message), at(most), &at(schema)["required"]),
            (path, &json!("Say one"), &json!(50), &json!(["n"]))
        );
        assert!(
            request.headers[key].to_str().unwrap().ends_with("key-1234") && request.body.to_string().contains("Count.")
        );
        assert_eq!(at(schema)["properties"]["n"]["minimum"].is_null(), provider == "anthropic");
    }
}

#[test]
fn a_schema_that_a_provider_would_refuse_or_misread_is_not_forced_on_it() {
    let open = DEFINITION.replace("properties: {n: {type: integer, minimum: 1}}", "properties: {n: {type: object}}");
    let sent =
        |provider| run_with(provider, &open, "", vec![says(provider, "{\"n\": {\"a\": 1}}", "")]).1.remove(0).body;
    assert_eq!(sent("openai")["response_format"]["json_schema"]["strict"], false);
    assert_eq!(sent("anthropic")["output_config"], Value::Null);
}

#[test]
fn json_is_found_in_a_fence_and_in_prose() {
    for provider in PROVIDERS {
        for text in [
            "```json\n{\"n\": 2}\n```",
            "As in [1], {braces} aside, it is {\"n\": 2}. Anything else?",
            "<think>{\"n\": 1}?</think>{\"n\": 2}",
        ] {
            let (case, received) = run(provider, vec![says(provider, text, "")]);
            assert_eq!((&case["context"]["n"], received.len()), (&json!(2), 1), "{provider}: {text}");
        }
    }
}

#[test]
fn a_bad_answer_is_asked_for_once_more_with_the_error() {
    for provider in PROVIDERS {
        let (case, received) = run(provider, vec![says(provider, "{\"n\": 0}", ""), says(provider, "{\"n\": 1}", "")]);
        assert_eq!((&case["status"], &case["cost"]), (&json!("COMPLETED"), &json!(0.4)));
        assert!(received[1].body.to_string().contains("less than the minimum of 1"));
        let (case, received) = run(provider, vec![says(provider, "I like bees", "")]);
        assert_faulted(&case, "asked twice, and the answer has no JSON in it; it said: I like bees");
        assert_eq!(received.len(), 2);
    }
}

#[test]
fn a_cut_off_answer_fails_even_if_it_parses() {
    let words =
        [("openai", "length"), ("ollama", "length"), ("mistralAi", "model_length"), ("googleAiGemini", "MAX_TOKENS")];
    for (provider, finish) in
        words.into_iter().chain([("anthropic", "max_tokens"), ("anthropic", "model_context_window_exceeded")])
    {
        let (case, _) = run(provider, vec![says(provider, "{\"n\": 1}", finish)]);
        assert_faulted(&case, &format!("ada failed: the answer was cut off ({finish}); raise `maxTokens`"));
        assert_eq!(case["cost"], 0.2);
    }
}

#[test]
fn a_refusal_is_a_decline() {
    for (provider, answer, why) in [
        (
            "openai",
            Scripted::new(
                200,
                json!({"choices": [{"message": {"content": null, "refusal": "I can't"}, "finish_reason": "stop"}]}),
            ),
            "I can't",
        ),
        ("openai", says("openai", "", "content_filter"), "content_filter"),
        ("anthropic", says("anthropic", "", "refusal"), "refusal"),
        (
            "googleAiGemini",
            Scripted::new(200, json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})),
            "PROHIBITED_CONTENT",
        ),
        ("googleAiGemini", says("googleAiGemini", "", "SAFETY"), "SAFETY"),
    ] {
        assert_faulted(&run(provider, vec![answer]).0, &format!("ada declined: the model refused: {why}"));
    }
}

#[test]
fn a_rate_limit_or_an_overload_costs_no_attempt() {
    for provider in PROVIDERS {
        let limited = match provider {
            "googleAiGemini" => error(
                429,
                json!({"details": [{"violations": [{"quotaId": "RequestsPerMinute"}]}, {"retryDelay": "0.05s"}]}),
            ),
            _ => {
                error(429, json!({"message": "slow down"})).header("retry-after-ms", "50").header("retry-after", "3600")
            }
        };
        let overloaded = error(if provider == "anthropic" { 529 } else { 503 }, json!({}))
            .header("retry-after", "Thu, 01 Jan 2015 00:00:00 GMT");
        let (case, received) = run(provider, vec![limited, overloaded, says(provider, "{\"n\": 1}", "")]);
        assert_eq!(
            (&case["status"], &case["agents"][0]["failed"], received.len()),
            (&json!("COMPLETED"), &json!(0), 3),
            "{provider}"
        );
    }
}

#[test]
fn a_spent_quota_and_a_bad_key_are_failures_that_say_so() {
    for (provider, answer) in [
        ("openai", error(429, json!({"type": "insufficient_quota"}))),
        ("anthropic", error(402, json!({"type": "billing_error"}))),
        ("anthropic", error(400, json!({"message": "You have reached your specified API usage limits."}))),
        ("anthropic", error(429, json!({"type": "rate_limit_error"}))),
        (
            "googleAiGemini",
            error(429, json!({"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]})),
        ),
    ] {
        assert_faulted(&run(provider, vec![answer]).0, &format!("ada failed: the {provider} quota is spent"));
    }
    let echoed = || json!({"message": "Incorrect key: key-1234", "details": [{"reason": "API_KEY_INVALID"}]});
    for (provider, status) in
        [("openai", 401), ("anthropic", 401), ("mistralAi", 401), ("googleAiGemini", 400), ("googleAiGemini", 403)]
    {
        let reason = format!("refused the API key; see the agent's `apiKey` (HTTP {status}: Incorrect key: [secret])");
        assert_faulted(&run(provider, vec![error(status, echoed())]).0, &reason);
    }
}

#[test]
fn a_model_can_speak_the_envelope() {
    let reply = |text| run_with("openai", DEFINITION, "protocol: envelope", vec![says("openai", text, "")]);
    let (case, received) = reply("{\"output\": {\"n\": 1}}");
    assert_eq!((&case["context"]["n"], &case["cost"]), (&json!(1), &json!(0.2)));
    assert!(received[0].body["messages"][0]["content"].as_str().unwrap().contains(case["id"].as_str().unwrap()));
    assert_faulted(&reply("{\"decline\": \"not mine\"}").0, "ada declined: not mine");
}

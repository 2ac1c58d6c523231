//! Providers as they really are: what each refuses, needs back, and says when it goes wrong.

use std::process::Command;

use serde_json::{Value, json};

use crate::kit::{Mock, ONE_TASK, Project, Received, Scripted, assert_faulted, calls_a_tool, jsonl, says};
use crate::peers::{python, script};

/// Each with its provider, and the settings that choose it.
pub const FORMATS: [(&str, &str, &str); 8] = [
    ("azureOpenai", "azureOpenai", ""),
    ("openai", "openai", ""),
    ("responses", "openai", "api: responses,"),
    ("anthropic", "anthropic", ""),
    ("googleAiGemini", "googleAiGemini", ""),
    ("mistralAi", "mistralAi", ""),
    ("ollama", "ollama", ""),
    ("ollama's own", "ollama", "contextTokens: 8192,"),
];

pub fn agent(provider: &str, settings: &str, url: &str) -> String {
    format!(
        "agent: {{price: {{input: 1000, output: 1000}}, model: {{{provider}: {{{settings} modelName: m, baseUrl: '{url}'}}}}}}"
    )
}

/// A task whose answer is `{n}`, with this schema for that.
fn ask(provider: &str, settings: &str, n: &str, answers: Vec<Scripted>) -> (Value, Vec<Received>) {
    let model = Mock::answering(answers);
    let schema = format!("{{name: work, resultSchema: {{type: object, required: [n], properties: {{n: {n}}}}}, output");
    let project = Project::with_agent(&agent(provider, settings, &model.url))
        .with("cases/main.yaml", &ONE_TASK.replace("{name: work, output", &schema));
    (project.case(json!({})), model.received())
}

/// As the coordinator of a hive whose second round is its last.
fn coordinate(provider: &str, settings: &str, answers: Vec<Scripted>) -> (Value, Vec<Received>) {
    let model = Mock::answering(answers);
    let agents = format!(
        "agents:
- {{name: lead, capabilities: [work], {}}}
- {{name: hand, capabilities: [look_up], do: [{{it: {{set: 'twice ${{ .n }}'}}}}]}}
groups: [{{name: crew, topology: hive, members: [lead, hand], coordinator: lead}}]",
        agent(provider, settings, &model.url)
    );
    (
        Project::new(&agents, &ONE_TASK.replace("capability: work,", "capability: work, group: crew, rounds: 2,"))
            .case(json!({})),
        model.received(),
    )
}

fn error(status: u16, error: Value) -> Scripted {
    Scripted::new(status, json!({"error": error}))
}

fn one(format: &str) -> Scripted {
    says(format, "{\"n\": 1}", "")
}

#[track_caller]
fn completed((case, received): (Value, Vec<Received>)) -> Vec<Received> {
    assert_eq!(case["context"]["result"], json!({"n": 1}), "{case:#}");
    received
}

const NUMBER: &str = "{type: integer}";

#[test]
#[ignore = "needs the Python peers"]
fn requests_and_mock_answers_have_the_types_of_each_providers_sdk() {
    let mut exchanges = Vec::new();
    for (format, provider, settings) in FORMATS {
        let settings = format!("{settings} maxTokens: 50, reasoningEffort: high,");
        let (plain, with_tools) = (vec![says(format, "Hm.", ""), one(format)], vec![calls_a_tool(format), one(format)]);
        let requests =
            [ask(provider, &settings, NUMBER, plain.clone()), coordinate(provider, &settings, with_tools.clone())];
        let pairs = requests.into_iter().flat_map(completed).zip(plain.iter().chain(&with_tools));
        exchanges.extend(
            pairs.map(|(request, answer)| json!({"format": format, "request": request.body, "answer": answer.json()})),
        );
    }
    assert_eq!(exchanges.len(), 4 * FORMATS.len());
    hold_to_sdk_types(&jsonl(exchanges));
}

pub fn hold_to_sdk_types(exchanges: &str) {
    let folder = Project::empty().with("all.jsonl", exchanges);
    let ran = Command::new(python()).arg(script("provider_types.py")).arg(folder.path("all.jsonl")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

#[test]
fn every_format_gives_an_answer_and_carries_a_tools_result_and_its_own_thinking_back() {
    for (format, provider, settings) in FORMATS {
        let (case, _) = ask(provider, settings, NUMBER, vec![one(format)]);
        assert_eq!([&case["context"]["result"]["n"], &case["tokens"]["input"]], [1, 100], "{format}");
        let received = completed(coordinate(provider, settings, vec![calls_a_tool(format), one(format)]));
        let second = received[1].body.to_string();
        assert!(second.contains("twice 4") && second.contains("answer now"), "{second}");
        assert_eq!(second.contains("sealed"), calls_a_tool(format).json().to_string().contains("sealed"));
        assert!(["system", "instructions"].iter().all(|key| received[0].body[key] == received[1].body[key]));
    }
}

#[test]
fn an_answer_that_did_not_finish_fails() {
    for (format, answer, why) in [
        (
            "openai",
            Scripted::new(200, json!({"choices": [{"message": {"content": null}, "finish_reason": "stop"}]})),
            "is empty",
        ),
        ("mistralAi", says("mistralAi", "Half of", "error"), "did not finish its answer (error)"),
        ("anthropic", says("anthropic", "{}", "schema_enforcement_failed"), "(schema_enforcement_failed)"),
        (
            "googleAiGemini",
            says("googleAiGemini", "", "MALFORMED_FUNCTION_CALL"),
            "ada failed: the model did not finish",
        ),
    ] {
        let model = Mock::answering(vec![answer]);
        assert_faulted(&Project::with_agent(&agent(format, "", &model.url)).case(json!({})), why);
    }
}

#[test]
fn an_outage_is_waited_out_for_a_while_and_so_is_a_rate_limit_in_a_success() {
    let answers =
        vec![Scripted::new(502, "<html>"), error(408, json!({})), error(200, json!({"code": 429})), one("openai")];
    assert_eq!(completed(ask("openai", "", NUMBER, answers)).len(), 4);
    let model = Mock::answering(vec![error(500, json!({"message": "down"}))]);
    let agents = format!(
        "routing: {{outageLimit: 1ms}}\nagents: [{{name: ada, capabilities: [work], {}}}]",
        agent("openai", "", &model.url)
    );
    assert_faulted(&Project::new(&agents, ONE_TASK).case(json!({})), "(routing.outageLimit): HTTP 500: down");
}

#[test]
fn a_refusal_is_told_for_what_it_is() {
    let mut refusal = says("anthropic", "Sure, first", "refusal").json();
    refusal["stop_details"] = json!({"type": "refusal", "explanation": "It is unsafe"});
    for (provider, answer, why) in [
        (
            "openai",
            error(429, json!({"message": "Request too large for m"})),
            "ada failed: the request is over the account's limit",
        ),
        ("openai", error(400, json!({"code": "content_filter"})), "ada declined"),
        ("anthropic", error(400, json!({"message": "top_p is deprecated"})), "newer models take no `topP`"),
        ("anthropic", Scripted::new(200, refusal), "the model refused: It is unsafe"),
    ] {
        assert_faulted(&ask(provider, "", NUMBER, vec![answer]).0, why);
    }
}

#[test]
fn tokens_that_nobody_counted_are_estimated_and_marked() {
    let uncounted = Scripted::new(200, json!({"choices": [{"message": {"content": "{\"n\": 1}"}}]}));
    let (case, _) = ask("openai", "", NUMBER, vec![uncounted]);
    assert!(case["cost"].as_f64().unwrap() > 0.0 && case["estimated"] == true, "{case}");
}

#[test]
fn what_casehive_chose_and_a_server_refuses_is_changed() {
    let refusal = |message: &str| error(400, json!({"message": message}));
    let sent = completed(ask(
        "openai",
        "maxTokens: 9,",
        NUMBER,
        vec![
            refusal("Use 'max_completion_tokens' instead"),
            refusal("This response_format type is unavailable now"),
            one("openai"),
        ],
    ));
    assert_eq!(
        [&sent[2].body["max_completion_tokens"], &sent[2].body["response_format"]["type"]],
        [&json!(9), &json!("json_object")]
    );
    let no_tools =
        || refusal("Function tools with reasoning_effort are not supported. Use /v1/responses or set it to 'none'.");
    assert_eq!(
        completed(coordinate("openai", "", vec![no_tools(), one("openai")]))[1].body["reasoning_effort"],
        "none"
    );
    let sent = completed(coordinate(
        "openai",
        "reasoningEffort: low,",
        vec![no_tools(), calls_a_tool("responses"), one("responses")],
    ));
    assert_eq!((&*sent[2].path, &sent[2].body["reasoning"]["effort"]), ("/v1/responses", &json!("low")));
}

#[test]
fn azures_query_stays_last() {
    let model = Mock::answering(vec![one("openai")]);
    Project::with_agent(&agent(
        "openai",
        "maxTokens: 9,",
        &format!("{}/openai/deployments/d?api-version=1", model.url),
    ))
    .case(json!({}));
    let sent = &model.received()[0];
    assert_eq!(
        (&*sent.path, &sent.body["max_completion_tokens"]),
        ("/openai/deployments/d/chat/completions?api-version=1", &json!(9))
    );
}

#[test]
fn azure_is_reached_through_its_v1_api_or_a_dated_one() {
    for (settings, format, path) in [
        ("", "openai", "/openai/v1/chat/completions"),
        ("api: responses,", "responses", "/openai/v1/responses"),
        ("apiVersion: 2024-10-21,", "openai", "/openai/deployments/m/chat/completions?api-version=2024-10-21"),
        ("apiVersion: preview, api: responses,", "responses", "/openai/responses?api-version=preview"),
    ] {
        let sent =
            completed(ask("azureOpenai", &format!("{settings} apiKey: k,"), NUMBER, vec![one(format)])).remove(0);
        assert_eq!((&*sent.path, sent.headers["api-key"].to_str().unwrap()), (path, "k"));
    }
    Project::with_agent("agent: {model: {azureOpenai: {modelName: m}}}").run("check").says(1, "needs `baseUrl`");
}

#[test]
fn extra_is_merged_into_the_request_and_a_secret_in_a_header_is_masked() {
    let model = Mock::answering(vec![says("googleAiGemini", "It was hunter22", "")]);
    let settings = "temperature: 1, topK: 2, headers: {X-Gate: '${ $secret.gate }'},
        extra: {generationConfig: {seed: '${ .seed }', topK: null}, tools: [{googleSearch: {}}]},";
    let case = Project::with_agent(&agent("googleAiGemini", settings, &model.url))
        .env("GATE", "hunter22")
        .case(json!({"seed": 7}));
    let sent = &model.received()[0];
    assert_eq!(sent.body["generationConfig"], json!({"temperature": 1, "seed": 7}));
    assert_eq!(
        (&sent.body["tools"], sent.headers["x-gate"].to_str().unwrap()),
        (&json!([{"googleSearch": {}}]), "hunter22")
    );
    assert_eq!(case["context"]["result"]["text"], "It was [secret]");
}

#[test]
fn cached_tokens_have_a_price_of_their_own() {
    for (format, provider, settings) in FORMATS.into_iter().filter(|(format, ..)| *format != "ollama's own") {
        let model = Mock::answering(vec![one(format)]);
        let priced = agent(provider, settings, &model.url).replace("input: 1000,", "input: 1000, cachedInput: 100,");
        let case = Project::with_agent(&priced).case(json!({}));
        assert_eq!([&case["cost"], &case["cachedTokens"]], [&json!(0.111), &json!(10)], "{format}");
    }
}

#[test]
fn the_response_format_can_be_chosen_and_a_refused_schema_names_the_setting() {
    for (word, sent) in [
        ("schema", json!("json_schema")),
        ("json", json!("json_object")),
        ("none", Value::Null),
        ("jsonObject", json!("json_object")),
    ] {
        let requests = completed(ask("openai", &format!("responseFormat: {word},"), NUMBER, vec![one("openai")]));
        assert_eq!(requests[0].body["response_format"]["type"], sent);
    }
    let refusal = error(400, json!({"message": "output_config.format is not supported"}));
    assert_faulted(&ask("anthropic", "", NUMBER, vec![refusal]).0, "try `responseFormat: json`");
}

#[test]
fn reasoning_goes_back_with_a_call_and_a_call_may_have_no_arguments() {
    let mut reasoned = calls_a_tool("openai").json();
    reasoned["choices"][0]["message"]["reasoning_content"] = "because".into();
    let sent = completed(coordinate("openai", "", vec![Scripted::new(200, reasoned), one("openai")]));
    assert!(sent[1].body.to_string().contains(r#""reasoning_content":"because""#));
    let bare =
        json!({"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "look_up"}}]}}]});
    let mut sent = completed(coordinate("googleAiGemini", "", vec![Scripted::new(200, bare), one("googleAiGemini")]));
    assert_eq!(
        sent.remove(1).body.pointer("/contents/2/parts/0/functionResponse/response/output"),
        Some(&json!("twice null"))
    );
}

#[test]
fn a_schema_is_sent_in_a_form_that_its_provider_takes() {
    let sent = |provider, n| ask(provider, "", n, vec![one(provider)]).1.remove(0).body;
    assert_eq!(sent("openai", "{type: array}")["response_format"]["json_schema"]["strict"], false);
    let body = sent("anthropic", "{type: [string, 'null'], enum: [a, null]}");
    let choices = json!({"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null", "enum": [null]}]});
    assert_eq!(
        [&body["output_config"]["format"]["schema"]["properties"]["n"], &body["max_tokens"]],
        [&choices, &json!(16000)]
    );
}

#[test]
fn ollama_is_told_to_make_room_for_a_long_prompt() {
    let model = Mock::answering(vec![one("ollama's own")]);
    let case = Project::with_agent(&agent("ollama", "", &format!("{}/v1", model.url)))
        .case(json!({"text": "word ".repeat(8000)}));
    let sent = completed((case, model.received())).remove(0);
    assert_eq!((&*sent.path, &sent.body["options"]["num_ctx"]), ("/api/chat", &json!(32768)));
}

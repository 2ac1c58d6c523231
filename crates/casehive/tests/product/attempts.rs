//! What each agent was sent, and what it said.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, says};

const COUNTS: &str = "
spec:
  capabilities: [{name: work, inputProjection: '{text}', resultSchema: {type: object, required: [n]}}]
  bindings: [{name: count, capability: work}]
  doneWhen: .n != null";

fn with_model(model: &Mock, settings: &str, definition: &str) -> Project {
    let openai = format!("{{modelName: m, baseUrl: '{}', apiKey: '${{ $secret.llm }}'}}", model.url);
    let agent = format!("agent: {{model: {{openai: {openai}}}, price: {{input: 1000, output: 5000}}}}, {settings}");
    let project = Project::new(
        &format!("routing: {{backoff: 1ms}}\nagents: [{{name: ada, capabilities: [work], {agent}}}]"),
        definition,
    );
    project.env("LLM", "sk-very-secret")
}

fn attempts(project: &Project, case: &Value) -> Vec<Value> {
    project.json(&format!("case attempts {}", case["id"].as_str().unwrap()))["items"].as_array().unwrap().clone()
}

#[test]
fn every_exchange_with_a_model_is_shown_with_its_tokens_and_cost_and_no_secret() {
    let answers = ["Your key is sk-very-secret", "{\"m\": 1}", "{\"n\": 3}"].map(|text| says("openai", text, ""));
    let model = Mock::answering(answers.into());
    let project = with_model(&model, "", COUNTS);
    let case = project.case(json!({"text": "a b c", "other": 1}));
    let [failed, completed] = &attempts(&project, &case)[..] else { panic!("{case}") };

    assert_eq!([&failed["outcome"], &completed["outcome"], &completed["agent"]], ["failed", "completed", "ada"]);
    assert_eq!([&completed["input"], &completed["output"]], [&json!({"text": "a b c"}), &json!({"n": 3})]);
    assert!(failed["reason"].as_str().unwrap().contains("asked twice") && failed["key"] != completed["key"]);
    let exchanges: Vec<_> = [failed, completed].iter().flat_map(|it| it["exchanges"].as_array().unwrap()).collect();
    let said: Vec<_> = exchanges.iter().map(|it| &it["response"]["choices"][0]["message"]["content"]).collect();
    assert_eq!(said, ["Your key is [secret]", "{\"m\": 1}", "{\"n\": 3}"]);
    assert_eq!(exchanges[2]["request"], model.received()[2].body);
    assert!(exchanges.iter().all(|it| it["tokens"] == json!({"input": 100, "output": 20}) && it["cost"] == 0.2));
    assert!(!project.stored().contains("sk-very-secret"));
    project.run(&format!("case attempts {}", case["id"].as_str().unwrap())).says(0, "exchange 2 with m: HTTP 200");
}

#[test]
fn an_agent_that_is_not_recorded_keeps_no_exchange() {
    let model = Mock::answering(vec![says("openai", "Musings. {\"n\": 3}", "")]);
    let project = with_model(&model, "record: false", COUNTS);
    let attempt = attempts(&project, &project.case(json!({}))).remove(0);
    assert_eq!([&attempt["exchanges"], &attempt["cost"]], [&Value::Null, &json!(0.2)]);
    assert!(!project.stored().contains("Musings"));
}

#[test]
fn an_output_that_was_refused_is_shown_and_attempts_come_in_pages() {
    let project = Project::with_agent(r#"command: 'echo {\"m\": 1}', retries: {maxAttempts: 3, delayMs: 1}"#);
    let project =
        project.with("cases/main.yaml", &COUNTS.replace("work}", "work, outcomePolicy: {maxRerouteAttempts: 1}}"));
    let server = project.serve();
    let id = server.start(json!({}));
    server.settled(&id);
    let all = server.all(&format!("/cases/{id}/attempts?limit=2"));
    assert_eq!(Vec::from_iter(all.iter().map(|it| it["number"].clone())), [1, 2, 3]);
    assert!(all.iter().all(|it| it["output"] == json!({"m": 1}) && it["outcome"] == "failed"));
    server.header("casehive-tenant", "other").send("GET", &format!("/cases/{id}/attempts"), "").is(404);
}

#[test]
fn a_conversation_takes_storage_in_proportion_to_its_length() {
    let definition = "
spec:
  bindings:
    - name: turn
      repeat: true
      worker: {capability: work, input: '{said}', output: '{said: ($context.said + [.text])}'}
  doneWhen: (.said | length) == .turns";
    let model =
        Mock::new(|_, turn| says("openai", &json!({"text": format!("{turn:04} ").repeat(200)}).to_string(), ""));
    let [half, whole] = [100, 200].map(|turns| {
        let project = with_model(&model, "", definition);
        assert_eq!(project.case(json!({"turns": turns, "said": []}))["status"], "COMPLETED");
        project.json("store backup copy.db")["bytes"].as_f64().unwrap()
    });
    println!("100 turns take {half} bytes, and 200 take {whole}");
    assert!(whole < 2.3 * half && whole < 200.0 * 25_000.0, "{half} {whole}");
}

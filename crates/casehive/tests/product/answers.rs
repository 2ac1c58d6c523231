//! What is plainly meant is read, and what is doubtful is asked for again or fails with its cause.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::kit::{Mock, Project, Scripted, assert_faulted, jsonl, says};

const GRADED: &str = "
spec:
  capabilities:
    - name: work
      resultSchema: {type: object, required: [grade], properties: {grade: {type: string}}}
      outputProjection: '{result: .}'
  bindings: [{name: work, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: has(\"result\")";

/// Runs a case for each text. The model says that text, and `again` if it is asked again.
fn read(texts: &[String], definition: Option<&str>, again: &'static str) -> Vec<Value> {
    let model = Mock::new(move |request, _| {
        let asked: Vec<_> =
            request.body["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "user").collect();
        says("openai", if asked.len() == 1 { asked[0]["content"].as_str().unwrap() } else { again }, "")
    });
    let agent = format!(
        "agent: {{userMessageTemplate: '${{ .say }}', model: {{openai: {{baseUrl: '{}', modelName: m}}}}}}",
        model.url
    );
    let project = Project::with_agent(&agent).with("in.jsonl", &jsonl(texts.iter().map(|text| json!({"say": text}))));
    definition.into_iter().for_each(|text| project.write("cases/main.yaml", text));
    let results: Vec<_> =
        project.run("run main --each in.jsonl").lines().iter().map(|line| line["context"]["result"].clone()).collect();
    assert_eq!(results.len(), texts.len());
    results
}

#[test]
fn a_draft_a_fragment_or_an_example_is_never_the_answer() {
    let (texts, wanted): (Vec<String>, Vec<_>) = [
        (r#"Maybe {"grade":"A"}. No.</think> {"grade":"C"}"#, "C"),
        (r#"{"grade":"C"} <thinking>or {"grade":"A"}</thinking>"#, "C"),
        (r#"<think>{"grade":"A"}"#, "again"),
        (r#"{"grade":"C","before":{"grade":"A"},}"#, "again"),
        (r#"{grade: "C", before: {"grade":"A"}}"#, "again"),
        (r#""grade":"C","before":{"grade":"A"}}"#, "again"),
        (r#"{"why":"</think>","before":{"grade":"A"},}"#, "again"),
        (r#"The form is {"grade":"A to F"}. Mine: {"grade":"C"}"#, "again"),
        (r#"The form is {"grade":"A"}. Mine: {"grade":3}"#, "again"),
        (r#"So {"grade":"</think>"}"#, "</think>"),
    ]
    .into_iter()
    .map(|(text, grade)| (text.into(), json!({"grade": grade})))
    .unzip();
    assert_eq!(read(&texts, Some(GRADED), r#"{"grade":"again"}"#), wanted);
}

#[test]
fn with_no_schema_a_sentence_that_has_json_in_it_stays_text() {
    let texts = [
        r#"Pass {"force": true} to it."#,
        "Here:\n```json\n{\"a\": 1}\n```",
        "hm</think>Yes [1].",
        r#"{"a": {"b": 1},}"#,
    ];
    let wanted = [json!({"text": texts[0]}), json!({"a": 1}), json!({"text": "Yes [1]."}), json!({"text": "again"})];
    assert_eq!(read(&texts.map(String::from), None, "again"), wanted);
}

#[test]
fn however_an_answer_is_wrapped_the_result_is_that_answer_or_a_new_request() {
    let mut chance = fastrand::Rng::with_seed(16);
    let rights = [
        r#"{"grade":"C"}"#,
        "{\n  \"grade\": \"C\",\n  \"before\": {\"grade\": \"A\"}\n}",
        r#"{"note":"é ``` </think> {\"grade\":\"A\"}","grade":"C"}"#,
    ];
    let spoilt = [
        r#"{"grade":"C","before":{"grade":"A"},}"#,
        r#"{'grade':'C','before':{"grade":"A"}}"#,
        r#"{"grade":"C","before":{"grade":"A"}"#,
    ];
    let decoys = [r#"{"grade":"A"}"#, "```json\n{\"grade\":\"A\"}\n```", r#"[{"grade":"A"}]"#, r#"{"grade": ...}"#];
    let prose = ["", "", "Sure. ", "As in [1], {braces} and <b> aside:\n", "“Zoë” said \"so\". ", "\n\n", "a [ b { c "];
    let mut pick = |from: &[&'static str]| from[chance.usize(..from.len())];
    let mut wrap = || {
        let answer = [pick(&rights), pick(&spoilt)][usize::from(pick(&["", "", "", "", "spoilt"]) == "spoilt")];
        let thinking =
            pick(&["", "<think>% No.</think>", "Maybe %. No.</think>", "[THINK]%[/THINK]"]).replace('%', pick(&decoys));
        let aside = [0, 1].map(|_| pick(&["", "", "", "", " The form is %. "]).replace('%', pick(&decoys)));
        let fenced = pick(&["%", "```json\n%\n```", "```\r\n%\r\n```", "`%`"]).replace('%', answer);
        [&thinking, &aside[0], pick(&prose), &fenced, pick(&prose), &aside[1]].concat()
    };
    let texts: Vec<_> = (0..500).map(|_| wrap()).collect();
    let results = read(&texts, Some(GRADED), r#"{"grade":"again"}"#);
    for (text, result) in texts.iter().zip(&results) {
        assert!(result["grade"] == "C" || result["grade"] == "again", "{result} from {text}");
    }
    assert!(results.iter().filter(|result| result["grade"] == "C").count() > 200);
}

fn from_service(answer: Scripted) -> Value {
    let service = Mock::answering(vec![answer]);
    Project::with_agent(&format!("http: {{url: '{}'}}", service.url)).case(json!({}))
}

#[test]
fn what_is_plainly_meant_as_json_is_read_exactly_or_fails_with_the_cause() {
    for (text, why) in [
        (r#"{"avg": NaN, "n": 0}"#, "expected value at line 1 column 9"),
        (r#"{"a": "\ud83d"}"#, "hex escape"),
        ("[1, NaN]", "expected value"),
        ("[1, 2", "EOF while parsing"),
        ("{'a': 1}", "key must be a string"),
        (r#"{"card": 12345678901234567891234}"#, "12345678901234567891234 has too many digits"),
        ("[-9223372036854775809]", "too many digits"),
        (r#"[1, "a", 12345678901234567891234]"#, "too many digits"),
        (r#"[true, "\ud83d"]"#, "hex escape"),
        (r#"[1, {"avg": NaN}]"#, "expected value"),
        (&format!("[1, {}{}]", "[".repeat(200), "]".repeat(200)), "limits.jsonDepth"),
    ] {
        assert_faulted(&from_service(Scripted::new(200, text)), why);
        assert_faulted(&Project::with_agent("command: cat out").with("out", text).case(json!({})), why);
    }
    for text in ["[INFO] done", "[1] done", "{name} is here", "{\"a\": 1}\n{\"a\": 2}", "12345678901234567891234"] {
        assert_eq!(from_service(Scripted::new(200, text))["context"]["result"], json!({"body": text}));
    }
    let kept = json!([u64::MAX, "\"12345678901234567891234", 0.123_456_789_012_345_68]);
    assert_eq!(from_service(Scripted::new(200, &kept))["context"]["result"], kept);
    Project::with_agent("command: cat")
        .run(r#"run --input {"card":12345678901234567891234}"#)
        .says(2, "too many digits");
}

#[test]
fn a_reply_is_unpacked_and_decoded() {
    let packed = BASE64_STANDARD.decode("H4sIAAAAAAAAA6tWylOyMqwFAH47S9QHAAAA").unwrap();
    assert_eq!(
        from_service(Scripted::bytes(&packed).header("content-encoding", "gzip"))["context"]["result"],
        json!({"n": 1})
    );
    let latin =
        Scripted::bytes(b"{\"fee\": \"5 \xa4\"}").header("content-type", "application/json; charset=ISO-8859-15");
    assert_eq!(from_service(latin)["context"]["result"], json!({"fee": "5 €"}));
}

#[test]
fn a_cloud_event_that_names_no_type_of_content_is_json_if_it_can_be() {
    let definition = "spec: {bindings: [{name: b, on: {cloudEvent: paid}, signal: {got: '${ $event.data }'}}], doneWhen: .got != null}";
    let project = Project::new("", definition);
    let server = project.serve();
    for (body, data) in [(r#"{"n": 1}"#, json!({"n": 1})), ("hello", json!("hello"))] {
        let id = server.start(json!({}));
        let sender = server
            .header("ce-specversion", "1.0")
            .header("ce-id", &id)
            .header("ce-source", "s")
            .header("ce-type", "paid");
        sender.send("POST", "/events", body).is(202);
        assert_eq!(server.await_status(&id, "COMPLETED")["context"]["got"], data);
    }
}

#[test]
fn a_remote_reply_that_is_too_large_to_read_is_named_in_its_case() {
    let project =
        Project::new("limits: {request: 4KiB}\nagents: [{name: ada, capabilities: [work]}]", crate::kit::ONE_TASK);
    let server = project.serve();
    let id = server.start(json!({}));
    let task = server.post("/agents/ada/poll?wait=60s", json!({})).is(200);
    server
        .post(&format!("/attempts/{}/reply", task["token"].as_str().unwrap()), json!({"output": "x".repeat(5000)}))
        .is(413);
    assert_faulted(&server.await_status(&id, "FAULTED"), "5013 bytes; the limit is 4 KiB");
}

//! OpenTelemetry.

use std::process::Command;

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Scripted, says};
use crate::nodes::cluster;
use crate::peers::{interpreter, script};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

const PARENT: &str = "
spec:
  bindings:
    - {name: call, worker: {capability: call, output: '{called: true}'}}
    - {name: nested, when: .called, subCase: {name: child, outputMapping: '{done: true}'}}
  doneWhen: .done";
const CHILD: &str = "
spec:
  bindings:
    - {name: ask, humanTask: {outputMapping: '{asked: true}'}}
    - {name: run, when: .asked, worker: {capability: run, output: '{ran: true}'}}
    - {name: think, when: .ran, worker: {capability: think, output: '{thought: true}'}}
  doneWhen: .thought";

fn spans(project: &Project, collector: &Mock) -> Vec<Value> {
    let hex = |request: &crate::kit::Received| {
        request.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n"
    };
    project.write("spans.hex", &collector.received().iter().map(hex).collect::<String>());
    let read =
        Command::new(interpreter("otlp.py")).arg(script("otlp.py")).arg(project.path("spans.hex")).output().unwrap();
    serde_json::from_slice(&read.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&read.stderr)))
}

#[test]
#[ignore = "needs PostgreSQL and the Python peers"]
fn a_family_s_spans_form_one_tree_across_a_kill_and_a_change_of_node() {
    let collector = Mock::answering(vec![Scripted::new(200, "")]);
    let service = Mock::answering(vec![Scripted::new(200, 1).held(), Scripted::new(200, 1)]);
    let model = Mock::answering(vec![says("openai", "{}", "")]);
    let settings = format!(
        "agents:
  - {{name: web, capabilities: [call], http: {{url: '{}'}}}}
  - {{name: shell, capabilities: [run], command: 'echo $TRACEPARENT > traceparent'}}
  - {{name: mind, capabilities: [think], agent: {{model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}}}",
        service.url, model.url
    );
    let project = Project::new(&settings, PARENT).with("cases/child.yaml", CHILD).env("OTEL_SERVICE_NAME", "claims");
    let project =
        project.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b");
    let (_database, project, [first, second]) = cluster(project);
    let id = first.header("traceparent", &format!("00-{TRACE}-{CALLER}-01")).start(json!({"name": "Zebedee"}));
    service.await_requests(1);
    drop(first);
    second.await_status(&id, "WAITING");
    second.stop();
    let third = project.serve();
    third.post(&format!("/inbox/{}/resolve", third.all("/inbox")[0]["id"].as_str().unwrap()), json!({})).is(200);
    third.await_status(&id, "COMPLETED");
    third.stop();

    let spans = spans(&project, &collector);
    let name_of = |id: &Value| {
        spans.iter().find(|span| span["id"] == *id).map_or(id, |span| &span["name"]).as_str().unwrap().to_owned()
    };
    let mut tree: Vec<_> =
        spans.iter().map(|span| format!("{} > {}", name_of(&span["parent"]), name_of(&span["id"]))).collect();
    tree.sort();
    assert_eq!(
        tree,
        [
            &format!("{CALLER} > case main"),
            "attempt think > chat m",
            "case child > attempt run",
            "case child > attempt think",
            "case child > wait ask",
            "case main > attempt call",
            "case main > case child",
        ]
    );
    assert!(spans.iter().all(|span| span["trace"] == TRACE && span["service.name"] == "claims"));
    let named = |name: &str| spans.iter().find(|span| span["name"] == name).unwrap();
    let context = |name: &str| format!("00-{TRACE}-{}-01", named(name)["id"].as_str().unwrap());
    assert!(service.received().iter().all(|request| request.headers["traceparent"] == context("attempt call")));
    assert_eq!(project.read("traceparent").trim(), context("attempt run"));
    assert_eq!(
        [&named("chat m")["gen_ai.request.model"], &named("chat m")["gen_ai.usage.input_tokens"]],
        [&json!("m"), &json!(100)]
    );
    let request = &collector.received()[0];
    assert_eq!((&*request.path, request.headers["x-key"].to_str().unwrap()), ("/v1/traces", "a b"));
    assert!(!json!(spans).to_string().contains("Zebedee"));
}

#[test]
fn a_collector_that_hangs_or_is_misnamed_stalls_nothing_and_an_envelope_has_its_context() {
    let collector = Mock::answering(vec![Scripted::new(200, "").held()]);
    let agent = || Project::with_agent("protocol: envelope, do: [{echo: {set: {output: '${ .task.traceparent }'}}}]");
    let project =
        agent().env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &collector.url).env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000");
    let case = project.env("TRACEPARENT", &format!("00-{TRACE}-{CALLER}-01")).case(json!({}));
    assert!(case["context"]["result"].as_str().unwrap().starts_with(&format!("00-{TRACE}-")));
    collector.await_requests(1);

    agent().env("OTEL_EXPORTER_OTLP_ENDPOINT", "collector").run("run").says(0, "no traces are sent");
    assert_eq!(agent().case(json!({}))["context"]["result"], Value::Null);
}

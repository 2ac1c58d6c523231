use serde_json::{Value, json};

use crate::kit::{APPROVAL, Project, jsonl};

fn column(lines: &[Value], pointer: &str) -> Value {
    lines.iter().map(|line| line.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn results_come_in_input_order_and_a_bad_line_harms_no_other() {
    let project = Project::with_agent("command: 'read -r line; case $line in *slow*) sleep 0.3;; esac; echo 1'")
        .with("in.jsonl", "\u{feff}{\"n\": \"slow\"}\r\n\r\n{\"n\": \r\n[1]\r\n  \r\n{\"n\": 2}");
    let lines = project.run("run --each in.jsonl").says(2, "line 3: it is not a JSON object").lines();
    assert_eq!(column(&lines, "/line"), json!([1, 3, 4, 6]));
    assert_eq!(column(&lines, "/status"), json!(["COMPLETED", "INVALID", "INVALID", "COMPLETED"]));
    assert_eq!(column(&lines, "/context/n"), json!(["slow", null, null, 2]));
}

#[test]
fn a_line_is_known_by_its_content_and_which_repeat_it_is() {
    let project =
        Project::with_agent("command: 'cat >> calls'").with("in.jsonl", "{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":2}\n");
    let calls = || project.read("calls").lines().count();
    project.run("run --each in.jsonl").says(0, "2 completed, 0 reused");
    project.write("in.jsonl", "{\"new\":1}\n{\"b\": 2, \"a\": 1}\n{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":2}\n");
    project.run("run --each in.jsonl").says(0, "4 completed, 2 reused");
    assert_eq!(calls(), 4);
    let fresh = project.run("run --each in.jsonl --fresh").says(0, "0 reused").lines();
    assert_eq!((calls(), project.run("run --each in.jsonl").says(0, "4 reused").lines()), (8, fresh));
}

#[test]
fn faulted_lines_are_retried_only_on_request() {
    let project =
        Project::with_agent("command: 'grep -q good || test -e mended'").with("in.jsonl", "{\"good\":1}\n{}\n");
    project.run("run --each in.jsonl").says(1, "line 2, case");
    project.write("mended", "");
    project.run("run --each in.jsonl").says(1, "1 faulted, 2 reused");
    project.run("run --each in.jsonl --retry-faulted").says(0, "2 completed, 1 reused");
    project.run("run --each in.jsonl").says(0, "2 completed, 2 reused");
}

#[test]
fn a_waiting_case_frees_its_slot() {
    let project = Project::new("", APPROVAL).with("in.jsonl", &jsonl((0..5).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl --parallel 1").says(3, "5 waiting");
}

#[test]
fn bad_data_a_runaway_expression_and_an_endless_loop_each_stop_only_their_own_case() {
    let definition = "
spec:
  bindings:
    - {name: runaway, when: .runaway, forEach: '[repeat(1)]', capability: work}
    - {name: spin, when: .spin, repeat: true, signal: {n: '${ .n + 1 }'}}
    - {name: work, when: '.n != null and .spin != true', worker: {capability: work, input: '.n + 1', output: '{done: .}'}}
  doneWhen: .done != null";
    let lines = [json!({"runaway": true}), json!({"spin": true}), json!({"n": "text"}), json!({"n": 1})];
    let project =
        Project::with_agent("command: cat").with("cases/main.yaml", definition).with("in.jsonl", &jsonl(lines));
    let ran = project
        .run("run --each in.jsonl")
        .says(1, "limits.expressionSteps")
        .says(1, "out of budget")
        .says(1, "cannot be added");
    assert_eq!(column(&ran.lines(), "/status"), json!(["FAULTED", "FAULTED", "FAULTED", "COMPLETED"]));
}

const COSTLY: &str = r#"agents: [{name: ada, capabilities: [work], protocol: envelope, maxConcurrent: 1, command: [echo, '{"output": 1, "cost": 0.1}']}]"#;

#[test]
fn max_cost_pauses_a_batch_and_can_be_raised() {
    let project =
        Project::with_agent("").with("casehive.yaml", COSTLY).with("in.jsonl", &jsonl((0..8).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl --max-cost 0.3").says(3, "3 completed, 5 waiting, 0 reused, cost 0.3");
    project.run("run --each in.jsonl --max-cost 0.3").says(3, "3 completed, 5 waiting");
    project.run("run --each in.jsonl --max-cost 0.5").says(3, "5 completed, 3 waiting");
    project.run("run --each in.jsonl").says(0, "cost 0.8");
    assert_eq!(project.json("agent show ada")["cost"], 0.8);

    let paused = project.json("run --max-cost 0");
    assert_eq!(paused["waitingFor"][0]["kind"], "budget");
    project.run(&format!("case resume {} --max-cost 1", paused["id"].as_str().unwrap())).says(0, "COMPLETED");
}

#[test]
fn cost_per_day_pauses_the_project_until_it_is_raised() {
    let project = Project::with_agent("").with("casehive.yaml", &format!("budget: {{costPerDay: 0.2}}\n{COSTLY}"));
    assert_eq!([0; 2].map(|_| project.case(json!({}))["status"].clone()), ["COMPLETED"; 2]);
    let server = project.serve();
    let id = server.start(json!({}));
    assert!(server.settled(&id)["waitingFor"][0]["detail"].as_str().unwrap().contains("`costPerDay` is spent"));
    project.write("casehive.yaml", &format!("budget: {{costPerDay: 1}}\n{COSTLY}"));
    project.run("apply").says(0, "revision 2");
    server.await_status(&id, "COMPLETED");
}

use serde_json::{Value, json};

use crate::kit::{Caller, Mock, ONE_TASK, Project, Scripted, jsonl};

fn rivals(first: &str, second: &str) -> Project {
    let agents =
        format!("agents: [{{name: ada, capabilities: [work], {first}}}, {{name: bo, capabilities: [work], {second}}}]");
    Project::new(&agents, &ONE_TASK.replace("maxRerouteAttempts: 1", "maxRerouteAttempts: 3"))
}

fn standing(caller: &Caller, agent: &str) -> Value {
    caller.get(&format!("/agents/{agent}"))["capabilities"][0].clone()
}

#[test]
fn an_agent_that_fails_at_once_draws_no_traffic_from_a_slow_one() {
    let project = rivals("do: [{fail: {set: '${ error(\"no\") }'}}]", "command: 'sleep 0.02'")
        .with("in.jsonl", &jsonl((0..640).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl --parallel 64").says(0, "640 completed").says(0, "DEGRADED");
    let failed = project.json("agent show ada")["failed"].as_u64().unwrap();
    assert!((10..32).contains(&failed), "{failed}");
}

#[test]
fn evidence_survives_a_kill_is_each_tenant_s_own_and_starts_afresh_with_a_new_body() {
    let project = rivals("command: 'false'", "command: cat");
    let server = project.serve();
    project.run("--tenant other apply").says(0, "revision 1");
    let ids: Vec<_> =
        (0..100).map(|_| server.settled(&server.start(json!({})))["id"].as_str().unwrap().to_owned()).collect();
    let before = standing(&server, "ada");
    assert!(
        before["health"] == "DEGRADED" && before["violations"]["attestation-rate"].as_u64() >= Some(10),
        "{before}"
    );
    let routing = server.events(&ids[99], "TASK_DISPATCHED")[0]["routing"].clone();
    assert_eq!([&routing["candidates"][0]["health"], &routing["candidates"][1]["health"]], ["DEGRADED", "READY"]);
    project.run(&format!("case why {}", ids[99])).says(0, "ada DEGRADED");
    drop(server);

    let server = project.serve();
    assert_eq!(standing(&server, "ada"), before);
    assert_eq!(standing(&server.header("casehive-tenant", "other"), "ada")["health"], "READY");
    for (change, health) in [("command: 'false', timeout: 5s", "DEGRADED"), ("command: 'true'", "READY")] {
        project.write("casehive.yaml", &rivals(change, "command: cat").read("casehive.yaml"));
        project.run("apply").says(0, "in force");
        assert_eq!(standing(&server, "ada")["health"], health);
    }
}

#[test]
fn a_slow_agent_is_in_violation_and_time_in_a_queue_does_not_count() {
    let agent = |hint, command| {
        format!(
            "agents: [{{name: ada, capabilities: [{{name: work, latencyHint: {hint}}}], maxConcurrent: 1, command: '{command}'}}]"
        )
    };
    let health = |settings: String, lines: usize| {
        let project = Project::new(&settings, ONE_TASK).with("in.jsonl", &jsonl((0..lines).map(|n| json!({"n": n}))));
        project.run("run --each in.jsonl --parallel 64").says(0, "completed");
        project.json("agent show ada")["capabilities"][0]["health"].clone()
    };
    assert_eq!(health(agent("5ms", "sleep 0.02"), 12), "BEHAVIORAL_VIOLATION");
    assert_eq!(health(agent("400ms", "sleep 0.04"), 50), "READY");
}

#[test]
fn a_paused_agent_gets_nothing_until_it_is_resumed() {
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project = Project::with_agent(&format!("http: {{url: '{}'}}", service.url));
    project.run("apply").says(0, "revision 1");
    project.run("agent pause ada").says(0, "PAUSED");
    let first = project.case(json!({}));
    assert_eq!((&first["waitingFor"][0]["kind"], service.received().len()), (&json!("agent"), 0));
    project.run("agent resume ada").says(0, "1 case that lacked an agent");

    let server = project.serve();
    server.post("/agents/ada/pause", json!({})).is(200);
    let id = server.start(json!({}));
    assert_eq!(
        (&server.settled(&id)["status"], &standing(&server, "ada")["health"]),
        (&json!("WAITING"), &json!("UNAVAILABLE"))
    );
    server.post("/agents/ada/resume", json!({})).is(200);
    server.await_status(&id, "COMPLETED");
}

#[test]
fn feedback_on_a_case_reaches_the_agents_of_its_sub_cases() {
    let project = Project::with_agent("command: cat")
        .with("cases/parent.yaml", "spec: {bindings: [{name: b, subCase: {name: main}}], doneWhen: has(\"result\")}");
    let id = project.json("run parent")["id"].as_str().unwrap().to_owned();
    let trust = || project.json("agent show ada")["capabilities"][0]["trust"].as_f64().unwrap();
    let before = trust();
    project.run(&format!("case feedback {id} 0")).says(0, "COMPLETED");
    assert!(trust() < before - 0.2);
    project.run(&format!("case feedback {id} 2")).says(2, "from 0 to 1");
    project.run(&format!("case feedback {id} 1 --binding x")).says(2, "no binding `x`");
}

#[test]
fn a_case_recalls_the_most_similar_of_its_tenant_s_before_any_agent_works() {
    let definition = format!(
        "{ONE_TASK}\n  sla: 1h\n  cbr: {{features: {{size: .size, tags: .tags, kind: .kind}}, weights: {{size: 2}}, topK: 2, minSimilarity: 0.1}}"
    );
    let project = Project::with_agent("command: cat").with("cases/main.yaml", &definition);
    let earlier =
        [json!({"size": 100, "tags": ["a", "b"], "kind": "x"}), json!({"size": 25}), json!({"size": 1, "kind": "y"})]
            .map(|context| project.case(context));
    assert_eq!((&earlier[0]["context"]["cbrExperiences"], &earlier[0]["withinSla"]), (&json!([]), &json!(true)));
    let recalled =
        project.case(json!({"size": 50, "tags": ["b"], "kind": "x"}))["context"]["result"]["cbrExperiences"].clone();
    let seen: Vec<_> =
        recalled.as_array().unwrap().iter().map(|it| (&it["caseId"], it["similarity"].as_f64().unwrap())).collect();
    assert_eq!(seen, [(&earlier[0]["id"], 0.625), (&earlier[1]["id"], 0.25)]);
    assert_eq!((&recalled[0]["status"], &recalled[0]["tasks"][0]["agent"]), (&json!("COMPLETED"), &json!("ada")));
    assert_eq!(project.json("--tenant other run --input {\"size\":50}")["context"]["cbrExperiences"], json!([]));
    assert_eq!(project.case(json!({}))["context"]["cbrExperiences"], Value::Null);
    project.run("store verify").says(0, "ok");
}

#[test]
fn a_choice_among_many_agents_names_the_chosen_and_counts_the_rest() {
    let agent = |n| format!("{{name: a{n}, capabilities: [work], do: [{{s: {{set: {{}}}}}}]}}");
    let project = Project::new(&format!("agents: [{}]", (0..500).map(agent).collect::<Vec<_>>().join(",")), ONE_TASK);
    let server = project.serve();
    let dispatch = server.events(&server.start(json!({})), "TASK_DISPATCHED").remove(0);
    let candidates = dispatch["routing"]["candidates"].as_array().unwrap();
    assert_eq!((candidates.len(), &dispatch["routing"]["omitted"]), (20, &json!(480)));
    assert!(candidates.iter().any(|it| it["agent"] == dispatch["agent"]));
}

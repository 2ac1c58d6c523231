use casehive_expr::Json;
use serde_json::{Value, json};

use crate::kit::{APPROVAL, ONE_TASK, Project, eventually, jsonl};

/// `ada` fails on any input with `bad` in it.
fn picky() -> Project {
    Project::with_agent("command: 'grep -v bad'")
}

fn run(project: &Project, good: usize, bad: usize) {
    project.write("in.jsonl", &jsonl((0..good + bad).map(|n| json!({"it": if n < good { "good" } else { "bad" }}))));
    project.run("run main --each in.jsonl --fresh").says(i32::from(bad > 0), "Health");
}

pub fn area<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["areas"].as_array().unwrap().iter().find(|area| area["id"] == id).unwrap()
}

#[test]
fn a_new_project_is_absent_everywhere_and_is_told_what_to_do() {
    let project = picky();
    let health = project.json("health");
    let areas = health["areas"].as_array().unwrap();
    assert!(areas.len() == 10 && areas.iter().all(|area| area["position"] == "ABSENT" && area["score"] == 0.5));
    assert_eq!((&health["score"], &health["resultScore"]), (&Value::Null, &Value::Null));
    project.run("health").says(0, "there is no data yet");
    project.run("readiness").says(1, "L0_INERT").says(1, "1. run cases to their end");
    project.run("health --definition mian").says(2, "did you mean `main`");
    assert!(!project.serve().send("GET", "//metrics", "").text.contains("health_score"));
}

#[test]
fn faults_lower_stability_and_are_blamed_by_tenant_and_definition() {
    let project = picky().with("cases/other.yaml", ONE_TASK);
    run(&project, 5, 0);
    assert!(!project.run("health").says(0, "Health 1.00").stdout.contains(['\x1b', '!']));
    run(&project, 0, 5);
    let health = project.json("health");
    let stability = area(&health, "stability");
    assert_eq!(
        [&stability["score"], &stability["samples"], &stability["position"]],
        [&json!(0.5), &json!(10), &json!("AT_PARITY")]
    );
    assert_eq!(stability["blame"], json!([{"definition": "main", "agent": "ada", "cause": "error", "count": 5}]));
    assert!(stability["interval"][0].as_f64() < Some(0.3) && stability["interval"][1].as_f64() > Some(0.7));
    assert_eq!(health["resultScore"], 0.75);
    project.run("health").says(0, "ada failed 5× in main");

    project.run("run other").says(0, "COMPLETED");
    project.run("--tenant two run main").says(0, "COMPLETED");
    for scope in ["health --definition other", "--tenant two health"] {
        assert_eq!(project.json(scope)["score"], 1.0);
    }
    assert_eq!(area(&project.json("health --definition main"), "stability")["score"], 0.5);
}

#[test]
fn four_violations_give_a_safety_of_a_fifth_and_a_person_s_no_is_none() {
    let looping = "spec: {budget: {tasks: 3}, bindings: [{name: b, repeat: true, signal: {n: '${ $firing }'}}]}";
    let refusal =
        APPROVAL.replace("doneWhen: .approval.outcome == \"APPROVED\"", "completion: {failure: .approval != null}");
    let project = Project::new("", looping).with("cases/ask.yaml", &refusal);
    (0..4).for_each(|_| drop(project.run("run main").says(1, "out of budget")));
    let id = project.json("run ask")["id"].as_str().unwrap().to_owned();
    project.run(&format!("inbox resolve {id} REJECTED")).says(0, "FAULTED");
    let health = project.json("health");
    assert_eq!((&area(&health, "safety")["score"], &area(&health, "safety")["samples"]), (&json!(0.2), &json!(5)));
}

#[test]
fn each_sensor_counts_its_own_events_and_waiting_is_not_working() {
    let parent = "spec:
  sla: 1ms
  cbr: {features: {kind: .kind}}
  bindings: [{name: child, when: .go, subCase: {name: main}}]
  goals: [{name: a, condition: .go}, {name: b, condition: .result != null}, {name: c, condition: 'false'}]
  completion: {success: {allOf: [a], anyOf: [b, c]}}";
    let project = Project::with_agent("command: 'sleep 0.01'").with("cases/parent.yaml", parent);
    for _ in 0..2 {
        let id = project.json("run parent --input {\"kind\":1}")["id"].as_str().unwrap().to_owned();
        project.run(&format!("case signal {id} go true")).says(0, "COMPLETED");
    }
    let health = project.json("health --definition parent");
    for (id, score, samples) in [
        ("performance", 0.0, 2),
        ("perception", 0.55, 2),
        ("cognitive-reasoning", 1.0, 4),
        ("cognitive-memory", 0.75, 2),
    ] {
        assert_eq!(
            (&area(&health, id)["score"], &area(&health, id)["samples"]),
            (&json!(score), &json!(samples)),
            "{id}"
        );
    }
    assert_eq!(area(&project.json("health"), "integration")["samples"], 2);
}

#[test]
fn observations_feed_ratios_and_declared_areas_and_history_survives_a_restart() {
    let project = Project::new("health: {areas: [{id: ci, weight: 0.37}]}\nevolution: {interval: 100ms}", ONE_TASK);
    let server = project.serve();
    let observe =
        |area: &str, good, bad| server.post(&format!("/areas/{area}/observations"), json!({"good": good, "bad": bad}));
    ["stability", "execution", "performance"].iter().for_each(|area| drop(observe(area, 9, 1).is(200)));
    assert_eq!(server.get("/health")["score"], 0.9);
    assert_eq!(
        [observe("safety", 1, 0), observe("ci", 0, 0), observe("cd", 1, 0)].map(|it| it.status),
        [422, 422, 404]
    );
    project.run("observe ci --good 1 --bad 1").says(0, "AT_PARITY");
    assert_eq!((&server.get("/health")["score"], &server.get("/health")["resultScore"]), (&json!(0.7), &json!(0.9)));
    assert!(
        server
            .send("GET", "//metrics", "")
            .text
            .contains("casehive_health_area_score{tenant=\"default\",area=\"ci\"} 0.5")
    );
    eventually("a point is kept", || server.all("/health/history").last().is_some_and(|point| point["score"] == 0.7));
    let history = server.all("/health/history");
    drop(server);
    assert!(project.serve().all("/health/history").starts_with(&history));
}

#[test]
fn a_bad_day_leaves_the_window_unless_the_project_is_too_quiet_to_tell() {
    let project = picky();
    project.write("casehive.yaml", &(project.read("casehive.yaml") + "\nhealth: {window: 1s, minSamples: 5}"));
    run(&project, 0, 6);
    eventually("the faults are out of the window", || project.json("health --window 3s")["score"].is_null());
    let stability = || area(&project.json("health"), "stability").clone();
    assert_eq!((&stability()["score"], &stability()["samples"]), (&json!(0.0), &json!(6)));
    eventually("the score recovers", || {
        run(&project, 5, 0);
        stability()["score"] == 1.0
    });
}

/// Merges the YAML of each hint into casehive.yaml, whose `evolution` is on its last line.
fn follow(project: &Project, evolution: &mut Value, target: &str) {
    for step in project.json(&format!("readiness --target {target}"))["nextSteps"].as_array().unwrap() {
        let Some(hint) = step.as_str().unwrap().strip_prefix("merge `") else { continue };
        let hint: Json = serde_saphyr::from_str(hint.split('`').next().unwrap()).unwrap();
        *evolution = Json::from(evolution.take()).merged(&hint["evolution"]).to_value();
    }
    project.write("casehive.yaml", &format!("{}\nevolution: {evolution}", picky().read("casehive.yaml")));
}

#[test]
fn the_lowest_started_area_sets_the_level_and_the_hints_raise_it() {
    let (project, mut evolution) =
        (picky(), json!({"areas": {"performance": {"sources": []}, "safety": {"maxLevel": "L2"}}}));
    follow(&project, &mut evolution, "L3");
    project.run("check").says(0, "allow L3");
    assert_eq!(project.json("readiness")["projectLevel"], "L0_INERT");

    run(&project, 3, 0);
    let report = project.json("readiness --target l2");
    let levels = ["stability", "performance", "cognitive-memory"].map(|id| area(&report, id)["level"].clone());
    assert_eq!((levels, &report["passed"]), (["L2_PROPOSE", "L1_OBSERVE", "L0_INERT"].map(Value::from), &json!(false)));
    project.run("readiness --target L2").says(1, "L1_OBSERVE");
    follow(&project, &mut evolution, "L2");
    project.run("readiness --target L2").says(0, "L2_PROPOSE");
    follow(&project, &mut evolution, "L3");
    project.run("readiness --target L3").says(1, "until there are 30 samples");
    run(&project, 27, 0);
    project.run("readiness --target L3").says(0, "L3_AUTONOMOUS");
}

//! The operator's own patches: their trials, and what lies over the files afterwards.

use serde_json::{Value, json};

use crate::evolution::{load, status, tick};
use crate::kit::{Caller, Project, eventually};

/// Its agent answers 1.
fn project() -> Project {
    Project::with_agent("do: [{it: {set: '${ 1 }'}}]")
}

fn propose(server: &Caller, answer: &str, trial: Value) -> Value {
    let (patch, mut trial) = (json!({"do": [{"it": {"set": format!("${{ {answer} }}")}}]}), trial);
    trial["share"] = 0.5.into();
    server.post("/improvements", json!({"target": "agents/ada", "patch": patch, "trial": trial})).is(201)
}

fn until(server: &Caller, id: &str, end: &str) -> Value {
    eventually(end, || {
        load(server, 10, |_| json!({}));
        status(server, id) == end
    });
    server.get(&format!("/improvements/{id}"))
}

fn answer(server: &Caller) -> Value {
    load(server, 1, |_| json!({}))[0]["context"]["result"].clone()
}

#[test]
fn two_patches_on_one_target_run_in_turn_and_a_bad_one_does_not_demote_its_agent() {
    let project = project();
    let server = project.serve();
    assert_eq!(propose(&server, "error(\"broken\")", json!({}))["status"], "TRIAL");
    assert_eq!(
        propose(&server, "2", json!({"metric": ".context.result == 2"}))["reason"],
        "it overlaps imp-1, which is running"
    );
    let bad = until(&server, "imp-1", "REVERTED");
    assert_eq!([&bad["trial"]["trial"]["mean"], &bad["trial"]["control"]["mean"]], [0.0, 1.0]);
    assert_eq!(server.get("/agents/ada")["capabilities"][0]["violations"]["attestation-rate"], 0);
    let good = until(&server, "imp-2", "KEPT");
    assert!(good["startedAt"].as_str() >= bad["endedAt"].as_str() && answer(&server) == 2);
    project.run("improve revert 2").says(0, "REVERTED");
    assert_eq!(answer(&server), 1);
}

#[test]
fn a_fall_in_stability_reverts_whatever_else_improved() {
    let project = project();
    let server = project.serve();
    propose(&server, "error(\"broken\")", json!({"metric": ".status == \"FAULTED\""}));
    assert_eq!(until(&server, "imp-1", "REVERTED")["trial"]["verdict"], "LESS_STABLE");
}

#[test]
fn a_kept_patch_is_not_blamed_for_the_harm_of_a_later_trial() {
    let project = project();
    let server = project.serve();
    load(&server, 100, |_| json!({}));
    propose(&server, "2", json!({"metric": ".context.result == 2"}));
    until(&server, "imp-1", "KEPT");
    propose(&server, "error(\"broken\")", json!({}));
    until(&server, "imp-2", "REVERTED");
    tick(&server);
    assert_eq!((status(&server, "imp-1"), answer(&server)), (json!("KEPT"), json!(2)));
}

#[test]
fn kill_9_in_mid_trial_loses_neither_the_trial_nor_its_counts_and_no_worse_is_kept() {
    let project = project();
    let server = project.serve();
    propose(&server, "2", json!({"maxCases": 80}));
    let patched = load(&server, 60, |_| json!({})).iter().filter(|case| case["context"]["result"] == 2).count();
    drop(server);
    let server = project.serve();
    let arms = || {
        ["trial", "control"]
            .map(|arm| server.get("/improvements/imp-1")["trial"][arm]["cases"].as_u64().unwrap() as usize)
    };
    eventually("every case is counted", || arms() == [patched, 60 - patched]);
    assert!(until(&server, "imp-1", "KEPT")["reason"].as_str().unwrap().contains("a fall of 0.05 is ruled out"));
    project.run("store verify").says(0, "ok");
}

#[test]
fn an_inconclusive_patch_goes_to_the_inbox_and_when_the_user_changes_its_field_the_user_wins() {
    let project = project();
    let server = project.serve();
    propose(&server, "2", json!({"maxCases": 5}));
    until(&server, "imp-1", "AWAITING_APPROVAL");
    assert_eq!(answer(&server), 1);
    server.post("/inbox/imp-1-keep/resolve", json!({"outcome": "APPROVED"})).is(200);
    let files = project.read("casehive.yaml");
    for (edited, wanted) in [
        (files.replace("name: ada", "name: ada, timeout: 9s"), 2),
        (files.replace("${ 1 }", "${ 3 }"), 3),
        (files.clone(), 1),
    ] {
        project.write("casehive.yaml", &edited);
        project.run("apply").says(0, "revision");
        assert_eq!(answer(&server), wanted);
    }
    project.run("improve export").says(0, "no kept patch");
}

#[test]
fn feedback_counts_only_scored_cases_and_a_kept_patch_that_then_does_harm_is_taken_back() {
    let project = project();
    let server = project.serve();
    load(&server, 50, |_| json!({}));
    propose(&server, "if .later then error(\"broken\") else 2 end", json!({"metric": "feedback"}));
    load(&server, 30, |_| json!({}));
    assert_eq!(server.get("/improvements/imp-1")["trial"]["pairs"], 0);
    eventually("it is kept", || {
        let case = load(&server, 1, |_| json!({})).remove(0);
        let score = if case["context"]["result"] == 2 { 0.9 } else { 0.6 };
        server.post(&format!("/cases/{}/feedback", case["id"].as_str().unwrap()), json!({"score": score})).is(200);
        status(&server, "imp-1") == "KEPT"
    });
    load(&server, 10, |_| json!({"later": true}));
    tick(&server);
    assert_eq!((status(&server, "imp-1"), answer(&server)), (json!("REVERTED"), json!(1)));
}

#[test]
fn a_case_that_gives_no_result_in_time_has_failed() {
    let project = Project::with_agent("command: cat, maxConcurrent: 100");
    let server = project.serve();
    let patch = json!({"command": "sleep 600", "timeout": "1h"});
    server
        .post(
            "/improvements",
            json!({"target": "agents/ada", "patch": patch, "trial": {"share": 0.5, "resultWithin": "2s"}}),
        )
        .is(201);
    (0..40).for_each(|_| drop(server.start(json!({}))));
    eventually("it is reverted", || status(&server, "imp-1") == "REVERTED");
}

#[test]
fn a_patch_that_cannot_be_made_is_refused_with_its_cause() {
    let project = project();
    for (arguments, cause) in [
        (r#"agents/adda {"timeout":"1s"}"#, "did you mean `ada`?"),
        (r#"agents/ada {"timeot":"1s"}"#, "did you mean `timeout`?"),
        (r#"agents/ada {"timeout":"soon"}"#, "not a duration"),
        ("agents/ada {}", "changes nothing"),
        ("agents/ada [1]", "a patch is a JSON object"),
        (r#"agents/ada {"timeout":"1s"} --trial {"share":2}"#, "at most 0.95"),
        (r#"agents/ada {"timeout":"1s"} --trial {"metric":".a["}"#, "bad jq"),
        (r#"agents/ada {"timeout":"1s"} --area speed"#, "no area"),
    ] {
        project.run(&format!("improve propose {arguments}")).says(2, cause);
    }
    project.run("improve list").says(0, "there are no improvements");
}

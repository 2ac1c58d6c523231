//! Remote agents.

use std::time::Duration;

use serde_json::{Value, json};

use crate::kit::{Caller, Project, assert_faulted, eventually};

/// Gives the task, and the path of its attempt.
fn take(agent: &Caller) -> (Value, String) {
    let task = agent.post("/agents/ada/poll?wait=60s", json!({})).is(200);
    (task.clone(), format!("/attempts/{}", task["token"].as_str().unwrap()))
}

#[test]
fn a_task_waits_for_a_poller_and_stays_with_it_while_it_heartbeats() {
    let project = Project::with_agent("lease: 2s");
    let server = project.serve();
    let (id, ada) = (server.start(json!({"n": 1})), server.grant("ada", "agent", &[]));
    assert_eq!(server.settled(&id)["waitingFor"][0]["detail"], "`ada` to become available for `work`");
    let (task, attempt) = take(&ada);
    assert_eq!(
        [&task["input"], &task["task"]["caseId"], &task["leaseMs"]],
        [&json!({"n": 1}), &json!(id), &json!(2000)]
    );
    for _ in 0..25 {
        std::thread::sleep(Duration::from_millis(200));
        ada.post(&format!("{attempt}/heartbeat"), json!({})).is(200);
    }
    server.grant("bo", "agent", &[]).post(&format!("{attempt}/reply"), json!({"output": 0})).is(404);
    ada.post(&format!("{attempt}/reply"), json!({"output": 1, "fail": "both"})).is(422);
    ada.post(&format!("{attempt}/reply"), json!({"output": 2, "cost": 0.5})).is(200);
    ada.post(&format!("{attempt}/reply"), json!({"output": 3})).is(409);
    let case = server.get(&format!("/cases/{id}"));
    assert_eq!([&case["context"]["result"], &case["cost"]], [&json!(2), &json!(0.5)]);
    assert_eq!(ada.post("/agents/ada/poll?wait=1ms", json!({})).is(200)["token"], Value::Null);
    ada.post("/agents/bo/poll", json!({})).is(403);
}

#[test]
fn an_agent_that_dies_loses_its_task_and_its_late_reply_changes_nothing() {
    let project = Project::with_agent("lease: 1s, retries: {maxAttempts: 2}");
    let server = project.serve();
    let id = server.start(json!({}));
    let ((first, lost), (second, attempt)) = (take(&server), take(&server));
    assert_eq!((&first["task"]["key"], &second["task"]["attempt"]), (&second["task"]["key"], &json!(2)));
    assert_eq!(second["task"]["lastFailure"], "it sent no heartbeat within its lease of 1s");
    server.post(&format!("{attempt}/reply"), json!({"decline": "no"})).is(200);
    server.post(&format!("{lost}/heartbeat"), json!({})).is(409);
    server.post(&format!("{lost}/reply"), json!({"output": "late"})).is(409);
    assert_faulted(&server.settled(&id), "ada declined: no");
}

#[test]
fn a_task_survives_a_restart_whether_or_not_its_agent_still_holds_it() {
    let project = Project::with_agent("lease: 3s");
    let server = project.serve();
    let ids = [0, 1].map(|n| server.start(json!({"n": n})));
    let ((_, held), (forgotten, _)) = (take(&server), take(&server));
    drop(server);
    let server = project.serve();
    server.post(&format!("{held}/heartbeat"), json!({})).is(200);
    server.post(&format!("{held}/reply"), json!({"output": 1})).is(200);
    let (again, attempt) = take(&server);
    assert_eq!((&again["task"]["key"], &again["task"]["attempt"]), (&forgotten["task"]["key"], &json!(1)));
    server.post(&format!("{attempt}/reply"), json!({"output": 1})).is(200);
    assert!(
        ids.iter()
            .all(|id| server.events(id, "TASK_COMPLETED").len() == 1 && server.events(id, "TASK_EXPIRED").is_empty())
    );
}

#[test]
fn a_case_is_waiting_again_when_its_only_agent_stops_polling() {
    let project = Project::with_agent("");
    let server = project.serve();
    let id = server.start(json!({}));
    server.post(&format!("{}/reply", take(&server).1), json!({"busy": "100ms"})).is(200);
    server.await_status(&id, "WAITING");
    eventually("it is unavailable", || server.get("/agents/ada")["available"] == false);
    assert_eq!(take(&server).0["task"]["attempt"], 1);
}

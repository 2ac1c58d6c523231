//! Stores that a release made, with work of every kind under way. `tests/released/make.py` makes them.

use serde_json::json;

use super::fixture;
use crate::evolution::{load, status};
use crate::kit::{Database, Project, eventually};

const MENDED_PROJECT: &str = "
agents: [{name: paused, capabilities: [vote]}, {name: voter, capabilities: [vote]}]
groups: [{name: crew, topology: swarm, quorum: 2, members: [paused, voter]}]";
const MENDED_OPEN: &str = "
spec:
  bindings:
    - {name: get, forEach: '[1, 2]', worker: {capability: fetch, input: $item, output: '{got: .}'}}
    - {name: vote, group: crew, worker: {capability: vote, input: '1', output: '{vote: .}'}}
    - {name: child, subCase: {name: child, inputMapping: '{}', outputMapping: '{child: .outcome}'}}
  doneWhen: .got and .vote and .child";

pub fn released_sqlite() -> Project {
    let project = Project::empty().with(".casehive/.gitignore", "");
    std::fs::copy(fixture("store.db"), project.path(".casehive/casehive.db")).unwrap();
    project
}

#[test]
fn the_sqlite_store_of_0_1_opens_whole_and_all_that_is_open_in_it_can_be_finished() {
    finish(&released_sqlite(), "agent.token");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_postgres_store_of_0_1_opens_whole_and_all_that_is_open_in_it_can_be_finished() {
    let database = Database::new();
    std::fs::copy(fixture("postgres/store.sql"), database.folder.path().join("store.sql")).unwrap();
    assert!(database.run("psql", &["--set", "ON_ERROR_STOP=1", "--file", "store.sql", &database.url]));
    finish(&Project::empty().env("CASEHIVE_DATABASE", &database.url), "postgres/agent.token");
}

#[test]
fn the_cases_of_0_1_can_be_upgraded_and_rerun_and_show_their_attempts() {
    let project = released_sqlite().with("casehive.yaml", MENDED_PROJECT).with("cases/open.yaml", MENDED_OPEN);
    project
        .write("cases/main.yaml", "spec: {bindings: [{name: b, signal: {result: mended}}], doneWhen: .result != null}");
    let newest =
        |name: &str| project.json(&format!("case list --name {name}"))["items"][0]["id"].as_str().unwrap().to_owned();
    let (ended, open) = (newest("main"), newest("open"));
    assert_eq!(project.json(&format!("case attempts {ended}"))["items"][0]["input"], 1);
    project
        .run("apply")
        .says(0, "6 of them would be stranded")
        .says(0, "`fetch` is at work")
        .says(0, "no definition `child`");

    project.run("case upgrade --name open --rename fetch=get").says(0, "3 done, 0 refused");
    let why = project.json(&format!("case why {open}"));
    assert_eq!([&why["bindings"][0]["name"], &why["bindings"][0]["firings"]], [&json!("get"), &json!(1)]);
    assert_eq!(project.json(&format!("case show {open}"))["revision"], 2);
    assert_eq!(project.json(&format!("case rerun {ended} --from b"))["context"]["result"], "mended");
    project.run("store verify").says(0, "ok");
}

pub fn finish(project: &Project, agent_token: &str) {
    project.run("store verify").says(0, "ok");
    let server = project.serve();
    let open: Vec<_> =
        server.all("/cases?name=open").iter().map(|case| case["id"].as_str().unwrap().to_owned()).collect();
    assert_eq!((open.len(), &server.get("/groups/crew")["topology"]), (3, &json!("mesh")));
    let first = server.get(&format!("/cases/{}", open[0]));
    let found = format!(
        "/cases?q={}&revision={}&since={}",
        &open[0][3..],
        first["revision"],
        first["startedAt"].as_str().unwrap()
    );
    assert_eq!(server.all(&found)[0]["id"], open[0]);
    assert_eq!([status(&server, "imp-1"), status(&server, "imp-2")], ["KEPT", "TRIAL"]);
    assert_eq!(server.get("/improvements/imp-2")["trial"]["pairs"], 3);

    let worker = server.with_token(std::fs::read_to_string(fixture(agent_token)).unwrap().trim());
    server.post("/agents/paused/resume", json!({})).is(200);
    eventually("the open cases complete", || {
        if let Some(token) = worker.post("/agents/remote/poll?wait=250ms", json!({})).is(200)["token"].as_str() {
            worker.post(&format!("/attempts/{token}/reply"), json!({"output": 1})).is(200);
        }
        for entry in server.all("/inbox") {
            server
                .post(&format!("/inbox/{}/resolve", entry["id"].as_str().unwrap()), json!({"outcome": "APPROVED"}))
                .is(200);
        }
        open.iter().all(|id| server.get(&format!("/cases/{id}"))["status"] == "COMPLETED")
    });
    eventually("the trial ends", || !load(&server, 4, |_| json!({})).is_empty() && status(&server, "imp-2") == "KEPT");
    assert_eq!(load(&server, 1, |_| json!({}))[0]["context"]["result"], 3);
    project.run("store verify").says(0, "ok");
}

//! Stores that earlier versions made. Every later version must open each and finish what is under way in it, so nothing
//! under `tests/released` is ever changed: a new format adds a folder.

use serde_json::json;

use crate::evolution::{load, status};
use crate::kit::{Project, eventually, repository};

#[test]
fn the_store_of_0_1_opens_whole_and_all_that_is_open_in_it_can_be_finished() {
    let project = Project::empty().with(".casehive/.gitignore", "");
    std::fs::copy(
        repository().join("crates/casehive/tests/released/0.1/store.db"),
        project.path(".casehive/casehive.db"),
    )
    .unwrap();
    project.run("store verify").says(0, "ok");
    let server = project.serve();
    let open: Vec<_> =
        server.all("/cases?name=open").iter().map(|case| case["id"].as_str().unwrap().to_owned()).collect();
    assert_eq!((open.len(), &server.get("/groups/crew")["topology"]), (3, &json!("mesh")));
    assert_eq!([status(&server, "imp-1"), status(&server, "imp-2")], ["KEPT", "TRIAL"]);
    assert_eq!(server.get("/improvements/imp-2")["trial"]["pairs"], 3);

    let worker = server.with_token(
        std::fs::read_to_string(repository().join("crates/casehive/tests/released/0.1/agent.token")).unwrap().trim(),
    );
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

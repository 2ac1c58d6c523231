//! Whatever ends can be pruned, and nothing else is.

use std::time::Duration;

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Caller, Database, Mock, ONE_TASK, Project, Scripted, eventually};

const AGENTS: &str = "agents: [{name: ada, capabilities: [work], do: [{it: {set: '${ 1 }'}}]}]\n";
const MESH: &str = "groups: [{name: crew, topology: mesh, members: [ada]}]";

/// Checks that a dry run foretells it, and that the store is sound afterwards.
fn prune(server: &Caller) -> Value {
    std::thread::sleep(Duration::from_millis(5));
    let mut foretold = server.post("/store/prune", json!({"olderThan": "1ms", "dryRun": true})).is(200);
    let pruned = server.post("/store/prune", json!({"olderThan": "1ms"})).is(200);
    foretold["dryRun"] = false.into();
    assert_eq!(foretold, pruned);
    assert_eq!(server.post("/store/verify", json!({})).is(200)["faults"], json!([]));
    pruned
}

fn feed(server: &Caller) -> String {
    server.get("/events?after=0&limit=1000").to_string()
}

fn messages_go_with_their_cases_and_then_the_group(project: Project) {
    let project = project.with("casehive.yaml", &format!("{AGENTS}{MESH}")).with("cases/main.yaml", APPROVAL);
    let server = project.serve();
    let [ended, open] = [(); 2].map(|()| server.start(json!({})));
    let path = "/channels/crew:group/messages";
    for case in [Some(&ended), Some(&open), None, Some(&open), Some(&ended)] {
        server.post(path, json!({"body": "hello", "caseId": case})).is(201);
    }
    server.post(&format!("/cases/{ended}/cancel"), json!({})).is(200);
    assert_eq!(server.post("/store/prune", json!({"olderThan": "1h"})).is(200)["messages"], 0);

    assert_eq!(prune(&server)["messages"], 3);
    server.post(path, json!({"body": "later", "caseId": open})).is(201);
    let places: Vec<_> = server.all(&format!("{path}?limit=1")).iter().map(|it| it["seq"].clone()).collect();
    assert_eq!(places, [2, 4, 6]);
    assert!(!feed(&server).contains(&ended));

    project.write("casehive.yaml", AGENTS);
    project.run("apply").says(0, "");
    assert_eq!(prune(&server)["groups"], 0, "its channel still has messages");
    server.post(&format!("/cases/{open}/cancel"), json!({})).is(200);
    assert_eq!(prune(&server)["groups"], 1);
    server.send("GET", "/groups/crew", "").is(404);
    server.send("GET", path, "").is(404);
    assert!(!feed(&server).contains("GROUP_FORMED"));

    project.write("casehive.yaml", &format!("{AGENTS}{MESH}"));
    project.run("apply").says(0, "");
    drop(server);
    assert_eq!(project.serve().all(path), [Value::Null; 0]);
}

#[test]
fn messages_go_with_their_cases_and_a_dissolved_group_with_its_last_message() {
    messages_go_with_their_cases_and_then_the_group(Project::empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn messages_and_groups_go_in_postgresql_too() {
    let database = Database::new();
    messages_go_with_their_cases_and_then_the_group(Project::empty().env("CASEHIVE_DATABASE", &database.url));
}

#[test]
fn a_child_that_is_not_awaited_goes_while_its_parent_is_open() {
    let parent = "spec:
  bindings:
    - {name: awaited, subCase: {name: child, outputMapping: '{}'}}
    - {name: loose, forEach: '[1, 2]', subCase: {name: child, waitForCompletion: false}}";
    let project = Project::new(AGENTS, parent).with("cases/child.yaml", ONE_TASK);
    let server = project.serve();
    let id = server.start(json!({}));
    eventually("the children end", || server.all("/cases?status=COMPLETED").len() == 3);

    assert_eq!(prune(&server)["cases"], 2);
    project.run(&format!("case show {id}")).says(0, "WAITING");
    assert_eq!(server.send("GET", &format!("//cases/{id}"), "").status, 200);
    server.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    assert_eq!(prune(&server)["cases"], 2);
    assert_eq!(server.all("/cases"), [Value::Null; 0]);
}

#[test]
fn an_improvement_that_came_to_nothing_goes_and_its_number_is_not_used_again() {
    let project = Project::new(AGENTS, ONE_TASK);
    let propose = |server: &Caller, answer: u8| {
        let patch = json!({"do": [{"it": {"set": format!("${{ {answer} }}")}}]});
        server.post("/improvements", json!({"target": "agents/ada", "patch": patch})).is(201)["id"].clone()
    };
    let server = project.serve();
    propose(&server, 2);
    project.run("improve revert 1").says(0, "REVERTED");
    propose(&server, 3);
    eventually("the first trial has closed", || feed(&server).contains("TRIAL_CLOSED"));

    assert_eq!(prune(&server)["improvements"], 1);
    assert_eq!(feed(&server).matches("TRIAL_BEGAN").count(), 1);
    drop(server);
    let server = project.serve();
    server.send("GET", "/improvements/imp-1", "").is(404);
    assert_eq!(server.get("/improvements/imp-2")["status"], "TRIAL");
    assert_eq!(propose(&server, 4), "imp-3");
    assert_eq!(server.all("/improvements?limit=1").len(), 2);
}

#[test]
fn a_cost_cap_goes_only_when_it_can_limit_nothing() {
    let service = Mock::answering(vec![Scripted::new(200, json!({"output": 1, "cost": 1}))]);
    let project = Project::with_agent(&format!("protocol: envelope, http: {{url: '{}'}}", service.url));
    let server = project.serve();
    let set = |cap: &str, limit: Value| server.send("PUT", &format!("/cost-caps/{cap}"), limit.to_string()).is(200);
    let run =
        |cap: &str| server.post("/cases?wait=60s", json!({"name": "main", "costCap": cap})).is(201)["status"].clone();
    for (cap, temporary) in [("standing", false), ("lifted", false), ("done", true), ("holding", true)] {
        set(cap, json!({"maxCost": 1, "temporary": temporary}));
        assert_eq!(run(cap), "COMPLETED");
    }
    set("lifted", json!({"maxCost": null}));
    assert_eq!(run("holding"), "WAITING");

    assert_eq!(prune(&server)["costCaps"], 2);
    assert_eq!(["standing", "holding", "done"].map(run), ["WAITING", "WAITING", "COMPLETED"]);
    assert_eq!(set("lifted", json!({"maxCost": 5}))["cost"], 0.0);
}

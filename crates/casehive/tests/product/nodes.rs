//! Several nodes on one PostgreSQL.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::evolution::{load, status};
use crate::kit::{APPROVAL, Caller, Database, Mock, ONE_TASK, Project, RUNTIME, Scripted, Server, eventually};

/// The nodes start together.
pub fn cluster<const N: usize>(project: Project) -> (Database, Project, [Server; N]) {
    let database = Database::new();
    let project = project.env("CASEHIVE_DATABASE", &database.url).env("CASEHIVE_TOKEN", "shared");
    let nodes =
        std::thread::scope(|scope| [(); N].map(|()| scope.spawn(|| project.serve())).map(|node| node.join().unwrap()));
    (database, project, nodes)
}

/// Reads the feed from its beginning, and from where it was whenever the connection ends.
fn follow(node: &Caller) -> Arc<Mutex<Vec<Value>>> {
    let (node, events) = (node.clone(), Arc::new(Mutex::new(Vec::<Value>::new())));
    let heard = Arc::downgrade(&events);
    RUNTIME.spawn(async move {
        while let Some(last) = heard
            .upgrade()
            .map(|it| it.lock().unwrap().last().map_or("0".into(), |it| it["id"].as_str().unwrap().to_owned()))
        {
            let (mut response, mut text) =
                (node.header("last-event-id", &last).request("GET", "/stream").send().await, Vec::new());
            while let (Ok(response), Some(heard)) = (&mut response, heard.upgrade())
                && let Ok(Some(chunk)) = response.chunk().await
            {
                text.extend(chunk);
                let whole: Vec<_> = text.drain(..text.iter().rposition(|byte| *byte == b'\n').unwrap_or(0)).collect();
                let data = str::from_utf8(&whole).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
                heard.lock().unwrap().extend(data.map(|json| serde_json::from_str::<Value>(json).unwrap()));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
    events
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_kill_a_freeze_and_a_restart_of_the_database_under_load_lose_nothing_and_double_nothing() {
    let definition = "spec:
  bindings:
    - {name: one, worker: {capability: work, input: '{hold}', output: '{one: .}'}}
    - {name: timer, on: {schedule: {every: 200ms}}, signal: {rang: true}}
    - {name: child, when: .one != null, subCase: {name: child, inputMapping: '{}', outputMapping: '{two: .result}'}}
  doneWhen: .two != null and .rang";
    // The first attempt of a case with `hold` is not answered until the test says so.
    let held = Mutex::new(BTreeSet::new());
    let service = Mock::new(move |request, n| {
        let is_first = !request.body["hold"].is_null() && held.lock().unwrap().insert(request.body.to_string());
        if is_first { Scripted::new(200, json!("late")).held() } else { Scripted::new(200, n) }
    });
    let project = Project::with_agent(&format!("maxConcurrent: 64, http: {{url: '{}'}}", service.url));
    let (database, project, [killed, frozen, steady]) =
        cluster(project.with("cases/main.yaml", definition).with("cases/child.yaml", ONE_TASK));
    let (feed, acknowledged, refused, is_over) =
        (follow(&steady), Mutex::new(Vec::new()), Mutex::new(0), AtomicBool::new(false));
    let hold = |node: &Caller, name: &str| {
        let id = node.start(json!({"hold": name}));
        eventually("it is in flight", || service.received().iter().any(|it| it.body["hold"] == name));
        acknowledged.lock().unwrap().push(id.clone());
        id
    };
    let go_on = |node: usize| {
        let before = acknowledged.lock().unwrap().len();
        eventually("more are acknowledged", || acknowledged.lock().unwrap().len() >= before + 10 * node);
    };
    let callers = [&killed, &frozen, &steady].map(|node| Caller::clone(node));
    let taken_over = std::thread::scope(|scope| {
        for node in callers.iter().chain(&callers) {
            scope.spawn(|| {
                for _ in (0..1500).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    match node.try_send("POST", "/cases", json!({"name": "main"}).to_string()) {
                        Ok(answer) if answer.status == 201 => {
                            acknowledged.lock().unwrap().push(answer.body["id"].as_str().unwrap().into())
                        }
                        _ => *refused.lock().unwrap() += 1,
                    }
                    std::thread::sleep(Duration::from_millis(80));
                }
            });
        }
        go_on(3);
        let orphans = [hold(&killed, "killed"), hold(&frozen, "frozen")];
        drop(killed);
        frozen.process.signal(Signal::STOP);
        orphans.iter().for_each(|id| drop(steady.await_status(id, "COMPLETED")));
        service.release(2);
        frozen.process.signal(Signal::CONT);
        eventually("it joins anew", || project.read("serve.log").contains("lost="));
        go_on(2);
        assert!(database.stop());
        steady.post("/cases", json!({"name": "main"})).is(503);
        database.start("");
        go_on(2);
        is_over.store(true, Ordering::Relaxed);
        orphans
    });

    let acknowledged = acknowledged.into_inner().unwrap();
    assert!(acknowledged.len() > 100 && refused.into_inner().unwrap() > 10);
    acknowledged.iter().for_each(|id| drop(frozen.await_status(id, "COMPLETED")));
    eventually("every case ends", || {
        ["RUNNING", "WAITING"].iter().all(|it| steady.all(&format!("/cases?status={it}")).is_empty())
    });
    for id in taken_over {
        let [dispatched, taken, completed] =
            ["TASK_DISPATCHED", "TASK_TAKEN_OVER", "TASK_COMPLETED"].map(|kind| steady.events(&id, kind).remove(0));
        assert!(dispatched["node"] != taken["node"] && completed["output"] != "late");
        println!("dispatched at {}, and taken over at {}", dispatched["at"], taken["at"]);
    }
    let cases = steady.all("/cases?limit=1000");
    eventually("the feed has every end", || {
        feed.lock().unwrap().iter().filter(|it| it["type"] == "CASE_COMPLETED").count() == cases.len()
    });
    let mut by_case = BTreeMap::<_, Vec<_>>::new();
    feed.lock()
        .unwrap()
        .iter()
        .filter(|it| it["caseId"].is_string())
        .for_each(|it| by_case.entry(it["caseId"].to_string()).or_default().push(it.clone()));
    for events in by_case.values() {
        assert!(
            events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq)
                && events.iter().filter(|it| it["type"] == "TASK_COMPLETED").count() == 1
        );
    }
    project.run("store verify").says(0, "ok");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_remote_agent_that_polls_one_node_serves_all_and_may_report_to_any() {
    let (_database, _project, [a, b, c]) = cluster(Project::with_agent("lease: 2s"));
    let poll = || b.post("/agents/ada/poll", json!({})).is(200)["token"].as_str().unwrap().to_owned();
    let id = a.start(json!({}));
    let token = poll();
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| a.settled(&id));
        for node in [&a, &c, &c, &a, &b, &c] {
            std::thread::sleep(Duration::from_millis(500));
            node.post(&format!("/attempts/{token}/heartbeat"), json!({})).is(200);
        }
        b.post(&format!("/attempts/{token}/reply"), json!({"output": 7})).is(200);
        let case = waiter.join().unwrap();
        assert_eq!([&case["context"]["result"], &case["agents"][0]["expired"]], [7, 0]);
    });
    c.post(&format!("/attempts/{token}/reply"), json!({"output": 8})).is(409);
    let (id, token) = (c.start(json!({})), poll());
    a.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    b.post(&format!("/attempts/{token}/heartbeat"), json!({})).is(409);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_one_node_is_told_or_learns_holds_on_the_others() {
    let settings = "agents:
- {name: ada, capabilities: [work], do: [{it: {set: '${ 1 }'}}]}
- {name: bob, capabilities: [other], do: [{it: {set: '${ error(\"down\") }'}}]}
groups: [{name: crew, topology: swarm, members: [ada]}]";
    let project = Project::new(settings, ONE_TASK)
        .with("cases/ask.yaml", APPROVAL)
        .with("cases/other.yaml", &ONE_TASK.replace("work", "other"));
    let (_database, project, [a, b]) = cluster(project);
    let clerk = b.with_token(&a.grant("clerk", "write", &["finance"]).token);
    let asked = clerk.post("/cases", json!({"name": "ask"})).is(201)["id"].as_str().unwrap().to_owned();
    assert_eq!(
        a.post(&format!("/inbox/{asked}/resolve"), json!({"outcome": "APPROVED"})).is(200)["case"]["status"],
        "COMPLETED"
    );
    clerk.post(&format!("/inbox/{asked}/resolve"), json!({"outcome": "REJECTED"})).is(409);
    a.send("DELETE", "/tokens/clerk", "").is(200);
    clerk.send("GET", "/cases", "").is(401);
    a.post("/groups/crew/topology", json!({"topology": "mesh"})).is(200);
    assert_eq!(b.get("/groups/crew")["topology"], "mesh");

    a.post("/agents/ada/pause", json!({})).is(200);
    let waiting = b.start(json!({}));
    assert_eq!(a.settled(&waiting)["status"], "WAITING");
    a.post("/agents/ada/resume", json!({})).is(200);
    b.await_status(&waiting, "COMPLETED");

    (0..15).for_each(|_| drop(a.post("/cases?wait=9s", json!({"name": "other"})).is(201)));
    eventually("the evidence is shared", || b.get("/agents/bob")["capabilities"][0]["health"] == "DEGRADED");
    assert_eq!(a.get("/health"), b.get("/health"));

    let (patch, trial) =
        (json!({"do": [{"it": {"set": "${ 2 }"}}]}), json!({"share": 0.5, "metric": ".context.result == 2"}));
    a.post("/improvements", json!({"target": "agents/ada", "patch": patch, "trial": trial})).is(201);
    eventually("it is kept", || {
        [&a, &b].iter().all(|node| !load(node, 2, |_| json!({})).is_empty()) && status(&b, "imp-1") == "KEPT"
    });
    assert!([&a, &b].iter().all(|node| load(node, 1, |_| json!({}))[0]["context"]["result"] == 2));
    project.run("store verify").says(0, "ok");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn files_replace_a_shared_revision_only_on_request_and_commands_need_no_server() {
    let (_database, project, [node]) = cluster(Project::with_agent("command: echo 1"));
    assert_eq!(node.stop(), Some(0));
    project.write("casehive.yaml", &project.read("casehive.yaml").replace("echo 1", "echo 2"));
    project.run("run").says(2, "add --apply");
    let node = project.serve();
    assert_eq!(node.settled(&node.start(json!({})))["context"]["result"], 1);
    project.run("--data elsewhere run --apply").says(0, "\"result\": 2");
    assert_eq!(node.settled(&node.start(json!({})))["context"]["result"], 2);
    project.run("--data elsewhere case list").says(0, "COMPLETED");
    project.run("store backup copy.db").says(2, "pg_dump");
    let ran =
        project.run("--database postgres://u:hunter2@127.0.0.1:1/x case list").says(2, "cannot open the database");
    assert!(!ran.stderr.contains("hunter2") && !project.path(".casehive/casehive.db").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_case_that_takes_more_memory_than_any_node_has_is_suspended_and_the_others_finish() {
    let definition = "spec:
  bindings: [{name: work, worker: {capability: work, output: '{length: (\"x\" * $context.size | length)}'}}]
  doneWhen: .length == 1";
    let service = Mock::new(|_, before| if before < 21 { Scripted::new(200, 1).held() } else { Scripted::new(200, 1) });
    let settings = format!(
        "limits: {{expressionMemory: 64GiB, expressionSteps: 1000000000000}}
agents: [{{name: ada, capabilities: [work], maxConcurrent: 64, http: {{url: '{}'}}}}]",
        service.url
    );
    let (_database, project, mut nodes) =
        cluster::<3>(Project::new(&settings, definition).under("prlimit --data=3000000000 --core=0"));
    let lethal = nodes[0].start(json!({"size": 4_000_000_000u64}));
    let others: Vec<_> = (0..20).map(|n| nodes[n % 3].start(json!({"size": 1}))).collect();
    service.await_requests(21);
    service.release(21);

    let mut deaths = 0;
    eventually("it is suspended", || {
        for node in &mut nodes {
            if node.process.0.try_wait().unwrap().is_some() {
                (*node, deaths) = (project.serve(), deaths + 1);
            }
        }
        nodes[0].try_send("GET", &format!("/cases/{lethal}"), "").is_ok_and(|it| it.body["status"] == "SUSPENDED")
    });
    assert_eq!(deaths, 3);
    assert!(nodes[1].get(&format!("/cases/{lethal}"))["reason"].as_str().unwrap().contains("died 3 times"));
    for id in others {
        nodes[2].await_status(&id, "COMPLETED");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_nul_in_an_events_type_is_no_damage() {
    let definition = r#"spec: {bindings: [{name: b, on: {cloudEvent: {type: "a\0b"}}, signal: {heard: true}}]}"#;
    let (_database, _project, [node]) = cluster(Project::new("", definition));
    node.start(json!({}));
    assert_eq!(node.post("/store/verify", json!({})).is(200)["faults"], json!([]));
    let event = json!({"specversion": "1.0", "id": "1", "source": "s", "type": "a\0b"});
    assert_eq!(node.post("/events", event).is(202)["cases"], 1);
}

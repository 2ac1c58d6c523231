//! `kill -9`, and what must still be true afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::kit::{Mock, Project, Scripted, eventually, is_alive, jsonl};

const TWO_STEPS: &str = "
spec:
  bindings:
    - {name: one, worker: {capability: work, input: .n, output: '{one: .}'}}
    - {name: two, when: .one != null, worker: {capability: work, input: .n, output: '{two: .}'}}
  doneWhen: .two != null";

#[test]
fn a_batch_that_is_killed_again_and_again_finishes_with_no_recorded_attempt_made_twice() {
    const LINES: usize = 2000;
    let project = Project::with_agent("command: 'read -r n; echo $CASEHIVE_TASK_KEY >> calls; echo $n'")
        .with("cases/main.yaml", TWO_STEPS)
        .with("in.jsonl", &jsonl((0..LINES).map(|n| json!({"n": n}))));
    let calls = || project.read("calls").lines().map(str::to_owned).collect::<Vec<_>>();
    // After each kill: how many calls had been made, and the cases that the store then held as completed.
    let mut kills = Vec::new();
    for progress in [0, 1, 300, 301, 1500, 2900, 3900] {
        let run = project.spawn("run --each in.jsonl");
        eventually("the batch gets on", || calls().len() >= progress);
        drop(run);
        let done = project.json("case list --status COMPLETED --limit 5000");
        kills.push((
            calls().len(),
            done["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|case| case["id"].as_str().unwrap().to_owned())
                .collect::<BTreeSet<_>>(),
        ));
    }
    let lines = project.run("run --each in.jsonl").says(0, "2000 completed").lines();

    assert!(
        lines
            .iter()
            .enumerate()
            .all(|(n, case)| case["context"] == json!({"n": n, "one": n, "two": n})
                && case["agents"][0]["completed"] == 2)
    );
    let calls = calls();
    assert_eq!(calls.iter().collect::<BTreeSet<_>>().len(), 2 * LINES, "an attempt that was cut off got a new key");
    assert!(calls.len() <= 2 * LINES + kills.len() * 64);
    for (made, done) in &kills {
        assert!(calls[*made..].iter().all(|key| !done.contains(&key[..24])));
    }
    assert!(kills.iter().filter(|(_, done)| (1..LINES).contains(&done.len())).count() >= 3);
    project.run("store verify").says(0, "ok");
}

#[test]
fn no_process_of_an_agent_outlives_the_engine_and_the_attempt_is_made_again_at_no_cost() {
    let script =
        "echo $CASEHIVE_TASK_KEY >> keys; test -e again && exit; trap '' TERM; sleep 600 & echo $$ $! > pids; wait";
    let project = Project::with_agent("command: [sh, agent.sh]").with("agent.sh", script);
    let run = project.spawn("run");
    eventually("the agent starts", || project.read("pids").ends_with('\n'));
    assert!(project.read("pids").split_whitespace().all(is_alive));
    drop(run);
    eventually("the agent dies", || !project.read("pids").split_whitespace().any(is_alive));

    project.write("again", "");
    let case = project.json(&format!("case resume {}", project.json("case list")["items"][0]["id"].as_str().unwrap()));
    assert_eq!((&case["status"], &case["context"]["_diagnostics"]), (&json!("COMPLETED"), &json!(null)));
    let keys = project.read("keys");
    assert!(matches!(keys.lines().collect::<Vec<_>>()[..], [first, second] if first == second));
}

#[test]
fn with_no_server_resuming_a_case_takes_up_its_whole_family() {
    let project = Project::with_agent("command: 'echo >> started; test -e again || sleep 600'")
        .with("cases/parent.yaml", "spec: {bindings: [{name: b, forEach: '[1, 2]', subCase: {name: main, outputMapping: '{done: true}'}}], doneWhen: .done}");
    let run = project.spawn("run parent");
    eventually("both children start", || project.read("started").len() == 2);
    drop(run);
    project.write("again", "");
    let parent = project.json("case list --name parent")["items"][0]["id"].as_str().unwrap().to_owned();
    project.run(&format!("case resume {parent}")).says(0, "COMPLETED");
}

#[test]
fn a_server_that_is_killed_under_load_finishes_all_that_it_acknowledged_and_fires_everything_once() {
    let definition = "
spec:
  bindings:
    - {name: work, capability: work}
    - {name: timer, on: {schedule: {every: 300ms}}, signal: {ticks: '${ .ticks + 1 }'}}
    - {name: ask, humanTask: {expiresIn: 400ms, outputMapping: '{approval: .}'}}
    - {name: expired, when: '._diagnostics.ask.status == \"EXPIRED\"', signal: {expired: true}}
    - {name: child, subCase: {name: child, inputMapping: '{}', outputMapping: '{child: true}'}}
  doneWhen: .ok and .ticks == 1 and .expired and .child";
    let service = Mock::answering(vec![Scripted::new(200, json!({"ok": true}))]);
    let project = Project::with_agent(&format!("maxConcurrent: 2, http: {{url: '{}'}}", service.url))
        .with("cases/main.yaml", definition)
        .with("cases/child.yaml", "spec: {bindings: [{name: work, capability: work}], doneWhen: .ok}");
    let (acknowledged, start) = (Mutex::new(BTreeMap::new()), json!({"name": "main"}).to_string());
    for round in 1..=3 {
        let server = project.serve();
        let caller = server.clone();
        std::thread::scope(|scope| {
            for client in 0..4 {
                let (caller, start, acknowledged) = (&caller, &start, &acknowledged);
                scope.spawn(move || {
                    for key in (0..500).map(|n| format!("{round}-{client}-{n}")) {
                        let Ok(answer) =
                            caller.header("idempotency-key", &key).try_send("POST", "/cases", start.clone())
                        else {
                            return;
                        };
                        acknowledged.lock().unwrap().insert(key, answer.is(201)["id"].as_str().unwrap().to_owned());
                    }
                });
            }
            eventually("cases are acknowledged", || acknowledged.lock().unwrap().len() >= round * 100);
            drop(server);
        });
    }
    let server = project.serve();
    for (key, id) in acknowledged.into_inner().unwrap() {
        server.await_status(&id, "COMPLETED");
        let fired: Vec<_> =
            server.events(&id, "BINDING_FIRED").iter().map(|event| event["binding"].to_string()).collect();
        assert_eq!((fired.len(), fired.iter().collect::<BTreeSet<_>>().len()), (5, 5));
        assert_eq!(
            server.header("idempotency-key", &format!("\"{key}\"")).send("POST", "/cases", start.clone()).is(201)["id"],
            *id
        );
    }
    project.run("store verify").says(0, "ok");
}

#[test]
fn more_waiting_tasks_than_memory_holds_are_all_served_after_a_restart() {
    const CASES: usize = 2500;
    let project = Project::new("", crate::kit::ONE_TASK).with("in.jsonl", &jsonl((0..CASES).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl").says(3, "2500 waiting");
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    project.write(
        "casehive.yaml",
        &format!("agents: [{{name: ada, capabilities: [work], http: {{url: '{}'}}}}]", service.url),
    );
    let server = project.serve();
    eventually("all are queued", || server.all("/cases?status=WAITING&limit=1000").is_empty());
    service.release(CASES);
    eventually("all are served", || server.all("/cases?status=RUNNING&limit=1000").is_empty());
    assert_eq!(service.received().len(), CASES);
}

/// A limit on the size of its files makes writes fail as a full disk does, and needs no privilege to lift.
#[test]
#[cfg(target_os = "linux")]
fn with_no_room_to_write_requests_get_a_clear_error_and_nothing_acknowledged_is_lost() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let service = Mock::answering(vec![Scripted::new(200, json!({"output": 1, "cost": 1})).held()]);
    let project =
        Project::with_agent(&format!("protocol: envelope, maxConcurrent: 1000, http: {{url: '{}'}}", service.url));
    let server = project.serve();
    let limit = |current| {
        prlimit(Some(Pid::from_child(&server.process.0)), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    limit(Some(1 << 20));
    let answers: Vec<_> = (0..60)
        .map(|_| {
            server.post("/cases", json!({"name": "main", "costCap": "all", "context": {"text": "x".repeat(20_000)}}))
        })
        .collect();
    let (acknowledged, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 201);
    assert!(acknowledged.len() > 5 && refused.len() > 5);
    assert!(refused.iter().all(|it| it.status == 503 && it.text.contains("disk")), "{}", refused[0].text);
    service.await_requests(acknowledged.len());
    limit(Some(1));
    service.release(acknowledged.len());
    let cost = || server.send("PUT", "/cost-caps/all", "{}").is(200)["cost"].as_f64().unwrap() as usize;
    for case in &acknowledged {
        server.send("GET", &format!("/cases/{}?wait=60s", case.body["id"].as_str().unwrap()), "").is(503);
    }
    assert_eq!(cost(), 0, "a cost counts once it is committed");
    assert_eq!(server.all("/cases").len(), acknowledged.len());
    limit(None);
    acknowledged.iter().for_each(|it| drop(server.await_status(it.body["id"].as_str().unwrap(), "COMPLETED")));
    assert_eq!([service.received().len(), cost()], [acknowledged.len(); 2]);
    drop(server);
    project.run("store verify").says(0, "ok");
}

#[test]
fn a_large_context_that_the_steps_do_not_touch_is_written_once() {
    let definition = "spec: {bindings: [{name: b, when: .n < 100, repeat: true, worker: {capability: work, input: .n, output: '{n: (. + 1)}'}}], doneWhen: .n == 100}";
    let project = Project::with_agent("command: cat").with("cases/main.yaml", definition);
    assert_eq!(project.case(json!({"n": 0, "large": "x".repeat(1 << 20)}))["status"], "COMPLETED");
    assert!(project.path(".casehive/casehive.db").metadata().unwrap().len() < 3 << 19);
}

#[test]
fn replies_that_came_while_the_server_was_stopped_are_read_before_their_timeouts() {
    const CASES: usize = 40;
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let project = Project::with_agent(&format!("timeout: 4s, maxConcurrent: 64, http: {{url: '{}'}}", service.url));
    let server = project.serve();
    let cases: Vec<_> = (0..CASES).map(|_| server.start(json!({}))).collect();
    service.await_requests(CASES);
    server.process.signal(Signal::STOP);
    service.release(CASES);
    std::thread::sleep(Duration::from_secs(6));
    server.process.signal(Signal::CONT);
    for id in &cases {
        assert_eq!(server.settled(id)["status"], "COMPLETED");
    }
}

#[test]
fn a_server_starts_though_a_child_of_the_killed_one_still_has_its_files() {
    let project = Project::with_agent("command: 'echo 1'");
    drop(project.serve());
    // As a child has them between its fork and its exec.
    let inherited =
        ["lock", "server.json"].map(|name| std::fs::File::open(project.path(".casehive").join(name)).unwrap());
    for file in &inherited {
        file.lock().unwrap();
    }
    std::thread::scope(|scope| {
        let server = scope.spawn(|| project.serve());
        eventually("it finds the files locked", || {
            project.read("serve.log").contains("waiting") || server.is_finished()
        });
        drop(inherited);
        server.join().unwrap().get("//healthz");
    });
}

#[test]
fn once_damage_is_met_no_agent_is_called_again_and_the_server_says_that_it_is_unhealthy() {
    let service = Mock::answering(vec![Scripted::new(200, 1), Scripted::new(200, 1).held()]);
    let project = Project::with_agent(&format!("http: {{url: '{}'}}", service.url));
    let damaged = project.case(json!({"note": "MARKER"}))["id"].as_str().unwrap().to_owned();
    let path = project.path(".casehive/casehive.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let marker = bytes.windows(6).position(|window| window == b"MARKER").unwrap();
    bytes[marker] = b'N';
    std::fs::write(path, bytes).unwrap();

    let server = project.serve();
    let id = server.start(json!({}));
    service.await_requests(2);
    server.get("//healthz");
    server.send("GET", &format!("/cases/{damaged}"), "").is(500);
    service.release(100);
    server.send("GET", &format!("/cases/{id}?wait=60s"), "").is(500);
    // Long enough for several sweeps.
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!((service.received().len(), server.send("GET", "//healthz", "").status), (2, 503));
}

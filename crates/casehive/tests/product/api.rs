use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Caller, Mock, ONE_TASK, Project, RUNTIME, Scripted, eventually};

#[test]
fn a_start_is_idempotent_for_one_caller_and_one_request() {
    let project = Project::with_agent("command: cat");
    let server = project.serve();
    let start = |caller: &Caller, n: u8| {
        caller.header("idempotency-key", "k").post("/cases?wait=60s", json!({"name": "main", "context": {"n": n}}))
    };
    let first = start(&server, 1).is(201);
    assert_eq!(
        (&first["status"], &first["waitingFor"], &first["reused"]),
        (&json!("COMPLETED"), &json!([]), &json!(false))
    );
    assert_eq!(start(&server, 1).is(201)["id"], first["id"]);
    start(&server, 2).is(422);
    assert_ne!(start(&server.grant("u1", "write", &[]), 1).is(201)["id"], first["id"]);
    server.post("/cases", json!({"name": "other"})).is(404);
    assert!(
        server.post("/cases", json!({"name": "main", "contxt": {}})).is(422)["detail"]
            .as_str()
            .unwrap()
            .contains("contxt")
    );
    server.send("POST", "/cases", "{").is(400);
    server.send("DELETE", "/cases", "").is(405);
}

#[test]
fn lists_are_paged_and_filtered() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let ids: Vec<_> = (0..7).map(|_| server.start(json!({}))).collect();
    server.post(&format!("/cases/{}/cancel", ids[3]), json!({})).is(200);
    let listed = |path: &str| {
        server.all(path).iter().rev().map(|case| case["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(listed("/cases?limit=2"), ids);
    assert_eq!(listed("/cases?limit=1&status=CANCELLED&name=main"), ids[3..4]);
    assert_eq!(server.all("/inbox?limit=4").len(), 6);
    let events = server.all(&format!("/cases/{}/events?limit=3", ids[3]));
    assert_eq!(events.iter().map(|event| event["seq"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 2, 3, 4]);
    for path in ["/cases?after=x", "/cases?limit=0", "/cases?status=x"] {
        server.send("GET", path, "").is(422);
    }
}

/// Each message's id and data.
fn read_stream(caller: &Caller, count: usize, meanwhile: impl FnOnce()) -> Vec<(String, Value)> {
    let mut response = RUNTIME.block_on(caller.request("GET", "/stream").send()).unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    meanwhile();
    let mut text = String::new();
    while text.matches("}\n\n").count() < count {
        let Some(chunk) = RUNTIME.block_on(response.chunk()).unwrap() else { break };
        text += str::from_utf8(&chunk).unwrap();
    }
    let messages = text.split("\n\n").filter_map(|message| message.strip_prefix("id: ")?.split_once("\ndata: "));
    messages.take(count).map(|(id, data)| (id.to_owned(), serde_json::from_str(data).unwrap())).collect()
}

#[test]
fn the_stream_resumes_after_any_event_even_across_a_restart_and_ends_with_its_token() {
    let project = Project::with_agent("command: cat");
    let server = project.serve();
    let stranger = server.header("casehive-tenant", "other").grant("u1", "read", &[]);
    let whole = read_stream(&server, 6, || drop(server.start(json!({}))));
    assert_eq!(
        (&whole[0].1["type"], &whole[5].1["type"], &whole[5].1["caseId"]),
        (&json!("CASE_STARTED"), &json!("CASE_COMPLETED"), &whole[0].1["caseId"])
    );
    let revoke = || drop(server.header("casehive-tenant", "other").send("DELETE", "/tokens/u1", "").is(200));
    assert_eq!(read_stream(&stranger.header("last-event-id", "0"), 1, revoke), []);
    drop(server);
    let server = project.serve();
    let mut quiet = RUNTIME.block_on(server.request("GET", "/stream").send()).unwrap();
    let first = RUNTIME.block_on(quiet.chunk()).unwrap().unwrap();
    let (place, missed) =
        (str::from_utf8(&first).unwrap().trim().strip_prefix("id: ").unwrap(), server.start(json!({})));
    assert_eq!(read_stream(&server.header("last-event-id", place), 1, || ())[0].1["caseId"], *missed);
    for seen in 1..6 {
        assert_eq!(read_stream(&server.header("last-event-id", &whole[seen - 1].0), 6 - seen, || ()), whole[seen..]);
    }
}

#[test]
fn a_cloud_event_is_taken_in_either_mode_and_only_once() {
    let definition = "spec: {bindings: [{name: b, on: {cloudEvent: {type: paid, subject: 'a b'}}, signal: {got: '${ .got + [$event.data] }'}}]}";
    let project = Project::new("", definition);
    let server = project.serve();
    let (id, structured) = (server.start(json!({})), server.header("content-type", "application/cloudevents+json"));
    let event = |id: &str, key: &str, data: Value| json!({"specversion": "1.0", "id": id, "source": "s", "type": "paid", "subject": "a b", key: data});
    assert_eq!(
        structured.post("/events", event("1", "data", json!({"n": 1}))).is(202),
        json!({"cases": 1, "duplicate": false})
    );
    let later = server.start(json!({}));
    assert_eq!(structured.post("/events", event("1", "data", json!({"n": 1}))).is(202)["duplicate"], true);
    structured.post("/events", event("2", "data_base64", json!("aGk="))).is(202);
    let headers = [
        ("ce-specversion", "1.0"),
        ("ce-id", "3"),
        ("ce-source", "s"),
        ("ce-type", "paid"),
        ("ce-subject", "a%20b"),
        ("content-type", "application/json"),
    ];
    headers
        .iter()
        .fold(server.clone(), |caller, (name, value)| caller.header(name, value))
        .post("/events", json!([3]))
        .is(202);
    assert_eq!(
        [id, later].map(|id| server.settled(&id)["context"]["got"].clone()),
        [json!([{"n": 1}, "hi", [3]]), json!(["hi", [3]])]
    );
    structured.post("/events", json!({"specversion": "1.0", "id": "4", "type": "paid"})).is(422);
    server.header("content-type", "application/cloudevents-batch+json").post("/events", json!([])).is(415);
}

#[test]
fn a_new_revision_leaves_a_case_its_definition_and_a_mended_agent_heals_it() {
    let project = Project::with_agent("command: 'false', retries: {maxAttempts: 1000, delayMs: 50}");
    let server = project.serve();
    let id = server.start(json!({}));
    eventually("it fails", || !server.events(&id, "TASK_FAILED").is_empty());
    project.write("cases/main.yaml", &ONE_TASK.replace("result", "renamed"));
    project.write(
        "casehive.yaml",
        "agents: [{name: ada, capabilities: [work], command: 'echo 1', retries: {maxAttempts: 1000}}]",
    );
    assert_eq!(project.json("apply --dry-run")["changes"].as_array().unwrap().len(), 2);
    assert_eq!(server.all("/case-definitions")[0]["revision"], 1);
    project.run("apply").says(0, "revision 2 is in force");
    assert_eq!(server.settled(&id)["context"]["result"], 1);
    assert_eq!(server.settled(&server.start(json!({})))["context"], json!({"renamed": 1}));
    project.write("cases/main.yaml", "spec: {goals: 1}");
    project.run("apply").says(2, "cases/main.yaml:1:15");
}

#[test]
fn what_is_too_large_or_too_deep_is_refused_at_once() {
    let project = Project::new("limits: {context: 1KiB}", APPROVAL);
    let server = project.serve();
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(
        socket,
        "POST /api/v1/cases HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\ncontent-length: 999999999\r\n\r\n",
        server.token
    )
    .unwrap();
    assert!(BufReader::new(socket).lines().next().unwrap().unwrap().contains("413"));
    let detail = |answer: Value| answer["detail"].as_str().unwrap().to_owned();
    assert!(
        detail(server.send("POST", "/cases", "[".repeat(100_000)).is(400))
            .contains("nested 100000 deep; the limit is 128")
    );
    assert!(
        detail(server.post("/cases", json!({"name": "main", "context": {"a": "x".repeat(2000)}})).is(413))
            .contains("1 KiB (limits.context)")
    );
    server
        .post(&format!("/cases/{}/signals", server.start(json!({}))), json!({"path": "a", "value": "x".repeat(2000)}))
        .is(413);
}

#[test]
fn a_tenant_with_too_many_requests_gets_429_and_no_other_tenant_does() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let project = Project::new(
        &format!(
            "limits: {{requests: 2}}\nagents: [{{name: a, capabilities: [work], http: {{url: '{}'}}}}]",
            service.url
        ),
        ONE_TASK,
    );
    let server = project.serve();
    std::thread::scope(|scope| {
        (0..2).for_each(|_| drop(scope.spawn(|| server.post("/cases?wait=60s", json!({"name": "main"})).is(201))));
        service.await_requests(2);
        let refused = server.send("GET", "/cases", "");
        assert_eq!((refused.status, refused.headers["retry-after"].as_bytes()), (429, &b"1"[..]));
        server.header("casehive-tenant", "other").get("/cases");
        service.release(2);
    });
    server.get("/cases");
}

#[test]
fn on_sigterm_waiters_are_answered_and_attempts_in_flight_may_finish() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let project = Project::with_agent(&format!("http: {{url: '{}'}}", service.url)).env("CASEHIVE_GRACE", "60s");
    let server = project.serve();
    let caller = server.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(caller.post("/cases?wait=5m", json!({"name": "main"})).is(201)["status"], "RUNNING");
            service.release(1);
        });
        service.await_requests(1);
        assert_eq!(server.stop(), Some(0));
    });
    project.run("case list").says(0, "COMPLETED");
}

#[test]
fn health_is_open_and_metrics_are_each_tenant_s_own() {
    let project = Project::with_agent("command: cat").env("CASEHIVE_LOG", "debug");
    let server = project.serve();
    server.settled(&server.start(json!({})));
    server.with_token("").get("//healthz");
    server.with_token("").send("GET", "//metrics", "").is(401);
    let metrics = server.send("GET", "//metrics", "").text;
    assert!(
        metrics.contains("casehive_cases_ended_total{tenant=\"default\",definition=\"main\",status=\"COMPLETED\"} 1\n"),
        "{metrics}"
    );
    assert!(metrics.contains("casehive_attempt_seconds_bucket{tenant=\"default\",agent=\"ada\",le=\"+Inf\"} 1\n"));
    assert!(
        !server
            .header("casehive-tenant", "other")
            .grant("u1", "read", &[])
            .send("GET", "//metrics", "")
            .text
            .contains("default")
    );
    assert!(project.read("serve.log").contains("CASE_COMPLETED"));
}

#[test]
fn signals_that_append_at_once_all_reach_the_list() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let id = server.start(json!({"n": 1}));
    let append =
        |path: &str, n| server.post(&format!("/cases/{id}/signals"), json!({"path": path, "value": n, "append": true}));
    std::thread::scope(|scope| {
        for n in 0..20 {
            scope.spawn(move || append("chat.lines", n).is(200));
        }
    });
    assert!(append("n", 2).is(422)["detail"].as_str().unwrap().contains("only a list"));
    let lines = project.json(&format!("case signal {id} chat.lines [20] --append"))["context"]["chat"]["lines"].take();
    assert_eq!((lines.as_array().unwrap().len(), &lines[20]), (21, &json!([20])));
}

#[test]
fn a_query_parameter_that_no_route_knows_is_refused_by_name() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let problem = server.send("GET", "/cases?stauts=FAULTED", "").is(422);
    assert_eq!(problem["detail"], "there is no query parameter `stauts`; did you mean `status`?");
    server.get("/agents?limit=5");
}

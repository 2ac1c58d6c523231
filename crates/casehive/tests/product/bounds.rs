//! What one tenant's clients can hold of a server.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::kit::{APPROVAL, Caller, Mock, Project, Scripted, Server};

/// Sends the head of a request, and whatever follows it in `rest`.
fn open(caller: &Caller, line: &str, rest: &str) -> TcpStream {
    let mut socket = TcpStream::connect(caller.url.strip_prefix("http://").unwrap()).unwrap();
    write!(socket, "{line} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\n{rest}", caller.token).unwrap();
    socket
}

fn other_tenant(server: &Server) -> Caller {
    let other = server.header("casehive-tenant", "other");
    let files = json!({"definitions": [{"path": "main.yaml", "text": APPROVAL}]});
    other.send("PUT", "/project", files.to_string()).is(200);
    other
}

#[test]
fn uploads_that_never_end_hold_only_their_own_tenants_share() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let begun = format!("transfer-encoding: chunked\r\n\r\n5000\r\n{}\r\n", " ".repeat(0x5000));
    let _uploads: Vec<_> = (0..12).map(|_| open(&server, "POST /api/v1/cases", &begun)).collect();
    let large = json!({"name": "main", "context": {"text": "x".repeat(20_000)}});

    other_tenant(&server).post("/cases", large.clone()).is(201);
    assert!(server.post("/cases", large).is(503)["detail"].as_str().unwrap().contains("this tenant's share"));
    server.start(json!({}));
}

#[test]
fn large_requests_that_wait_for_their_cases_leave_room_for_more() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let definition = "spec: {bindings: [{name: b, worker: {capability: work, input: '{}', output: '{done: .}'}}]}";
    let project = Project::with_agent(&format!("maxConcurrent: 64, http: {{url: '{}'}}", service.url))
        .with("cases/main.yaml", definition);
    let server = project.serve();
    let body = format!(r#"{{"name": "main"}}{}"#, " ".repeat(1 << 20));
    let rest = format!("content-length: {}\r\n\r\n{body}", body.len());
    let _waiting: Vec<_> = (0..40).map(|_| open(&server, "POST /api/v1/cases?wait=60s", &rest)).collect();
    service.await_requests(40);
}

/// Each would hold 8 MB.
#[test]
#[cfg(target_os = "linux")]
fn clients_that_read_nothing_hold_little_and_get_all_of_it_once_they_read() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let other = other_tenant(&server);
    let text = "x".repeat(1 << 20);
    let id = server.start(json!({"texts": vec![&text; 7]}));
    let before = server.process.status("VmRSS").unwrap();

    let paths = [format!("cases/{id}"), "stream?after=0".into(), "inbox".into()];
    let get = |path| open(&server, &format!("GET /api/v1/{path}"), "connection: close\r\n\r\n");
    let mut stalled: Vec<_> = paths.iter().cycle().take(60).map(get).collect();
    let others = other.start(json!({"text": text}));
    assert_eq!(other.get(&format!("/cases/{others}"))["context"]["text"], text);
    server.process.await_rest();
    let grown = server.process.status("VmRSS").unwrap().saturating_sub(before);
    assert!(grown < 250_000, "{grown} KiB");

    let mut last = stalled.pop().unwrap();
    drop(stalled);
    let mut answer = String::new();
    last.read_to_string(&mut answer).unwrap();
    assert_eq!(answer.matches(&text).count(), 7);
}

/// Its events have 100 MB in all.
#[test]
#[cfg(target_os = "linux")]
fn the_events_of_a_long_conversation_are_printed_a_page_at_a_time() {
    let definition = "spec:
  bindings: [{name: b, repeat: {max: 100}, worker: {capability: work, input: '1', output: '{said: ($context.said + [.])}'}}]";
    let project = Project::with_agent("do: [{it: {set: '${ \"x\" * 20000 }'}}]").with("cases/main.yaml", definition);
    let id = project.case(json!({}))["id"].as_str().unwrap().to_owned();
    let mut events = project.spawn(&format!("case events {id}"));
    let mut peak = 0;
    while events.0.try_wait().unwrap().is_none() {
        peak = events.status("VmHWM").unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(events.0.wait().unwrap().success() && peak < 100_000, "{peak} KiB");
}

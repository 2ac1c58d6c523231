//! What one of anything costs among few and among ten times as many.

use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::kit::{Caller, Mock, Project, Scripted, Server, eventually};
use crate::{CALLGRIND, counts, load, stepping, three_steps};

const ECHO: &str = "spec: {bindings: [], doneWhen: 'true'}";
const TASK: &str = "worker: {capability: work, input: '{n: $item}', output: '{done: length}'}";
const QUESTION: &str = "humanTask: {outputMapping: '{done: length}'}";
const SUB_CASE: &str = "subCase: {name: child, inputMapping: '{n: $item}', outputMapping: '{done: length}'}";

/// The same number of steps in all, in short cases and in one long one.
pub fn step_instructions() {
    let project = stepping(&Mock::answering(vec![Scripted::new(200, 1)])).under(CALLGRIND);
    let [base, short, long] = [(1, 1), (20, 500), (1, 10_000)].map(|(cases, steps)| {
        std::fs::remove_dir_all(project.path(".casehive")).ok();
        let server = project.serve();
        for _ in 0..cases {
            finish(&server, &server.start(json!({"steps": steps})));
        }
        assert_eq!(server.stop(), Some(0));
        counts(&project.read("counts"))[0]
    });
    let [short, long] = [short, long].map(|instructions| (instructions - base) / 10_000);
    println!("a step: {short} instructions in a case of 500, {long} in one of 10,000");
}

fn finish(server: &Caller, id: &str) -> Value {
    loop {
        let case = server.settled(id);
        if case["status"] != "RUNNING" {
            assert_eq!(case["status"], "COMPLETED");
            return case;
        }
    }
}

/// Each measure gives the server's processor time for one unit of work.
pub fn tenfold() {
    type Measure = fn(usize) -> Duration;
    let measures: [(&str, usize, Measure); 8] = [
        ("a message, in a conversation of", 200, messages),
        ("a task, in a forEach of", 1000, |items| item(TASK, items)),
        ("a human task, in a forEach of", 1000, |items| item(QUESTION, items)),
        ("a sub-case, in a forEach of", 1000, |items| item(SUB_CASE, items)),
        ("a CloudEvent, among waiting cases:", 1000, cloud_event),
        ("a signal that adds a key, among", 200, signal),
        ("a read of a case, among revisions:", 10, revisions),
        ("another tenant's case, beside idle readers:", 50, beside_readers),
    ];
    for (what, few, measure) in measures {
        let [small, large] = [few, 10 * few].map(|count| measure(count).as_secs_f64() * 1e6);
        println!("{what} {few}: {small:.0} µs; {}: {large:.0} µs; {:.2} times as much", 10 * few, large / small);
    }
}

/// Repeats some work until the clock's hundredths no longer matter. `work` gives how many units it did.
fn each(server: &Server, mut work: impl FnMut() -> usize) -> Duration {
    let (before, mut units) = (server.process.processor_time(), 0);
    while server.process.processor_time() - before < Duration::from_secs(2) {
        units += work();
    }
    (server.process.processor_time() - before) / units as u32
}

fn with_service(service: &Mock, definition: &str) -> Project {
    let project = Project::with_agent(&format!("maxConcurrent: 64, http: {{url: '{}'}}", service.url));
    project.with("cases/main.yaml", definition).with("cases/child.yaml", ECHO)
}

fn messages(count: usize) -> Duration {
    let service = Mock::new(|_, n| Scripted::new(200, json!({"role": "assistant", "text": format!("{n:200}")})));
    let definition = format!("spec:
  budget: {{tasks: 9999}}
  bindings: [{{name: b, repeat: true, worker: {{capability: work, input: '.said[-1]', output: '{{said: ($context.said + [.])}}'}}}}]
  doneWhen: .said | length == {count}");
    let project = with_service(&service, &definition);
    let server = project.serve();
    finish(&server, &server.start(json!({})));
    let backup = server.post("/store/backup", json!({"path": project.path("backup.db")})).is(201);
    println!("a conversation of {count} messages: a store of {:.1} MB", backup["bytes"].as_f64().unwrap() / 1e6);
    each(&server, || finish(&server, &server.start(json!({})))["context"]["said"].as_array().unwrap().len())
}

fn fan_out(target: &str, items: usize) -> String {
    format!("spec: {{bindings: [{{name: b, forEach: '[range({items})]', {target}}}], doneWhen: .done == {items}}}")
}

/// Answers up to `most` of the open entries.
fn answer(server: &Caller, most: usize) {
    for entry in server.all("/inbox?limit=1000").iter().take(most) {
        server.post(&format!("/inbox/{}/resolve", entry["id"].as_str().unwrap()), json!({})).is(200);
    }
}

fn item(target: &str, items: usize) -> Duration {
    let project = with_service(&Mock::answering(vec![Scripted::new(200, 1)]), &fan_out(target, items));
    let server = project.serve();
    each(&server, || {
        let id = server.start(json!({}));
        answer(&server, items);
        finish(&server, &id);
        items
    })
}

fn cloud_event(waiting: usize) -> Duration {
    let trigger = "{cloudEvent: {type: paid, filter: .subject == $context.order}}";
    let project =
        Project::new("", &format!("spec: {{bindings: [{{name: b, on: {trigger}, signal: {{paid: true}}}}]}}"));
    let server = project.serve();
    for order in 0..waiting {
        server.start(json!({"order": order.to_string()}));
    }
    server.process.await_rest();
    let mut ids = 0..;
    each(&server, || {
        let id = ids.next().unwrap();
        let event = json!({"specversion": "1.0", "id": id.to_string(), "source": "s", "type": "paid", "subject": (id % waiting).to_string()});
        server.post("/events", event).is(202)["cases"].as_u64().unwrap() as usize
    })
}

fn signal(keys: usize) -> Duration {
    let project = Project::new("", "spec: {bindings: []}");
    let server = project.serve();
    each(&server, || {
        let path = format!("/cases/{}/signals", server.start(json!({})));
        (0..keys).map(|key| server.post(&path, json!({"path": format!("k{key}"), "value": key})).is(200)).count()
    })
}

fn revisions(count: usize) -> Duration {
    let project = Project::new("", "spec: {bindings: []}");
    let server = project.serve();
    let start = |revision| {
        let text = format!("spec: {{bindings: [], doneWhen: .n == {revision}}}");
        server
            .send("PUT", "/project", json!({"definitions": [{"path": "main.yaml", "text": text}]}).to_string())
            .is(200);
        server.start(json!({}))
    };
    let cases: Vec<_> = (0..count).map(start).collect();
    each(&server, || cases.iter().map(|id| server.get(&format!("/cases/{id}"))).count())
}

fn beside_readers(readers: usize) -> Duration {
    let project = three_steps();
    let server = project.serve();
    let open = |_| {
        let mut socket = TcpStream::connect(server.url.strip_prefix("http://").unwrap()).unwrap();
        let headers = format!("host: x\r\nauthorization: Bearer {}\r\ncasehive-tenant: quiet", server.token);
        write!(socket, "GET /api/v1/stream HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        socket
    };
    let _readers: Vec<_> = (0..readers).map(open).collect();
    server.process.await_rest();
    each(&server, || {
        load(&server, "/cases?wait=60s", 1, 100);
        100
    })
}

/// The server is killed while it is opening the items, and again once about half are done.
pub fn wide_across_a_kill() {
    const ITEMS: usize = 10_000;
    for (name, target) in [("tasks", TASK), ("human tasks", QUESTION), ("sub-cases", SUB_CASE)] {
        let project = with_service(&Mock::answering(vec![Scripted::new(200, 1)]), &fan_out(target, ITEMS));
        let (began, mut server) = (Instant::now(), project.serve());
        let starter = Caller::clone(&server);
        std::thread::spawn(move || starter.try_send("POST", "/cases", json!({"name": "main"}).to_string()).ok());
        eventually("it has started", || !server.all("/cases?name=main").is_empty());
        let id = server.all("/cases?name=main")[0]["id"].as_str().unwrap().to_owned();
        for progress in [0, ITEMS] {
            if target == QUESTION && progress > 0 {
                server.settled(&id);
                answer(&server, ITEMS / 2);
            }
            eventually("it is under way", || {
                server.get(&format!("/cases/{id}/events?limit=1&after={progress}"))["items"] != json!([])
            });
            assert_ne!(server.get(&format!("/cases/{id}"))["status"], "COMPLETED");
            drop(server);
            server = project.serve();
        }
        answer(&server, ITEMS);
        finish(&server, &id);
        let (seconds, peak) = (began.elapsed().as_secs_f64(), server.process.status("VmHWM").unwrap() / 1000);
        assert_eq!(server.post("/store/verify", json!({})).is(200)["ok"], true);
        println!("a forEach of {ITEMS} {name}, killed twice: completed in {seconds:.1} s, {peak} MB");
    }
}

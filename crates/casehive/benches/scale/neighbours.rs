//! What one tenant's worst costs another.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::THREE_STEPS;
use crate::kit::{Caller, Mock, Project, Scripted};

const LASTS: Duration = Duration::from_secs(10);

/// A binding, the context that its cases start with, and how many clients keep starting them.
fn loads() -> [(&'static str, &'static str, Value, usize); 6] {
    let numbers = Vec::from_iter(0..50_000);
    let items = json!({"items": vec!["x".repeat(100); 10_000]});
    [
        (
            "a runaway input for each of 1,000 items",
            "forEach: '[range(1000)]', onItemExhausted: SKIP, worker: {capability: work, input: 'until(false; .)'}",
            json!({}),
            4,
        ),
        (
            "comparing large lists a million times",
            "when: '. as $c | any(range(1e6); $c.a != $c.b)', signal: {done: true}",
            json!({"a": numbers, "b": numbers}),
            4,
        ),
        ("10,000 human tasks that each get 1 MB", "forEach: .items, humanTask: {}", items.clone(), 2),
        (
            "10,000 sub-cases that each get 1 MB",
            "forEach: .items, subCase: {name: child, outputMapping: '{n: length}'}",
            items,
            2,
        ),
        (
            "500 outputs of 1 MB",
            "forEach: '[range(500)]', worker: {capability: work, input: $item, output: '{n: length}'}",
            json!({}),
            1,
        ),
        ("requests of 7 MB", "signal: {done: true}", json!({"text": "x".repeat(7_000_000)}), 16),
    ]
}

pub fn run() {
    let service = Mock::new(|_, n| Scripted::new(200, json!(format!("{n:10}").repeat(100_000))));
    for (name, binding, context, clients) in loads() {
        let project = Project::with_agent(&format!("http: {{url: '{}'}}", service.url))
            .with("cases/main.yaml", &format!("spec: {{bindings: [{{name: b, {binding}}}]}}"))
            .with("cases/child.yaml", "spec: {bindings: [], doneWhen: 'true'}");
        let server = project.serve();
        let (loud, quiet) = (Caller::clone(&server), server.header("casehive-tenant", "quiet"));
        let agents = "agents: [{name: ada, capabilities: [work], do: [{work: {set: {done: true}}}]}]";
        let files = json!({"project": {"path": "casehive.yaml", "text": agents}, "definitions": [{"path": "main.yaml", "text": THREE_STEPS}]});
        quiet.send("PUT", "/project", files.to_string()).is(200);

        let (body, is_over) = (json!({"name": "main", "context": context}).to_string(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            for _ in 0..clients {
                scope.spawn(|| {
                    while !is_over.load(Ordering::Relaxed) {
                        loud.try_send("POST", "/cases?wait=60s", body.clone()).ok();
                    }
                });
            }
            let p99 = watch(&quiet).as_secs_f64() * 1000.0;
            let (peak, began) = (server.process.status("VmHWM").unwrap() / 1000, Instant::now());
            is_over.store(true, Ordering::Relaxed);
            assert_eq!(server.stop(), Some(0));
            println!(
                "beside {name}: p99 {p99:.0} ms, at most {peak} MB, stopped in {:.1} s",
                began.elapsed().as_secs_f64()
            );
        });
    }
}

/// Runs a case and asks `/healthz`, up to fifty times a second. Gives the 99th percentile of the cases' times.
fn watch(caller: &Caller) -> Duration {
    let (began, mut times) = (Instant::now(), Vec::new());
    while began.elapsed() < LASTS {
        let asked = Instant::now();
        assert_eq!(caller.post("/cases?wait=60s", json!({"name": "main"})).is(201)["status"], "COMPLETED");
        times.push(asked.elapsed());
        caller.get("//healthz");
        std::thread::sleep(Duration::from_millis(20));
    }
    times.sort();
    times[times.len() * 99 / 100]
}

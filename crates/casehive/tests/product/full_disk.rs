//! A store on a small disk of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::kit::{Caller, Mock, Project, Running, Scripted, eventually};

const DEFINITION: &str = "spec:
  bindings: [{name: work, when: .call, worker: {capability: work, input: '{}', output: '{call: null}'}}]
  doneWhen: .call | not";

/// The disk lasts as long as the process, and is seen by the project's commands alone. Gives a way into it too.
fn on_small_disk(service: &Mock) -> (Project, Running, String) {
    let project = Project::with_agent(&format!("maxConcurrent: 1, http: {{url: '{}'}}", service.url));
    let project = project.with("cases/main.yaml", DEFINITION);
    let script = "mkdir .casehive && mount -t tmpfs -o size=24m tmpfs .casehive && echo ready && exec sleep 600";
    let mut holder = Command::new("unshare");
    holder.args(["-rm", "sh", "-c", script]).current_dir(project.path("")).stdout(Stdio::piped());
    let mut holder = Running(holder.spawn().unwrap());
    assert_eq!(BufReader::new(holder.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    let pid = holder.0.id();
    (
        project.under(&format!("nsenter -t {pid} -U -m -w --preserve-credentials")),
        holder,
        format!("/proc/{pid}/cwd/.casehive"),
    )
}

/// Starts large cases until one is refused, and gives how many were not.
fn fill(server: &Caller) -> usize {
    let start =
        |n: usize| server.post("/cases", json!({"name": "main", "context": {"text": format!("{n:9}").repeat(20_000)}}));
    let (started, refusal) = (0..).map(start).enumerate().find(|(_, answer)| answer.status != 201).unwrap();
    assert!(refusal.is(503)["detail"].as_str().unwrap().contains("disk is full"));
    started
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_full_disk_stops_the_calls_and_loses_no_reply_and_pruning_frees_it() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held(), Scripted::new(200, 1)]);
    let (project, _disk, folder) = on_small_disk(&service);
    let server = project.serve();
    let open = [(); 2].map(|()| server.start(json!({"call": true})));
    let ended = fill(&server);
    service.release(1);
    assert!(server.send("GET", "//healthz", "").is(503)["detail"].as_str().unwrap().contains("full"));
    server.process.await_rest();
    assert_eq!(service.received().len(), 1);

    assert_eq!(server.post("/store/prune", json!({"olderThan": "1ms"})).is(200)["cases"], ended);
    for id in open {
        server.await_status(&id, "COMPLETED");
    }
    assert_eq!(service.received().len(), 2);
    server.get("//healthz");

    assert!(fill(&server) > ended * 3 / 4);
    assert_eq!(server.stop(), Some(0));
    std::fs::write(format!("{folder}/other"), vec![1; 24 << 20]).unwrap_err();
    let server = project.serve();
    assert_eq!((server.send("GET", "//healthz", "").status, server.stop()), (503, Some(0)));
    std::fs::write(format!("{folder}/another"), vec![1; 24 << 20]).unwrap_err();
    project.run("store prune --older-than 1ms --dry-run").says(0, "would delete");
    project.run("store prune --older-than 1ms").says(0, "deleted");
    project.run("store verify").says(0, "ok");
    project.run("run main").says(0, "COMPLETED");
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_server_goes_on_by_itself_once_another_program_gives_the_disk_back() {
    let (project, _disk, folder) = on_small_disk(&Mock::answering(vec![Scripted::new(200, 1)]));
    let server = project.serve();
    let other = format!("{folder}/other");
    std::fs::write(&other, vec![1; 14 << 20]).unwrap();
    fill(&server);
    std::fs::remove_file(other).unwrap();
    eventually("it is healthy", || server.send("GET", "//healthz", "").status == 200);
    server.start(json!({}));
}

//! How long each page takes to serve when there is much to show.

use serde_json::json;

use crate::kit::{APPROVAL, Project, jsonl};
use crate::{THREE_STEPS, load, median_ms};

const LONG: &str = "
spec:
  budget: {tasks: 99999}
  bindings: [{name: step, repeat: true, worker: {capability: work, input: '1', output: '{n: ($context.n + 1)}'}}]
  doneWhen: .n == 2500";

/// With `PAGES_PAUSE`, it then prints a link and serves on for that many seconds, so that the pages can be looked at.
pub fn run() {
    let name = |n: usize| format!("an-agent-with-a-very-long-name-that-handles-the-accounts-of-region-{n}");
    let agents: Vec<_> = (0..50)
        .map(|n| json!({"name": name(n), "capabilities": ["work"], "cost": 0.01, "do": [{"it": {"set": {"done": true}}}]}))
        .collect();
    let project = Project::new(&json!({"agents": agents}).to_string(), THREE_STEPS)
        .with("cases/long.yaml", LONG)
        .with("cases/ask.yaml", APPROVAL)
        .with("asked.jsonl", &jsonl((0..2000).map(|n| json!({"n": n}))));
    assert_eq!(project.run("run ask --each asked.jsonl --parallel 256").code, 3);
    let server = project.serve();
    load(&server, "/cases?wait=60s", 100, 98_000);
    let long = server.post("/cases?wait=120s", json!({"name": "long"})).is(201);
    let long = format!("/cases/{}", long["id"].as_str().unwrap());
    println!("100,000 cases, 50 agents, and a case of {} events", server.all(&format!("{long}/events")).len());

    let general = "/ /cases /cases?q=nothing /cases?status=WAITING /inbox /start /agents /society /results /evolution /readiness /intake /audit";
    let of_case =
        ["", "/events", "/events?after=9000", "/context?seq=9000", "/attempts/2400"].map(|it| format!("{long}{it}"));
    for page in general.split(' ').map(String::from).chain([format!("/agents/{}", name(7))]).chain(of_case) {
        let millis = median_ms(11, || assert_eq!(server.send("GET", &format!("/{page}"), "").status, 200, "{page}"));
        println!("{millis:7.1} ms  {page}");
    }
    if let Ok(seconds) = std::env::var("PAGES_PAUSE") {
        println!("{}/?token={}", server.url, server.token);
        std::thread::sleep(std::time::Duration::from_secs(seconds.parse().unwrap()));
    }
}

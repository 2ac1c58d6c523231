//! Throughput, the work for each case, start-up time, memory and list latency, as the store grows. Linux only.
//! `docs/performance.md` has the method.
#![allow(clippy::unwrap_used)]

mod growth;
mod intake;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/product/kit/mod.rs"]
mod kit;
mod neighbours;
mod pages;
mod quality;
mod streams;

use std::time::{Duration, Instant};

use kit::{APPROVAL, Caller, Mock, Project, RUNTIME, Scripted, jsonl};
use serde_json::json;

const THREE_STEPS: &str = "
spec:
  bindings:
    - {name: one, worker: {capability: work, input: '{}', output: '{one: .done}'}}
    - {name: two, when: .one, worker: {capability: work, input: '{}', output: '{two: .done}'}}
    - {name: three, when: .two, worker: {capability: work, input: '{}', output: '{three: .done}'}}
  doneWhen: .three";

const CALLGRIND: &str = "valgrind --tool=callgrind --compress-strings=no --callgrind-out-file=counts";

/// With an argument, runs only the parts whose names hold it.
fn main() {
    let parts: [(&str, fn()); 21] = [
        ("work", work),
        ("throughput", throughput),
        ("traces", traces),
        ("steps", long_cases),
        ("one", one_case),
        ("batch", || large_batch(100_000)),
        ("waiting", || [20_000, 200_000].into_iter().for_each(waiting_cases)),
        ("overload", overload),
        ("history", history),
        ("length", growth::step_instructions),
        ("tenfold", growth::tenfold),
        ("wide", growth::wide_across_a_kill),
        ("neighbours", neighbours::run),
        ("search", intake::search),
        ("sheet", intake::sheet),
        ("quota", intake::quota),
        ("streams", streams::run),
        ("replay", quality::replay),
        ("examples", quality::examples),
        ("pages", pages::run),
        ("copy", intake::copy),
    ];
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    parts.iter().filter(|(name, _)| name.contains(&wanted)).for_each(|(_, part)| part());
}

fn three_steps() -> Project {
    Project::with_agent("do: [{work: {set: {done: true}}}]").with("cases/main.yaml", THREE_STEPS)
}

fn lines(count: usize) -> String {
    jsonl((0..count).map(|n| json!({"n": n, "text": "x".repeat(180)})))
}

fn median_ms(runs: usize, mut run: impl FnMut()) -> f64 {
    let time = |_| {
        let began = Instant::now();
        run();
        began.elapsed()
    };
    let mut times: Vec<Duration> = (0..runs).map(time).collect();
    times.sort();
    times[runs / 2].as_secs_f64() * 1000.0
}

/// The three steps in process, and over HTTP.
fn workloads(service: &Mock) -> [(&'static str, Project); 2] {
    let over_http = format!("maxConcurrent: 256, http: {{url: '{}'}}", service.url);
    [("inline", three_steps()), ("http", Project::with_agent(&over_http).with("cases/main.yaml", THREE_STEPS))]
}

/// Instructions and allocations, which do not vary with the machine. It needs valgrind. Each is the difference between
/// a long run and a short one, so starting and stopping do not count.
fn work() {
    const CLIENTS: usize = 32;
    const CASES: [usize; 2] = [320, 1920];
    let service = Mock::answering(vec![Scripted::new(200, json!({"done": true}))]);
    for (name, project) in workloads(&service) {
        let project = project.under(CALLGRIND);
        let [short, long] = CASES.map(|cases| {
            std::fs::remove_dir_all(project.path(".casehive")).ok();
            let server = project.serve();
            load(&server, "/cases?wait=60s", CLIENTS, cases);
            assert_eq!(server.stop(), Some(0));
            counts(&project.read("counts"))
        });
        let [instructions, allocations] = [0, 1].map(|index| (long[index] - short[index]) / (CASES[1] - CASES[0]));
        println!("three steps, {name}: {instructions} instructions and {allocations} allocations a case");
    }
}

/// The instructions in a callgrind profile, and its calls to Rust's allocator and to the C library's, which SQLite uses.
fn counts(profile: &str) -> [usize; 2] {
    const ALLOCATORS: [&str; 6] =
        ["mi_malloc_aligned", "mi_zalloc_aligned", "mi_realloc_aligned", "malloc", "calloc", "realloc"];
    let number = |line: &str, prefix| line.strip_prefix(prefix)?.split(' ').next()?.parse::<usize>().ok();
    let mut allocations = 0;
    for (called, next) in profile.lines().zip(profile.lines().skip(1)) {
        if called.strip_prefix("cfn=").is_some_and(|function| ALLOCATORS.contains(&function)) {
            allocations += number(next, "calls=").unwrap();
        }
    }
    assert!(profile.contains(ALLOCATORS[0]), "the binary has no symbols");
    [profile.lines().find_map(|line| number(line, "totals: ")).unwrap(), allocations]
}

/// With `CASEHIVE_DATABASE`, on that PostgreSQL, which should be empty.
fn throughput() {
    let service = Mock::answering(vec![Scripted::new(200, json!({"done": true}))]);
    for (tenant, project) in workloads(&service) {
        let project = project.env("CASEHIVE_DATABASE", &std::env::var("CASEHIVE_DATABASE").unwrap_or_default());
        let server = project.serve_with(&["--tenant", tenant]);
        let caller = server.header("casehive-tenant", tenant);
        let latency = 1000.0 / load(&caller, "/cases?wait=60s", 1, 2000);
        println!(
            "three steps, {tenant}: {:.0} cases a second; {latency:.2} ms each, one at a time",
            load(&caller, "/cases?wait=60s", 128, 25_600)
        );
    }
}

/// Servers with traces off, on, and sent to a collector that never answers take turns. Each figure is a median.
fn traces() {
    let service = Mock::answering(vec![Scripted::new(200, json!({"done": true}))]);
    let [live, dead] =
        [Scripted::new(200, ""), Scripted::new(200, "").held()].map(|answer| Mock::answering(vec![answer]));
    for workload in 0..2 {
        let project = |url: &str| {
            workloads(&service).into_iter().nth(workload).unwrap().1.env("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        };
        let projects = ["", &live.url, &dead.url].map(project);
        let (servers, mut rates) = (projects.each_ref().map(Project::serve), [const { Vec::new() }; 3]);
        for _ in 0..7 {
            rates
                .iter_mut()
                .zip(&servers)
                .for_each(|(rates, server)| rates.push(load(server, "/cases?wait=60s", 128, 3840) as u64));
        }
        let [off, on, dead] = rates.map(|mut rates| *rates.select_nth_unstable(3).1);
        println!(
            "three steps, {}: {off} cases a second; {on} with traces; {dead} with a dead collector",
            ["inline", "http"][workload]
        );
    }
}

/// Takes as many steps over HTTP as the context's `steps` says.
fn stepping(service: &Mock) -> Project {
    let definition = "spec: {budget: {tasks: 99999}, doneWhen: .n == .steps, bindings: [{name: b, repeat: true, worker: {capability: work, input: '1', output: '{n: ($context.n + 1)}'}}]}";
    Project::with_agent(&format!("http: {{url: '{}'}}", service.url)).with("cases/main.yaml", definition)
}

fn long_cases() {
    let project = stepping(&Mock::answering(vec![Scripted::new(200, 1)]));
    let server = project.serve();
    for (steps, bytes) in [(500, 0), (10_000, 0), (500, 1 << 20)] {
        let context = json!({"steps": steps, "large": "x".repeat(bytes)});
        let each = median_ms(3, || assert_eq!(server.settled(&server.start(context.clone()))["status"], "COMPLETED"))
            / f64::from(steps);
        println!("{steps} steps beside {bytes} bytes that they do not touch: {each:.2} ms a step");
    }
}

fn one_case() {
    let mut fresh: Vec<_> = (0..21).map(|_| three_steps()).collect();
    let (mut projects, used) = (fresh.iter_mut(), three_steps());
    let first = median_ms(21, || drop(projects.next().unwrap().run("run").says(0, "COMPLETED")));
    let again = median_ms(21, || drop(used.run("run").says(0, "COMPLETED")));
    println!("run, three steps in process: {first:.0} ms making the store, {again:.0} ms with one");
}

fn large_batch(count: usize) {
    let project = three_steps().with("in.jsonl", &lines(count));
    let (began, mut run, mut peak) = (Instant::now(), project.spawn("run --each in.jsonl"), 0);
    while run.0.try_wait().unwrap().is_none() {
        peak = run.status("VmHWM").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(run.0.wait().unwrap().success());
    println!("run --each, {count} lines: {:.1} s, peak {} MB", began.elapsed().as_secs_f64(), peak / 1000);
}

fn waiting_cases(count: usize) {
    let project = Project::new("", &APPROVAL.replace("expiresInExpression: .expiresIn", "expiresIn: 30d"))
        .with("in.jsonl", &lines(count));
    assert_eq!(project.spawn("run --each in.jsonl --parallel 256").0.wait().unwrap().code(), Some(3));
    let start = median_ms(5, || drop(project.serve().get("//healthz")));
    let server = project.serve();
    let middle = format!("/cases?after={}_", count / 2);
    let pages = ["/cases", "/cases?status=WAITING&name=main", &middle, "/inbox"];
    let slowest = pages
        .map(|path| median_ms(21, || assert_eq!(server.get(path)["items"].as_array().unwrap().len(), 100)))
        .into_iter()
        .fold(0.0, f64::max);
    std::thread::sleep(Duration::from_secs(3));
    println!(
        "{count} waiting cases: start {start:.0} ms, idle {} MB, slowest page {slowest:.1} ms",
        server.process.status("VmRSS").unwrap() / 1000
    );
}

/// Cases come far faster than their agent, which never answers, can take them.
fn overload() {
    let stuck = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let project = Project::with_agent(&format!("timeout: 1h, http: {{url: '{}'}}", stuck.url));
    let server = project.serve();
    for round in 1..=4 {
        load(&server, "/cases", 100, 50_000);
        println!(
            "{} cases queued for one stuck agent: {} MB",
            round * 50_000,
            server.process.status("VmRSS").unwrap() / 1000
        );
    }
}

/// Starts cases from many clients, each with one request at a time. Gives the cases a second.
fn load(server: &Caller, path: &'static str, clients: usize, cases: usize) -> f64 {
    let (began, body) = (Instant::now(), json!({"name": "main", "context": {"text": "x".repeat(180)}}).to_string());
    let client = |_| {
        let (caller, body) = (server.clone(), body.clone());
        RUNTIME.spawn(async move {
            for _ in 0..cases / clients {
                let response = caller.request("POST", path).body(body.clone()).send().await.unwrap();
                assert_eq!(response.status(), 201);
                response.bytes().await.unwrap();
            }
        })
    };
    (0..clients).map(client).collect::<Vec<_>>().into_iter().for_each(|client| RUNTIME.block_on(client).unwrap());
    cases as f64 / began.elapsed().as_secs_f64()
}

/// One store, filled with cases that really ran.
fn history() {
    let project = three_steps();
    let server = project.serve();
    let first = server.settled(&server.start(json!({})))["id"].as_str().unwrap().to_owned();
    let (events, mut cases) = (server.all(&format!("/cases/{first}/events")).len(), 0);
    for more in [7_200, 50_000, 942_800, 50_000] {
        let rate = load(&server, "/cases?wait=60s", 100, more);
        cases += more;
        let health = median_ms(101, || assert_eq!(server.get("/health")["score"], 1.0));
        let page =
            median_ms(21, || assert_eq!(server.send("GET", "//cases?status=COMPLETED&name=main", "").status, 200));
        println!(
            "{cases} cases, {} events: {rate:.0} cases a second, health in {health:.2} ms, a page in {page:.1} ms",
            cases * events
        );
    }
}

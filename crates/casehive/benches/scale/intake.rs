//! Finding a case among a million and copying them, a large spreadsheet across a kill, and a quota on three nodes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::kit::{Database, Mock, ONE_TASK, Project, RUNTIME, Scripted, eventually};
use crate::{median_ms, three_steps};

/// So many cases are started. Their rows are then copied in SQL, under other keys, until there are a million.
const CASES: usize = 20_000;
const COPIES: usize = 49;
const CLIENTS: usize = 250;

pub fn search() {
    let definition = "spec: {key: .order, fields: {customer: .customer, total: .total}, doneWhen: .closed}";
    let database = Database::new();
    for (store, url) in [("SQLite", ""), ("PostgreSQL", &*database.url)] {
        let project = Project::new("", definition).env("CASEHIVE_DATABASE", url);
        let server = project.serve();
        let client = |first: usize| {
            let caller = server.with_token(&server.token);
            RUNTIME.spawn(async move {
                for n in (first..CASES).step_by(CLIENTS) {
                    let customer = if n == 0 { "Zebedee Quill".into() } else { format!("Customer {} Ltd", n % 50_000) };
                    let body = json!({"name": "main", "context": {"order": format!("ORD-{n}"), "customer": customer, "total": n % 997}});
                    let response = caller.request("POST", "/cases").body(body.to_string()).send().await.unwrap();
                    response.error_for_status().unwrap().bytes().await.unwrap();
                }
            })
        };
        (0..CLIENTS).map(client).collect::<Vec<_>>().into_iter().for_each(|client| RUNTIME.block_on(client).unwrap());
        drop(server);
        copy_cases(&project, (!url.is_empty()).then_some(&database));
        let server = project.serve();
        let find = |query: &str| {
            median_ms(21, || assert_eq!(server.get(&format!("/cases?{query}"))["items"].as_array().unwrap().len(), 1))
        };
        println!(
            "A million open cases in {store}: by key {:.2} ms, by a rare value {:.0} ms",
            find("key=ORD-10000"),
            find("q=zebedee")
        );
    }
}

/// From SQLite to PostgreSQL, and back.
pub fn copy() {
    let (project, database) = (three_steps(), Database::new());
    let server = project.serve();
    crate::load(&server, "/cases?wait=60s", CLIENTS, CASES);
    assert_eq!(server.stop(), Some(0));
    copy_cases(&project, None);
    let commits = format!(
        "WITH RECURSIVE n(c) AS (SELECT 1 UNION ALL SELECT c + 1 FROM n WHERE c < {COPIES})
        INSERT INTO commits SELECT NULL, sid + c * 1000000, version, at, checksum, events FROM n, commits"
    );
    rusqlite::Connection::open(project.path(".casehive/casehive.db")).unwrap().execute_batch(&commits).unwrap();
    for (way, arguments) in [("to", database.url.clone()), ("from", format!("back --database {}", database.url))] {
        let (began, mut run, mut peak) = (Instant::now(), project.spawn(&format!("store copy {arguments}")), 0);
        while run.0.try_wait().unwrap().is_none() {
            peak = run.status("VmHWM").unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(50));
        }
        assert!(run.0.wait().unwrap().success());
        println!("A million cases {way} PostgreSQL: {:.0} s, peak {} MB", began.elapsed().as_secs_f64(), peak / 1000);
    }
}

fn copy_cases(project: &Project, postgres: Option<&Database>) {
    let copies = format!(
        "(WITH RECURSIVE n(c) AS (SELECT 1 UNION ALL SELECT c + 1 FROM n WHERE c < {COPIES}) SELECT c FROM n) n"
    );
    let (workers, hash) = if postgres.is_some() { (", workers", "hash + c, tenant, list,") } else { ("", "") };
    let place = if postgres.is_some() {
        format!("sid + c * 1000000, {hash}")
    } else {
        "tenant, list, sid + c * 1000000,".into()
    };
    let sql = format!(
        "INSERT INTO streams SELECT sid + c * 1000000, tenant, name || c, version, wake_at{workers} FROM {copies}, streams;
         INSERT INTO rows SELECT {place} key, status, name || '/' || c, replace(body, 'zebedee', 'another') FROM {copies}, rows
         WHERE list IN ('cases', 'search');"
    );
    match postgres {
        Some(database) => {
            let commands = ["-c", "SET search_path = casehive", "-c", &sql, "-c", "VACUUM ANALYZE"];
            assert!(database.run("psql", &[&["--set", "ON_ERROR_STOP=1", &database.url], &commands[..]].concat()));
        }
        None => rusqlite::Connection::open(project.path(".casehive/casehive.db")).unwrap().execute_batch(&sql).unwrap(),
    }
}

pub fn sheet() {
    let rows: String = (0..100_000).map(|n| format!("{n},{}\n", "x".repeat(180))).collect();
    let project = three_steps().with("in.csv", &format!("n,text\n{rows}"));
    for is_killed in [true, false] {
        let (began, mut run, mut peak) = (Instant::now(), project.spawn("run --each in.csv --out out.csv"), 0);
        while run.0.try_wait().unwrap().is_none() && !(is_killed && began.elapsed() > Duration::from_secs(3)) {
            peak = run.status("VmHWM").unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(5));
        }
        let (seconds, written) = (began.elapsed().as_secs_f64(), project.read("out.csv").matches("COMPLETED").count());
        println!(
            "100000 rows of CSV, killed {is_killed}: {seconds:.1} s, peak {} MB, {written} rows written",
            peak / 1000
        );
    }
}

/// One customer has 10,000 tasks, and 200 others then come with five each. A call takes 50 ms.
pub fn quota() {
    const RATE: usize = 50;
    let log = Arc::new(Mutex::new(Vec::new()));
    let calls = log.clone();
    let service = Mock::new(move |request, _| {
        calls.lock().unwrap().push((Instant::now(), request.body["customer"].to_string()));
        Scripted::new(200, 1).after(Duration::from_millis(50))
    });
    let settings = format!(
        "quotas: [{{name: crm, rate: {RATE}/1s}}, {{name: each, maxConcurrent: 1, per: .customer}}]
agents: [{{name: ada, capabilities: [work], quotas: [crm, each], http: {{url: '{}'}}}}]",
        service.url
    );
    let large =
        "spec: {bindings: [{name: b, forEach: '[range(10000)]', worker: {capability: work, input: '{customer: 0}'}}]}";
    let database = Database::new();
    let project = Project::new(&settings, ONE_TASK).with("cases/large.yaml", large);
    let project = project.env("CASEHIVE_DATABASE", &database.url).env("CASEHIVE_TOKEN", "shared");
    let [one, other, restarted] = [(); 3].map(|()| project.serve());
    one.post("/cases", json!({"name": "large"})).is(201);
    let began = Instant::now();
    for (n, node) in (0..1000).zip([&one, &other, &restarted].iter().cycle()) {
        node.start(json!({"customer": 1 + n % 200}));
    }
    restarted.stop();
    let _restarted = project.serve();
    let small = || log.lock().unwrap().iter().filter(|(_, customer)| customer != "0").count();
    eventually("the small customers are served", || small() >= 1000);

    let (log, waited) = (log.lock().unwrap().clone(), began.elapsed().as_secs_f64());
    let shortest = log.windows(RATE + 1).map(|span| span[RATE].0 - span[0].0).min().unwrap();
    let mut latest = BTreeMap::new();
    let closest = log.iter().filter_map(|(at, customer)| Some(*at - latest.insert(customer, *at)?)).min().unwrap();
    let (first, last) = (2 * RATE, log.len() - 2 * RATE);
    let used = (last - first) as f64 / (log[last].0 - log[first].0).as_secs_f64() / RATE as f64;
    println!(
        "{RATE}/1s on three nodes: {} calls in {shortest:?} at the least, {:.0}% of the rate used, one customer's calls {closest:?} apart at the least, 1000 small tasks done in {waited:.1} s",
        RATE + 1,
        100.0 * used
    );
}

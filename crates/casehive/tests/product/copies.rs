//! `casehive store copy`.

use serde_json::{Value, json};

use crate::kit::{Database, Mock, Project, Scripted, eventually, jsonl};
use crate::released::stores::{finish, released_sqlite};

fn everything(project: &Project) -> [Value; 5] {
    ["case list", "inbox list", "audit", "group list", "store verify"].map(|command| project.json(command))
}

#[test]
fn a_copy_needs_a_source_at_rest_and_an_empty_target_and_leaves_the_source_as_it_was() {
    let project = Project::with_agent("command: cat");
    project.run("store copy other").says(2, "the source is not there");
    project.case(json!({"large": "x".repeat(100_000)}));
    let server = project.serve();
    project.run("store copy other").says(2, "the source is in use");
    server.stop();
    let (before, bytes) = (everything(&project), || std::fs::read(project.path(".casehive/casehive.db")).unwrap());
    let stored = bytes();
    let copied = project.run("store copy other").says(0, "verifying").says(0, "copied and verified");
    copied.says(0, "in the folder other").says(0, "move it out of the way");
    project.run("store copy other").says(2, "the target is not empty");
    project.run("store copy .casehive").says(2, "the target is the source itself");
    project.run("store copy casehive.yaml").says(2, "the target is a file");
    for mistyped in ["mysql://127.0.0.1/x", "postgres:/127.0.0.1/x", "me@127.0.0.1/x", "127.0.0.1:1/x"] {
        project.run(&format!("store copy {mistyped}")).says(2, "the target cannot be opened").says(2, "postgres://");
        assert!(!project.path(mistyped).exists());
    }
    assert!(bytes() == stored);
    assert_eq!(everything(&project.env("CASEHIVE_DATA", "other")), before);
}

/// A table or a column that a migration adds would otherwise be left behind, and the copy still be called verified.
#[test]
fn a_copy_knows_every_column_of_the_store() {
    let project = Project::with_agent("command: cat");
    project.case(json!({}));
    let db = rusqlite::Connection::open(project.path(".casehive/casehive.db")).unwrap();
    let sql = "SELECT t.name || ': ' || group_concat(c.name, ' ') FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' GROUP BY t.name";
    let tables: Vec<String> = db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().flatten().collect();
    let known = [
        "blobs: id tenant digest checksum body",
        "commits: position sid version at checksum events",
        "deciders: tenant stream process",
        "letters: id tenant stream body",
        "marks: tenant name version body",
        "rows: tenant list sid key status name body",
        "snapshots: sid version checksum state",
        "streams: sid tenant name version wake_at",
        "tallies: tenant span start name amount",
        "uses: tenant stream blob",
    ];
    assert_eq!(tables, known, "teach store/src/copy.rs of the change, and then this test");
}

#[test]
fn a_damaged_record_is_not_copied() {
    let project = Project::with_agent("command: cat");
    project.case(json!({"word": "needle"}));
    let db = rusqlite::Connection::open(project.path(".casehive/casehive.db")).unwrap();
    db.execute("UPDATE commits SET events = replace(events, 'needle', 'noodle')", []).unwrap();
    project.run("store copy other").says(2, "checksum");
    assert_eq!(project.json("case list --data other")["items"], json!([]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn open_cases_a_group_and_a_trial_go_to_postgres_and_finish_on_three_nodes_and_come_back() {
    let (database, project) = (Database::new(), released_sqlite());
    project.run(&format!("store copy other --database {}", database.url)).says(2, "the source is not there");
    project.run(&format!("store copy {}", database.url)).says(2, "`casehive store verify` migrates");
    project.run("store verify").says(0, "ok");
    let before = everything(&project);
    project.run(&format!("store copy {}", database.url)).says(0, "copied and verified");
    project.run(&format!("store copy {}", database.url)).says(2, "the target is not empty");

    let node = || Project::empty().env("CASEHIVE_DATABASE", &database.url);
    let nodes = [node(), node(), node()];
    assert_eq!(everything(&nodes[0]), before);
    let others = [nodes[1].serve(), nodes[2].serve()];
    nodes[0].run("store copy back").says(2, "the source is in use");
    finish(&nodes[0], "agent.token");
    others.into_iter().for_each(|server| assert_eq!(server.stop(), Some(0)));

    let back = Project::empty();
    let copy = format!("store copy {}", back.path(".casehive").display());
    eventually("the killed node's lease lapses", || nodes[0].run(&copy).code == 0);
    assert_eq!(everything(&back), everything(&nodes[0]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_attempt_that_was_cut_off_and_a_trigger_go_on_wherever_the_store_is_moved() {
    let (first, second) = (Database::new(), Database::new());
    let service = Mock::new(|_, number| if number < 3 { Scripted::new(200, 0).held() } else { Scripted::new(200, 7) });
    let settings = format!(
        "agents: [{{name: ada, capabilities: [work], timeout: 1h, http: {{url: '{}'}}}}]
triggers: [{{name: nightly, schedule: {{cron: '0 3 * * *'}}, start: main}}]",
        service.url
    );
    let project = Project::new(&settings, crate::kit::ONE_TASK);
    let server = project.serve();
    let id = server.start(json!({}));
    service.await_requests(1);
    drop(server);

    let places = [["--data", ".casehive"], ["--database", &first.url], ["--data", "back"], ["--database", &second.url]];
    for (moves, pair) in (1..).zip(places.windows(2)) {
        let copy = format!("store copy {} {}", pair[1][1], pair[0].join(" "));
        eventually("it is copied", || project.run(&copy).code == 0);
        let server = project.serve_with(&pair[1]);
        service.await_requests(moves + 1);
        if moves == 3 {
            assert_eq!(server.await_status(&id, "COMPLETED")["context"]["result"], 7);
            let fired = server.post("/triggers/nightly/fire", json!({})).is(202);
            server.await_status(fired["caseId"].as_str().unwrap(), "COMPLETED");
        }
    }
    let keys: Vec<_> = service.received().iter().map(|it| it.headers["idempotency-key"].clone()).collect();
    assert!(keys[..4].iter().all(|key| *key == keys[0]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copy_that_is_killed_halfway_leaves_the_target_empty() {
    let rows = jsonl((0..1500).map(|n| json!({"n": n})));
    let (database, project) = (Database::new(), Project::with_agent("do: [{a: {set: 1}}]").with("in.jsonl", &rows));
    project.run("run --each in.jsonl").says(0, "1500 completed");
    let mut command = project.command(&["store", "copy", &database.url]);
    let mut copy = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut said = std::io::BufRead::lines(std::io::BufReader::new(copy.stderr.take().unwrap()));
    assert!(said.any(|line| line.unwrap().contains("verifying")));
    copy.kill().unwrap();
    assert!(!copy.wait().unwrap().success());

    assert_eq!(project.json(&format!("case list --database {}", database.url))["items"], json!([]));
    project.run(&format!("store copy {}", database.url)).says(0, "copied and verified");
    assert_eq!(project.json(&format!("store verify --database {}", database.url)), project.json("store verify"));
}

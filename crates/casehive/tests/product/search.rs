//! The case filter.

use serde_json::json;

use crate::kit::{Database, Project};

const ORDER: &str = "
spec:
  key: .order
  fields: {customer: .customer}
  bindings: [{name: b, when: .fail, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: .closed";

fn every_part_of_the_filter_picks_its_cases(database: &str) {
    let project =
        Project::with_agent("command: 'false'").with("cases/main.yaml", ORDER).env("CASEHIVE_DATABASE", database);
    let server = project.serve();
    let start = |context| server.settled(&server.start(context));
    let first = start(json!({"order": "A-1", "customer": "Émile 100%"}));
    start(json!({"order": "A-2", "customer": "O'Neil\u{0}", "fail": true}));
    project.write("cases/other.yaml", "spec: {doneWhen: .closed}");
    project.run("apply").says(0, "revision 2");
    let last = start(json!({"order": "A-10", "customer": "émile"}));
    let (id, time) = (&first["id"].as_str().unwrap()[4..14], last["startedAt"].as_str().unwrap());
    for (query, keys) in [
        ("key=A-1", &["A-1"][..]),
        ("q=a-1", &["A-10", "A-1"]),
        ("q=%C3%89MI&limit=1", &["A-10", "A-1"]),
        ("q=e+100%25", &["A-1"]),
        ("q=%25", &["A-1"]),
        ("q=o'n&status=FAULTED&name=main", &["A-2"]),
        ("q=o'n&status=WAITING", &[]),
        ("q=customer", &[]),
        (&format!("q={}", id.to_uppercase()), &["A-1"]),
        ("agent=ada", &["A-2"]),
        ("agent=bo", &[]),
        ("area=stability&agent=ada", &["A-2"]),
        ("area=safety", &[]),
        ("revision=1", &["A-2", "A-1"]),
        (&format!("since={time}"), &["A-10"]),
        (&format!("until={time}&since=1h&status=WAITING"), &["A-1"]),
        ("until=2020-01-01", &[]),
    ] {
        let found: Vec<_> = server.all(&format!("/cases?{query}")).iter().map(|case| case["key"].clone()).collect();
        assert_eq!(json!(found), json!(keys), "{query}");
    }
    project.run("case list --since soon").says(2, "`since` must be like");
    project.run(&format!("case signal {} customer Ada", last["id"].as_str().unwrap())).says(0, "WAITING");
    assert_eq!(project.json("case list -q ADA --key A-10")["items"][0]["id"], last["id"]);
    let page = server.send("GET", "//cases?q=neil&agent=ada", "").text;
    assert!(page.contains("A-2") && !page.contains("A-10"));
    project.run("store verify").says(0, "ok");
}

#[test]
fn the_filter_works_on_sqlite() {
    every_part_of_the_filter_picks_its_cases("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_filter_works_on_postgresql() {
    every_part_of_the_filter_picks_its_cases(&Database::new().url);
}

//! What a case starts with, and what it is known by.

use serde_json::json;

use crate::kit::{Project, assert_faulted};

pub const TICKET: &str = "
spec:
  key: .ticket
  startSchema: {type: object, required: [ticket], properties: {ticket: {type: [string, 'null']}}}
  completion: {failure: .broken == true, success: .closed == true}";

#[test]
fn a_start_that_does_not_meet_the_schema_is_refused_with_the_cause() {
    let parent = "spec: {bindings: [{name: child, subCase: {name: main, inputMapping: '{ticket: 7}'}}]}";
    let project = Project::new("", TICKET).with("cases/parent.yaml", parent);
    project.run("run main").says(2, "`startSchema`: \"ticket\" is a required property");
    assert_eq!(project.json("case list")["items"], json!([]));
    assert_faulted(&project.json("run parent"), "`startSchema`: at /ticket, 7 is not of type");
}

#[test]
fn a_near_miss_of_a_key_that_the_first_release_lacked_still_loads() {
    Project::new("", "spec: {startSchemas: 1, doneWhen: 'true'}").run("run").says(0, "did you mean `startSchema`");
}

#[test]
fn at_most_one_open_case_has_a_key() {
    let project = Project::new("", TICKET);
    let server = project.serve();
    let start =
        |ticket: Option<&str>| server.post("/cases", json!({"name": "main", "context": {"ticket": ticket}})).is(201);
    let started =
        std::thread::scope(|scope| [(); 16].map(|()| scope.spawn(|| start(Some("T-1")))).map(|it| it.join().unwrap()));
    assert!(started.iter().all(|case| case["id"] == started[0]["id"] && case["key"] == "T-1"));
    assert_eq!(started.iter().filter(|case| case["reused"] == false).count(), 1);
    assert_ne!(start(None)["id"], start(None)["id"]);

    let repeat = || server.header("idempotency-key", "k").start(json!({"ticket": "T-1"}));
    let first = repeat();
    project.run(&format!("case signal {first} broken true")).says(0, "FAULTED");
    assert_eq!(repeat(), first);
    let second = server.start(json!({"ticket": "T-1"}));
    assert_ne!(second, first);
    project.run(&format!("case retry {first}")).says(1, &format!("the open case {} has its key", &second[..10]));
    project.run(r#"run --input {"ticket":""}"#).says(2, "a key has 1 to 255");
    project.run("store verify").says(0, "ok");
}

#[test]
fn a_retry_takes_the_key_again() {
    let definition = "spec: {key: .ticket, bindings: [{name: b, capability: work}], doneWhen: .closed}";
    let project = Project::with_agent("command: test -e mended").with("cases/main.yaml", definition);
    let faulted = project.case(json!({"ticket": 7}));
    project.write("mended", "");
    let retried = project.json(&format!("case retry {}", faulted["id"].as_str().unwrap()));
    assert_eq!([&retried["key"], &retried["status"]], ["7", "WAITING"]);
    assert_eq!(project.case(json!({"ticket": "7"}))["id"], retried["id"]);
}

#[test]
fn fields_follow_the_context_and_default_to_its_first_short_values() {
    let declared = "spec: {fields: {who: .customer.name, half: .total / 2, note: .note}, doneWhen: .closed}";
    let project = Project::new("", declared).with("cases/plain.yaml", "spec: {doneWhen: .closed}");
    let server = project.serve();
    let context = json!({"customer": {"name": "Zoë"}, "note": "x".repeat(300), "total": "nine", "paid": false});
    let id = server.start(context.clone());
    let cut = format!("{}…", "x".repeat(200));
    assert_eq!(server.all("/cases")[0]["fields"], json!({"who": "Zoë", "half": null, "note": cut}));
    project.run(&format!("case signal {id} total 9")).says(0, "WAITING");
    project.run("case list").says(0, "who=Zoë half=4.5");
    let plain = server.post("/cases", json!({"name": "plain", "context": context})).is(201);
    assert_eq!(plain["fields"], json!({"total": "nine", "paid": false, "customer.name": "Zoë"}));
}

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::kit::{APPROVAL, ONE_TASK, Project, Running, eventually};

/// Goes through a case's life, and gives what each command printed of it.
fn walk(project: &Project) -> Vec<String> {
    let id = project.case(json!({}))["id"].as_str().unwrap().to_owned();
    let steps = [
        ("case suspend ID", 0, "SUSPENDED"),
        ("case list --status suspended", 0, "SUSPENDED"),
        ("case resume ID", 0, "WAITING"),
        ("case signal ID order.size 3", 0, "WAITING"),
        ("case signal ID order.size.x y", 2, "cannot write under `.order.size`"),
        ("case why ID", 0, "a person to answer"),
        ("inbox list", 0, "APPROVED, REJECTED"),
        ("inbox resolve ID-1 MAYBE", 2, "must be one of"),
        ("inbox resolve ID approved {\"note\":\"fine\"}", 0, "COMPLETED"),
        ("inbox resolve ID approved", 1, "closed"),
        ("case show ID", 0, "\"note\": \"fine\""),
        ("case events ID", 0, "HUMAN_TASK_COMPLETED"),
        ("case cancel ID", 1, "has ended"),
        ("case retry ID", 1, "only a faulted or cancelled case"),
        ("case show ffffff", 2, "no such case"),
        ("token create u1 --role write --group finance", 0, "chv_"),
        ("token list", 0, "finance"),
        ("token revoke u1", 0, "revoked"),
        ("apply --dry-run", 0, "no change"),
        ("store backup copy.db", 0, "wrote"),
        ("store backup copy.db", 1, "never replaces"),
        ("store prune --older-than 1h", 0, "deleted 0 cases"),
        ("store verify", 0, "ok: "),
    ];
    let printed =
        steps.map(|(command, code, text)| project.run(&command.replace("ID", &id[..8])).says(code, text).stdout);
    printed
        .into_iter()
        .take(4)
        .map(|text| text.replace(&id[..10], "ID").replace(|c: char| c.is_ascii_digit(), "0"))
        .collect()
}

#[test]
fn every_command_works_the_same_with_a_server_and_without() {
    let (alone, served) = (Project::new("", APPROVAL), Project::new("", APPROVAL));
    let server = served.serve();
    assert_eq!(walk(&alone), walk(&served));
    assert_eq!(server.all("/cases").len(), 1);
}

#[test]
fn run_prints_the_last_context_and_exits_by_how_the_case_stands() {
    let ran = Project::with_agent("command: cat").run("run --input {\"n\":1}").says(0, "work ✓ ada");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap(), json!({"n": 1, "result": {"n": 1}}));
    Project::with_agent("command: 'false'").run("run").says(1, "FAULTED");
    Project::new("", APPROVAL).run("run main").says(3, "casehive inbox resolve");
    Project::new("", APPROVAL).run("run mian").says(2, "did you mean `main`?");
    Project::new("", APPROVAL).run("run --input [1]").says(2, "expected an object");
    Project::empty().run("run").says(2, "casehive init");
}

#[test]
fn a_mistake_in_a_file_is_shown_in_place_and_nothing_runs() {
    let project = Project::new("", "spec:\n  bindngs: []\n");
    project.run("check").says(1, "cases/main.yaml:2:3");
    project.run("run").says(2, "did you mean `bindings`?");
    assert_eq!(project.json("check")["problems"][0]["line"], 2);
    assert!(!project.path(".casehive").exists());
    project.with("cases/main.yaml", &"#".repeat(2 << 20)).run("check").says(2, "2097152 bytes; the limit is 1 MiB");
}

#[test]
fn a_definition_with_no_project_runs_by_itself_and_a_project_is_found_from_inside() {
    let alone = Project::empty()
        .with("one.yaml", &format!("{ONE_TASK}\n  workers: [{{name: w, capabilities: [work], command: cat}}]"));
    alone.run("run one.yaml").says(0, "COMPLETED");
    alone.run("case list").says(0, "one");
    Project::with_agent("command: cat").run("-C cases run").says(0, "COMPLETED");
}

#[test]
fn the_same_files_make_no_new_revision_and_a_new_agent_heals_a_waiting_case() {
    let project = Project::new("", ONE_TASK);
    let waiting = project.case(json!({}));
    project.write("cases/main.yaml", &format!("# a comment{ONE_TASK}"));
    assert_eq!((&waiting["waitingFor"][0]["kind"], &project.case(json!({}))["revision"]), (&json!("agent"), &json!(1)));
    project.write("casehive.yaml", "agents: [{name: ada, capabilities: [work], command: cat}]");
    project.run("apply").says(0, "2 cases that lacked an agent");
    assert_eq!(project.json("case list --status COMPLETED")["items"].as_array().unwrap().len(), 2);
}

#[test]
fn against_a_server_run_refuses_files_that_differ() {
    let project = Project::with_agent("command: cat");
    let _server = project.serve();
    project.write("cases/main.yaml", "spec: {doneWhen: 'true'}");
    project.run("run").says(2, "add --apply");
    project.run("run --apply").says(0, "COMPLETED");
    project.run("serve --listen 127.0.0.1:0").says(2, "already being served");
}

#[test]
fn a_second_writer_waits_its_turn_and_says_so_while_readers_go_on() {
    let project = Project::with_agent("command: 'touch started; while [ ! -e go ]; do sleep 0.02; done'");
    let _first = project.spawn("run");
    eventually("the agent starts", || project.path("started").exists());
    project.run("case list").says(0, "RUNNING");
    let mut second = Running(project.command(&["run"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let mut said = [0; 19];
    second.0.stderr.as_mut().unwrap().read_exact(&mut said).unwrap();
    assert_eq!(&said, b"waiting for another");
    project.write("go", "");
    assert!(second.0.wait().unwrap().success());
}

#[test]
fn a_store_that_is_newer_or_damaged_is_refused_and_verify_finds_a_changed_byte() {
    let project = Project::with_agent("command: cat");
    project.case(json!({"marker": "aaaa"}));
    let path = project.path(".casehive/casehive.db");
    let sound = std::fs::read(&path).unwrap();
    let marker = sound.windows(4).position(|window| window == b"aaaa").unwrap();
    for (at, command, code, message) in
        [(63, "run", 2, "from a newer casehive"), (4096, "run", 2, "damaged"), (marker, "store verify", 1, "checksum")]
    {
        let mut bytes = sound.clone();
        bytes[at] = b'c';
        std::fs::write(&path, &bytes).unwrap();
        project.run(command).says(code, message);
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_backup_is_a_store_and_pruning_keeps_open_cases() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let (open, ended) = (server.start(json!({})), server.start(json!({})));
    server.post(&format!("/cases/{ended}/cancel"), json!({})).is(200);
    std::fs::create_dir(project.path("restored")).unwrap();
    project.run("store backup restored/casehive.db").says(0, "wrote");
    eventually("the case is old enough", || project.json("store prune --older-than 1ms")["cases"] == 1);
    assert_eq!(server.all("/cases").iter().map(|case| &case["id"]).collect::<Vec<_>>(), [&json!(open)]);
    project.run("store verify").says(0, "ok");
    project.run(&format!("--data restored case show {ended}")).says(0, "CANCELLED");
}

#[test]
fn a_long_case_is_loaded_from_a_snapshot_and_an_untouched_context_is_written_once() {
    let definition = "spec: {bindings: [{name: b, repeat: {max: 300}, worker: {capability: work, input: .n, output: '{n: (. + 1)}'}}], doneWhen: .go}";
    let project = Project::with_agent("command: cat").with("cases/main.yaml", definition);
    let id = project.case(json!({"n": 0}))["id"].as_str().unwrap().to_owned();
    assert!(project.stored().contains("\"events_seen\""), "no snapshot was written");
    assert_eq!(project.json(&format!("case signal {id} go true"))["context"], json!({"n": 300, "go": true}));
    project.case(json!({"n": 0, "large": format!("marker{}", "x".repeat(1 << 20))}));
    assert_eq!(project.stored().matches("marker").count(), 1);
    project.run("store verify").says(0, "ok");
}

#[test]
fn the_schemas_are_json_schemas() {
    let project = Project::empty();
    assert!(project.json("schema")["$defs"]["Binding"]["properties"]["forEach"].is_object());
    assert!(project.json("schema project")["properties"]["agents"].is_object());
}

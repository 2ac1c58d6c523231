//! The Python package, and `casehive mcp` with Python's MCP client.

use std::process::Command;

use serde_json::{Value, json};

use crate::examples::init;
use crate::kit::{APPROVAL, Mock, Project, Running, Scripted, eventually, repository};
use crate::peers::{python, script};

pub fn program(project: &Project, arguments: &[&str]) -> Command {
    let mut command = Command::new(python());
    command.arg("-B").args(arguments).current_dir(project.path("")).env("PYTHONPATH", repository().join("python"));
    command
}

#[track_caller]
fn output(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs the Python peers"]
fn the_client_and_every_way_that_a_function_can_end() {
    let project = Project::with_agent("lease: 2s").with("cases/ask.yaml", APPROVAL);
    let _server = project.serve();
    output(program(&project, &[&script("python_user.py")]));
}

#[test]
#[ignore = "needs the Python peers"]
fn an_agent_survives_a_restart_of_the_server_in_mid_task_and_finishes_its_task_on_sigterm() {
    let agent = "import casehive, pathlib, time
@casehive.agent('ada', concurrency=2)
def work(input):
    print(input, file=open('calls', 'a'), flush=True)
    while not pathlib.Path(input['until']).exists(): time.sleep(0.02)
    return 7
casehive.serve(work)";
    let project = Project::with_agent("lease: 2s");
    let mut agent = Running(program(&project, &["-c", agent]).stderr(std::process::Stdio::null()).spawn().unwrap());
    let server = project.serve();
    let ids = ["down", "late"].map(|until| server.start(json!({"until": until})));
    eventually("both are at work", || project.read("calls").lines().count() == 2);
    drop(server);
    project.write("down", "");
    let server = project.serve();
    server.await_status(&ids[0], "COMPLETED");
    agent.signal(rustix::process::Signal::TERM);
    std::thread::sleep(std::time::Duration::from_secs(3));
    project.write("late", "");
    assert!(agent.0.wait().unwrap().success());
    assert!(
        ids.iter()
            .all(|id| server.settled(id)["context"]["result"] == 7 && server.events(id, "TASK_COMPLETED").len() == 1)
    );
    assert_eq!(project.read("calls").lines().count(), 2);
}

#[test]
#[ignore = "needs the Python peers"]
fn the_async_client_and_500_attempts_at_once_on_one_loop() {
    let project = Project::with_agent("lease: 10s, maxConcurrent: 500, timeout: 5m").with("cases/ask.yaml", APPROVAL);
    let _server = project.serve();
    output(program(&project, &[&script("python_async_user.py")]));
}

#[test]
#[ignore = "needs the Python peers"]
fn the_langgraph_example_runs() {
    let project = init("langgraph");
    let (server, _agent) = (project.serve(), Running(program(&project, &["agent.py"]).spawn().unwrap()));
    eventually("it polls", || server.get("/agents/editor")["available"] == true);
    project.run("run").says(0, "Council agreed to mend old bridge");
}

#[test]
#[ignore = "needs the Python peers"]
fn the_schemas_that_editors_get_accept_the_examples_and_refuse_a_wrong_type() {
    let check = "import glob, json, jsonschema, os, yaml
del yaml.SafeLoader.yaml_implicit_resolvers['o']  # In YAML 1.2, which editors read, `on` is a word.
for path in glob.glob('**/*.yaml', recursive=True):
    schema = json.load(open(os.path.join(os.path.dirname(path), open(path).readline().strip().split('=')[1])))
    jsonschema.validate(yaml.safe_load(open(path)), schema)
    print(jsonschema.Draft202012Validator(schema).is_valid({'agents': 1, 'spec': 1}))";
    for example in std::fs::read_dir(repository().join("examples")).unwrap() {
        let said = output(program(&init(example.unwrap().file_name().to_str().unwrap()), &["-c", check]));
        assert!(said.lines().count() >= 2 && said.lines().all(|line| line == "False"));
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn the_official_mcp_client_gets_the_tools_of_its_token_s_role_with_a_server_or_without() {
    let project = Project::with_agent("command: echo 1");
    let session = |more: &[&str]| -> Value {
        let (script, folder) = (script("mcp_client.py"), project.path(""));
        serde_json::from_str(&output(program(
            &project,
            &[&[&*script, env!("CARGO_BIN_EXE_casehive"), "mcp", "-C", folder.to_str().unwrap()], more].concat(),
        )))
        .unwrap()
    };
    let has = |seen: &Value, tool: &str| seen["tools"].as_array().unwrap().contains(&tool.into());
    let alone = session(&[]);
    project.run("mcp --token assistant").says(2, "not one from `casehive token create`");
    let server = project.serve();
    let [writer, reader] = ["write", "read"].map(|role| session(&["--token", &server.grant(role, role, &[]).token]));
    for results in [&alone["results"], &writer["results"]] {
        assert_eq!(
            [&results[0]["context"]["result"], &results[1]["score"], &results[2]["detail"], &results[2]["failed"]],
            [&json!(1), &json!(1.0), &json!("there is no such case"), &json!(true)]
        );
    }
    assert_eq!(
        [&alone, &writer, &reader].map(|seen| [
            has(seen, "applyProject"),
            has(seen, "startCase"),
            has(seen, "getHealth")
        ]),
        [[true; 3], [false, true, true], [false, false, true]]
    );
    assert_eq!((&reader["results"][0]["failed"], server.all("/cases").len()), (&json!(true), 2));
}

#[test]
#[ignore = "needs the Python peers"]
fn an_agent_whose_reply_a_proxy_refuses_ends_its_attempt() {
    let task = json!({"key": "k", "caseId": "c", "capability": "work", "attempt": 1, "lastFailure": null});
    let proxy = Mock::answering(vec![
        Scripted::new(200, json!({"token": "t", "leaseMs": 600_000, "task": task, "input": {}, "society": {}})),
        Scripted::new(413, "<html>Request Entity Too Large</html>").header("content-type", "text/html"),
        Scripted::new(200, json!({})),
        Scripted::new(200, json!({"token": null})).held(),
    ]);
    let agent =
        format!("import casehive; casehive.serve(casehive.agent('ada')(len), client=casehive.Client('{}'))", proxy.url);
    let folder = Project::empty();
    let _agent = Running(program(&folder, &["-c", &agent]).spawn().unwrap());
    proxy.await_requests(3);
    assert!(proxy.received()[2].body["unknown"].as_str().unwrap().contains("HTTP 413"));
}

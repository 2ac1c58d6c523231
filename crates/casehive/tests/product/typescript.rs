//! The TypeScript package, which `npm install` builds.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::kit::{APPROVAL, Project, Running, eventually, repository};

fn program(project: &Project, name: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(repository().join("typescript/test").join(name)).current_dir(project.path(""));
    command
}

#[test]
#[ignore = "needs Node.js and `npm install`"]
fn the_client_every_way_that_a_function_can_end_and_500_attempts_at_once() {
    let project = Project::with_agent("lease: 10s, maxConcurrent: 500, timeout: 5m").with("cases/ask.yaml", APPROVAL);
    let _server = project.serve();
    let output = program(&project, "user.js").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs Node.js and `npm install`"]
fn an_agent_and_a_stream_survive_a_restart_of_the_server_and_the_task_is_finished_on_sigterm() {
    let project = Project::with_agent("lease: 5s");
    let mut agent = Running(program(&project, "restart.js").stderr(Stdio::null()).spawn().unwrap());
    let server = project.serve();
    let id = server.start(json!({"until": "down"}));
    eventually("both are at work", || project.read("calls").lines().count() == 2);
    drop(server);
    project.write("down", "");
    let server = project.serve();
    assert_eq!(server.await_status(&id, "COMPLETED")["context"]["result"], 7);
    agent.signal(rustix::process::Signal::TERM);
    project.write("late", "");
    assert!(agent.0.wait().unwrap().success());
    assert_eq!(project.read("calls").lines().count(), 2);
    let story = project.read("story");
    assert!(story.matches("CASE_STARTED").count() == 1 && story.ends_with("CASE_COMPLETED\n"), "{story}");
}

#[test]
#[ignore = "needs Node.js and `npm install`"]
fn the_types_are_those_of_the_openapi_document() {
    let schema = Project::empty().with("openapi.json", &Project::empty().run("schema openapi").stdout);
    let document = std::fs::File::open(schema.path("openapi.json")).unwrap();
    let made =
        Command::new("npm").args(["run", "--silent", "types"]).current_dir(repository()).stdin(document).output();
    let kept = std::fs::read(repository().join("typescript/src/api.ts")).unwrap();
    assert!(made.unwrap().stdout == kept, "typescript/generate.js says how to make them again");
}

//! Against programs that others wrote. `PEERS_PYTHON` is a Python that has `tests/peers/requirements.txt` installed.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Project, Running, assert_faulted, eventually, is_alive};

pub fn python() -> String {
    std::env::var("PEERS_PYTHON").expect("PEERS_PYTHON is not set; .ci/run shows how")
}

pub fn script(name: &str) -> String {
    format!("{}/tests/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn listening(name: &str, more: &[&str]) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let peer = Command::new(python())
        .arg(script(name))
        .arg(address.port().to_string())
        .args(more)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let peer = Running(peer.unwrap());
    eventually("the peer listens", || TcpStream::connect(address).is_ok());
    (peer, format!("http://{address}"))
}

/// A binding for each tool, chosen by `.tool`.
fn mcp_project(connection: &str) -> Project {
    let tools = ["add", "bare", "broken", "die", "missing"];
    let binding = |tool| {
        format!(
            "{{name: {tool}, when: '.tool == \"{tool}\"', worker: {{capability: {tool}, input: '{{a, b}}', output: '{{result: .}}'}}, outcomePolicy: {{onFailure: FAULT}}}}"
        )
    };
    let definition = format!("spec: {{bindings: [{}], doneWhen: .result != null}}", tools.map(binding).join(", "));
    Project::new(
        &format!("agents: [{{name: ada, capabilities: [{}], mcp: {{{connection}}}}}]", tools.join(", ")),
        &definition,
    )
}

/// Gives the server's process id.
fn try_tools(call: impl Fn(&str) -> Value) -> String {
    let result = call("add")["context"]["result"].clone();
    assert_eq!(result["sum"], 5);
    assert_eq!(call("bare")["context"]["result"], json!({"bare": true}));
    assert_faulted(&call("broken"), "the tool `broken` failed");
    assert_faulted(&call("missing"), "the tool `missing` failed");
    assert_eq!(call("add")["context"]["result"], result, "the connection was not kept");
    result["pid"].to_string()
}

#[test]
#[ignore = "needs the Python peers"]
fn an_mcp_server_on_stdio_is_kept_restarted_and_ended() {
    let project = mcp_project(&format!("command: ['{}', '{}']", python(), script("mcp_server.py")));
    let server = project.serve();
    let call = |tool: &str| server.settled(&server.start(json!({"tool": tool, "a": 2, "b": 3})));
    let first = try_tools(call);
    assert_faulted(&call("die"), "last words");
    let second = try_tools(call);
    assert!(first != second && is_alive(&second));
    drop(server);
    eventually("it ends with the engine", || !is_alive(&second));
}

#[test]
#[ignore = "needs the Python peers"]
fn an_mcp_server_on_http() {
    let (peer, url) = listening("mcp_server.py", &[]);
    let project = mcp_project(&format!("url: '{url}/mcp'"));
    let server = project.serve();
    let call = |tool: &str| server.settled(&server.start(json!({"tool": tool, "a": 2, "b": 3})));
    try_tools(call);
    drop(peer);
    assert_faulted(&call("add"), "cannot be reached");
}

#[test]
#[ignore = "needs the Python peers"]
fn an_a2a_agent_is_followed_to_its_end_over_either_binding() {
    for binding in ["JSONRPC", "HTTP+JSON"] {
        let (_peer, url) = listening("a2a_server.py", &[binding]);
        let project = Project::with_agent(&format!("a2a: {{endpoint: '{url}'}}, timeout: 4s"));
        let server = project.serve();
        let call = |what: &str| server.settled(&server.start(json!({"do": what, "n": 3})));
        assert_eq!(call("double")["context"]["result"].to_string(), r#"{"n":6}"#);
        assert_faulted(&call("reject"), "ada declined: it rejected the task: because");
        assert_faulted(&call("failed"), "ada failed: its task ended as FAILED: because");
        assert_eq!(call("chat")["context"]["result"], json!({"cancelled": 0}));
        assert_faulted(&call("hang"), "ada expired");
        eventually("the task is cancelled", || call("chat")["context"]["result"]["cancelled"] == 1);
        assert_faulted(&call("requires_input"), "it stopped to ask for more input: because");
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn schemathesis_finds_no_server_error_and_no_mismatch() {
    let project = Project::with_agent("command: cat").with("cases/ask.yaml", APPROVAL);
    let server = project.serve();
    let (ended, open) = (server.start(json!({})), server.post("/cases", json!({"name": "ask"})).is(201)["id"].clone());
    // Real names, so that successes are checked too.
    let settings = format!(
        r#"
[dictionaries]
ids = {{values = ["{ended}", {open}]}}
names = {{values = ["main", "ask", "ada"]}}
[parameters]
"path.id" = {{dictionary = "ids", probability = 0.6}}
"path.name" = {{dictionary = "names", probability = 0.6}}
"body.name" = {{dictionary = "names", probability = 0.6}}
"query.wait" = "1ms"
"#
    );
    project.write("schemathesis.toml", &settings);
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance,ignored_auth";
    let mut fuzz = Command::new(python());
    fuzz.args([
        "-m",
        "schemathesis.cli",
        "run",
        &format!("{}/api/v1/openapi.json", server.url),
        "--checks",
        checks,
        "--seed",
        "1",
        "--max-examples",
        "25",
    ]);
    // The stream has no end, and a backup would be written wherever the fuzzer said.
    fuzz.args([
        "--exclude-operation-id",
        "streamFeed",
        "--exclude-operation-id",
        "backupStore",
        "--phases",
        "coverage,fuzzing",
    ]);
    let output = fuzz
        .args(["-H", &format!("Authorization: Bearer {}", server.token)])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    project.run("store verify").says(0, "ok");
}

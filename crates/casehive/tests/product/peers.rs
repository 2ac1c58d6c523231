//! Against programs that others wrote. `PEERS_PYTHON` is a Python that has `tests/peers/requirements.txt` installed,
//! and `OLD_PEERS_PYTHON` one that has `requirements-old.txt`.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Caller, Project, RUNTIME, Running, assert_faulted, eventually, is_alive};

pub fn python() -> String {
    std::env::var("PEERS_PYTHON").expect("PEERS_PYTHON is not set; .ci/run shows how")
}

pub fn script(name: &str) -> String {
    format!("{}/tests/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn interpreter(script: &str) -> String {
    match script {
        _ if script.ends_with(".mjs") => "node".into(),
        _ if script.starts_with("old_") => {
            std::env::var("OLD_PEERS_PYTHON").expect("OLD_PEERS_PYTHON is not set; .ci/run shows how")
        }
        _ => python(),
    }
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

fn listening(name: &str, more: &[&str]) -> (Running, String) {
    listening_at(free_address(), name, more)
}

fn listening_at(address: SocketAddr, name: &str, more: &[&str]) -> (Running, String) {
    let peer = Command::new(interpreter(name))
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

/// Gives the process that has added.
fn add(server: &Caller) -> i32 {
    let case = server.settled(&server.start(json!({"tool": "add", "a": 2, "b": 3})));
    assert_eq!(case["context"]["result"]["sum"], 5, "{case}");
    case["context"]["result"]["pid"].as_i64().unwrap() as i32
}

#[test]
#[ignore = "needs the Python and Node.js peers"]
fn the_mcp_servers_of_each_sdk_are_called_through_a_restart() {
    for name in ["mcp_server.py", "old_mcp_server.py", "mcp_server.mjs"] {
        let project = mcp_project(&format!("command: ['{}', '{}']", interpreter(name), script(name)));
        let server = project.serve();
        let first = add(&server);
        rustix::process::kill_process(rustix::process::Pid::from_raw(first).unwrap(), rustix::process::Signal::KILL)
            .unwrap();
        eventually("it is gone", || !is_alive(&first.to_string()));
        server.process.await_rest();
        assert_ne!(add(&server), first, "{name}");
    }
    for name in ["mcp_server.py", "mcp_server.mjs"] {
        let address = free_address();
        let project = mcp_project(&format!("url: 'http://{address}/mcp'"));
        let server = project.serve();
        let [first, second] = [(); 2].map(|()| {
            let _peer = listening_at(address, name, &[]);
            add(&server)
        });
        assert_ne!(first, second, "{name}");
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn an_a2a_agent_of_the_older_version_works_and_the_older_transport_of_mcp_is_named() {
    let (_peer, url) = listening("old_a2a_server.py", &[]);
    let case = Project::with_agent(&format!("a2a: {{endpoint: '{url}'}}")).case(json!({"n": 3}));
    assert_eq!(case["context"]["result"], json!({"n": 6, "files": [{"name": "a.txt", "base64": "aGk="}]}), "{case}");
    let (_peer, url) = listening("old_mcp_server.py", &[]);
    assert_faulted(
        &Project::with_agent(&format!("mcp: {{url: '{url}/sse'}}")).case(json!({})),
        "speaks Streamable HTTP",
    );
}

#[test]
#[ignore = "needs nginx"]
fn the_stream_is_not_held_back_by_nginx() {
    let (project, address) = (Project::new("", APPROVAL), free_address());
    let server = project.serve();
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).concat();
    let proxy = format!("server {{listen {address}; location / {{proxy_pass {};}}}}", server.url);
    project.write(
        "nginx.conf",
        &format!("daemon off; master_process off; pid pid; events {{}} http {{access_log off; {folders} {proxy}}}"),
    );
    let nginx =
        Command::new("/usr/sbin/nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(project.path("")).spawn();
    let _nginx = Running(nginx.unwrap());
    eventually("nginx listens", || TcpStream::connect(address).is_ok());
    let mut through = server.with_token(&server.token);
    through.url = format!("http://{address}");
    let patience = std::time::Duration::from_secs(30);
    let mut stream =
        RUNTIME.block_on(async { through.request("GET", "/stream").timeout(patience).send().await }).unwrap();
    let (id, mut text) = (server.start(json!({})), String::new());
    while !text.contains(&id) {
        text += &String::from_utf8_lossy(&RUNTIME.block_on(stream.chunk()).unwrap().unwrap());
    }
}

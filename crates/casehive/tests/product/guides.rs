//! The README, the guides and the packages' pages are run as they are written.
//!
//! A block whose first line is a comment with a file's name is written to that file, and a `sh` block is run. Each line of
//! a `text` block must be in what was printed.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::kit::{Mock, Project, Received, Running, Scripted, calls, eventually, repository, says, streamed};
use crate::python;

/// Where a reader would look for a server's link before going on, the script waits for it.
const SERVE: &str = r#"serve() {
  rm -f .link; casehive serve "$@" >.link &
  until grep -qs token= .link; do kill -0 $!; sleep 0.1; done
}"#;

/// The language and the text of each.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, text)| (language.into(), text.into())).collect()
}

fn command(line: &str) -> String {
    let served = line.strip_prefix("casehive serve").map(|rest| format!("serve {}", rest.trim_end_matches('&')));
    // An example's own files name the model's address too.
    let mended = line
        .contains("--example assistant")
        .then(|| format!("{line}; sed -i.old \"s|http://127.0.0.1:808[0]|$MODEL|\" casehive.yaml"));
    served.or(mended).unwrap_or(line.into()) + "\n"
}

fn file_name(block: &str) -> Option<&str> {
    let (comment, name) = block.lines().next()?.split_once(' ')?;
    (["#", "//"].contains(&comment) && name.contains('.') && !name.contains(' ')).then_some(name)
}

/// It sorts tickets by their words, asks for a refund if it can, and otherwise says one thing.
fn stand_in(request: &Received) -> Scripted {
    let last = request.body["messages"].as_array().unwrap().last().unwrap();
    let (text, schema) = (last["content"].to_string().to_lowercase(), request.body["response_format"].to_string());
    let answer = match () {
        () if schema.contains("category") => {
            let is_billing = ["invoice", "charged", "refund"].iter().any(|word| text.contains(word));
            let category = if is_billing { "billing" } else { "bug" };
            let confidence = if text.contains("strange") && request.body["model"] != "gpt-5.4" { 0.3 } else { 0.9 };
            let answer =
                json!({"category": category, "confidence": schema.contains("confidence").then_some(confidence)});
            let given = answer.as_object().unwrap().clone().into_iter().filter(|(_, value)| !value.is_null());
            says("openai", &Value::from_iter(given).to_string(), "")
        }
        () if last["role"] == "user" && text.contains("refund") => {
            calls(&[("refund", json!({"order": "A-2", "amount": 80}))])
        }
        () => says("openai", "All is well", ""),
    };
    if request.body["stream"] == true { streamed("openai", &answer) } else { answer }
}

fn follow(page: &str, database: &str) {
    let model = Mock::new(|request, _| stand_in(request));
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let step = |(language, text): &(String, String)| match file_name(text) {
        Some(name) => format!("mkdir -p \"$(dirname {name})\"; cat >{name} <<'END'\n{text}END\n"),
        // Building and testing are `.ci/run`'s own steps.
        None if language == "sh" => text.lines().filter(|line| !line.starts_with("cargo ")).map(command).collect(),
        None if language == "text" => String::new(),
        None => panic!("{page} has a block that is not run: {text}"),
    };
    let script = blocks(page).iter().map(step).collect::<String>();
    let script = script.replace("http://127.0.0.1:8080", &model.url).replace("127.0.0.1:7400", &address);
    let script = script.replace("postgres://casehive@127.0.0.1/casehive", database);

    // The packages are the checkout's. `scripts/try-release.sh` installs the release's files.
    let project = Project::empty().with("node_modules/.keep", "");
    std::os::unix::fs::symlink(repository(), project.path("node_modules/casehive")).unwrap();
    let programs = [env!("CARGO_BIN_EXE_casehive").to_owned(), std::env::var("PEERS_PYTHON").unwrap_or("./".into())];
    let path = programs.map(|it| Path::new(&it).parent().unwrap().display().to_string()).join(":");
    let log = std::fs::File::create(project.path("said")).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("{SERVE}\n{script}")]).current_dir(project.path("")).process_group(0);
    shell
        .env("PATH", format!("{path}:{}", std::env::var("PATH").unwrap()))
        .env("CASEHIVE_LISTEN", &address)
        .env("MODEL", &model.url);
    shell.env("PYTHONPATH", repository().join("python")).env("PYTHONDONTWRITEBYTECODE", "1");
    let mut shell =
        shell.stdin(std::process::Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let status = shell.wait().unwrap();
    kill_process_group(Pid::from_child(&shell), Signal::KILL).ok();

    let said = project.read("said");
    assert!(status.success(), "{said}");
    let shown: String = blocks(page).into_iter().filter(|(language, _)| language == "text").map(|it| it.1).collect();
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in shown.lines().flat_map(|line| line.split('…')) {
        assert!(squeezed(&said).contains(&squeezed(line)), "`{line}` is not in:\n{said}");
    }
    assert!(!shown.is_empty());
}

macro_rules! pages {
    ($($(#[$needs:meta])* $name:ident: $page:literal,)*) => {
        $(#[test] $(#[$needs])* fn $name() { follow($page, ""); })*
    };
}

pages! {
    spreadsheet: "docs/guides/spreadsheet.md",
    #[ignore = "needs curl"] webhook: "docs/guides/webhook.md",
    #[ignore = "needs Node.js and `npm install`"] chat: "docs/guides/chat.md",
    payment: "docs/guides/payment.md",
    prompt: "docs/guides/prompt.md",
    bill: "docs/guides/bill.md",
    #[ignore = "needs the Python peers"] frameworks: "docs/guides/frameworks.md",
    #[ignore = "needs the Python peers"] python_package: "docs/python.md",
    #[ignore = "needs Node.js and `npm install`"] typescript_package: "docs/typescript.md",
    readme: "README.md",
}

#[test]
#[ignore = "needs PostgreSQL and curl"]
fn team() {
    follow("docs/guides/team.md", &crate::kit::Database::new().url);
}

#[test]
#[ignore = "needs the Python peers"]
fn a_langgraph_graph_and_a_pydantic_ai_agent_each_survive_a_restart_of_the_server_while_their_model_writes() {
    let model = Mock::new(|request, _| stand_in(request).held());
    let project = Project::empty();
    for (_, text) in blocks("docs/guides/frameworks.md") {
        file_name(&text).inspect(|name| project.write(name, &text.replace("http://127.0.0.1:8080", &model.url)));
    }
    let _agents = Running(python::program(&project, &["agents.py"]).spawn().unwrap());
    let mut server = project.serve();
    let id = server.post("/cases", json!({"name": "article", "context": {"topic": "bees"}})).is(201)["id"].take();
    for step in 1..=2 {
        model.await_requests(step);
        drop(server);
        model.release(1);
        server = project.serve();
    }
    let case = format!("/cases/{}", id.as_str().unwrap());
    eventually("it completes", || server.get(&case)["status"] == "COMPLETED");
    assert_eq!((&server.get(&case)["context"]["headline"], model.received().len()), (&json!("All is well"), 2));
}

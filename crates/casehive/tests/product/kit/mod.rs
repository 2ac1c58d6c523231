//! A project in a temporary folder, the binary to run on it, a server, and mock services, all on loopback.

mod mock;
#[path = "../../../../store/tests/postgres/mod.rs"]
mod postgres;
mod providers;
mod server;
mod streams;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use mock::{Mock, Received, Scripted};
pub use postgres::Database;
pub use providers::{calls, calls_a_tool, says, tool_results};
use serde_json::Value;
pub use server::{Caller, Server};
pub use streams::{chunks, streamed};
use tempfile::TempDir;

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

/// One task for the capability `work`, tried once, whose output lands in `.result`.
pub const ONE_TASK: &str = "
spec:
  capabilities: [{name: work, outputProjection: '{result: .}'}]
  bindings: [{name: work, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: has(\"result\")";

/// Waits for a person in the group `finance`, and completes if they approve.
pub const APPROVAL: &str = "
spec:
  bindings:
    - name: ask
      humanTask: {candidateGroups: [finance], expiresInExpression: .expiresIn, outcomes: [APPROVED, REJECTED], outputMapping: '{approval: .}'}
  doneWhen: .approval.outcome == \"APPROVED\"";

pub struct Project {
    folder: TempDir,
    environment: Vec<(&'static str, String)>,
    /// A program that runs the binary, with its arguments.
    wrapper: Vec<String>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process that does not outlive its test.
pub struct Running(pub Child);

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    /// That of all its threads, to the hundredth of a second.
    pub fn processor_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap();
        let ticks = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(2);
        Duration::from_millis(10 * ticks.map(|it| it.parse::<u64>().unwrap()).sum::<u64>())
    }

    /// Returns once it uses next to no processor time.
    pub fn await_rest(&self) {
        eventually("it comes to rest", || {
            let before = self.processor_time();
            std::thread::sleep(Duration::from_millis(500));
            self.processor_time() - before < Duration::from_millis(30)
        });
    }

    /// A number from the process's status in /proc, such as `Threads` or `VmRSS`.
    pub fn status(&self, field: &str) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), environment: Vec::new(), wrapper: Vec::new() }
    }

    /// The definition is named `main`.
    pub fn new(settings: &str, definition: &str) -> Self {
        Self::empty().with("casehive.yaml", settings).with("cases/main.yaml", definition)
    }

    /// [`ONE_TASK`], and an agent `ada` with these settings.
    pub fn with_agent(settings: &str) -> Self {
        Self::new(&format!("agents: [{{name: ada, capabilities: [work], {settings}}}]"), ONE_TASK)
    }

    pub fn with(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    pub fn env(mut self, name: &'static str, value: &str) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    pub fn under(self, wrapper: &str) -> Self {
        Self { wrapper: wrapper.split(' ').map(str::to_owned).collect(), ..self }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// `CASEHIVE_BINARY` names another build to run, such as a release.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let binary = std::env::var("CASEHIVE_BINARY").unwrap_or(env!("CARGO_BIN_EXE_casehive").into());
        let line: Vec<_> = self.wrapper.iter().chain([&binary]).collect();
        let mut command = Command::new(line[0]);
        command.args(&line[1..]).args(arguments).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(self.environment.clone());
        command
    }

    /// The arguments are split at spaces, so JSON in them has none.
    pub fn run(&self, arguments: &str) -> Ran {
        let output = self.command(&arguments.split(' ').collect::<Vec<_>>()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn json(&self, arguments: &str) -> Value {
        let ran = self.run(&format!("{arguments} --json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{arguments}: {}", ran.stderr))
    }

    /// Runs a case with this context, and gives the case.
    pub fn case(&self, context: Value) -> Value {
        self.write("input.json", &context.to_string());
        self.json("run main --input @input.json")
    }

    pub fn spawn(&self, arguments: &str) -> Running {
        Running(
            self.command(&arguments.split(' ').collect::<Vec<_>>())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// Every byte under the data folder.
    pub fn stored(&self) -> String {
        let files = fs::read_dir(self.path(".casehive")).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }
}

impl Ran {
    /// Checks the exit status, and that stdout or stderr says something.
    #[track_caller]
    pub fn says(self, code: i32, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.code == code && said.contains(text),
            "wanted exit {code} and `{text}`, got exit {}:\n{said}",
            self.code
        );
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn assert_faulted(case: &Value, because: &str) {
    assert!(
        case["status"] == "FAULTED" && case["reason"].as_str().unwrap().contains(because),
        "wanted `{because}`: {case:#}"
    );
}

/// Waits for something that is bound to happen. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "this never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that has died and that nobody has reaped does not count.
pub fn is_alive(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) if Path::new("/proc/self").exists() => false,
        Err(_) => Command::new("kill").args(["-0", pid]).stderr(Stdio::null()).status().unwrap().success(),
    }
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn jsonl(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

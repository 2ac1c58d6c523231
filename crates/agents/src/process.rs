//! Child processes that cannot outlive the engine.
//!
//! Each runs in a process group led by a guard: a shell that reads a pipe from the engine, and kills its group when the
//! pipe closes. Dropping the [`Group`] closes the pipe, and so does the kernel when the engine is killed. The guard is
//! there before the agent is, so there is no moment without one.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use casehive_spec::{CommandLine, Outcome};
use rustix::process::{Pid, test_kill_process_group};
use tokio::process::{Child, Command};

use crate::{Call, failed};

const GUARD: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

/// How often a finished command's group is looked at again, while it has processes left.
const STRAGGLER_CHECK: Duration = Duration::from_secs(10);

pub(crate) struct Group {
    guard: Child,
    id: i32,
}

impl Group {
    /// Guards the group `id`, or a new one if that is 0.
    fn guard(id: i32) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = guard.process_group(id).spawn()?;
        let id = if id == 0 { guard.id().unwrap_or_default() as i32 } else { id };
        Ok(Self { guard, id })
    }

    /// Starts an agent's command, with all three streams piped.
    pub fn spawn(line: &CommandLine, call: &Call, extra: &[(&str, &str)]) -> Result<(Self, Child), Outcome> {
        let words = match line {
            CommandLine::Shell(script) => vec!["sh", "-c", script],
            CommandLine::Program(words) => words.iter().map(String::as_str).collect(),
        };
        let (program, arguments) = words.split_first().ok_or_else(|| failed("the command is empty"))?;
        let mut command = Command::new(if program.contains('/') { call.folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(call.folder);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CASEHIVE_")) {
            command.env_remove(name);
        }
        for (name, value) in &call.agent.env {
            command.env(name, call.fixed_setting(value)?);
        }
        command.envs(extra.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let started = Self::guard(0).and_then(|group| Ok((command.process_group(group.id).spawn()?, group)));
        let (child, group) = started
            .map_err(|error| failed(format_args!("cannot start `{program}` in {}: {error}", call.folder.display())))?;
        Ok((group, child))
    }

    /// After a command has ended by itself: what it left running may go on, for as long as the engine does.
    pub fn release(mut self) {
        tokio::spawn(async move {
            // A group can only be seen to be empty with its guard gone.
            while self.guard.kill().await.is_ok()
                && Pid::from_raw(self.id).is_some_and(|id| test_kill_process_group(id).is_ok())
            {
                let Ok(guarded) = Self::guard(self.id) else { break };
                self = guarded;
                tokio::time::sleep(STRAGGLER_CHECK).await;
            }
        });
    }
}

/// Reads a stream to its end, and keeps the last of it.
pub(crate) async fn keep_tail(mut stream: impl tokio::io::AsyncRead + Unpin, tail: &parking_lot::Mutex<Vec<u8>>) {
    use tokio::io::AsyncReadExt;
    let mut chunk = vec![0; 4096];
    while let Ok(read @ 1..) = stream.read(&mut chunk).await {
        add_to_tail(tail, &chunk[..read]);
    }
}

pub(crate) fn add_to_tail(tail: &parking_lot::Mutex<Vec<u8>>, bytes: &[u8]) {
    const KEPT: usize = 16 << 10;
    let mut tail = tail.lock();
    tail.extend(bytes);
    if tail.len() > 2 * KEPT {
        *tail = tail[tail.len() - KEPT..].to_vec();
    }
}

//! A PostgreSQL of a test's own, on loopback. Its programs are in `PG_BIN`, or where Debian puts them.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Database {
    pub url: String,
    pub folder: TempDir,
    port: u16,
}

impl Database {
    pub fn new() -> Self {
        let (folder, port) =
            (TempDir::new().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        std::os::unix::fs::chown(&folder, rustix::process::geteuid().is_root().then_some(NOBODY), None).unwrap();
        let database = Self { url: format!("postgres://test@127.0.0.1:{port}/postgres"), folder, port };
        assert!(database.run("initdb", &["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]));
        database.start("");
        database
    }

    /// Runs one of its programs, or any other, in its folder and as its owner.
    pub fn run(&self, program: &str, arguments: &[&str]) -> bool {
        let debian = || std::fs::read_dir("/usr/lib/postgresql").ok()?.map(|it| it.unwrap().path().join("bin")).max();
        let own = std::env::var_os("PG_BIN")
            .map(PathBuf::from)
            .or_else(debian)
            .expect("this needs PostgreSQL; set PG_BIN")
            .join(program);
        let mut command = Command::new(if own.exists() { own } else { program.into() });
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("HOME", self.folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    }

    pub fn start(&self, options: &str) {
        assert!(self.run(
            "pg_ctl",
            &["start", "-D", "data", "-l", "log", "-o", &format!("-h 127.0.0.1 -p {} -k '' {options}", self.port)]
        ));
    }

    /// As in a crash.
    pub fn stop(&self) -> bool {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"])
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.stop();
    }
}

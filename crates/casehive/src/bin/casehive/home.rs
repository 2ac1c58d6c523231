//! Where a project's files and data are, and who has the data open.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use casehive_core::TenantId;
use casehive_spec::{PROJECT_FILE, find_project};
use casehive_store::DataFolder;
use rustix::fs::{FlockOperation, fcntl_lock};
use serde::{Deserialize, Serialize};

const SERVER_FILE: &str = "server.json";
/// A server has a lock on this that belongs to its process. A lock on an open file would not do alone: a child that
/// has been forked and has yet to start its program shares it, and can outlive a server that is killed.
const PROCESS_FILE: &str = "server.lock";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The project's folder, or one inside it
    #[arg(short = 'C', long = "dir", global = true, value_name = "DIR", env = "CASEHIVE_DIR")]
    pub dir: Option<PathBuf>,
    /// Where the store is [default: .casehive in the project]
    #[arg(long, global = true, value_name = "DIR", env = "CASEHIVE_DATA")]
    pub data: Option<PathBuf>,
    /// Keep the store in PostgreSQL, which several nodes can share: postgres://user:password@host/name
    #[arg(long, global = true, value_name = "URL", env = "CASEHIVE_DATABASE", hide_env_values = true)]
    pub database: Option<String>,
    /// A server to use [default: the one running on the same data, if any]
    #[arg(long, global = true, env = "CASEHIVE_URL")]
    pub url: Option<String>,
    /// The token to act with; for `serve`, the operator's
    #[arg(long, global = true, env = "CASEHIVE_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The tenant [default: the token's, or `default`]
    #[arg(long, global = true, env = "CASEHIVE_TENANT", value_parser = |name: &str| TenantId::try_from(name.to_owned()))]
    pub tenant: Option<TenantId>,
    /// Print what the API returns
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref().map(str::trim).filter(|token| !token.is_empty())
    }

    pub fn start(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }

    /// A path from the command line, which is looked for in `-C` if it is not in the working folder.
    pub fn locate(&self, path: &Path) -> PathBuf {
        Some(self.start().join(path)).filter(|inside| !path.exists() && inside.exists()).unwrap_or(path.to_owned())
    }

    pub fn home(&self) -> Result<Home> {
        self.home_at(self.start())
    }

    pub fn home_at(&self, start: &Path) -> Result<Home> {
        let start = start.canonicalize().with_context(|| format!("cannot open the folder {}", start.display()))?;
        let project = find_project(&start);
        let folder = project.clone().unwrap_or(start);
        Ok(Home {
            is_project: project.is_some(),
            database: self.database.clone().filter(|url| !url.is_empty()),
            data: self.data.clone().map_or(DataFolder::of_project(&folder), DataFolder),
            folder,
        })
    }
}

pub struct Home {
    /// The project's folder; with no project, the working one.
    pub folder: PathBuf,
    pub is_project: bool,
    pub data: DataFolder,
    pub database: Option<String>,
}

/// How a running server is reached by whoever can read its data.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    /// Signs in as the operator until the server stops.
    pub token: String,
    /// A hash of its `--database`, if it has one.
    pub database: Option<String>,
    /// None from the release 0.1, which took no lock for its process.
    pub pid: Option<u32>,
}

impl Home {
    pub fn require_project(&self) -> Result<()> {
        if !self.is_project {
            bail!(
                "there is no {PROJECT_FILE} in {} or above it; `casehive init` makes a project",
                self.folder.display()
            );
        }
        Ok(())
    }

    pub fn has_store(&self) -> bool {
        self.database.is_some() || self.data.store().exists() || self.server().is_some()
    }

    pub fn database_hash(&self) -> Option<String> {
        self.database.as_deref().map(|url| casehive_core::digest(&[url]))
    }

    /// A server holds a lock on its address, so the address of one that was killed is known to be stale.
    pub fn server(&self) -> Option<Address> {
        let file = File::open(self.data.0.join(SERVER_FILE)).ok()?;
        let is_running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let address: Address = serde_json::from_reader(file).ok().filter(|_| is_running)?;
        if address.pid.is_some() && !self.has_server_process() {
            return None;
        }
        (self.database.is_none() || address.database == self.database_hash()).then_some(address)
    }

    fn has_server_process(&self) -> bool {
        let file = File::options().write(true).open(self.data.0.join(PROCESS_FILE));
        file.is_ok_and(|file| fcntl_lock(file, FlockOperation::NonBlockingLockExclusive).is_err())
    }

    /// The address stands until the files are closed.
    pub fn announce(&self, address: &Address) -> Result<[File; 2]> {
        let path = self.data.0.join(PROCESS_FILE);
        let lock = || -> std::io::Result<File> {
            self.data.create()?;
            let file = File::options().create(true).read(true).append(true).open(&path)?;
            // Shared, since nodes of one database may have one data folder.
            fcntl_lock(&file, FlockOperation::LockShared)?;
            Ok(file)
        };
        let process = lock().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok([self.write_private(SERVER_FILE, &serde_json::to_string(address)?)?, process])
    }

    /// Replaces a file in the data folder, in one step, with one that only its owner can read. Gives it locked.
    pub fn write_private(&self, name: &str, text: &str) -> Result<File> {
        let (path, draft) =
            (self.data.0.join(name), self.data.0.join(name).with_added_extension(std::process::id().to_string()));
        let write = || -> std::io::Result<File> {
            self.data.create()?;
            let mut file = File::options().create(true).write(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            file.lock()?;
            fs::rename(&draft, &path).map(|()| file)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

//! Where a project's files and data are, and who has the data open.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use casehive_core::TenantId;
use casehive_spec::{PROJECT_FILE, find_project};
use serde::{Deserialize, Serialize};

const DATA_FOLDER: &str = ".casehive";
const STORE_FILE: &str = "casehive.db";
const LOCK_FILE: &str = "lock";
const SERVER_FILE: &str = "server.json";

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The project's folder, or one inside it
    #[arg(short = 'C', long = "dir", global = true, value_name = "DIR", env = "CASEHIVE_DIR")]
    pub dir: Option<PathBuf>,
    /// Where the store is [default: .casehive in the project]
    #[arg(long, global = true, value_name = "DIR", env = "CASEHIVE_DATA")]
    pub data: Option<PathBuf>,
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
        Ok(Home { is_project: project.is_some(), data: self.data.clone().unwrap_or(folder.join(DATA_FOLDER)), folder })
    }
}

pub struct Home {
    /// The project's folder; with no project, the working one.
    pub folder: PathBuf,
    pub is_project: bool,
    pub data: PathBuf,
}

/// How a running server is reached by whoever can read its data.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    /// Signs in as the operator until the server stops.
    pub token: String,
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

    pub fn store(&self) -> PathBuf {
        self.data.join(STORE_FILE)
    }

    /// The right to write to the store, held until the file is closed or the process dies. None if another has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.data)?;
            // A folder that the user named may hold their own files.
            if self.data.ends_with(DATA_FOLDER) && !self.data.join(".gitignore").exists() {
                fs::write(self.data.join(".gitignore"), "*\n")?;
            }
            let file = File::options().create(true).append(true).open(self.data.join(LOCK_FILE))?;
            match file.try_lock() {
                Ok(()) => Ok(Some(file)),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        lock().with_context(|| format!("cannot use the data folder {}", self.data.display()))
    }

    /// A server holds a lock on its address, so the address of one that was killed is known to be stale.
    pub fn server(&self) -> Option<Address> {
        let file = File::open(self.data.join(SERVER_FILE)).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then(|| serde_json::from_reader(file).ok())?
    }

    /// The address stands until the file is closed.
    pub fn announce(&self, address: &Address) -> Result<File> {
        self.write_private(SERVER_FILE, &serde_json::to_string(address)?)
    }

    /// Replaces a file in the data folder, in one step, with one that only its owner can read. Gives it locked.
    pub fn write_private(&self, name: &str, text: &str) -> Result<File> {
        let (path, draft) = (self.data.join(name), self.data.join(name).with_added_extension("new"));
        let write = || -> std::io::Result<File> {
            let mut file = File::options().create(true).write(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            file.lock()?;
            fs::rename(&draft, &path).map(|()| file)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

//! The folder that holds a SQLite store, and the right to write to it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct DataFolder(pub PathBuf);

impl DataFolder {
    const NAME: &str = ".casehive";

    pub fn of_project(project: &Path) -> Self {
        Self(project.join(Self::NAME))
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("casehive.db")
    }

    /// Makes the folder, which only its owner can read, if it is not there.
    pub fn create(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        // A folder that the user named may hold their own files.
        let ignore = self.0.join(".gitignore");
        if self.0.ends_with(Self::NAME) && !ignore.exists() { fs::write(ignore, "*\n") } else { Ok(()) }
    }

    /// The right to write, held until the file is closed or the process dies. None if another process has it.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        self.create()?;
        let file = File::options().create(true).append(true).open(self.0.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

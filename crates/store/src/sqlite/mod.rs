//! The store in SQLite: a `file`, or a database in memory.

pub(crate) mod copy;
mod file;
mod open;
mod read;
mod reserve;
mod write;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};

use crate::{
    Append, Blob, Checkpoint, Commit, Decider, Erasure, Error, Feed, Key, Listed, Loaded, Message, NOBODY, PageSize,
    Query, Result, Store, unavailable,
};
use file::File;
use write::Write;

pub struct Sqlite {
    medium: Medium,
    condition: Condition,
}

enum Medium {
    File(File),
    /// Used on the caller's own thread, so that nothing happens outside a virtual clock.
    Memory(Mutex<Connection>),
}

/// What keeps the store from being written to.
#[derive(Clone, Default)]
struct Condition {
    /// Once the file is found damaged, nothing more is written to it.
    damage: Arc<OnceLock<Error>>,
    is_full: Arc<AtomicBool>,
}

impl Condition {
    fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(error @ Error::Damaged(_)) = &outcome {
            self.damage.get_or_init(|| error.clone());
        }
        outcome
    }

    fn set_full(&self, is_full: bool) {
        self.is_full.store(is_full, Ordering::Relaxed);
    }

    fn writable(&self) -> Result<()> {
        match self.damage.get() {
            Some(damage) => Err(damage.clone()),
            None if self.is_full.load(Ordering::Relaxed) => Err(Error::Full),
            None => Ok(()),
        }
    }
}

impl Sqlite {
    /// Opens the store, making it if there is none. The caller sees to it that only one process does so at a time.
    pub fn open(path: &Path) -> Result<Self> {
        let condition = Condition::default();
        Ok(Self { medium: Medium::File(File::writing(path, condition.clone())?), condition })
    }

    /// Opens the store beside whoever is writing to it. None if it must first be made or migrated, or if it takes the
    /// reserve to open it.
    pub fn open_read_only(path: &Path) -> Result<Option<Self>> {
        let is_ready = match open::inspect(path) {
            Err(Error::Full) => false,
            inspected => inspected?,
        };
        Ok(is_ready.then(|| Self { medium: Medium::File(File::reading(path)), condition: Condition::default() }))
    }

    /// An empty store that lasts as long as this value.
    pub fn in_memory() -> Result<Self> {
        let db = open::writer(Path::new(":memory:"))?;
        Ok(Self { medium: Medium::Memory(Mutex::new(db)), condition: Condition::default() })
    }

    async fn write(&self, write: Write) -> Result<()> {
        match &self.medium {
            Medium::File(file) => file.write(write).await,
            Medium::Memory(db) => write::commit(&mut db.lock(), &[write])?.into_iter().collect(),
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        tenant: &str,
        query: impl FnOnce(&Connection, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let outcome = match &self.medium {
            Medium::File(file) => {
                let owned = tenant.to_owned();
                file.read(tenant, move |db| query(db, &owned)).await
            }
            Medium::Memory(db) => query(&db.lock(), tenant),
        };
        self.condition.note(outcome)
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn commit(&self, append: Append) -> Result<()> {
        self.write(Write::Append(Box::new(append))).await
    }

    async fn load(&self, key: &Key, known: u64) -> Result<Loaded> {
        let stream = key.stream.clone();
        self.read(&key.tenant, move |db, tenant| read::load(db, tenant, &stream, known as i64)).await
    }

    async fn blobs(&self, tenant: &str, digests: Vec<String>) -> Result<Vec<Blob>> {
        self.read(tenant, move |db, tenant| read::blobs(db, tenant, &digests)).await
    }

    async fn messages(&self, key: &Key) -> Result<Vec<Message>> {
        let stream = key.stream.clone();
        self.read(&key.tenant, move |db, tenant| read::messages(db, tenant, &stream)).await
    }

    async fn commits(&self, key: &Key, version: u64, limit: usize) -> Result<Vec<Commit>> {
        let stream = key.stream.clone();
        self.read(&key.tenant, move |db, tenant| read::commits(db, tenant, &stream, version, limit)).await
    }

    async fn feed(&self, tenant: &str, after: Option<i64>, size: PageSize) -> Result<Feed> {
        self.read(tenant, move |db, tenant| read::feed(db, tenant, after, size)).await
    }

    async fn rows(&self, tenant: &str, query: Query) -> Result<Vec<Listed>> {
        self.read(tenant, move |db, tenant| read::rows(db, tenant, &query)).await
    }

    async fn row_names(&self, tenant: &str, list: &'static str) -> Result<Vec<String>> {
        self.read(tenant, move |db, tenant| read::row_names(db, tenant, list)).await
    }

    async fn counters(&self, tenant: &str, prefix: &str, span: Range<i64>) -> Result<Vec<(String, f64)>> {
        let prefix = prefix.to_owned();
        self.read(tenant, move |db, tenant| read::counters(db, tenant, &prefix, &span)).await
    }

    async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>> {
        self.read(tenant, read::checkpoints).await
    }

    async fn save_checkpoints(&self, tenant: &str, checkpoints: Vec<Checkpoint>) -> Result<Vec<String>> {
        let save = async |checkpoint: Checkpoint| {
            let name = checkpoint.name.clone();
            match self.write(Write::Checkpoint { tenant: tenant.to_owned(), checkpoint }).await {
                Err(Error::Conflict) => None,
                outcome => Some(outcome.map(|()| name)),
            }
        };
        futures_util::future::join_all(checkpoints.into_iter().map(save)).await.into_iter().flatten().collect()
    }

    async fn streams(&self, tenant: &str, names: Range<String>, limit: usize) -> Result<Vec<String>> {
        self.read(tenant, move |db, tenant| read::streams(db, tenant, &names, limit)).await
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        self.read(NOBODY, |db, _| read::tenants(db)).await
    }

    async fn due(&self, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>> {
        self.read(NOBODY, move |db, _| read::due(db, until, after, limit)).await
    }

    async fn prune(&self, tenant: &str, streams: Vec<String>) -> Result<()> {
        self.write(Write::Prune { tenant: tenant.to_owned(), streams }).await
    }

    async fn prune_listed(&self, tenant: &str, list: &'static str, until: String, streams: Vec<String>) -> Result<()> {
        self.write(Write::PruneListed { tenant: tenant.to_owned(), list, until, streams }).await
    }

    async fn prune_counters(&self, tenant: &str, names: Vec<String>) -> Result<()> {
        self.write(Write::PruneCounters { tenant: tenant.to_owned(), names }).await
    }

    async fn erase(&self, key: &Key, erasure: Erasure) -> Result<()> {
        self.write(Write::Erase(key.clone(), erasure)).await
    }

    async fn deciders(&self, key: &Key) -> Result<Vec<i64>> {
        let stream = key.stream.clone();
        self.read(&key.tenant, move |db, tenant| read::deciders(db, tenant, &stream)).await
    }

    async fn note_decider(&self, key: &Key, note: Decider) -> Result<()> {
        self.write(Write::Decider(key.clone(), note)).await
    }

    async fn check(&self) -> Result<Vec<String>> {
        self.read(NOBODY, |db, _| read::check(db)).await
    }

    fn writable(&self) -> Result<()> {
        self.condition.writable()
    }

    async fn backup(&self, to: PathBuf) -> Result<u64> {
        match &self.medium {
            Medium::File(file) => file.backup(to).await,
            Medium::Memory(_) => Err(unavailable("a store in memory has no file to copy")),
        }
    }
}

/// SQLite checks the shape of its pages, and not what is in them.
fn checksum(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // With no code, a value was not of its column's type, which only damage makes possible.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            // The log's index grows with the log, and has a code of its own for failing to.
            Some(_) if error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_IOERR_SHMSIZE) => Self::Full,
            Some(_) => unavailable(error),
        }
    }
}

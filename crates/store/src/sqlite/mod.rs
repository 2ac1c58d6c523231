//! The store as one SQLite file: one thread writes, and a few connections read beside it.

mod open;
mod read;
mod write;

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::{Semaphore, oneshot};

use crate::{Append, Checkpoint, Commit, Error, Feed, Key, Listed, Loaded, Message, Query, Result, Store, unavailable};
use write::{Request, Write};

const READERS_MAX: usize = 4;

pub struct Sqlite {
    // Declared first, so that the readers close first and the writer, closing last, folds the WAL into the file.
    readers: Arc<Readers>,
    turns_to_read: Arc<Semaphore>,
    writer: Option<Writer>,
    damage: Damage,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

struct Writer {
    requests: Option<mpsc::Sender<Request>>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.requests.take();
        self.thread.take().map(JoinHandle::join);
    }
}

/// Remembers that the file is damaged, so that nothing more is written to it.
#[derive(Clone, Default)]
struct Damage(Arc<OnceLock<Error>>);

impl Damage {
    fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(error @ Error::Damaged(_)) = &outcome {
            self.0.get_or_init(|| error.clone());
        }
        outcome
    }

    fn refuse(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

impl Sqlite {
    /// Opens the store, making it if there is none. The caller sees to it that only one process does so at a time.
    pub fn open(path: &Path) -> Result<Self> {
        open::inspect(path)?;
        let (db, mut store) = (open::writer(path)?, Self::reading(path));
        let ((requests, received), damage) = (mpsc::channel(), store.damage.clone());
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || write::run(db, &received, &damage));
        store.writer = Some(Writer { requests: Some(requests), thread: Some(thread.map_err(unavailable)?) });
        Ok(store)
    }

    /// Opens the store beside whoever is writing to it. None if it must first be made or migrated.
    pub fn open_read_only(path: &Path) -> Result<Option<Self>> {
        Ok(open::inspect(path)?.then(|| Self::reading(path)))
    }

    fn reading(path: &Path) -> Self {
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        Self { readers, turns_to_read: Arc::new(Semaphore::new(READERS_MAX)), writer: None, damage: Damage::default() }
    }

    async fn write(&self, write: Write) -> Result<()> {
        let requests = self.writer.as_ref().and_then(|writer| writer.requests.as_ref());
        let (reply, outcome) = oneshot::channel();
        requests
            .ok_or_else(|| unavailable("it is open for reading only"))?
            .send((write, reply))
            .map_err(unavailable)?;
        outcome.await.map_err(unavailable)?
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns_to_read.clone().acquire_owned().await.map_err(unavailable)?;
        let readers = self.readers.clone();
        let outcome = tokio::task::spawn_blocking(move || {
            let idle = readers.idle.lock().pop();
            let mut db = idle.map_or_else(|| open::reader(&readers.path), Ok)?;
            let outcome = db.transaction().map_err(Error::from).and_then(|tx| query(&tx));
            readers.idle.lock().push(db);
            drop((readers, turn));
            outcome
        });
        self.damage.note(outcome.await.map_err(unavailable)?)
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn commit(&self, append: Append) -> Result<()> {
        self.write(Write::Append(Box::new(append))).await
    }

    async fn load(&self, key: &Key) -> Result<Loaded> {
        let key = key.clone();
        self.read(move |db| read::load(db, &key)).await
    }

    async fn messages(&self, key: &Key) -> Result<Vec<Message>> {
        let key = key.clone();
        self.read(move |db| read::messages(db, &key)).await
    }

    async fn commits(&self, key: &Key, version: u64, limit: usize) -> Result<Vec<Commit>> {
        let key = key.clone();
        self.read(move |db| read::commits(db, &key, version, limit)).await
    }

    async fn feed(&self, tenant: &str, after: Option<i64>, limit: usize) -> Result<Feed> {
        let tenant = tenant.to_owned();
        self.read(move |db| read::feed(db, &tenant, after, limit)).await
    }

    async fn rows(&self, tenant: &str, query: Query) -> Result<Vec<Listed>> {
        let tenant = tenant.to_owned();
        self.read(move |db| read::rows(db, &tenant, &query)).await
    }

    async fn row_names(&self, tenant: &str, list: &'static str) -> Result<Vec<String>> {
        let tenant = tenant.to_owned();
        self.read(move |db| read::row_names(db, &tenant, list)).await
    }

    async fn counters(&self, tenant: &str, prefix: &str, span: Range<i64>) -> Result<Vec<(String, f64)>> {
        let (tenant, prefix) = (tenant.to_owned(), prefix.to_owned());
        self.read(move |db| read::counters(db, &tenant, &prefix, &span)).await
    }

    async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>> {
        let tenant = tenant.to_owned();
        self.read(move |db| read::checkpoints(db, &tenant)).await
    }

    async fn save_checkpoints(&self, tenant: &str, checkpoints: Vec<Checkpoint>) -> Result<()> {
        self.write(Write::Checkpoints { tenant: tenant.to_owned(), checkpoints }).await
    }

    async fn streams(&self, tenant: &str, names: Range<String>, limit: usize) -> Result<Vec<String>> {
        let tenant = tenant.to_owned();
        self.read(move |db| read::streams(db, &tenant, &names, limit)).await
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        self.read(read::tenants).await
    }

    async fn due(&self, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>> {
        self.read(move |db| read::due(db, until, after, limit)).await
    }

    async fn prune(&self, tenant: &str, streams: Vec<String>) -> Result<()> {
        self.write(Write::Prune { tenant: tenant.to_owned(), streams }).await
    }

    async fn check(&self) -> Result<Vec<String>> {
        self.read(read::check).await
    }

    async fn backup(&self, to: PathBuf) -> Result<u64> {
        let from = self.readers.path.clone();
        tokio::task::spawn_blocking(move || copy(&from, &to)).await.map_err(unavailable)?
    }
}

/// The copy gets its name only when it is whole, so that one cut short is never taken for a backup.
fn copy(from: &Path, to: &Path) -> Result<u64> {
    let partial = to.with_added_extension("partial");
    let file =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&partial).map_err(unavailable)?;
    let copied = open::reader(from).and_then(|db| Ok(db.execute("VACUUM INTO ?", [partial.to_string_lossy()])?));
    let named = copied.and_then(|_| file.sync_all().and_then(|()| fs::rename(&partial, to)).map_err(unavailable));
    named.inspect_err(|_| drop(fs::remove_file(&partial)))?;
    to.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all()).map_err(unavailable)?;
    Ok(file.metadata().map_err(unavailable)?.len())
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
            Some(_) => unavailable(error),
        }
    }
}

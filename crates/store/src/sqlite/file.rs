//! A database file: one thread writes, and a few connections read beside it.

use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::reserve::Reserve;
use super::write::Write;
use super::writer::{Request, Writer};
use super::{Condition, open};
use crate::{Error, Result, Shares, unavailable};

const READERS_MAX: usize = 8;

pub(super) struct File {
    // Declared first, so that the readers close first and the writer, closing last, folds the WAL into the file.
    readers: Arc<Readers>,
    turns_to_read: Shares,
    writer: Option<WriterThread>,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

struct WriterThread {
    requests: Option<mpsc::Sender<Request>>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.requests.take();
        self.thread.take().map(JoinHandle::join);
    }
}

impl File {
    pub fn reading(path: &Path) -> Self {
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        Self { readers, turns_to_read: Shares::new(READERS_MAX), writer: None }
    }

    pub fn writing(path: &Path, condition: Condition) -> Result<Self> {
        let reserve = Reserve::released(path);
        open::inspect(path)?;
        let writer = Writer::new(open::writer(path)?, condition, reserve)?;
        let (requests, received) = mpsc::channel();
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&received));
        let writer = WriterThread { requests: Some(requests), thread: Some(thread.map_err(unavailable)?) };
        Ok(Self { writer: Some(writer), ..Self::reading(path) })
    }

    pub async fn write(&self, write: Write) -> Result<()> {
        let requests = self.writer.as_ref().and_then(|writer| writer.requests.as_ref());
        let requests = requests.ok_or_else(|| unavailable("it is open for reading only"))?;
        let (reply, outcome) = oneshot::channel();
        requests.send((write, reply)).map_err(unavailable)?;
        let (outcome, _write) = outcome.await.map_err(unavailable)?;
        outcome
    }

    pub async fn read<T: Send + 'static>(
        &self,
        tenant: &str,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns_to_read.take(tenant, 1).await;
        let readers = self.readers.clone();
        let (reply, outcome) = oneshot::channel();
        // Boxed, so that tokio's task is compiled once and not for each query.
        let read: Box<dyn FnOnce() + Send> = Box::new(move || {
            let found = readers.run(query);
            drop((readers, turn));
            reply.send(found).ok();
        });
        tokio::task::spawn_blocking(read);
        outcome.await.map_err(unavailable)?
    }

    pub async fn backup(&self, to: PathBuf) -> Result<u64> {
        let from = self.readers.path.clone();
        tokio::task::spawn_blocking(move || copy(&from, &to)).await.map_err(unavailable)?
    }
}

impl Readers {
    fn run<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut db = idle.map_or_else(|| open::reader(&self.path), Ok)?;
        let outcome = db.transaction().map_err(Error::from).and_then(|tx| query(&tx));
        self.idle.lock().push(db);
        outcome
    }
}

/// The copy gets its name only when it is whole, so that one cut short is never taken for a backup.
fn copy(from: &Path, to: &Path) -> Result<u64> {
    let partial = to.with_added_extension("partial");
    let file =
        fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&partial).map_err(unavailable)?;
    let copied = open::reader(from).and_then(|db| Ok(db.execute("VACUUM INTO ?", [partial.to_string_lossy()])?));
    let named = copied.and_then(|_| file.sync_all().and_then(|()| fs::rename(&partial, to)).map_err(unavailable));
    named.inspect_err(|_| drop(fs::remove_file(&partial)))?;
    to.parent().map_or(Ok(()), |folder| fs::File::open(folder)?.sync_all()).map_err(unavailable)?;
    Ok(file.metadata().map_err(unavailable)?.len())
}

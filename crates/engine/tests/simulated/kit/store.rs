//! The real SQLite store, in memory, behind connections that fail in every way that a store can.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use casehive_store::{
    Append, Blob, Changes, Checkpoint, Cluster, Commit, Decider, Erasure, Error, Feed, Key, Listed, Loaded, Message,
    PageSize, Peer, Query, Result, Sqlite, Store,
};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};
use tokio::time::sleep;

use super::Shared;
use super::leases::Leases;

pub struct Database {
    sqlite: Sqlite,
    journal: Shared,
    /// Some if it stands in for PostgreSQL.
    leases: Option<Mutex<Leases>>,
    /// Woken by each commit.
    pub news: Notify,
    broadcasts: broadcast::Sender<String>,
    /// A tenant whose streams come back garbled.
    pub unreadable: Mutex<Option<&'static str>>,
}

/// How a connection behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// It answers at once.
    None,
    /// It takes a few milliseconds, as any store does.
    Latency,
    /// Now and then a call fails, stalls, or fails after it has had its effect.
    Flaky,
    /// It reads, and writes nothing.
    Full,
    Away,
    /// Its next read meets damage.
    Damaged,
}

/// One process's way to the database.
pub struct Connection {
    database: Arc<Database>,
    pub trouble: Mutex<Trouble>,
    /// Woken when a commit of its own that has attempts in flight is on disk, before the process hears so.
    pub dispatched: Notify,
    /// As SQLite does, it writes nothing more once it has met damage.
    has_met_damage: AtomicBool,
    own: AtomicI64,
    broadcasts: tokio::sync::Mutex<broadcast::Receiver<String>>,
}

impl Database {
    pub fn new(journal: &Shared, is_shared: bool) -> Arc<Self> {
        Arc::new(Self {
            sqlite: Sqlite::in_memory().unwrap(),
            journal: journal.clone(),
            leases: is_shared.then(Mutex::default),
            news: Notify::new(),
            broadcasts: broadcast::Sender::new(256),
            unreadable: Mutex::new(None),
        })
    }

    pub fn connect(self: &Arc<Self>, trouble: Trouble) -> Arc<Connection> {
        let (dispatched, has_met_damage, own) = Default::default();
        let broadcasts = self.broadcasts.subscribe().into();
        Arc::new(Connection {
            database: self.clone(),
            trouble: Mutex::new(trouble),
            dispatched,
            has_met_damage,
            own,
            broadcasts,
        })
    }

    async fn commit(&self, append: Append) -> Result<()> {
        if self.leases.as_ref().is_some_and(|leases| !leases.lock().is_alive(append.node)) {
            return Err(Error::Conflict);
        }
        self.sqlite.commit(append.clone()).await.inspect_err(|_| self.journal.lock().count("conflict"))?;
        if let Some(leases) = &self.leases {
            leases.lock().record(&append);
        }
        self.journal.lock().record(&append);
        self.news.notify_waiters();
        Ok(())
    }
}

fn unavailable<T>(why: &str) -> Result<T> {
    Err(Error::Unavailable(why.into()))
}

impl Connection {
    pub fn has_met_damage(&self) -> bool {
        self.has_met_damage.load(Ordering::SeqCst)
    }

    fn own(&self) -> i64 {
        self.own.load(Ordering::SeqCst)
    }

    fn leases(&self) -> &Mutex<Leases> {
        self.database.leases.as_ref().unwrap()
    }

    /// Whether a flaky connection does this now.
    fn happens(&self, what: &'static str, percent: u8) -> bool {
        let mut journal = self.database.journal.lock();
        let happens = *self.trouble.lock() == Trouble::Flaky && journal.chance.u8(..100) < percent;
        if happens {
            journal.count(what);
        }
        happens
    }

    fn some_time(&self, millis: Range<u64>) -> Duration {
        Duration::from_millis(self.database.journal.lock().chance.u64(millis))
    }

    /// The way to the database, or back.
    async fn travel(&self) {
        if self.happens("stall", 2) {
            sleep(self.some_time(100..3000)).await;
        } else if *self.trouble.lock() != Trouble::None {
            sleep(self.some_time(1..4)).await;
        }
    }

    async fn reach(&self) -> Result<()> {
        self.database.journal.lock().count("query");
        self.travel().await;
        let is_away = *self.trouble.lock() == Trouble::Away;
        if is_away || self.happens("failed call", 8) { unavailable("no answer") } else { Ok(()) }
    }

    async fn read<T>(&self, query: impl Future<Output = Result<T>>) -> Result<T> {
        self.reach().await?;
        if *self.trouble.lock() == Trouble::Damaged && !self.has_met_damage.swap(true, Ordering::SeqCst) {
            return Err(Error::Damaged("a record does not match its checksum".into()));
        }
        let found = query.await;
        self.travel().await;
        found
    }

    async fn reach_to_write(&self) -> Result<()> {
        self.reach().await?;
        self.writable()
    }
}

#[async_trait]
impl Store for Connection {
    async fn commit(&self, append: Append) -> Result<()> {
        if self.cluster().is_some() && (append.node == 0 || append.node != self.own()) {
            return unavailable("this node has no lease");
        }
        self.reach_to_write().await?;
        // A database server goes on with a statement that its client has given up on.
        if self.cluster().is_some() && self.happens("commit after its failure", 5) {
            let (database, delay) = (self.database.clone(), self.some_time(1..2000));
            tokio::spawn(async move {
                sleep(delay).await;
                database.commit(append).await.ok();
            });
            return unavailable("it timed out");
        }
        let has_attempts = append.workers.contains(&append.node);
        self.database.commit(append).await?;
        if has_attempts {
            self.dispatched.notify_waiters();
        }
        self.travel().await;
        if self.happens("failure after a commit", 10) { unavailable("the connection broke") } else { Ok(()) }
    }

    async fn blobs(&self, tenant: &str, digests: Vec<String>) -> Result<Vec<Blob>> {
        self.read(self.database.sqlite.blobs(tenant, digests)).await
    }

    async fn load(&self, key: &Key, known: u64) -> Result<Loaded> {
        let mut loaded = self.read(self.database.sqlite.load(key, known)).await?;
        if *self.database.unreadable.lock() == Some(&*key.tenant) {
            for commit in &mut loaded.commits {
                commit.events.truncate(1);
            }
        }
        Ok(loaded)
    }

    async fn messages(&self, key: &Key) -> Result<Vec<Message>> {
        self.read(self.database.sqlite.messages(key)).await
    }

    async fn commits(&self, key: &Key, version: u64, limit: usize) -> Result<Vec<Commit>> {
        self.read(self.database.sqlite.commits(key, version, limit)).await
    }

    async fn feed(&self, tenant: &str, after: Option<i64>, size: PageSize) -> Result<Feed> {
        self.read(self.database.sqlite.feed(tenant, after, size)).await
    }

    async fn rows(&self, tenant: &str, query: Query) -> Result<Vec<Listed>> {
        self.read(self.database.sqlite.rows(tenant, query)).await
    }

    async fn row_names(&self, tenant: &str, list: &'static str) -> Result<Vec<String>> {
        self.read(self.database.sqlite.row_names(tenant, list)).await
    }

    async fn counters(&self, tenant: &str, prefix: &str, span: Range<i64>) -> Result<Vec<(String, f64)>> {
        self.read(self.database.sqlite.counters(tenant, prefix, span)).await
    }

    async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>> {
        self.read(self.database.sqlite.checkpoints(tenant)).await
    }

    async fn save_checkpoints(&self, tenant: &str, checkpoints: Vec<Checkpoint>) -> Result<Vec<String>> {
        self.reach_to_write().await?;
        self.database.journal.lock().note("checkpoints", tenant);
        self.database.sqlite.save_checkpoints(tenant, checkpoints).await
    }

    async fn streams(&self, tenant: &str, names: Range<String>, limit: usize) -> Result<Vec<String>> {
        self.read(self.database.sqlite.streams(tenant, names, limit)).await
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        self.read(self.database.sqlite.tenants()).await
    }

    async fn due(&self, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>> {
        let query = async {
            let mut due = self.database.sqlite.due(until, after, limit).await?;
            if let Some(leases) = &self.database.leases {
                due.retain(|(at, key)| *at < 0 || !leases.lock().is_with_others(key, self.own()));
            }
            Ok(due)
        };
        self.read(query).await
    }

    async fn prune(&self, tenant: &str, streams: Vec<String>) -> Result<()> {
        self.reach_to_write().await?;
        self.database.sqlite.prune(tenant, streams).await
    }

    async fn prune_listed(&self, tenant: &str, list: &'static str, until: String, streams: Vec<String>) -> Result<()> {
        self.reach_to_write().await?;
        self.database.sqlite.prune_listed(tenant, list, until, streams).await
    }

    async fn prune_counters(&self, tenant: &str, names: Vec<String>) -> Result<()> {
        self.reach_to_write().await?;
        self.database.sqlite.prune_counters(tenant, names).await
    }

    async fn erase(&self, key: &Key, erasure: Erasure) -> Result<()> {
        self.reach_to_write().await?;
        self.database.sqlite.erase(key, erasure).await
    }

    async fn deciders(&self, key: &Key) -> Result<Vec<i64>> {
        self.read(self.database.sqlite.deciders(key)).await
    }

    async fn note_decider(&self, key: &Key, note: Decider) -> Result<()> {
        self.reach_to_write().await?;
        self.database.sqlite.note_decider(key, note).await
    }

    async fn check(&self) -> Result<Vec<String>> {
        self.read(self.database.sqlite.check()).await
    }

    async fn backup(&self, to: PathBuf) -> Result<u64> {
        self.database.sqlite.backup(to).await
    }

    fn writable(&self) -> Result<()> {
        match *self.trouble.lock() {
            _ if self.has_met_damage() => Err(Error::Damaged("a record does not match its checksum".into())),
            Trouble::Full => Err(Error::Full),
            _ => Ok(()),
        }
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        self.database.leases.as_ref().map(|_| self as _)
    }
}

#[async_trait]
impl Cluster for Connection {
    async fn renew(&self, serving: bool, offers: Vec<String>) -> Result<i64> {
        self.reach_to_write().await?;
        let id = self.leases().lock().renew(Peer { id: self.own(), serving, offers });
        self.travel().await;
        let before = self.own.swap(id, Ordering::SeqCst);
        if before != id && before > 0 {
            self.database.journal.lock().note("eviction", format_args!("node {before} is now {id}"));
        }
        Ok(id)
    }

    async fn leave(&self) -> Result<()> {
        self.reach_to_write().await?;
        self.leases().lock().leave(self.own());
        Ok(())
    }

    async fn changes(&self, after: Option<i64>) -> Result<Changes> {
        let own = self.own();
        self.read(async { Ok(self.leases().lock().changes(own, after)) }).await
    }

    async fn news(&self) {
        self.database.news.notified().await;
    }

    async fn broadcast(&self, messages: Vec<String>) -> Result<()> {
        self.reach_to_write().await?;
        for message in messages {
            assert!(message.len() <= casehive_store::BROADCAST_BYTES_MAX);
            self.database.broadcasts.send(message).ok();
        }
        Ok(())
    }

    async fn hear(&self) -> String {
        self.broadcasts.lock().await.recv().await.unwrap_or_default()
    }
}

//! Streams of events, messages between them, and the rows and counters that they derive, kept durably.
//! Internal to casehive: this API may change in any release.
//!
//! Invariants: a commit is whole or absent, and is on disk before it is acknowledged. Every query for data takes a
//! tenant. Events, messages and rows are opaque text here, so the store holds no rule of the engine's.

mod batch;
mod cluster;
mod copy;
mod folder;
mod matching;
mod postgres;
mod shares;
mod spans;
mod sqlite;

use std::ops::Range;
use std::path::PathBuf;

use async_trait::async_trait;

pub use cluster::{BROADCAST_BYTES_MAX, Changes, Cluster, LEASE, Nodes, Peer};
pub use copy::{Copied, Location, Progress, copy};
pub use folder::DataFolder;
pub use matching::Match;
pub use postgres::Postgres;
pub use shares::{Share, Shares};
pub use spans::counter_start;
pub use sqlite::Sqlite;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The stream has moved on since it was loaded. Nothing was written.
    #[error("the stream has changed since it was read")]
    Conflict,
    /// A commit that ends this way may or may not have been written.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Nothing was written.
    #[error("the store's disk is full; make room on it, or run `casehive store prune`")]
    Full,
    #[error("the store is damaged: {0}. Nothing more is written to it; restore it from a backup")]
    Damaged(String),
    #[error("the store has format {found}, from a newer casehive; this one reads up to {known}. It is left as it is")]
    Newer { found: usize, known: usize },
    /// Of a copy.
    #[error("{0}. Nothing was copied")]
    Refused(String),
}

/// Names a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub tenant: String,
    pub stream: String,
}

/// All that one turn of one stream writes.
#[derive(Clone, Debug, Default)]
pub struct Append {
    pub key: Key,
    /// The number of events that the stream must have.
    pub version: u64,
    /// Milliseconds since 1970, as all times here are.
    pub at: i64,
    /// How many events there are, and the list of them as JSON.
    pub events: Option<(u64, String)>,
    pub wake_at: Option<i64>,
    /// The node that has decided it, which must still have its lease. Zero where there is only one.
    pub node: i64,
    /// The nodes that have its work in flight. While all are alive, it is not due.
    pub workers: Vec<i64>,
    /// The state after these events.
    pub snapshot: Option<String>,
    pub put_rows: Vec<Row>,
    pub delete_rows: Vec<Row>,
    /// Each a stream of the same tenant, and what to tell it.
    pub send: Vec<(String, String)>,
    /// The ids of the messages that this turn has dealt with.
    pub consume: Vec<i64>,
    /// Amounts to add to the tenant's counters.
    pub counters: Vec<(String, f64)>,
    /// Those that the tenant may not have yet. Each needs a use.
    pub blobs: Vec<Blob>,
    /// Each a stream, and the digest of a blob that is to stay until that stream is pruned.
    pub uses: Vec<(String, String)>,
}

impl Append {
    /// About how much there is to write.
    pub fn bytes(&self) -> usize {
        let texts = self.events.iter().map(|(_, events)| events).chain(&self.snapshot);
        let texts = texts.chain(self.send.iter().map(|(_, body)| body)).chain(self.blobs.iter().map(|it| &it.body));
        let entries = self.put_rows.len() + self.delete_rows.len() + self.uses.len();
        texts.chain(self.put_rows.iter().map(|row| &row.body)).map(String::len).sum::<usize>() + entries * ENTRY_BYTES
    }
}

/// Part of a large value. A tenant has each once, however many streams use it.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub digest: String,
    pub body: String,
}

/// The saved state of something that a node folds in memory from many streams. Of two with one name, the higher version
/// stays, whichever is saved first.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub name: String,
    pub version: i64,
    pub body: String,
}

/// What a process says of a turn that might kill it.
#[derive(Clone, Copy, Debug)]
pub enum Decider {
    Began(i64),
    Survived(i64),
    /// The stream has moved on, so those that died of it no longer count.
    Progressed,
}

/// Takes events out of a stream that lives on.
#[derive(Clone, Debug)]
pub struct Erasure {
    /// A version, and the state at it. The stream can no longer be replayed from before that.
    pub snapshot: (u64, String),
    /// Commits up to that version, each by its own, with the events that it has from now on. With none it is deleted.
    pub commits: Vec<(u64, Option<String>)>,
}

/// The events of one turn.
#[derive(Clone, Debug)]
pub struct Commit {
    /// Its place among all commits.
    pub position: i64,
    /// The stream's version after it.
    pub version: u64,
    pub at: i64,
    pub events: String,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: i64,
    pub body: String,
}

/// A stream as of one moment. One that does not exist is at version 0.
#[derive(Debug, Default)]
pub struct Loaded {
    pub version: u64,
    pub wake_at: Option<i64>,
    /// A version, and the state at it.
    pub snapshot: Option<(u64, String)>,
    /// Those after the snapshot.
    pub commits: Vec<Commit>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub list: String,
    pub key: String,
    pub status: String,
    pub name: String,
    pub body: String,
}

/// A page of a list. Rows are in the order that their streams began.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub list: &'static str,
    pub status: Option<String>,
    pub name: Option<String>,
    /// Only this stream's rows.
    pub stream: Option<String>,
    /// Only the streams that have these rows, of which the rarest should come first. It takes the place of the three
    /// filters above, and is for a list in which each of those streams has one row.
    pub matching: Vec<Match>,
    pub newest_first: bool,
    /// The `cursor` of the last row seen.
    pub after: Option<Cursor>,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub i64, pub String);

#[derive(Debug)]
pub struct Listed {
    pub stream: String,
    pub cursor: Cursor,
    pub row: Row,
}

/// Part of a tenant's commits, in the order that they were made.
#[derive(Debug)]
pub struct Feed {
    /// Each with its stream.
    pub commits: Vec<(String, Commit)>,
    /// Where to go on from.
    pub position: i64,
    pub caught_up: bool,
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Appends that arrive together share one sync.
    async fn commit(&self, append: Append) -> Result<()>;

    /// Leaves out the snapshot and the commits that a reader who has the stream at the version `known` does not need.
    async fn load(&self, key: &Key, known: u64) -> Result<Loaded>;

    /// The oldest messages that wait for a stream.
    async fn messages(&self, key: &Key) -> Result<Vec<Message>>;

    /// Those of these blobs that the tenant has.
    async fn blobs(&self, tenant: &str, digests: Vec<String>) -> Result<Vec<Blob>>;

    /// The commits that hold the events after `version`.
    async fn commits(&self, key: &Key, version: u64, limit: usize) -> Result<Vec<Commit>>;

    /// With no position, says only where the feed now ends.
    async fn feed(&self, tenant: &str, after: Option<i64>, size: PageSize) -> Result<Feed>;

    /// A page stops early once its bodies have [`PAGE_BYTES_MAX`].
    async fn rows(&self, tenant: &str, query: Query) -> Result<Vec<Listed>>;

    /// The distinct names in a list.
    async fn row_names(&self, tenant: &str, list: &'static str) -> Result<Vec<String>>;

    /// The sum of each counter whose name has this prefix, between two times that [`counter_start`] gave.
    async fn counters(&self, tenant: &str, prefix: &str, span: Range<i64>) -> Result<Vec<(String, f64)>>;

    async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>>;

    /// Gives the names of those that were saved, since their version was higher than the store's.
    async fn save_checkpoints(&self, tenant: &str, checkpoints: Vec<Checkpoint>) -> Result<Vec<String>>;

    /// The streams whose names lie in a range, in order.
    async fn streams(&self, tenant: &str, names: Range<String>, limit: usize) -> Result<Vec<String>>;

    async fn tenants(&self) -> Result<Vec<String>>;

    /// Streams of any tenant that have messages, or whose `wake_at` is no later than `until`. A page begins after the
    /// previous one's last entry.
    async fn due(&self, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>>;

    /// Removes streams, with their events, rows and messages, and the blobs that no other stream uses.
    async fn prune(&self, tenant: &str, streams: Vec<String>) -> Result<()>;

    /// Prunes those of the streams that have no messages, and have a row in the list whose key is at most `until`. No
    /// commit can come between that test and the pruning.
    async fn prune_listed(&self, tenant: &str, list: &'static str, until: String, streams: Vec<String>) -> Result<()>;

    async fn prune_counters(&self, tenant: &str, names: Vec<String>) -> Result<()>;

    /// Does nothing if the stream is not there.
    async fn erase(&self, key: &Key, erasure: Erasure) -> Result<()>;

    /// The processes that have begun to decide a stream under watch, and have not said that they came through.
    async fn deciders(&self, key: &Key) -> Result<Vec<i64>>;

    async fn note_decider(&self, key: &Key, note: Decider) -> Result<()>;

    /// What is wrong with the storage itself.
    async fn check(&self) -> Result<Vec<String>>;

    /// Writes a copy that is a store by itself, while commits go on. Gives its size.
    async fn backup(&self, to: PathBuf) -> Result<u64>;

    /// An error while its disk is full, and for good once it has met damage.
    fn writable(&self) -> Result<()> {
        Ok(())
    }

    /// None for a store that only one process writes to.
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }
}

/// A page stops growing when it reaches either.
#[derive(Clone, Copy, Debug)]
pub struct PageSize {
    pub entries: usize,
    pub bytes: usize,
}

impl PageSize {
    pub const MESSAGES: Self = Self::of(256);

    pub const fn of(entries: usize) -> Self {
        Self { entries, bytes: PAGE_BYTES_MAX }
    }

    /// Whether there may be more after a page whose entries have these sizes.
    pub fn is_reached_by(self, sizes: impl ExactSizeIterator<Item = usize>) -> bool {
        sizes.len() >= self.entries || sizes.sum::<usize>() >= self.bytes
    }
}

/// The end of a span of time that takes in all there is so far. Such a span is the cheapest to read.
pub const EVER: i64 = 3_600_000 << 40;

/// Whose share is used by a query that is no tenant's.
const NOBODY: &str = "";

/// How many commits of any tenant one call of `feed` looks through.
const FEED_SCAN_MAX: i64 = 20_000;
/// A page stops growing at this size, however few entries it has.
pub const PAGE_BYTES_MAX: usize = 8 << 20;
/// What a row takes besides its body.
const ENTRY_BYTES: usize = 128;

impl Feed {
    /// The positions that one call looks through, given the last that there is.
    fn scan(after: Option<i64>, end: i64) -> (i64, i64) {
        let after = after.unwrap_or(end);
        (after, after.saturating_add(FEED_SCAN_MAX).min(end).max(after))
    }

    fn new(commits: Vec<(String, Commit)>, size: PageSize, until: i64, end: i64) -> Self {
        let cut_short = size.is_reached_by(commits.iter().map(|(_, commit)| commit.events.len()));
        let position = commits.last().filter(|_| cut_short).map_or(until, |(_, last)| last.position);
        Self { commits, position, caught_up: position >= end }
    }
}

fn unavailable(cause: impl ToString) -> Error {
    Error::Unavailable(cause.to_string())
}

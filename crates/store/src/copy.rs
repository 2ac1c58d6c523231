//! Copying a whole store, table by table, from either kind of database to either.
//!
//! The source is read as of one moment, and is not written to. The target is filled and read back in one transaction, so
//! it has all or nothing. Streams keep their ids and commits their positions, so cursors stay good.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};

use async_trait::async_trait;
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::{DataFolder, Error, Result, postgres, sqlite, unavailable};

/// How many records are between the reader and the writer.
const IN_FLIGHT_MAX: usize = 32;

#[derive(Clone, Copy)]
pub enum Location<'a> {
    Folder(&'a DataFolder),
    Database(&'a str),
}

impl Location<'_> {
    fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Database(one), Self::Database(other)) => one == other,
            (Self::Folder(one), Self::Folder(other)) => {
                matches!((one.0.canonicalize(), other.0.canonicalize()), (Ok(one), Ok(other)) if one == other)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Whether it has been copied, and is being read back.
    pub is_verifying: bool,
    pub records: u64,
    pub of: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Copied {
    pub streams: u64,
    pub records: u64,
}

/// What both kinds of database keep. Who was deciding a stream, and the nodes' leases, are left behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Table {
    Streams,
    Commits,
    Snapshots,
    Letters,
    Rows,
    Tallies,
    Marks,
    Blobs,
    Uses,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Integer,
    Real,
    Text,
}

#[derive(Hash)]
pub(crate) enum Cell {
    Integer(Option<i64>),
    /// Its bits.
    Real(u64),
    Text(String),
}

pub(crate) type Record = Vec<Cell>;

impl Table {
    pub const ALL: [Self; 9] = {
        use Table::*;
        [Streams, Commits, Snapshots, Letters, Rows, Tallies, Marks, Blobs, Uses]
    };

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn columns(self) -> (&'static str, &'static [Kind]) {
        use Kind::*;
        match self {
            Self::Streams => ("sid, tenant, name, version, wake_at", &[Integer, Text, Text, Integer, Integer]),
            Self::Commits => ("position, sid, version, at, events", &[Integer, Integer, Integer, Integer, Text]),
            Self::Snapshots => ("sid, version, state", &[Integer, Integer, Text]),
            Self::Letters => ("id, tenant, stream, body", &[Integer, Text, Text, Text]),
            Self::Rows => {
                ("tenant, list, sid, key, status, name, body", &[Text, Text, Integer, Text, Text, Text, Text])
            }
            Self::Tallies => ("tenant, span, start, name, amount", &[Text, Integer, Integer, Text, Real]),
            Self::Marks => ("tenant, name, version, body", &[Text, Text, Integer, Text]),
            Self::Blobs => ("tenant, digest, body", &[Text, Text, Text]),
            Self::Uses => ("tenant, stream, digest", &[Text, Text, Text]),
        }
    }
}

/// One end of a copy, in its transaction.
#[async_trait(?Send)]
pub(crate) trait End {
    async fn count(&self, table: Table) -> Result<u64>;

    /// In any order.
    async fn read(&self, table: Table, records: Sender<Record>) -> Result<()>;

    async fn write(&self, table: Table, records: Receiver<Record>) -> Result<()>;

    /// The highest position or stream id that has been given out, even if it has been pruned since.
    async fn head(&self) -> Result<i64>;

    async fn commit(&self, head: i64) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Source,
    Target,
}

impl Role {
    pub fn refuse(self, why: &str) -> Error {
        Error::Refused(format!("the {} {why}", if self == Self::Source { "source" } else { "target" }))
    }

    /// Says which of the two stores could not be reached.
    fn blame(self, error: Error) -> Error {
        match error {
            Error::Unavailable(why) => self.refuse(&format!("cannot be opened: {why}")),
            other => other,
        }
    }
}

pub(crate) const IN_USE: &str = "is in use; stop its servers, or work would be done in both stores";
pub(crate) const NOT_EMPTY: &str = "is not empty";
pub(crate) const NOT_CURRENT: &str = "holds no store of today's format; `casehive store verify` migrates an older one";

/// Of a table's records, whatever their order.
#[derive(Default, PartialEq)]
struct Digest {
    count: u64,
    sum: u64,
}

pub async fn copy<'a>(from: Location<'a>, to: Location<'a>, report: impl Fn(Progress)) -> Result<Copied> {
    if from.is_same(to) {
        return Err(Role::Target.refuse("is the source itself"));
    }
    let (source, _source_lock) = open(from, Role::Source).await.map_err(|error| Role::Source.blame(error))?;
    let (target, _target_lock) = open(to, Role::Target).await.map_err(|error| Role::Target.blame(error))?;
    let mut copied = Copied { streams: source.count(Table::Streams).await?, records: 0 };
    for table in Table::ALL {
        copied.records += source.count(table).await?;
    }

    let mut progress = Progress { is_verifying: false, records: 0, of: copied.records };
    let mut digests = Vec::new();
    for table in Table::ALL {
        let (onward, written) = mpsc::channel(IN_FLIGHT_MAX);
        let read = digest(&*source, table, Some(onward), &mut progress, &report);
        digests.push(tokio::try_join!(biased; target.write(table, written), read)?.1);
    }
    progress = Progress { is_verifying: true, records: 0, ..progress };
    for (table, expected) in Table::ALL.into_iter().zip(digests) {
        if digest(&*target, table, None, &mut progress, &report).await? != expected {
            return Err(Role::Target.refuse(&format!("gave back other {} than it was given", table.name())));
        }
    }
    target.commit(source.head().await?).await?;
    Ok(copied)
}

/// A folder comes with its lock.
async fn open(location: Location<'_>, role: Role) -> Result<(Box<dyn End>, Option<File>)> {
    match location {
        Location::Database(url) => Ok((Box::new(postgres::copy::open(url, role).await?), None)),
        Location::Folder(folder) if role == Role::Source && !folder.store().exists() => {
            Err(role.refuse(&format!("is not there: {}", folder.store().display())))
        }
        Location::Folder(folder) if folder.0.is_file() => Err(role.refuse("is a file; name a folder or a database")),
        Location::Folder(folder) => {
            let lock = folder.try_lock().map_err(unavailable)?.ok_or_else(|| role.refuse(IN_USE))?;
            Ok((Box::new(sqlite::copy::open(&folder.store(), role)?), Some(lock)))
        }
    }
}

/// Reads a table, and passes its records on if there is anywhere to.
async fn digest(
    end: &dyn End,
    table: Table,
    onward: Option<Sender<Record>>,
    progress: &mut Progress,
    report: &impl Fn(Progress),
) -> Result<Digest> {
    let (sender, mut records) = mpsc::channel::<Record>(IN_FLIGHT_MAX);
    let sum = async move {
        let mut digest = Digest::default();
        while let Some(record) = records.recv().await {
            let mut hasher = DefaultHasher::new();
            record.hash(&mut hasher);
            digest = Digest { count: digest.count + 1, sum: digest.sum.wrapping_add(hasher.finish()) };
            if let Some(onward) = &onward {
                onward.send(record).await.map_err(unavailable)?;
            }
            progress.records += 1;
            report(*progress);
        }
        Ok(digest)
    };
    Ok(tokio::try_join!(end.read(table, sender), sum)?.1)
}

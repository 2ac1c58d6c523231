//! The statements that write. A batch is one transaction.

use rusqlite::{CachedStatement, Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use super::checksum;
use crate::batch::Sums;
use crate::spans::outdated;
use crate::{Append, Blob, Checkpoint, Decider, Erasure, Error, Key, PAGE_BYTES_MAX, Result};

pub(super) enum Write {
    Append(Box<Append>),
    Checkpoint { tenant: String, checkpoint: Checkpoint },
    Prune { tenant: String, streams: Vec<String> },
    PruneListed { tenant: String, list: &'static str, until: String, streams: Vec<String> },
    PruneCounters { tenant: String, names: Vec<String> },
    Erase(Key, Erasure),
    Decider(Key, Decider),
}

impl Write {
    pub fn deletes(&self) -> bool {
        matches!(self, Self::Prune { .. } | Self::PruneListed { .. } | Self::PruneCounters { .. } | Self::Erase(..))
    }

    /// About how much it changes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Append(append) => append.bytes(),
            Self::Prune { .. } | Self::PruneListed { .. } | Self::PruneCounters { .. } | Self::Erase(..) => {
                PAGE_BYTES_MAX
            }
            Self::Checkpoint { .. } | Self::Decider(..) => 0,
        }
    }
}

pub(super) fn commit(db: &mut Connection, writes: &[Write]) -> Result<Vec<Result<()>>> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut appender = Appender::new(&tx)?;
    let mut sums = Sums::default();
    let mut outcomes = Vec::with_capacity(writes.len());
    for write in writes {
        outcomes.push(match write {
            Write::Append(append) if appender.append(append)? => {
                sums.add(append);
                Ok(())
            }
            Write::Checkpoint { tenant, checkpoint } if save(&tx, tenant, checkpoint)? => Ok(()),
            Write::Append(_) | Write::Checkpoint { .. } => Err(Error::Conflict),
            Write::Decider(key, note) => Ok(appender.note_decider(key, *note)?),
            Write::PruneCounters { tenant, names } => Ok(prune_counters(&tx, tenant, names)?),
            Write::PruneListed { tenant, list, until, streams } => {
                Ok(appender.prune_listed(tenant, list, until, streams)?)
            }
            Write::Erase(key, erasure) => Ok(appender.erase(key, erasure)?),
            Write::Prune { tenant, streams } => Ok(streams.iter().try_for_each(|it| appender.prune(tenant, it))?),
        });
    }
    drop(appender);
    count(&tx, &sums)?;
    tx.commit()?;
    Ok(outcomes)
}

/// Holds the statements that every append runs, so that each is looked up once for a batch.
struct Appender<'a> {
    tx: &'a Transaction<'a>,
    find: CachedStatement<'a>,
    advance: CachedStatement<'a>,
    log: CachedStatement<'a>,
}

/// A stream that exists.
struct Found {
    sid: i64,
    version: i64,
    wake_at: Option<i64>,
}

impl<'a> Appender<'a> {
    fn new(tx: &'a Transaction) -> Result<Self> {
        Ok(Self {
            tx,
            find: tx.prepare_cached("SELECT sid, version, wake_at FROM streams WHERE tenant = ? AND name = ?")?,
            advance: tx.prepare_cached("UPDATE streams SET version = ? WHERE sid = ?")?,
            log: tx.prepare_cached("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?)")?,
        })
    }

    fn run(&self, sql: &str, params: &[&dyn rusqlite::ToSql]) -> Result<()> {
        self.tx.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn find(&mut self, tenant: &str, stream: &str) -> Result<Option<Found>> {
        let read = |row: &rusqlite::Row| Ok(Found { sid: row.get(0)?, version: row.get(1)?, wake_at: row.get(2)? });
        Ok(self.find.query_row([tenant, stream], read).optional()?)
    }

    /// Returns false on a conflict. That is known before anything is written, so the rest of the batch needs no savepoint.
    fn append(&mut self, append: &Append) -> Result<bool> {
        let Key { tenant, stream } = &append.key;
        let found = self.find(tenant, stream)?;
        if found.as_ref().map_or(0, |found| found.version) != append.version as i64 {
            return Ok(false);
        }
        for id in &append.consume {
            let is_there = "SELECT 1 FROM letters WHERE id = ? AND tenant = ?";
            if !self.tx.prepare_cached(is_there)?.exists(params![id, tenant])? {
                return Ok(false);
            }
        }
        for id in &append.consume {
            self.run("DELETE FROM letters WHERE id = ?", params![id])?;
        }
        for (to, body) in &append.send {
            self.run("INSERT INTO letters (tenant, stream, body) VALUES (?, ?, ?)", params![tenant, to, body])?;
        }
        for Blob { digest, body } in &append.blobs {
            let put = "INSERT INTO blobs VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
            self.run(put, params![tenant, digest, checksum(body), body])?;
        }
        for (user, digest) in &append.uses {
            let put = "INSERT OR IGNORE INTO uses SELECT tenant, ?, id FROM blobs WHERE tenant = ? AND digest = ?";
            self.run(put, params![user, tenant, digest])?;
        }

        let Some((count, events)) = &append.events else { return Ok(true) };
        let version = (append.version + count) as i64;
        let sid = self.move_on(append, found, version)?;
        self.log.execute(params![sid, version, append.at, checksum(events), events])?;
        if let Some(state) = &append.snapshot {
            self.run("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", params![sid, version, checksum(state), state])?;
        }
        for row in &append.delete_rows {
            let delete = "DELETE FROM rows WHERE tenant = ? AND list = ? AND sid = ? AND key = ?";
            self.run(delete, params![tenant, row.list, sid, row.key])?;
        }
        for row in &append.put_rows {
            // An update leaves alone the index by name, which a replacement would write twice.
            let put = "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT
                       DO UPDATE SET status = excluded.status, body = excluded.body WHERE name = excluded.name";
            let values = params![tenant, row.list, sid, row.key, row.status, row.name, row.body];
            if self.tx.prepare_cached(put)?.execute(values)? == 0 {
                self.run("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
            }
        }
        Ok(true)
    }

    /// Makes the stream or raises its version, and gives its `sid`.
    fn move_on(&mut self, Append { key, wake_at, .. }: &Append, found: Option<Found>, version: i64) -> Result<i64> {
        let Some(found) = found else {
            self.run(
                "INSERT INTO streams VALUES (NULL, ?, ?, ?, ?)",
                params![key.tenant, key.stream, version, wake_at],
            )?;
            return Ok(self.tx.last_insert_rowid());
        };
        // To set `wake_at` rewrites its index even if the value is the same, as it is from one step to the next.
        if found.wake_at == *wake_at {
            self.advance.execute([version, found.sid])?;
        } else {
            self.run(
                "UPDATE streams SET version = ?, wake_at = ? WHERE sid = ?",
                params![version, wake_at, found.sid],
            )?;
        }
        Ok(found.sid)
    }

    fn note_decider(&self, Key { tenant, stream }: &Key, note: Decider) -> Result<()> {
        let delete = "DELETE FROM deciders WHERE tenant = ? AND stream = ? AND process = coalesce(?, process)";
        let (sql, process) = match note {
            Decider::Began(process) => ("INSERT OR IGNORE INTO deciders VALUES (?, ?, ?)", Some(process)),
            Decider::Survived(process) => (delete, Some(process)),
            Decider::Progressed => (delete, None),
        };
        self.run(sql, params![tenant, stream, process])
    }

    fn erase(&mut self, key: &Key, Erasure { snapshot: (version, state), commits }: &Erasure) -> Result<()> {
        let version = *version as i64;
        let Some(Found { sid, .. }) = self.find(&key.tenant, &key.stream)?.filter(|it| it.version >= version) else {
            return Ok(());
        };
        let keep = "INSERT INTO snapshots VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET version = excluded.version, checksum = excluded.checksum, state = excluded.state
                WHERE excluded.version > version";
        self.run(keep, params![sid, version, checksum(state), state])?;
        for (version, events) in commits {
            let version = *version as i64;
            match events {
                Some(events) => {
                    let rewrite = "UPDATE commits SET checksum = ?, events = ? WHERE sid = ? AND version = ?";
                    self.run(rewrite, params![checksum(events), events, sid, version])?;
                }
                None => self.run("DELETE FROM commits WHERE sid = ? AND version = ?", params![sid, version])?,
            }
        }
        Ok(())
    }

    fn prune_listed(&mut self, tenant: &str, list: &str, until: &str, streams: &[String]) -> Result<()> {
        let is_listed = "SELECT 1 FROM rows WHERE tenant = ?1 AND list = ?2 AND key <= ?3
            AND sid = (SELECT sid FROM streams WHERE tenant = ?1 AND name = ?4)
            AND NOT EXISTS (SELECT 1 FROM letters WHERE tenant = ?1 AND stream = ?4)";
        for stream in streams {
            if self.tx.prepare_cached(is_listed)?.exists([tenant, list, until, stream])? {
                self.prune(tenant, stream)?;
            }
        }
        Ok(())
    }

    fn prune(&mut self, tenant: &str, stream: &str) -> Result<()> {
        let Some(Found { sid, .. }) = self.find(tenant, stream)? else { return Ok(()) };
        let rows = "WITH RECURSIVE lists (list) AS (
                        SELECT min(list) FROM rows WHERE tenant = ?1
                        UNION ALL SELECT (SELECT min(list) FROM rows WHERE tenant = ?1 AND list > lists.list) FROM lists
                        WHERE list IS NOT NULL)
                    DELETE FROM rows WHERE tenant = ?1 AND list IN lists AND sid = ?2";
        self.run(rows, params![tenant, sid])?;
        let blobs = "DELETE FROM blobs WHERE id IN (SELECT blob FROM uses WHERE tenant = ?1 AND stream = ?2)
                     AND NOT EXISTS (SELECT 1 FROM uses WHERE blob = blobs.id AND stream <> ?2)";
        self.run(blobs, params![tenant, stream])?;
        for table in ["letters", "uses", "deciders"] {
            self.run(&format!("DELETE FROM {table} WHERE tenant = ? AND stream = ?"), params![tenant, stream])?;
        }
        for table in ["commits", "snapshots", "streams"] {
            self.run(&format!("DELETE FROM {table} WHERE sid = ?"), params![sid])?;
        }
        Ok(())
    }
}

fn count(tx: &Transaction, sums: &Sums) -> Result<()> {
    let add = "UPDATE tallies SET amount = amount + ?5 WHERE tenant = ?1 AND span = ?2 AND start = ?3 AND name = ?4";
    let mut add = tx.prepare_cached(add)?;
    for ((tenant, span, start, name), amount) in sums.counters() {
        let counter = params![tenant, span, start, name, amount];
        if add.execute(counter)? > 0 {
            continue;
        }
        tx.prepare_cached("INSERT INTO tallies VALUES (?, ?, ?, ?, ?)")?.execute(counter)?;
        if let Some((_, before)) = outdated(start).find(|(outdated, _)| *outdated == span) {
            let forget = "DELETE FROM tallies WHERE tenant = ? AND span = ? AND start < ?";
            tx.prepare_cached(forget)?.execute(params![tenant, span, before])?;
        }
    }
    Ok(())
}

/// No index leads to a name, so all are deleted in one pass.
fn prune_counters(tx: &Transaction, tenant: &str, names: &[String]) -> Result<()> {
    let sql = format!("DELETE FROM tallies WHERE tenant = ? AND name IN ({})", vec!["?"; names.len()].join(", "));
    tx.execute(&sql, rusqlite::params_from_iter([tenant].into_iter().chain(names.iter().map(String::as_str))))?;
    Ok(())
}

fn save(tx: &Transaction, tenant: &str, Checkpoint { name, version, body }: &Checkpoint) -> Result<bool> {
    let put = "INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT
               DO UPDATE SET version = excluded.version, body = excluded.body WHERE excluded.version > version";
    Ok(tx.prepare_cached(put)?.execute(params![tenant, name, version, body])? > 0)
}

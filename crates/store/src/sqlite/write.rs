//! The one thread that writes. It commits all that is waiting at once, so an idle store pays no delay and a busy one
//! pays one sync for many streams.

use std::iter;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use tokio::sync::oneshot;

use super::{Damage, checksum};
use crate::batch::{BATCH_MAX, Sums};
use crate::spans::outdated;
use crate::{Append, Checkpoint, Error, Key, Result};

const CROWD: u32 = 6;
const GATHERING: Duration = Duration::from_micros(30);
const GATHERING_MAX: Duration = Duration::from_millis(2);

pub(super) enum Write {
    Append(Box<Append>),
    Checkpoints { tenant: String, checkpoints: Vec<Checkpoint> },
    Prune { tenant: String, streams: Vec<String> },
}

pub(super) type Request = (Write, oneshot::Sender<Result<()>>);

pub(super) fn run(mut db: Connection, requests: &Receiver<Request>, damage: &Damage) {
    let mut company = 0;
    while let Ok(first) = requests.recv() {
        // A commit costs much the same for one append as for twenty. So while they come in crowds, it waits for a few more.
        if company >= CROWD {
            std::thread::sleep((GATHERING * company).min(GATHERING_MAX));
        }
        let (writes, replies): (Vec<_>, Vec<_>) = iter::once(first).chain(requests.try_iter()).take(BATCH_MAX).unzip();
        company = writes.len() as u32;
        let outcome = damage.refuse().and_then(|()| damage.note(commit(&mut db, &writes)));
        let outcomes = outcome.unwrap_or_else(|error| vec![Err(error); replies.len()]);
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            reply.send(outcome).ok();
        }
    }
}

pub(super) fn commit(db: &mut Connection, writes: &[Write]) -> Result<Vec<Result<()>>> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut sums = Sums::default();
    let mut outcomes = Vec::with_capacity(writes.len());
    for write in writes {
        outcomes.push(match write {
            Write::Prune { tenant, streams } => Ok(streams.iter().try_for_each(|stream| prune(&tx, tenant, stream))?),
            Write::Checkpoints { tenant, checkpoints } => Ok(save(&tx, tenant, checkpoints)?),
            Write::Append(turn) if append(&tx, turn)? => {
                sums.add(turn);
                Ok(())
            }
            Write::Append(_) => Err(Error::Conflict),
        });
    }
    for ((tenant, span, start, name), amount) in sums.counters() {
        let add =
            "UPDATE tallies SET amount = amount + ?5 WHERE tenant = ?1 AND span = ?2 AND start = ?3 AND name = ?4";
        let counter = params![tenant, span, start, name, amount];
        if tx.prepare_cached(add)?.execute(counter)? == 0 {
            tx.prepare_cached("INSERT INTO tallies VALUES (?, ?, ?, ?, ?)")?.execute(counter)?;
            let forget = "DELETE FROM tallies WHERE tenant = ? AND span = ? AND start < ?";
            for (span, before) in outdated(start).filter(|(outdated, _)| *outdated == span) {
                tx.prepare_cached(forget)?.execute(params![tenant, span, before])?;
            }
        }
    }
    tx.commit()?;
    Ok(outcomes)
}

fn save(tx: &Transaction, tenant: &str, checkpoints: &[Checkpoint]) -> Result<()> {
    let put = "INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT
               DO UPDATE SET version = excluded.version, body = excluded.body WHERE excluded.version > version";
    for Checkpoint { name, version, body } in checkpoints {
        tx.prepare_cached(put)?.execute(params![tenant, name, version, body])?;
    }
    Ok(())
}

/// Returns false on a conflict. That is known before anything is written, so the rest of the batch needs no savepoint.
fn append(tx: &Transaction, append: &Append) -> Result<bool> {
    let Key { tenant, stream } = &append.key;
    let run = |sql: &str, params: &[&dyn rusqlite::ToSql]| tx.prepare_cached(sql)?.execute(params);
    let found = find(tx, tenant, stream)?;
    if found.map_or(0, |(_, version)| version) != append.version as i64 {
        return Ok(false);
    }
    for id in &append.consume {
        if !tx.prepare_cached("SELECT 1 FROM letters WHERE id = ? AND tenant = ?")?.exists(params![id, tenant])? {
            return Ok(false);
        }
    }
    for id in &append.consume {
        run("DELETE FROM letters WHERE id = ?", params![id])?;
    }
    for (to, body) in &append.send {
        run("INSERT INTO letters (tenant, stream, body) VALUES (?, ?, ?)", params![tenant, to, body])?;
    }

    let Some((count, events)) = &append.events else { return Ok(true) };
    let (version, wake_at) = ((append.version + count) as i64, append.wake_at);
    let sid = match found {
        Some((sid, _)) => {
            run("UPDATE streams SET version = ?, wake_at = ? WHERE sid = ?", params![version, wake_at, sid])
                .map(|_| sid)?
        }
        None => run("INSERT INTO streams VALUES (NULL, ?, ?, ?, ?)", params![tenant, stream, version, wake_at])
            .map(|_| tx.last_insert_rowid())?,
    };
    run(
        "INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?)",
        params![sid, version, append.at, checksum(events), events],
    )?;
    if let Some(state) = &append.snapshot {
        run("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", params![sid, version, checksum(state), state])?;
    }
    for row in &append.delete_rows {
        run(
            "DELETE FROM rows WHERE tenant = ? AND list = ? AND sid = ? AND key = ?",
            params![tenant, row.list, sid, row.key],
        )?;
    }
    for row in &append.put_rows {
        run(
            "REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![tenant, row.list, sid, row.key, row.status, row.name, row.body],
        )?;
    }
    Ok(true)
}

/// A stream's `sid` and version.
fn find(tx: &Transaction, tenant: &str, stream: &str) -> Result<Option<(i64, i64)>> {
    let mut select = tx.prepare_cached("SELECT sid, version FROM streams WHERE tenant = ? AND name = ?")?;
    Ok(select.query_row([tenant, stream], |row| row.try_into()).optional()?)
}

fn prune(tx: &Transaction, tenant: &str, stream: &str) -> Result<()> {
    let Some((sid, _)) = find(tx, tenant, stream)? else { return Ok(()) };
    let rows = "WITH RECURSIVE lists (list) AS (
                    SELECT min(list) FROM rows WHERE tenant = ?1
                    UNION ALL SELECT (SELECT min(list) FROM rows WHERE tenant = ?1 AND list > lists.list) FROM lists
                    WHERE list IS NOT NULL)
                DELETE FROM rows WHERE tenant = ?1 AND list IN lists AND sid = ?2";
    tx.prepare_cached(rows)?.execute(params![tenant, sid])?;
    tx.prepare_cached("DELETE FROM letters WHERE tenant = ? AND stream = ?")?.execute([tenant, stream])?;
    for table in ["commits", "snapshots", "streams"] {
        tx.prepare_cached(&format!("DELETE FROM {table} WHERE sid = ?"))?.execute([sid])?;
    }
    Ok(())
}

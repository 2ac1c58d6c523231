//! The queries. Each runs in one transaction, and so sees one moment.

use std::collections::BTreeMap;
use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, Params, ToSql, params};

use super::checksum;
use crate::matching::Dialect;
use crate::spans::cover;
use crate::{
    Blob, Checkpoint, Commit, Cursor, Error, Feed, Key, Listed, Loaded, Message, PAGE_BYTES_MAX, PageSize, Query,
    Result, Row,
};

fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&rusqlite::Row) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(params, read)?.collect()
}

/// Like `all`, but bounded in bytes.
fn page<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&rusqlite::Row) -> Result<T>,
    bytes_max: usize,
    size: fn(&T) -> usize,
) -> Result<Vec<T>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    for entry in db.prepare_cached(sql)?.query_and_then(params, read)? {
        bytes += size(page.push_mut(entry?));
        if bytes >= bytes_max {
            break;
        }
    }
    Ok(page)
}

/// Reads a checksum and the text after it.
fn checked(row: &rusqlite::Row, column: usize) -> Result<String> {
    let text: String = row.get(column + 1)?;
    match row.get::<_, u32>(column)? == checksum(&text) {
        true => Ok(text),
        false => Err(Error::Damaged("a record does not match its checksum".into())),
    }
}

fn commit(row: &rusqlite::Row) -> Result<Commit> {
    Ok(Commit {
        position: row.get(0)?,
        version: row.get::<_, i64>(1)? as u64,
        at: row.get(2)?,
        events: checked(row, 3)?,
    })
}

pub(super) fn load(db: &Connection, tenant: &str, stream: &str, known: i64) -> Result<Loaded> {
    let mut select = db.prepare_cached("SELECT sid, version, wake_at FROM streams WHERE tenant = ? AND name = ?")?;
    let found: Option<(i64, i64, _)> = select.query_row([tenant, stream], |row| row.try_into()).optional()?;
    let messages = messages(db, tenant, stream)?;
    let Some((sid, version, wake_at)) = found else { return Ok(Loaded { messages, ..Loaded::default() }) };
    let snapshot = "SELECT version, checksum, state FROM snapshots WHERE sid = ? AND version > ?";
    let snapshot = all(db, snapshot, [sid, known], |row| Ok((row.get::<_, i64>(0)? as u64, checked(row, 1)?)))?.pop();
    let tail =
        "SELECT position, version, at, checksum, events FROM commits WHERE sid = ? AND version > ? ORDER BY version";
    let commits = all(db, tail, [sid, snapshot.as_ref().map_or(known, |(version, _)| *version as i64)], commit)?;
    Ok(Loaded { version: version as u64, wake_at, snapshot, commits, messages })
}

pub(super) fn messages(db: &Connection, tenant: &str, stream: &str) -> Result<Vec<Message>> {
    let sql = "SELECT id, body FROM letters WHERE tenant = ? AND stream = ? ORDER BY id LIMIT ?";
    let PageSize { entries, bytes } = PageSize::MESSAGES;
    let read = |row: &rusqlite::Row| Ok(Message { id: row.get(0)?, body: row.get(1)? });
    page(db, sql, params![tenant, stream, entries as i64], read, bytes, |message| message.body.len())
}

pub(super) fn blobs(db: &Connection, tenant: &str, digests: &[String]) -> Result<Vec<Blob>> {
    let sql = "SELECT digest, checksum, body FROM blobs WHERE tenant = ? AND digest = ?";
    let mut blobs = Vec::with_capacity(digests.len());
    for digest in digests {
        blobs.extend(all(db, sql, [tenant, digest], |row| Ok(Blob { digest: row.get(0)?, body: checked(row, 1)? }))?);
    }
    Ok(blobs)
}

pub(super) fn commits(db: &Connection, tenant: &str, stream: &str, version: u64, limit: usize) -> Result<Vec<Commit>> {
    let sql = "SELECT position, c.version, at, checksum, events FROM streams s JOIN commits c USING (sid)
               WHERE tenant = ? AND name = ? AND c.version > ? ORDER BY c.version LIMIT ?";
    let version = i64::try_from(version).unwrap_or(i64::MAX);
    page(db, sql, params![tenant, stream, version, limit as i64], commit, PAGE_BYTES_MAX, |commit| commit.events.len())
}

/// There is one writer, so the order of positions is the order of commits.
pub(super) fn feed(db: &Connection, tenant: &str, after: Option<i64>, size: PageSize) -> Result<Feed> {
    let end: i64 =
        db.prepare_cached("SELECT coalesce(max(position), 0) FROM commits")?.query_row([], |row| row.get(0))?;
    let (after, until) = Feed::scan(after, end);
    let sql = "SELECT position, c.version, at, checksum, events, name FROM commits c CROSS JOIN streams s USING (sid)
               WHERE position > ? AND position <= ? AND tenant = ? ORDER BY position LIMIT ?";
    let read = |row: &rusqlite::Row| Ok((row.get(5)?, commit(row)?));
    let commits: Vec<(String, Commit)> =
        page(db, sql, params![after, until, tenant, size.entries as i64], read, size.bytes, |it| it.1.events.len())?;
    Ok(Feed::new(commits, size, until, end))
}

const DIALECT: Dialect = Dialect {
    mark: '?',
    position: "instr",
    named: |name| format!("name = {name}"),
    index: |first| index_for(&first.status, &first.name),
};

/// With no statistics to go by, the planner prefers the primary key.
fn index_for(status: &Option<String>, name: &Option<String>) -> &'static str {
    match (status, name) {
        (None, None) => "",
        (Some(_), None) => "INDEXED BY rows_by_status",
        (None, Some(_)) => "INDEXED BY rows_by_name",
        (Some(_), Some(_)) => "INDEXED BY rows_by_both",
    }
}

pub(super) fn rows(db: &Connection, tenant: &str, query: &Query) -> Result<Vec<Listed>> {
    let matching = query.matching.split_first();
    let matching = matching.map(|(first, others)| DIALECT.streams_with(first, others, query.newest_first));
    let index = if query.stream.is_some() { "" } else { index_for(&query.status, &query.name) };
    let filter = match (&query.status, &query.name) {
        _ if let Some((streams, _)) = &matching => &format!("r.sid IN ({streams})"),
        _ if query.stream.is_some() => "r.sid = (SELECT sid FROM streams WHERE tenant = ?1 AND name = ?8)",
        (None, None) => "true",
        (Some(_), None) => "status = ?3",
        (None, Some(_)) => "r.name = ?4",
        (Some(_), Some(_)) => "status = ?3 AND r.name = ?4",
    };
    let (beyond, order, start) = if query.newest_first { ("<", "DESC", i64::MAX) } else { (">", "ASC", i64::MIN) };
    let sql = format!(
        "SELECT s.name, r.sid, key, status, r.name, body FROM rows r {index} CROSS JOIN streams s USING (sid)
         WHERE r.tenant = ?1 AND list = ?2 AND {filter} AND (?8 IS NULL OR s.name = ?8) AND (r.sid, key) {beyond} (?5, ?6)
         ORDER BY r.sid {order}, key {order} LIMIT ?7"
    );
    let Cursor(sid, key) = query.after.clone().unwrap_or(Cursor(start, String::new()));
    let read = |row: &rusqlite::Row| {
        let (stream, sid, key, status, name, body): (_, _, String, _, _, _) = row.try_into()?;
        Ok(Listed {
            stream,
            cursor: Cursor(sid, key.clone()),
            row: Row { list: query.list.into(), key, status, name, body },
        })
    };
    let params = params![tenant, query.list, query.status, query.name, sid, key, query.limit as i64, query.stream];
    let further = matching.iter().flat_map(|(_, further)| further).map(|text| text as &dyn ToSql);
    let params = rusqlite::params_from_iter(params.iter().copied().chain(further));
    page(db, &sql, params, read, PAGE_BYTES_MAX, |listed| listed.row.body.len())
}

/// Steps from one value of an index to the next, without reading the entries between.
fn distinct(db: &Connection, next: &str, scope: &[&str]) -> Result<Vec<String>> {
    let mut values: Vec<String> = Vec::new();
    loop {
        let params = scope.iter().copied().chain([values.last().map_or("", String::as_str)]);
        match db.prepare_cached(next)?.query_row(rusqlite::params_from_iter(params), |row| row.get(0))? {
            Some(value) => values.push(value),
            None => return Ok(values),
        }
    }
}

pub(super) fn row_names(db: &Connection, tenant: &str, list: &str) -> Result<Vec<String>> {
    distinct(
        db,
        "SELECT min(name) FROM rows INDEXED BY rows_by_name WHERE tenant = ? AND list = ? AND name > ?",
        &[tenant, list],
    )
}

pub(super) fn tenants(db: &Connection) -> Result<Vec<String>> {
    distinct(db, "SELECT min(tenant) FROM streams WHERE tenant > ?", &[])
}

pub(super) fn counters(db: &Connection, tenant: &str, prefix: &str, span: &Range<i64>) -> Result<Vec<(String, f64)>> {
    let sql = "SELECT name, amount FROM tallies
               WHERE tenant = ?1 AND span = ?2 AND start >= ?3 AND start < ?4 AND substr(name, 1, length(?5)) = ?5";
    let mut sums = BTreeMap::<String, f64>::new();
    for (length, starts) in cover(span) {
        all(db, sql, params![tenant, length, starts.start, starts.end, prefix], |row| {
            *sums.entry(row.get(0)?).or_default() += row.get::<_, f64>(1)?;
            Ok(())
        })?;
    }
    Ok(sums.into_iter().collect())
}

pub(super) fn checkpoints(db: &Connection, tenant: &str) -> Result<Vec<Checkpoint>> {
    let read = |row: &rusqlite::Row| Ok(Checkpoint { name: row.get(0)?, version: row.get(1)?, body: row.get(2)? });
    all(db, "SELECT name, version, body FROM marks WHERE tenant = ?", [tenant], read)
}

pub(super) fn streams(db: &Connection, tenant: &str, names: &Range<String>, limit: usize) -> Result<Vec<String>> {
    let sql = "SELECT name FROM streams WHERE tenant = ? AND name >= ? AND name < ? ORDER BY name LIMIT ?";
    all(db, sql, params![tenant, names.start, names.end, limit as i64], |row| Ok(row.get(0)?))
}

pub(super) fn due(db: &Connection, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>> {
    // Messages come first, as if due just before 1970.
    let (at, Key { tenant, stream }) = after.unwrap_or((-1, Key { tenant: String::new(), stream: String::new() }));
    let read = |row: &rusqlite::Row| Ok((row.get(0)?, Key { tenant: row.get(1)?, stream: row.get(2)? }));
    let messages = "SELECT DISTINCT -1, tenant, stream FROM letters WHERE ? < 0 AND (tenant, stream) > (?, ?)
                   ORDER BY tenant, stream LIMIT ?";
    let mut due = all(db, messages, params![at, tenant, stream, limit as i64], read)?;
    let timers = "SELECT wake_at, tenant, name FROM streams WHERE wake_at <= ? AND (wake_at, tenant, name) > (?, ?, ?)
                  ORDER BY wake_at, tenant, name LIMIT ?";
    due.extend(all(db, timers, params![until, at, tenant, stream, (limit - due.len()) as i64], read)?);
    Ok(due)
}

pub(super) fn deciders(db: &Connection, tenant: &str, stream: &str) -> Result<Vec<i64>> {
    all(db, "SELECT process FROM deciders WHERE tenant = ? AND stream = ?", [tenant, stream], |row| Ok(row.get(0)?))
}

pub(super) fn check(db: &Connection) -> Result<Vec<String>> {
    let mut faults = all(db, "PRAGMA integrity_check(20)", [], |row| Ok(row.get::<_, String>(0)?))?;
    faults.retain(|fault| fault != "ok");
    for table in ["commits", "snapshots", "rows"] {
        let orphans = format!("SELECT 1 FROM {table} WHERE sid NOT IN (SELECT sid FROM streams)");
        faults.extend(db.prepare(&orphans)?.exists([])?.then(|| format!("some {table} belong to no stream")));
    }
    let unused = "SELECT 1 FROM blobs WHERE id NOT IN (SELECT blob FROM uses)";
    faults.extend(db.prepare(unused)?.exists([])?.then(|| "some blobs belong to no stream".into()));
    Ok(faults)
}

//! Opening a database file: refusing one that is foreign, newer or damaged, and migrating one that is older.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::{Error, Result};

/// The format version is the number of these that have run.
const MIGRATIONS: &[&str] =
    &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"hive");

/// A store up to this size is read through on opening, which takes a few milliseconds. Damage in a larger one is found
/// when it is met, or by `store verify`.
const CHECKED_BYTES_MAX: i64 = 8 << 20;

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn reader(path: &Path) -> Result<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

/// Whether the file holds a store of today's format. Looks through a connection that cannot write.
pub(super) fn inspect(path: &Path) -> Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let db = reader(path)?;
    let pragma = |name: &str| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let format = pragma("user_version")? as usize;
    if pragma("application_id")? != i64::from(APPLICATION_ID) {
        let empty = !db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        return if empty { Ok(false) } else { Err(Error::Damaged("the file is another program's database".into())) };
    }
    if format > MIGRATIONS.len() {
        return Err(Error::Newer { found: format, known: MIGRATIONS.len() });
    }
    if pragma("page_count")? * pragma("page_size")? <= CHECKED_BYTES_MAX {
        let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Error::Damaged(verdict.lines().last().unwrap_or_default().to_owned()));
        }
    }
    Ok(format == MIGRATIONS.len())
}

pub(super) fn writer(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(32);
    db.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA cache_size = -16384;
         PRAGMA temp_store = MEMORY;
         PRAGMA wal_autocheckpoint = 8192;
         PRAGMA journal_size_limit = 67108864;",
    )?;
    let migration = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let format: i64 = migration.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (index, sql) in MIGRATIONS.iter().enumerate().skip(format as usize) {
        migration.execute_batch(sql)?;
        migration.pragma_update(None, "user_version", index as i64 + 1)?;
        migration.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    migration.commit()?;
    Ok(db)
}

//! Room that is kept back on the disk, so that a store which has filled it can still be pruned.
//!
//! Deleting needs room in the log, and the log can be emptied only by moving it into the file, which then grows unless
//! it has free pages. The reserve is a file of zeros, large enough for both.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rustix::fs::{FallocateFlags, fallocate, statvfs};

use crate::Result;

const MIB: u64 = 1 << 20;
/// What deleting needs.
const FLOOR: u64 = 4 * MIB;
/// The log is moved into the file at 32 MiB.
const LOG_MAX: u64 = 40 * MIB;
/// With less than this besides the reserve, the disk counts as full.
const WORKING_ROOM: u64 = 2 * MIB;
/// Left for the small files that a server writes as it starts.
const SLACK: u64 = MIB / 4;
/// To prune a smaller store would free nothing.
const STORE_MIN: u64 = MIB;

pub(super) struct Reserve {
    path: PathBuf,
    held: u64,
}

impl Reserve {
    /// Gives up what an earlier process kept back, since opening a store takes some room.
    pub fn released(store: &Path) -> Self {
        let mut reserve = Self { path: store.with_added_extension("reserve"), held: 0 };
        reserve.release();
        reserve
    }

    fn release(&mut self) {
        fs::remove_file(&self.path).ok();
        self.held = 0;
    }

    /// Keeps step with the store. Gives false if the disk has no room for that.
    pub fn follow(&mut self, db: &Connection) -> Result<bool> {
        Ok(self.resize(wanted(db)?))
    }

    /// Takes as much of what it should have as the disk allows. Gives false unless that is all, with room to work in.
    pub fn refill(&mut self, db: &Connection) -> Result<bool> {
        let disk = statvfs(self.path.parent().unwrap_or(&self.path));
        let room = disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize)).saturating_add(self.held);
        let wanted = wanted(db)?;
        let is_held = self.resize(wanted.min(room.saturating_sub(SLACK)));
        Ok(is_held && room >= wanted + WORKING_ROOM)
    }

    /// Gives up the reserve, and empties the log.
    pub fn make_room(&mut self, db: &Connection) {
        self.release();
        // If it fails, so will the next write, which says why.
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
    }

    /// A file system that cannot set room aside has no reserve, and is not full for that.
    fn resize(&mut self, bytes: u64) -> bool {
        if bytes == self.held {
            return true;
        }
        match self.allocate(bytes) {
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => return false,
            _ => self.held = bytes,
        }
        true
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        let file = File::options().create(true).append(true).open(&self.path)?;
        if bytes < self.held {
            return file.set_len(bytes);
        }
        // Some file systems keep the part that did fit.
        Ok(fallocate(&file, FallocateFlags::empty(), 0, bytes).inspect_err(|_| drop(file.set_len(self.held)))?)
    }
}

fn wanted(db: &Connection) -> Result<u64> {
    let pragma = |name: &str| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).map(|value| value as u64);
    let page = pragma("page_size")?;
    let (size, free) = (pragma("page_count")? * page, pragma("freelist_count")? * page);
    Ok(if size < STORE_MIN { 0 } else { FLOOR + size.min(LOG_MAX).saturating_sub(free).next_multiple_of(MIB) })
}

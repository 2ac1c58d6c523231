//! The one thread that writes. It commits all that is waiting at once, so an idle store pays no delay and a busy one
//! pays one sync for many streams.

use std::iter;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::Condition;
use super::reserve::Reserve;
use super::write::{Write, commit};
use crate::batch::BATCH_MAX;
use crate::{Error, Result};

/// After a batch of this many, the next waits so long for each of them, and at most so long in all.
const CROWD: u32 = 6;
const GATHERING: Duration = Duration::from_micros(30);
const GATHERING_MAX: Duration = Duration::from_millis(2);
/// The reserve is looked at each time that this much has been written.
const RESERVE_STEP: usize = 128 << 10;
/// How often a full disk is looked at.
const FULL_LOOK: Duration = Duration::from_millis(500);

/// The write goes back with its outcome, since memory is cheapest to free on the thread that allocated it.
pub(super) type Request = (Write, oneshot::Sender<(Result<()>, Write)>);

pub(super) struct Writer {
    db: Connection,
    condition: Condition,
    reserve: Reserve,
    /// The bytes that have been written since the reserve was looked at.
    written: usize,
    refilled_at: Instant,
}

impl Writer {
    pub fn new(db: Connection, condition: Condition, reserve: Reserve) -> Result<Self> {
        let mut writer = Self { db, condition, reserve, written: 0, refilled_at: Instant::now() };
        writer.keep_reserve()?;
        Ok(writer)
    }

    pub fn run(mut self, requests: &Receiver<Request>) {
        let mut last_batch = 0;
        while let Some(first) = self.next(requests) {
            // A commit costs much the same for one append as for twenty. So while they come in crowds, it waits for a few more.
            if last_batch >= CROWD {
                std::thread::sleep((GATHERING * last_batch).min(GATHERING_MAX));
            }
            let (writes, replies): (Vec<_>, Vec<_>) =
                iter::once(first).chain(requests.try_iter()).take(BATCH_MAX).unzip();
            last_batch = writes.len() as u32;
            let outcome = self.write(&writes);
            let outcomes = self.condition.note(outcome).unwrap_or_else(|error| vec![Err(error); replies.len()]);
            for (reply, answer) in replies.into_iter().zip(outcomes.into_iter().zip(writes)) {
                reply.send(answer).ok();
            }
        }
    }

    /// While the disk is full, it also watches for room that something else has made.
    fn next(&mut self, requests: &Receiver<Request>) -> Option<Request> {
        while matches!(self.condition.writable(), Err(Error::Full)) {
            if self.refilled_at.elapsed() >= FULL_LOOK {
                self.refill_reserve().ok();
            }
            match requests.recv_timeout(FULL_LOOK) {
                Err(RecvTimeoutError::Timeout) => {}
                request => return request.ok(),
            }
        }
        requests.recv().ok()
    }

    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<()>>> {
        if self.written >= RESERVE_STEP {
            self.keep_reserve()?;
        }
        self.written += writes.iter().map(Write::bytes).sum::<usize>();
        match self.condition.writable().and_then(|()| commit(&mut self.db, writes)) {
            Err(Error::Full) => self.write_on_a_full_disk(writes),
            outcome => outcome,
        }
    }

    /// Only a write that deletes may use the reserve.
    fn write_on_a_full_disk(&mut self, writes: &[Write]) -> Result<Vec<Result<()>>> {
        // The log may have had the room that these need.
        if self.condition.writable().is_ok() && self.renew_reserve()? {
            match commit(&mut self.db, writes) {
                Err(Error::Full) => self.condition.set_full(true),
                outcome => return outcome,
            }
        }
        Ok(writes.iter().map(|write| if write.deletes() { self.delete(write) } else { Err(Error::Full) }).collect())
    }

    fn delete(&mut self, write: &Write) -> Result<()> {
        self.reserve.make_room(&self.db);
        let outcome = commit(&mut self.db, std::slice::from_ref(write));
        self.renew_reserve()?;
        outcome?.into_iter().collect()
    }

    fn keep_reserve(&mut self) -> Result<()> {
        self.written = 0;
        if self.condition.writable().is_ok() && !self.reserve.follow(&self.db)? {
            self.renew_reserve()?;
        }
        Ok(())
    }

    fn renew_reserve(&mut self) -> Result<bool> {
        self.reserve.make_room(&self.db);
        self.refill_reserve()
    }

    /// Gives whether there is room to go on.
    fn refill_reserve(&mut self) -> Result<bool> {
        let has_room = self.reserve.refill(&self.db)?;
        self.condition.set_full(!has_room);
        self.refilled_at = Instant::now();
        Ok(has_room)
    }
}

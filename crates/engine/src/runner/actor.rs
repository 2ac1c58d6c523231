//! A stream's life in memory: when it takes a turn, what it does when one fails, and when it leaves.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use casehive_store::{Error as StoreError, Share};
use tokio::time::{Instant, Sleep};

use super::effort::Effort;
use super::machine::Machine;
use super::mailboxes::Mailbox;
use super::stored::Stored;
use super::turn::Doubt;
use super::{Input, Outlook, Place};
use crate::Error;
use crate::sweeper::HORIZON;

/// On a server, a stream that may soon be wanted again stays this long, if its tenant has room for it.
const LINGER: Duration = Duration::from_secs(1);
/// What a stream in memory is taken to need besides its values.
const STREAM_BYTES: usize = 16 << 10;

const BATCH_MAX: usize = 256;

/// The pause before a turn is taken again, after the store failed.
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// The same, after a fault that will not pass unless somebody mends it.
const RETRY_BROKEN_AFTER: Duration = Duration::from_secs(10);

/// From the third conflict in a row, each waits this much longer than the one before.
const CONFLICT_PAUSE: Duration = Duration::from_millis(5);

/// The wall clock may jump, so a far deadline is held against it again this often.
const SLEEP_MAX: Duration = Duration::from_secs(60);

pub(super) struct Actor {
    pub place: Arc<Place>,
    pub machine: Box<dyn Machine>,
    /// None until the stream is loaded, and after a turn that failed.
    pub stored: Option<Stored>,
    pub doubt: Option<Doubt>,
    pub effort: Effort,
    pub is_woken: bool,
    pub is_stale: bool,
    /// It may be what the last process died of, until it has made progress.
    pub is_watched: bool,
    mailbox: Arc<Mailbox>,
    /// After a turn that failed, only a request brings the next one forward from this.
    pub paused_until: Option<Instant>,
    /// How many turns in a row have met a conflict.
    conflicts: u32,
    has_left: bool,
}

/// A panic in one stream must not leave it with a mailbox and deaf.
impl Drop for Actor {
    fn drop(&mut self) {
        if !self.has_left {
            self.place.engine.mailboxes.leave(&self.place.key, &self.mailbox, true);
        }
    }
}

impl Actor {
    pub fn spawn(place: Arc<Place>, mailbox: Arc<Mailbox>) {
        let actor = Self {
            machine: (place.kind.machine)(),
            place: place.clone(),
            stored: None,
            doubt: None,
            effort: Effort::default(),
            is_woken: false,
            is_stale: false,
            is_watched: false,
            mailbox,
            paused_until: None,
            conflicts: 0,
            has_left: false,
        };
        place.engine.spawn(actor.run());
    }

    async fn run(mut self) {
        let mut alarm = pin!(tokio::time::sleep_until(Instant::now()));
        while self.wait_for_work(alarm.as_mut()).await {
            // Boxed, so that an actor which is only waiting stays small.
            match Box::pin(self.turn()).await {
                Ok(()) => self.conflicts = 0,
                Err(error) => Box::pin(self.recover(error)).await,
            }
        }
    }

    /// Returns false once the stream is to leave memory.
    async fn wait_for_work(&mut self, mut alarm: Pin<&mut Sleep>) -> bool {
        let idle_since = Instant::now();
        let mut room = None;
        while !self.place.engine.mailboxes.are_closed() {
            let is_stopping = self.place.engine.is_stopping();
            let deadline = self.machine.answer_waiters(is_stopping);
            self.collect();

            let now = Instant::now();
            let due_in = self.machine.wake_at().filter(|_| !is_stopping).map(|due| due.since(self.place.engine.now()));
            let turn_at = self.next_turn(now, due_in);
            if turn_at.is_some_and(|at| at <= now) {
                return true;
            }
            let leave_at = self.stay(deadline.is_some(), due_in, &mut room).map(|stay| idle_since + stay);
            if leave_at.is_some_and(|at| at <= now) {
                self.has_left = self.place.engine.mailboxes.leave(&self.place.key, &self.mailbox, false);
                if self.has_left {
                    break;
                }
                continue;
            }
            self.sleep(alarm.as_mut(), [turn_at, leave_at, deadline].into_iter().flatten().min()).await;
        }
        false
    }

    fn collect(&mut self) {
        for input in self.mailbox.take(BATCH_MAX) {
            match input {
                Input::Mail(mail) => self.machine.accept(mail),
                Input::Wake => self.is_woken = true,
                Input::Overdue => (self.is_woken, self.is_watched) = (true, true),
                Input::Stale => self.is_stale = true,
            }
        }
    }

    fn has_input(&self) -> bool {
        self.is_woken || self.is_stale || self.machine.backlog().len > 0
    }

    fn next_turn(&self, now: Instant, due_in: Option<Duration>) -> Option<Instant> {
        if self.machine.backlog().requests > 0 {
            return Some(now);
        }
        let deadline = due_in.map(|due_in| now + due_in.min(SLEEP_MAX));
        let next_look = self.doubt.map(|doubt| doubt.next_look);
        let wanted = if self.has_input() { now } else { deadline.into_iter().chain(next_look).min()? };
        Some(self.paused_until.map_or(wanted, |until| until.max(wanted)))
    }

    /// How long to stay with nothing to do; None for as long as it takes.
    fn stay(&self, has_waiters: bool, due_in: Option<Duration>, room: &mut Option<Share>) -> Option<Duration> {
        let engine = &self.place.engine;
        let mut has_room = || {
            let take = || engine.pools.lingering.try_take(&self.place.tenant.id, STREAM_BYTES + self.machine.weight());
            *room = room.take().or_else(take);
            room.is_some()
        };
        match self.machine.outlook() {
            Outlook::Working => None,
            _ if self.has_input() => None,
            _ if engine.is_stopping() => Some(Duration::ZERO),
            _ if has_waiters || self.doubt.is_some() => None,
            // With no sweeper, nothing would bring it back.
            Outlook::Pending if !engine.options.serving => None,
            Outlook::Over => Some(Duration::ZERO),
            _ if !engine.options.serving || !has_room() => Some(Duration::ZERO),
            _ if due_in.is_some_and(|due_in| due_in <= HORIZON) => None,
            _ => Some(LINGER),
        }
    }

    /// Until there is news in the mailbox, or until a time.
    async fn sleep(&self, mut alarm: Pin<&mut Sleep>, until: Option<Instant>) {
        // A caller's deadline stays the same from turn to turn, and its timer is then set only once.
        if let Some(until) = until.filter(|until| *until != alarm.deadline()) {
            alarm.as_mut().reset(until);
        }
        poll_fn(|context| match self.mailbox.poll_news(context) {
            Poll::Pending if until.is_some() => alarm.as_mut().poll(context),
            news => news,
        })
        .await;
    }

    /// The state has run ahead of the store, so it is dropped, and the commands that nobody waits for are decided again
    /// on whatever the store turns out to hold. A reply that did get through is then refused as a late one.
    async fn recover(&mut self, error: Error) {
        let engine = self.place.engine.clone();
        let is_passing = error.is_passing();
        let backlog = self.machine.backlog();
        let has_own_work =
            self.is_woken || backlog.len > backlog.requests || self.machine.outlook() == Outlook::Working;
        self.machine.roll_back(is_passing);
        self.stored = None;
        // All is read again anyway. Left set, it would have turns tried without pause on a store that takes no writes.
        self.is_stale = false;
        self.is_woken = true;
        if matches!(error, Error::Store(StoreError::Conflict)) {
            // The cause may be a lost lease, and then no turn is of use until the node knows that.
            engine.catch_up().await.ok();
            self.conflicts += 1;
            if self.conflicts > 2 {
                tokio::time::sleep(RETRY_AFTER.min(CONFLICT_PAUSE * (self.conflicts - 2))).await;
            }
            return;
        }
        // The sweeper says once that the disk is full.
        if !matches!(error, Error::Stopping | Error::Store(StoreError::Full)) {
            tracing::error!(tenant = %self.place.key.tenant, stream = %self.place.key.stream, %error, "a turn failed");
        }
        self.machine.refuse(&error);
        // To give up drops replies that have been paid for, and the sweeper would then have their agents called again.
        let is_worth_waiting = has_own_work && engine.options.serving && engine.store.writable().is_ok();
        if (is_passing || is_worth_waiting) && !engine.is_stopping() {
            self.paused_until = Some(Instant::now() + if is_passing { RETRY_AFTER } else { RETRY_BROKEN_AFTER });
        } else {
            self.machine = (self.place.kind.machine)();
            self.is_woken = false;
            self.doubt = None;
        }
    }
}

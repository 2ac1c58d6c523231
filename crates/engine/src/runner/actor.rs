//! A stream's life in memory: when it takes a turn, whom it answers, and when it leaves.

use std::sync::Arc;
use std::time::Duration;

use casehive_store::{Error as StoreError, Key};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::turn::Resident;
use super::{Answer, Driven, Input, Outlook, Place, Seen, Wait};
use crate::Error;
use crate::sweeper::HORIZON;

/// On a server, a stream that may soon be wanted again stays this long, unless this many are in memory.
const LINGER: Duration = Duration::from_secs(1);
const LINGERING_MAX: usize = 2048;

const BATCH_MAX: usize = 256;

/// The pause before a turn is taken again, after the store failed.
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Actor<S: Driven> {
    pub place: Place,
    pub key: Key,
    pub resident: Option<Resident<S>>,
    pub local: S::Local,
    mailbox: UnboundedReceiver<Input<S>>,
    waiters: Vec<Waiter<S>>,
    has_left: bool,
}

struct Waiter<S: Driven> {
    answer: Answer<S>,
    wait: Option<Wait<S>>,
    changed: bool,
}

/// A panic in one stream must not leave it registered and deaf.
impl<S: Driven> Drop for Actor<S> {
    fn drop(&mut self) {
        if !self.has_left {
            self.place.engine.mailboxes.leave::<()>(&self.key, None);
        }
    }
}

impl<S: Driven> Actor<S> {
    pub fn new(place: Place, key: Key, mailbox: UnboundedReceiver<Input<S>>) -> Self {
        Self { place, key, resident: None, local: S::Local::default(), mailbox, waiters: Vec::new(), has_left: false }
    }

    pub async fn run(mut self) {
        let mut batch = Vec::new();
        while self.gather(&mut batch).await {
            // Boxed, so that an actor which is only waiting stays small.
            match Box::pin(self.turn(&mut batch)).await {
                Ok(outcomes) => self.answer(batch.drain(..), outcomes),
                Err(error) => self.recover(&mut batch, error).await,
            }
        }
    }

    /// Waits for a reason to take a turn. Returns false once the stream has left memory.
    async fn gather(&mut self, batch: &mut Vec<Input<S>>) -> bool {
        let (engine, idle_since) = (self.place.engine.clone(), Instant::now());
        loop {
            if engine.halted.is_cancelled() {
                return false;
            }
            self.answer_waiters();
            batch.extend(std::iter::from_fn(|| self.mailbox.try_recv().ok()).take(BATCH_MAX));
            let due = self.resident.as_ref().and_then(|it| it.state.wake_at()).map(|due| due.since(engine.now()));
            if !batch.is_empty() || (due == Some(Duration::ZERO) && !engine.is_stopping()) {
                return true;
            }
            let leave_at = self.stay(due).map(|stay| idle_since + stay);
            if leave_at.is_some_and(|at| at <= Instant::now()) {
                self.has_left = engine.mailboxes.leave(&self.key, Some(&self.mailbox));
                if self.has_left {
                    return false;
                }
                continue;
            }
            let deadlines = self.waiters.iter().filter_map(|waiter| waiter.wait).map(|(_, deadline)| deadline);
            let due =
                due.filter(|_| !engine.is_stopping()).map(|due| Instant::now() + due.min(Duration::from_secs(60)));
            let alarm = deadlines.chain(leave_at).chain(due).min();
            tokio::select! {
                biased;
                input = self.mailbox.recv() => batch.extend(input),
                () = sleep_until(alarm) => {}
                () = if engine.is_stopping() { engine.halted.cancelled() } else { engine.stopping.cancelled() } => {}
            }
        }
    }

    /// How long to stay with an empty mailbox; None for as long as it takes.
    fn stay(&self, due_in: Option<Duration>) -> Option<Duration> {
        let engine = &self.place.engine;
        let outlook = self.resident.as_ref().map_or(Outlook::Over, |it| it.state.outlook(&self.local));
        match outlook {
            Outlook::Working => None,
            _ if engine.is_stopping() => Some(Duration::ZERO),
            _ if !self.waiters.is_empty() => None,
            // With no sweeper, nothing would bring it back.
            Outlook::Pending if !engine.options.serving => None,
            Outlook::Over => Some(Duration::ZERO),
            _ if !engine.options.serving => Some(Duration::ZERO),
            _ if due_in.is_some_and(|due_in| due_in <= HORIZON) => None,
            _ => Some(if engine.mailboxes.len() < LINGERING_MAX { LINGER } else { Duration::ZERO }),
        }
    }

    /// `outcomes` has an entry for each request, in order: whether it changed anything, or its refusal.
    fn answer(&mut self, batch: impl Iterator<Item = Input<S>>, outcomes: Vec<crate::Result<bool>>) {
        let requests =
            batch.filter_map(
                |input| {
                    if let Input::Request(request, answer) = input { Some((request, answer)) } else { None }
                },
            );
        for ((request, answer), outcome) in requests.zip(outcomes) {
            match outcome {
                Ok(changed) => self.waiters.push(Waiter { answer, wait: request.wait, changed }),
                Err(error) => drop(answer.send(Err(error))),
            }
        }
        self.answer_waiters();
        self.resident.take_if(|resident| resident.assumed);
    }

    fn answer_waiters(&mut self) {
        let Some(Resident { state, world, .. }) = self.resident.as_ref().filter(|_| !self.waiters.is_empty()) else {
            return;
        };
        let (stopping, now) = (self.place.engine.is_stopping(), Instant::now());
        let is_over = |waiter: &mut Waiter<S>| {
            stopping
                || waiter.answer.is_closed()
                || waiter.wait.is_none_or(|(met, deadline)| met(state) || deadline <= now)
        };
        for Waiter { answer, changed, .. } in self.waiters.extract_if(.., is_over) {
            answer.send(Ok(Seen { state: Arc::clone(state), world: Arc::clone(world), changed })).ok();
        }
    }

    /// The state has run ahead of the store, so it is dropped, and what is left of the batch is decided again on
    /// whatever the store turns out to hold. A reply that did get through is then refused as a late one.
    async fn recover(&mut self, batch: &mut Vec<Input<S>>, error: Error) {
        self.resident = None;
        S::failed(&mut self.local);
        if matches!(error, Error::Store(StoreError::Conflict)) {
            // The cause may be a lost lease, and then no turn is of use until the node knows that.
            self.place.engine.catch_up().await.ok();
            return batch.push(Input::Wake);
        }
        tracing::error!(tenant = %self.key.tenant, stream = %self.key.stream, %error, "a turn failed");
        let asked = batch.extract_if(.., |input| !matches!(input, Input::Tell(_)));
        let asked = asked.filter_map(|input| if let Input::Request(_, answer) = input { Some(answer) } else { None });
        for answer in asked.chain(self.waiters.drain(..).map(|waiter| waiter.answer)) {
            answer.send(Err(error.clone())).ok();
        }
        if matches!(error, Error::Store(StoreError::Unavailable(_))) && !self.place.engine.is_stopping() {
            batch.push(Input::Wake);
            tokio::time::sleep(RETRY_AFTER).await;
        } else {
            batch.clear();
            self.local = S::Local::default();
        }
    }
}

async fn sleep_until(alarm: Option<Instant>) {
    match alarm {
        Some(alarm) => tokio::time::sleep_until(alarm).await,
        None => std::future::pending().await,
    }
}

//! The mailboxes of the streams that are in memory. A stream has an actor for exactly as long as it has a mailbox.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use casehive_store::Key;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::actor::Actor;
use super::machine::Mail;
use super::{Driven, Place};

pub(crate) enum Input {
    /// A [`Mail`] of the stream's own type.
    Mail(Box<dyn Any + Send>),
    /// There may be messages, or a deadline.
    Wake,
    /// The same, and they are overdue, as they would be after a crash.
    Overdue,
    /// Another node has written to it.
    Stale,
}

impl Input {
    /// A command that nobody waits for, and so is kept until a commit holds it.
    pub fn tell<S: Driven>(command: S::Command) -> Self {
        Self::Mail(Box::new(Mail::<S>::Tell(command)))
    }

    pub fn hint<S: Driven>(hint: S::Hint) -> Self {
        Self::Mail(Box::new(Mail::<S>::Hint(hint)))
    }
}

#[derive(Default)]
pub(crate) struct Mailboxes {
    by_stream: Mutex<HashMap<Key, Arc<Mailbox>, foldhash::fast::RandomState>>,
    emptied: Notify,
    are_closed: AtomicBool,
}

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    inputs: VecDeque<Input>,
    /// Set when the engine's state has changed, so that the actor looks up even with no input.
    is_interrupted: bool,
    waker: Option<Waker>,
}

impl Mailbox {
    pub fn take(&self, most: usize) -> Vec<Input> {
        let inputs = &mut self.0.lock().inputs;
        inputs.drain(..most.min(inputs.len())).collect()
    }

    /// Ready when there is an input, or after an interruption.
    pub fn poll_news(&self, context: &mut Context) -> Poll<()> {
        let mut contents = self.0.lock();
        if std::mem::take(&mut contents.is_interrupted) || !contents.inputs.is_empty() {
            return Poll::Ready(());
        }
        contents.waker = Some(context.waker().clone());
        Poll::Pending
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) -> Option<Waker> {
        let mut contents = self.0.lock();
        change(&mut contents);
        contents.waker.take()
    }
}

impl Place {
    /// Delivers under the lock that an actor also holds to leave, so no input reaches one that has left.
    pub(crate) fn post(self: &Arc<Self>, inputs: impl IntoIterator<Item = Input>) {
        let mut by_stream = self.engine.mailboxes.by_stream.lock();
        if let Some(mailbox) = by_stream.get(&self.key) {
            let waker = mailbox.change(|contents| contents.inputs.extend(inputs));
            drop(by_stream);
            if let Some(waker) = waker {
                waker.wake();
            }
            return;
        }
        let mailbox =
            Arc::new(Mailbox(Mutex::new(Contents { inputs: inputs.into_iter().collect(), ..Contents::default() })));
        by_stream.insert(self.key.clone(), mailbox.clone());
        drop(by_stream);
        Actor::spawn(self.clone(), mailbox);
    }
}

impl Mailboxes {
    /// Removes a stream's mailbox. Gives false, and leaves it, if it has an input and `is_forced` is false.
    pub(super) fn leave(&self, key: &Key, mailbox: &Mailbox, is_forced: bool) -> bool {
        let mut by_stream = self.by_stream.lock();
        if !is_forced && !mailbox.0.lock().inputs.is_empty() {
            return false;
        }
        by_stream.remove(key);
        if by_stream.is_empty() {
            self.emptied.notify_waiters();
        }
        true
    }

    /// Has every actor look at the engine's state again.
    pub fn interrupt_all(&self) {
        for key in self.keys() {
            let mailbox = self.by_stream.lock().get(&key).cloned();
            if let Some(waker) = mailbox.and_then(|it| it.change(|contents| contents.is_interrupted = true)) {
                waker.wake();
            }
        }
    }

    /// Has every actor leave once its turn is over, whatever it has in flight.
    pub fn close(&self) {
        self.are_closed.store(true, Ordering::SeqCst);
        self.interrupt_all();
    }

    pub fn are_closed(&self) -> bool {
        self.are_closed.load(Ordering::SeqCst)
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.by_stream.lock().contains_key(key)
    }

    /// In order, so that a seed of the simulation always gives the same run.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.by_stream.lock().keys().cloned().collect();
        keys.sort();
        keys
    }

    pub fn len(&self) -> usize {
        self.by_stream.lock().len()
    }

    pub async fn empty(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.len() == 0 {
                return;
            }
            emptied.await;
        }
    }
}

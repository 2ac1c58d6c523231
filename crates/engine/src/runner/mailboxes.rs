//! The mailboxes of the streams that are in memory.

use std::any::Any;
use std::collections::HashMap;

use casehive_store::Key;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Notify, Semaphore};

use super::actor::Actor;
use super::{Driven, Input, Place};

/// How many streams may be loading or committing at once. The rest wait with nothing loaded.
const TURNS_MAX: usize = 1024;

pub(crate) struct Mailboxes {
    mailboxes: Mutex<HashMap<Key, Box<dyn Any + Send>>>,
    emptied: Notify,
    pub turns: Semaphore,
}

impl Default for Mailboxes {
    fn default() -> Self {
        Self { mailboxes: Mutex::default(), emptied: Notify::new(), turns: Semaphore::new(TURNS_MAX) }
    }
}

impl Place {
    /// Sends under the mailboxes's lock, which an actor also holds to leave, so no input reaches one that has left.
    pub(crate) fn post<S: Driven>(&self, input: Input<S>) {
        let key = self.tenant.key::<S>(&self.id);
        let mut mailboxes = self.engine.mailboxes.mailboxes.lock();
        if let Some(sender) = mailboxes.get(&key).and_then(|sender| sender.downcast_ref::<UnboundedSender<Input<S>>>())
        {
            let unsent = sender.send(input);
            drop(mailboxes);
            return drop(unsent);
        }
        let (sender, receiver) = mpsc::unbounded_channel();
        sender.send(input).ok();
        mailboxes.insert(key.clone(), Box::new(sender));
        drop(mailboxes);
        self.engine.spawn(Actor::new(self.clone(), key, receiver).run());
    }
}

impl Mailboxes {
    /// Takes a stream off the register, unless it has mail.
    pub(super) fn leave<M>(&self, key: &Key, mailbox: Option<&UnboundedReceiver<M>>) -> bool {
        let mut mailboxes = self.mailboxes.lock();
        if mailbox.is_some_and(|mailbox| !mailbox.is_empty()) {
            return false;
        }
        mailboxes.remove(key);
        if mailboxes.is_empty() {
            self.emptied.notify_waiters();
        }
        true
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.mailboxes.lock().contains_key(key)
    }

    pub fn keys(&self) -> Vec<Key> {
        self.mailboxes.lock().keys().cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.mailboxes.lock().len()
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

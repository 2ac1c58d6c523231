//! Text that attempts are still writing, and those who watch a case. None of it is stored.
//!
//! A `writer` adds to a draft, which every watcher reads at its own pace, so one that stalls holds nobody up. The `relay`
//! copies drafts to the nodes that have a watcher.

mod relay;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use casehive_core::case::{Case, PartId};
use casehive_spec::Name;
use casehive_store::Key;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

pub(crate) use writer::Writer;

use crate::{Engine, Tenant};

/// A watcher that is this many drafts behind misses the oldest.
const UNTAKEN_MAX: usize = 4096;

/// The text of one attempt. An attempt that starts over has another.
pub struct Draft {
    pub author: Author,
    text: Mutex<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub part: PartId,
    pub agent: Name,
    pub attempt: u32,
    pub dispatch: u64,
    /// The text belongs after this event of the case.
    pub after: u64,
    node: i64,
    /// How often the attempt has started over on that node.
    restarts: u32,
}

impl Draft {
    fn new(author: Author) -> Arc<Self> {
        Arc::new(Self { author, text: Mutex::default() })
    }

    /// What follows so many bytes, which must be all that it had at some moment.
    pub fn since(&self, bytes: usize) -> String {
        self.text.lock().get(bytes..).unwrap_or_default().to_owned()
    }
}

#[derive(Default)]
pub(crate) struct Live {
    /// A case has one while it has a draft or a watcher on this node.
    rooms: Mutex<BTreeMap<Key, Room>>,
    /// Of remote agents' attempts, by case and dispatch.
    remote_writers: Mutex<BTreeMap<(Key, u64), Weak<Writer>>>,
    relay: relay::Relay,
}

#[derive(Default)]
struct Room {
    /// Those that are being written on this node, and the copies of other nodes'.
    own: Vec<Arc<Draft>>,
    copies: Vec<Arc<Draft>>,
    /// Whether a piece of some copy has been lost on the way.
    has_gap: bool,
    mailboxes: Vec<Arc<Mailbox>>,
}

#[derive(Default)]
struct Mailbox {
    drafts: Mutex<VecDeque<Arc<Draft>>>,
    has_commit: AtomicBool,
    changed: Notify,
}

impl Room {
    fn announce(&self, draft: &Arc<Draft>) {
        for mailbox in &self.mailboxes {
            let mut drafts = mailbox.drafts.lock();
            if drafts.len() == UNTAKEN_MAX {
                drafts.pop_front();
            }
            drafts.push_back(draft.clone());
        }
    }

    fn wake(&self) {
        for mailbox in &self.mailboxes {
            mailbox.changed.notify_one();
        }
    }
}

impl Live {
    /// A stream may have new events.
    pub fn note_commit(&self, key: &Key) {
        if let Some(room) = self.rooms.lock().get(key) {
            room.mailboxes.iter().for_each(|mailbox| mailbox.has_commit.store(true, Ordering::SeqCst));
            room.wake();
        }
    }

    fn change_room(&self, key: &Key, change: impl FnOnce(&mut Room)) {
        let mut rooms = self.rooms.lock();
        let room = match rooms.get_mut(key) {
            Some(room) => room,
            None => rooms.entry(key.clone()).or_default(),
        };
        change(room);
        if room.mailboxes.is_empty() {
            room.copies.clear();
        }
        if room.mailboxes.is_empty() && room.own.is_empty() {
            rooms.remove(key);
        }
    }
}

/// Hears of one case's commits and drafts, from any node.
pub struct Watcher {
    engine: Arc<Engine>,
    key: Key,
    mailbox: Arc<Mailbox>,
}

impl Engine {
    /// It begins with the drafts that are under way.
    pub fn watch(self: &Arc<Self>, tenant: &Tenant, case: &str) -> Watcher {
        let (key, mailbox) = (tenant.key::<Case>(case), Arc::<Mailbox>::default());
        self.live.change_room(&key, |room| {
            mailbox.drafts.lock().extend(room.own.iter().chain(&room.copies).cloned());
            room.mailboxes.push(mailbox.clone());
        });
        if self.is_shared() {
            self.live.relay.ask_for(&key);
        }
        Watcher { engine: self.clone(), key, mailbox }
    }
}

impl Watcher {
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Those that have begun since it was last called.
    pub fn take_drafts(&self) -> VecDeque<Arc<Draft>> {
        std::mem::take(&mut self.mailbox.drafts.lock())
    }

    /// Whether there may have been a commit since it was last called.
    pub fn take_commit(&self) -> bool {
        self.mailbox.has_commit.swap(false, Ordering::SeqCst)
    }

    /// Returns at once if there has been a commit or more text since it last returned.
    pub async fn changed(&self) {
        self.mailbox.changed.notified().await;
    }

    /// Only the case's events say when the attempt behind a copy is over.
    pub fn note_over(&self, draft: &Arc<Draft>) {
        self.engine.live.change_room(&self.key, |room| room.copies.retain(|copy| !Arc::ptr_eq(copy, draft)));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.engine.live.change_room(&self.key, |room| room.mailboxes.retain(|it| !Arc::ptr_eq(it, &self.mailbox)));
    }
}

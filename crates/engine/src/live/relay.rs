//! Copies drafts to the nodes that have a watcher of their case, so a case that nobody watches costs nothing.
//!
//! A broadcast may be lost. So a node asks again and again for what it watches, and each piece says where it belongs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use casehive_expr::to_json;
use casehive_store::{BROADCAST_BYTES_MAX, Key};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Author, Draft, Room};
use crate::Engine;

const RENEWAL: Duration = Duration::from_secs(5);
/// How long a case's drafts are sent after the last request for them.
const WANTED_FOR: Duration = Duration::from_secs(12);
/// Text that is written within this goes in one broadcast.
const GATHERING: Duration = Duration::from_millis(20);
/// JSON takes at most six bytes for one, and the rest of a message has room beside that.
const PIECE_BYTES: usize = BROADCAST_BYTES_MAX / 8;

#[derive(Default)]
pub(super) struct Relay {
    state: Mutex<State>,
    has_news: Notify,
    /// Held while sending, so that pieces leave in order.
    sending: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The cases that this node is to ask for, each with whether it wants their drafts from the beginning.
    asking: BTreeMap<Key, bool>,
    /// Those that others have asked for.
    wanted: BTreeMap<Key, Wanted>,
    /// Those of them that have text to be sent.
    changed: BTreeSet<Key>,
}

struct Wanted {
    until: Instant,
    /// Each with how many of its bytes have been sent, once any message about it has.
    drafts: Vec<(Arc<Draft>, Option<usize>)>,
}

#[derive(Serialize, Deserialize)]
struct Message {
    tenant: String,
    stream: String,
    body: Body,
}

#[derive(Serialize, Deserialize)]
enum Body {
    Ask { node: i64, from_beginning: bool },
    Piece { author: Author, offset: usize, text: String },
}

impl Relay {
    pub fn ask_for(&self, key: &Key) {
        self.state.lock().asking.insert(key.clone(), true);
        self.has_news.notify_one();
    }

    pub fn is_wanted(&self, key: &Key) -> bool {
        self.state.lock().wanted.contains_key(key)
    }

    pub fn note_change(&self, key: &Key, draft: &Arc<Draft>) {
        let mut state = self.state.lock();
        let Some(wanted) = state.wanted.get_mut(key) else { return };
        if !wanted.drafts.iter().any(|(known, _)| Arc::ptr_eq(known, draft)) {
            wanted.drafts.push((draft.clone(), None));
        }
        state.changed.insert(key.clone());
        self.has_news.notify_one();
    }

    pub fn forget(&self, key: &Key, draft: &Arc<Draft>) {
        if let Some(wanted) = self.state.lock().wanted.get_mut(key) {
            wanted.drafts.retain(|(known, _)| !Arc::ptr_eq(known, draft));
        }
    }

    /// `drafts` are this node's own, of that case.
    fn grant(&self, key: &Key, drafts: &[Arc<Draft>], from_beginning: bool) {
        let (mut state, until) = (self.state.lock(), Instant::now() + WANTED_FOR);
        if let Some(wanted) = state.wanted.get_mut(key).filter(|_| !from_beginning) {
            wanted.until = until;
            return;
        }
        state
            .wanted
            .insert(key.clone(), Wanted { until, drafts: drafts.iter().map(|it| (it.clone(), None)).collect() });
        state.changed.insert(key.clone());
        self.has_news.notify_one();
    }

    fn take_messages(&self, node: i64) -> Vec<String> {
        let (mut state, mut messages) = (self.state.lock(), Vec::new());
        let mut add = |Key { tenant, stream }: Key, body| messages.push(to_json(&Message { tenant, stream, body }));
        for (key, from_beginning) in take(&mut state.asking) {
            add(key, Body::Ask { node, from_beginning });
        }
        for key in take(&mut state.changed) {
            for (draft, sent) in state.wanted.get_mut(&key).into_iter().flat_map(|wanted| &mut wanted.drafts) {
                let mut rest = draft.since(sent.unwrap_or(0));
                while !rest.is_empty() || sent.is_none() {
                    let text: String = rest.drain(..rest.floor_char_boundary(PIECE_BYTES)).collect();
                    let offset = sent.replace(sent.unwrap_or(0) + text.len()).unwrap_or(0);
                    add(key.clone(), Body::Piece { author: draft.author.clone(), offset, text });
                }
            }
        }
        messages
    }
}

impl Room {
    fn take_piece(&mut self, author: Author, offset: usize, piece: &str) {
        if offset == 0 && self.copies.iter().all(|copy| copy.author != author) {
            let copy = Draft::new(author.clone());
            self.announce(&copy);
            self.copies.retain(|earlier| earlier.author.dispatch != author.dispatch);
            self.copies.push(copy);
        }
        let text = self.copies.iter().find(|copy| copy.author == author).map(|copy| copy.text.lock());
        match text.filter(|text| text.len() >= offset) {
            Some(mut text) => {
                let known = text.len() - offset;
                text.push_str(piece.get(known..).unwrap_or_default());
            }
            None => self.has_gap = true,
        }
        self.wake();
    }
}

impl Engine {
    pub(crate) async fn keep_relaying(self: Arc<Self>) {
        let speak = async {
            let mut renewal = Instant::now() + RENEWAL;
            loop {
                tokio::select! {
                    biased;
                    () = sleep_until(renewal) => {
                        renewal = Instant::now() + RENEWAL;
                        self.renew_requests();
                    }
                    () = self.live.relay.has_news.notified() => {}
                }
                self.relay().await;
                sleep(GATHERING).await;
            }
        };
        let listen = async {
            while let Some(cluster) = self.store.cluster() {
                self.take_message(&cluster.hear().await);
            }
        };
        tokio::select! {
            biased;
            () = self.halted.cancelled() => {}
            () = listen => {}
            () = speak => {}
        }
    }

    /// Sends what there is. The attempts' results are stored whatever becomes of it.
    pub(super) async fn relay(&self) {
        let _turn = self.live.relay.sending.lock().await;
        let messages = self.live.relay.take_messages(self.nodes().own);
        if let Some(cluster) = self.store.cluster().filter(|_| !messages.is_empty()) {
            cluster.broadcast(messages).await.ok();
        }
    }

    fn renew_requests(&self) {
        let (mut rooms, mut state) = (self.live.rooms.lock(), self.live.relay.state.lock());
        for (key, room) in rooms.iter_mut().filter(|(_, room)| !room.mailboxes.is_empty()) {
            *state.asking.entry(key.clone()).or_default() |= take(&mut room.has_gap);
        }
        state.wanted.retain(|_, wanted| wanted.until > Instant::now());
    }

    fn take_message(&self, text: &str) {
        let Ok(Message { tenant, stream, body }) = serde_json::from_str(text) else { return };
        let (key, own) = (Key { tenant, stream }, self.nodes().own);
        self.live.change_room(&key, |room| match body {
            Body::Ask { node, from_beginning } if node != own => self.live.relay.grant(&key, &room.own, from_beginning),
            Body::Piece { author, offset, text } if author.node != own => room.take_piece(author, offset, &text),
            Body::Ask { .. } | Body::Piece { .. } => {}
        });
    }
}

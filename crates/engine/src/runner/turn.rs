//! One turn: load, decide, commit.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use casehive_store::{Append, Error as StoreError, Loaded, PageSize, Share};
use tokio::task::yield_now;
use tokio::time::Instant;

use super::Place;
use super::actor::Actor;
use super::machine::Reach;
use super::stored::Stored;
use super::watch::Watch;
use crate::{Reader, Result};

/// A commit of this size waits for its tenant's share of the way to the store.
const LARGE_COMMIT: usize = 16 << 10;

/// Rather than copy a state that weighs more, a turn lets the callers of the last one finish with it.
const COPIED_MAX: usize = 16 << 10;

const STUCK_PAUSE: Duration = Duration::from_secs(1);

/// A database server may finish a commit after its client has given up. So long is it watched for, and so often.
const DOUBT_LASTS: Duration = Duration::from_secs(30);
const DOUBT_LOOK: Duration = Duration::from_secs(1);

/// A commit has failed in a way that leaves its outcome unknown. Nothing else would tell this node if it lands.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    /// The version that it was made on. Once the stream is past that, the outcome is known.
    version: u64,
    since: Instant,
    pub next_look: Instant,
}

/// The messages that a turn has been given.
#[derive(Default)]
struct Post {
    ids: Vec<i64>,
    /// Whether others may wait behind them.
    has_more: bool,
}

impl Actor {
    /// After an error the state is gone, and the same commands can be tried again.
    pub async fn turn(&mut self) -> Result<()> {
        let place = self.place.clone();
        let engine = &place.engine;
        let reach = loop {
            // Waited for first, so that long turns hold nothing that a tenant's other streams need.
            let thread = match self.effort.is_long() {
                true => Some(Box::pin(engine.thread(&engine.pools.long_work, &place.tenant)).await?),
                false => None,
            };
            let outcome = match place.kind.may_be_lethal && (self.is_watched || thread.is_some()) {
                true => Box::pin(self.try_watched_turn(&place, thread)).await,
                false => self.try_turn(&place, thread, false).await,
            };
            if let Some(reach) = outcome? {
                break reach;
            }
        };
        self.machine.committed(&place, self.stored.as_ref().map_or(0, |stored| stored.version));
        if reach.is_cut {
            // A store in memory never makes a stream wait.
            yield_now().await;
        }
        Ok(())
    }

    /// The watch ends before any agent is called, so a death during a call is not held against the stream.
    async fn try_watched_turn(&mut self, place: &Arc<Place>, thread: Option<Share>) -> Result<Option<Reach>> {
        self.is_watched = true;
        let watch = Watch::begin(place).await?;
        let outcome = self.try_turn(place, thread, watch.is_lethal()).await;
        let has_progressed = matches!(outcome, Ok(Some(Reach { has_progressed: true, .. })));
        self.is_watched = watch.end(has_progressed).await.is_err() || !has_progressed;
        outcome
    }

    /// None if the turn proved too large, and nothing has come of it.
    async fn try_turn(&mut self, place: &Arc<Place>, thread: Option<Share>, is_lethal: bool) -> Result<Option<Reach>> {
        let engine = &place.engine;
        // A case's turn may wait for the society's, so the few streams that are kept never wait for a case's.
        let _turn = if place.kind.is_kept { None } else { Some(engine.pools.turns.take(&place.tenant.id, 1).await) };
        // A turn that records nothing may still start attempts, whose results could never be kept.
        engine.store.writable()?;
        if self.machine.is_seen() && self.machine.weight() > COPIED_MAX {
            yield_now().await;
        }
        let mut reader = engine.reader(&place.tenant);
        let (mut stored, mut post) = self.load(&mut reader).await?;
        // Read before the world is, so that nothing decided under one lease is committed under the next.
        let node = engine.nodes().own;
        self.machine.gather_world(place, true).await?;
        let Some((append, reach)) = self.decide(&mut stored, thread, is_lethal).await? else { return Ok(None) };

        let is_due = self.machine.wake_at().is_some_and(|due| due.millis() <= append.at);
        let is_stuck = is_due && append.events.is_none() && !reach.is_cut;
        debug_assert!(!is_stuck, "a tick must move the deadline of {} on", place.key.stream);

        post.has_more |= post.ids.drain(reach.messages..).count() > 0;
        if append.events.is_some() || !append.send.is_empty() || !post.ids.is_empty() {
            self.commit(Append { node, consume: post.ids, ..append }).await?;
            stored.is_assumed = false;
        }
        // Were that ever not so, the stream must not take a processor for itself.
        self.paused_until = is_stuck.then(|| Instant::now() + STUCK_PAUSE);
        self.is_woken = post.has_more;
        self.stored = Some(stored).filter(|stored| !stored.is_assumed);
        Ok(Some(reach))
    }

    async fn load(&mut self, reader: &mut Reader<'_>) -> Result<(Stored, Post)> {
        let place = self.place.clone();
        let store = &place.engine.store;
        let backlog = self.machine.backlog();
        // A request may be answered with no commit, and so with nothing to show that another node had moved the stream on.
        let needs_latest = take(&mut self.is_stale) || (backlog.requests > 0 && place.engine.is_shared());
        let needs_latest = needs_latest || self.doubt.is_some();
        let (mut stored, mut loaded) = match self.stored.take() {
            Some(stored) if !needs_latest && !self.is_woken => return Ok((stored, Post::default())),
            Some(stored) if !needs_latest => {
                let (version, messages) = (stored.version, store.messages(&place.key).await?);
                (stored, Loaded { version, messages, ..Loaded::default() })
            }
            None if backlog.is_probably_new && !self.is_woken && self.doubt.is_none() => {
                let mut stored = Stored::new(&place);
                stored.is_assumed = true;
                (stored, Loaded::default())
            }
            stored => {
                let stored = stored.unwrap_or_else(|| Stored::new(&place));
                let loaded = store.load(&place.key, stored.version).await?;
                (stored, loaded)
            }
        };
        if loaded.version < stored.version {
            // It has been pruned.
            (stored, loaded) = (Stored::new(&place), store.load(&place.key, 0).await?);
        }
        let read = loaded.messages.len();
        let is_full = PageSize::MESSAGES.is_reached_by(loaded.messages.iter().map(|message| message.body.len()));
        let loaded = place.fold(&mut self.machine, loaded, stored.version, reader).await?;
        stored.follow(&loaded, reader);
        self.resolve_doubt(loaded.version).await?;
        let ids: Vec<_> = loaded.messages.iter().map(|message| message.id).collect();
        Ok((stored, Post { has_more: is_full || ids.len() < read, ids }))
    }

    async fn resolve_doubt(&mut self, stored_version: u64) -> Result<()> {
        let Some(doubt) = self.doubt else { return Ok(()) };
        let engine = &self.place.engine;
        if doubt.version < stored_version {
            if let Some(commit) = engine.store.commits(&self.place.key, doubt.version, 1).await?.first() {
                self.machine.confirm(&self.place, commit);
            }
            self.doubt = None;
        } else if engine.is_shared() && engine.options.serving && doubt.since.elapsed() < DOUBT_LASTS {
            self.doubt = Some(Doubt { next_look: Instant::now() + DOUBT_LOOK, ..doubt });
        } else {
            self.doubt = None;
        }
        Ok(())
    }

    async fn commit(&mut self, append: Append) -> Result<()> {
        let engine = &self.place.engine;
        let _way = match append.bytes() {
            bytes @ LARGE_COMMIT.. => Some(engine.pools.writes.take(&self.place.tenant.id, bytes).await),
            _ => None,
        };
        let receivers: Vec<_> = append.send.iter().map(|(to, _)| to.clone()).collect();
        let version = append.version;
        let has_events = append.events.is_some();
        let outcome = engine.store.commit(append).await;
        match &outcome {
            Ok(()) if has_events => self.doubt = None,
            Err(StoreError::Unavailable(_)) if has_events => {
                self.doubt = Some(Doubt { version, since: Instant::now(), next_look: Instant::now() });
            }
            Ok(()) | Err(StoreError::Unavailable(_)) => {}
            Err(_) => return Ok(outcome?),
        }
        // If it may be on disk, so may its messages.
        self.place.tenant.followers.wake();
        engine.live.note_commit(&self.place.key);
        for receiver in &receivers {
            engine.wake(&self.place.tenant, receiver);
        }
        Ok(outcome?)
    }
}

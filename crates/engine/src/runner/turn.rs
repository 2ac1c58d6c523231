//! One turn: load, decide, commit.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use casehive_core::{Row, Time};
use casehive_store::{Append, Error as StoreError, Loaded, Message, PageSize};
use tokio::time::Instant;

use super::actor::Actor;
use super::machine::Decided;
use crate::Result;

/// A snapshot is written when the events since the last one outweigh it twice over, and this much more. So snapshots
/// add at most half to what is written, and loading never reads much more than the state's own size.
const SNAPSHOT_SLACK: usize = 32 << 10;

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

/// What the store holds for the stream.
#[derive(Default)]
pub(super) struct Stored {
    version: u64,
    /// The stream is taken to be new, and no commit has yet borne that out.
    is_assumed: bool,
    /// None until they have been worked out from the state.
    rows: Option<Vec<Row>>,
    snapshot_bytes: usize,
    tail_bytes: usize,
}

impl Actor {
    /// After an error the state is gone, and the same commands can be tried again.
    pub async fn turn(&mut self) -> Result<()> {
        let place = self.place.clone();
        let engine = &place.engine;
        // A case's turn may wait for the society's, so the few streams that are kept never wait for a case's.
        let _turn = if place.kind.is_kept { None } else { Some(engine.pools.turns.take(&place.tenant.id, 1).await) };
        // A turn that records nothing may still start attempts, whose results could never be kept.
        engine.store.writable()?;
        let (mut stored, messages) = self.load().await?;
        // Read before the world is, so that nothing decided under one lease is committed under the next.
        let node = engine.nodes().own;
        self.machine.gather_world(&place, Some(&messages)).await?;
        stored.rows.get_or_insert_with(|| self.machine.rows());

        let at = engine.now();
        let decided = self.machine.decide(&place, at);
        let is_stuck = decided.events.is_none() && self.machine.wake_at().is_some_and(|due| due <= at);
        debug_assert!(!is_stuck, "a tick must move the deadline of {} on", place.key.stream);

        let receivers: Vec<_> = decided.outbox.iter().map(|message| message.to.clone()).collect();
        if decided.events.is_some() || !receivers.is_empty() || !messages.is_empty() {
            let append = Append { node, ..self.append(decided, at, &messages, &mut stored) };
            self.commit(append, &receivers).await?;
            stored.is_assumed = false;
        }
        // Were that ever not so, the stream must not take a processor for itself.
        self.paused_until = is_stuck.then(|| Instant::now() + STUCK_PAUSE);
        self.is_woken = PageSize::MESSAGES.is_reached_by(messages.iter().map(|message| message.body.len()));
        self.machine.committed(&place);
        self.stored = Some(stored).filter(|stored| !stored.is_assumed);
        Ok(())
    }

    async fn load(&mut self) -> Result<(Stored, Vec<Message>)> {
        let place = self.place.clone();
        let store = &place.engine.store;
        let backlog = self.machine.backlog();
        // A request may be answered with no commit, and so with nothing to show that another node had moved the stream on.
        let needs_latest = take(&mut self.is_stale) || (backlog.requests > 0 && place.engine.is_shared());
        let needs_latest = needs_latest || self.doubt.is_some();
        match self.stored.take() {
            Some(stored) if !needs_latest && self.is_woken => return Ok((stored, store.messages(&place.key).await?)),
            Some(stored) if !needs_latest => return Ok((stored, Vec::new())),
            None if backlog.is_probably_new && !self.is_woken && self.doubt.is_none() => {
                self.machine.restore(&Loaded::default())?;
                return Ok((Stored { is_assumed: true, ..Stored::default() }, Vec::new()));
            }
            Some(_) | None => {}
        }
        let loaded = store.load(&place.key, 0).await?;
        self.machine.restore(&loaded)?;
        self.resolve_doubt(loaded.version).await?;
        let stored = Stored {
            version: loaded.version,
            snapshot_bytes: loaded.snapshot.as_ref().map_or(0, |(_, state)| state.len()),
            tail_bytes: loaded.commits.iter().map(|commit| commit.events.len()).sum(),
            ..Stored::default()
        };
        Ok((stored, loaded.messages))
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

    async fn commit(&mut self, append: Append, receivers: &[String]) -> Result<()> {
        let engine = &self.place.engine;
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
        engine.committed.notify_waiters();
        for receiver in receivers {
            engine.wake(&self.place.tenant, receiver);
        }
        Ok(outcome?)
    }

    /// Also moves `stored` on, which is safe because a failed commit drops it.
    fn append(&self, decided: Decided, at: Time, messages: &[Message], stored: &mut Stored) -> Append {
        let mut append = Append {
            key: self.place.key.clone(),
            version: stored.version,
            at: at.millis(),
            events: decided.events,
            wake_at: self.machine.due(),
            workers: decided.workers,
            send: decided.outbox.into_iter().map(|message| (message.to, message.command)).collect(),
            consume: messages.iter().map(|message| message.id).collect(),
            counters: decided.counters,
            ..Append::default()
        };
        let Some((count, events)) = &append.events else { return append };
        stored.version += count;
        stored.tail_bytes += events.len();
        if stored.tail_bytes > 2 * stored.snapshot_bytes.max(decided.weight) + SNAPSHOT_SLACK {
            let snapshot = append.snapshot.insert(self.machine.snapshot());
            stored.snapshot_bytes = snapshot.len();
            stored.tail_bytes = 0;
        }

        let rows = self.machine.rows();
        let before = stored.rows.take().unwrap_or_default();
        if rows != before {
            let mut gone: BTreeMap<_, _> = before.iter().map(|row| ((row.list, &*row.key), row)).collect();
            for row in &rows {
                if gone.remove(&(row.list, &*row.key)) != Some(row) {
                    append.put_rows.push(store_row(row));
                }
            }
            append.delete_rows = gone.into_values().map(store_row).collect();
        }
        stored.rows = Some(rows);
        append
    }
}

fn store_row(Row { list, key, status, name, body }: &Row) -> casehive_store::Row {
    casehive_store::Row {
        list: (*list).into(),
        key: key.clone(),
        status: (*status).into(),
        name: name.clone(),
        body: body.clone(),
    }
}

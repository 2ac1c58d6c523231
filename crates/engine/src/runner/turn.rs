//! One turn: load, decide, commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_core::{Effects, Row, Stream, Time, Turn};
use casehive_store::{Append, Loaded, MESSAGES_MAX, Message};

use super::actor::Actor;
use super::{Driven, Input, replay};
use crate::{Error, Result, damaged};

/// A snapshot is written when the events since the last one outweigh it twice over, and this much more. So snapshots
/// add at most half to what is written, and loading never reads much more than the state's own size.
const SNAPSHOT_SLACK: usize = 32 << 10;

pub(super) struct Resident<S: Stream> {
    pub state: Arc<S>,
    pub world: Arc<S::World>,
    /// The stream is taken to be new, and no commit has yet borne that out.
    pub assumed: bool,
    stored: Stored,
}

/// What the store holds for the stream.
#[derive(Default)]
struct Stored {
    version: u64,
    rows: Vec<Row>,
    snapshot_bytes: usize,
    tail_bytes: usize,
}

impl<S: Driven> Actor<S> {
    /// Gives the outcome of each request in the batch. After an error the state is gone, and the batch can be tried again.
    pub async fn turn(&mut self, batch: &mut Vec<Input<S>>) -> Result<Vec<Result<bool>>> {
        let engine = self.place.engine.clone();
        let _turn = engine.mailboxes.turns.acquire().await.map_err(|_| Error::Stopping)?;
        let assumed =
            self.resident.is_none() && matches!(&batch[..], [Input::Request(request, _)] if request.probably_new);
        let (mut state, mut stored, messages) = self.load(batch, assumed).await?;

        let read = |message: &Message| {
            casehive_expr::from_trusted_slice(message.body.as_bytes()).map_err(|error| damaged("a letter", error))
        };
        let mailed: Vec<S::Command> = messages.iter().map(read).collect::<Result<_>>()?;
        let commands: Vec<_> = mailed.iter().chain(batch.iter().filter_map(command_of)).collect();
        let node = engine.nodes().own;
        let world = state.world(&self.place, &commands).await?;
        if stored.rows.is_empty() && stored.version > 0 {
            stored.rows = state.rows(&world);
        }

        let (mut effects, at) = (Effects::default(), engine.now());
        let outcomes = self.decide(Arc::make_mut(&mut state), &mut effects, at, &world, mailed, batch);

        let wrote = !effects.events.is_empty() || !effects.outbox.is_empty() || !messages.is_empty();
        if wrote {
            engine
                .store
                .commit(Append { node, ..self.append(&state, &world, &effects, at, &messages, &mut stored)? })
                .await?;
            engine.committed.notify_waiters();
        }
        effects.outbox.iter().for_each(|message| engine.wake(&self.place.tenant, &message.to));
        if messages.len() == MESSAGES_MAX {
            engine.wake(&self.place.tenant, &self.key.stream);
        }
        state.committed(&mut self.local, &self.place, &world, &effects.events);
        self.resident = Some(Resident { state, world: Arc::new(world), assumed: assumed && !wrote, stored });
        Ok(outcomes)
    }

    async fn load(&mut self, batch: &[Input<S>], assumed: bool) -> Result<(Arc<S>, Stored, Vec<Message>)> {
        let store = &self.place.engine.store;
        // A request may be answered with no commit, and so with nothing to show that another node had moved the stream on.
        let needs_latest = |input: &Input<S>| matches!(input, Input::Stale | Input::Request(..));
        let is_trusted = !(self.place.engine.is_shared() && batch.iter().any(needs_latest));
        if let Some(Resident { state, stored, .. }) = self.resident.take().filter(|_| is_trusted) {
            let woken = batch.iter().any(|input| matches!(input, Input::Wake));
            return Ok((state, stored, if woken { store.messages(&self.key).await? } else { Vec::new() }));
        }
        let loaded = if assumed { Loaded::default() } else { store.load(&self.key).await? };
        let stored = Stored {
            version: loaded.version,
            rows: Vec::new(),
            snapshot_bytes: loaded.snapshot.as_ref().map_or(0, |(_, state)| state.len()),
            tail_bytes: loaded.commits.iter().map(|commit| commit.events.len()).sum(),
        };
        Ok((Arc::new(replay(&loaded)?), stored, loaded.messages))
    }

    fn decide(
        &mut self,
        state: &mut S,
        effects: &mut Effects<S>,
        at: Time,
        world: &S::World,
        mailed: Vec<S::Command>,
        batch: &mut Vec<Input<S>>,
    ) -> Vec<Result<bool>> {
        let mut turn = Turn::new(state, effects, at);
        let tick = S::tick().filter(|_| turn.wake_at().is_some_and(|due| due <= at));
        // Nobody hears the refusal of a message: it only means that the stream has moved on.
        for command in tick.into_iter().chain(mailed) {
            S::decide(&mut turn, command, world).ok();
        }
        let mut outcomes = Vec::new();
        for input in batch.iter() {
            let before = turn.recorded().len();
            let outcome = command_of(input).map_or(Ok(()), |command| S::decide(&mut turn, command.clone(), world));
            if let Input::Request(..) = input {
                outcomes.push(outcome.map(|()| turn.recorded().len() > before).map_err(Error::from));
            }
        }
        let hints = batch.extract_if(.., |input| matches!(input, Input::Hint(_)));
        let hints = hints.filter_map(|input| if let Input::Hint(hint) = input { Some(hint) } else { None });
        S::conclude(&mut turn, &mut self.local, &self.place, world, hints.collect());
        outcomes
    }

    /// Also moves `stored` on, which is safe because a failed commit drops it.
    fn append(
        &self,
        state: &S,
        world: &S::World,
        effects: &Effects<S>,
        at: Time,
        messages: &[Message],
        stored: &mut Stored,
    ) -> Result<Append> {
        let mut append = Append {
            key: self.key.clone(),
            version: stored.version,
            at: at.millis(),
            events: None,
            wake_at: due(state),
            workers: state.workers(),
            send: effects.outbox.iter().map(|message| (message.to.clone(), message.command.clone())).collect(),
            consume: messages.iter().map(|message| message.id).collect(),
            counters: state.counters(&effects.events, world),
            ..Append::default()
        };
        if effects.events.is_empty() {
            return Ok(append);
        }
        let mut events = Vec::with_capacity(effects.events.len() * 256);
        serde_json::to_writer(&mut events, &effects.events).map_err(|error| damaged("an event", error))?;
        let events = String::from_utf8(events).map_err(|error| damaged("an event", error))?;
        stored.version += effects.events.len() as u64;
        stored.tail_bytes += events.len();
        append.events = Some((effects.events.len() as u64, events));
        if stored.tail_bytes > 2 * stored.snapshot_bytes.max(state.weight()) + SNAPSHOT_SLACK {
            let snapshot = serde_json::to_string(state).map_err(|error| damaged("a state", error))?;
            (stored.snapshot_bytes, stored.tail_bytes) = (snapshot.len(), 0);
            append.snapshot = Some(snapshot);
        }

        let rows = state.rows(world);
        let mut gone: BTreeMap<_, _> = stored.rows.iter().map(|row| ((row.list, &*row.key), row)).collect();
        append.put_rows =
            rows.iter().filter(|row| gone.remove(&(row.list, &*row.key)) != Some(row)).map(store_row).collect();
        append.delete_rows = gone.into_values().map(store_row).collect();
        stored.rows = rows;
        Ok(append)
    }
}

/// When the store should hand the stream to a node that does not have it in memory.
pub(crate) fn due(state: &impl Stream) -> Option<i64> {
    if state.owes_work() { Some(Time::EPOCH) } else { state.wake_at() }.map(Time::millis)
}

fn command_of<S: Driven>(input: &Input<S>) -> Option<&S::Command> {
    match input {
        Input::Request(request, _) => request.command.as_ref(),
        Input::Tell(command) => Some(command),
        Input::Hint(_) | Input::Wake | Input::Stale => None,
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

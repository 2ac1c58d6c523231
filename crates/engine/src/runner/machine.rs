//! The part of an actor that knows its stream's type: the state, the inputs, and the callers who wait.

use std::any::Any;
use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use casehive_core::counter::Counters;
use casehive_core::trace::Span;
use casehive_core::{Effects, Entries, OutboxMessage, Refusal, Row, Stream, Time, Turn};
use casehive_expr::blobs::{Packer, Unpacker};
use casehive_expr::to_json;
use casehive_store::{Commit, Loaded};
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::request::Wait;
use super::{Driven, Outlook, Place, Request, Seen, replay};
use crate::reader::parse;
use crate::{Error, Result, notices};

/// How many commits of unknown outcome are remembered, the latest.
const UNCONFIRMED_MAX: usize = 8;

/// A stream of any type. The methods are in the order of a turn.
pub(crate) trait Machine: Send + Sync {
    fn accept(&mut self, mail: Box<dyn Any + Send>);
    fn backlog(&self) -> Backlog;
    /// Whether a caller still looks at the state, so that changing it would copy it.
    fn is_seen(&self) -> bool;

    /// Goes on from the version `known`, and takes the messages.
    fn fold(&mut self, loaded: &Loaded, known: u64, unpacker: &mut Unpacker) -> Result<()>;
    /// Learns from a turn whose commit seemed to fail, if this is that commit.
    fn confirm(&mut self, place: &Arc<Place>, commit: &Commit);
    /// Unless it is for a turn, the stream is only being read.
    fn gather_world<'a>(&'a mut self, place: &'a Arc<Place>, is_turn: bool) -> BoxFuture<'a, Result<()>>;
    /// The state runs ahead of the store from here until `committed` or `roll_back`.
    fn decide(&mut self, place: &Place, at: Time, is_lethal: bool, packer: Packer) -> Decided;
    /// After a `decide` that was given up in the middle.
    fn begin_again(&mut self);
    fn committed(&mut self, place: &Arc<Place>, version: u64);
    /// Keeps the commands, to be decided again on whatever the store turns out to hold.
    fn roll_back(&mut self, may_have_committed: bool);

    /// Answers those whose wait is over. Gives the earliest deadline of the rest.
    fn answer_waiters(&mut self, is_stopping: bool) -> Option<Instant>;
    /// Answers every caller with this.
    fn refuse(&mut self, error: &Error);

    fn keep(&self, place: &Place);
    fn rows(&self) -> Vec<Row>;
    fn entries(&self) -> Vec<(&'static str, String)>;
    fn snapshot(&self, packer: &mut Packer) -> String;
    fn weight(&self) -> usize;
    fn wake_at(&self) -> Option<Time>;
    /// When the store should hand the stream to a node that does not have it in memory.
    fn due(&self) -> Option<i64>;
    fn outlook(&self) -> Outlook;
    /// A [`Seen`] of its type, once it has a world.
    fn into_seen(self: Box<Self>) -> Option<Box<dyn Any + Send>>;
}

/// The inputs that wait for a turn.
#[derive(Clone, Copy)]
pub(crate) struct Backlog {
    pub len: usize,
    /// How many of them somebody waits for.
    pub requests: usize,
    /// Whether it is one request, which takes the stream to be new.
    pub is_probably_new: bool,
}

/// What a turn has to commit.
pub(crate) struct Decided {
    /// How many events there are, and the list of them as JSON.
    pub events: Option<(u64, String)>,
    pub outbox: Vec<OutboxMessage>,
    pub entries: Entries,
    pub counters: Counters,
    pub labels: BTreeSet<String>,
    pub workers: Vec<i64>,
    pub reach: Reach,
}

/// How far a turn's budget went.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// How many of the messages it has dealt with.
    pub messages: usize,
    /// Whether the stream has left work of its own for the next.
    pub is_cut: bool,
    pub has_progressed: bool,
}

type Answer<S> = oneshot::Sender<Result<Seen<S>>>;

pub(super) enum Mail<S: Driven> {
    Request(Request<S>, Answer<S>),
    Tell(S::Command),
    Hint(S::Hint),
}

pub(super) struct Typed<S: Driven> {
    state: Arc<S>,
    /// None while the state is not to be shown to anybody.
    world: Option<Arc<S::World>>,
    local: S::Local,
    /// The commands that other streams have sent.
    messages: Vec<S::Command>,
    entries: Vec<Entry<S>>,
    /// How many of those the turn under way has come to.
    decided: usize,
    hints: Vec<S::Hint>,
    waiters: Vec<Waiter<S>>,
    /// The events of the turn under way, and its time.
    recorded: (Vec<S::Event>, Time),
    spans: Vec<Span>,
    unconfirmed: Vec<Unconfirmed<S>>,
}

/// A request or a command that is yet to be committed.
struct Entry<S: Stream> {
    request: Request<S>,
    answer: Option<Answer<S>>,
    /// Whether it changed anything, once it has been decided.
    outcome: Result<bool>,
}

struct Waiter<S: Stream> {
    answer: Answer<S>,
    wait: Option<Wait<S>>,
    changed: bool,
}

/// A turn whose commit was reported to have failed, and may be on disk all the same.
struct Unconfirmed<S: Stream> {
    state: Arc<S>,
    world: Arc<S::World>,
    events: Vec<S::Event>,
    at: Time,
}

impl<S: Driven> Default for Typed<S> {
    fn default() -> Self {
        Self {
            state: Arc::default(),
            world: None,
            local: S::Local::default(),
            messages: Vec::new(),
            entries: Vec::new(),
            decided: 0,
            hints: Vec::new(),
            waiters: Vec::new(),
            recorded: Default::default(),
            spans: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }
}

impl<S: Driven> Machine for Typed<S> {
    fn accept(&mut self, mail: Box<dyn Any + Send>) {
        let (request, answer) = match *mail.downcast::<Mail<S>>().expect("mail is of its stream's type") {
            Mail::Request(request, answer) => (request, Some(answer)),
            Mail::Tell(command) => (Request::new(command), None),
            Mail::Hint(hint) => return self.hints.push(hint),
        };
        self.entries.push(Entry { request, answer, outcome: Ok(false) });
    }

    fn backlog(&self) -> Backlog {
        let len = self.entries.len() + self.hints.len();
        Backlog {
            len,
            requests: self.entries.iter().filter(|entry| entry.answer.is_some()).count(),
            is_probably_new: len == 1 && self.entries.iter().any(|entry| entry.request.probably_new),
        }
    }

    fn is_seen(&self) -> bool {
        Arc::strong_count(&self.state) > 1
    }

    fn fold(&mut self, loaded: &Loaded, known: u64, unpacker: &mut Unpacker) -> Result<()> {
        self.world = None;
        if known == 0 || loaded.snapshot.is_some() {
            self.state = Arc::default();
        }
        if loaded.version != known {
            replay(Arc::make_mut(&mut self.state), loaded, known, unpacker)?;
        }
        self.messages.clear();
        for message in &loaded.messages {
            self.messages.push(parse(&message.body, S::PACKS.then_some(&mut *unpacker), "a message")?);
        }
        Ok(())
    }

    fn confirm(&mut self, place: &Arc<Place>, commit: &Commit) {
        let is_this = |turn: &Unconfirmed<S>| {
            let stored = || turn.events.iter().map(|event| written::<S>(event, &mut Packer::default()));
            turn.at.millis() == commit.at && format!("[{}]", stored().collect::<Vec<_>>().join(",")) == commit.events
        };
        if let Some(turn) = take(&mut self.unconfirmed).into_iter().find(is_this) {
            turn.state.learn(place, &turn.world, &turn.events, turn.at);
        }
    }

    fn gather_world<'a>(&'a mut self, place: &'a Arc<Place>, is_turn: bool) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let asked = self.entries.iter().filter_map(|entry| entry.request.command.as_ref());
            let commands: Vec<_> = self.messages.iter().chain(asked).collect();
            let world = self.state.world(place, is_turn.then_some(&commands[..])).await?;
            self.world = Some(Arc::new(world));
            Ok(())
        })
    }

    fn decide(&mut self, place: &Place, at: Time, is_lethal: bool, packer: Packer) -> Decided {
        let world = self.world.as_mut().expect("the world is gathered before a turn is decided");
        let mut effects = Effects::new(packer);
        let mut turn = Turn::new(Arc::make_mut(&mut self.state), &mut effects, at);
        turn.is_lethal = is_lethal;
        if let Some(tick) = S::tick().filter(|_| is_lethal || turn.wake_at().is_some_and(|due| due <= at)) {
            S::decide(&mut turn, tick, world).ok();
        }
        // One message and one request are always taken, so that even a stream which never catches up can be stopped.
        let mut messages = 0;
        for command in self.messages.drain(..) {
            if messages > 0 && turn.is_spent() {
                break;
            }
            // Nobody hears the refusal of a message: it only means that the stream has moved on.
            decide(&mut turn, command, world).ok();
            messages += 1;
        }
        self.decided = 0;
        for entry in &mut self.entries {
            if self.decided > 0 && turn.is_spent() {
                break;
            }
            self.decided += 1;
            let Some(command) = entry.request.command.clone() else { continue };
            let before = turn.recorded().len();
            let outcome = decide(&mut turn, command, world);
            entry.outcome = outcome.map(|()| turn.recorded().len() > before).map_err(Error::from);
        }
        S::conclude(&mut turn, &mut self.local, place, world, take(&mut self.hints));
        notices::raise(&mut turn, place);

        let reach =
            Reach { messages, is_cut: turn.is_cut(), has_progressed: turn.recorded().iter().any(S::is_progress) };
        let text = effects.take_text();
        let Effects { events, outbox, entries, spans, .. } = effects;
        let counters = self.state.counters(&events, world);
        let decided = Decided {
            events: text.map(|text| (events.len() as u64, text)),
            outbox,
            entries,
            labels: S::labels(&events, &counters, world).into_iter().collect(),
            counters,
            workers: self.state.workers(),
            reach,
        };
        (self.recorded, self.spans) = ((events, at), spans);
        decided
    }

    fn begin_again(&mut self) {
        (self.state, self.world, self.recorded) = Default::default();
        S::begin_again(&mut self.local);
    }

    fn committed(&mut self, place: &Arc<Place>, version: u64) {
        let world = self.world.as_ref().expect("a turn that is committed has been decided");
        let (events, at) = take(&mut self.recorded);
        self.state.keep(place);
        if !events.is_empty() {
            // They were made on the version that this turn has now taken.
            self.unconfirmed.clear();
            self.state.learn(place, world, &events, at);
        }
        if let Some(exporter) = place.engine.options.exporter.as_ref().filter(|_| !self.spans.is_empty()) {
            exporter.export(&place.tenant.id, take(&mut self.spans));
        }
        self.state.act(&mut self.local, place, world, version);
        for Entry { request, answer, outcome } in self.entries.drain(..self.decided) {
            match (answer, outcome) {
                (Some(answer), Ok(changed)) => self.waiters.push(Waiter { answer, wait: request.wait, changed }),
                (Some(answer), Err(refusal)) => drop(answer.send(Err(refusal))),
                (None, _) => {}
            }
        }
    }

    fn roll_back(&mut self, may_have_committed: bool) {
        let state = take(&mut self.state);
        let (events, at) = take(&mut self.recorded);
        if let Some(world) = self.world.take().filter(|_| may_have_committed && !events.is_empty()) {
            self.unconfirmed.push(Unconfirmed { state, world, events, at });
            self.unconfirmed.drain(..self.unconfirmed.len().saturating_sub(UNCONFIRMED_MAX));
        }
        // After any other failure the next turn may be long in coming, and a hint may hold what others wait for.
        if !may_have_committed {
            self.hints.clear();
        }
        S::roll_back(&mut self.local);
    }

    fn answer_waiters(&mut self, is_stopping: bool) -> Option<Instant> {
        if self.waiters.is_empty() {
            return None;
        }
        let world = self.world.as_ref()?;
        let now = Instant::now();
        let is_over = |waiter: &mut Waiter<S>| match &waiter.wait {
            Some(wait) => {
                is_stopping || waiter.answer.is_closed() || wait.deadline <= now || (wait.condition)(&self.state)
            }
            None => true,
        };
        for Waiter { answer, changed, .. } in self.waiters.extract_if(.., is_over) {
            answer.send(Ok(Seen { state: self.state.clone(), world: world.clone(), changed })).ok();
        }
        self.waiters.iter().filter_map(|waiter| Some(waiter.wait.as_ref()?.deadline)).min()
    }

    fn refuse(&mut self, error: &Error) {
        let asking = self.entries.extract_if(.., |entry| entry.answer.is_some()).filter_map(|entry| entry.answer);
        for answer in asking.chain(self.waiters.drain(..).map(|waiter| waiter.answer)) {
            answer.send(Err(error.clone())).ok();
        }
    }

    fn keep(&self, place: &Place) {
        self.state.keep(place);
    }

    fn rows(&self) -> Vec<Row> {
        self.world.as_ref().map_or_else(Vec::new, |world| self.state.rows(world))
    }

    fn entries(&self) -> Vec<(&'static str, String)> {
        self.state.entries()
    }

    fn snapshot(&self, packer: &mut Packer) -> String {
        if S::PACKS { packer.pack_snapshot(&*self.state) } else { to_json(&*self.state) }
    }

    fn weight(&self) -> usize {
        self.state.weight()
    }

    fn wake_at(&self) -> Option<Time> {
        self.state.wake_at()
    }

    fn due(&self) -> Option<i64> {
        let due = if self.state.owes_work() { Some(Time::EPOCH) } else { self.state.wake_at() };
        due.map(Time::millis)
    }

    fn outlook(&self) -> Outlook {
        self.state.outlook(&self.local)
    }

    fn into_seen(self: Box<Self>) -> Option<Box<dyn Any + Send>> {
        Some(Box::new(Seen::<S> { world: self.world?, state: self.state, changed: false }))
    }
}

fn decide<S: Stream>(
    turn: &mut Turn<S>,
    command: S::Command,
    world: &mut Arc<S::World>,
) -> std::result::Result<(), Refusal> {
    S::decide(turn, command, world)?;
    if let Some(moved) = turn.moved_world(world) {
        *world = Arc::new(moved);
    }
    Ok(())
}

/// A value as a stream of this kind stores it.
fn written<S: Stream>(value: &impl serde::Serialize, packer: &mut Packer) -> String {
    if S::PACKS { packer.pack(value).text } else { to_json(value) }
}

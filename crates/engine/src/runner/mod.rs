//! The one runner for every kind of stream.
//!
//! A stream at work has a task of its own and a mailbox. A turn takes all that is in the mailbox, decides, commits once,
//! and only then answers and acts. A stream with nothing to do leaves memory, and is replayed when next needed.

mod actor;
mod mailboxes;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use casehive_core::{Stream, Turn};
use casehive_store::Loaded;
use tokio::sync::oneshot;
use tokio::time::Instant;

pub(crate) use mailboxes::Mailboxes;
pub(crate) use turn::due;

use crate::kinds::by_kind;
use crate::{Engine, Error, Recorded, Result, Tenant, damaged};

/// What the shell does for a kind of stream, around its pure decisions.
pub trait Driven: Stream {
    /// What lives only as long as the stream is in memory.
    type Local: Default + Send + Sync;
    /// An input for the shell rather than for the core.
    type Hint: Send + Sync;

    /// Whether every node keeps it in memory, by way of `committed`.
    const IS_KEPT: bool = false;

    /// Loads what deciding these commands may consult.
    fn world(&self, place: &Place, commands: &[&Self::Command]) -> impl Future<Output = Result<Self::World>> + Send;

    /// The last word of a turn, which goes into the same commit.
    fn conclude(_: &mut Turn<Self>, _: &mut Self::Local, _: &Place, _: &Self::World, _: Vec<Self::Hint>) {}

    /// Acts on a turn that is now on disk.
    fn committed(self: &Arc<Self>, _: &mut Self::Local, _: &Place, _: &Self::World, _: &[Self::Event]) {}

    /// Undoes `conclude` after a commit that failed.
    fn failed(_: &mut Self::Local) {}

    fn outlook(&self, _: &Self::Local) -> Outlook {
        Outlook::Over
    }
}

/// How much reason a stream has to stay in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// It has attempts in flight.
    Working,
    /// It will go on by itself, after a back-off or when an agent is free.
    Pending,
    Idle,
    Over,
}

/// Where a stream runs.
#[derive(Clone)]
pub struct Place {
    pub(crate) engine: Arc<Engine>,
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) id: Arc<str>,
}

/// What a caller wants of a stream.
pub struct Request<S: Stream> {
    command: Option<S::Command>,
    probably_new: bool,
    wait: Option<Wait<S>>,
}

/// A condition on the state, and when to give up on it.
type Wait<S> = (fn(&S) -> bool, Instant);

impl<S: Stream> Request<S> {
    pub fn new(command: S::Command) -> Self {
        Self { command: Some(command), ..Self::look() }
    }

    /// No command; the stream still reads its messages and takes up what it owes.
    pub fn look() -> Self {
        Self { command: None, probably_new: false, wait: None }
    }

    /// Saves a read. If the stream does exist the commit finds that out, and the turn is taken again.
    #[must_use]
    pub fn probably_new(self) -> Self {
        Self { probably_new: true, ..self }
    }

    /// Holds the answer until the state meets `condition`, or `patience` runs out.
    #[must_use]
    pub fn until(self, condition: fn(&S) -> bool, patience: Duration) -> Self {
        Self { wait: Some((condition, Instant::now() + patience)), ..self }
    }
}

/// A stream as it is on disk.
pub struct Seen<S: Stream> {
    pub state: Arc<S>,
    pub world: Arc<S::World>,
    /// Whether the request's command recorded anything.
    pub changed: bool,
}

type Answer<S> = oneshot::Sender<Result<Seen<S>>>;

pub(crate) enum Input<S: Driven> {
    Request(Request<S>, Answer<S>),
    /// A command that nobody waits for, and so must not be lost to a failed commit.
    Tell(S::Command),
    Hint(S::Hint),
    /// There may be messages, or a deadline.
    Wake,
    /// Another node has written to it.
    Stale,
}

impl Engine {
    /// Returns once what the command decided is on disk.
    pub async fn send<S: Driven>(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        id: &str,
        request: Request<S>,
    ) -> Result<Seen<S>> {
        if self.halted.is_cancelled() {
            return Err(Error::Stopping);
        }
        let (answer, answered) = oneshot::channel();
        self.place(tenant, id).post(Input::Request(request, answer));
        answered.await.unwrap_or(Err(Error::Stopping))
    }

    /// Reads a stream without running it.
    pub async fn read<S: Driven>(self: &Arc<Self>, tenant: &Arc<Tenant>, id: &str) -> Result<Seen<S>> {
        let state: S = replay(&self.store.load(&tenant.key::<S>(id)).await?)?;
        let world = state.world(&self.place(tenant, id), &[]).await?;
        Ok(Seen { state: Arc::new(state), world: Arc::new(world), changed: false })
    }

    pub(crate) fn place(self: &Arc<Self>, tenant: &Arc<Tenant>, id: &str) -> Place {
        Place { engine: self.clone(), tenant: tenant.clone(), id: id.into() }
    }

    pub(crate) fn wake(self: &Arc<Self>, tenant: &Arc<Tenant>, address: &str) {
        by_kind!(address, |S, id| self.place(tenant, id).post::<S>(Input::Wake), ());
    }
}

pub(crate) fn replay<S: Stream>(loaded: &Loaded) -> Result<S> {
    let (mut version, mut state) = match &loaded.snapshot {
        Some((version, state)) => (
            *version,
            casehive_expr::from_trusted_slice(state.as_bytes()).map_err(|error| damaged("a snapshot", error))?,
        ),
        None => (0, S::default()),
    };
    for commit in &loaded.commits {
        for Recorded { seq, at, event } in Recorded::<S::Event>::all_in(commit)? {
            if seq != version + 1 {
                return Err(damaged("a stream", format_args!("event {} is missing", version + 1)));
            }
            state.apply(&event, at);
            version = seq;
        }
    }
    if version == loaded.version { Ok(state) } else { Err(damaged("a stream", "its last events are missing")) }
}

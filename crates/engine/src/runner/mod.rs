//! The one runner for every kind of stream.
//!
//! A stream at work has an `actor` and one of the `mailboxes`. A `turn` takes all that is in the mailbox, decides,
//! commits once, and only then answers and acts. A stream with nothing to do leaves memory, and is replayed when next
//! needed. Only the `machine` knows a stream's type, so the rest is compiled once for all `kinds`.

mod actor;
mod effort;
mod kinds;
mod load;
mod machine;
mod mailboxes;
mod request;
mod stored;
mod turn;
mod watch;

use std::sync::Arc;

use casehive_core::notifier::Notice;
use casehive_core::{Stream, Time, Turn};
use casehive_store::Key;

pub(crate) use kinds::Kind;
pub(crate) use load::replay;
pub(crate) use machine::Machine;
pub(crate) use mailboxes::{Input, Mailboxes};
pub use request::{Request, Seen};

use crate::{Engine, Result, Tenant};

/// What the shell does for a kind of stream, around its pure decisions. The methods are in the order of a turn.
pub trait Driven: Stream {
    /// What lives only as long as the stream is in memory.
    type Local: Default + Send + Sync;
    /// An input for the shell rather than for the core.
    type Hint: Send + Sync + 'static;

    /// Whether every node keeps it in memory, by way of `keep`.
    const IS_KEPT: bool = false;
    /// Whether pruning may take events out of it.
    const IS_ERASABLE: bool = false;
    /// Whether it runs what users wrote, and heeds `Turn::is_lethal`.
    const MAY_BE_LETHAL: bool = false;

    /// Gathers what deciding these commands may consult. There are none at all when the stream is only being read.
    fn world(
        &self,
        place: &Arc<Place>,
        commands: Option<&[&Self::Command]>,
    ) -> impl Future<Output = Result<Self::World>> + Send;

    /// The last word of a turn, which goes into the same commit.
    fn conclude(_: &mut Turn<Self>, _: &mut Self::Local, _: &Place, _: &Self::World, _: Vec<Self::Hint>) {}

    /// What people may be told of one of the turn's events.
    fn notice(&self, _: &Self::Event, _: &Place) -> Option<Notice> {
        None
    }

    /// False for an event that may be recorded again and again on the way to the same end.
    fn is_progress(_: &Self::Event) -> bool {
        true
    }

    /// Undoes as much of `conclude` as was done, in a turn that proved too large and is to be taken elsewhere.
    fn begin_again(_: &mut Self::Local) {}

    /// Undoes `conclude` after a commit that failed.
    fn roll_back(_: &mut Self::Local) {}

    /// Takes note of a state that is on disk, whichever node wrote it. It may come again, or after a later one.
    fn keep(self: &Arc<Self>, _: &Place) {}

    /// Tells what is shared among streams of events that this node has committed. Each comes at most once.
    fn learn(&self, _: &Arc<Place>, _: &Self::World, _: &[Self::Event], _: Time) {}

    /// Starts what the state owes, and stops what it no longer does.
    fn act(&self, _: &mut Self::Local, _: &Arc<Place>, _: &Self::World, _version: u64) {}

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

/// A stream, and where it runs.
pub struct Place {
    pub(crate) engine: Arc<Engine>,
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) kind: &'static Kind,
    pub(crate) key: Key,
}

impl Place {
    pub(crate) fn id(&self) -> &str {
        &self.key.stream[self.kind.name.len() + 1..]
    }
}

impl Engine {
    pub(crate) fn place<S: Stream>(self: &Arc<Self>, tenant: &Arc<Tenant>, id: &str) -> Arc<Place> {
        self.place_at(tenant, S::address(id)).expect("every kind of stream is listed")
    }

    /// None if the address is of no kind that this version knows.
    pub(crate) fn place_at(self: &Arc<Self>, tenant: &Arc<Tenant>, address: String) -> Option<Arc<Place>> {
        let kind = Kind::at(&address)?;
        let key = Key { tenant: tenant.id.to_string(), stream: address };
        Some(Arc::new(Place { engine: self.clone(), tenant: tenant.clone(), kind, key }))
    }

    pub(crate) fn wake(self: &Arc<Self>, tenant: &Arc<Tenant>, address: &str) {
        if let Some(place) = self.place_at(tenant, address.to_owned()) {
            place.post([Input::Wake]);
        }
    }
}

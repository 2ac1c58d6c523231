//! A state that is the fold of its events. Everything durable is one of these.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::counter::Counters;
use crate::{Entries, Time, Turn};

pub trait Stream: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The first part of its address: `KIND/id`.
    const KIND: &'static str;
    /// Those that its rows may be in.
    const LISTS: &'static [&'static str] = &[];
    /// Whether the large values in its events, snapshots, entries and messages are stored as blobs.
    const PACKS: bool = false;
    /// False for one that only keeps books, and whose events would tell users nothing.
    const IS_IN_FEED: bool = true;

    type Command: Clone + Serialize + DeserializeOwned + Send + Sync + 'static;
    type Event: Serialize + DeserializeOwned + Send + Sync;
    /// What deciding may consult besides the state.
    type World: Send + Sync;

    /// Deciding may refuse. A command that is refused has recorded nothing of its own.
    fn decide(turn: &mut Turn<Self>, command: Self::Command, world: &Self::World) -> Result<(), Refusal>;

    /// Applying may not refuse, and consults nothing, so replay never decides again.
    fn apply(&mut self, event: &Self::Event, at: Time);

    /// The world for the rest of a turn, if a command has moved the stream out of this one.
    fn moved_world(&self, _world: &Self::World) -> Option<Self::World> {
        None
    }

    /// The command that lets time pass, for a stream that has deadlines.
    fn tick() -> Option<Self::Command> {
        None
    }

    /// When it next needs a tick.
    fn wake_at(&self) -> Option<Time> {
        None
    }

    /// Whether it has work in flight, which must be taken up again if this node dies.
    fn owes_work(&self) -> bool {
        false
    }

    /// The nodes that have that work, where there are several.
    fn workers(&self) -> Vec<i64> {
        Vec::new()
    }

    /// How it appears in lists. These are worked out anew in every turn, so there must be few.
    fn rows(&self, _world: &Self::World) -> Vec<Row> {
        Vec::new()
    }

    /// The list and the key of each of its entries: rows that there may be thousands of, with no status or name.
    fn entries(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Says what an event that is about to be applied does to its entries.
    fn change_entries(&self, _event: &Self::Event, _entries: &mut Entries) {}

    /// What these events, the last that it applied, add to its tenant's counters.
    fn counters(&self, _events: &[Self::Event], _world: &Self::World) -> Counters {
        Vec::new()
    }

    /// The names that it is to be found by from now on, given those events and what they have counted.
    fn labels(_events: &[Self::Event], _counters: &Counters, _world: &Self::World) -> Vec<String> {
        Vec::new()
    }

    /// About how many bytes of users' values it holds.
    fn weight(&self) -> usize {
        0
    }

    fn address(id: &str) -> String {
        [Self::KIND, "/", id].concat()
    }
}

/// Why a command was not carried out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
}

/// An entry of a list, kept in step with its stream by every commit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub list: &'static str,
    /// Tells apart one stream's rows in a list.
    pub key: String,
    /// A list can be filtered by `status` and `name`.
    pub status: Cow<'static, str>,
    pub name: String,
    pub body: String,
}

//! A tenant's groups.
//!
//! The `Society` stream holds what has been decided: `event`s fold into `state`, and `decide/` makes them. The rest of
//! the engine sees them through `groups`. Each `channel`, and each group's `trail` of pheromones, is a stream of its
//! own, since those are busy. `teams` finds the agents that work together without being in a group.

mod channel;
mod decide;
mod event;
mod groups;
mod remains;
mod stance;
mod state;
mod teams;
mod trail;

use std::sync::Arc;

use casehive_spec::{Name, Revision};

pub use channel::{Channel, ChannelKind, Posted, Transcript};
pub use decide::{Command, Findings};
pub use event::Event;
pub use groups::Groups;
pub use remains::Remains;
pub use stance::{GroupMembershipQuery, GroupTopology, Membership, Stance, TopologyProvider};
pub use state::{Group, GroupState, Origin, Reshaping, Society, TeamStatus};
pub use teams::{Footprint, Marks, Team, detect, has_drifted};
pub(crate) use trail::faded;
pub use trail::{Trail, TrailCommand};

use crate::counter::Counters;
use crate::lists;
use crate::{Refusal, Row, Stream, Time, Turn};

pub struct World {
    pub current: Arc<Revision>,
    pub current_number: u64,
    pub groups: Groups,
    /// The groups that have a task in flight, among those that are dissolving.
    pub at_work: Vec<Name>,
    /// Where a remote agent can reach this server.
    pub url: Option<String>,
}

impl Society {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "groups";
}

impl Stream for Society {
    const KIND: &'static str = "society";
    const LISTS: &'static [&'static str] = &[lists::INBOX];
    type Command = Command;
    type Event = Event;
    type World = World;

    fn decide(turn: &mut Turn<Self>, command: Command, world: &World) -> Result<(), Refusal> {
        decide::decide(turn, command, world)
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.fold(event, at);
    }

    fn rows(&self, _: &World) -> Vec<Row> {
        self.pending.iter().map(|(number, pending)| pending.entry(*number).row()).collect()
    }

    fn counters(&self, events: &[Event], _: &World) -> Counters {
        events.iter().flat_map(Event::counter).collect()
    }
}

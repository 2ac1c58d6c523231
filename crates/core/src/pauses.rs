//! The agents of a tenant that the operator has paused.

use std::collections::BTreeSet;

use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pauses {
    /// By id.
    pub agents: BTreeSet<Name>,
    /// How many events there have been.
    pub version: u64,
}

impl Pauses {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "agents";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Switch {
    AgentPaused { agent: Name },
    AgentResumed { agent: Name },
}

impl Stream for Pauses {
    const KIND: &'static str = "pauses";
    type Command = Switch;
    type Event = Switch;
    type World = ();

    fn decide(turn: &mut Turn<Self>, switch: Switch, (): &()) -> Result<(), Refusal> {
        let changes = match &switch {
            Switch::AgentPaused { agent } => !turn.agents.contains(agent),
            Switch::AgentResumed { agent } => turn.agents.contains(agent),
        };
        if changes {
            turn.record(switch);
        }
        Ok(())
    }

    fn apply(&mut self, switch: &Switch, _: Time) {
        self.version += 1;
        match switch {
            Switch::AgentPaused { agent } => self.agents.insert(agent.clone()),
            Switch::AgentResumed { agent } => self.agents.remove(agent),
        };
    }
}

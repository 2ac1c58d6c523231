//! The agents of a tenant that have asked to be left alone, so that all nodes do, and one that restarts.

use std::collections::BTreeMap;

use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rests {
    /// By agent id.
    pub until: BTreeMap<Name, Time>,
}

impl Rests {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "agents";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "AGENTS_RESTED")]
pub struct Rest {
    pub agents: Vec<Name>,
    pub until: Time,
}

impl Stream for Rests {
    const KIND: &'static str = "rests";
    const IS_IN_FEED: bool = false;
    type Command = Rest;
    type Event = Rest;
    type World = ();

    fn decide(turn: &mut Turn<Self>, mut rest: Rest, (): &()) -> Result<(), Refusal> {
        rest.agents.retain(|agent| turn.until.get(agent) < Some(&rest.until));
        if !rest.agents.is_empty() {
            turn.record(rest);
        }
        Ok(())
    }

    fn apply(&mut self, rest: &Rest, at: Time) {
        self.until.retain(|_, until| *until > at);
        self.until.extend(rest.agents.iter().map(|agent| (agent.clone(), rest.until)));
    }
}

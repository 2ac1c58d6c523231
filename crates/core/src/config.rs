//! A tenant's configuration: a stream whose nth event is revision n.

use std::collections::BTreeSet;

use casehive_spec::Documents;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, Time, Turn};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    /// Zero until a project is applied.
    pub revision: u64,
    pub digest: String,
    pub documents: Documents,
    /// The names of the variables that have held a secret, in this revision or an earlier one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub secrets: BTreeSet<String>,
}

impl Config {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "project";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Apply {
    pub documents: Documents,
    pub secrets: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    RevisionApplied(Config),
}

impl Stream for Config {
    const KIND: &'static str = "config";
    type Command = Apply;
    type Event = Event;
    type World = ();

    fn decide(turn: &mut Turn<Self>, Apply { documents, mut secrets }: Apply, (): &()) -> Result<(), Refusal> {
        let digest = documents.digest();
        if digest != turn.digest {
            secrets.extend(turn.secrets.iter().cloned());
            turn.record(Event::RevisionApplied(Self { revision: turn.revision + 1, digest, documents, secrets }));
        }
        Ok(())
    }

    fn apply(&mut self, Event::RevisionApplied(config): &Event, _: Time) {
        self.clone_from(config);
    }
}

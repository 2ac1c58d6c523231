//! What a firing asks for, and what it makes of the answers.
//!
//! A plan knows parts and their results. It does not know whether an agent, a person or a child case does a part, nor
//! how many tries that took.

mod council;
mod vote;

use std::collections::BTreeMap;
use std::ops::Range;

use casehive_expr::{Json, List};
use serde::{Deserialize, Serialize};

pub use council::{Ask, Circle, Council, Seat};
pub use vote::{Ballot, Step, Vote};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Plan {
    /// One part, whose result is the firing's.
    #[default]
    One,
    /// A part for each item; the result is the list of theirs.
    Each(List),
    /// A group's rounds. Each round is an event, since what it asks depends on how the members stand.
    Council(Box<Council>),
}

pub enum Next {
    Ask(Range<usize>),
    Wait,
    /// A round is over, or none has begun.
    Confer,
    End(Json),
}

impl Plan {
    /// What follows once parts `0..asked` have been asked for and these have come back.
    pub fn next(&self, asked: usize, results: &BTreeMap<usize, Json>) -> Next {
        match self {
            _ if asked < self.parts() => Next::Ask(asked..self.parts()),
            _ if results.len() < asked => Next::Wait,
            Self::One => Next::End(results.get(&0).cloned().unwrap_or_default()),
            Self::Each(_) => Next::End(results.values().cloned().collect()),
            Self::Council(_) => Next::Confer,
        }
    }

    pub fn parts(&self) -> usize {
        match self {
            Self::One => 1,
            Self::Each(items) => items.len(),
            Self::Council(council) => council.seats.len(),
        }
    }

    /// What a part sees as `$item`.
    pub fn item(&self, part: usize) -> Option<&Json> {
        match self {
            Self::One | Self::Council(_) => None,
            Self::Each(items) => items.get(part),
        }
    }

    pub fn council(&self) -> Option<&Council> {
        if let Self::Council(council) = self { Some(council) } else { None }
    }

    pub fn seat(&self, part: usize) -> Option<&Seat> {
        self.council()?.seats.get(part)
    }

    pub fn is_one(&self) -> bool {
        matches!(self, Self::One)
    }
}

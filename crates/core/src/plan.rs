//! What a firing asks for, and what it makes of the answers.
//!
//! A plan knows parts and their results. It does not know whether an agent, a person or a child case does a part, nor
//! how many tries that took.

use std::collections::BTreeMap;
use std::ops::Range;

use casehive_expr::{Json, List};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Plan {
    /// One part, whose result is the firing's.
    #[default]
    One,
    /// A part for each item; the result is the list of theirs.
    Each(List),
}

pub enum Next {
    Ask(Range<usize>),
    Wait,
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
        }
    }

    pub fn parts(&self) -> usize {
        match self {
            Self::One => 1,
            Self::Each(items) => items.len(),
        }
    }

    /// What a part sees as `$item`.
    pub fn item(&self, part: usize) -> Option<&Json> {
        match self {
            Self::One => None,
            Self::Each(items) => items.get(part),
        }
    }

    pub fn is_one(&self) -> bool {
        matches!(self, Self::One)
    }
}

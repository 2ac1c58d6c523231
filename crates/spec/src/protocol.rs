//! How an attempt ends, whatever kind of agent made it.

use std::time::Duration;

use casehive_expr::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Delegation, GroupActions};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub usage: Usage,
    pub actions: Box<GroupActions>,
    /// Whatever the outcome says, the work or part of it may have been done under the attempt's key.
    pub is_unknown: bool,
    #[serde(default)]
    pub recording: Option<Box<Recording>>,
    /// Whether the agent says that it cost nothing, rather than saying nothing of its cost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_free: bool,
    /// For an attempt that was made again after a restart: what this call took, with none of the time before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
}

/// What an attempt's outcome does not show of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    /// As the agent gave it, if it was then projected or refused.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub output: Json,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    /// The cases that a model's examples came from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
}

/// One request to a model, and what came back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Exchange {
    pub provider: String,
    pub model: String,
    pub request: Json,
    /// The HTTP status. Null if no answer came.
    pub status: Option<u16>,
    pub response: Json,
    /// From the beginning of the attempt.
    pub after_ms: u64,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Output(Json),
    Declined(String),
    /// It may go better another time.
    Failed(String),
    /// It would go the same way whenever this agent was asked.
    Lasting(String),
    /// It did the work, and its answer cannot be read or is too large, as it would be again.
    Unreadable(String),
    /// It answered, and the answer would not do.
    Unfit(String),
    /// No answer came, so the work may or may not have been done.
    Expired(String),
    Busy(Busy),
    /// A hive's coordinator, or a model with tools, wants these done before it answers.
    Delegate(Vec<Delegation>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Busy {
    pub reason: String,
    pub retry_after: Option<Duration>,
    /// It has not asked for patience, but is failing in a way that usually passes.
    pub is_outage: bool,
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        let (usage, actions) = Default::default();
        Self { outcome, usage, actions, is_unknown: false, recording: None, is_free: false, took_ms: None }
    }
}

impl Reply {
    /// A request may have left, and nothing says what came of it.
    pub fn unknown(reason: impl ToString) -> Self {
        Self { is_unknown: true, ..Outcome::Failed(reason.to_string()).into() }
    }
}

/// What some work used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub cost: f64,
    #[serde(skip_serializing_if = "Tokens::is_zero")]
    pub tokens: Tokens,
    /// How many of the input tokens a model's provider had cached.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// Whether some of it was worked out from the length of the text, since a model's server gave no count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tokens {
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cost = add_cost(self.cost, other.cost);
        self.estimated = self.estimated || other.estimated;
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.tokens.input = self.tokens.input.saturating_add(other.tokens.input);
        self.tokens.output = self.tokens.output.saturating_add(other.tokens.output);
    }
}

/// Adds to the nearest billionth, so that ten times 0.1 reaches a budget of 1.
pub fn add_cost(a: f64, b: f64) -> f64 {
    (((a + b) * 1e9).round() / 1e9).min(f64::MAX)
}

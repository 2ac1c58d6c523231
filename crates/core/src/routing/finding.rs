//! What can be learnt of an agent. Each is a plain value, so that it can be counted again on another node's checkpoint.

use std::time::Duration;

use casehive_spec::{Agent, Name, Offer};
use serde::{Deserialize, Serialize};

use crate::Time;

/// An agent as it was when something was learnt of it.
pub struct Subject {
    pub(super) body: Name,
    pub(super) unpriced_body: Name,
    pub(super) nominal_cost: Option<f64>,
    pub(super) latency_hint: Option<Duration>,
}

pub enum Finding {
    Given {
        domain: Option<String>,
    },
    /// On a turn that called tools, and so is not yet an answer.
    Spent(f64),
    Ended(Observation),
    Scored(Scoring),
}

/// An attempt that has ended. Busy and cancelled ones say nothing of an agent, and are not observed.
pub struct Observation {
    pub ended: Ended,
    pub at: Time,
    pub took: Duration,
    pub occasion: Occasion,
    /// None if it is unknown.
    pub cost: Option<f64>,
    /// If so, a wrong answer is priced in, and is not held against the agent.
    pub has_worth: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Completed,
    /// It answered, and the answer was seen to be wrong.
    Unaccepted,
    Declined,
    Failed,
}

pub struct Scoring {
    pub score: f64,
    /// Whether another has taken its place.
    pub is_withdrawn: bool,
    pub is_judged: bool,
    pub occasion: Occasion,
    /// The answer was given no later than this.
    pub worked_until: Time,
    pub has_worth: bool,
}

/// What an agent's chance and cost are learnt by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Occasion {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// A task that has gone wrong once is likely to be a hard one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_retry: bool,
}

impl Subject {
    pub fn of(agent: &Agent, capability: &str) -> Self {
        Self {
            body: agent.fingerprint.clone(),
            unpriced_body: agent.unpriced_fingerprint.clone(),
            nominal_cost: agent.nominal_cost(),
            latency_hint: agent.offer(capability).and_then(Offer::latency_hint),
        }
    }
}

impl Occasion {
    pub(crate) fn shared_with(&self, other: &Self) -> Self {
        let domain = self.domain.clone().filter(|_| self.domain == other.domain);
        Self { domain, is_retry: self.is_retry && other.is_retry }
    }
}

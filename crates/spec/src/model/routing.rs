//! `routing:` in casehive.yaml.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Interval;

/// Who gets a task, and how it moves between agents.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Routing {
    pub weights: Weights,
    /// An attempt is slow if it takes longer than the agent's `latencyHint` times this. Default: 2.
    #[schemars(range(min = 1))]
    pub latency_factor: f64,
    pub contracts: Contracts,
    pub trust: Trust,
    pub probation: Probation,
    /// An agent whose confidence in a task's domain is under this is weak in it. Default: 0.3.
    #[schemars(range(min = 0, max = 1))]
    pub weak_confidence: f64,
    /// An agent that declines this many tasks of a domain in a row is excluded from it. Default: 3.
    #[schemars(range(min = 1))]
    pub declines_to_exclude: u32,
    /// How many of the latest ended cases a recall looks through. Default: 500.
    #[schemars(range(min = 1, max = 10_000))]
    pub recall_cases: usize,
    /// The pause before a task returns to an agent that has failed it. It doubles each time. Default: 250ms.
    pub backoff: Interval,
    /// The longest such pause. Default: 30s.
    pub max_backoff: Interval,
    /// How long a busy agent rests when it names no time. Default: 1s.
    pub rest: Interval,
    /// How long a task may meet only busy agents before that counts as a failure. Default: 10m.
    pub busy_limit: Interval,
    /// How long a task waits out a model's server that answers 408 or 5xx. Default: 30s.
    pub outage_limit: Interval,
}

impl Default for Routing {
    fn default() -> Self {
        Self {
            weights: Weights::default(),
            latency_factor: 2.0,
            contracts: Contracts::default(),
            trust: Trust::default(),
            probation: Probation::default(),
            weak_confidence: 0.3,
            declines_to_exclude: 3,
            recall_cases: 500,
            backoff: Interval::millis(250),
            max_backoff: Interval::seconds(30),
            rest: Interval::seconds(1),
            outage_limit: Interval::seconds(30),
            busy_limit: Interval::seconds(600),
        }
    }
}

/// How much each factor counts in a score.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Weights {
    /// Default: 1.
    #[schemars(range(min = 0))]
    pub trust: Option<f64>,
    /// Default: 0.5.
    #[serde(rename = "match")]
    #[schemars(range(min = 0))]
    pub domain_match: Option<f64>,
    /// Default: 0.05.
    #[schemars(range(min = 0))]
    pub workload: Option<f64>,
    /// Default: 0.25.
    #[schemars(range(min = 0))]
    pub personality: Option<f64>,
    /// Default: 0.25.
    #[schemars(range(min = 0))]
    pub experience: Option<f64>,
    /// Default: 0.1.
    #[schemars(range(min = 0))]
    pub team: Option<f64>,
}

/// What a contract is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    Latency,
    AttestationRate,
}

/// When a share of violations demotes an agent.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Contracts {
    /// Default: 0.3.
    #[schemars(range(min = 0.01, max = 1))]
    pub begins_at: f64,
    /// Default: 0.15.
    #[schemars(range(min = 0, max = 1))]
    pub ends_at: f64,
    /// Nothing is judged on fewer, and this many compliant ones in a row end a violation. Default: 10.
    #[schemars(range(min = 1, max = 64))]
    pub min_observations: u32,
    /// How many of the latest observations count. Default: 40.
    #[schemars(range(min = 1, max = 64))]
    pub window: u32,
}

impl Default for Contracts {
    fn default() -> Self {
        Self { begins_at: 0.3, ends_at: 0.15, min_observations: 10, window: 40 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Trust {
    /// A result fades to about a third over this many later results of the same agent. Default: 100.
    #[schemars(range(min = 2))]
    pub memory: f64,
    /// And likewise over this many tasks that go to anyone. Default: 500.
    #[schemars(range(min = 2))]
    pub idle_memory: f64,
    /// How many times over a result counts in a draw. More explores less. Default: 2.
    #[schemars(range(min = 0.1, max = 100))]
    pub sharpness: f64,
    /// How many results one feedback score counts as. Default: 3.
    #[schemars(range(min = 0, max = 1000))]
    pub feedback: f64,
    /// A task waits for a full agent rather than go to a free one whose score is lower by more than this. Default: 0.1.
    #[schemars(range(min = 0, max = 1))]
    pub margin: f64,
}

impl Default for Trust {
    fn default() -> Self {
        Self { memory: 100.0, idle_memory: 500.0, sharpness: 2.0, feedback: 3.0, margin: 0.1 }
    }
}

/// How an agent becomes `DEGRADED` by failing, and how any demoted agent is tried again.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Probation {
    /// How unlikely a run of failures must be, as the logarithm of a likelihood ratio. Default: 6.
    #[schemars(range(min = 0.1))]
    pub surprise: f64,
    /// The trial tasks that it must then complete in a row. Default: 4.
    #[schemars(range(min = 1))]
    pub successes: u32,
    /// The tasks that go to others before its first trial. This doubles after a bad trial. Default: 20.
    #[schemars(range(min = 1))]
    pub first_interval: u32,
    /// Default: 80.
    #[schemars(range(min = 1))]
    pub max_interval: u32,
    /// The most trial tasks that it has at once. Default: 4.
    #[schemars(range(min = 1))]
    pub in_flight: usize,
}

impl Default for Probation {
    fn default() -> Self {
        Self { surprise: 6.0, successes: 4, first_interval: 20, max_interval: 80, in_flight: 4 }
    }
}

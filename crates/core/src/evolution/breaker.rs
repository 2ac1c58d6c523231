//! Whether the project is well enough to be changed with no person watching.

use casehive_spec::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::stats::{SURELY, interval};

/// With fewer ended cases than this there is no data, which is neither healthy nor ill.
const SAMPLES_MIN: u64 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Breaker {
    pub state: BreakerState,
    /// Why it last opened, unless it has closed since.
    pub reason: Option<String>,
    /// While it is open: since when health has held.
    pub healthy_since: Option<Time>,
    /// While it is half open: how many improvements have done no harm.
    pub harmless: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum BreakerState {
    #[default]
    Closed,
    Open,
    HalfOpen,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Ratio {
    pub good: u64,
    pub bad: u64,
}

impl Ratio {
    pub fn samples(self) -> u64 {
        self.good + self.bad
    }

    /// Where the share of good results surely lies.
    pub fn bounds(self) -> (f64, f64) {
        interval(self.good as f64, self.samples() as f64, SURELY)
    }
}

/// The latest hundred results, the latest first.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Recent {
    bad: u128,
    samples: u32,
}

impl Recent {
    const MOST: u32 = 100;

    pub fn push(&mut self, good: bool) {
        (self.bad, self.samples) =
            ((self.bad << 1 | u128::from(!good)) & ((1 << Self::MOST) - 1), Self::MOST.min(self.samples + 1));
    }

    pub fn ratio(self) -> Ratio {
        Ratio { good: self.samples.saturating_sub(self.bad.count_ones()).into(), bad: self.bad.count_ones().into() }
    }

    pub fn is_surely_ill(self, project: &Project) -> bool {
        self.ratio().bounds().1 < threshold(project)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Vital {
    /// As health reports it, so further back in a quiet project.
    pub assessed: Ratio,
    pub recent: Recent,
    /// Over `health.window`, and the one before that.
    pub windows: [Ratio; 2],
}

#[derive(Clone, Copy, Default)]
pub struct Vitals {
    pub result_score: Option<f64>,
    pub stability: Vital,
    pub execution: Vital,
}

pub(super) fn threshold(project: &Project) -> f64 {
    project.evolution.terms.health_threshold.unwrap_or(0.6)
}

impl Vitals {
    pub fn have_data(&self) -> bool {
        self.result_score.is_some() && self.stability.assessed.samples() >= SAMPLES_MIN
    }

    /// What is wrong, if anything is.
    fn illness(&self, project: &Project) -> Option<String> {
        let (least, fall) = (threshold(project), project.evolution.max_fall);
        let low = self.result_score.filter(|score| self.have_data() && *score < least);
        let of_area = |(area, Vital { assessed, recent, windows: [now, before] }): (&str, Vital)| match () {
            () if assessed.bounds().1 < least => Some(format!("{area} is surely under {least}")),
            () if recent.is_surely_ill(project) => {
                Some(format!("{area} is surely under {least} in the latest results"))
            }
            () => (now.bounds().1 < before.bounds().0 - fall).then(|| format!("{area} has surely fallen by {fall}")),
        };
        let mut areas = [("stability", self.stability), ("execution", self.execution)].into_iter();
        areas.find_map(of_area).or(low.map(|_| format!("resultScore is under {least}")))
    }
}

impl Breaker {
    /// How many harmless improvements close it.
    const TO_CLOSE: u32 = 2;

    pub(super) fn opened(reason: String) -> Self {
        Self { state: BreakerState::Open, reason: Some(reason), healthy_since: None, harmless: 0 }
    }

    #[must_use]
    pub fn after(&self, vitals: &Vitals, project: &Project, now: Time) -> Self {
        let healthy_since = vitals.have_data().then(|| self.healthy_since.unwrap_or(now));
        match (vitals.illness(project), self.state) {
            (Some(_), BreakerState::Open) => Self { healthy_since: None, ..self.clone() },
            (Some(reason), _) => Self::opened(reason),
            (None, BreakerState::Open)
                if healthy_since.is_some_and(|since| now.since(since) >= project.evolution.recovery.0) =>
            {
                Self { state: BreakerState::HalfOpen, healthy_since: None, ..self.clone() }
            }
            (None, BreakerState::Open) => Self { healthy_since, ..self.clone() },
            (None, BreakerState::HalfOpen) if self.harmless >= Self::TO_CLOSE => Self::default(),
            (None, _) => self.clone(),
        }
    }
}

//! How an agent stands towards a task.
#![deny(clippy::wildcard_enum_match_arm)]

use casehive_spec::{Dimension, Offer, Routing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Evidence;

/// What the engine knows of an agent at this moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Presence {
    /// Not if it is paused, or is remote and does not poll.
    pub available: bool,
    /// After a busy reply.
    pub resting: bool,
    /// Whether it can start a task now.
    pub free: bool,
    pub in_flight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Unavailable,
    /// From the task's domain: by its own word, or because it keeps declining that.
    Excluded {
        learned: bool,
    },
    Degraded,
    EpistemicallyWeak,
    BehavioralViolation,
    Ready,
}

/// From best to worst. A violation is the softest demotion: a slow agent may still be the best there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Health {
    Ready,
    BehavioralViolation,
    EpistemicallyWeak,
    Degraded,
}

/// How many of the latest observations were violated, by dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Violations {
    pub latency: u32,
    pub attestation_rate: u32,
}

impl Health {
    /// What it leaves of a score.
    pub(super) fn factor(self) -> f64 {
        match self {
            Self::Ready => 1.0,
            Self::BehavioralViolation => 0.6,
            Self::EpistemicallyWeak => 0.4,
            Self::Degraded => 0.2,
        }
    }
}

impl Status {
    /// None for an agent that is no candidate.
    pub fn health(self) -> Option<Health> {
        match self {
            Self::Unavailable | Self::Excluded { .. } => None,
            Self::Degraded => Some(Health::Degraded),
            Self::EpistemicallyWeak => Some(Health::EpistemicallyWeak),
            Self::BehavioralViolation => Some(Health::BehavioralViolation),
            Self::Ready => Some(Health::Ready),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unavailable => "UNAVAILABLE",
            Self::Excluded { .. } => "EXCLUDED",
            Self::Degraded => "DEGRADED",
            Self::EpistemicallyWeak => "EPISTEMICALLY_WEAK",
            Self::BehavioralViolation => "BEHAVIORAL_VIOLATION",
            Self::Ready => "READY",
        }
    }
}

pub(super) struct Probe<'a> {
    pub evidence: &'a Evidence,
    pub offer: Option<&'a Offer>,
    pub presence: Presence,
    pub domain: Option<&'a str>,
    pub tolerated: &'a [Dimension],
    pub settings: &'a Routing,
}

impl Probe<'_> {
    pub fn status(&self) -> Status {
        let declines =
            self.domain.and_then(|domain| self.evidence.declines.get(domain)).map_or(0, |(declines, _)| *declines);
        match () {
            () if self.offer.is_some_and(|offer| offer.excludes(self.domain)) => Status::Excluded { learned: false },
            () if !self.presence.available => Status::Unavailable,
            () if declines >= self.settings.declines_to_exclude => Status::Excluded { learned: true },
            () => self.status_if_taken(),
        }
    }

    /// Its status, given that it is to be a candidate.
    pub fn status_if_taken(&self) -> Status {
        let confidence = self.offer.and_then(|offer| offer.confidence(self.domain));
        match () {
            () if self.presence.resting || self.evidence.failing => Status::Degraded,
            () if confidence.is_some_and(|confidence| confidence < self.settings.weak_confidence) => {
                Status::EpistemicallyWeak
            }
            () if self.is_in_violation() => Status::BehavioralViolation,
            () => Status::Ready,
        }
    }

    pub fn is_in_violation(&self) -> bool {
        // With its hint taken away, an agent has no latency to keep to, whatever its evidence says.
        let slow = self.evidence.latency.broken && self.offer.and_then(Offer::latency_hint).is_some();
        let broken = [(Dimension::Latency, slow), (Dimension::AttestationRate, self.evidence.attestation.broken)];
        broken.iter().any(|(dimension, broken)| *broken && !self.tolerated.contains(dimension))
    }

    pub fn violations(&self) -> Violations {
        Violations {
            latency: self.evidence.latency.violations(),
            attestation_rate: self.evidence.attestation.violations(),
        }
    }
}

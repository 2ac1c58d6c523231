//! What is known of one agent at one capability.
//!
//! Its time is the number of that capability's tasks, so that a quiet project neither forgets nor explores faster than
//! a busy one.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_spec::{Name, Routing};
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::contract::Contract;
use super::{Ended, Finding, Observation, Subject, trust};
use crate::Time;

/// A run of failures is weighed against the agent having become this much less likely to succeed.
const COLLAPSE: f64 = 1.0 / 3.0;

/// The least and the most that an agent is expected to complete. A lucky streak must not make two failures a collapse.
const EXPECTED: (f64, f64) = (0.5, 0.93);

/// What an agent is credited with for each trial that it completed to end its probation.
const CREDIT_A_TRIAL: f64 = 2.0;

/// A slow agent's trials come no closer together than this, so that it stays under a fifth of the work.
const SLOW_INTERVAL_MIN: u32 = 6;

/// How many domains' declines are remembered.
const DOMAINS_MAX: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The fingerprint of the body that this is evidence of.
    pub(super) body: Name,
    /// The capability's clock when `successes` and `failures` were last faded.
    pub(super) clock: u64,
    successes: f64,
    failures: f64,
    /// The evidence so far that the agent has collapsed: a cumulative sum of log likelihood ratios.
    surprise: f64,
    pub(super) failing: bool,
    /// When `failing` last changed, in milliseconds. An attempt from before then says nothing of now.
    turned_at: i64,
    /// Attempts in a row, from since then, that completed.
    streak: u32,
    pub(super) observations: u64,
    pub(super) latency: Contract,
    pub(super) attestation: Contract,
    pub(super) trial: Retest,
    /// For each domain, its declines in a row.
    pub(super) declines: BTreeMap<String, (u32, Retest)>,
    pub(super) answers: Answers,
}

/// When a demoted agent is next tried.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Retest {
    last: u64,
    interval: u32,
}

impl Retest {
    pub fn is_due(self, clock: u64) -> bool {
        clock >= self.last + u64::from(self.interval)
    }

    /// How many tasks have gone to others since it last had one.
    pub fn idle(self, clock: u64) -> u64 {
        clock.saturating_sub(self.last)
    }

    fn given(&mut self, clock: u64) {
        self.last = clock;
    }

    fn lengthen(&mut self, settings: &Routing) {
        let probation = &settings.probation;
        self.interval = self.interval.saturating_mul(2).max(probation.first_interval).min(probation.max_interval);
    }
}

impl Evidence {
    /// Successes and failures, as they have faded by `clock`.
    pub(super) fn record(&self, clock: u64, settings: &Routing) -> (f64, f64) {
        let fade = (-(clock.saturating_sub(self.clock) as f64) / settings.trust.idle_memory).exp();
        (self.successes * fade, self.failures * fade)
    }

    pub(super) fn is_demoted(&self) -> bool {
        self.failing || self.latency.broken || self.attestation.broken
    }

    /// Evidence starts afresh when the agent's body changes.
    pub(super) fn note(&mut self, subject: &Subject, finding: &Finding, clock: u64, settings: &Routing) {
        if self.body != subject.body {
            *self = Self { body: subject.body.clone(), answers: std::mem::take(&mut self.answers), ..Self::default() };
        }
        self.answers.renew(subject);
        match finding {
            Finding::Given { domain } => {
                self.trial.given(clock);
                if let Some((_, retest)) = domain.as_ref().and_then(|domain| self.declines.get_mut(domain)) {
                    retest.given(clock);
                }
            }
            Finding::Spent(cost) => self.answers.spend(*cost),
            Finding::Ended(seen) => {
                self.answers.observe(seen, clock);
                self.observe(seen, subject.latency_hint, clock, settings);
            }
            Finding::Scored(scoring) => {
                self.answers.score(scoring, clock);
                match (scoring.has_worth, scoring.is_withdrawn) {
                    (true, _) => {}
                    (false, false) => self.credit(scoring.score, settings.trust.feedback, clock, settings),
                    (false, true) => self.retract(scoring.score, settings.trust.feedback),
                }
            }
        }
    }

    /// A score from 0 to 1, counted as `weight` results.
    fn credit(&mut self, score: f64, weight: f64, clock: u64, settings: &Routing) {
        let ((successes, failures), fade) = (self.record(clock, settings), (-weight / settings.trust.memory).exp());
        (self.successes, self.failures, self.clock) =
            (successes * fade + weight * score, failures * fade + weight * (1.0 - score), clock);
    }

    /// As far as it has not faded.
    fn retract(&mut self, score: f64, weight: f64) {
        self.successes = (self.successes - weight * score).max(0.0);
        self.failures = (self.failures - weight * (1.0 - score)).max(0.0);
    }

    fn observe(&mut self, seen: &Observation, hint: Option<Duration>, clock: u64, settings: &Routing) {
        let ended = if seen.has_worth && seen.ended == Ended::Unaccepted { Ended::Completed } else { seen.ended };
        let (completed, was_demoted) = (ended == Ended::Completed, self.is_demoted());
        self.observations += 1;
        self.clock_to(clock, settings);
        let slow = hint.map(|hint| seen.took.as_secs_f64() > hint.as_secs_f64() * settings.latency_factor);
        match slow {
            Some(slow) => self.latency.observe(slow, &settings.contracts),
            None => self.latency = Contract::default(),
        }
        if let Some(domain) = &seen.occasion.domain {
            self.observe_domain(domain, ended, clock, settings);
        }

        // With many attempts in flight, those from before a collapse or a recovery keep arriving after it.
        let stale = seen.at.millis() - (seen.took.as_millis() as i64) < self.turned_at;
        if self.failing || !stale {
            self.attestation.observe(!completed, &settings.contracts);
        }
        if stale {
            return;
        }
        self.streak = if completed { self.streak + 1 } else { 0 };
        self.watch_for_a_turn(completed, seen.at, settings);
        self.schedule_trial(was_demoted, completed && !(self.latency.broken && slow == Some(true)), clock, settings);
    }

    fn clock_to(&mut self, clock: u64, settings: &Routing) {
        self.credit(0.0, 0.0, clock, settings);
    }

    /// Fading alone is slow to notice that an agent has changed. So a run of failures that its record makes unlikely
    /// wipes the record and starts a probation, and a run of successes ends that with a clean one.
    fn watch_for_a_turn(&mut self, completed: bool, at: Time, settings: &Routing) {
        let expected = trust(self.successes, self.failures).clamp(EXPECTED.0, EXPECTED.1);
        self.credit(f64::from(completed), 1.0, self.clock, settings);
        let ratio = if completed { COLLAPSE } else { (1.0 - expected * COLLAPSE) / (1.0 - expected) };
        self.surprise = if self.failing { 0.0 } else { (self.surprise + ratio.ln()).max(0.0) };
        if self.surprise > settings.probation.surprise {
            (self.failing, self.turned_at, self.successes) = (true, at.millis(), 0.0);
        } else if self.failing && self.streak >= settings.probation.successes {
            (self.failing, self.turned_at) = (false, at.millis());
            (self.successes, self.failures) = (f64::from(self.streak) * CREDIT_A_TRIAL, 0.0);
            self.attestation.keep(self.streak);
            self.attestation.broken = false;
        }
    }

    /// Trials come further apart while they go badly, and closer while they go well.
    fn schedule_trial(&mut self, was_demoted: bool, went_well: bool, clock: u64, settings: &Routing) {
        if !was_demoted {
            self.trial = Retest { last: clock, interval: settings.probation.first_interval };
        } else if !went_well {
            self.trial.lengthen(settings);
        } else if self.latency.broken {
            self.trial.interval = SLOW_INTERVAL_MIN;
        } else {
            self.trial.interval = if self.failing { 1 } else { self.trial.interval / 2 };
        }
    }

    fn observe_domain(&mut self, domain: &str, ended: Ended, clock: u64, settings: &Routing) {
        match ended {
            Ended::Completed => drop(self.declines.remove(domain)),
            Ended::Declined => {
                if self.declines.len() >= DOMAINS_MAX && !self.declines.contains_key(domain) {
                    let stalest =
                        self.declines.iter().min_by_key(|(_, (_, trial))| trial.last).map(|(name, _)| name.clone());
                    self.declines.remove(&stalest.unwrap_or_default());
                }
                let (declines, trial) = self.declines.entry(domain.to_owned()).or_default();
                *declines += 1;
                trial.given(clock);
                if *declines >= settings.declines_to_exclude {
                    trial.lengthen(settings);
                }
            }
            Ended::Failed | Ended::Unaccepted => {}
        }
    }
}

//! One dimension's latest observations, compliant and violated alike, since it is their ratio that is judged.

use casehive_spec::Contracts;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Contract {
    /// A bit for each observation, the latest lowest, set where it was violated.
    bits: u64,
    observations: u32,
    pub broken: bool,
}

impl Contract {
    pub fn observe(&mut self, violated: bool, terms: &Contracts) {
        self.bits = self.bits << 1 | u64::from(violated);
        self.observations += 1;
        self.keep(terms.window.max(terms.min_observations));
        // A demoted agent is seldom tried, so its past would stay in the window long after it had mended.
        if self.broken && self.compliant_run() >= terms.min_observations {
            self.keep(terms.min_observations);
        }
        let ratio = f64::from(self.violations()) / f64::from(self.observations);
        self.broken = match self.broken {
            true => ratio > terms.ends_at.min(terms.begins_at),
            false => ratio >= terms.begins_at && self.observations >= terms.min_observations,
        };
    }

    /// Forgets all but the latest observations.
    pub fn keep(&mut self, latest: u32) {
        self.observations = self.observations.min(latest);
        self.bits &= u64::MAX.checked_shr(u64::BITS.saturating_sub(self.observations)).unwrap_or(0);
    }

    pub fn violations(&self) -> u32 {
        self.bits.count_ones()
    }

    pub fn observations(&self) -> u32 {
        self.observations
    }

    pub fn compliant_run(&self) -> u32 {
        self.bits.trailing_zeros().min(self.observations)
    }
}

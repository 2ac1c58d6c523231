//! Comparing two arms pair by pair, with a test that stays valid however often it is looked at.
//!
//! Failures come sooner or later than successes, so results are never counted as they arrive. A case is paired when it
//! enters, and pairs are counted in that order. If the arms are alike, a pair that differs is as likely to favour one as
//! the other; the evidence against that is a likelihood ratio, which by Ville's inequality ever reaches 1/α with a
//! chance of at most α.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CaseId, Time};

/// The shares of differing pairs that a real effect might win. The evidence is the mean over them.
const EFFECTS: [f64; 4] = [0.65, 0.8, 0.9, 0.97];
/// Only the latest are ever paired, so few are kept.
const UNPAIRED_MAX: usize = 32;
const CURVE_MAX: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    Trial,
    Control,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entrant {
    case: CaseId,
    arm: Arm,
    at: Time,
    score: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pairing {
    /// All of one arm, the latest last.
    unpaired: VecDeque<Entrant>,
    /// Each the trial's case and then the control's.
    uncounted: VecDeque<[Entrant; 2]>,
    pub pairs: u64,
    /// The counted scores of the trial's arm, and of the control's.
    pub sums: [f64; 2],
    pub wins: u64,
    pub losses: u64,
    /// The most evidence there has been that the trial's arm is better, and that it is worse.
    pub peaks: [f64; 2],
    /// Some of the values that `pairs` and `sums` have had.
    pub curve: Vec<(u64, [f64; 2])>,
}

impl Pairing {
    pub fn enter(&mut self, case: CaseId, arm: Arm, at: Time, score: Option<f64>) {
        let new = Entrant { case, arm, at, score };
        match self.unpaired.pop_back_if(|other| other.arm != arm) {
            Some(other) => self.uncounted.push_back(if arm == Arm::Trial { [new, other] } else { [other, new] }),
            None => self.unpaired.push_back(new),
        }
        self.unpaired.drain(..self.unpaired.len().saturating_sub(UNPAIRED_MAX));
        self.count();
    }

    pub fn score(&mut self, case: &CaseId, score: f64) {
        let mut all = self.uncounted.iter_mut().flatten().chain(&mut self.unpaired);
        if let Some(entrant) = all.find(|it| it.case == *case) {
            entrant.score.get_or_insert(score);
        }
        self.count();
    }

    /// The cases that have no result yet, and when each entered.
    pub fn awaited(&self) -> impl Iterator<Item = (&CaseId, Time)> {
        let all = self.uncounted.iter().flatten().chain(&self.unpaired);
        all.filter(|it| it.score.is_none()).map(|it| (&it.case, it.at))
    }

    fn count(&mut self) {
        while let Some((trial, control)) =
            self.uncounted.front().and_then(|[trial, control]| trial.score.zip(control.score))
        {
            self.uncounted.pop_front();
            self.pairs += 1;
            self.sums = [self.sums[0] + trial, self.sums[1] + control];
            self.wins += u64::from(trial > control);
            self.losses += u64::from(trial < control);
            self.peaks = [
                self.peaks[0].max(evidence(self.wins, self.losses)),
                self.peaks[1].max(evidence(self.losses, self.wins)),
            ];
            if self.pairs.is_multiple_of(self.pairs.div_ceil(CURVE_MAX as u64).next_power_of_two()) {
                self.curve.push((self.pairs, self.sums));
            }
            if self.curve.len() > CURVE_MAX {
                self.curve = self.curve.iter().skip(1).step_by(2).copied().collect();
            }
        }
    }
}

fn evidence(for_it: u64, against: u64) -> f64 {
    let ratio =
        |share: &f64| (for_it as f64 * (2.0 * share).ln() + against as f64 * (2.0 - 2.0 * share).ln()).min(700.0).exp();
    EFFECTS.iter().map(ratio).sum::<f64>() / EFFECTS.len() as f64
}

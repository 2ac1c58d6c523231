//! Comparing two arms pair by pair, with a test that stays valid however often it is looked at.
//!
//! Failures come sooner or later than successes, so results are never counted as they arrive. A case is paired when it
//! enters, and pairs are counted in that order. If the arms are alike, a pair that differs is as likely to favour one as
//! the other; the evidence against that is a likelihood ratio, which by Ville's inequality ever reaches 1/α with a
//! chance of at most α.
//!
//! Where cost counts, nearly every pair differs, and it matters by how much. The same ratio is then read as a bet on the
//! difference: each pair multiplies it by 1 + λ × the difference, which is the same as before for a difference of 1 or −1.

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

/// What a task cost, beside what a right answer to it is worth.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outlay {
    pub cost: f64,
    pub worth: f64,
}

/// What is known of the pairs in which cost counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Priced {
    pub pairs: u64,
    /// Of the trial's arm, and of the control's.
    pub costs: [f64; 2],
    /// What the trial's arm has saved, in right answers.
    pub saved: f64,
    /// For each of the effects, the logarithm of the evidence that the trial's arm is better, and that it is worse.
    bets: [[f64; EFFECTS.len()]; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entrant {
    case: CaseId,
    arm: Arm,
    at: Time,
    score: Option<f64>,
    #[serde(default)]
    outlay: Option<Outlay>,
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
    /// These are neither wins nor losses.
    #[serde(default)]
    pub priced: Priced,
    /// The most evidence there has been that the trial's arm is better, and that it is worse.
    pub peaks: [f64; 2],
    /// Some of the values that `pairs` and `sums` have had.
    pub curve: Vec<(u64, [f64; 2])>,
}

impl Pairing {
    pub fn enter(&mut self, case: CaseId, arm: Arm, at: Time) {
        self.pair(Entrant { case, arm, at, score: None, outlay: None });
    }

    pub fn enter_scored(&mut self, arm: Arm, at: Time, score: f64, outlay: Option<Outlay>) {
        self.pair(Entrant { case: CaseId::default(), arm, at, score: Some(score), outlay });
    }

    fn pair(&mut self, new: Entrant) {
        let arm = new.arm;
        match self.unpaired.pop_back_if(|other| other.arm != arm) {
            Some(other) => self.uncounted.push_back(if arm == Arm::Trial { [new, other] } else { [other, new] }),
            None => self.unpaired.push_back(new),
        }
        self.unpaired.drain(..self.unpaired.len().saturating_sub(UNPAIRED_MAX));
        self.count();
    }

    pub fn score(&mut self, case: &CaseId, score: f64, outlay: Option<Outlay>) {
        let mut all = self.uncounted.iter_mut().flatten().chain(&mut self.unpaired);
        if let Some(entrant) = all.find(|it| it.case == *case && it.score.is_none()) {
            (entrant.score, entrant.outlay) = (Some(score), outlay);
        }
        self.count();
    }

    /// The cases that have no result yet, and when each entered.
    pub fn awaited(&self) -> impl Iterator<Item = (&CaseId, Time)> {
        let all = self.uncounted.iter().flatten().chain(&self.unpaired);
        all.filter(|it| it.score.is_none()).map(|it| (&it.case, it.at))
    }

    fn count(&mut self) {
        while let Some(pair) = self.uncounted.pop_front_if(|pair| pair.iter().all(|it| it.score.is_some())) {
            let [trial, control] = pair.each_ref().map(|it| it.score.unwrap_or_default());
            self.pairs += 1;
            self.sums = [self.sums[0] + trial, self.sums[1] + control];
            if let [Some(one), Some(other)] = pair.map(|it| it.outlay) {
                self.priced.count(trial - control, [one, other]);
            } else {
                self.wins += u64::from(trial > control);
                self.losses += u64::from(trial < control);
            }
            self.peaks = [
                self.peaks[0].max(evidence(self.wins, self.losses, self.priced.bets[0])),
                self.peaks[1].max(evidence(self.losses, self.wins, self.priced.bets[1])),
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

impl Priced {
    fn count(&mut self, gain: f64, [trial, control]: [Outlay; 2]) {
        let saved = control.cost / control.worth - trial.cost / trial.worth;
        self.pairs += 1;
        self.costs = [self.costs[0] + trial.cost, self.costs[1] + control.cost];
        self.saved += saved;
        let difference = (gain + saved).clamp(-1.0, 1.0);
        for (bets, side) in self.bets.iter_mut().zip([difference, -difference]) {
            for (bet, share) in bets.iter_mut().zip(EFFECTS) {
                *bet += ((2.0 * share - 1.0) * side).ln_1p();
            }
        }
    }
}

fn evidence(for_it: u64, against: u64, bets: [f64; EFFECTS.len()]) -> f64 {
    let ratio = |(share, bet): (f64, f64)| {
        (for_it as f64 * (2.0 * share).ln() + against as f64 * (2.0 - 2.0 * share).ln() + bet).min(700.0).exp()
    };
    EFFECTS.into_iter().zip(bets).map(ratio).sum::<f64>() / EFFECTS.len() as f64
}

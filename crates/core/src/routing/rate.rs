//! Believing in a rate of success, and noticing that it has changed.

use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution};
use serde::{Deserialize, Serialize};

/// The change, in log odds, that is watched for: from 0.7 to 0.5, or from 0.9 to 0.8.
const SHIFT: f64 = 0.8;
/// The log likelihood ratio at which a change is believed. Chance reaches it once in some 50,000 results.
const ALARM: f64 = 9.0;
/// The results since a change were picked for being unusual, so they count as no more than this many.
const RUN_MAX: f32 = 40.0;

/// Good results, and bad ones.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally(pub f32, pub f32);

/// Where beliefs are drawn from. With none, each is its mean.
pub(super) type Chance<'a> = Option<&'a mut Xoshiro256PlusPlus>;

impl Tally {
    pub fn total(self) -> f32 {
        self.0 + self.1
    }

    /// A negative weight takes a result back, as far as it has not faded.
    pub fn add(&mut self, result: f64, weight: f64) {
        self.0 = (self.0 + (weight * result) as f32).max(0.0);
        self.1 = (self.1 + (weight * (1.0 - result)) as f32).max(0.0);
    }

    pub fn times(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    /// The rate, given these results and a `prior` that counts as `weight` more. A draw is narrower the greater `sharpness` is.
    pub fn belief(self, prior: f64, weight: f64, sharpness: f64, chance: &mut Chance) -> f64 {
        let good = weight * prior + f64::from(self.0);
        let bad = weight * (1.0 - prior) + f64::from(self.1);
        match (chance, Beta::new(sharpness * good, sharpness * bad)) {
            (Some(chance), Ok(belief)) => belief.sample(*chance),
            _ => good / (good + bad),
        }
    }
}

/// Page's cumulative sums for a fall and for a rise, each with the results since it was last zero.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Drift([(f32, Tally); 2]);

impl Drift {
    /// Gives the results since the rate changed, if it now seems to have.
    pub fn observe(&mut self, result: f64, expected: f64) -> Option<Tally> {
        for ((sum, run), shift) in self.0.iter_mut().zip([-SHIFT, SHIFT]) {
            let ratio = result * shift - (expected * shift.exp_m1()).ln_1p();
            *sum = (*sum + ratio as f32).max(0.0);
            run.add(result, 1.0);
            if *sum == 0.0 {
                *run = Tally::default();
            }
        }
        let (_, run) = self.0.iter().find(|(sum, _)| f64::from(*sum) > ALARM)?;
        Some(run.times((RUN_MAX / run.total()).min(1.0)))
    }
}

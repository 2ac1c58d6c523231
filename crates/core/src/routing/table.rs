//! One agent's answers on first tries, or on later ones: over all domains, and in each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rate::{Chance, Drift, Tally};

pub(super) const DOMAINS_MAX: usize = 256;

/// The record over all domains counts as this many results in each.
const OVERALL_WEIGHT: f64 = 12.0;
/// Domains are many, and exploring each as freely as the whole would cost more than it found.
const DOMAIN_SHARPNESS: f64 = 6.0;
/// The tasks over which results fade to a third. It is long, since `Drift` notices a sudden change.
const MEMORY: f32 = 20_000.0;
const FADE_EVERY: u64 = 250;
/// The answers over which a domain's cost is averaged, and the most that one may be out by.
const COST_MEMORY: f32 = 20.0;
const COST_STRAY: f32 = 3.0;
/// A cost is divided by its domain's dearness, so after many free answers one that is paid for would seem vast.
const DEARNESS_MIN: f32 = 0.1;

/// The two ways in which an answer is judged.
#[derive(Clone, Copy)]
pub(super) enum Test {
    /// At once, by the capability's schema and `accept`.
    Accepted,
    /// Afterwards, of some that were accepted.
    Scored,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Table {
    all: Results,
    domains: BTreeMap<String, Domain>,
    drifts: [Drift; 2],
    faded_at: u64,
}

/// For each test.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Results([Tally; 2]);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Domain {
    results: Results,
    /// What an answer costs here, over the agent's mean.
    dearness: f32,
    clock: u64,
}

/// A rate, and how many results it counts as.
#[derive(Clone, Copy)]
pub(super) struct Prior(pub f64, pub f64);

impl Prior {
    /// Hopeful, so that an agent is tried before it is given up.
    pub const UNTRIED: Self = Self(0.75, 2.0);
}

impl Results {
    pub fn of(self, test: Test) -> Tally {
        self.0[test as usize]
    }

    /// `presumed` is the share of the answers with no score that count as right.
    fn presuming(self, test: Test, presumed: f32) -> Tally {
        let Self([accepted, scored]) = self;
        match test {
            Test::Accepted => accepted,
            Test::Scored => Tally(scored.0 + presumed * (accepted.0 - scored.total()).max(0.0), scored.1),
        }
    }

    fn fade(&mut self, factor: f32) {
        self.0 = self.0.map(|tally| tally.times(factor));
    }
}

impl Table {
    pub fn all(&self) -> Results {
        self.all
    }

    /// Each with how many answers it has had.
    pub fn domains(&self) -> impl Iterator<Item = (&str, f32)> {
        self.domains.iter().map(|(name, it)| (&**name, it.results.of(Test::Accepted).total()))
    }

    /// The chance that an answer passes a test.
    pub fn belief(&self, test: Test, domain: Option<&str>, prior: Prior, presumed: f32, chance: &mut Chance) -> f64 {
        let overall = self.all.presuming(test, presumed).belief(prior.0, prior.1, 1.0, chance);
        let Some(domain) = domain else { return overall };
        let here = self.domains.get(domain).map(|it| it.results).unwrap_or_default();
        here.presuming(test, presumed).belief(overall, OVERALL_WEIGHT, DOMAIN_SHARPNESS, chance)
    }

    pub fn dearness(&self, domain: Option<&str>) -> f64 {
        domain.and_then(|domain| self.domains.get(domain)).map_or(1.0, |it| it.dearness.into())
    }

    /// If the agent turns out to have changed, all that came before is forgotten.
    pub fn count(&mut self, test: Test, result: f64, domain: Option<&str>, clock: u64) {
        let expected = self.belief(test, domain, Prior::UNTRIED, 0.0, &mut None);
        match self.drifts[test as usize].observe(result, expected) {
            None => self.add(test, result, 1.0, domain, clock),
            Some(since) => {
                *self = Self { faded_at: clock, ..Self::default() };
                self.all.0[test as usize] = since;
            }
        }
    }

    pub fn add(&mut self, test: Test, result: f64, weight: f64, domain: Option<&str>, clock: u64) {
        self.fade(clock);
        self.all.0[test as usize].add(result, weight);
        if let Some(domain) = domain {
            self.domain(domain, clock).results.0[test as usize].add(result, weight);
        }
    }

    /// A new price shows in every domain at once, and must not stay with those that met it first. So none moves far.
    pub fn note_dearness(&mut self, domain: &str, dearness: f64) {
        let Some(it) = self.domains.get_mut(domain) else { return };
        let seen = (dearness as f32).max(it.dearness / COST_STRAY).min(it.dearness * COST_STRAY);
        it.dearness += (seen - it.dearness) / (it.results.of(Test::Accepted).total() + 1.0).min(COST_MEMORY);
        it.dearness = it.dearness.max(DEARNESS_MIN);
    }

    /// The one that makes room is that with the fewest results for the time since its last.
    fn domain(&mut self, name: &str, clock: u64) -> &mut Domain {
        if self.domains.len() >= DOMAINS_MAX && !self.domains.contains_key(name) {
            let usage =
                |it: &Domain| it.results.of(Test::Accepted).total() / (1 + clock.saturating_sub(it.clock)) as f32;
            let least = self.domains.iter().min_by(|one, other| usage(one.1).total_cmp(&usage(other.1)));
            self.domains.remove(&least.map(|(name, _)| name.clone()).unwrap_or_default());
        }
        let new = Domain { results: Results::default(), dearness: 1.0, clock };
        let domain = self.domains.entry(name.to_owned()).or_insert(new);
        domain.clock = clock;
        domain
    }

    fn fade(&mut self, clock: u64) {
        let tasks = clock.saturating_sub(self.faded_at);
        if tasks >= FADE_EVERY {
            let factor = (-(tasks as f32) / MEMORY).exp();
            self.all.fade(factor);
            self.domains.values_mut().for_each(|it| it.results.fade(factor));
            self.faded_at = clock;
        }
    }
}

//! Seeded trials before the real judge, and seeded days before the real breaker. The benchmark shares this.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use casehive_core::evolution::{
    Arm, Breaker, BreakerState, EvaluationReport, Outlay, Ratio, Trial, TrialCommand, TrialTerms, Verdict, Vital,
    Vitals,
};
use casehive_core::stats::sign_test;
use casehive_core::{CaseId, Effects, Stream, Time, Turn};
use casehive_spec::Project;

/// A case starts every second. These are the mean seconds that a success and a failure take.
pub const FAILURES_FASTER: [f64; 2] = [10.0, 1.0];
pub const FAILURES_SLOWER: [f64; 2] = [1.0, 10.0];

/// With the default settings. Gives the verdict, and how many cases had been given the patch by then.
pub fn trial(seed: u64, [control, patched]: [f64; 2], [success, failure]: [f64; 2]) -> (Verdict, u64) {
    let (mut chance, mut trial, mut ends) = (fastrand::Rng::with_seed(seed), Trial::default(), BTreeMap::new());
    let terms = TrialTerms::new("imp-1".into(), &Default::default());
    let mut tell = |at: i64, command| {
        let mut effects = Effects::new(Default::default());
        Trial::decide(&mut Turn::new(&mut trial, &mut effects, Time::from_millis(at)), command, &()).unwrap();
        effects.outbox.first().and_then(|_| trial.report()).map(|report| (report.verdict.unwrap(), report.trial.cases))
    };
    tell(0, TrialCommand::Begin(terms.clone()));
    let next = |n: i64| {
        let (now, case) = (n * 1000, CaseId::from(&*n.to_string()));
        let verdict =
            ends.extract_if(..=(now, n), |_, _| true).fold(None, |verdict, ((at, _), end)| verdict.or(tell(at, end)));
        let (arm, rate) = if chance.f64() < terms.share { (Arm::Trial, patched) } else { (Arm::Control, control) };
        let good = chance.f64() < rate;
        let took = -(1.0 - chance.f64()).ln() * if good { success } else { failure };
        ends.insert(
            (now + (took * 1000.0) as i64, n),
            TrialCommand::End { case: case.clone(), score: f64::from(good), broke: !good, outlay: None },
        );
        verdict.or(tell(now, TrialCommand::Enter { case, arm }))
    };
    (1..).find_map(next).unwrap()
}

/// The share of trials that were judged better, the share judged worse, and the median of their cases.
pub fn trials(count: u64, rates: [f64; 2], delays: [f64; 2]) -> (f64, f64, u64) {
    let mut all: Vec<_> = (0..count).map(|seed| trial(seed, rates, delays)).collect();
    all.sort_by_key(|(_, cases)| *cases);
    let share = |verdicts: &[Verdict]| all.iter().filter(|it| verdicts.contains(&it.0)).count() as f64 / count as f64;
    (share(&[Verdict::Better]), share(&[Verdict::Worse, Verdict::LessStable]), all[all.len() / 2].1)
}

/// What becomes of a patch to a model that is judged by scores.
#[derive(PartialEq)]
pub enum Fate {
    Stopped,
    Dropped,
    Kept,
}

/// It is evaluated on so many inputs, and tried if it passes. Each answer is right by its own chance.
pub fn fate(seed: u64, [present, patched]: [f64; 2], inputs: usize) -> Fate {
    let mut chance = fastrand::Rng::with_seed(seed);
    let mut scores = |rate: f64| (0..inputs).map(|_| f64::from(chance.f64() < rate)).collect::<Vec<_>>();
    let needs_gain = EvaluationReport::needs_gain(scores(present).iter().filter(|score| **score == 0.0).count());
    if !EvaluationReport::of(&scores(patched), &scores(present), 0.0, needs_gain).passed {
        return Fate::Stopped;
    }
    if scored_trial(&mut chance, [present, patched], None) == Verdict::Better { Fate::Kept } else { Fate::Dropped }
}

/// `prices` are the two arms' mean costs, as shares of `worth`. Each cost is up to half more or less than its mean.
pub fn scored_trial(chance: &mut fastrand::Rng, rates: [f64; 2], prices: Option<[f64; 2]>) -> Verdict {
    let (mut trial, terms) = (Trial::default(), TrialTerms::new("imp-1".into(), &Default::default()));
    let mut tell = |command| {
        Trial::decide(&mut Turn::new(&mut trial, &mut Effects::new(Default::default()), Time::EPOCH), command, &())
            .unwrap();
        trial.report().unwrap().verdict
    };
    tell(TrialCommand::Begin(TrialTerms { metric: Some("feedback".into()), ..terms.clone() }));
    let next = |()| {
        let (arm, side) = if chance.f64() < terms.share { (Arm::Trial, 1) } else { (Arm::Control, 0) };
        let outlay = prices.map(|prices| Outlay { cost: prices[side] * (0.5 + chance.f64()), worth: 1.0 });
        tell(TrialCommand::Score { arm, score: f64::from(chance.f64() < rates[side]), outlay })
    };
    std::iter::repeat(()).find_map(next).unwrap()
}

/// The share of patches that are kept where cost counts.
pub fn kept_at(count: u64, rates: [f64; 2], prices: [f64; 2]) -> f64 {
    let is_kept =
        |seed: &u64| scored_trial(&mut fastrand::Rng::with_seed(*seed), rates, Some(prices)) == Verdict::Better;
    (0..count).filter(is_kept).count() as f64 / count as f64
}

/// The shares of patches that are stopped before any live case, and that are kept.
pub fn fates(count: u64, rates: [f64; 2], inputs: usize) -> [f64; 2] {
    let all: Vec<_> = (0..count).map(|seed| fate(seed, rates, inputs)).collect();
    [Fate::Stopped, Fate::Kept].map(|fate| all.iter().filter(|it| **it == fate).count() as f64 / count as f64)
}

/// The share of runs in which `casehive test --variant` would call two equal variants different.
pub fn false_differences(runs: u64, rate: f64, rows: usize) -> f64 {
    let differs = |seed: &u64| {
        let mut chance = fastrand::Rng::with_seed(*seed);
        let pairs: Vec<_> = (0..rows).map(|_| (chance.f64() < rate).cmp(&(chance.f64() < rate))).collect();
        let count = |order| pairs.iter().filter(|it| **it == order).count();
        sign_test(count(Ordering::Greater), count(Ordering::Less)) <= 0.05
    };
    (0..runs).filter(differs).count() as f64 / runs as f64
}

/// A project whose every case has one attempt. The breaker looks after each.
#[derive(Default)]
pub struct Patient {
    /// Each case's time, and how many had failed by its end.
    cases: Vec<(Time, u64)>,
    vital: Vital,
    project: Project,
    pub breaker: Breaker,
}

impl Patient {
    pub fn case(&mut self, at: Time, good: bool) -> BreakerState {
        self.cases.push((at, self.cases.last().map_or(0, |it| it.1) + u64::from(!good)));
        let window = self.project.health.window.0;
        let first = |since: Time| self.cases.partition_point(|(at, _)| *at < since);
        let failed = |cases: usize| cases.checked_sub(1).map_or(0, |last| self.cases[last].1);
        let ratio = |from: usize, to: usize| Ratio {
            good: (to - from) as u64 - (failed(to) - failed(from)),
            bad: failed(to) - failed(from),
        };
        let (edge, all) = (first(at - window), self.cases.len());
        self.vital.windows = [ratio(edge, all), ratio(first(at - window - window), edge)];
        self.vital.assessed = ratio(edge.min(all.saturating_sub(30)), all);
        self.vital.recent.push(good);
        // Safety and performance are whole, and the other two go with the cases.
        let score = (2.0 + 2.0 * self.vital.assessed.good as f64 / self.vital.assessed.samples() as f64) / 4.0;
        let vitals = Vitals { result_score: Some(score), stability: self.vital, execution: self.vital };
        self.breaker = self.breaker.after(&vitals, &self.project, at);
        self.breaker.state
    }
}

/// The share of days on which the breaker opens, for a project in which nine cases in ten complete.
pub fn false_trips(days: u64, cases_a_day: u64) -> f64 {
    let (mut chance, mut patient) = (fastrand::Rng::with_seed(cases_a_day), Patient::default());
    let trips = |day: &u64| {
        patient.breaker = Breaker::default();
        let at = |n: u64| Time::EPOCH + Duration::from_millis((day * cases_a_day + n) * 86_400_000 / cases_a_day);
        (0..cases_a_day).filter(|n| patient.case(at(*n), chance.f64() < 0.9) == BreakerState::Open).count() > 0
    };
    (0..days).filter(trips).count() as f64 / days as f64
}

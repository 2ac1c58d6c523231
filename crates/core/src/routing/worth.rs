//! What each agent's try at a task is expected to gain: the worth of a right answer times its chance, less the cost.
//!
//! Where a try that goes wrong leads to another, that one counts too. Two agents are as likely to find the answer between
//! them in either order, so the order that costs least can be told from their own chances and costs. The best chain of
//! tries is then looked for in that order alone.

use casehive_spec::{Agent, Binding, Reaction};

use super::answers::Answers;
use super::rate::Chance;
use super::table::{Prior, Test};

/// An agent's chance on first tries counts as this many results on later ones.
const FIRST_TRY_WEIGHT: f64 = 4.0;
/// An unknown cost is taken to be the dearest known, and at least this share of `worth`.
const UNKNOWN_COST_MIN: f64 = 0.1;
/// Up to the first of these shares of right scores, people are taken to report only mistakes; from the second, a fair sample.
const PRAISE: (f32, f32) = (0.3, 0.4);
/// Less than this is what rounding leaves of a score that was taken back.
const TRACE: f32 = 0.01;

/// What the router expects of a candidate, for a capability that has a `worth`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Appraisal {
    /// The worth less the cost, of this try and of those that would follow it. It is drawn at random from what the evidence allows.
    pub gain: f64,
    /// That this try gives a right answer.
    pub chance: f64,
    /// Of this try's answer. None if it is unknown.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Rival<'a> {
    pub agent: &'a Agent,
    pub answers: &'a Answers,
    /// The chance that it answers at all.
    pub reliability: f64,
    /// What its health leaves of an answer's worth.
    pub standing: f64,
}

/// What is expected of one try.
#[derive(Clone, Copy)]
pub(super) struct Prospect {
    pub right: f64,
    /// The chance that it ends in a way that leads to another try.
    pub setback: f64,
    pub cost: f64,
}

/// What all of a capability's agents show of how its answers are judged.
#[derive(Clone, Copy)]
pub(super) struct Judging {
    /// For each test, whether any answer has failed it.
    is_strict: [bool; 2],
    /// How far an answer with no score counts as right. A team that seldom scores one so is reporting only mistakes.
    presumed: f32,
    dearest: f64,
}

pub(super) struct Contest<'a> {
    pub rivals: &'a [Rival<'a>],
    pub judging: Judging,
    pub worth: f64,
    pub domain: Option<&'a str>,
    pub is_retry: bool,
    /// This one included.
    pub tries: usize,
}

/// How many agents a binding's task can be given to.
pub(super) fn tries_of(binding: &Binding) -> usize {
    let policy = &binding.outcome_policy;
    if policy.on_failure == Reaction::Fault { 1 } else { policy.max_reroute_attempts as usize }
}

impl Judging {
    pub fn of<'a>(agents: impl Iterator<Item = (&'a Agent, &'a Answers)>) -> Self {
        let (mut wrong, mut praised, mut dearest, mut is_judged) = ([0.0; 2], 0.0, 0.0_f64, false);
        for (agent, answers) in agents {
            for results in [false, true].map(|is_retry| answers.table(is_retry).all()) {
                wrong = [wrong[0] + results.of(Test::Accepted).1, wrong[1] + results.of(Test::Scored).1];
                praised += results.of(Test::Scored).0;
            }
            dearest = dearest.max(answers.cost(agent, None, false).unwrap_or_default());
            is_judged |= answers.is_judged;
        }
        let praise = praised / (praised + wrong[1]).max(TRACE);
        let presumed = if is_judged { 0.0 } else { ((PRAISE.1 - praise) / (PRAISE.1 - PRAISE.0)).clamp(0.0, 1.0) };
        Self { is_strict: wrong.map(|wrong| wrong > TRACE), presumed, dearest }
    }

    /// The chance of passing a test, on a first try and on a later one.
    fn passes(self, answers: &Answers, test: Test, domain: Option<&str>, chance: &mut Chance) -> [f64; 2] {
        if !self.is_strict[test as usize] {
            return [1.0; 2];
        }
        let first = answers.table(false).belief(test, domain, Prior::UNTRIED, self.presumed, chance);
        [first, answers.table(true).belief(test, domain, Prior(first, FIRST_TRY_WEIGHT), self.presumed, chance)]
    }

    /// That an answer to a first try is right.
    pub fn chance(self, answers: &Answers, domain: Option<&str>) -> f64 {
        [Test::Accepted, Test::Scored].map(|test| self.passes(answers, test, domain, &mut None)[0]).iter().product()
    }
}

impl Contest<'_> {
    pub fn appraise(&self, mut chance: Chance) -> Vec<Appraisal> {
        let appraisal = |(rival, gain): (&Rival, f64)| Appraisal {
            gain,
            chance: self.prospects(rival, &mut None)[0].right,
            cost: rival.answers.cost(rival.agent, self.domain, self.is_retry),
        };
        self.rivals.iter().zip(self.gains(&mut chance)).map(appraisal).collect()
    }

    /// If it has this try, and if it has a later one.
    pub fn prospects(&self, rival: &Rival, chance: &mut Chance) -> [Prospect; 2] {
        let accepted = self.judging.passes(rival.answers, Test::Accepted, self.domain, chance);
        let scored = self.judging.passes(rival.answers, Test::Scored, self.domain, chance);
        let unknown = self.judging.dearest.max(UNKNOWN_COST_MIN * self.worth);
        [self.is_retry, true].map(|is_retry| {
            let done = rival.reliability * accepted[usize::from(is_retry)];
            let cost = rival.answers.cost(rival.agent, self.domain, is_retry).unwrap_or(unknown);
            Prospect {
                right: done * scored[usize::from(is_retry)],
                setback: 1.0 - done,
                cost: rival.reliability * cost,
            }
        })
    }

    /// For each rival, what the task is expected to gain if that one has it now.
    pub fn gains(&self, chance: &mut Chance) -> Vec<f64> {
        let step = |rival: &Rival, it: Prospect| Step {
            gain: rival.standing * self.worth * it.right - it.cost,
            setback: it.setback,
        };
        let steps = self.rivals.iter().map(|rival| self.prospects(rival, chance).map(|it| step(rival, it)));
        let tries = self.tries.clamp(1, self.rivals.len().max(1));
        if tries == 1 {
            return steps.map(|[now, _]| now.gain).collect();
        }
        let mut order: Vec<_> = steps.enumerate().collect();
        order.sort_by(|(_, [one, _]), (_, [other, _])| other.index().total_cmp(&one.index()));

        // For each place, the best that the tries left can do with the agents from there on. Every try is made.
        let mut rest = vec![0.0; order.len() + 1];
        for left in 1..tries {
            let mut longer = vec![f64::MIN; order.len() + 1];
            for (place, (_, [_, later])) in order.iter().enumerate().take(order.len() + 1 - left).rev() {
                longer[place] = longer[place + 1].max(later.before(rest[place + 1]));
            }
            rest = longer;
        }
        let mut gains = vec![0.0; order.len()];
        for (place, (rival, [now, _])) in order.iter().enumerate() {
            gains[*rival] = if place + tries <= order.len() {
                now.before(rest[place + 1])
            } else {
                // Too few come after it, so it would be followed by one that had better have gone before it.
                let (ahead, [first, _]) = order[place - 1];
                gains[ahead] - (first.before(now.gain) - now.before(first.gain))
            };
        }
        gains
    }
}

#[derive(Clone, Copy)]
struct Step {
    gain: f64,
    setback: f64,
}

impl Step {
    /// Of two tries, that with the higher index should come first.
    fn index(self) -> f64 {
        self.gain / (1.0 - self.setback).max(f64::EPSILON)
    }

    fn before(self, rest: f64) -> f64 {
        self.gain + self.setback * rest
    }
}

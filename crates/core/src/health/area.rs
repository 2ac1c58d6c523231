//! The sensors: from counts to a score.

use std::sync::Arc;

use casehive_spec::{Name, Project, areas};

use super::Counts;
use crate::stats::{LIKELY, interval};

/// One dimension of a tenant's health.
pub trait CapabilityArea: Send + Sync {
    /// Its name in reports and settings. An area with the id of another takes that one's place.
    fn id(&self) -> &str;

    /// How much it counts in the composite, unless `health.weights` says otherwise.
    fn weight(&self) -> f64;

    /// None if there is no data. It is called whenever health is read, so it should be quick.
    fn assess(&self, counts: &Counts) -> Option<Measure>;

    /// Whether it counts in `resultScore`, which the breaker goes by.
    fn measures_results(&self) -> bool {
        false
    }

    /// Whether good and bad counts from outside may be posted to it.
    fn takes_observations(&self) -> bool {
        false
    }

    /// Whether reports leave it out until it has data.
    #[doc(hidden)]
    fn waits_for_data(&self) -> bool {
        false
    }

    /// What to do to give it data, as an instruction.
    fn remedy(&self) -> String {
        format!("post good and bad counts to /api/v1/areas/{}/observations", self.id())
    }
}

/// What an area makes of its data.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub(super) score: f64,
    pub(super) samples: u64,
    pub(super) interval: Option<(f64, f64)>,
}

impl Measure {
    /// A score from 0 to 1, and how many observations it rests on.
    pub fn new(score: f64, samples: u64) -> Option<Self> {
        (samples > 0 && !score.is_nan()).then(|| Self { score: score.clamp(0.0, 1.0), samples, interval: None })
    }

    /// The share of good results, with its interval.
    pub fn ratio(good: u64, bad: u64) -> Option<Self> {
        Self::share(good as f64, bad as f64)
    }

    fn share(good: f64, bad: f64) -> Option<Self> {
        let interval = Some(interval(good, good + bad, LIKELY));
        Self::new(good / (good + bad), (good + bad).round() as u64).map(|measure| Self { interval, ..measure })
    }
}

/// The score of an area that has no data, and of one whose data is only an absence of activity.
pub(super) const NEUTRAL: f64 = 0.5;

#[derive(Clone, Copy)]
enum Rule {
    Ratio,
    /// The mean of scores.
    Scores,
    Violations,
    /// From neutral up to 1 at this many events.
    Activity(u64),
    /// From neutral up to 1 with the share of good results.
    Bonus,
}

struct Sensor {
    id: Name,
    weight: f64,
    rule: Rule,
    results: bool,
    remedy: Option<&'static str>,
}

const RUN: &str = "run cases to their end, as `casehive run` does";

#[rustfmt::skip]
const BUILT_IN: [(&str, f64, Rule, bool, &str); 11] = [
    (areas::STABILITY, 0.15, Rule::Ratio, true, RUN),
    (areas::EXECUTION, 0.10, Rule::Ratio, true, "run cases in which agents do tasks"),
    (areas::SAFETY, 0.12, Rule::Violations, true, RUN),
    (areas::PERFORMANCE, 0.12, Rule::Ratio, true, "run cases that complete"),
    (areas::INTEGRATION, 0.08, Rule::Ratio, true, "run cases that use a `subCase`, a `group` or an agent with `do`"),
    (areas::COORDINATION, 0.08, Rule::Ratio, true, "run cases with a binding whose `group` is a swarm, a mesh or many"),
    (areas::PERCEPTION, 0.09, Rule::Activity(20), false, "send signals (`casehive case signal`) or CloudEvents"),
    (areas::AUTONOMY, 0.08, Rule::Activity(10), false, "have improvements proposed (`casehive improve propose`)"),
    (areas::REASONING, 0.10, Rule::Ratio, false, RUN),
    (areas::MEMORY, 0.08, Rule::Bonus, false, "add `cbr` with `features` to a definition, and run cases of it"),
    (areas::QUALITY, 0.20, Rule::Scores, true, "score cases (`casehive case feedback`), or give a definition a `judge`"),
];

impl CapabilityArea for Sensor {
    fn id(&self) -> &str {
        &self.id
    }

    fn weight(&self) -> f64 {
        self.weight
    }

    fn assess(&self, counts: &Counts) -> Option<Measure> {
        let (good, bad) = (counts.good(&self.id), counts.bad(&self.id));
        let above_neutral = |share: f64| Measure::new(NEUTRAL + (1.0 - NEUTRAL) * share, good + bad);
        match self.rule {
            Rule::Ratio | Rule::Scores => Measure::share(counts.amounts(&self.id).0, counts.amounts(&self.id).1),
            // Its good results are the cases that ended. A violation with no case is still data.
            Rule::Violations if good + bad == 0 => None,
            Rule::Violations => Some(Measure { score: 1.0 / (1.0 + bad as f64), samples: good, interval: None }),
            Rule::Activity(full) => above_neutral(good as f64 / full as f64),
            Rule::Bonus => above_neutral(good as f64 / (good + bad) as f64),
        }
    }

    fn measures_results(&self) -> bool {
        self.results
    }

    fn takes_observations(&self) -> bool {
        matches!(self.rule, Rule::Ratio)
    }

    fn waits_for_data(&self) -> bool {
        matches!(self.rule, Rule::Scores)
    }

    fn remedy(&self) -> String {
        let observe = || format!("post counts with `casehive observe {} --good N --bad N`", self.id);
        self.remedy.map_or_else(observe, Into::into)
    }
}

/// The built-in areas, those that the project declares, and those that a program supplies.
pub fn areas_of(project: &Project, supplied: &[Arc<dyn CapabilityArea>]) -> Vec<Arc<dyn CapabilityArea>> {
    let built_in = BUILT_IN.map(|(id, weight, rule, results, remedy)| Sensor {
        id: id.into(),
        weight,
        rule,
        results,
        remedy: Some(remedy),
    });
    let declared = project.health.areas.iter().map(|area| {
        let weight = area.weight.map_or(0.1, |weight| weight.0);
        Sensor { id: area.id.clone(), weight, rule: Rule::Ratio, results: false, remedy: None }
    });
    // A project may have had a `quality` of its own before there was one built in.
    let built_in = built_in.into_iter().filter(|it| project.health.areas.iter().all(|own| own.id != it.id));
    let mut all: Vec<Arc<dyn CapabilityArea>> = built_in.chain(declared).map(|it| Arc::new(it) as _).collect();
    for area in supplied.iter().cloned() {
        match all.iter_mut().find(|other| other.id() == area.id()) {
            Some(other) => *other = area,
            None => all.push(area),
        }
    }
    all
}

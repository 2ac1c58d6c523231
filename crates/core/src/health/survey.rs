//! Assessing every area, each over a window long enough to say something, and weighing them into one score.

use std::sync::Arc;
use std::time::Duration;

use casehive_spec::{Interval, Name, Project, areas};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::area::NEUTRAL;
use super::{Blame, CapabilityArea, Counts, Measure};
use crate::stats::rounded;

const BLAMED_MAX: usize = 5;

/// How much longer each window is than the last, while some area has too few samples.
const STRETCH: f64 = 1.5;

/// How a tenant, or one of its definitions, is doing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Health")]
pub struct HealthReport {
    /// The weighted mean of the areas that are not absent. Null if all are, which is neither healthy nor zero.
    pub score: Option<f64>,
    /// The plain mean of those among them that measure results.
    pub result_score: Option<f64>,
    pub window: Interval,
    pub definition: Option<String>,
    pub areas: Vec<Assessment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub id: Name,
    /// 0.5 if it is absent.
    pub score: f64,
    pub position: Position,
    pub samples: u64,
    /// Where the true ratio lies, with 95% confidence. Null if the score is no ratio.
    pub interval: Option<[f64; 2]>,
    pub weight: f64,
    pub measures_results: bool,
    /// Longer than the report's if that held too few samples.
    pub window: Interval,
    pub blame: Vec<Blame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Position {
    Absent,
    Behind,
    AtParity,
    Ahead,
}

impl HealthReport {
    pub fn area(&self, id: &str) -> Option<&Assessment> {
        self.areas.iter().find(|area| &*area.id == id)
    }
}

impl Assessment {
    pub fn measured(&self) -> Option<f64> {
        (self.position != Position::Absent).then_some(self.score)
    }
}

/// A reading under way. Its caller gives it the counters of each window that it [`wants`](Self::wants), less the last.
pub struct Survey<'a> {
    project: &'a Project,
    areas: &'a [Arc<dyn CapabilityArea>],
    counts: Counts,
    first: Duration,
    longest: Duration,
    /// The window that `counts` covers.
    read: Duration,
    /// For each area, its assessment over the shortest window that held enough.
    settled: Vec<Option<Assessment>>,
}

impl<'a> Survey<'a> {
    /// A window that was asked for is not stretched.
    pub fn new(
        project: &'a Project,
        areas: &'a [Arc<dyn CapabilityArea>],
        counts: Counts,
        window: Option<Interval>,
    ) -> Self {
        let (first, longest) =
            (window.unwrap_or(project.health.window).0, window.unwrap_or(project.health.max_window).0);
        Self { project, areas, counts, first, longest, read: Duration::ZERO, settled: vec![None; areas.len()] }
    }

    pub fn wants(&self) -> Option<Duration> {
        if self.read < self.first {
            return Some(self.first);
        }
        // In a busy project an area with no data at all has stopped, and its past is not looked for.
        let quiet = self.settled.iter().all(Option::is_none);
        let is_short = |(area, settled): (&Arc<dyn CapabilityArea>, &Option<Assessment>)| {
            let counts_results = area.measures_results() || area.takes_observations();
            settled.is_none() && counts_results && (quiet || area.assess(&self.counts).is_some())
        };
        let goes_on = self.read < self.longest && self.areas.iter().zip(&self.settled).any(is_short);
        goes_on.then(|| Duration::from_secs((self.read.as_secs_f64() * STRETCH).ceil() as u64).min(self.longest))
    }

    pub fn take(&mut self, window: Duration, counters: &[(String, f64)]) {
        self.counts.add(counters);
        self.read = window;
        for index in 0..self.areas.len() {
            if self.settled[index].is_none() {
                let area = &*self.areas[index];
                let enough = self.project.min_samples(area.id()).max(self.project.health.min_samples.unwrap_or(0));
                self.settled[index] = Some(self.assess(area)).filter(|it| it.samples >= enough);
            }
        }
    }

    fn assess(&self, area: &dyn CapabilityArea) -> Assessment {
        let (settings, measure) = (&self.project.health, area.assess(&self.counts));
        let position = match measure.map(|measure| rounded(measure.score, 6)) {
            None => Position::Absent,
            Some(score) if score < settings.behind_under => Position::Behind,
            Some(score) if score < settings.ahead_from => Position::AtParity,
            Some(_) => Position::Ahead,
        };
        let Measure { score, samples, interval } =
            measure.unwrap_or(Measure { score: NEUTRAL, samples: 0, interval: None });
        // A recall that finds nothing is nobody's fault.
        let blamed = if area.id() == areas::MEMORY { 0 } else { BLAMED_MAX };
        Assessment {
            id: area.id().into(),
            score: rounded(score, 6),
            position,
            samples,
            interval: interval.map(|(low, high)| [rounded(low, 6), rounded(high, 6)]),
            weight: settings.weights.get(area.id()).map_or(area.weight(), |weight| weight.0),
            measures_results: area.measures_results(),
            window: Interval(self.read),
            blame: self.counts.blame(area.id()).into_iter().take(blamed).collect(),
        }
    }

    pub fn report(self) -> HealthReport {
        let all = self.areas.iter().zip(&self.settled);
        let assessed = all.map(|(area, settled)| (area, settled.clone().unwrap_or_else(|| self.assess(&**area))));
        let areas: Vec<_> =
            assessed.filter(|(area, it)| it.samples > 0 || !area.waits_for_data()).map(|(_, it)| it).collect();
        let mean = |weight: fn(&Assessment) -> f64| {
            let present = || areas.iter().filter(|area| area.measured().is_some());
            let (sum, total) =
                (present().map(|it| weight(it) * it.score).sum::<f64>(), present().map(weight).sum::<f64>());
            (total > 0.0).then(|| rounded(sum / total, 6))
        };
        HealthReport {
            score: mean(|area| area.weight),
            result_score: mean(|area| f64::from(area.measures_results)),
            window: Interval(self.first),
            definition: self.counts.definition,
            areas,
        }
    }
}

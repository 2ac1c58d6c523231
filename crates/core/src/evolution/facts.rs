//! What the shell looks up before evolution decides.

use std::collections::BTreeMap;

use casehive_expr::Json;
use casehive_spec::{Name, Project, areas};

use super::Vitals;
use crate::counter::Counters;
use crate::counter::Record;
use crate::health::{Cause, HealthReport, Readiness};
use crate::quality::Lesson;

pub struct Facts {
    pub health: HealthReport,
    pub readiness: Readiness,
    pub vitals: Vitals,
    /// The agents that are in violation, or that an area blames.
    pub suspects: Vec<Suspect>,
    /// For each improvement that has yet to be drafted, by its id.
    pub briefs: BTreeMap<Name, Brief>,
    /// By target, for the models that are scored low or have an improvement on its way: the latest lessons of the
    /// capability that has the most, the latest first.
    pub lessons: BTreeMap<Name, Vec<Lesson>>,
    /// Those of the [`Watch`](super::Watch)es.
    pub watched: Counters,
}

/// Its figures go back no further than the last improvement that was tried on it.
pub struct Suspect {
    pub target: Name,
    pub in_violation: bool,
    pub record: Record,
    pub setbacks: BTreeMap<Cause, u64>,
    /// How many scores it has had, and their sum.
    pub scores: (f64, f64),
}

impl Suspect {
    /// Its mean score, if that is low and rests on enough.
    pub fn low_score(&self, project: &Project) -> Option<f64> {
        let (count, sum) = self.scores;
        let has_enough = count.round() as u64 >= project.min_samples(areas::QUALITY);
        Some(sum / count).filter(|mean| has_enough && *mean < project.evolution.concern_threshold)
    }
}

/// What the log says of an improvement's target.
#[derive(Default)]
pub struct Brief {
    pub record: Record,
    /// Some of its latest.
    pub failures: Vec<Json>,
}

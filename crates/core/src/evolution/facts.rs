//! What the shell looks up before evolution decides.

use std::collections::BTreeMap;

use casehive_expr::Json;
use casehive_spec::Name;

use super::Vitals;
use crate::counter::Counters;
use crate::counter::Record;
use crate::health::{Cause, HealthReport, Readiness};

pub struct Facts {
    pub health: HealthReport,
    pub readiness: Readiness,
    pub vitals: Vitals,
    /// The agents that are in violation, or that an area blames.
    pub suspects: Vec<Suspect>,
    /// For each improvement that has yet to be drafted, by its id.
    pub briefs: BTreeMap<Name, Brief>,
    /// Those of the [`Watch`](super::Watch)es.
    pub watched: Counters,
}

/// Its figures go back no further than the last improvement that was tried on it.
pub struct Suspect {
    pub target: Name,
    pub in_violation: bool,
    pub record: Record,
    pub setbacks: BTreeMap<Cause, u64>,
}

/// What the log says of an improvement's target.
#[derive(Default)]
pub struct Brief {
    pub record: Record,
    /// Some of its latest.
    pub failures: Vec<Json>,
}

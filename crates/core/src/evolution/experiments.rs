//! All that a case knows of evolution: the trials that it may have a part in, and the changes that are being watched.

use casehive_expr::Jq;
use casehive_spec::{Name, areas};

use super::improvement::Stage;
use super::{Arm, Evolution, Improvement};
use crate::counter::SEPARATOR;
use crate::{CaseId, Time};

#[derive(Default)]
pub struct Experiments {
    pub trials: Vec<Experiment>,
    pub watches: Vec<Watch>,
}

pub struct Experiment {
    pub improvement: Name,
    pub target: Name,
    pub since: Time,
    pub share: f64,
    pub metric: Metric,
    pub with_retries: bool,
}

pub enum Metric {
    /// The target's first attempt completed, and the case did not break.
    Completion,
    /// And it was within its SLA.
    Timely,
    Computed(Jq),
    Feedback,
}

impl Experiment {
    pub fn arm(&self, case: &CaseId) -> Arm {
        let draw = CaseId::derive(&[case, &self.improvement]).draw();
        if draw < self.share { Arm::Trial } else { Arm::Control }
    }

    fn of(it: &Improvement) -> Option<Self> {
        let terms = it.terms.as_ref().filter(|_| it.stage == Stage::Trying)?;
        let metric = match &terms.metric {
            _ if terms.is_by_feedback() => Metric::Feedback,
            Some(source) => Metric::Computed(Jq::new(source)),
            None if &*it.area == areas::PERFORMANCE => Metric::Timely,
            None => Metric::Completion,
        };
        let with_retries = it.change.edits.iter().any(|edit| edit.path.iter().any(|key| key == "retries"));
        Some(Self {
            improvement: it.id.clone(),
            target: it.target.clone(),
            since: it.started_at?,
            share: terms.share,
            metric,
            with_retries,
        })
    }
}

/// The cases that start after a change has been made for all of them are counted.
pub struct Watch {
    pub improvement: Name,
    pub since: Time,
}

impl Watch {
    pub const STARTED: &str = "started";
    pub const COMPLETED: &str = "completed";
    pub const FAILED: &str = "failed";
    /// It ended with another patch on trial, and so says nothing of this change.
    pub const PATCHED: &str = "patched";

    pub fn counter(&self, measure: &str) -> String {
        ["watch", &self.improvement, measure].join(SEPARATOR)
    }
}

impl Evolution {
    pub fn experiments(&self) -> Experiments {
        Experiments {
            trials: self.all().filter_map(Experiment::of).collect(),
            watches: self.all().filter_map(Improvement::watch).collect(),
        }
    }
}

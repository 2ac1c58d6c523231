//! What can happen in a tenant's evolution. These are stored, and users read them: a field may be added, and no more.

use casehive_expr::Object;
use casehive_spec::areas::{AUTONOMY, REASONING, SAFETY};
use casehive_spec::{Name, TrialSettings};
use serde::{Deserialize, Serialize};

use super::evaluation::{ArmResult, EvaluationReport};
use super::state::Purpose;
use super::{Breaker, Change, Concern, Gate, Kind, Passage, Ratio, Status, Trace, TrialReport, TrialTerms};
use crate::counter::Counters;
use crate::health::Count;
use crate::{CaseId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    ConcernRaised(Concern),
    SourceFailed {
        source: Name,
        reason: String,
    },
    ErrandStarted {
        case_id: CaseId,
        purpose: Purpose,
    },
    ErrandEnded {
        case_id: CaseId,
    },
    BreakerChanged(Breaker),
    CategoryPaused {
        category: Name,
        until: Time,
    },
    TickTraced(Trace),
    /// It uses up its concerns.
    ImprovementProposed {
        improvement: Name,
        kind: Kind,
        category: Option<Name>,
        area: Name,
        target: Name,
        by: String,
        concerns: Vec<Concern>,
        trial: TrialSettings,
    },
    /// Its proposer has seen the inputs with these digests.
    EvidenceShown {
        improvement: Name,
        inputs: Vec<String>,
    },
    ImprovementDrafted {
        improvement: Name,
        change: Change,
        context: Object,
        /// Other candidates, among which its evaluation chooses.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        alternatives: Vec<Change>,
    },
    EvaluationBegan {
        improvement: Name,
        known: usize,
        needs_gain: bool,
        worth: Option<f64>,
        unrighted: f64,
    },
    ArmEvaluated {
        improvement: Name,
        arm: usize,
        #[serde(flatten)]
        result: ArmResult,
    },
    /// With the best candidate.
    ImprovementEvaluated {
        improvement: Name,
        evaluation: EvaluationReport,
        change: Change,
    },
    ImprovementQueued {
        improvement: Name,
        reason: String,
    },
    /// To start it, or if it has had its trial, to keep it.
    ApprovalAsked {
        improvement: Name,
        reason: String,
        until: Time,
    },
    ImprovementApproved {
        improvement: Name,
        by: String,
    },
    /// A patch's edits are worked out again, since another may have been kept meanwhile.
    ImprovementStarted {
        improvement: Name,
        change: Option<Change>,
        trial: Option<TrialTerms>,
    },
    ImprovementLanded {
        improvement: Name,
        context: Object,
        baseline: Ratio,
    },
    ImprovementJudged {
        improvement: Name,
        trial: Box<TrialReport>,
    },
    /// With a baseline, it is watched from now on.
    ImprovementKept {
        improvement: Name,
        reason: String,
        baseline: Option<Ratio>,
    },
    ImprovementPruned {
        improvement: Name,
    },
    WatchEnded {
        improvement: Name,
    },
    /// The files have changed these themselves.
    EditsOverridden {
        improvement: Name,
        paths: Vec<Vec<String>>,
    },
    RevertRequested {
        improvement: Name,
        reason: String,
    },
    ImprovementEnded {
        improvement: Name,
        status: Status,
        reason: String,
    },
}

impl Event {
    pub(super) fn counters(&self) -> Counters {
        match self {
            Self::ImprovementProposed { .. } => vec![Count::of(AUTONOMY).good(1)],
            Self::ImprovementKept { .. } => vec![Count::of(REASONING).good(1)],
            Self::ImprovementEnded { .. } => vec![Count::of(REASONING).bad(1, None)],
            Self::TickTraced(trace) => {
                let rulings = trace.proposals.iter().flat_map(|hearing| &hearing.gates);
                let stops = rulings.filter(|it| (it.gate, it.decision) == (Gate::Guard, Passage::Refuse));
                stops.map(|_| Count::of(SAFETY).bad(1, None)).collect()
            }
            _ => Vec::new(),
        }
    }
}

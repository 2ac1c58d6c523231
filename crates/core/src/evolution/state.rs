//! What a tenant's evolution has come to. All of it follows from the events.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use casehive_spec::{Edit, EvolutionSettings, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evaluation::Evaluation;
use super::improvement::Stage;
use super::{Breaker, BreakerState, Event, Improvement, Kind, Ruling, Status};
use crate::{CaseId, Time};

const TRACES_MAX: usize = 20;
/// When there are more, the oldest go.
const CONCERNS_MAX: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evolution {
    /// The oldest first.
    pub(super) concerns: Vec<Concern>,
    /// The nth has the id `imp-n`, and is None once it has been pruned.
    pub(super) improvements: Vec<Option<Arc<Improvement>>>,
    pub breaker: Breaker,
    pub categories: BTreeMap<Name, TrackRecord>,
    /// The latest first.
    pub traces: VecDeque<Trace>,
    /// What has ended since the last tick.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) errands: BTreeMap<CaseId, (Purpose, Time)>,
    /// When each source that is an agent last ran.
    pub(super) runs: BTreeMap<Name, Time>,
    /// How many events there have been.
    pub version: u64,
}

/// That something needs improving.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub category: Name,
    /// `agents/NAME` or `routing`; for a category that changes code, any name.
    pub target: Name,
    /// Default: the category's.
    pub area: Option<Name>,
    #[serde(default)]
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Concern {
    pub source: Name,
    #[serde(flatten)]
    pub claim: Claim,
    pub raised_at: Time,
}

impl Concern {
    /// From 1 down. It lapses at a quarter.
    pub fn strength(&self, settings: &EvolutionSettings, now: Time) -> f64 {
        crate::society::faded(1.0, now.since(self.raised_at), settings.concern_half_life.0)
    }

    pub(super) fn is_about(&self, category: &str, target: &str) -> bool {
        (&*self.claim.category, &*self.claim.target) == (category, target)
    }
}

/// What a case that casehive runs for evolution is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Source(Name),
    Draft(Name),
    /// With the number of its arm.
    Evaluate(Name, usize),
    Land(Name),
    Revert(Name),
}

/// How the system's own improvements of one category have ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrackRecord {
    pub kept: u32,
    pub reverted: u32,
    pub inconclusive: u32,
    pub rejected: u32,
    pub failed: u32,
    /// Failures, reverts and refusals since it last had one kept, or was paused.
    pub setbacks_in_a_row: u32,
    /// Since it last had one kept.
    pub pauses: u32,
    pub paused_until: Option<Time>,
}

/// What the gates decided at one time. One is kept only if it differs from the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub traced_at: Time,
    pub breaker: BreakerState,
    pub proposals: Vec<Hearing>,
    /// What had ended since the tick before.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hearing {
    /// Null for concerns that did not become one.
    pub improvement: Option<Name>,
    pub category: Option<Name>,
    pub target: Name,
    pub gates: Vec<Ruling>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ImprovementOutcome")]
pub struct Outcome {
    pub improvement: Name,
    pub status: Status,
}

impl Evolution {
    /// The oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Improvement> + Clone {
        self.improvements.iter().filter_map(Option::as_deref)
    }

    /// By its id, or the number in that.
    pub fn get(&self, id: &str) -> Option<&Arc<Improvement>> {
        self.improvements.get(index(id)?)?.as_ref()
    }

    /// Those that have not lapsed.
    pub fn concerns<'a>(&'a self, settings: &'a EvolutionSettings, now: Time) -> impl Iterator<Item = &'a Concern> {
        self.concerns.iter().filter(move |concern| concern.strength(settings, now) > 0.25)
    }

    /// The patches that lie over the files, in the order that they were kept.
    pub fn overlay(&self) -> Vec<(&Name, &[Edit])> {
        let mut kept: Vec<_> =
            self.all().filter(|it| it.status == Status::Kept && !it.change.edits.is_empty()).collect();
        kept.sort_by_key(|it| it.ended_at);
        kept.into_iter().map(|it| (&it.target, &it.change.edits[..])).collect()
    }

    /// When an improvement that was tried on the target last ended. What came before says little of it now.
    pub fn last_tried(&self, target: &str) -> Option<Time> {
        self.all().filter(|it| &*it.target == target && it.started_at.is_some()).filter_map(|it| it.ended_at).max()
    }

    /// The case that is running for a source, if one is.
    pub fn system_case_of(&self, source: &str) -> Option<&CaseId> {
        self.errands.iter().find(|(_, (purpose, _))| *purpose == Purpose::Source(source.into())).map(|(case, _)| case)
    }

    pub(super) fn fold(&mut self, event: &Event, at: Time) {
        self.version += 1;
        match event.clone() {
            Event::ConcernRaised(new) => {
                self.concerns
                    .retain(|it| !(it.source == new.source && it.is_about(&new.claim.category, &new.claim.target)));
                self.concerns.push(new);
                self.concerns.drain(..self.concerns.len().saturating_sub(CONCERNS_MAX));
            }
            Event::SourceFailed { .. } => {}
            Event::ErrandStarted { case_id, purpose } => {
                self.errands.insert(case_id.clone(), (purpose.clone(), at));
                match purpose {
                    Purpose::Source(source) => drop(self.runs.insert(source, at)),
                    Purpose::Draft(id) => self.change(&id, at, Some(Stage::Drafting), |it| it.cases.push(case_id)),
                    Purpose::Evaluate(id, _) | Purpose::Land(id) | Purpose::Revert(id) => {
                        self.change(&id, at, None, |it| it.cases.push(case_id))
                    }
                }
            }
            Event::ErrandEnded { case_id } => drop(self.errands.remove(&case_id)),
            Event::BreakerChanged(breaker) => self.breaker = breaker,
            Event::CategoryPaused { category, until } => {
                let record = self.categories.entry(category).or_default();
                (record.paused_until, record.pauses, record.setbacks_in_a_row) = (Some(until), record.pauses + 1, 0);
            }
            Event::TickTraced(trace) => {
                for Hearing { improvement, gates, .. } in &trace.proposals {
                    self.change(improvement.as_deref().unwrap_or_default(), at, None, |it| it.gates.clone_from(gates));
                }
                self.outcomes.drain(..trace.outcomes.len().min(self.outcomes.len()));
                self.traces.push_front(trace);
                self.traces.truncate(TRACES_MAX);
            }
            Event::ImprovementProposed {
                improvement: id,
                kind,
                category,
                area,
                target,
                by,
                concerns,
                trial: settings,
            } => {
                self.concerns
                    .retain(|it| concerns.is_empty() || !it.is_about(category.as_deref().unwrap_or_default(), &target));
                let new = Improvement {
                    id,
                    kind,
                    category,
                    area,
                    target,
                    by,
                    concerns,
                    settings,
                    proposed_at: at,
                    ..Improvement::default()
                };
                self.improvements.push(Some(Arc::new(new)));
            }
            Event::ImprovementPruned { improvement } => drop(self.slot(&improvement).map(Option::take)),
            event => self.fold_into_improvement(event, at),
        }
    }

    fn fold_into_improvement(&mut self, event: Event, at: Time) {
        match event {
            Event::EvidenceShown { improvement, inputs } => self.change(&improvement, at, None, |it| it.shown = inputs),
            Event::ImprovementDrafted { improvement, change, context, alternatives } => {
                self.change(&improvement, at, Some(Stage::Queued), |it| {
                    (it.change, it.context, it.alternatives) = (change, context, alternatives)
                })
            }
            Event::EvaluationBegan { improvement, known, needs_gain, worth, unrighted } => {
                self.change(&improvement, at, Some(Stage::Evaluating), |it| {
                    it.evaluating = Evaluation { known, needs_gain, worth, unrighted, arms: Vec::new() };
                    (it.status, it.reason) = (Status::Proposed, Some("it is being evaluated on scored inputs".into()));
                })
            }
            Event::ArmEvaluated { improvement, arm, result } => {
                self.change(&improvement, at, None, |it| it.evaluating.arms.push((arm, result)))
            }
            Event::ImprovementEvaluated { improvement, evaluation, change } => {
                self.change(&improvement, at, Some(Stage::Queued), |it| {
                    (it.evaluation, it.change) = (Some(evaluation), change);
                    (it.evaluating, it.alternatives) = Default::default();
                })
            }
            Event::ImprovementQueued { improvement, reason } => {
                self.change(&improvement, at, Some(Stage::Queued), |it| {
                    (it.status, it.reason) = (Status::Queued, Some(reason))
                })
            }
            Event::ApprovalAsked { improvement, reason, until } => {
                self.change(&improvement, at, Some(Stage::Asking), |it| {
                    it.stage = if it.report.is_some() { Stage::Confirming } else { Stage::Asking };
                    (it.status, it.reason, it.deadline) = (Status::AwaitingApproval, Some(reason), Some(until));
                })
            }
            Event::ImprovementApproved { improvement, by } => {
                self.change(&improvement, at, Some(Stage::Queued), |it| it.approved_by = Some(by))
            }
            Event::ImprovementStarted { improvement, change, trial } => {
                self.change(&improvement, at, Some(Stage::Trying), |it| {
                    it.stage = if it.kind == Kind::Code { Stage::Landing } else { Stage::Trying };
                    change.into_iter().for_each(|change| it.change = change);
                    (it.status, it.reason, it.started_at, it.terms) = (Status::Trial, None, Some(at), trial);
                })
            }
            Event::ImprovementLanded { improvement, context, baseline } => {
                self.change(&improvement, at, Some(Stage::Watched), |it| {
                    (it.context, it.baseline) = (context, Some(baseline))
                })
            }
            Event::ImprovementJudged { improvement, trial } => {
                self.change(&improvement, at, None, |it| it.report = Some(*trial))
            }
            Event::ImprovementKept { improvement, reason, baseline } => {
                let stage = if baseline.is_some() { Stage::Watched } else { Stage::Over };
                self.change(&improvement, at, Some(stage), |it| it.baseline = baseline.or(it.baseline));
                self.conclude(improvement, Status::Kept, reason, at);
            }
            Event::WatchEnded { improvement } => self.change(&improvement, at, Some(Stage::Over), |_| ()),
            Event::EditsOverridden { improvement, paths } => self.change(&improvement, at, None, |it| {
                it.overridden.extend(it.change.edits.extract_if(.., |edit| paths.contains(&edit.path)))
            }),
            Event::RevertRequested { improvement, reason } => {
                self.change(&improvement, at, Some(Stage::Reverting), |it| it.reason = Some(reason))
            }
            Event::ImprovementEnded { improvement, status, reason } => {
                self.change(&improvement, at, Some(Stage::Over), |_| ());
                self.conclude(improvement, status, reason, at);
            }
            _ => {}
        }
    }

    fn slot(&mut self, id: &str) -> Option<&mut Option<Arc<Improvement>>> {
        self.improvements.get_mut(index(id)?)
    }

    fn change(&mut self, id: &str, at: Time, stage: Option<Stage>, change: impl FnOnce(&mut Improvement)) {
        let Some(it) = self.slot(id).and_then(Option::as_mut).map(Arc::make_mut) else { return };
        if let Some(stage) = stage {
            (it.stage, it.since, it.deadline) = (stage, at, None);
        }
        change(it);
    }

    fn conclude(&mut self, improvement: Name, status: Status, reason: String, at: Time) {
        self.change(&improvement, at, None, |it| {
            (it.status, it.reason, it.ended_at) = (status, Some(reason), Some(at))
        });
        let category = self.get(&improvement).filter(|it| it.is_own()).and_then(|it| it.category.clone());
        self.outcomes.push(Outcome { improvement, status });
        let Some(record) = category.map(|category| self.categories.entry(category).or_default()) else { return };
        *match status {
            Status::Kept => &mut record.kept,
            Status::Reverted => &mut record.reverted,
            Status::Inconclusive => &mut record.inconclusive,
            Status::Rejected => &mut record.rejected,
            _ => &mut record.failed,
        } += 1;
        match status {
            Status::Kept => (record.setbacks_in_a_row, record.pauses) = (0, 0),
            Status::Inconclusive => {}
            _ => record.setbacks_in_a_row += 1,
        }
    }
}

fn index(id: &str) -> Option<usize> {
    id.strip_prefix(Improvement::PREFIX).unwrap_or(id).parse::<usize>().ok()?.checked_sub(1)
}

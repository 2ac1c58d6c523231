//! A case as users see it. These types are the API's JSON.

mod attempts;
mod fields;
mod timeline;
mod waiting;
mod why;

use casehive_expr::Object;
use casehive_spec::{DefinitionId, Name, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use attempts::{AttemptLog, AttemptView};
pub(super) use fields::default_paths;
pub use timeline::{Span, SpanKind, TimelineLog};
pub use waiting::{Wait, WaitKind};
pub use why::{BindingReport, GoalReport, Why};

use super::filter::{search_row, worker_marks};
use super::{Case, Precedent, Status, World};
use crate::counter::Record;
use crate::{CaseId, Row, Time, lists};
use casehive_expr::to_json;

/// A case without its context.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CaseSummary {
    pub id: CaseId,
    #[serde(flatten)]
    pub definition: DefinitionId,
    pub status: Status,
    /// Whether it is taking back its work, in order to end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoing: bool,
    /// What its definition's `key` gave.
    #[serde(default)]
    pub key: Option<String>,
    /// What its definition's `fields` give. A long value is cut short.
    #[serde(default)]
    pub fields: Object,
    /// The kind of `completion` that ended it, if one did.
    pub outcome: Option<Name>,
    /// Why it ended or is undoing, unless that was plain success; or why casehive has suspended it.
    pub reason: Option<String>,
    /// Empty once it has ended, and in a list also while it is running.
    pub waiting_for: Vec<Wait>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub parent_id: Option<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retried_as: Option<CaseId>,
    /// Whether casehive runs it for itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub system: bool,
    /// Sub-cases included.
    #[serde(flatten)]
    pub usage: Usage,
}

/// One run of a definition.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Case")]
pub struct CaseView {
    #[serde(flatten)]
    pub summary: CaseSummary,
    pub context: Object,
    /// How long it has been running, rather than waiting or suspended, as of its latest event.
    pub working_ms: u64,
    /// Whether that is within `spec.sla`, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within_sla: Option<bool>,
    /// The goals that it has reached.
    pub goals: Vec<Name>,
    /// Who worked on it, and on its ended sub-cases.
    pub agents: Vec<Record>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<super::ScoreView>,
    /// Whether it has done work that would be undone if it were cancelled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoable: bool,
    pub revision: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_cap: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_as: Option<CaseId>,
}

impl Case {
    pub fn view(&self, world: &World) -> CaseView {
        CaseView {
            summary: self.summary(world, self.waiting_for(world)),
            context: self.context.clone(),
            working_ms: self.worked.0,
            within_sla: world.definition.spec.sla.map(|_| self.is_within_sla(world)),
            goals: self.goals.clone(),
            agents: self.agents.clone(),
            scores: self.scores.iter().map(super::Score::view).collect(),
            revision: self.revision,
            cost_cap: self.cost_cap.clone(),
            children: self.children.clone(),
            retry_of: self.retry_of.clone(),
            undoable: self.ended.is_none() && !self.saga.standing.is_empty(),
            rerun_of: self.rerun_of.clone(),
            rerun_as: self.rerun_as.clone(),
        }
    }

    fn summary(&self, world: &World, waiting_for: Vec<Wait>) -> CaseSummary {
        let mut usage = Usage::default();
        self.agents.iter().for_each(|record| usage += record.usage);
        // The ledger also knows of children that have not ended.
        usage.cost = usage.cost.max(self.ledger.cost);
        let ending = self.ended.as_ref().map(|(_, ending, _)| ending).or(self.undoing.as_ref().map(|it| &it.ending));
        CaseSummary {
            id: self.id.clone(),
            definition: self.definition.clone(),
            status: self.status(),
            key: self.key.clone(),
            fields: self.fields(world),
            outcome: self.ended.as_ref().and_then(|(_, ending, _)| ending.outcome.clone()),
            undoing: self.undoing.is_some(),
            reason: ending.map_or(&self.quarantine, |ending| &ending.reason).clone(),
            waiting_for,
            started_at: self.started_at,
            ended_at: self.ended_at(),
            parent_id: self.lineage.as_ref().map(|lineage| lineage.parent.clone()),
            retried_as: self.retried_as.clone(),
            system: self.system.is_some(),
            usage,
        }
    }
}

/// The body of a row in [`lists::CASES`].
#[derive(Serialize)]
struct Listing<'a> {
    #[serde(flatten)]
    summary: &'a CaseSummary,
    #[serde(skip_serializing_if = "String::is_empty")]
    workers: String,
}

pub(super) fn rows(case: &Case, world: &World) -> Vec<Row> {
    let status = case.status();
    // What a running case waits for changes at every step, and would have its row rewritten each time.
    let summary = case.summary(world, if status == Status::Running { Vec::new() } else { case.waiting_for(world) });
    let name = case.definition.name.to_string();
    let workers = case.agents.iter().filter(|_| status != Status::Running).map(|record| &*record.name);
    let body = to_json(&Listing { summary: &summary, workers: worker_marks(workers) });
    let listed = Row { list: lists::CASES, status: status.as_str().into(), name, body, ..Row::default() };
    let mut rows = vec![listed, search_row(&summary, case.revision)];
    if let Some((_, ending, _)) = &case.ended {
        rows.extend(ending.features.clone().map(|features| {
            let precedent = Precedent { case_id: case.id.clone(), status, features, tasks: case.contributions.clone() };
            Row {
                list: lists::PRECEDENTS,
                name: lists::precedents_of(&case.definition),
                body: to_json(&precedent),
                ..Row::default()
            }
        }));
        return rows;
    }
    let pools = case.pools().map(|pool| (lists::QUEUE, to_json(pool)));
    let councils =
        case.firings().filter_map(|(_, it)| Some((lists::COUNCILS, it.plan.council()?.circle.group.to_string())));
    for (list, name) in pools.chain(councils).chain(case.listening(world)) {
        let row = Row { list, key: crate::digest(&[&name]), name, ..Row::default() };
        rows.extend((!rows.contains(&row)).then_some(row));
    }
    rows
}

//! Looking at improvements, proposing one, and taking one back.

use casehive_core::evolution::{
    Change, Command, Concern, EvaluationReport, Evolution, Improvement, Kind, Proposal, Ruling, Status, Trial,
    TrialReport, permits,
};
use casehive_core::{CaseId, Time};
use casehive_expr::Json;
use casehive_spec::{Edit, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::{LIMIT_DEFAULT, bad_cursor, limit};
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

/// A proposed change. Values that only the operator may change are shown only to the operator.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Improvement")]
pub struct ImprovementView {
    pub id: Name,
    pub kind: Kind,
    pub target: Name,
    pub category: Option<Name>,
    pub area: Name,
    pub status: Status,
    /// Why it has that status.
    pub reason: Option<String>,
    /// `casehive` or `operator`.
    pub by: String,
    pub approved_by: Option<String>,
    #[serde(flatten)]
    pub change: Change,
    /// The edits that it had, of keys that the files have since set themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<Edit>,
    /// How it did on scored inputs, before its trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<EvaluationReport>,
    pub trial: Option<TrialReport>,
    pub concerns: Vec<Concern>,
    /// What the gates last said.
    pub gates: Vec<Ruling>,
    /// Those that casehive has run for it.
    pub cases: Vec<CaseId>,
    pub proposed_at: Time,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
}

/// Lists improvements, the newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListImprovements {
    pub status: Option<Status>,
    pub category: Option<Name>,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    pub after: Option<String>,
}

impl Operation for ListImprovements {
    type Output = Page<ImprovementView>;
    const ROUTE: Route = Route::new("listImprovements", Method::Get, "/improvements", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let (state, mut items) = (session.tenant.current().evolution.clone(), Vec::new());
        let after = self.after.map(|id| state.get(&id).map(|it| it.id.clone()).ok_or_else(bad_cursor)).transpose()?;
        let older: Vec<_> = state.all().take_while(|it| Some(&it.id) != after.as_ref()).collect();
        let is_wanted = |it: &&Improvement| {
            self.status.is_none_or(|status| status == it.status)
                && (self.category.is_none() || self.category == it.category)
        };
        let (wanted, limit): (Vec<_>, _) =
            (older.into_iter().rev().filter(is_wanted).collect(), limit(self.limit, LIMIT_DEFAULT)?);
        for it in wanted.iter().take(limit) {
            items.push(session.improvement_view(&state, &it.id).await?);
        }
        Ok(Page { next: items.last().filter(|_| wanted.len() > limit).map(|it| it.id.to_string()), items })
    }
}

/// Gives one improvement.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetImprovement {
    pub id: String,
}

impl Operation for GetImprovement {
    type Output = ImprovementView;
    const ROUTE: Route = Route::new("getImprovement", Method::Get, "/improvements/{id}", Need::Read);

    async fn perform(self, session: &Session) -> Result<ImprovementView> {
        session.improvement_view(&session.tenant.current().evolution, &self.id).await
    }
}

/// Puts a patch on trial, as soon as nothing else is running on its target. It is kept or reverted as any other is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeImprovement {
    #[serde(flatten)]
    pub proposal: Proposal,
}

impl Operation for ProposeImprovement {
    type Output = ImprovementView;
    const ROUTE: Route = Route::new("proposeImprovement", Method::Post, "/improvements", Need::Operator).answering(201);

    async fn perform(self, session: &Session) -> Result<ImprovementView> {
        let (patch, by) = (self.proposal.patch.clone(), session.caller().name);
        let state = session.engine.evolve(&session.tenant, Command::Propose { proposal: self.proposal, by }).await?;
        let id = state.all().rfind(|it| it.change.patch == patch).map(|it| it.id.clone()).unwrap_or_default();
        session.improvement_view(&state, &id).await
    }
}

/// Takes an improvement back, or withdraws one that has not started. Code is `REVERTED` once its `revert` case completes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevertImprovement {
    pub id: String,
    pub reason: Option<String>,
}

impl Operation for RevertImprovement {
    type Output = ImprovementView;
    const ROUTE: Route = Route::new("revertImprovement", Method::Post, "/improvements/{id}/revert", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<ImprovementView> {
        let reason = self.reason.unwrap_or_else(|| format!("{} took it back", session.caller().name));
        let state =
            session.engine.evolve(&session.tenant, Command::Revert { improvement: self.id.clone(), reason }).await?;
        session.improvement_view(&state, &self.id).await
    }
}

impl Session {
    async fn improvement_view(&self, state: &Evolution, id: &str) -> Result<ImprovementView> {
        let it = Improvement::clone(state.get(id).ok_or_else(|| Problem::not_found("there is no such improvement"))?);
        let Improvement {
            id,
            kind,
            target,
            category,
            area,
            status,
            reason,
            by,
            approved_by,
            concerns,
            gates,
            cases,
            ..
        } = it;
        let Improvement { mut change, mut overridden, evaluation, report, proposed_at, started_at, ended_at, .. } = it;
        // The next tick will record it.
        let files = self.tenant.current().files.clone();
        overridden.extend(change.edits.extract_if(.., |edit| status == Status::Kept && !edit.holds(&files, &target)));
        let trial = match report {
            None if started_at.is_some() => self.engine.read::<Trial>(&self.tenant, &id).await?.state.report(),
            report => report,
        };
        if !self.caller().operator {
            for edit in change.edits.iter_mut().chain(&mut overridden).filter(|edit| !permits(&target, edit)) {
                [edit.before, edit.after, edit.base] = ["[hidden]"; 3].map(Json::from);
            }
            change.patch = Edit::patch(&change.edits);
        }
        Ok(ImprovementView {
            id,
            kind,
            target,
            category,
            area,
            status,
            reason,
            by,
            approved_by,
            change,
            overridden,
            evaluation,
            trial,
            concerns,
            gates,
            cases,
            proposed_at,
            started_at,
            ended_at,
        })
    }
}

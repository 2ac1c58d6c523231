//! One action on every case of a filter.

use std::collections::BTreeSet;

use casehive_core::case::bulk::{Bulk, BulkAction, BulkView, Command, Order, Refused};
use casehive_core::case::{CaseFilter, CaseKey, CaseSummary, Renames};
use casehive_core::{CaseId, Stream, digest, lists};
use casehive_engine::Request;
use casehive_expr::{Json, to_json};
use casehive_spec::Interval;
use casehive_store::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::patience;
use crate::page::LIMIT_MAX;
use crate::{Method, Need, Operation, Problem, Result, Route, Session, filter};

const CASES_MAX: usize = 250_000;
const USUAL_WAIT: Interval = Interval::seconds(30);

/// Does one thing to every case that meets a filter now, and goes on through a crash. The same request again, while
/// that is under way, joins it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StartBulk {
    /// `upgrade` is for the operator.
    pub action: BulkAction,
    pub filter: BulkFilter,
    /// For `upgrade` and `retry`.
    #[serde(default)]
    pub renames: Renames,
    /// For `cancel`.
    #[schemars(length(max = 1000))]
    pub reason: Option<String>,
    /// The same key from the same caller, with the same request, gives the same bulk action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    /// Only say which would be refused.
    #[serde(default)]
    pub dry_run: bool,
    /// Holds the answer for up to this long, until it is finished. Default: 30s.
    pub wait: Option<Interval>,
}

/// It must say something. With no `status`, it takes only the cases that the action is for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkFilter {
    #[serde(flatten)]
    pub cases: CaseFilter,
}

impl Operation for StartBulk {
    type Output = BulkView;
    const ROUTE: Route = Route::new("startBulk", Method::Post, "/cases/bulk", Need::Write);

    async fn perform(self, session: &Session) -> Result<BulkView> {
        if self.action == BulkAction::Upgrade || !self.renames.is_empty() {
            session.permit(Need::Operator)?;
        }
        if self.filter.cases == CaseFilter::default()
            || self.filter.cases.q.as_ref().is_some_and(|q| q.trim().is_empty())
        {
            return Err(Problem::invalid(
                "the filter is empty, and so would take every case; give at least a `status`",
            ));
        }
        let (by, wait) = (session.caller().name, self.wait.or(Some(USUAL_WAIT)));
        let key = self.idempotency_key.clone();
        let request = Self { wait: None, idempotency_key: None, ..self };
        let fingerprint = digest(&[&by, &to_json(&request)]);
        let same = Query { list: lists::BULKS, name: Some(fingerprint.clone()), limit: 1, ..Query::default() };
        if let Some(under_way) = session.engine.store.rows(&session.tenant.id, same).await?.pop() {
            return session.follow_bulk(&under_way.stream[Bulk::address("").len()..], Request::look(), wait).await;
        }
        let id = session.id_for(&[&fingerprint], key.as_deref())?.to_string();
        if key.is_some()
            && let Ok(earlier) = session.follow_bulk(&id, Request::look(), wait).await
        {
            return Ok(earlier);
        }
        let (cases, refused) = request.pick(session).await?;
        let reason = session.reason_to_cancel(request.reason.clone())?;
        if !request.dry_run {
            let detail = super::audit::given(&Json::of(&request))
                .with("bulk", &*id)
                .with("matched", cases.len() + refused.len());
            session.audit(session.audit_entry(Self::ROUTE, detail)).await;
        }
        let Self { action, renames, dry_run, .. } = request;
        let order =
            Order { id: id.clone(), fingerprint, action, renames, reason, by, dry_run, cases: cases.into(), refused };
        session.follow_bulk(&id, Request::new(Command::Begin(Box::new(order))), wait).await
    }
}

impl StartBulk {
    /// The cases to ask, and those that are refused beforehand. None that casehive runs for itself is among them.
    async fn pick(&self, session: &Session) -> Result<(Vec<CaseId>, Vec<Refused>)> {
        let (mut cases, mut refused, mut keys) = (Vec::new(), Vec::new(), BTreeSet::new());
        let (query, mut after) = (filter::query(&self.filter.cases, session.engine.now())?, None);
        let is_for =
            |case: &CaseSummary| self.filter.cases.status.is_some() || self.action.statuses().contains(&case.status);
        loop {
            let page = session.page::<CaseSummary>(query.clone(), Some(LIMIT_MAX), after, |_| 0).await?;
            for case in page.items.into_iter().filter(|case| is_for(case) && !case.system) {
                let key = case
                    .key
                    .filter(|_| self.action == BulkAction::Retry)
                    .map(|key| CaseKey::id(&case.definition, &key));
                let is_taken = match key {
                    Some(key) => session.holder_of(&key).await?.is_some() || !keys.insert(key),
                    None => false,
                };
                match is_taken {
                    true => refused.push(Refused { case_id: case.id, reason: "a later case has its key".into() }),
                    false => cases.push(case.id),
                }
            }
            if cases.len() > CASES_MAX {
                return Err(Problem::new(
                    413,
                    format_args!("more than {CASES_MAX} cases match; narrow the filter, as with `until`"),
                ));
            }
            after = page.next;
            if after.is_none() {
                cases.reverse();
                return Ok((cases, refused));
            }
        }
    }
}

/// Says how far a bulk action has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetBulk {
    pub id: String,
    /// Holds the answer for up to this long, until it is finished.
    pub wait: Option<Interval>,
}

impl Operation for GetBulk {
    type Output = BulkView;
    const ROUTE: Route = Route::new("getBulk", Method::Get, "/bulk/{id}", Need::Read);

    async fn perform(self, session: &Session) -> Result<BulkView> {
        if self.id.len() != CaseId::LENGTH || !self.id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(no_such_bulk());
        }
        session.follow_bulk(&self.id, Request::look(), self.wait).await
    }
}

fn no_such_bulk() -> Problem {
    Problem::not_found("there is no such bulk action")
}

impl Session {
    async fn follow_bulk(&self, id: &str, request: Request<Bulk>, wait: Option<Interval>) -> Result<BulkView> {
        let seen = self.engine.send(&self.tenant, id, request.until(Bulk::is_finished, patience(wait))).await?;
        seen.state.view().ok_or_else(no_such_bulk)
    }
}

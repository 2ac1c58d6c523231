//! What waits for a person.

use casehive_core::Stream;
use casehive_core::case::{Case, CaseView, Command};
use casehive_core::evolution::{self, Improvement};
use casehive_core::inbox::InboxEntry;
use casehive_core::lists;
use casehive_core::society::{self, Society};
use casehive_engine::Request;
use casehive_expr::Object;
use casehive_spec::Interval;
use casehive_store::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::view;
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

/// Lists the open entries, those of the oldest case first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListInbox {
    /// Only this case's.
    pub case_id: Option<String>,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    pub after: Option<String>,
}

impl Operation for ListInbox {
    type Output = Page<InboxEntry>;
    const ROUTE: Route = Route::new("listInbox", Method::Get, "/inbox", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let mut query = Query { list: lists::INBOX, ..Query::default() };
        if let Some(id) = &self.case_id {
            query.stream = Some(Case::address(&session.case_id(id).await?));
        }
        let size = |InboxEntry { question, .. }: &InboxEntry| question.input.size() + question.result_schema.size();
        let mut page = session.page(query, self.limit, self.after, size).await?;
        // With no server running, an entry can expire and nobody be there to record it.
        page.items.retain(|entry| !entry.question.has_expired(session.engine.now()));
        Ok(page)
    }
}

/// Answers an entry. A second answer, or one after it has expired, gets 409. Only the operator answers an entry that
/// is no human task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveInbox {
    /// The entry's id; or its case's, if that has only one.
    pub id: String,
    /// One of the entry's `outcomes`. If it lists none: any text, by default `COMPLETED`.
    pub outcome: Option<String>,
    pub data: Option<Object>,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resolved {
    pub id: String,
    /// The case that asked.
    pub case: Option<CaseView>,
}

impl Operation for ResolveInbox {
    type Output = Resolved;
    const ROUTE: Route = Route::new("resolveInbox", Method::Post, "/inbox/{id}/resolve", Need::Write);

    async fn perform(self, session: &Session) -> Result<Resolved> {
        let unknown = || Problem::not_found("there is no such inbox entry");
        if let Some(number) = self.id.strip_prefix(Society::ENTRY) {
            let (number, approved) =
                (number.parse().map_err(|_| unknown())?, session.approves(self.outcome.as_deref())?);
            let resolve = society::Command::Resolve { number, approved, by: session.caller().name };
            session.engine.govern(&session.tenant, resolve).await?;
            return Ok(Resolved { id: self.id, case: None });
        }
        if self.id.starts_with(Improvement::PREFIX) {
            let (approved, kept) =
                (session.approves(self.outcome.as_deref())?, self.id.strip_suffix(Improvement::KEEP));
            let (improvement, by) = (kept.unwrap_or(&self.id).to_owned(), session.caller().name);
            session
                .engine
                .evolve(
                    &session.tenant,
                    evolution::Command::Resolve { improvement, keep: kept.is_some(), approved, by },
                )
                .await?;
            return Ok(Resolved { id: self.id, case: None });
        }
        let as_entry = |problem: Problem| if problem.status == 404 { unknown() } else { problem };
        let (case, question) = match self.id.split_once('-') {
            Some((case, number)) => {
                (session.case_id(case).await.map_err(as_entry)?, number.parse().map_err(|_| unknown())?)
            }
            None => {
                let case = session.read_case(&self.id).await.map_err(as_entry)?.state;
                match case.open_questions().take(2).collect::<Vec<_>>()[..] {
                    [] => (case.id.clone(), 1),
                    [only] => (case.id.clone(), only),
                    _ => return Err(Problem::new(409, "that case has several open entries; give the whole id of one")),
                }
            }
        };
        let answer = Command::Answer {
            question,
            outcome: self.outcome,
            data: self.data.unwrap_or_default(),
            by: session.caller(),
        };
        let seen = session.drive(&case, Request::new(answer), self.wait).await.map_err(as_entry)?;
        Ok(Resolved { id: format!("{case}-{question}"), case: Some(view(&seen)?) })
    }
}

impl Session {
    fn approves(&self, outcome: Option<&str>) -> Result<bool> {
        self.permit(Need::Operator)?;
        match outcome.map(str::to_uppercase).as_deref() {
            Some(InboxEntry::APPROVED) => Ok(true),
            Some(InboxEntry::REJECTED) => Ok(false),
            _ => Err(Problem::invalid("the outcome must be one of APPROVED, REJECTED")),
        }
    }
}

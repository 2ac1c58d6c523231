//! What waits for a person.

use casehive_core::Stream;
use casehive_core::audit::AuditEntry;
use casehive_core::case::{Case, CaseView, Command};
use casehive_core::evolution::{self, Evolution, Improvement};
use casehive_core::inbox::{Addressing, InboxEntry};
use casehive_core::lists;
use casehive_core::society::{self, Society};
use casehive_expr::Object;
use casehive_spec::Interval;
use casehive_store::{PAGE_BYTES_MAX, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::{view, world};
use crate::page::{LIMIT_DEFAULT, LIMIT_MAX};
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

const LOOKED_THROUGH_MAX: usize = 10_000;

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
        let mut page = session.page(query.clone(), self.limit, self.after.clone(), size).await?;
        let fitting = session.update_entries(&mut page.items).await?;
        if fitting < page.items.len() {
            page.items.truncate(fitting);
            page.next = session.page::<InboxEntry>(query, Some(fitting), self.after, size).await?.next;
        }
        // With no server running, an entry can expire and nobody be there to record it.
        page.items.retain(|entry| !entry.question.has_expired(session.engine.now()));
        Ok(page)
    }
}

/// Gives the entries that the caller may answer: those of the highest `priority` first, and then the oldest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListOwnInbox {
    /// Default 100; at most 1000. With 0, they are only counted, and only until `total` is over 100.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OwnInbox {
    pub items: Vec<InboxEntry>,
    /// How many there are, these included.
    pub total: usize,
    /// Whether there may be more than that. Only the oldest 10,000 of all the entries are looked through.
    pub partial: bool,
}

impl Operation for ListOwnInbox {
    type Output = OwnInbox;
    const ROUTE: Route = Route::new("listOwnInbox", Method::Get, "/inbox/own", Need::Read);

    async fn perform(self, session: &Session) -> Result<OwnInbox> {
        let (caller, limit) = (session.caller(), self.limit.unwrap_or(LIMIT_DEFAULT).min(LIMIT_MAX));
        if session.permit(ResolveInbox::ROUTE.need).is_err() {
            return Ok(OwnInbox::default());
        }
        let (mut own, mut seen) = (Vec::new(), 0);
        let mut query = Query { list: lists::INBOX, limit: 500, ..Query::default() };
        let partial = loop {
            let rows = session.engine.store.rows(&session.tenant.id, query.clone()).await?;
            let Some(last) = rows.last() else { break false };
            if seen >= LOOKED_THROUGH_MAX || (limit == 0 && own.len() > LIMIT_DEFAULT) {
                break true;
            }
            query.after = Some(last.cursor.clone());
            seen += rows.len();
            for listed in rows {
                let addressing = serde_json::from_str::<Addressing>(&listed.row.body).ok();
                let open = addressing.filter(|it| it.is_open_to(&caller, session.engine.now()));
                own.extend(open.map(|it| (it.urgency(), listed)));
            }
        };
        own.sort_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.row.key.cmp(&other.1.row.key)));
        let (total, mut items, mut bytes) = (own.len(), Vec::new(), 0);
        for (_, listed) in own.into_iter().take(limit) {
            bytes += size(items.push_mut(session.reader().read(&listed.stream, listed.row.body).await?));
            if bytes >= PAGE_BYTES_MAX {
                break;
            }
        }
        let fitting = session.update_entries(&mut items).await?;
        items.truncate(fitting);
        // An expression may name other candidates now than when the entry was opened.
        items.retain(|entry| entry.question.is_for(&caller));
        Ok(OwnInbox { total: total - (fitting - items.len()), items, partial })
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
    /// The entry's `version` as it was shown. If that has changed, the answer gets 409.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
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
            let entry = session.entry_for_answer(Society::address(Society::ID), &self).await?;
            let resolve = society::Command::Resolve { number, approved, by: session.caller().name };
            session.engine.govern(&session.tenant, resolve).await?;
            session.audit(entry).await;
            return Ok(Resolved { id: self.id, case: None });
        }
        if self.id.starts_with(Improvement::PREFIX) {
            let entry = session.entry_for_answer(Evolution::address(Evolution::ID), &self).await?;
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
            session.audit(entry).await;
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
            version: self.version,
            outcome: self.outcome,
            data: self.data.unwrap_or_default(),
            by: session.caller(),
        };
        let seen = session.drive_audited(Self::ROUTE, &case, answer, self.wait).await.map_err(as_entry)?;
        Ok(Resolved { id: format!("{case}-{question}"), case: Some(view(&seen)?) })
    }
}

fn size(InboxEntry { question, .. }: &InboxEntry) -> usize {
    question.input.size() + question.result_schema.size()
}

impl Session {
    /// Gives entries the present data and their versions. Gives how many of them then fit in a page.
    async fn update_entries(&self, entries: &mut [InboxEntry]) -> Result<usize> {
        let (mut fitting, mut bytes) = (0, 0);
        for of_one_case in entries.chunk_by_mut(|one, other| one.case_id == other.case_id) {
            let seen = match &of_one_case[0].case_id {
                Some(id) => Some(self.engine.read::<Case>(&self.tenant, id).await?),
                None => None,
            };
            let seen = seen.filter(|seen| seen.state.has_outdated_questions()).map(std::sync::Arc::new);
            for entry in of_one_case {
                if bytes >= PAGE_BYTES_MAX {
                    return Ok(fitting);
                }
                let (seen, asked) = (seen.clone(), entry.question.clone());
                let update = move || {
                    let present = seen.as_ref().and_then(|seen| seen.state.question(asked.number, world(seen).ok()?));
                    let question = present.map_or_else(|| asked.clone(), |(_, question)| question);
                    (question.version(), question)
                };
                (entry.version, entry.question) = self.engine.compute(&self.tenant, update).await?;
                (fitting, bytes) = (fitting + 1, bytes + size(entry));
            }
        }
        Ok(fitting)
    }

    /// For an inbox entry that is no case's: checks its version, and gives what the audit trail is to say.
    async fn entry_for_answer(&self, stream: String, answer: &ResolveInbox) -> Result<AuditEntry> {
        let query = Query { list: lists::INBOX, stream: Some(stream), ..Query::default() };
        let entries = self.page(query, Some(usize::MAX), None, size).await?.items;
        let question = entries.into_iter().find(|entry| entry.id == answer.id).map(|entry| entry.question);
        question.iter().try_for_each(|question| question.must_have_version(answer.version.as_deref()))?;
        let detail = Object::default().with("entry", &*answer.id).with("outcome", answer.outcome.as_deref());
        Ok(AuditEntry { shown: question.map(Into::into), ..self.audit_entry(ResolveInbox::ROUTE, detail) })
    }

    fn approves(&self, outcome: Option<&str>) -> Result<bool> {
        self.permit(Need::Operator)?;
        match outcome.map(str::to_uppercase).as_deref() {
            Some(InboxEntry::APPROVED) => Ok(true),
            Some(InboxEntry::REJECTED) => Ok(false),
            _ => Err(Problem::invalid("the outcome must be one of APPROVED, REJECTED")),
        }
    }
}

//! Who did what, and when.

use casehive_core::audit::{Audit, AuditEntry};
use casehive_core::case::{Case, Command};
use casehive_core::{CaseId, lists};
use casehive_engine::{Request, Seen};
use casehive_expr::{Json, Object};
use casehive_spec::{Interval, nearest};
use casehive_store::{Match, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::filter::moment;
use crate::{Method, Need, OPERATIONS, Operation, Page, Problem, Result, Route, Session};

/// Lists the audit trail, the newest first. An entry must meet all that is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListAudit {
    /// The name of a token, or `operator`.
    pub by: Option<String>,
    /// The name of an operation, such as `resolveInbox`.
    pub action: Option<String>,
    /// A case's id or the start of it, even if the case has been pruned.
    pub case_id: Option<String>,
    /// Part of the case's key or definition's name, or of the title that was shown, in any letter case.
    pub q: Option<String>,
    /// A time, a date in UTC, or how long ago, such as `2h`.
    pub since: Option<String>,
    pub until: Option<String>,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    pub after: Option<String>,
}

impl Operation for ListAudit {
    type Output = Page<AuditEntry>;
    const ROUTE: Route = Route::new("listAudit", Method::Get, "/audit", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let actions = || OPERATIONS.iter().map(|it| it.route).filter(|it| it.method != Method::Get).map(|it| it.name);
        if let Some(action) = self.action.as_deref().filter(|action| actions().all(|it| it != *action)) {
            let near =
                nearest(action, actions()).or(actions().find(|it| it.starts_with(action))).unwrap_or("resolveInbox");
            return Err(Problem::invalid(format_args!("there is no action `{action}`; it is named like `{near}`")));
        }
        let time = |name, text: Option<String>| text.map(|text| moment(name, &text, session.engine.now())).transpose();
        let index = Match { list: lists::AUDIT_INDEX, ..Match::default() };
        let (from, before) = (time("since", self.since)?, time("until", self.until)?);
        let texts = self.case_id.as_deref().map(AuditEntry::mark_of).into_iter().chain(self.q);
        let texts = texts.map(|text| Match {
            containing: Some(text.replace(char::is_control, " ").to_lowercase()),
            ..index.clone()
        });
        let matching = [Match { status: self.action, name: self.by, from, before, ..index.clone() }]
            .into_iter()
            .chain(texts)
            .collect();
        let query = Query { list: lists::AUDIT, matching, newest_first: true, ..Query::default() };
        session.page(query, self.limit, self.after, AuditEntry::size).await
    }
}

/// The fields of a request that say something.
pub(crate) fn given(request: &Json) -> Object {
    let fields = request.as_object().into_iter().flat_map(|fields| fields.iter());
    let tidy = |value: &Json| value.as_object().map_or(value.clone(), |_| given(value).into());
    let says = |value: &Json| {
        !(value.is_null() || *value == Json::Bool(false) || value.as_object().is_some_and(|it| it.is_empty()))
    };
    fields
        .map(|(key, value)| (key.clone(), tidy(value)))
        .filter(|(key, value)| !["wait", "idempotencyKey"].contains(&&**key) && says(value))
        .collect()
}

impl Session {
    pub(crate) fn audit_entry(&self, route: Route, detail: Object) -> AuditEntry {
        let (id, at, by) = (self.engine.new_id(), self.engine.now(), self.caller().name);
        AuditEntry { id, at, by, action: route.name.into(), detail, ..AuditEntry::default() }
    }

    /// Of something that has been done, and must not be taken for failed if its entry cannot be written.
    pub(crate) async fn audit(&self, entry: AuditEntry) {
        let (id, action) = (entry.id.clone(), entry.action.clone());
        if let Err(error) = self.engine.send::<Audit>(&self.tenant, &id, Request::new(entry).probably_new()).await {
            tracing::error!(tenant = %self.tenant.id, action, %error, "cannot write to the audit trail");
        }
    }

    /// Gives a case a command, whose entry goes out in the case's own commit.
    pub(crate) async fn drive_audited(
        &self,
        route: Route,
        id: &CaseId,
        command: Command,
        wait: Option<Interval>,
    ) -> Result<Seen<Case>> {
        let entry = Box::new(self.audit_entry(route, Object::default()));
        let audit = entry.id.clone();
        let seen = self.drive(id, Request::new(Command::Audited { entry, command: Box::new(command) }), wait).await?;
        // So that the caller finds it at once. It is on its way whatever comes of this.
        self.engine.send::<Audit>(&self.tenant, &audit, Request::look()).await.ok();
        Ok(seen)
    }
}

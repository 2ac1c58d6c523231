//! What each agent was sent, and what it said.

use casehive_core::case::{AttemptLog, AttemptView};
use casehive_store::PAGE_BYTES_MAX;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::no_such_case;
use crate::page::{LIMIT_DEFAULT, bad_cursor, limit};
use crate::{Method, Need, Operation, Page, Result, Route, Session};

/// Lists a case's attempts, the first first, each with its input, its output and its exchanges with a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListAttempts {
    pub id: String,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// An attempt's `number`.
    pub after: Option<String>,
}

impl Operation for ListAttempts {
    type Output = Page<AttemptView>;
    const ROUTE: Route = Route::new("listAttempts", Method::Get, "/cases/{id}/attempts", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let after: u32 = self.after.map_or(Ok(0), |after| after.parse().map_err(|_| bad_cursor()))?;
        let log = AttemptLog::new(u64::from(after) + 1..=u64::from(after) + limit(self.limit, LIMIT_DEFAULT)? as u64);
        let id = session.case_id(&self.id).await?;
        let replay = session
            .engine
            .replay_case(&session.tenant, &id, log, |log, case, world, it| log.note(case, world, &it.event, it.at));
        let (log, case) = replay.await?;
        if !case.exists() {
            return Err(no_such_case());
        }
        let mut bytes = 0;
        let has_room = |attempt: &AttemptView| {
            let before = bytes;
            bytes += attempt.size();
            before < PAGE_BYTES_MAX
        };
        let items: Vec<_> = log.attempts.into_iter().take_while(has_room).collect();
        let next = items.last().map(|last| last.number).filter(|last| *last < case.last_dispatch());
        Ok(Page { items, next: next.map(|number| number.to_string()) })
    }
}

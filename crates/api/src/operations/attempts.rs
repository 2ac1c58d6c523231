//! What each agent was sent, and what it said.

use casehive_core::case::{AttemptLog, AttemptView, Case, Event, World};
use casehive_core::routing::Decision;
use casehive_expr::Json;
use casehive_spec::Name;
use casehive_store::PAGE_BYTES_MAX;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::no_such_case;
use crate::page::{LIMIT_DEFAULT, bad_cursor, limit};
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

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

/// Gives one attempt, with why its agent was chosen and what a correction of it must meet.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAttempt {
    pub id: String,
    /// Its place among the attempts of its case, from 1.
    pub number: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptDetail {
    #[serde(flatten)]
    pub attempt: AttemptView,
    pub routing: Decision,
    /// Its capability's.
    pub result_schema: Json,
    /// Whether feedback for its binding is about this answer.
    pub scorable: bool,
    /// Whether its binding has `forEach`.
    pub is_item: bool,
    /// How many attempts its case has had.
    pub of: u64,
}

/// What is known of one attempt beside its view.
#[derive(Default)]
struct Surroundings {
    number: u64,
    routing: Decision,
    result_schema: Json,
    is_item: bool,
    /// Its binding, until that fires again.
    latest_of: Option<Name>,
}

impl Surroundings {
    fn note(&mut self, case: &Case, world: &World, event: &Event) {
        match event {
            Event::TaskDispatched { part, capability, agent, routing, .. } if case.last_dispatch() == self.number => {
                let schema = world.output_schema(agent, capability);
                self.result_schema = schema.map(|it| it.json().clone()).into();
                self.is_item = world.definition.binding(&part.binding).is_some_and(|it| it.for_each.is_some());
                self.routing = routing.clone();
                self.latest_of = Some(part.binding.clone());
            }
            Event::BindingFired(fired) => drop(self.latest_of.take_if(|binding| *binding == fired.binding)),
            _ => {}
        }
    }
}

impl Operation for GetAttempt {
    type Output = AttemptDetail;
    const ROUTE: Route = Route::new("getAttempt", Method::Get, "/cases/{id}/attempts/{number}", Need::Read);

    async fn perform(self, session: &Session) -> Result<AttemptDetail> {
        let missing = || Problem::not_found("there is no such attempt");
        let (id, number) = (session.case_id(&self.id).await?, self.number.parse().map_err(|_| missing())?);
        let logs = (AttemptLog::new(number..=number), Surroundings { number, ..Surroundings::default() });
        let replay = session.engine.replay_case(&session.tenant, &id, logs, |(log, around), case, world, it| {
            log.note(case, world, &it.event, it.at);
            around.note(case, world, &it.event);
        });
        let ((mut log, around), case) = replay.await?;
        let attempt = log.attempts.pop().ok_or_else(missing)?;
        let is_answer = attempt.outcome == "completed" && attempt.call.is_none() && attempt.calls.is_empty();
        let Surroundings { routing, result_schema, is_item, latest_of, .. } = around;
        let scorable = is_answer && latest_of.is_some();
        Ok(AttemptDetail { attempt, routing, result_schema, scorable, is_item, of: case.last_dispatch() })
    }
}

use casehive_core::case::{Case, Command};
use casehive_core::lists;
use casehive_core::receipt::{Delivered, Receipt};
use casehive_core::{Refusal, digest};
use casehive_engine::{Error, Request};
use casehive_expr::{Json, Object};
use casehive_store::Query;
use futures_util::TryFutureExt;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Problem, Result, Route, Session};

/// How many cases are told at once.
const PAGE: usize = 128;

/// Gives a CloudEvent, in structured or binary mode, to every open case that listens for it. If this fails, send the
/// event again: no case takes the same `source` and `id` twice.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PublishEvent {
    #[schemars(extend("enum" = ["1.0"]))]
    pub specversion: String,
    #[schemars(length(min = 1))]
    pub id: String,
    #[schemars(length(min = 1))]
    pub source: String,
    #[serde(rename = "type")]
    #[schemars(length(min = 1))]
    pub kind: String,
    /// `subject`, `data` and any other attribute.
    #[serde(flatten)]
    #[schemars(with = "std::collections::BTreeMap<String, Json>")]
    pub rest: Object,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Published {
    /// How many cases it fired a binding of.
    pub cases: u64,
    /// Whether it had been delivered before, and so was not again.
    pub duplicate: bool,
}

impl Operation for PublishEvent {
    type Output = Published;
    const ROUTE: Route = Route::new("publishEvent", Method::Post, "/events", Need::Write).answering(202);

    async fn perform(self, session: &Session) -> Result<Published> {
        if self.specversion != "1.0"
            || [&self.id, &self.source, &self.kind].iter().any(|attribute| attribute.is_empty())
        {
            return Err(Problem::invalid("a CloudEvent needs `specversion` 1.0, and an `id`, a `source` and a `type`"));
        }
        let (engine, tenant, receipt) = (&session.engine, &session.tenant, digest(&[&self.source, &self.id]));
        if let Some((_, cases)) = engine.read::<Receipt>(tenant, &receipt).await?.state.delivered {
            return Ok(Published { cases, duplicate: true });
        }
        let (source, event_id, event_type) = (self.source.clone(), self.id.clone(), self.kind.clone());
        let event = engine.sized(tenant, 2 * self.rest.size(), move || Json::of(&self)).await?;
        let mut delivery = Delivery { session, event, cases: 0, failure: None };
        for name in engine.listener_names(tenant, &delivery.event).await? {
            delivery.notify(name).await?;
        }
        delivery.failure.map_or(Ok(()), Err)?;
        let cases = delivery.cases;
        engine
            .send::<Receipt>(tenant, &receipt, Request::new(Delivered { source, event_id, event_type, cases }))
            .await?;
        Ok(Published { cases, duplicate: false })
    }
}

struct Delivery<'a> {
    session: &'a Session,
    event: Json,
    cases: u64,
    /// One case that cannot take the event must not keep it from the others.
    failure: Option<Problem>,
}

impl Delivery<'_> {
    /// Gives the event to the cases that listen under a name.
    async fn notify(&mut self, name: String) -> Result<()> {
        let Session { engine, tenant, .. } = self.session;
        let mut query = Query { list: lists::LISTENERS, name: Some(name), limit: PAGE, ..Query::default() };
        loop {
            let listeners = engine.store.rows(&tenant.id, query.clone()).await?;
            let ids = listeners.iter().filter_map(|listener| listener.stream.split_once('/')).map(|(_, id)| id);
            let notify = |id| {
                engine
                    .send::<Case>(tenant, id, Request::new(Command::Notify { event: self.event.clone() }))
                    .map_ok(|seen| seen.changed)
            };
            for outcome in join_all(ids.map(notify)).await {
                match outcome {
                    Ok(changed) => self.cases += u64::from(changed),
                    Err(Error::Refused(Refusal::Conflict(_) | Refusal::NotFound(_))) => {}
                    Err(Error::Refused(Refusal::TooLarge(full))) => self.failure = Some(Problem::new(429, full)),
                    Err(error) => self.failure = Some(error.into()),
                }
            }
            let Some(last) = listeners.last().filter(|_| listeners.len() == PAGE) else { return Ok(()) };
            query.after = Some(last.cursor.clone());
        }
    }
}

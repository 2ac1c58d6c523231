use casehive_core::case::{Case, Command};
use casehive_core::lists;
use casehive_core::receipt::{Delivered, Receipt};
use casehive_core::{Refusal, digest};
use casehive_engine::{Error, Request};
use casehive_expr::{Json, Object};
use casehive_store::Query;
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
        let (event, mut cases, mut failure) = (Json::of(&self), 0, None);
        let mut query =
            Query { list: lists::LISTENERS, name: Some(self.kind.clone()), limit: PAGE, ..Query::default() };
        loop {
            let listeners = engine.store.rows(&tenant.id, query.clone()).await?;
            let ids = listeners.iter().filter_map(|listener| listener.stream.split_once('/')).map(|(_, id)| id);
            let notify = |id| engine.send::<Case>(tenant, id, Request::new(Command::Notify { event: event.clone() }));
            for outcome in join_all(ids.map(notify)).await {
                match outcome {
                    Ok(seen) => cases += u64::from(seen.changed),
                    Err(Error::Refused(Refusal::Conflict(_) | Refusal::NotFound(_))) => {}
                    // One case that cannot take it must not keep it from the others.
                    Err(Error::Refused(Refusal::TooLarge(full))) => failure = Some(Problem::new(429, full)),
                    Err(error) => failure = Some(error.into()),
                }
            }
            let Some(last) = listeners.last().filter(|_| listeners.len() == PAGE) else { break };
            query.after = Some(last.cursor.clone());
        }
        failure.map_or(Ok(()), Err)?;
        let delivered = Delivered { source: self.source, event_id: self.id, event_type: self.kind, cases };
        engine.send::<Receipt>(tenant, &receipt, Request::new(delivered)).await?;
        Ok(Published { cases, duplicate: false })
    }
}

use casehive_core::{CaseId, digest};
use casehive_expr::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Arrival, Method, Need, Operation, Problem, Result, Route, Session};

/// Gives a CloudEvent, in structured or binary mode, to every open case and every trigger that listens for it. If this
/// fails, send the event again: nothing takes the same `source` and `id` twice.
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
    /// How many cases it started, came to by their keys, or fired a binding of.
    pub cases: u64,
    /// Whether it had been delivered before, and so was not again.
    pub duplicate: bool,
    /// The case that a trigger has started or given it to.
    #[serde(rename = "caseId", default, skip_serializing_if = "Option::is_none")]
    pub case_id: Option<CaseId>,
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
        let receipt = digest(&[&self.source, &self.id]);
        let event = session.engine.sized(&session.tenant, 2 * self.rest.size(), move || Json::of(&self)).await?;
        session.receive(Arrival { event, trigger: None, receipt, lifetime: None }).await
    }
}

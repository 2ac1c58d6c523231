use casehive_core::cap::{CostCap, Limit};
use casehive_engine::Request;
use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Problem, Result, Route, Session};

/// Sets, raises or lifts a cost cap. The tasks of the cases that were started under it wait while it is reached.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SetCostCap {
    /// A name of your own.
    pub id: String,
    /// Null lifts it.
    #[schemars(range(min = 0))]
    pub max_cost: Option<f64>,
    /// From now on, pruning deletes it with its last case. Any other cap is pruned only once it is lifted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "CostCap")]
pub struct CostCapView {
    pub id: Name,
    pub max_cost: Option<f64>,
    /// What its cases have cost so far.
    pub cost: f64,
}

impl Operation for SetCostCap {
    type Output = CostCapView;
    const ROUTE: Route = Route::new("setCostCap", Method::Put, "/cost-caps/{id}", Need::Write);

    async fn perform(self, session: &Session) -> Result<CostCapView> {
        let (id, max_cost) = (cap_name(&self.id)?, self.max_cost);
        let cost = session.tenant.cost_cap(&session.engine, &id).await?;
        session
            .engine
            .send::<CostCap>(&session.tenant, &id, Request::new(Limit { max_cost, temporary: self.temporary }))
            .await?;
        Ok(CostCapView { id, max_cost, cost })
    }
}

pub(crate) fn cap_name(id: &str) -> Result<Name> {
    match (1..=200).contains(&id.len()) && !id.contains(char::is_control) {
        true => Ok(id.into()),
        false => Err(Problem::invalid("a cost cap's name is one line of 1 to 200 bytes")),
    }
}

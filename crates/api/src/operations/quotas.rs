use casehive_core::lists;
use casehive_core::semaphore::Load;
use casehive_spec::Name;
use casehive_store::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::LIMIT_MAX;
use crate::{Method, Need, Operation, Page, Result, Route, Session};

/// Lists the quotas of the current revision, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListQuotas {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Quota")]
pub struct QuotaView {
    pub name: Name,
    pub rate: Option<String>,
    pub max_concurrent: Option<usize>,
    pub per: Option<String>,
    /// Those that count against it.
    pub agents: Vec<Name>,
    /// How many tasks wait for room in it.
    pub waiting: usize,
}

impl Operation for ListQuotas {
    type Output = Page<QuotaView>;
    const ROUTE: Route = Route::new("listQuotas", Method::Get, "/quotas", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let (revision, mut views) = (session.tenant.current().revision.clone(), Vec::new());
        for quota in &revision.project.quotas {
            let agents = revision.agents().filter(|agent| agent.quotas.contains(&quota.name));
            views.push(QuotaView {
                name: quota.name.clone(),
                rate: quota.rate.map(|rate| rate.to_string()),
                max_concurrent: quota.max_concurrent,
                per: quota.per.as_ref().map(|jq| jq.source().to_owned()),
                agents: agents.map(|agent| agent.id.clone()).collect(),
                waiting: session.waiting_for_quota(&quota.name).await?,
            });
        }
        Ok(Page::whole(views))
    }
}

impl Session {
    async fn waiting_for_quota(&self, name: &str) -> Result<usize> {
        let query = Query { list: lists::QUOTAS, name: Some(name.into()), ..Query::default() };
        let (mut waiting, mut after) = (0, None);
        loop {
            let page = self.page::<Load>(query.clone(), Some(LIMIT_MAX), after, |_| 0).await?;
            waiting += page.items.iter().map(|load| load.waiting).sum::<usize>();
            after = page.next;
            if after.is_none() {
                return Ok(waiting);
            }
        }
    }
}

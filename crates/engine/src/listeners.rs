//! Looking a CloudEvent up in the index of the cases that listen.

use std::collections::HashMap;
use std::sync::Arc;

use casehive_core::case::Matcher;
use casehive_core::lists;
use casehive_expr::{Json, Scope};
use parking_lot::Mutex;

use crate::{Engine, Result, Tenant, damaged};

/// Those that were listed for the last event, by their JSON, so that each is compiled once.
#[derive(Default)]
pub(crate) struct Matchers(Mutex<HashMap<String, Arc<Matcher>>>);

impl Matchers {
    fn listed(&self, names: Vec<String>) -> Result<Vec<Arc<Matcher>>> {
        let mut known = self.0.lock();
        let mut before = std::mem::take(&mut *known);
        let mut matchers = Vec::new();
        for name in names {
            let matcher = match before.remove(&name) {
                Some(matcher) => matcher,
                None => serde_json::from_str(&name).map_err(|error| damaged("a matcher", error))?,
            };
            matchers.push(Arc::clone(&matcher));
            known.insert(name, matcher);
        }
        Ok(matchers)
    }
}

impl Engine {
    /// The names in [`lists::LISTENERS`] of the cases that may want an event for some value in it.
    pub async fn listener_names(self: &Arc<Self>, tenant: &Tenant, event: &Json) -> Result<Vec<String>> {
        let kind = event["type"].to_text();
        let mut matchers = tenant.matchers.listed(self.store.row_names(&tenant.id, lists::MATCHERS).await?)?;
        matchers.retain(|matcher| matcher.kind == kind);
        let (event, scope) = (event.clone(), Scope::new(tenant.current().revision.project.limits.bounds()));
        let names = move || matchers.iter().filter_map(|it| it.listeners(&event, &scope)).collect();
        self.compute(tenant, names).await
    }
}

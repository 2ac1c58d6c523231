//! Pruning by itself, as a project's `retention` says.

use std::sync::Arc;

use casehive_core::lists;
use casehive_store::{Match, Query};

use super::BATCH;
use crate::{Engine, Result, Tenant};

impl Engine {
    pub(crate) async fn apply_retention(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let retention = tenant.current().files.project.retention;
        if let Some(kept) = retention.cases {
            self.prune(tenant, kept.0, false).await?;
        }
        let Some(kept) = retention.audit else { return Ok(()) };
        let old =
            Match { list: lists::AUDIT_INDEX, before: Some((self.now() - kept.0).to_string()), ..Match::default() };
        let query = Query { list: lists::AUDIT_INDEX, matching: vec![old], limit: BATCH, ..Query::default() };
        loop {
            let entries = self.store.rows(&tenant.id, query.clone()).await?;
            if entries.is_empty() {
                return Ok(());
            }
            self.store.prune(&tenant.id, entries.into_iter().map(|listed| listed.stream).collect()).await?;
        }
    }
}

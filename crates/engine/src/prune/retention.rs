//! Pruning by itself, as a project's `retention` says.

use std::sync::Arc;

use casehive_core::quality::Scorecard;
use casehive_core::{Stream, Time, lists};
use casehive_store::{Match, Query};

use super::{BATCH, PAGE};
use crate::{Engine, Result, Tenant};

impl Engine {
    /// They are in the order of their first scores, so the search ends at the first page that has none to prune.
    async fn prune_scorecards(&self, tenant: &Tenant, cutoff: Time) -> Result<()> {
        loop {
            let (lessons, next) = self.lessons(tenant, Query { limit: PAGE, ..Query::default() }).await?;
            let mut cards = lessons.chunk_by(|one, other| one.case_id == other.case_id);
            if next.is_some() {
                // It may go on, with later scores, on the next page.
                cards.next_back();
            }
            let old = cards.filter(|card| card.iter().all(|lesson| lesson.scored_at <= cutoff));
            let addresses: Vec<_> = old.map(|card| Scorecard::address(&card[0].case_id)).collect();
            if addresses.is_empty() {
                return Ok(());
            }
            self.store.prune(&tenant.id, addresses).await?;
        }
    }

    pub(crate) async fn apply_retention(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let retention = tenant.current().files.project.retention;
        if let Some(kept) = retention.cases {
            self.prune(tenant, kept.0, false).await?;
        }
        if let Some(kept) = retention.scores {
            self.prune_scorecards(tenant, self.now() - kept.0).await?;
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

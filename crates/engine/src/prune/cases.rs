//! Cases that have ended, and the small streams that they leave behind.

use casehive_core::case::{Case, CaseSummary, Status};
use casehive_core::receipt::Receipt;
use casehive_core::{CaseId, Stream, lists};
use casehive_store::{Listed, Query};

use super::{BATCH, PAGE, Pruning};
use crate::Result;
use crate::reader::parse;

impl Pruning<'_> {
    pub(super) async fn cases(&mut self) -> Result<()> {
        for status in Status::ALL.into_iter().filter(|status| status.has_ended()) {
            let mut query =
                Query { list: lists::CASES, status: Some(status.as_str().into()), limit: BATCH, ..Query::default() };
            while let Some(rows) = self.next_rows(&mut query).await? {
                let mut doomed = Vec::new();
                for listed in rows {
                    let CaseSummary { id, ended_at, .. } = parse(&listed.row.body, None, "a row")?;
                    if ended_at.is_some_and(|at| self.is_old(at)) {
                        doomed.extend(self.family_if_old(id).await?);
                    }
                }
                // A child that is not awaited heads a family of its own, and belongs to its parent's too.
                let mut seen = std::collections::HashSet::new();
                doomed.retain(|id| seen.insert(id.clone()));
                self.pruned.cases += doomed.len();
                self.delete(doomed.iter().map(|id| Case::address(id)).collect()).await?;
                self.spared.extend(doomed.into_iter().filter(|_| self.dry_run));
            }
        }
        Ok(())
    }

    /// A case and its descendants, each before its parent. None unless all have ended long enough ago, and none if
    /// the case was awaited, since it then goes with its parent.
    async fn family_if_old(&self, head: CaseId) -> Result<Vec<CaseId>> {
        let (mut unread, mut family) = (vec![head.clone()], Vec::new());
        while let Some(id) = unread.pop() {
            let case = self.engine.read::<Case>(self.tenant, &id).await?.state;
            if !case.exists() && self.is_about_to_start(&id).await? {
                return Ok(Vec::new());
            } else if !case.exists() || self.spared.contains(&id) {
                continue;
            } else if (id == head && case.is_awaited()) || !case.ended_at().is_some_and(|at| self.is_old(at)) {
                return Ok(Vec::new());
            }
            unread.extend(case.children.iter().cloned());
            family.push(id);
        }
        family.reverse();
        Ok(family)
    }

    /// For a case that was not there a moment ago. Otherwise it has been pruned.
    async fn is_about_to_start(&self, id: &str) -> Result<bool> {
        let loaded = self.engine.store.load(&self.tenant.key::<Case>(id), 0).await?;
        Ok(loaded.version > 0 || !loaded.messages.is_empty())
    }

    pub(super) async fn is_gone(&self, case: &str) -> Result<bool> {
        let address = Case::address(case);
        let found = self.engine.store.streams(&self.tenant.id, address.clone()..address + "\0", 1).await?;
        Ok(found.is_empty() || self.spared.contains(&case.into()))
    }

    pub(super) async fn receipts(&self) -> Result<()> {
        let mut query = Query { list: Receipt::LIST, limit: PAGE, ..Query::default() };
        while let Some(rows) = self.next_rows(&mut query).await? {
            let old = rows.into_iter().filter(|listed| listed.row.body.parse().is_ok_and(|at| self.is_old(at)));
            self.delete(old.map(|listed| listed.stream).collect()).await?;
        }
        Ok(())
    }

    /// One may be wanted again at any moment, so the store looks once more as it prunes.
    pub(super) async fn idle_streams(&self) -> Result<()> {
        let until = self.cutoff.to_string();
        let mut query = Query { list: lists::IDLE, limit: BATCH, ..Query::default() };
        while let Some(rows) = self.next_rows(&mut query).await?.filter(|_| !self.dry_run) {
            let old: Vec<_> = rows.into_iter().filter(|it| it.row.key <= until).map(|it| it.stream).collect();
            if !old.is_empty() {
                self.engine.store.prune_listed(&self.tenant.id, lists::IDLE, until.clone(), old).await?;
            }
        }
        Ok(())
    }

    /// None after the last page.
    async fn next_rows(&self, query: &mut Query) -> Result<Option<Vec<Listed>>> {
        let rows = self.engine.store.rows(&self.tenant.id, query.clone()).await?;
        query.after = rows.last().map(|last| last.cursor.clone());
        Ok(Some(rows).filter(|rows| !rows.is_empty()))
    }
}

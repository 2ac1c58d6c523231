//! Deleting what has ended.
//!
//! Each step finds its work from what the store then holds, so a pruning that is cut short is finished by the next.
//! Cases go first, since that is what frees a full disk for the steps that commit.

mod caps;
mod cases;
mod erase;
mod logs;
mod retention;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use casehive_core::allotments::Allotments;
use casehive_core::notifier::Notifier;
use casehive_core::rests::Rests;
use casehive_core::semaphore::Semaphore;
use casehive_core::timetable::Timetable;
use casehive_core::{CaseId, Stream, Time};
use futures_util::future::BoxFuture;

use crate::{Engine, Result, Tenant};

/// How many rows or names are read at a time.
const PAGE: usize = 200;
/// How many streams go in one commit, between which others get their turn.
const BATCH: usize = 50;

#[derive(Debug, Default)]
pub struct Pruned {
    pub cases: usize,
    pub messages: usize,
    pub groups: usize,
    pub improvements: usize,
    pub cost_caps: usize,
}

struct Pruning<'a> {
    engine: &'a Arc<Engine>,
    tenant: &'a Arc<Tenant>,
    /// What happened no later than this is old.
    cutoff: Time,
    dry_run: bool,
    /// The cases that would be gone, were this no dry run.
    spared: HashSet<CaseId>,
    pruned: Pruned,
}

impl Engine {
    pub fn prune<'a>(
        self: &'a Arc<Self>,
        tenant: &'a Arc<Tenant>,
        older_than: Duration,
        dry_run: bool,
    ) -> BoxFuture<'a, Result<Pruned>> {
        let cutoff = self.now() - older_than;
        let mut pruning =
            Pruning { engine: self, tenant, cutoff, dry_run, spared: HashSet::new(), pruned: Pruned::default() };
        Box::pin(async move {
            pruning.cases().await?;
            pruning.receipts().await?;
            pruning.idle_streams().await?;
            let channels_in_use = pruning.messages().await?;
            pruning.groups(channels_in_use).await?;
            pruning.improvements().await?;
            pruning.health().await?;
            pruning.old_events::<Timetable>().await?;
            pruning.old_events::<Semaphore>().await?;
            pruning.old_events::<Rests>().await?;
            pruning.old_events::<Notifier>().await?;
            pruning.old_events::<Allotments>().await?;
            pruning.cost_caps().await?;
            Ok(pruning.pruned)
        })
    }
}

impl Pruning<'_> {
    fn is_old(&self, time: Time) -> bool {
        time <= self.cutoff
    }

    /// In this order.
    async fn delete(&self, addresses: Vec<String>) -> Result<()> {
        for batch in addresses.chunks(BATCH).filter(|_| !self.dry_run) {
            self.engine.store.prune(&self.tenant.id, batch.to_vec()).await?;
        }
        Ok(())
    }

    /// A page of the ids of the streams of a kind: those after `last`, which is moved on. None after the last page.
    async fn next_ids(&self, kind: &str, last: &mut String) -> Result<Option<Vec<String>>> {
        let names = format!("{kind}/{last}\0")..format!("{kind}/{}", char::MAX);
        let addresses = self.engine.store.streams(&self.tenant.id, names, PAGE).await?;
        let ids: Vec<_> = addresses.iter().map(|address| address[kind.len() + 1..].to_owned()).collect();
        let Some(new_last) = ids.last() else { return Ok(None) };
        last.clone_from(new_last);
        Ok(Some(ids))
    }

    async fn ids<S: Stream>(&self) -> Result<Vec<String>> {
        let (mut all, mut last) = (Vec::new(), String::new());
        while let Some(ids) = self.next_ids(S::KIND, &mut last).await? {
            all.extend(ids);
        }
        Ok(all)
    }
}

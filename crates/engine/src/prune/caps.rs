//! Cost caps that limit nothing any longer.

use std::collections::BTreeSet;

use casehive_core::cap::CostCap;
use casehive_core::case::{Case, Event};
use casehive_core::{Stream, counter};

use super::{PAGE, Pruning};
use crate::Result;

impl Pruning<'_> {
    /// A cap that is to last is kept for as long as it has a limit, since cases that are yet to start may rely on it.
    pub(super) async fn cost_caps(&mut self) -> Result<()> {
        let mut idle = BTreeSet::new();
        for id in self.ids::<CostCap>().await? {
            let cap = self.tenant.stored::<CostCap>(self.engine, &id).await?;
            if (cap.temporary || cap.max_cost.is_none()) && self.is_old(cap.set_at) {
                idle.insert(id);
            }
        }
        let mut last = String::new();
        while !idle.is_empty()
            && let Some(cases) = self.next_ids(Case::KIND, &mut last).await?
        {
            for case in cases.iter().filter(|case| !self.spared.contains(&case.as_str().into())) {
                let first = self.engine.reader(self.tenant).skipping_values().case_history(case, 0, 1).await?.pop();
                if let Some(Event::CaseStarted(start)) = first.map(|it| it.event)
                    && let Some(cap) = start.cost_cap
                {
                    idle.remove(&*cap);
                }
            }
        }

        self.pruned.cost_caps = idle.len();
        for caps in Vec::from_iter(idle).chunks(PAGE).filter(|_| !self.dry_run) {
            self.engine
                .store
                .prune_counters(&self.tenant.id, caps.iter().map(|cap| counter::cost_under(cap)).collect())
                .await?;
            self.delete(caps.iter().map(|cap| CostCap::address(cap)).collect()).await?;
            self.tenant.forget_caps(caps);
        }
        Ok(())
    }
}

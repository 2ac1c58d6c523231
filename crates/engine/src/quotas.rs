//! What the shell does for a quota's semaphores.

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_core::case::Case;
use casehive_core::semaphore::{Command, Semaphore};
use casehive_core::{CaseId, Stream, Turn, lists};
use casehive_spec::Revision;
use casehive_store::Query;

use crate::runner::{Driven, Outlook, Place};
use crate::{Engine, Result, Tenant};

const PAGE: usize = 256;

impl Driven for Semaphore {
    /// The holders that it has woken.
    type Local = BTreeSet<CaseId>;
    type Hint = ();
    const IS_ERASABLE: bool = true;

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Command]>) -> Result<Arc<Revision>> {
        // A node that has yet to hear of a new quota would let everything through.
        if commands.is_some() && !self.is_declared(&place.tenant.current().revision) {
            place.engine.catch_up().await?;
        }
        Ok(place.tenant.current().revision.clone())
    }

    fn conclude(turn: &mut Turn<Self>, _: &mut Self::Local, _: &Place, revision: &Arc<Revision>, _: Vec<()>) {
        Self::grant(turn, revision);
    }

    /// With no server, nothing else would take up a holder that a crash has cut off.
    fn act(&self, woken: &mut Self::Local, place: &Arc<Place>, _: &Arc<Revision>, _: u64) {
        if !place.engine.options.serving && self.has_waiters() {
            let holders: BTreeSet<_> = self.holders().cloned().collect();
            for case in holders.difference(woken) {
                place.engine.wake(&place.tenant, &Case::address(case));
            }
            *woken = holders;
        }
    }

    fn outlook(&self, _: &Self::Local) -> Outlook {
        if self.wake_at().is_some() { Outlook::Pending } else { Outlook::Idle }
    }
}

impl Engine {
    /// A new revision may have raised a limit.
    pub(crate) async fn review_semaphores(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let status = Some(Semaphore::WAITING.into());
        let mut query = Query { list: lists::QUOTAS, status, limit: PAGE, ..Query::default() };
        loop {
            let rows = self.store.rows(&tenant.id, query.clone()).await?;
            for listed in &rows {
                self.wake(tenant, &listed.stream);
            }
            let Some(last) = rows.last().filter(|_| rows.len() == PAGE) else { return Ok(()) };
            query.after = Some(last.cursor.clone());
        }
    }
}

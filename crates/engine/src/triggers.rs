//! What the shell does for a tenant's triggers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use casehive_core::case::{Case, Status};
use casehive_core::timetable::{Review, Timetable, World};
use casehive_core::{Time, lists};
use casehive_store::{Checkpoint, Query};

use crate::runner::{Driven, Outlook, Place};
use crate::{Engine, Request, Result, Tenant};

/// What the name of a refusal's checkpoint starts with. Anyone can cause a refusal, so each replaces the one before.
const REFUSAL: &str = "\trefusal\t";
const REASON_BYTES_MAX: usize = 600;

impl Driven for Timetable {
    type Local = ();
    type Hint = ();
    const IS_ERASABLE: bool = true;

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Review]>) -> Result<World> {
        let Place { engine, tenant, .. } = &**place;
        let mut open = BTreeSet::new();
        if commands.is_some() {
            // A node that is a revision behind would undo what another has just set.
            engine.catch_up().await?;
            for case in self.entries.values().filter_map(|entry| entry.last_case.as_ref()) {
                open.extend(engine.is_open(tenant, case).await?.then(|| case.clone()));
            }
        }
        let current = tenant.current();
        Ok(World { revision: current.files.clone(), number: current.number, open })
    }

    fn outlook(&self, (): &()) -> Outlook {
        Outlook::Idle
    }
}

impl Engine {
    /// Only a server does this, so that no command starts a scheduled case on its way.
    pub(crate) async fn review_timetable(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        // A schedule that has been removed finds that out when it is due.
        if tenant.current().files.project.triggers.iter().any(|trigger| trigger.schedule.is_some()) {
            self.send::<Timetable>(tenant, Timetable::ID, Request::new(Review)).await?;
        }
        Ok(())
    }

    /// A case whose start is still a message counts as open.
    async fn is_open(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        let key = tenant.key::<Case>(id);
        let is_written_to = !self.store.messages(&key).await?.is_empty();
        let query = Query { list: lists::CASES, stream: Some(key.stream), limit: 1, ..Query::default() };
        let listed = self.store.rows(&tenant.id, query).await?.pop();
        let is_open = |status: &str| Status::ALL.iter().any(|it| it.as_str() == status && !it.has_ended());
        Ok(listed.map_or(is_written_to, |listed| is_open(&listed.row.status)))
    }

    pub async fn note_refusal(&self, tenant: &Tenant, trigger: &str, reason: &str) -> Result<()> {
        let body = reason[..reason.floor_char_boundary(REASON_BYTES_MAX)].replace(char::is_control, " ");
        let checkpoint = Checkpoint { name: [REFUSAL, trigger].concat(), version: self.now().millis(), body };
        self.store.save_checkpoints(&tenant.id, vec![checkpoint]).await?;
        Ok(())
    }

    /// By trigger: when it last refused a delivery, and why.
    pub async fn refusals(&self, tenant: &Tenant) -> Result<BTreeMap<String, (Time, String)>> {
        let refusal = |it: Checkpoint| {
            Some((it.name.strip_prefix(REFUSAL)?.to_owned(), (Time::from_millis(it.version), it.body)))
        };
        Ok(self.store.checkpoints(&tenant.id).await?.into_iter().filter_map(refusal).collect())
    }
}

//! The cases that wait for one pool. Only the front of a long queue is in memory: every waiting case has a row in the
//! store, and the queue reads on from there as it gets short.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use casehive_core::CaseId;
use casehive_core::lists;
use casehive_core::routing::Pool;
use casehive_expr::Json;
use casehive_spec::{Agent, Definition, Name};
use casehive_store::{Cursor, Listed, Query};

use super::Dispatcher;
use crate::{Current, Result, damaged};

const IN_MEMORY_MAX: usize = 2048;
const PAGE: usize = 1024;

#[derive(Default)]
pub(super) struct Queue {
    front: VecDeque<(u64, CaseId)>,
    members: HashSet<CaseId>,
    spill: Option<Spill>,
    /// That of the latest case to join. Its private agents may be in no current definition.
    definition: Option<Arc<Definition>>,
}

/// Some of the queue is only in the store.
#[derive(Default)]
struct Spill {
    read_to: Option<Cursor>,
    /// A case has joined since this pass over the rows began, perhaps behind the cursor.
    needs_another_pass: bool,
    reading: bool,
}

/// Where a refill begins.
pub(super) struct Page(Option<Cursor>);

impl Queue {
    /// One of the agents of its pool. A private one may be unknown until a case has joined on this node.
    pub fn agent<'a>(&'a self, id: &Name, current: &'a Current) -> Option<&'a Agent> {
        current.agent(id).or_else(|| self.definition.as_ref()?.spec.workers.iter().find(|agent| agent.id == *id))
    }

    pub fn join(&mut self, case: &CaseId, definition: &Arc<Definition>, ticket: u64, may_spill: bool) {
        self.definition = Some(definition.clone());
        match &mut self.spill {
            _ if self.members.contains(case) => {}
            Some(spill) => spill.needs_another_pass = true,
            None if may_spill && self.front.len() >= IN_MEMORY_MAX => self.spill = Some(Spill::default()),
            None => self.push(case.clone(), ticket),
        }
    }

    fn push(&mut self, case: CaseId, ticket: u64) {
        if self.members.insert(case.clone()) {
            self.front.push_back((ticket, case));
        }
    }

    pub fn leave(&mut self) -> Option<CaseId> {
        let (_, case) = self.front.pop_front()?;
        self.members.take(&case)
    }

    pub fn first_ticket(&self) -> Option<u64> {
        self.front.front().map(|(ticket, _)| *ticket)
    }

    pub fn len(&self) -> usize {
        self.front.len()
    }

    pub fn is_waiting(&self) -> bool {
        !self.front.is_empty() || self.spill.is_some()
    }

    pub fn begin_refill(&mut self) -> Option<Page> {
        let spill = self.spill.as_mut().filter(|spill| !spill.reading && self.front.len() < PAGE / 4)?;
        spill.reading = true;
        spill.needs_another_pass &= spill.read_to.is_some();
        Some(Page(spill.read_to.clone()))
    }

    fn end_refill(&mut self, rows: Option<Vec<Listed>>, ticket: u64) {
        let Some(spill) = &mut self.spill else { return };
        spill.reading = false;
        let Some(rows) = rows else { return };
        spill.read_to = rows.last().filter(|_| rows.len() == PAGE).map(|last| last.cursor.clone());
        self.spill.take_if(|spill| spill.read_to.is_none() && !spill.needs_another_pass);
        rows.iter().filter_map(|row| row.stream.split_once('/')).for_each(|(_, id)| self.push(id.into(), ticket));
    }
}

impl Dispatcher {
    /// Learns of the queues in the store that this node does not have; or with `all`, also of who else is in those that it has.
    pub async fn find_queues(self: &Arc<Self>, all: bool) -> Result<()> {
        let (Some(engine), Some(tenant)) = (self.engine.upgrade(), self.tenant.upgrade()) else { return Ok(()) };
        for name in engine.store.row_names(&tenant.id, lists::QUEUE).await? {
            let pool = serde_json::from_str(&name).map_err(|error| damaged("a queue", error))?;
            let mut scheduler = self.scheduler.lock();
            if all || !scheduler.queues.contains_key(&pool) {
                scheduler.queues.entry(pool).or_default().spill.get_or_insert_default().needs_another_pass = true;
            }
        }
        self.serve_all();
        Ok(())
    }

    pub(super) async fn refill(self: Arc<Self>, pool: Pool, Page(after): Page) {
        let (Some(engine), Some(tenant)) = (self.engine.upgrade(), self.tenant.upgrade()) else { return };
        let query = Query {
            list: lists::QUEUE,
            name: Some(Json::of(&pool).to_string()),
            after,
            limit: PAGE,
            ..Query::default()
        };
        let rows = engine.store.rows(&tenant.id, query).await;
        if let Err(error) = &rows {
            tracing::error!(tenant = %tenant.id, %error, "cannot read a queue");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        {
            let mut scheduler = self.scheduler.lock();
            let ticket = scheduler.tickets;
            scheduler.queues.entry(pool).or_default().end_refill(rows.ok(), ticket);
        }
        self.serve_all();
    }
}

//! Brings into memory the streams that have something due: a timer, a message, or an attempt that a crash cut off.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_core::{TenantId, Time};
use tokio::time::Instant;

use crate::runner::Input;
use crate::{Engine, Result, Tenant};

const INTERVAL: Duration = Duration::from_millis(500);

/// A stream is loaded this long before its deadline, and keeps the exact time itself.
pub(crate) const HORIZON: Duration = Duration::from_millis(750);

/// How long a tenant that cannot be loaded is passed over.
const TENANT_RETRY: Duration = Duration::from_secs(5);

const PAGE: usize = 256;

/// While this many of a tenant's streams wait for a turn, the rest of its backlog stays in the store.
const WAITING_MAX: usize = 4096;

struct Sweeper {
    engine: Arc<Engine>,
    /// The tenants whose queues have yet to be read; None until the tenants have been listed.
    unread: Option<BTreeSet<String>>,
    /// Each with when to try it again.
    unloadable: BTreeMap<String, Instant>,
}

pub(crate) async fn run(engine: Arc<Engine>) {
    let mut sweeper = Sweeper { engine: engine.clone(), unread: None, unloadable: BTreeMap::new() };
    while has_room(&engine).await && !matches!(engine.store.writable(), Err(casehive_store::Error::Damaged(_))) {
        if let Err(error) = sweeper.find_queues().await {
            tracing::error!(%error, "cannot list the tenants");
        }
        if let Err(error) = sweeper.sweep().await {
            tracing::error!(%error, "cannot look for work that is due");
        }
        // Whether an agent is available can change with time alone.
        for tenant in engine.tenants() {
            tenant.dispatcher.serve_all();
        }
        tokio::time::timeout(INTERVAL, engine.stopping()).await.ok();
    }
}

impl Engine {
    /// For a quiet engine with a test's clock: goes on to the next thing that falls due by a time, and sees it done. Gives
    /// false if there is none.
    pub async fn skip_once(self: &Arc<Self>, tenant: &Arc<Tenant>, until: Time) -> Result<bool> {
        let next = async || Ok::<_, crate::Error>(self.store.due(until.millis(), None, 1).await?.pop());
        let Some((at, key)) = next().await? else { return Ok(false) };
        self.options.host.skip_to(Time::from_millis(at));
        self.wake(tenant, &key.stream);
        self.quiet().await;
        Ok(next().await? != Some((at, key)))
    }
}

/// Waits while the disk is full. Gives false once the engine is stopping.
async fn has_room(engine: &Engine) -> bool {
    if engine.is_full() {
        tracing::error!("{}", casehive_store::Error::Full);
        while engine.is_full() && tokio::time::timeout(INTERVAL, engine.stopping()).await.is_err() {}
    }
    !engine.is_stopping()
}

impl Sweeper {
    /// None for a tenant that cannot be loaded, which must not keep the others from their work.
    async fn tenant(&mut self, id: &str) -> Option<Arc<Tenant>> {
        if self.unloadable.get(id).is_some_and(|retry_at| Instant::now() < *retry_at) {
            return None;
        }
        match self.engine.tenant(&TenantId::stored(id)).await {
            Ok(tenant) => {
                self.unloadable.remove(id);
                Some(tenant)
            }
            Err(error) => {
                tracing::error!(tenant = id, %error, "cannot load a tenant");
                let pause = if error.is_passing() { INTERVAL } else { TENANT_RETRY };
                self.unloadable.insert(id.to_owned(), Instant::now() + pause);
                None
            }
        }
    }

    async fn find_queues(&mut self) -> Result<()> {
        let unread = match self.unread.take() {
            Some(unread) => unread,
            None => self.engine.store.tenants().await?.into_iter().collect(),
        };
        let mut still_unread = BTreeSet::new();
        for id in unread {
            if let Some(tenant) = self.tenant(&id).await {
                match tenant.dispatcher.find_queues(true).await {
                    Ok(()) => continue,
                    Err(error) => tracing::error!(tenant = id, %error, "cannot read the queues"),
                }
            }
            still_unread.insert(id);
        }
        self.unread = Some(still_unread);
        Ok(())
    }

    async fn sweep(&mut self) -> Result<()> {
        let engine = self.engine.clone();
        let now = engine.now();
        let until = (now + HORIZON).millis();
        let mut after = None;
        loop {
            let mut due = engine.store.due(until, after, PAGE).await?;
            let nodes = engine.nodes();
            for (at, key) in &due {
                // Every node sees a timer coming, so it falls to one. Messages and orphaned attempts go to whoever is first.
                let is_own = *at <= 0 || nodes.is_assigned(&key.stream);
                let (has_messages, is_in_memory) = (*at < 0, engine.mailboxes.holds(key));
                if is_own
                    && (has_messages || !is_in_memory)
                    && !engine.is_stopping()
                    && engine.pools.turns.backlog(&key.tenant) < WAITING_MAX
                    && let Some(tenant) = self.tenant(&key.tenant).await
                    && let Some(place) = engine.place_at(&tenant, key.stream.clone())
                {
                    place.post([if *at < now.millis() && !is_in_memory { Input::Overdue } else { Input::Wake }]);
                }
            }
            if due.len() < PAGE || engine.is_stopping() {
                return Ok(());
            }
            after = due.pop();
        }
    }
}

//! Brings into memory the streams that have something due: a timer, a message, or an attempt that a crash cut off.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::TenantId;

use crate::{Engine, Result};

const INTERVAL: Duration = Duration::from_millis(500);

/// A stream is loaded this long before its deadline, and keeps the exact time itself.
pub(crate) const HORIZON: Duration = Duration::from_millis(750);

const PAGE: usize = 256;

pub(crate) async fn run(engine: Arc<Engine>) {
    let mut has_queues = false;
    while !engine.is_stopping() && engine.store.writable().is_ok() {
        if !has_queues {
            has_queues = find_queues(&engine)
                .await
                .inspect_err(|error| tracing::error!(%error, "cannot read the queues"))
                .is_ok();
        }
        if let Err(error) = sweep(&engine).await {
            tracing::error!(%error, "cannot look for work that is due");
        }
        // Whether an agent is available can change with time alone.
        engine.tenants().iter().for_each(|tenant| tenant.dispatcher.serve_all());
        tokio::time::timeout(INTERVAL, engine.stopping()).await.ok();
    }
}

async fn find_queues(engine: &Arc<Engine>) -> Result<()> {
    for id in engine.store.tenants().await? {
        engine.tenant(&TenantId::stored(&id)).await?.dispatcher.find_queues(true).await?;
    }
    Ok(())
}

async fn sweep(engine: &Arc<Engine>) -> Result<()> {
    let (until, mut after) = ((engine.now() + HORIZON).millis(), None);
    loop {
        // Taking turns like a stream keeps a backlog from being loaded faster than it is worked off.
        drop(engine.mailboxes.turns.acquire_many(PAGE as u32).await);
        let mut due = engine.store.due(until, after, PAGE).await?;
        // Every node sees a timer coming, so it falls to one. Messages and orphaned attempts go to whoever is first.
        let nodes = engine.nodes();
        let own = due.iter().filter(|(at, key)| *at <= 0 || nodes.is_assigned(&key.stream));
        for (_, key) in own.filter(|(at, key)| (*at < 0 || !engine.mailboxes.holds(key)) && !engine.is_stopping()) {
            engine.wake(&engine.tenant(&TenantId::stored(&key.tenant)).await?, &key.stream);
        }
        if due.len() < PAGE || engine.is_stopping() {
            return Ok(());
        }
        after = due.pop();
    }
}

//! A node's lease: its right to commit, and to call agents for the attempts that name it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use casehive_core::{Time, digest};
use casehive_store::LEASE;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::RENEWAL;
use crate::{Engine, Result};

/// A call must begin this long before the lease could lapse, so that its request is on its way by then.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Lease {
    latest: Mutex<Option<Renewal>>,
    renewed: Notify,
    /// Held while renewing, and true once the node has left.
    has_left: tokio::sync::Mutex<bool>,
}

#[derive(Clone, Copy)]
struct Renewal {
    node: i64,
    /// When it was asked for, which is before the database began to count. Both clocks are kept, since the wall
    /// clock can be set back and the other stands still while a machine is suspended.
    asked: (Instant, Time),
}

/// What a node says that a remote agent polls.
pub(super) fn offer(tenant: &str, agent: &str) -> String {
    digest(&[tenant, agent])
}

/// What one says that has a closure for an agent, in any tenant.
pub(super) fn closure_offer(agent: &str) -> String {
    digest(&[agent])
}

impl Engine {
    pub(super) async fn renew(&self) -> Result<()> {
        let lease = &self.membership.lease;
        let has_left = lease.has_left.lock().await;
        let Some(cluster) = self.store.cluster().filter(|_| !*has_left) else { return Ok(()) };
        let polling = self.agents.remote.present();
        let mut offers: BTreeSet<_> = polling.iter().map(|(tenant, agent)| offer(tenant, agent)).collect();
        offers.extend(self.options.closures.keys().map(|agent| closure_offer(agent)));
        let asked = (Instant::now(), self.now());
        let node = cluster.renew(self.options.serving && !self.is_stopping(), offers.into_iter().collect()).await?;
        *lease.latest.lock() = Some(Renewal { node, asked });
        lease.renewed.notify_waiters();
        Ok(())
    }

    pub(super) async fn keep_lease(self: Arc<Self>) {
        while timeout(RENEWAL, self.halted.cancelled()).await.is_err() {
            if let Err(error) = self.renew().await {
                tracing::warn!(%error, "cannot renew this node's lease");
            }
        }
    }

    /// Returns true at a moment when no other node can have taken over the attempts of `node`, and false once it is
    /// known that they may have.
    pub(crate) async fn holds_lease(&self, node: i64) -> bool {
        if !self.is_shared() {
            return true;
        }
        let lease = &self.membership.lease;
        loop {
            let renewed = lease.renewed.notified();
            let latest = *lease.latest.lock();
            match latest {
                Some(latest) if latest.node > node => return false,
                Some(Renewal { node: holder, asked: (instant, time) })
                    if holder == node && instant.elapsed().max(self.now().since(time)) + MARGIN < LEASE =>
                {
                    return true;
                }
                _ => renewed.await,
            }
        }
    }

    pub(crate) async fn leave(&self) {
        let Some(cluster) = self.store.cluster() else { return };
        let leave = async {
            let mut has_left = self.membership.lease.has_left.lock().await;
            if !std::mem::replace(&mut *has_left, true) {
                cluster.leave().await.ok();
            }
        };
        timeout(RENEWAL, leave).await.ok();
    }

    /// Whether a remote agent polls any node. Its tasks then wait for it, and that node takes them from the queue.
    pub(crate) fn is_polling(&self, tenant: &str, agent: &str) -> bool {
        self.is_shared() && {
            let offer = offer(tenant, agent);
            self.nodes().alive.iter().any(|peer| peer.offers.contains(&offer))
        }
    }

    /// Tells the others at once of an agent that has begun to poll.
    pub(crate) async fn announce_poller(self: &Arc<Self>, tenant: &str, agent: &str) -> Result<()> {
        if self.is_shared() && !self.is_polling(tenant, agent) {
            self.agents.remote.hear(tenant, agent);
            self.renew().await?;
            self.catch_up().await?;
        }
        Ok(())
    }
}

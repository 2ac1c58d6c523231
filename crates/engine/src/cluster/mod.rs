//! Being one of several nodes.
//!
//! Any node may decide for any stream, since the store refuses a commit that is not made on the latest version. Only an
//! attempt belongs to a node, which its event names; when that node's lease lapses, another takes the attempt over. What
//! a node keeps in memory follows the others' commits.

mod allotment;
mod lease;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::Case;
use casehive_core::{Stream, TenantId};
use casehive_store::{Key, Nodes};
use parking_lot::RwLock;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::runner::{Input, Kind};
use crate::{Engine, Error, Result};
pub(crate) use allotment::Allotted;

const RENEWAL: Duration = Duration::from_secs(1);
/// How long a node goes without looking for changes when it hears of none, and how long it rests between looks.
const SILENCE: Duration = Duration::from_millis(250);
const REST: Duration = Duration::from_millis(10);

/// What a node has learnt from a case is saved a moment after the commit, so one look may come too early.
const THOROUGH_LOOKS: u8 = 3;
const ALLOTMENT_LOOK: Duration = Duration::from_millis(50);

/// What a node has yet to read of a tenant.
struct Stirring {
    is_recent: bool,
    thorough_looks: u8,
}

#[derive(Default)]
pub(crate) struct Membership {
    nodes: RwLock<Arc<Nodes>>,
    /// The position that it has followed the commits to, and when it began to look at those.
    followed: Mutex<Option<(i64, Instant)>>,
    /// The tenants whose cases others have lately written to. The rest cost nothing.
    stirred: parking_lot::Mutex<BTreeMap<TenantId, Stirring>>,
    /// The streams that others have written to, and that this node could not read.
    unread: parking_lot::Mutex<BTreeSet<Key>>,
    lease: lease::Lease,
}

impl Membership {
    fn stir(&self, tenant: &TenantId) {
        self.stirred.lock().insert(tenant.clone(), Stirring { is_recent: true, thorough_looks: THOROUGH_LOOKS });
    }

    /// The tenants that are due a look.
    fn take_stirred(&self, is_thorough: bool) -> Vec<TenantId> {
        let mut due = Vec::new();
        self.stirred.lock().retain(|id, stirring| {
            if std::mem::take(&mut stirring.is_recent) || is_thorough {
                due.push(id.clone());
            }
            stirring.thorough_looks -= u8::from(is_thorough);
            stirring.thorough_looks > 0
        });
        due
    }
}

impl Engine {
    pub(crate) fn nodes(&self) -> Arc<Nodes> {
        self.membership.nodes.read().clone()
    }

    /// Takes a lease, which a node needs in order to write. With a store that is not shared, it does nothing.
    pub async fn join(self: &Arc<Self>) -> Result<()> {
        if self.is_shared() {
            self.renew().await?;
            self.catch_up().await?;
            self.spawn(self.clone().keep_lease());
            self.spawn(self.clone().follow());
            self.spawn(self.clone().keep_allotted());
            self.spawn(self.clone().keep_relaying());
        }
        Ok(())
    }

    async fn follow(self: Arc<Self>) {
        let (Some(cluster), mut thorough_at) = (self.store.cluster(), Instant::now()) else { return };
        while timeout(REST, self.halted.cancelled()).await.is_err() {
            timeout(SILENCE, cluster.news()).await.ok();
            // The lease's keeper says when the store is away.
            self.catch_up().await.ok();
            let is_thorough = thorough_at.elapsed() >= RENEWAL;
            if is_thorough {
                thorough_at = Instant::now();
                self.read_unread().await;
            }
            for id in self.membership.take_stirred(is_thorough) {
                if self.share(&id, is_thorough).await.is_err() {
                    self.membership.stir(&id);
                }
            }
        }
    }

    /// A wish that fails is made again at the next look.
    async fn keep_allotted(self: Arc<Self>) {
        while timeout(ALLOTMENT_LOOK, self.halted.cancelled()).await.is_err() {
            for tenant in self.tenants() {
                self.reallot(&tenant).await.ok();
            }
        }
    }

    /// Takes in what the others have queued; and now and then, what they have learned and spent.
    async fn share(self: &Arc<Self>, id: &TenantId, is_thorough: bool) -> Result<()> {
        let tenant = self.tenant(id).await?;
        if self.options.serving {
            tenant.dispatcher.find_queues(is_thorough).await?;
        }
        if is_thorough {
            tenant.load_checkpoints(self).await?;
            tenant.load_spending(self).await?;
        }
        Ok(())
    }

    /// Returns once this node knows of all that any node had committed when it was called. Callers share one look.
    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let (Some(cluster), asked) = (self.store.cluster(), Instant::now()) else { return Ok(()) };
        let mut followed = self.membership.followed.lock().await;
        if followed.is_some_and(|(_, began)| began >= asked) {
            return Ok(());
        }
        let began = Instant::now();
        let changes = cluster.changes(followed.map(|(position, _)| position)).await?;
        self.meet(changes.nodes);
        for key in &changes.streams {
            match self.refresh(key).await {
                Ok(()) => {}
                // A node that cannot follow the tokens might let in one that has been revoked.
                Err(error) if error.is_passing() || *key.tenant == *TenantId::system() => return Err(error),
                Err(error) => self.note_unread(key, &error),
            }
        }
        *followed = Some((changes.position, began));
        Ok(())
    }

    /// One tenant's damage must not keep the node from following the others.
    fn note_unread(&self, key: &Key, error: &Error) {
        // Any other stream is read afresh when it is next wanted, so for those it is enough to load the tenant.
        let stream =
            if Kind::at(&key.stream).is_some_and(|kind| kind.is_kept) { key.stream.clone() } else { String::new() };
        if self.membership.unread.lock().insert(Key { tenant: key.tenant.clone(), stream }) {
            tracing::error!(tenant = key.tenant, stream = key.stream, %error, "cannot follow another node's commit");
        }
    }

    async fn read_unread(self: &Arc<Self>) {
        let unread = std::mem::take(&mut *self.membership.unread.lock());
        for key in unread {
            if self.refresh(&key).await.is_err() {
                self.membership.unread.lock().insert(key);
            }
        }
    }

    async fn refresh(self: &Arc<Self>, key: &Key) -> Result<()> {
        let tenant = self.tenant(&TenantId::stored(&key.tenant)).await?;
        tenant.followers.wake();
        self.live.note_commit(key);
        let Some(place) = self.place_at(&tenant, key.stream.clone()) else { return Ok(()) };
        if place.kind.name == Case::KIND {
            self.membership.stir(&tenant.id);
        }
        if place.kind.is_kept {
            place.load().await?.keep(&place);
        }
        if self.mailboxes.holds(&place.key) {
            place.post([Input::Stale]);
        }
        Ok(())
    }

    fn meet(self: &Arc<Self>, nodes: Nodes) {
        let before = std::mem::replace(&mut *self.membership.nodes.write(), Arc::new(nodes.clone()));
        if before.own != nodes.own && nodes.own > 0 {
            tracing::info!(node = nodes.own, lost = Some(before.own).filter(|own| *own > 0), "joined");
        }
        // The sweeper passes over what is in memory, and some of that may have attempts of a node that has gone.
        if before.alive.iter().any(|peer| nodes.is_dead(peer.id)) {
            let tenants = self.tenants.lock().clone();
            // It may have been serving queues, or have saved its evidence as it stopped.
            tenants.keys().for_each(|id| self.membership.stir(id));
            for key in self.mailboxes.keys() {
                if let Some(tenant) = tenants.get(&TenantId::stored(&key.tenant)) {
                    self.wake(tenant, &key.stream);
                }
            }
        }
        if *before != nodes {
            self.tenants().iter().for_each(|tenant| tenant.dispatcher.serve_all());
        }
    }
}

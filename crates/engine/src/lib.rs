//! The async shell around the core: it runs streams, commits what they decide, and then acts on it.
//! Internal to casehive: this API may change in any release.
//!
//! Invariant: nothing is answered, and no agent that can have an effect is called, before the commit that holds it is
//! synced. All that is in memory can be rebuilt from the store. Nothing here knows of HTTP or terminals.

mod cases;
mod cluster;
mod current;
mod dispatch;
mod evolution;
mod feed;
mod health;
mod history;
mod host;
mod jobs;
mod learning;
mod lessons;
mod listeners;
mod live;
pub mod metrics;
mod notices;
mod pools;
mod prune;
mod quotas;
mod reader;
mod remote;
mod revisions;
mod runner;
mod simple;
mod society;
mod spending;
mod sweeper;
mod tenant;
mod triggers;
mod verify;
mod workers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use casehive_agents::{Agents, Closure, StandIn};
use casehive_core::access::Access;
use casehive_core::case::Case;
use casehive_core::health::CapabilityArea;
use casehive_core::lifecycle::LifecycleListener;
use casehive_core::routing::{DefaultRouter, RoutingStrategy};
use casehive_core::society::{GroupMembershipQuery, TopologyProvider};
use casehive_core::{CaseId, Refusal, TenantId, Time};
use casehive_expr::blobs::BlobCache;
use casehive_store::Store;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use current::Current;
pub use history::Recorded;
pub use host::{Exporter, Host, System};
pub use live::{Draft, Watcher};
pub use prune::Pruned;
pub use reader::Reader;
pub use remote::AttemptRef;
use runner::Mailboxes;
pub use runner::{Driven, Request, Seen};
pub use tenant::Tenant;
pub use verify::Verification;

/// How long an engine that is closing waits for a store that does not answer.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] casehive_store::Error),
    #[error("casehive is shutting down")]
    Stopping,
    #[error("the work was cut short by a fault in casehive; its log has the cause")]
    Aborted,
}

impl Error {
    /// Whether the same thing may well succeed a moment later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Store(casehive_store::Error::Unavailable(_) | casehive_store::Error::Full))
    }
}

pub struct Options {
    pub host: Arc<dyn Host>,
    /// Where commands run, unless their revision names a folder.
    pub folder: PathBuf,
    /// Whether to take up all the work in the store, as a server does, or only the cases that it is asked about.
    pub serving: bool,
    pub router: Arc<dyn RoutingStrategy>,
    /// Besides the built-in ones.
    pub areas: Vec<Arc<dyn CapabilityArea>>,
    /// In place of the built-in one.
    pub topology: Option<Arc<dyn TopologyProvider>>,
    /// In place of each tenant's own groups.
    pub membership: Option<Arc<dyn GroupMembershipQuery>>,
    pub listeners: Vec<Arc<dyn LifecycleListener>>,
    /// Where remote agents reach this engine, if they can.
    pub url: Option<String>,
    /// By the name of the agent that each does the work of.
    pub closures: HashMap<String, Closure>,
    pub stand_in: Option<Arc<dyn StandIn>>,
    /// With none, there are no traces.
    pub exporter: Option<Arc<dyn Exporter>>,
}

impl Options {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            host: Arc::new(System),
            folder,
            serving: false,
            router: Arc::new(DefaultRouter),
            areas: Vec::new(),
            topology: None,
            membership: None,
            listeners: Vec::new(),
            url: None,
            closures: HashMap::new(),
            stand_in: None,
            exporter: None,
        }
    }
}

pub struct Engine {
    pub store: Arc<dyn Store>,
    pub options: Options,
    pub agents: Agents,
    tenants: Mutex<BTreeMap<TenantId, Arc<Tenant>>>,
    access: Mutex<Option<Arc<Access>>>,
    mailboxes: Mailboxes,
    pools: pools::Pools,
    blobs: BlobCache,
    live: live::Live,
    started_at: Time,
    ids_given: AtomicU64,
    /// Held while a stream is decided that a process has died deciding.
    suspects: tokio::sync::Mutex<()>,
    membership: cluster::Membership,
    /// No new attempt starts, and nobody is kept waiting.
    stopping: CancellationToken,
    /// The same, to be read in every turn without a lock.
    is_stopping: AtomicBool,
    /// Attempts in flight are dropped too.
    halted: CancellationToken,
}

impl Engine {
    pub fn start(store: Arc<dyn Store>, options: Options) -> Arc<Self> {
        Arc::new(Self {
            store,
            agents: Agents::new(options.closures.clone(), options.stand_in.clone()),
            started_at: options.host.now(),
            ids_given: AtomicU64::new(0),
            suspects: Default::default(),
            options,
            tenants: Mutex::default(),
            access: Mutex::default(),
            mailboxes: Mailboxes::default(),
            pools: Default::default(),
            blobs: BlobCache::default(),
            live: Default::default(),
            membership: Default::default(),
            stopping: CancellationToken::new(),
            is_stopping: AtomicBool::new(false),
            halted: CancellationToken::new(),
        })
    }

    /// One that no process of this store gives twice. It can be guessed, and takes no chance, so a simulation repeats.
    pub fn new_id(&self) -> String {
        let count = self.ids_given.fetch_add(1, Ordering::Relaxed);
        casehive_core::digest(&[&format!("{} {} {} {count}", self.nodes().own, self.started_at, self.now())])
    }

    /// Whether other nodes may be writing to the store too.
    pub fn is_shared(&self) -> bool {
        self.store.cluster().is_some()
    }

    /// Whether the store's disk is full. No agent is called meanwhile, and replies wait in memory.
    pub fn is_full(&self) -> bool {
        matches!(self.store.writable(), Err(casehive_store::Error::Full))
    }

    /// Starts taking up whatever is due in the store, now and until it stops. For an engine that is serving.
    pub fn resume_all(self: &Arc<Self>) {
        self.spawn(sweeper::run(self.clone()));
        self.spawn(jobs::run(self.clone()));
    }

    /// Takes up a case and all its kin where they were left. An engine that is serving has already done so.
    pub async fn take_up(self: &Arc<Self>, tenant: &Arc<Tenant>, case: &Case) -> Result<()> {
        let mut seen = HashSet::from([case.id.clone()]);
        let mut kin: Vec<CaseId> = case.kin().filter(|_| !self.options.serving).cloned().collect();
        while let Some(id) = kin.pop() {
            if seen.insert(id.clone()) {
                kin.extend(self.send::<Case>(tenant, &id, Request::look()).await?.state.kin().cloned());
            }
        }
        Ok(())
    }

    /// Returns when no stream is at work. For an engine that is not serving, that is when it has done all it can.
    pub async fn quiet(&self) {
        self.mailboxes.empty().await;
    }

    /// Gives attempts in flight `grace` to end. Those that do not are made again, at no cost, on the next start.
    pub async fn stop(&self, grace: Duration) {
        self.is_stopping.store(true, Ordering::SeqCst);
        self.stopping.cancel();
        self.mailboxes.interrupt_all();
        tokio::time::timeout(grace, self.quiet()).await.ok();
        self.halted.cancel();
        self.mailboxes.close();
        self.quiet().await;
        self.close().await;
        self.leave().await;
    }

    /// Saves what it has learnt, and lets the servers that it started for agents end in good order.
    pub async fn close(&self) {
        for tenant in self.tenants() {
            if let Ok(Err(error)) = tokio::time::timeout(SAVE_TIMEOUT, tenant.save_checkpoints(self)).await {
                tracing::warn!(tenant = %tenant.id, %error, "cannot save the latest evidence");
            }
        }
        self.agents.close().await;
        if let Some(exporter) = &self.options.exporter {
            exporter.flush().await;
        }
    }

    /// The tenants that this node has met.
    pub fn tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.lock().values().cloned().collect()
    }

    /// How many streams are in memory.
    pub fn resident(&self) -> usize {
        self.mailboxes.len()
    }

    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }
}

/// What a stored record that cannot be read amounts to.
fn damaged(what: &str, cause: impl std::fmt::Display) -> Error {
    casehive_store::Error::Damaged(format!("{what} cannot be read: {cause}")).into()
}

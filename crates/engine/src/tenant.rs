//! What a node keeps in memory for a tenant.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use casehive_core::allotments::Allotments;
use casehive_core::config::Config;
use casehive_core::evolution::Evolution;
use casehive_core::learning::Learning;
use casehive_core::pauses::{Pauses, Switch};
use casehive_core::rests::Rests;
use casehive_core::routing::{Presence, Standing, Value};
use casehive_core::society::Trail;
use casehive_core::{Stream, TenantId};
use casehive_spec::{Agent, Name};
use casehive_store::Key;
use futures_util::future::BoxFuture;
use parking_lot::{Mutex, RwLock};

use crate::cases::HeavyAgents;
use crate::cluster::Allotted;
use crate::dispatch::Dispatcher;
use crate::feed::Followers;
use crate::learning::Saver;
use crate::lessons::Indexes;
use crate::listeners::Matchers;
use crate::metrics::{Metrics, Series};
use crate::revisions::OlderRevisions;
use crate::runner::{Driven, Place, replay};
use crate::society::GroupMonitor;
use crate::spending::Spending;
use crate::workers::Allowance;
use crate::{Current, Engine, Result};

pub struct Tenant {
    pub id: TenantId,
    pub metrics: Metrics,
    pub(crate) current: RwLock<Arc<Current>>,
    pub(crate) older: Mutex<OlderRevisions>,
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) allotted: RwLock<Allotted>,
    pub(crate) spending: Spending,
    pub(crate) learning: Mutex<Learning>,
    pub(crate) saver: Saver,
    pub(crate) pauses: RwLock<Arc<Pauses>>,
    /// By group.
    pub(crate) trails: RwLock<Arc<BTreeMap<Name, Arc<Trail>>>>,
    pub(crate) monitor: GroupMonitor,
    pub(crate) followers: Followers,
    pub(crate) matchers: Matchers,
    pub(crate) indexes: Indexes,
    pub(crate) allowance: Allowance,
    pub(crate) heavy_agents: HeavyAgents,
    /// The latest revision that this node has had its timetable and its semaphores follow.
    pub(crate) reviewed: AtomicU64,
}

impl Engine {
    pub async fn tenant(self: &Arc<Self>, id: &TenantId) -> Result<Arc<Tenant>> {
        if let Some(tenant) = self.tenants.lock().get(id) {
            return Ok(tenant.clone());
        }
        self.boxed_load(id).await
    }

    /// Whether a tenant has a project. It loads nothing, so anybody may ask about any name.
    pub async fn has_project(&self, id: &TenantId) -> Result<bool> {
        if let Some(tenant) = self.tenants.lock().get(id) {
            return Ok(tenant.current().number > 0);
        }
        let address = Config::address(Config::ID);
        Ok(!self.store.streams(id, address.clone()..address + "\0", 1).await?.is_empty())
    }

    /// So loading is compiled in this crate alone, and takes no room in the future of every request.
    fn boxed_load<'a>(self: &'a Arc<Self>, id: &'a TenantId) -> BoxFuture<'a, Result<Arc<Tenant>>> {
        Box::pin(self.load_tenant(id))
    }

    async fn load_tenant(self: &Arc<Self>, id: &TenantId) -> Result<Arc<Tenant>> {
        let tenant = Arc::new_cyclic(|tenant| Tenant {
            id: id.clone(),
            metrics: Metrics::default(),
            current: RwLock::new(Arc::new(Current::empty(self.options.host.clone()))),
            older: Mutex::default(),
            allotted: RwLock::default(),
            spending: Spending::default(),
            learning: Mutex::default(),
            saver: Saver::default(),
            pauses: RwLock::default(),
            trails: RwLock::default(),
            monitor: GroupMonitor::default(),
            followers: Followers::default(),
            matchers: Matchers::default(),
            indexes: Indexes::default(),
            allowance: Allowance::default(),
            heavy_agents: HeavyAgents::default(),
            reviewed: AtomicU64::new(0),
            dispatcher: Dispatcher::new(Arc::downgrade(self), tenant.clone()),
        });
        tenant.install(self, &tenant.stored::<Config>(self, Config::ID).await?)?;
        tenant.load_society(self).await?;
        tenant.keep_evolution(Arc::new(tenant.stored(self, Evolution::ID).await?));
        tenant.keep_rests(self, &tenant.stored(self, Rests::ID).await?);
        if self.is_shared() {
            tenant.keep_allotments(Arc::new(tenant.stored(self, Allotments::ID).await?));
        }
        tenant.load_spending(self).await?;
        tenant.load_checkpoints(self).await?;
        *tenant.pauses.write() = Arc::new(tenant.stored(self, Pauses::ID).await?);
        // Of two that load it at once, the first wins: a revision can only have been applied through that one.
        Ok(self.tenants.lock().entry(id.clone()).or_insert(tenant).clone())
    }
}

impl Tenant {
    pub fn is_paused(&self, agent: &Agent) -> bool {
        self.pauses.read().agents.contains(&agent.id)
    }

    /// How many attempts the agent can have at once on this node; None if it is unavailable.
    pub(crate) fn capacity(&self, engine: &Engine, agent: &Agent) -> Option<usize> {
        let elsewhere = || (engine.agents.is_remote(agent) && engine.is_polling(&self.id, &agent.name)).then_some(0);
        let capacity = engine.agents.capacity(&self.id, agent).or_else(elsewhere).filter(|_| !self.is_paused(agent))?;
        Some(self.allotted(engine, agent).map_or(capacity, |allotted| allotted.min(capacity)))
    }

    pub fn presence(&self, agent: &Agent) -> Presence {
        self.dispatcher.presence(agent)
    }

    pub fn standing(&self, agent: &Agent, capability: &str) -> Standing {
        let (presence, current) = (self.presence(agent), self.current());
        self.learning.lock().roster.standing(agent, capability, presence, &current.revision.project.routing)
    }

    /// What its answers are worth, and what other values of `worth` would buy.
    pub fn value(&self, agent: &Agent, capability: &Name) -> Option<Value> {
        // Forecasts take too long to be made under the lock that commits need.
        let roster = self.learning.lock().roster.only(capability);
        roster.value(agent, capability, &self.current().revision)
    }

    /// Figures that hold now, rather than add up.
    pub fn gauges(&self) -> Vec<(Series, f64)> {
        let current = self.current();
        let in_flight = |agent: &Agent| {
            (("attempts_in_flight", [Some(("agent", agent.id.clone())), None]), self.presence(agent).in_flight as f64)
        };
        current.revision.agents().map(in_flight).chain([(("revision", [None, None]), current.number as f64)]).collect()
    }

    pub fn key<S: Stream>(&self, id: &str) -> Key {
        Key { tenant: self.id.to_string(), stream: S::address(id) }
    }

    /// One of its streams that packs nothing, as it is on disk.
    pub(crate) async fn stored<S: Stream>(&self, engine: &Engine, id: &str) -> Result<S> {
        let mut state = S::default();
        replay(&mut state, &engine.store.load(&self.key::<S>(id), 0).await?, 0, &mut Default::default())?;
        Ok(state)
    }
}

impl Driven for Pauses {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Switch]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        let mut pauses = place.tenant.pauses.write();
        *pauses = std::cmp::max_by_key(pauses.clone(), self.clone(), |it| it.version);
        drop(pauses);
        place.tenant.dispatcher.serve_all();
    }
}

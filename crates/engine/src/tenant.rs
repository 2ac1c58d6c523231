//! What a node keeps in memory for a tenant: its revisions, and the seats of its agents.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use casehive_agents::Secrets;
use casehive_core::config::{self, Config};
use casehive_core::pauses::Pauses;
use casehive_core::routing::{Presence, Roster, Standing};
use casehive_core::{Stream, TenantId};
use casehive_spec::{Agent, Name, Revision};
use casehive_store::Key;
use parking_lot::{Mutex, RwLock};

use crate::dispatch::Dispatcher;
use crate::metrics::{Metrics, Series};
use crate::runner::{Driven, Place, replay};
use crate::spending::Spending;
use crate::{Engine, Result, damaged};

/// How many revisions besides the current one stay loaded.
const OLDER_MAX: usize = 16;

pub struct Tenant {
    pub id: TenantId,
    pub metrics: Metrics,
    current: RwLock<Arc<Current>>,
    older: Mutex<BTreeMap<u64, Arc<Revision>>>,
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) spending: Spending,
    /// With the version of its latest mark.
    pub(crate) roster: Mutex<(Roster, i64)>,
    pub(crate) pauses: RwLock<Arc<Pauses>>,
}

/// The revision in force.
#[derive(Default)]
pub struct Current {
    /// Zero until a project is applied.
    pub number: u64,
    pub revision: Arc<Revision>,
    pub secrets: Secrets,
    pub(crate) folder: PathBuf,
}

impl Current {
    pub(crate) fn agent(&self, id: &Name) -> Option<&Agent> {
        self.revision.agents().find(|agent| agent.id == *id)
    }
}

impl Engine {
    pub async fn tenant(self: &Arc<Self>, id: &TenantId) -> Result<Arc<Tenant>> {
        if let Some(tenant) = self.tenants.lock().get(id) {
            return Ok(tenant.clone());
        }
        let tenant = Arc::new_cyclic(|tenant| Tenant {
            id: id.clone(),
            metrics: Metrics::default(),
            current: RwLock::default(),
            older: Mutex::default(),
            spending: Spending::default(),
            roster: Mutex::default(),
            pauses: RwLock::default(),
            dispatcher: Dispatcher::new(Arc::downgrade(self), tenant.clone()),
        });
        tenant.install(self, &replay::<Config>(&self.store.load(&tenant.key::<Config>(Config::ID)).await?)?)?;
        tenant.load_spending(self).await?;
        tenant.load_roster(self).await?;
        // Of two that load it at once, the first wins: a revision can only have been applied through that one.
        Ok(self.tenants.lock().entry(id.clone()).or_insert(tenant).clone())
    }
}

impl Tenant {
    pub fn current(&self) -> Arc<Current> {
        self.current.read().clone()
    }

    pub fn is_paused(&self, agent: &Agent) -> bool {
        self.pauses.read().agents.contains(&agent.id)
    }

    /// How many attempts the agent can have at once; None if it is unavailable.
    pub(crate) fn capacity(&self, engine: &Engine, agent: &Agent) -> Option<usize> {
        engine.agents.capacity(&self.id, agent).filter(|_| !self.is_paused(agent))
    }

    pub fn presence(&self, agent: &Agent) -> Presence {
        self.dispatcher.presence(agent)
    }

    pub fn standing(&self, agent: &Agent, capability: &str) -> Standing {
        let (presence, current) = (self.presence(agent), self.current());
        self.roster.lock().0.standing(agent, capability, presence, &current.revision.project.routing)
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

    fn install(&self, engine: &Engine, config: &Config) -> Result<()> {
        let before = self.current();
        if config.revision == before.number {
            return Ok(());
        }
        let revision = load(config)?;
        let folder = engine.options.folder.join(revision.documents.folder.as_deref().unwrap_or_default());
        // Attempts that are in flight under the revision before may yet echo its secrets.
        let secrets = Secrets::of([&*revision, &before.revision]);
        *self.current.write() = Arc::new(Current { number: config.revision, revision, secrets, folder });
        self.dispatcher.serve_all();
        Ok(())
    }

    pub(crate) async fn revision(&self, engine: &Engine, number: u64) -> Result<Arc<Revision>> {
        let current = self.current();
        let known = (current.number == number).then(|| current.revision.clone());
        if let Some(revision) = known.or_else(|| self.older.lock().get(&number).cloned()) {
            return Ok(revision);
        }
        let event = engine.history(&self.key::<Config>(Config::ID), number.saturating_sub(1), 1).await?.pop();
        let config::Event::RevisionApplied(config) = event.ok_or_else(|| damaged("a revision", "it is missing"))?.event;
        let (revision, mut older) = (load(&config)?, self.older.lock());
        if older.len() >= OLDER_MAX {
            older.pop_first();
        }
        older.insert(number, revision.clone());
        Ok(revision)
    }
}

fn load(config: &Config) -> Result<Arc<Revision>> {
    Revision::load(config.documents.clone()).map(Arc::new).map_err(|error| damaged("a revision", error))
}

impl Driven for Config {
    type Local = ();
    type Hint = ();

    async fn world(&self, _: &Place, _: &[&Self::Command]) -> Result<()> {
        Ok(())
    }

    fn committed(self: &Arc<Self>, _: &mut (), place: &Place, (): &(), _: &[config::Event]) {
        if let Err(error) = place.tenant.install(&place.engine, self) {
            tracing::error!(tenant = %place.tenant.id, %error, "the revision cannot be put in force");
        }
    }
}

//! What is in force for a tenant: its files, and what its groups and its evolution have added to them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use casehive_agents::Secrets;
use casehive_core::config::{self, Config};
use casehive_core::digest;
use casehive_core::evolution::{self, Evolution, Experiment, Experiments};
use casehive_core::society::{self, Society, Stance};
use casehive_expr::Json;
use casehive_spec::{Agent, Edit, Evaluated, Name, Revision};
use parking_lot::Mutex;
use serde_json::json;

use crate::runner::{Driven, Place};
use crate::{Engine, Host, Request, Result, Tenant, damaged};

type Variants = HashMap<Vec<Name>, Arc<Revision>>;

#[derive(Clone)]
pub struct Current {
    /// Zero until a project is applied.
    pub number: u64,
    pub files: Arc<Revision>,
    pub society: Arc<Society>,
    /// The files have changed, and the society has yet to follow them.
    pub(crate) groups_lag: bool,
    /// What the built-in provider says of each agent.
    pub(crate) stances: OnceLock<Arc<BTreeMap<Name, Stance>>>,
    pub evolution: Arc<Evolution>,
    pub(crate) experiments: Arc<Experiments>,
    /// The revision as the cases of some trials see it, by the ids of those.
    variants: Arc<Mutex<Variants>>,
    /// The files with the amendments made.
    pub revision: Arc<Revision>,
    /// Follows from the number and the amendments, so it is the same on every node.
    pub(crate) edition: u64,
    pub secrets: Arc<Secrets>,
    pub(crate) folder: PathBuf,
}

impl Current {
    /// That of a tenant which has no project yet.
    pub(crate) fn empty(host: Arc<dyn Host>) -> Self {
        Self {
            number: 0,
            files: Arc::default(),
            society: Arc::default(),
            groups_lag: false,
            stances: OnceLock::new(),
            evolution: Arc::default(),
            experiments: Arc::default(),
            variants: Arc::default(),
            revision: Arc::default(),
            edition: 0,
            secrets: Arc::new(Secrets::new(Arc::new(move |name| host.variable(name)))),
            folder: PathBuf::new(),
        }
    }
    pub(crate) fn agent(&self, id: &Name) -> Option<&Agent> {
        self.revision.agents().find(|agent| agent.id == *id)
    }

    /// The revision with the patches of the trials that a case is in the share of.
    pub(crate) fn revision_for(&self, is_in: impl Fn(&Experiment) -> bool) -> Arc<Revision> {
        let trials: Vec<_> =
            self.experiments.trials.iter().filter(|it| is_in(it)).map(|it| it.improvement.clone()).collect();
        if trials.is_empty() {
            return self.revision.clone();
        }
        let amended = |trials: &Vec<Name>| {
            let tried = trials.iter().filter_map(|id| self.evolution.get(id));
            self.amended(tried.map(|it| (&it.target, &it.change.edits[..], Some(&it.id))).collect())
        };
        self.variants.lock().entry(trials).or_insert_with_key(amended).clone()
    }

    /// The revision as one arm of an evaluation sees it.
    pub(crate) fn revision_under(&self, Evaluated { improvement, arm, .. }: &Evaluated) -> Arc<Revision> {
        self.candidate(improvement, *arm).unwrap_or_else(|| self.revision.clone())
    }

    fn candidate(&self, improvement: &str, arm: usize) -> Option<Arc<Revision>> {
        let it = self.evolution.get(improvement)?;
        let (change, mark) = (it.candidate(arm)?, Name::from(&*format!("{improvement} {arm}")));
        let amended = || self.amended(vec![(&it.target, &change.edits[..], Some(&mark))]);
        Some(self.variants.lock().entry(vec![mark.clone()]).or_insert_with(amended).clone())
    }

    fn provisioned(&self) -> Vec<Json> {
        let undeclared = self.society.provisioned().filter(|(_, name, _)| self.files.project.agent(name).is_none());
        undeclared.map(|(_, name, offers)| json!({"name": name, "capabilities": offers}).into()).collect()
    }

    /// The files may have changed so that a patch no longer makes sense beside them. Then they win.
    fn amended(&self, tried: Vec<(&Name, &[Edit], Option<&Name>)>) -> Arc<Revision> {
        let kept = self.evolution.overlay().into_iter().map(|(target, edits)| (target, edits, None));
        let (agents, mut changes) = (self.provisioned(), kept.chain(tried).peekable());
        if agents.is_empty() && changes.peek().is_none() {
            return self.files.clone();
        }
        let amended = self.files.amended(&agents, changes).or_else(|_| self.files.amended(&agents, std::iter::empty()));
        amended.map_or_else(|_| self.files.clone(), Arc::new)
    }

    fn amend(&mut self) {
        let hash =
            digest(&[&self.number.to_string(), &Json::of(&(self.provisioned(), self.evolution.overlay())).to_string()]);
        let edition = u64::from_str_radix(&hash[..12], 16).unwrap_or_default();
        if std::mem::replace(&mut self.edition, edition) != edition {
            (self.revision, self.variants) = (self.amended(Vec::new()), Arc::default());
        }
        self.groups_lag = !self.society.follows(&self.revision.project);
        self.stances = OnceLock::new();
        self.experiments = Arc::new(self.evolution.experiments());
        let evaluated =
            self.evolution.all().filter(|it| it.is_being_evaluated()).filter_map(|it| self.candidate(&it.id, 1));
        let revisions: Vec<_> = evaluated.chain([self.revision.clone(), self.revision_for(|_| true)]).collect();
        self.mask(revisions.iter().flat_map(|revision| revision.secret_variables()));
    }

    fn mask(&mut self, variables: impl IntoIterator<Item = String>) {
        self.secrets = Arc::new(self.secrets.and(variables));
    }
}

impl Tenant {
    pub fn current(&self) -> Arc<Current> {
        self.current.read().clone()
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Current)) {
        let mut current = self.current.write();
        let mut next = Current::clone(&current);
        change(&mut next);
        next.amend();
        *current = Arc::new(next);
        drop(current);
        self.dispatcher.serve_all();
    }

    pub(crate) fn install(&self, engine: &Engine, config: &Config) -> Result<()> {
        if config.revision <= self.current().number {
            return Ok(());
        }
        let files = load(config)?;
        self.change(|current| {
            if config.revision > current.number {
                current.folder = engine.options.folder.join(files.documents.folder.as_deref().unwrap_or_default());
                current.number = config.revision;
                current.files = files;
                current.mask(config.secrets.iter().cloned());
            }
        });
        Ok(())
    }

    pub(crate) async fn revision(&self, engine: &Engine, number: u64) -> Result<Arc<Revision>> {
        let current = self.current();
        let known = (current.number == number).then(|| current.files.clone());
        if let Some(revision) = known.or_else(|| self.older.lock().get(number)) {
            return Ok(revision);
        }
        let key = self.key::<Config>(Config::ID);
        let event = engine.reader(self).typed_history(&key, number.saturating_sub(1), 1).await?.pop();
        let config::Event::RevisionApplied(config) = event.ok_or_else(|| damaged("a revision", "it is missing"))?.event;
        let revision = load(&config)?;
        // The release 0.1 did not store the secrets of earlier revisions with later ones.
        if revision.secret_variables().any(|variable| !current.secrets.variables().contains(&variable)) {
            self.change(|current| current.mask(revision.secret_variables()));
        }
        self.older.lock().insert(number, revision.clone());
        Ok(revision)
    }
}

impl Engine {
    /// Makes checked files the tenant's revision, and has its groups and its evolution follow them. Gives its number.
    pub async fn apply(self: &Arc<Self>, tenant: &Arc<Tenant>, revision: &Revision) -> Result<u64> {
        let secrets = revision.secret_variables().chain(tenant.current().secrets.variables().clone()).collect();
        let apply = config::Apply { documents: revision.documents.clone(), secrets };
        let applied = self.send::<Config>(tenant, Config::ID, Request::new(apply)).await?;
        self.govern(tenant, society::Command::Review).await?;
        if tenant.current().evolution.all().next().is_some() {
            self.evolve(tenant, evolution::Command::Review).await?;
        }
        Ok(applied.state.revision)
    }
}

fn load(config: &Config) -> Result<Arc<Revision>> {
    Revision::load(config.documents.clone()).map(Arc::new).map_err(|error| damaged("a revision", error))
}

impl Driven for Config {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Self::Command]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        if let Err(error) = place.tenant.install(&place.engine, self) {
            tracing::error!(tenant = %place.tenant.id, %error, "the revision cannot be put in force");
        }
    }
}

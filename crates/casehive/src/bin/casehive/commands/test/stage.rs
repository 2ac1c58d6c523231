//! The engine that one test runs on.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use casehive_api::{ApplyProject, GetCase, Grant, Session};
use casehive_core::Time;
use casehive_core::case::{CaseView, Status};
use casehive_core::routing::{Candidate, ReadyTask, Route, RoutingStrategy};
use casehive_engine::{Engine, Host, System};
use casehive_spec::Revision;
use casehive_store::{Sqlite, Store};
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;

use super::script;
use super::stand_in::Understudy;
use super::suite::{Loaded, Suite};
use crate::client::{Client, Writer, find_writer};
use crate::home::Options;

/// Monday, 7 January 2030, at 09:00 UTC.
const START_MILLIS: i64 = 1_894_006_800_000;
const FAR: Duration = Duration::from_secs(100 * 365 * 86_400);

pub struct Stage {
    pub client: Client,
    pub session: Session,
    pub understudy: Arc<Understudy>,
    /// Held by the row that moves the clock.
    skipping: tokio::sync::Mutex<()>,
}

impl Stage {
    /// With a store in memory, and a clock that skips. A model that takes examples has the other rows' corrections.
    pub async fn apart(suite: &Suite, revision: &Revision, loaded: &Loaded, understudy: Understudy) -> Result<Self> {
        let clock = Clock { began: Instant::now(), start: START_MILLIS.into(), is_patient: understudy.calls_out() };
        let stage = Self::open(suite, Arc::new(Sqlite::in_memory()?), None, Arc::new(clock), understudy, None).await?;
        let Session { engine, tenant, .. } = &stage.session;
        if !loaded.test.correct.is_empty() && revision.agents().any(|agent| agent.examples() > 0) {
            engine.apply(tenant, &revision.accepting_anything()?).await?;
            for row in &loaded.rows {
                script::teach(&stage, &loaded.test, row).await;
            }
            engine.quiet().await;
        }
        engine.apply(tenant, revision).await?;
        Ok(stage)
    }

    pub async fn in_project(suite: &Suite, understudy: Understudy, options: &Options) -> Result<Self> {
        let (Writer::Us(store, lock), None) = (find_writer(&suite.home).await?, &options.url) else {
            bail!("--learn needs the store, and a server has it; stop that, or send it scores with `case feedback`");
        };
        let stage = Self::open(suite, store, lock, Arc::new(System), understudy, options.tenant.clone()).await?;
        let applied = stage.client.call(ApplyProject::new(suite.sources.clone(), stage.client.is_shared())).await?;
        ensure!(
            !(applied.dry_run && applied.changed),
            "these files differ from the revision in force; `casehive apply` sends them"
        );
        Ok(stage)
    }

    async fn open(
        suite: &Suite,
        store: Arc<dyn Store>,
        lock: Option<File>,
        host: Arc<dyn Host>,
        understudy: Understudy,
        tenant: Option<casehive_core::TenantId>,
    ) -> Result<Self> {
        let understudy = Arc::new(understudy);
        let defaults = casehive_engine::Options::new(suite.home.folder.clone());
        let options = casehive_engine::Options {
            host,
            router: Arc::new(InOrder),
            stand_in: Some(understudy.clone()),
            ..defaults
        };
        let engine = Engine::start(store, options);
        engine.join().await?;
        let session = Session::open(&engine, Grant::Operator, tenant).await?;
        let client = Client::Local { session: session.clone(), _lock: lock.map(Arc::new) };
        Ok(Self { client, session, understudy, skipping: Default::default() })
    }

    /// Returns when the case has ended or waits for something outside.
    pub async fn settle(&self, id: &str) -> Result<CaseView> {
        let (Session { engine, tenant, .. }, look) =
            (&self.session, || self.client.call(GetCase { id: id.into(), wait: None }));
        if !engine.options.host.skips_back_offs() {
            return Ok(self.client.settle(look().await?).await?);
        }
        let _turn = self.skipping.lock().await;
        loop {
            engine.quiet().await;
            let case = look().await?;
            if case.summary.status != Status::Running {
                return Ok(case);
            }
            ensure!(engine.skip_once(tenant, engine.now() + FAR).await?, "the case runs, and nothing is due");
        }
    }

    pub async fn wait(&self, time: Duration) -> Result<()> {
        let Session { engine, tenant, .. } = &self.session;
        let until = engine.now() + time;
        while engine.skip_once(tenant, until).await? {}
        engine.options.host.skip_to(until);
        Ok(())
    }
}

/// A replay must ask the agent that was recorded, whatever order the rows end in.
struct InOrder;

impl RoutingStrategy for InOrder {
    fn route(&self, _: &ReadyTask, _: &[Candidate]) -> Route {
        Route::To { candidate: 0, reason: "in a test, agents are tried in order".into(), scores: Vec::new() }
    }
}

struct Clock {
    began: Instant,
    /// What it showed then, with all that has been skipped since.
    start: AtomicI64,
    /// A real agent is given its back-offs.
    is_patient: bool,
}

impl Host for Clock {
    fn now(&self) -> Time {
        Time::from_millis(self.start.load(Ordering::SeqCst)) + self.began.elapsed()
    }

    fn skip_to(&self, time: Time) {
        self.start.fetch_max(time.millis() - self.began.elapsed().as_millis() as i64, Ordering::SeqCst);
    }

    fn skips_back_offs(&self) -> bool {
        !self.is_patient
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()> {
        System.spawn(task)
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        System.spawn_blocking(work);
    }

    fn variable(&self, name: &str) -> Option<String> {
        System.variable(name)
    }
}

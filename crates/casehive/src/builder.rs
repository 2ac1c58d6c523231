use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use casehive_api::{ApplyProject, Grant, Session};
use casehive_engine::{Engine, Options};
use casehive_spec::{Body, PROJECT_FILE, SourceFile, Sources};
use casehive_store::{DataFolder, Postgres, Sqlite, Store};

use crate::{
    Answer, CapabilityArea, Error, GroupMembershipQuery, Hive, LifecycleListener, RoutingStrategy, Task,
    TopologyProvider,
};

/// Sets up a [`Hive`].
#[must_use]
pub struct Builder {
    options: Options,
    data: DataFolder,
    database: Option<String>,
    given: Sources,
}

impl Hive {
    /// An engine for the project in `folder`, whose files, if it has any, are applied on opening.
    pub fn builder(folder: impl Into<PathBuf>) -> Builder {
        let folder = folder.into();
        Builder {
            data: DataFolder::of_project(&folder),
            options: Options { serving: true, ..Options::new(folder) },
            database: None,
            given: Sources::default(),
        }
    }
}

impl Builder {
    /// Where the store is. Default: `.casehive` in the project's folder.
    pub fn data(self, folder: impl Into<PathBuf>) -> Self {
        Self { data: DataFolder(folder.into()), ..self }
    }

    /// Keeps the store in PostgreSQL, and makes this engine one of the nodes that share it. The files are then applied
    /// only if no revision is in force.
    pub fn database(self, url: impl Into<String>) -> Self {
        Self { database: Some(url.into()), ..self }
    }

    /// Takes this in place of the folder's `casehive.yaml`.
    pub fn project(mut self, yaml: impl Into<String>) -> Self {
        self.given.project = Some(SourceFile { path: PROJECT_FILE.into(), text: yaml.into() });
        self
    }

    /// Adds a definition to those of the folder.
    pub fn definition(mut self, name: &str, yaml: impl Into<String>) -> Self {
        self.given.definitions.push(SourceFile { path: format!("{name}.yaml"), text: yaml.into() });
        self
    }

    /// Has a closure do the work of an agent that is declared with no body. Its future is dropped if the attempt times
    /// out or the case ends, and a panic fails the attempt.
    pub fn agent<F>(mut self, name: &str, closure: impl Fn(Task) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let closure: casehive_agents::Closure = Arc::new(move |envelope| {
            let answer = closure(Task::new(envelope));
            Box::pin(async move { answer.await.0 })
        });
        self.options.closures.insert(name.into(), closure);
        self
    }

    /// Replaces the built-in router.
    pub fn router(mut self, strategy: impl RoutingStrategy + 'static) -> Self {
        self.options.router = Arc::new(strategy);
        self
    }

    /// Adds an area to the project's health, or replaces the one with its id.
    pub fn area(mut self, area: impl CapabilityArea + 'static) -> Self {
        self.options.areas.push(Arc::new(area));
        self
    }

    /// Replaces what says how each agent stands.
    pub fn topology(mut self, provider: impl TopologyProvider + 'static) -> Self {
        self.options.topology = Some(Arc::new(provider));
        self
    }

    /// Replaces what the topology provider knows of groups. A binding's `group` still names one of the project's.
    pub fn membership(mut self, query: impl GroupMembershipQuery + 'static) -> Self {
        self.options.membership = Some(Arc::new(query));
        self
    }

    /// Adds a listener to what happens to cases and groups.
    pub fn listener(mut self, listener: impl LifecycleListener + 'static) -> Self {
        self.options.listeners.push(Arc::new(listener));
        self
    }

    /// Opens the store, applies the project, and takes up the cases that were left open. Call it within tokio.
    pub async fn open(self) -> Result<Hive, Error> {
        let mut sources = Sources::read(&self.options.folder, &[]).map_err(Error::other)?;
        sources.project = self.given.project.or(sources.project);
        sources.definitions.extend(self.given.definitions);
        let (store, lock): (Arc<dyn Store>, _) = match &self.database {
            Some(url) => (Arc::new(Postgres::open(url).await.map_err(Error::other)?), None),
            None => {
                let lock = lock(&self.data).await?;
                (Arc::new(Sqlite::open(&self.data.store()).map_err(Error::other)?), Some(lock))
            }
        };
        let closures: Vec<String> = self.options.closures.keys().cloned().collect();
        let engine = Engine::start(store, self.options);
        engine.join().await.map_err(Error::other)?;
        let hive = Hive::new(Session::open(&engine, Grant::Operator, None).await?, lock);
        if let Err(error) = apply(&hive.session, sources, &closures).await {
            // So that the store is free by the time that the caller hears.
            hive.close().await;
            return Err(error);
        }
        engine.resume_all();
        Ok(hive)
    }
}

/// A child that a killed process had just forked holds its lock for a moment longer.
async fn lock(data: &DataFolder) -> Result<File, Error> {
    for _ in 0..40 {
        if let Some(lock) = data.try_lock().map_err(Error::other)? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Err(Error::other(format_args!("another process has {} open", data.0.display())))
}

async fn apply(session: &Session, sources: Sources, closures: &[String]) -> Result<(), Error> {
    session.call(ApplyProject::new(sources, session.engine.is_shared() && session.tenant.current().number > 0)).await?;
    let current = session.tenant.current();
    let is_declared = |name: &str| {
        current.revision.agents().any(|agent| &*agent.name == name && matches!(agent.body(), Body::Remote))
    };
    closures.iter().find(|name| !is_declared(name)).map_or(Ok(()), |name| {
        Err(Error::other(format_args!(
            "the closure `{name}` needs an agent of that name, with no body, in the project"
        )))
    })
}

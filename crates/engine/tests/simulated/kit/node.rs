//! A serving engine in a process of its own.

use std::sync::Arc;
use std::time::Duration;

use casehive_api::{Grant, Session};
use casehive_core::TenantId;
use casehive_engine::{Engine, Host, Options};

use super::{Connection, Database, Process, Shared, Trouble};

pub struct Node {
    pub process: Arc<Process>,
    pub connection: Arc<Connection>,
    pub engine: Arc<Engine>,
}

impl Node {
    /// Starts as `casehive serve` does. One that cannot join keeps trying, as under a supervisor.
    pub fn start(
        journal: &Shared,
        database: &Arc<Database>,
        options: impl FnOnce(&Arc<Process>, &Arc<Connection>) -> Options,
    ) -> Self {
        let process = Process::new(journal);
        process.move_clock_on(Duration::from_millis(journal.lock().chance.u64(..200)));
        let connection = database.connect(Trouble::Latency);
        let options = Options { host: process.clone(), serving: true, ..options(&process, &connection) };
        let engine = Engine::start(connection.clone(), options);
        let node = Self { process, connection, engine: engine.clone() };
        node.spawn(async move {
            while engine.join().await.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            engine.resume_all();
        });
        node
    }

    /// The task is frozen and killed with the node.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.process.spawn(Box::pin(task));
    }

    /// What the server does for each request, before its operation.
    pub fn session(&self, tenant: &str) -> impl Future<Output = casehive_api::Result<Session>> + use<> {
        let engine = self.engine.clone();
        let tenant = TenantId::stored(tenant);
        async move {
            engine.catch_up().await?;
            Session::open(&engine, Grant::Operator, Some(tenant)).await
        }
    }

    /// SIGTERM.
    pub fn stop(&self) {
        let engine = self.engine.clone();
        let process = self.process.clone();
        self.spawn(async move {
            engine.stop(Duration::from_millis(500)).await;
            process.kill();
        });
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.process.kill();
    }
}

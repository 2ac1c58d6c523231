//! Some nodes on one sound store. The agent `ada` gives back its input after a second, and `counter` counts and then fails.

use std::sync::{Arc, Weak};
use std::time::Duration;

use casehive_agents::Closure;
use casehive_api::{ApplyProject, Session, StartCase};
use casehive_core::CaseId;
use casehive_core::case::Status;
use casehive_core::routing::{Candidate, DefaultRouter, ReadyTask, Route, RoutingStrategy};
use casehive_engine::Options;
use casehive_expr::Json;
use casehive_spec::{Outcome, SourceFile};
use serde_json::Value;
use tokio::time::sleep;

use crate::kit::{Database, Journal, Node, Process, Shared, virtual_time};

const PROJECT: &str = "
agents:
  - {name: ada, capabilities: [work, poison], maxConcurrent: 256}
  - name: counter
    capabilities: [count]
    do:
      - count: {set: {n: '${ [range(.n)] | length | error }'}}
      - never: {call: http, with: {method: get, endpoint: 'http://127.0.0.1:1'}}";

/// A definition whose cases only wait.
pub const IDLE: &str = "spec: {bindings: []}";

pub struct Fleet {
    pub nodes: Vec<Node>,
    pub journal: Shared,
    database: Arc<Database>,
}

/// Kills its process in the middle of any turn that routes a task for `poison`.
struct Poisonable(Weak<Process>);

impl RoutingStrategy for Poisonable {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route {
        if &**task.capability == "poison" {
            self.0.upgrade().unwrap().kill();
        }
        DefaultRouter.route(task, candidates)
    }
}

fn options(process: &Arc<Process>) -> Options {
    let ada: Closure = Arc::new(|envelope| {
        Box::pin(async move {
            sleep(Duration::from_secs(1)).await;
            Outcome::Output(envelope.input).into()
        })
    });
    let router = Arc::new(Poisonable(Arc::downgrade(process)));
    Options { router, closures: [("ada".into(), ada)].into(), ..Options::new(".".into()) }
}

impl Fleet {
    /// With more than one node, the store stands in for PostgreSQL.
    pub fn run<T>(nodes: usize, story: impl AsyncFnOnce(&mut Self) -> T) -> T {
        virtual_time().block_on(async {
            let journal = Journal::new(0);
            let database = Database::new(&journal, nodes > 1);
            let nodes = (0..nodes).map(|_| Node::start(&journal, &database, |process, _| options(process))).collect();
            let mut fleet = Self { nodes, journal, database };
            fleet.pass(1).await;
            let outcome = story(&mut fleet).await;
            assert_eq!(fleet.journal.lock().violations, [""; 0]);
            outcome
        })
    }

    /// Gives a session on the first node. `definitions` has `---` between files, each named `main` unless it says.
    pub async fn apply(&self, tenant: &str, definitions: &str) -> Session {
        let file = |path: &str, text: &str| SourceFile { path: path.into(), text: text.into() };
        let definitions = definitions.split("---").map(|text| file("main.yaml", text)).collect();
        let apply = ApplyProject { project: Some(file("casehive.yaml", PROJECT)), definitions, ..Default::default() };
        let session = self.nodes[0].session(tenant).await.unwrap();
        session.call(apply).await.unwrap();
        session
    }

    /// Restarts each node that dies meanwhile, as a supervisor would. Gives how many did.
    pub async fn pass(&mut self, seconds: u64) -> usize {
        let mut deaths = 0;
        for _ in 0..seconds {
            sleep(Duration::from_secs(1)).await;
            for node in self.nodes.iter_mut().filter(|node| node.process.is_dead()) {
                *node = Node::start(&self.journal, &self.database, |process, _| options(process));
                deaths += 1;
            }
        }
        deaths
    }

    /// How many calls the store has had from all nodes.
    pub fn queries(&self) -> u64 {
        self.journal.lock().counts["query"]
    }

    pub fn status(&self, id: &CaseId) -> Status {
        self.journal.lock().cases[id].case.status()
    }
}

pub async fn start(session: &Session, name: &str, context: Value) -> CaseId {
    let context = Json::from(context).as_object().unwrap().clone();
    session.call(StartCase { name: name.into(), context, ..StartCase::default() }).await.unwrap().case.summary.id
}

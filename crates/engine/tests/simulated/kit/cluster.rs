//! Some nodes that serve one project.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::Closure;
use casehive_api::{Operation, PublishEvent, SignalCase, StartCase};
use casehive_core::case::Case;
use casehive_engine::Options;
use casehive_expr::Json;
use casehive_spec::{Interval, SourceFile, Sources};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Database, Journal, Node, Shared};

pub struct Cluster {
    pub journal: Shared,
    pub nodes: Vec<Node>,
    database: Arc<Database>,
    closures: HashMap<String, Closure>,
    /// How far every node's wall clock has been moved on.
    skipped: Duration,
}

impl Cluster {
    pub async fn new(seed: u64, count: usize, closures: &[(&str, Closure)]) -> Self {
        let journal = Journal::new(seed);
        let database = Database::new(&journal, count > 1);
        let closures = closures.iter().map(|(name, closure)| (name.to_string(), closure.clone())).collect();
        let mut cluster = Self { journal, nodes: Vec::new(), database, closures, skipped: Duration::ZERO };
        cluster.nodes = (0..count).map(|_| cluster.start_node()).collect();
        sleep(Duration::from_millis(100)).await;
        cluster
    }

    fn start_node(&self) -> Node {
        let options = Options { closures: self.closures.clone(), ..Options::new(".".into()) };
        let node = Node::start(&self.journal, &self.database, |_, _| options);
        node.process.move_clock_on(self.skipped);
        node
    }

    /// `definition` has `---` between files. One that has no name is named `main`.
    pub async fn apply(&self, project: &str, definition: &str) {
        let file = |path: &str, text: &str| SourceFile { path: path.into(), text: text.into() };
        let definitions = definition.split("---").map(|text| file("main.yaml", text)).collect();
        let project = Some(file("casehive.yaml", project));
        let checked = casehive_spec::check(&Sources { project, definitions, folder: None });
        let revision = checked.revision.unwrap_or_else(|| panic!("{:#?}", checked.problems));
        let session = self.nodes[0].session("default").await.unwrap();
        while session.engine.apply(&session.tenant, &revision).await.is_err() {
            pass("100ms").await;
        }
    }

    pub fn draw(&self, below: usize) -> usize {
        self.journal.lock().chance.usize(..below)
    }

    /// `kill -9`, and a new process.
    pub fn restart(&mut self, index: usize) {
        self.journal.lock().note("crash", index);
        self.nodes[index] = self.start_node();
    }

    /// Time passes with nobody to see it.
    pub fn jump(&mut self, duration: Duration) {
        self.skipped += duration;
        self.nodes.iter().for_each(|node| node.process.move_clock_on(duration));
    }

    /// Through any node.
    pub async fn call<O: Operation>(&self, request: O) -> O::Output {
        self.nodes[self.draw(self.nodes.len())].session("default").await.unwrap().call(request).await.unwrap()
    }

    pub async fn start(&self, context: Value) -> String {
        let context = Json::from(context).as_object().unwrap().clone();
        self.call(StartCase { name: "main".into(), context, ..StartCase::default() }).await.case.summary.id.to_string()
    }

    pub async fn signal(&self, id: &str, path: &str, value: Value) {
        self.call(SignalCase { id: id.into(), path: path.into(), value: value.into(), ..SignalCase::default() }).await;
    }

    pub fn case(&self, id: &str) -> Case {
        self.journal.lock().cases[&id.into()].case.clone()
    }

    /// Those of `main`, in the order that they began.
    pub fn cases(&self) -> Vec<Case> {
        let journal = self.journal.lock();
        let mut all: Vec<_> = journal.cases.values().filter(|it| it.case.system.is_none()).collect();
        all.sort_by_key(|it| it.events[0].0);
        all.into_iter().map(|it| it.case.clone()).collect()
    }

    /// Checks the store, and ends the nodes.
    pub async fn finish(mut self) -> Shared {
        for fault in self.nodes[0].engine.verify().await.unwrap().faults {
            self.journal.lock().violation(fault);
        }
        self.nodes.clear();
        sleep(Duration::from_millis(1)).await;
        self.journal
    }
}

pub fn length(text: &str) -> Duration {
    text.parse::<Interval>().unwrap().0
}

pub async fn pass(text: &str) {
    sleep(length(text)).await;
}

pub fn event(kind: &str, id: impl ToString, data: Value) -> PublishEvent {
    let event = json!({"specversion": "1.0", "id": id.to_string(), "source": "test", "type": kind, "data": data});
    serde_json::from_value(event).unwrap()
}

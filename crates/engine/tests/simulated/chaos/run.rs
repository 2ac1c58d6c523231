//! One seed: load and faults, then healing, then the checks.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::Status;
use casehive_engine::Options;
use tokio::time::{Instant, sleep};

use super::agents;
use super::project::Shape;
use super::users::{Action, Receipts};
use crate::kit::{Database, Journal, Node, Shared, Trouble, virtual_time};

/// The second has few cases, and may become unreadable. It is also the first in every list.
pub const TENANTS: [&str; 2] = ["default", "another"];

const STEPS: usize = 36;
/// Far longer than every lease, timer and back-off in the project together.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Run {
    pub journal: Shared,
    pub database: Arc<Database>,
    pub nodes: Vec<Node>,
    pub receipts: Receipts,
    shape: Shape,
}

pub fn run(seed: u64) -> Shared {
    virtual_time().block_on(async {
        let journal = Journal::new(seed);
        // One node on SQLite, twice as often as each of one, two and three on a shared store.
        let sharing = (seed % 5).saturating_sub(1) as usize;
        let database = Database::new(&journal, sharing > 0);
        let nodes = (0..sharing.max(1)).map(|_| start_node(&journal, &database)).collect();
        let mut run =
            Run { journal: journal.clone(), database, nodes, receipts: Receipts::default(), shape: Shape::default() };
        run.set_up().await;
        for _ in 0..STEPS {
            run.step();
            sleep(Duration::from_millis(run.draw(600) as u64)).await;
        }
        run.heal().await;
        run.check().await;
        // So that their tasks are dropped while there is still a runtime.
        run.nodes.clear();
        sleep(Duration::from_millis(1)).await;
        journal
    })
}

impl Run {
    fn draw(&self, below: usize) -> usize {
        self.journal.lock().chance.usize(..below)
    }

    fn note(&self, what: &'static str, node: usize) {
        self.journal.lock().note(what, format_args!("process {node}"));
    }

    async fn set_up(&mut self) {
        sleep(Duration::from_millis(100)).await;
        for tenant in TENANTS {
            self.ask(0, tenant, Action::Apply(self.shape));
            self.ask(0, tenant, Action::SetCap);
        }
        sleep(Duration::from_millis(200)).await;
        for tenant in [TENANTS[1], TENANTS[0], TENANTS[0], TENANTS[0]] {
            let start = Action::start(&mut self.journal.lock());
            self.ask(self.draw(self.nodes.len()), tenant, start);
        }
    }

    /// Nobody waits for the answer, so requests overlap one another and the faults.
    fn ask(&self, node: usize, tenant: &'static str, action: Action) {
        let session = self.nodes[node].session(tenant);
        let journal = self.journal.clone();
        let receipts = self.receipts.clone();
        self.nodes[node].spawn(async move {
            let outcome = async { action.clone().perform(&session.await?).await }.await;
            journal.lock().note("request", format_args!("process {node} {action:?} {outcome:?}"));
            if let Ok(Some(case)) = outcome {
                receipts.lock().push((case, action));
            }
        });
    }

    fn step(&mut self) {
        let node = self.draw(self.nodes.len());
        if self.nodes[node].process.is_dead() {
            return self.restart(node);
        }
        match self.draw(100) {
            0..20 => {
                let start = Action::start(&mut self.journal.lock());
                self.ask(node, TENANTS[0], start);
            }
            20..52 => {
                let action = Action::steer(&mut self.journal.lock(), TENANTS[0]);
                if let Some(action) = action {
                    self.ask(node, TENANTS[0], action);
                }
            }
            52..68 => {
                self.shape = self.shape.changed(&mut self.journal.lock().chance);
                self.note("revision", node);
                self.ask(node, TENANTS[0], Action::Apply(self.shape));
            }
            _ => self.break_something(node),
        }
    }

    fn break_something(&mut self, index: usize) {
        let node = &self.nodes[index];
        let trouble = match self.draw(32) {
            0..4 => {
                self.note("crash", index);
                return self.restart(index);
            }
            4 => {
                self.note("stop", index);
                return node.stop();
            }
            5..9 => {
                self.note("freeze", index);
                return self.freeze(index);
            }
            9 => {
                self.note("unreadable tenant", index);
                *self.database.unreadable.lock() = Some(TENANTS[1]);
                return;
            }
            10 if !node.engine.is_shared() => {
                self.note("damage", index);
                Trouble::Damaged
            }
            11 | 12 => Trouble::Full,
            13 | 14 => Trouble::Away,
            15..24 => Trouble::Flaky,
            _ => Trouble::Latency,
        };
        self.journal.lock().note("store", format_args!("process {index} {trouble:?}"));
        *node.connection.trouble.lock() = trouble;
    }

    /// When the node is about to call an agent, if that is soon. Often for long enough that another does its work.
    fn freeze(&self, node: usize) {
        let process = self.nodes[node].process.clone();
        let connection = self.nodes[node].connection.clone();
        let length = Duration::from_millis(self.draw(24_000) as u64);
        tokio::spawn(async move {
            tokio::time::timeout(Duration::from_secs(2), connection.dispatched.notified()).await.ok();
            process.freeze();
            sleep(length).await;
            process.thaw();
        });
    }

    fn restart(&mut self, node: usize) {
        self.nodes[node].process.kill();
        self.nodes[node] = start_node(&self.journal, &self.database);
    }

    /// Does no more than it must, since a restart or a request would set going a case that had hung.
    async fn heal(&mut self) {
        self.journal.lock().note("healing", "");
        for node in &self.nodes {
            *node.connection.trouble.lock() = Trouble::Latency;
        }
        // One tenant must get on while the other cannot be read.
        if self.database.unreadable.lock().is_some() {
            self.settle(&TENANTS[..1]).await;
            self.database.unreadable.lock().take();
        }
        self.settle(&TENANTS).await;
    }

    /// Waits until no case of these tenants has anything left to do by itself.
    async fn settle(&mut self, tenants: &[&'static str]) {
        let began = Instant::now();
        let mut calm_since = began;
        // Longer than a commit or a message can be on its way.
        while calm_since.elapsed() < Duration::from_secs(4) && self.journal.lock().violations.is_empty() {
            sleep(Duration::from_secs(1)).await;
            for node in 0..self.nodes.len() {
                let Node { process, connection, .. } = &self.nodes[node];
                if process.is_dead() || connection.has_met_damage() {
                    self.restart(node);
                }
            }
            let busy = self.busy_cases(tenants);
            if began.elapsed() > PATIENCE {
                return self.journal.lock().violation(format_args!("these make no progress: {busy:?}"));
            }
            if !busy.is_empty() || self.nodes.iter().any(|node| node.process.is_frozen()) {
                calm_since = Instant::now();
            }
        }
    }

    /// Also resumes those that are suspended.
    fn busy_cases(&self, tenants: &[&'static str]) -> Vec<String> {
        let mut busy = Vec::new();
        let mut suspended = Vec::new();
        for history in self.journal.lock().cases.values().filter(|it| tenants.contains(&&*it.tenant)) {
            let case = &history.case;
            if case.status() == Status::Suspended {
                suspended.push(case.id.clone());
            }
            if matches!(case.status(), Status::Running | Status::Suspended)
                || casehive_core::Stream::wake_at(case).is_some()
            {
                busy.push(format!("{} {:?}", case.id, case.status()));
            }
        }
        for id in suspended {
            self.ask(0, TENANTS[0], Action::Resume(id));
        }
        busy
    }
}

fn start_node(journal: &Shared, database: &Arc<Database>) -> Node {
    Node::start(journal, database, |_, connection| Options {
        closures: agents::closures(journal, connection),
        ..Options::new(".".into())
    })
}

//! Payments over a network that drops requests and replies, among crashes, a failing store and `case retry`.
//!
//! `SEEDS=0..10000` picks other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::Closure;
use casehive_api::{ListInbox, ResolveInbox, RetryCase, Session, StartCase};
use casehive_core::case::Status;
use casehive_core::inbox::InboxEntry;
use casehive_engine::Options;
use casehive_expr::Object;
use casehive_spec::{Busy, Outcome, Reply, Revision, SourceFile, Sources};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::kit::{Database, Journal, Node, Shared, Trouble, check_seeds, virtual_time};

const BANKS: [&str; 2] = ["north", "south"];
const ORDERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    /// Two banks that each honour keys, in a `strict` project. No `onUnknown`.
    Strict,
    /// Two ways to one bank. No `onUnknown`.
    Gateways,
    /// Two banks that each honour keys.
    Repeat,
    /// Two banks that ignore keys.
    Ask,
}

#[derive(Default)]
struct Ledger {
    /// For each order, what tells its charges apart.
    charges: BTreeMap<String, BTreeSet<String>>,
    /// For each order, the inbox entries at which a person has said that it did not happen.
    words: BTreeMap<String, BTreeSet<String>>,
    is_healed: bool,
}

#[derive(Clone)]
struct Scene {
    setting: Setting,
    journal: Shared,
    database: Arc<Database>,
    ledger: Arc<Mutex<Ledger>>,
}

#[test]
fn no_order_is_charged_twice_without_a_persons_word() {
    let must_happen = ["lost reply", "lost request", "hang", "crash", "freeze", "retry", "person", "taken key"];
    check_seeds(0..100, &must_happen, |seed| virtual_time().block_on(run(seed)));
}

async fn run(seed: u64) -> Shared {
    let journal = Journal::new(seed);
    let setting = [Setting::Strict, Setting::Gateways, Setting::Repeat, Setting::Ask][seed as usize % 4];
    let count = 1 + (seed as usize / 4) % 3;
    let scene = Scene { setting, database: Database::new(&journal, count > 1), journal, ledger: Arc::default() };
    let mut nodes: Vec<_> = (0..count).map(|_| scene.start_node()).collect();
    sleep(Duration::from_millis(100)).await;
    let session = nodes[0].session("default").await.unwrap();
    session.engine.apply(&session.tenant, &scene.revision()).await.unwrap();
    session.call(StartCase { name: "main".into(), ..StartCase::default() }).await.unwrap();
    drop(session);

    for step in 0..400 {
        let index = scene.draw(count);
        scene.ledger.lock().is_healed = step >= 30;
        match if step < 30 { scene.draw(10) } else { 9 } {
            0 | 1 => nodes[index].process.kill(),
            2 => scene.freeze(&nodes[index]),
            3 => *nodes[index].connection.trouble.lock() = Trouble::Flaky,
            _ => *nodes[index].connection.trouble.lock() = Trouble::Latency,
        }
        if nodes[index].process.is_dead() {
            scene.journal.lock().note("crash", index);
            nodes[index] = scene.start_node();
        }
        let (operator, session) = (scene.clone(), nodes[index].session("default"));
        nodes[index].spawn(async move { _ = async { operator.attend(&session.await?).await }.await });
        sleep(Duration::from_millis(scene.draw(1000) as u64)).await;
        if scene.is_done() {
            break;
        }
    }
    if !scene.is_done() || scene.ledger.lock().charges.len() != ORDERS {
        scene.journal.lock().violation("not every order was charged");
    }
    nodes.clear();
    sleep(Duration::from_millis(1)).await;
    scene.journal
}

impl Scene {
    fn draw(&self, below: usize) -> usize {
        self.journal.lock().chance.usize(..below)
    }

    fn is_done(&self) -> bool {
        let journal = self.journal.lock();
        journal.cases.values().any(|it| &*it.case.definition.name == "main" && it.case.status() == Status::Completed)
    }

    /// An order in a task of its own, two in a `forEach`, and one in a sub-case.
    fn revision(&self) -> Revision {
        let policy = match self.setting {
            Setting::Strict | Setting::Gateways => "outcomePolicy: {maxRerouteAttempts: 2}",
            Setting::Repeat => "outcomePolicy: {maxRerouteAttempts: 2, onUnknown: REPEAT}",
            Setting::Ask => "outcomePolicy: {maxRerouteAttempts: 2, onUnknown: ASK}",
        };
        let agents = BANKS.map(|name| format!("{{name: {name}, capabilities: [pay], timeout: 2s}}")).join(", ");
        let main = format!(
            r#"
spec:
  capabilities: [{{name: pay}}]
  bindings:
    - {{name: one, worker: {{capability: pay, input: '{{order: "one"}}', output: '{{one: .}}'}}, {policy}}}
    - {{name: many, forEach: '["two", "three"]', worker: {{capability: pay, input: '{{order: $item}}', output: '{{many: .}}'}}, {policy}}}
    - {{name: nested, subCase: {{name: child, outputMapping: '{{nested: .paid}}'}}}}
  doneWhen: '[.one, .many, .nested] | all'"#
        );
        let child = format!(
            r#"
spec:
  capabilities: [{{name: pay, inputProjection: '{{order: "four"}}', outputProjection: '{{paid: .}}'}}]
  bindings: [{{name: pay, capability: pay, {policy}}}]
  doneWhen: .paid != null"#
        );
        let file = |path: &str, text: String| SourceFile { path: path.into(), text };
        let checked = casehive_spec::check(&Sources {
            project: Some(file(
                "casehive.yaml",
                format!("strict: {}\nagents: [{agents}]", self.setting == Setting::Strict),
            )),
            definitions: vec![file("main.yaml", main), file("child.yaml", child)],
            folder: None,
        });
        assert!(checked.problems.is_empty(), "{:#?}", checked.problems);
        checked.revision.unwrap()
    }

    fn start_node(&self) -> Node {
        let closures = BANKS.map(|name| (name.to_owned(), self.bank(name))).into();
        Node::start(&self.journal, &self.database, |_, _| Options { closures, ..Options::new(".".into()) })
    }

    fn freeze(&self, node: &Node) {
        self.journal.lock().note("freeze", "");
        let (process, length) = (node.process.clone(), Duration::from_millis(self.draw(20_000) as u64));
        tokio::spawn(async move {
            process.freeze();
            sleep(length).await;
            process.thaw();
        });
    }

    /// A bank as it is seen through the network. A crash can fall before the charge, or between it and the reply.
    fn bank(&self, name: &'static str) -> Closure {
        let scene = self.clone();
        Arc::new(move |envelope| {
            let scene = scene.clone();
            Box::pin(async move {
                let fate = if scene.ledger.lock().is_healed { 9 } else { scene.draw(10) };
                sleep(Duration::from_millis(scene.draw(500) as u64)).await;
                match fate {
                    0 => return Outcome::Failed("cannot reach it".into()).into(),
                    1 => return Outcome::Busy(Busy::default()).into(),
                    2 => return scene.lose("lost request"),
                    _ => scene.charge(name, envelope.input["order"].to_text(), &envelope.task.key),
                }
                sleep(Duration::from_millis(scene.draw(500) as u64)).await;
                match fate {
                    3 => {
                        scene.journal.lock().note("hang", name);
                        std::future::pending().await
                    }
                    4..7 => scene.lose("lost reply"),
                    _ => Outcome::Output(Object::default().with("paid", true).into()).into(),
                }
            })
        })
    }

    fn lose(&self, what: &'static str) -> Reply {
        self.journal.lock().note(what, "");
        Reply::unknown("the connection broke")
    }

    fn charge(&self, bank: &str, order: String, key: &str) {
        let (mut ledger, mut journal) = (self.ledger.lock(), self.journal.lock());
        let allowed = 1 + ledger.words.get(&order).map_or(0, BTreeSet::len);
        let charges = ledger.charges.entry(order.clone()).or_default();
        let is_new = charges.insert(match self.setting {
            Setting::Strict | Setting::Repeat => format!("{bank} {key}"),
            Setting::Gateways => key.to_owned(),
            Setting::Ask => charges.len().to_string(),
        });
        journal.note(if is_new { "charge" } else { "taken key" }, format_args!("{bank} {order} {key}"));
        if charges.len() > allowed {
            journal.violation(format_args!("the order {order} was charged again: {charges:?}"));
        }
    }

    /// An operator retries what has faulted, and looks in the ledger to answer the inbox.
    async fn attend(&self, session: &Session) -> casehive_api::Result<()> {
        let faulted = self.journal.lock().cases.values().map(|it| &it.case).find_map(|case| {
            let is_due =
                &*case.definition.name == "main" && case.status() == Status::Faulted && case.retried_as.is_none();
            is_due.then(|| case.id.to_string())
        });
        if let Some(id) = faulted {
            self.journal.lock().note("retry", &id);
            session.call(RetryCase { id, wait: None, ..RetryCase::default() }).await?;
        }
        for entry in session.call(ListInbox::default()).await?.items {
            let order = entry.question.input["input"]["order"].to_text();
            let happened = self.ledger.lock().charges.contains_key(&order);
            if !happened {
                self.ledger.lock().words.entry(order).or_default().insert(entry.id.clone());
            }
            let outcome = if happened { InboxEntry::HAPPENED } else { InboxEntry::NOT_HAPPENED };
            self.journal.lock().note("person", format_args!("{} {outcome}", entry.id));
            let (outcome, data) = (Some(outcome.into()), Some(Object::default().with("paid", true)));
            session.call(ResolveInbox { id: entry.id, outcome, data, ..ResolveInbox::default() }).await?;
        }
        Ok(())
    }
}

//! Work that can be undone, among lost replies, crashes, cancellations, retries and upgrades to changed definitions.
//!
//! `SEEDS=0..10000` picks other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Closure, Envelope};
use casehive_api::{CancelCase, ListInbox, ResolveInbox, RetryCase, Session, UpgradeCase};
use casehive_core::case::{Case, Event, Renames, Status};
use casehive_expr::Json;
use casehive_spec::{Outcome, Reply};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;

use crate::kit::{Cluster, Shared, Trouble, check_seeds, pass, virtual_time};

const PROJECT: &str = "
routing: {backoff: 100ms}
agents: [{name: shop, capabilities: [act], timeout: 2s}, {name: returns, capabilities: [back], timeout: 2s}]";

const DEFINITIONS: &str = r#"
spec:
  bindings:
    - {name: first, worker: {capability: act, input: '{what: "first"}', output: '{first: true}'}, undo: back}
    - {name: each, when: .first, forEach: '["x", "y"]', worker: {capability: act, input: '{what: $item}', output: '{each: true}'}, undo: back}
    - {name: nested, when: .first, subCase: {name: child, inputMapping: '{}', outputMapping: '{nested: true}'}}
    - {name: plain, when: .each, worker: {capability: act, input: '{what: "plain"}', output: '{plain: true}'}}
    - {name: last, when: .each and .nested and .plain, worker: {capability: act, input: '{what: "last"}', output: '{last: true}'}, undo: back}
  doneWhen: .last
---
name: child
spec:
  bindings:
    - {name: one, worker: {capability: act, input: '{what: "one"}', output: '{one: true}'}, undo: back}
    - {name: two, when: .one, worker: {capability: act, input: '{what: "two"}', output: '{two: true}'}, undo: back}
  doneWhen: .two"#;

/// Each piece of work that can be undone, with those that come before it.
const WORK: [(&str, &[&str]); 6] = [
    ("first", &[]),
    ("x", &["first"]),
    ("y", &["first"]),
    ("one", &["first"]),
    ("two", &["first", "one"]),
    ("last", &["first", "x", "y", "one", "two"]),
];

/// Each a text of the definitions, and what it becomes.
const CHANGES: [(&str, &str); 7] = [
    ("name: first,", "name: start,"),
    ("name: each,", "name: all,"),
    ("name: nested,", "name: inner,"),
    ("input: '{what:", "input: '{new: 1, what:"),
    (r#"worker: {capability: act, input: '{what: "plain"}', output: '{plain: true}'}"#, "signal: {plain: true}"),
    ("  doneWhen: .last", "    - {name: extra, signal: {extra: true}}\n  doneWhen: .last and .extra"),
    (r#"forEach: '["x", "y"]'"#, r#"forEach: '["y", "x"]'"#),
];

/// The services' own books. They honour keys, and do nothing under one that has been undone.
#[derive(Default)]
struct Books {
    /// By key.
    standing: BTreeMap<String, String>,
    inputs: BTreeMap<String, Json>,
    /// The keys of the calls that did not end in a plain failure.
    in_doubt: BTreeSet<String>,
    /// By the key of the work: the keys under which it was undone.
    undone: BTreeMap<String, BTreeSet<String>>,
    is_healed: bool,
}

#[derive(Clone, Default)]
struct Shop {
    books: Arc<Mutex<Books>>,
    journal: Arc<std::sync::OnceLock<Shared>>,
}

#[test]
fn each_effect_is_undone_once_and_the_latest_first_and_an_upgrade_ends_or_changes_nothing() {
    let must_happen = ["crash", "cancel", "retry", "undo", "undo in doubt", "person", "upgrade", "misfit"];
    check_seeds(0..60, &must_happen, |seed| virtual_time().block_on(run(seed)));
}

async fn run(seed: u64) -> Shared {
    let shop = Shop::default();
    let agents = [("shop", shop.agent(Shop::act)), ("returns", shop.agent(Shop::take_back))];
    let mut cluster = Cluster::new(seed, 1 + seed as usize % 3, &agents).await;
    shop.journal.set(cluster.journal.clone()).ok();
    cluster.apply(PROJECT, DEFINITIONS).await;
    cluster.start(json!({})).await;
    let (old, new) = CHANGES[cluster.draw(CHANGES.len())];
    let renamed = |text: &str| Some(text.strip_prefix("name: ")?.trim_end_matches(',').into());
    let renames: Renames = renamed(old).zip(renamed(new)).into_iter().collect();
    let (changed_at, steps) = (cluster.draw(12), 4 + cluster.draw(30));

    for step in 0..400 {
        let (index, is_healed) = (cluster.draw(cluster.nodes.len()), step >= steps);
        shop.books.lock().is_healed = is_healed;
        cluster.nodes.iter().for_each(|node| *node.connection.trouble.lock() = Trouble::Latency);
        if step == changed_at && !is_healed {
            cluster.apply(PROJECT, &DEFINITIONS.replace(old, new)).await;
        }
        let choice = if is_healed { 9 } else { cluster.draw(10) };
        match choice {
            0 => cluster.restart(index),
            1 => *cluster.nodes[index].connection.trouble.lock() = Trouble::Flaky,
            _ => {}
        }
        let (operator, session, root) = (shop.clone(), cluster.nodes[index].session("default"), latest_root(&cluster));
        let renames = if root.revision == 1 && step >= changed_at && cluster.draw(3) == 0 {
            renames.clone()
        } else {
            Renames::new()
        };
        cluster.nodes[index]
            .spawn(async move { _ = async { operator.attend(&session.await?, root, choice, renames).await }.await });
        sleep(Duration::from_millis(cluster.draw(700) as u64)).await;
        if is_healed && cluster.cases().iter().all(|case| case.status().has_ended()) {
            pass("2s").await;
            if cluster.cases().iter().all(|case| case.status().has_ended()) {
                break;
            }
        }
    }
    shop.check_end(&cluster);
    cluster.finish().await
}

fn latest_root(cluster: &Cluster) -> Case {
    let roots: Vec<_> = cluster.cases().into_iter().filter(|case| &*case.definition.name == "main").collect();
    roots.iter().find(|case| case.retried_as.is_none()).unwrap_or(&roots[0]).clone()
}

impl Shop {
    fn journal(&self) -> parking_lot::MutexGuard<'_, crate::kit::Journal> {
        self.journal.get().unwrap().lock()
    }

    /// A service as it is seen through the network.
    fn agent(&self, serve: fn(&Self, &Envelope)) -> Closure {
        let shop = self.clone();
        Arc::new(move |envelope| {
            let shop = shop.clone();
            Box::pin(async move {
                let is_healed = shop.books.lock().is_healed;
                let fate = if is_healed { 11 } else { shop.journal().chance.u64(..12) };
                let millis = shop.journal().chance.u64(..300);
                if fate < 2 {
                    return Outcome::Failed("it says no".into()).into();
                }
                shop.books.lock().in_doubt.insert(envelope.task.key.clone());
                sleep(Duration::from_millis(millis)).await;
                if fate > 2 {
                    serve(&shop, &envelope);
                }
                sleep(Duration::from_millis(millis)).await;
                match fate {
                    2..5 => Reply::unknown("the connection broke"),
                    5 => std::future::pending().await,
                    _ => Outcome::Output(envelope.task.key.into()).into(),
                }
            })
        })
    }

    fn act(&self, Envelope { task, input, .. }: &Envelope) {
        let (mut books, mut journal, what) = (self.books.lock(), self.journal(), input["what"].to_text());
        if books.inputs.entry(task.key.clone()).or_insert(input.clone()) != input {
            journal.violation(format_args!("{} came with another input", task.key));
        }
        if books.undone.contains_key(&task.key) || books.standing.contains_key(&task.key) {
            return;
        }
        let stands = |what: &str| books.standing.values().any(|it| it == what);
        let before = WORK.iter().find(|it| it.0 == what).map_or(&[][..], |it| it.1);
        if stands(&what) || !before.iter().all(|it| stands(it)) {
            journal.violation(format_args!("{what} was done under {} beside {:?}", task.key, books.standing));
        }
        journal.note("act", format_args!("{what} {}", task.key));
        books.standing.insert(task.key.clone(), what);
    }

    fn take_back(&self, Envelope { task, input, .. }: &Envelope) {
        let (mut books, mut journal, what) = (self.books.lock(), self.journal(), input["input"]["what"].to_text());
        let key = task.key.split("-undo-").next().unwrap();
        journal.note(
            if input["output"].is_null() { "undo in doubt" } else { "undo" },
            format_args!("{what} {}", task.key),
        );
        let is_cut_off = |event: &Event| matches!(event, Event::TaskInterrupted { .. } | Event::TaskWithdrawn { .. });
        let has_crashed = journal.cases.values().flat_map(|it| &it.events).any(|(_, event)| is_cut_off(event));
        let is_later = |other: &String| WORK.iter().any(|(name, before)| name == other && before.contains(&&*what));
        let faults = [
            (what == "plain" || !(books.in_doubt.contains(key) || has_crashed), "had nothing to undo"),
            (input["output"].as_str().is_some_and(|output| output != key), "got another task's output"),
            (
                books.standing.remove(key).is_some() && books.standing.values().any(is_later),
                "came before that of later work",
            ),
            (books.undone.get(key).is_some_and(|keys| !keys.contains(&task.key)), "was done under two keys"),
        ];
        books.undone.entry(key.into()).or_default().insert(task.key.clone());
        for (_, fault) in faults.into_iter().filter(|(has_happened, _)| *has_happened) {
            journal.violation(format_args!("the undo {} of {what} {fault}", task.key));
        }
    }

    async fn attend(&self, session: &Session, root: Case, choice: usize, renames: Renames) -> casehive_api::Result<()> {
        for entry in session.call(ListInbox::default()).await?.items {
            self.journal().note("person", &entry.id);
            session
                .call(ResolveInbox { id: entry.id, outcome: Some("RETRY".into()), ..ResolveInbox::default() })
                .await?;
        }
        let id = root.id.to_string();
        match (choice, root.status().has_ended()) {
            (2, false) => session.call(CancelCase { id, reason: None }).await.map(|_| self.journal().count("cancel")),
            (2..7, true) => {
                session.call(RetryCase { id, renames, wait: None }).await.map(|_| self.journal().count("retry"))
            }
            (3..9, false) if session.tenant.current().number > root.revision => {
                let upgraded = session.call(UpgradeCase { id, renames, ..Default::default() }).await;
                let is_misfit = upgraded.as_ref().is_err_and(|problem| problem.detail.contains("does not fit"));
                self.journal().count(if is_misfit { "misfit" } else { "upgrade" });
                upgraded.map(drop)
            }
            _ => Ok(()),
        }
    }

    fn check_end(&self, cluster: &Cluster) {
        let (root, is_over) = (latest_root(cluster), cluster.cases().iter().all(|case| case.status().has_ended()));
        let books = self.books.lock();
        let standing: BTreeSet<_> =
            books.standing.values().map(String::as_str).filter(|what| *what != "plain").collect();
        let wanted: BTreeSet<_> = WORK.iter().map(|it| it.0).filter(|_| root.status() == Status::Completed).collect();
        if !is_over || standing != wanted {
            self.journal().violation(format_args!(
                "all has ended: {is_over}; {} is {:?}, and {standing:?} stand",
                root.id,
                root.status()
            ));
        }
    }
}

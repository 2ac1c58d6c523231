use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::Closure;
use casehive_api::PruneStore;
use casehive_core::case::Event;
use casehive_spec::Outcome;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;

use crate::kit::{Cluster, Shared, Trouble, check_seeds, event, pass, virtual_time};

const PROJECT: &str = "
agents: [{name: ada, capabilities: [read]}]
triggers: [{name: posts, cloudEvent: post, start: main, context: '{ticket: .data.ticket, seen: [.data.n]}'}]";

/// A case ends after three deliveries, often with more waiting.
const TICKET: &str = "
spec:
  key: .ticket
  bindings:
    - {name: more, on: {cloudEvent: post}, worker: {capability: read, input: $event.data.n, output: '{seen: ($context.seen + [.])}'}}
  doneWhen: .seen | length == 3";

const DELIVERIES: usize = 24;

#[test]
fn each_delivery_is_seen_once_and_no_two_open_cases_have_one_key() {
    check_seeds(0..40, &["crash", "repeat"], |seed| virtual_time().block_on(run(seed)));
}

async fn run(seed: u64) -> Shared {
    let slow: Closure = Arc::new(|work| {
        Box::pin(async move {
            sleep(Duration::from_millis(150)).await;
            Outcome::Output(work.input).into()
        })
    });
    let mut cluster = Cluster::new(seed, 1 + seed as usize % 3, &[("ada", slow)]).await;
    cluster.apply(PROJECT, TICKET).await;
    let unanswered = Arc::new(Mutex::new(BTreeSet::from_iter(0..DELIVERIES)));
    for step in 0.. {
        let index = cluster.draw(cluster.nodes.len());
        match cluster.draw(12) {
            0 if step < 40 => cluster.restart(index),
            1 => *cluster.nodes[index].connection.trouble.lock() = Trouble::Flaky,
            _ => *cluster.nodes[index].connection.trouble.lock() = Trouble::Latency,
        }
        let next: Vec<_> = unanswered.lock().iter().copied().take(2).collect();
        if next.is_empty() {
            break;
        }
        for n in next {
            let (session, unanswered, journal) =
                (cluster.nodes[index].session("default"), unanswered.clone(), cluster.journal.clone());
            cluster.nodes[index].spawn(async move {
                if let Ok(published) =
                    async { session.await?.call(event("post", n, json!({"ticket": n % 2, "n": n}))).await }.await
                {
                    journal.lock().count(if published.duplicate { "repeat" } else { "delivery" });
                    unanswered.lock().remove(&n);
                }
            });
        }
        sleep(Duration::from_millis(cluster.draw(60) as u64)).await;
    }
    cluster.nodes.iter().for_each(|node| *node.connection.trouble.lock() = Trouble::Latency);
    pass("20s").await;

    let cases = cluster.cases();
    let mut seen: Vec<_> =
        cases.iter().flat_map(|case| case.context["seen"].items()).map(|n| n.as_f64().unwrap() as usize).collect();
    seen.sort();
    if seen != Vec::from_iter(0..DELIVERIES) {
        cluster.journal.lock().violation(format_args!("these were seen: {seen:?}"));
    }
    check_keys(&cluster);
    cluster.finish().await
}

/// Goes by the order of commits, since the nodes' clocks differ.
fn check_keys(cluster: &Cluster) {
    let mut journal = cluster.journal.lock();
    let mut open = BTreeSet::new();
    for (id, index) in journal.order.clone() {
        let history = &journal.cases[&id];
        let (event, key) = (&history.events[index].1, history.case.key.clone());
        if event.ends_case() {
            open.remove(&key);
        } else if matches!(event, Event::CaseStarted(_)) && !open.insert(key) {
            journal.violation(format_args!("{id} began while another had its key"));
        }
    }
}

#[test]
fn an_event_id_that_comes_again_for_another_key_leaves_that_key_free() {
    virtual_time().block_on(async {
        let cluster = Cluster::new(0, 1, &[]).await;
        cluster.apply(PROJECT, TICKET).await;
        cluster.call(event("post", "reused", json!({"ticket": 1}))).await;
        pass("1s").await;
        cluster.call::<PruneStore>(serde_json::from_value(json!({"olderThan": "0s"})).unwrap()).await;
        for id in ["reused", "new"] {
            cluster.call(event("post", id, json!({"ticket": 2}))).await;
            pass("1s").await;
        }
        assert_eq!(Vec::from_iter(cluster.cases().into_iter().filter_map(|case| case.key)), ["1", "2"]);
    });
}

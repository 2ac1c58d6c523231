use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_agents::Closure;
use casehive_expr::Json;
use casehive_spec::Outcome;
use parking_lot::Mutex;
use serde_json::json;

use crate::kit::{Cluster, pass, virtual_time};

/// By the key of the task, so that a call which a crash has repeated counts once.
type Told = Arc<Mutex<BTreeMap<String, Json>>>;

fn messenger(told: &Told, outcome: Outcome) -> Closure {
    let told = told.clone();
    Arc::new(move |work| {
        told.lock().insert(work.task.key, work.input);
        Box::pin(std::future::ready(outcome.clone().into()))
    })
}

fn project(on: &str) -> String {
    format!(
        "publicUrl: https://hive.example/
notify: [{{on: [{on}], capability: tell}}]
evolution: {{interval: 5s}}
agents: [{{name: bo, capabilities: [tell]}}, {{name: ada, capabilities: [work], do: [{{it: {{set: '${{ error }}'}}}}]}}]"
    )
}

const FAILS: &str = "spec: {bindings: [{name: b, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]}";

#[test]
fn a_thousand_faults_in_a_minute_on_three_nodes_are_a_handful_of_notifications_that_count_them_all() {
    virtual_time().block_on(async {
        let told = Told::default();
        let mut cluster = Cluster::new(0, 3, &[("bo", messenger(&told, Outcome::Output(Json::Null)))]).await;
        cluster.apply(&project("faulted"), FAILS).await;
        for round in 0..50 {
            futures_util::future::join_all((0..20).map(|_| cluster.start(json!({})))).await;
            if round == 25 {
                cluster.restart(0);
            }
            pass("1s").await;
        }
        pass("90s").await;
        let told: Vec<_> = told.lock().values().cloned().collect();
        let (singles, counts): (Vec<_>, Vec<_>) = told.iter().partition(|it| !it["caseId"].is_null());
        assert_eq!((singles.len(), counts.len()), (3, 3));
        assert_eq!(told.iter().map(|it| it["count"].as_f64().unwrap()).sum::<f64>(), 1000.0);
        assert_eq!(
            singles[0]["link"].to_text(),
            format!("https://hive.example/cases/{}", singles[0]["caseId"].to_text())
        );
        assert_eq!(counts[0]["link"].to_text(), "https://hive.example/cases?status=FAULTED");
    });
}

#[test]
fn a_degraded_agent_and_an_open_breaker_are_each_told_once_and_a_failed_notification_causes_no_other() {
    virtual_time().block_on(async {
        let told = Told::default();
        let cluster = Cluster::new(0, 1, &[("bo", messenger(&told, Outcome::Lasting("no".into())))]).await;
        cluster.apply(&project("degraded, breaker, faulted"), FAILS).await;
        for _ in 0..30 {
            cluster.start(json!({})).await;
        }
        pass("2m").await;
        let mut kinds: Vec<_> = told.lock().values().map(|it| it["kind"].to_text()).collect();
        kinds.sort();
        assert_eq!(kinds, ["breaker", "degraded", "faulted", "faulted", "faulted", "faulted"]);
    });
}

use std::sync::Arc;
use std::time::Duration;

use casehive_agents::Closure;
use casehive_api::{CancelCase, ExplainCase, ResumeCase, SetCostCap, StartCase, SuspendCase};
use casehive_core::case::Status;
use casehive_expr::Json;
use casehive_spec::{Busy, Outcome};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::kit::{Cluster, Shared, Trouble, check_seeds, length, pass, virtual_time};

const ONE: &str = "spec: {bindings: [{name: b, worker: {capability: work, output: '{done: true}'}}], doneWhen: .done}";
const EACH: &str = "
spec:
  bindings: [{name: b, forEach: .items, worker: {capability: work, input: $item, output: '{done: true}'}}]
  doneWhen: .done";

/// The agents' own log.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<Call>>>);

#[derive(Clone, Debug)]
struct Call {
    input: Json,
    began: Instant,
    ended: Option<Instant>,
}

/// Ends a call, also one that is dropped.
struct Ending(Log, usize);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.0.lock()[self.1].ended = Some(Instant::now());
    }
}

impl Log {
    /// `outcome` gets how many calls there have been before.
    fn agent(&self, takes: &str, outcome: fn(usize) -> Outcome) -> Closure {
        let (log, takes) = (self.clone(), length(takes));
        Arc::new(move |work| {
            let before = log.calls().len();
            log.0.lock().push(Call { input: work.input, began: Instant::now(), ended: None });
            let ending = Ending(log.clone(), before);
            Box::pin(async move {
                sleep(takes).await;
                drop(ending);
                outcome(before).into()
            })
        })
    }

    fn calls(&self) -> Vec<Call> {
        self.0.lock().clone()
    }

    fn most_at_once(&self, is_wanted: impl Fn(&Call) -> bool) -> usize {
        let calls: Vec<_> = self.calls().into_iter().filter(is_wanted).collect();
        let at = |time| calls.iter().filter(|it| it.began <= time && it.ended.is_none_or(|ended| time < ended)).count();
        calls.iter().map(|call| at(call.began)).max().unwrap_or(0)
    }

    /// The least time in which more than so many calls began.
    fn shortest_span_of(&self, calls: usize) -> Duration {
        self.calls().windows(calls + 1).map(|it| it[calls].began - it[0].began).min().unwrap()
    }
}

fn done(_: usize) -> Outcome {
    Outcome::Output(Json::Null)
}

fn project(quota: &str, agents: &[&str]) -> String {
    let agents: Vec<_> = agents.iter().map(|it| format!("{{name: {it}, capabilities: [work], quotas: [q]}}")).collect();
    format!("quotas: [{{name: q, {quota}}}]\nagents: [{}]", agents.join(", "))
}

async fn all_end(cluster: &Cluster) -> bool {
    for _ in 0..300 {
        if cluster.cases().iter().all(|case| case.status().has_ended()) {
            return true;
        }
        pass("1s").await;
    }
    false
}

#[test]
fn quotas_hold_among_crashes_failures_and_cancellations_and_all_work_ends() {
    check_seeds(0..30, &["crash", "cancel"], |seed| virtual_time().block_on(run(seed)));
}

async fn run(seed: u64) -> Shared {
    let log = Log::default();
    let flaky =
        log.agent("400ms", |before| if before % 5 == 3 { Outcome::Failed("boom".into()) } else { done(before) });
    let mut cluster = Cluster::new(seed, 1 + seed as usize % 3, &[("ada", flaky.clone()), ("bo", flaky)]).await;
    let project = "
quotas: [{name: crm, rate: 5/4s, maxConcurrent: 2}, {name: each, maxConcurrent: 1, per: .customer}]
agents: [{name: ada, capabilities: [work], quotas: [crm, each]}, {name: bo, capabilities: [work], quotas: [each, crm]}]";
    cluster.apply(project, EACH).await;
    let mut ids = Vec::new();
    for _ in 0..8 {
        ids.push(cluster.start(json!({"items": ([0; 3].map(|_| json!({"customer": cluster.draw(4)})))})).await);
    }
    for id in ids {
        let index = cluster.draw(cluster.nodes.len());
        let (session, choice) = (cluster.nodes[index].session("default"), cluster.draw(6));
        match choice {
            0 | 1 => cluster.restart(index),
            2 => *cluster.nodes[index].connection.trouble.lock() = Trouble::Flaky,
            3 => cluster.journal.lock().count("cancel"),
            _ => {}
        }
        // A cancelled attempt is stopped only once its node has heard, so this is done where there is one node.
        let is_alone = cluster.nodes.len() == 1;
        cluster.nodes[index].spawn(async move {
            let Ok(session) = session.await else { return };
            if choice == 3 && is_alone {
                session.call(CancelCase { id, reason: None }).await.ok();
            } else if choice == 4 {
                session.call(SuspendCase { id }).await.ok();
            }
        });
        sleep(Duration::from_millis(cluster.draw(3000) as u64)).await;
    }
    cluster.nodes.iter().for_each(|node| *node.connection.trouble.lock() = Trouble::Latency);
    pass("10s").await;
    for case in cluster.cases().iter().filter(|case| case.status() == Status::Suspended) {
        cluster.call(ResumeCase { id: case.id.to_string(), wait: None }).await;
    }
    let of_one_customer = |customer: u32| log.most_at_once(|call| call.input["customer"] == customer.into());
    let faults = [
        (!all_end(&cluster).await, "a case has not ended"),
        // The nodes' clocks are up to 200 ms apart.
        (log.shortest_span_of(5) < length("3800ms"), "the rate was exceeded"),
        (log.most_at_once(|_| true) > 2, "there were too many calls at once"),
        ((0..4).any(|customer| of_one_customer(customer) > 1), "a customer had two calls at once"),
    ];
    for (_, fault) in faults.into_iter().filter(|(has_happened, _)| *has_happened) {
        cluster.journal.lock().violation(fault);
    }
    cluster.finish().await
}

#[test]
fn nine_tenths_of_a_rate_are_used_whether_calls_are_short_or_long() {
    for takes in ["10ms", "3s"] {
        virtual_time().block_on(async {
            let log = Log::default();
            let cluster = Cluster::new(0, 1, &[("ada", log.agent(takes, done))]).await;
            cluster.apply(&project("rate: 5/s", &["ada, maxConcurrent: 50"]), EACH).await;
            cluster.start(json!({"items": vec![0; 105]})).await;
            assert!(all_end(&cluster).await);
            let taken = log.calls()[100].began - log.calls()[0].began;
            assert!(log.shortest_span_of(5) >= length("1s") && taken <= length("22s"), "{taken:?}");
        });
    }
}

#[test]
fn one_value_s_tasks_keep_their_order_through_failures_and_hold_up_no_other_s() {
    virtual_time().block_on(async {
        let log = Log::default();
        let flaky = log.agent("1s", |before| if before == 0 { Outcome::Failed("boom".into()) } else { done(before) });
        let cluster = Cluster::new(0, 1, &[("ada", flaky)]).await;
        cluster.apply(&project("maxConcurrent: 1, per: .customer", &["ada, maxConcurrent: 2"]), EACH).await;
        let items: Vec<_> = (0..10_000).map(|n| json!({"customer": "large", "n": n})).collect();
        let large = cluster.start(json!({"items": items})).await;
        let small = cluster.start(json!({"items": [{"customer": "small"}]})).await;
        pass("10s").await;
        assert_eq!(cluster.case(&small).status(), Status::Completed);
        let order: Vec<_> = log.calls().iter().filter_map(|call| call.input["n"].as_f64()).take(4).collect();
        assert_eq!(order, [0.0, 0.0, 1.0, 2.0]);
        let waits = cluster.call(ExplainCase { id: large, brief: false }).await.why.summary.waiting_for;
        assert_eq!(waits.last().unwrap().detail, "room in the quota `q` of `large`, for `b`");
    });
}

#[test]
fn cases_take_turns_under_a_rate_and_a_higher_rate_holds_at_once() {
    virtual_time().block_on(async {
        let log = Log::default();
        let cluster = Cluster::new(0, 1, &[("ada", log.agent("10ms", done))]).await;
        cluster.apply(&project("rate: 1/10s", &["ada"]), EACH).await;
        let large = cluster.start(json!({"items": vec![0; 50]})).await;
        let small = cluster.start(json!({"items": [0]})).await;
        pass("25s").await;
        assert_eq!((cluster.case(&small).status(), log.calls().len()), (Status::Completed, 3));
        cluster.apply(&project("rate: 100/10s", &["ada"]), EACH).await;
        pass("2s").await;
        assert_eq!(cluster.case(&large).status(), Status::Completed);
    });
}

#[test]
fn a_busy_reply_rests_all_who_share_its_quota_on_every_node_and_after_a_restart() {
    virtual_time().block_on(async {
        let log = Log::default();
        let agent = log.agent("10ms", |before| {
            if before == 0 {
                Outcome::Busy(Busy { retry_after: Some(length("30s")), ..Busy::default() })
            } else {
                done(before)
            }
        });
        let mut cluster = Cluster::new(0, 2, &[("ada", agent.clone()), ("bo", agent)]).await;
        cluster.apply(&project("rate: 100/s", &["ada", "bo"]), ONE).await;
        cluster.start(json!({})).await;
        pass("1s").await;
        cluster.restart(0);
        pass("1s").await;
        for _ in 0..6 {
            cluster.start(json!({})).await;
        }
        assert!(all_end(&cluster).await);
        assert!(log.calls()[1].began - log.calls()[0].began > length("29s"));
    });
}

#[test]
fn an_agent_s_own_limit_holds_across_nodes_as_they_come_and_go() {
    let run = async |seed| {
        let (log, most) = (Log::default(), 1 + seed as usize % 5);
        let mut cluster = Cluster::new(seed, 3, &[("ada", log.agent("1s", done))]).await;
        cluster.apply(&format!("agents: [{{name: ada, capabilities: [work], maxConcurrent: {most}}}]"), ONE).await;
        for _ in 0..3 {
            for _ in 0..8 {
                cluster.start(json!({})).await;
            }
            pass("1500ms").await;
            cluster.restart(cluster.draw(3));
            pass("200ms").await;
        }
        if !all_end(&cluster).await || log.most_at_once(|_| true) != most {
            cluster.journal.lock().violation(format_args!("{} of {most} at once", log.most_at_once(|_| true)));
        }
        cluster.finish().await
    };
    check_seeds(0..15, &["crash"], |seed| virtual_time().block_on(run(seed)));
}

#[test]
fn a_task_whose_agent_has_more_quotas_than_the_others_is_dispatched() {
    virtual_time().block_on(async {
        let agent = Log::default().agent("10ms", done);
        let cluster = Cluster::new(0, 1, &[("ada", agent.clone()), ("bo", agent)]).await;
        let project = "
quotas: [{name: a, maxConcurrent: 1, per: .customer}, {name: b, maxConcurrent: 1, per: .customer}]
agents: [{name: ada, capabilities: [work], quotas: [a, b]}, {name: bo, capabilities: [work], quotas: [b]}]";
        cluster.apply(project, &ONE.replace("name: b,", "name: b, agents: [ada, bo],")).await;
        let id = cluster.start(json!({})).await;
        pass("2s").await;
        assert_eq!(cluster.case(&id).status(), Status::Completed);
    });
}

#[test]
fn a_case_that_is_suspended_or_over_its_cost_cap_keeps_no_other_waiting() {
    virtual_time().block_on(async {
        let flaky = Log::default()
            .agent("1s", |before| if before == 0 { Outcome::Failed("boom".into()) } else { done(before) });
        let cluster = Cluster::new(0, 1, &[("ada", flaky)]).await;
        cluster.apply(&project("maxConcurrent: 1, per: .customer", &["ada"]), ONE).await;
        let is_free = async || {
            let other = cluster.start(json!({})).await;
            pass("5s").await;
            cluster.case(&other).status() == Status::Completed
        };

        let id = cluster.start(json!({})).await;
        pass("500ms").await;
        cluster.call(SuspendCase { id }).await;
        assert!(is_free().await);

        cluster.call(SetCostCap { id: "spent".into(), max_cost: Some(0.0), ..SetCostCap::default() }).await;
        let capped = StartCase { name: "main".into(), cost_cap: Some("spent".into()), ..StartCase::default() };
        let id = cluster.call(capped).await.case.summary.id;
        assert!(is_free().await);
        assert_eq!(cluster.case(&id).status(), Status::Waiting);
    });
}

//! What the store is asked follows what happens, and not how much there is.

use casehive_api::{GetCase, ReadFeed};
use casehive_spec::Interval;
use serde_json::json;

use super::fleet::{Fleet, IDLE, start};

/// `queries_with` gives what the same work costs beside so many of something.
#[track_caller]
fn assert_flat(few: usize, queries_with: impl Fn(usize) -> u64) {
    let (small, large) = (queries_with(few), queries_with(10 * few));
    assert!(large * 2 <= small * 3, "{small} queries, and with ten times as many {large}");
}

#[test]
fn a_case_costs_the_same_among_many_revisions() {
    assert_flat(4, |revisions| {
        Fleet::run(1, async |fleet| {
            let mut cases = Vec::new();
            for number in 0..revisions {
                let session =
                    fleet.apply("default", &format!("spec: {{bindings: [], doneWhen: .n == {number}}}")).await;
                cases.push((start(&session, "main", json!({})).await, session));
            }
            let before = fleet.queries();
            for (id, session) in cases.iter().cycle().take(200) {
                session.call(GetCase { id: id.to_string(), wait: None }).await.unwrap();
            }
            fleet.queries() - before
        })
    });
}

#[test]
fn idle_readers_of_one_tenant_add_nothing_to_anothers_cases_and_hear_of_their_own() {
    assert_flat(5, |readers| {
        Fleet::run(3, async |fleet| {
            let busy = fleet.apply("busy", IDLE).await;
            fleet.apply("quiet", IDLE).await;
            let quiet = fleet.nodes[1].session("quiet").await.unwrap();
            let read = |_| {
                let quiet = quiet.clone();
                tokio::spawn(async move {
                    quiet.call(ReadFeed { wait: Some(Interval::seconds(60)), ..ReadFeed::default() }).await
                })
            };
            let readers: Vec<_> = (0..readers).map(read).collect();
            fleet.pass(1).await;
            let before = fleet.queries();
            for _ in 0..50 {
                start(&busy, "main", json!({})).await;
            }
            let queries = fleet.queries() - before;

            start(&fleet.nodes[0].session("quiet").await.unwrap(), "main", json!({})).await;
            for reader in readers {
                assert_eq!(reader.await.unwrap().unwrap().items[0].event.kind, "CASE_STARTED");
            }
            queries
        })
    });
}

#[test]
fn idle_tenants_cost_several_nodes_nothing_between_their_periodic_jobs() {
    assert_flat(3, |tenants| {
        Fleet::run(3, async |fleet| {
            for tenant in 0..tenants {
                start(&fleet.apply(&format!("t{tenant}"), IDLE).await, "main", json!({})).await;
            }
            fleet.pass(6).await;
            let before = fleet.queries();
            fleet.pass(5).await;
            fleet.queries() - before
        })
    });
}

//! What the store is asked follows what happens, and not how much there is.

use casehive_api::GetCase;
use serde_json::json;

use super::fleet::{Fleet, start};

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

//! The last defence.

use std::time::Duration;

use casehive_api::{CancelCase, GetCase};
use casehive_core::case::Status;
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{Fleet, start};

const DEFINITIONS: &str = "
spec:
  bindings:
    - {name: first, worker: {capability: work, output: '{first: 1}'}}
    - {name: second, when: .first and .lethal, worker: {capability: poison}}
  doneWhen: .first and (.lethal | not)";

#[test]
fn a_case_that_kills_whichever_process_decides_it_is_suspended_and_the_others_finish() {
    for nodes in [1, 3] {
        Fleet::run(nodes, async |fleet| {
            let session = fleet.apply("default", DEFINITIONS).await;
            let lethal = start(&session, "main", json!({"lethal": true})).await;
            let mut others = Vec::new();
            for _ in 0..20 {
                others.push(start(&session, "main", json!({})).await);
            }

            assert_eq!(fleet.pass(120).await, 4, "the first death is not under watch");
            assert!(others.iter().all(|id| fleet.status(id) == Status::Completed));
            let session = fleet.nodes[0].session("default").await.unwrap();
            let case = session.call(GetCase { id: lethal.to_string(), wait: None }).await.unwrap().summary;
            assert_eq!(case.status, Status::Suspended);
            assert!(case.reason.unwrap().starts_with("casehive died 3 times while deciding this case"));

            session.call(CancelCase { id: lethal.to_string(), reason: None }).await.unwrap();
            assert_eq!((fleet.pass(20).await, fleet.status(&lethal)), (0, Status::Cancelled));
        });
    }
}

#[test]
fn a_case_that_is_only_in_flight_at_many_deaths_goes_on() {
    Fleet::run(1, async |fleet| {
        let id = start(&fleet.apply("default", DEFINITIONS).await, "main", json!({})).await;
        for _ in 0..6 {
            sleep(Duration::from_millis(500)).await;
            fleet.nodes[0].process.kill();
            fleet.pass(1).await;
            assert_eq!(fleet.status(&id), Status::Running);
        }
        fleet.pass(2).await;
        assert_eq!(fleet.status(&id), Status::Completed);
    });
}

//! Long work never holds a thread that serves requests.

use casehive_core::case::Status;
use serde_json::json;

use super::fleet::{Fleet, start};

/// A few milliseconds.
const IN_PLACE_MAX: u64 = 100_000;

#[test]
fn a_long_expression_runs_on_another_thread_wherever_it_stands() {
    let long = "[range(200000)] | length";
    let bindings = [
        format!("when: '{long} > 0', signal: {{n: 200000}}"),
        format!("worker: {{capability: work, input: '{{n: ({long})}}'}}"),
        format!("worker: {{capability: work, output: '{{n: ({long})}}'}}"),
        "worker: {capability: count, input: '{n: 200000}'}, outcomePolicy: {maxRerouteAttempts: 1}".to_owned(),
    ];
    for binding in bindings {
        Fleet::run(1, async |fleet| {
            let definition = format!("spec: {{bindings: [{{name: b, {binding}}}], doneWhen: .n == 200000}}");
            let id = start(&fleet.apply("default", &definition).await, "main", json!({})).await;
            fleet.pass(2).await;
            assert_eq!(fleet.status(&id), if binding.contains("count") { Status::Faulted } else { Status::Completed });
            let longest = fleet.nodes[0].process.longest_poll();
            assert!(longest < IN_PLACE_MAX, "{binding}: {longest}");
        });
    }
}

use casehive_core::case::{Command, Event, Status};
use casehive_spec::Outcome;
use serde_json::json;

use super::world::{Behaviour, World, echoes};

/// A child that takes `.n` seconds, or fails if that is zero.
const CHILD: &str = "
---
name: child
spec:
  bindings: [{name: work, worker: {capability: work, input: .n, output: '{done: .}'}, outcomePolicy: {onFailure: FAULT}}]
  doneWhen: .done != null";

fn worker() -> Vec<(&'static str, Behaviour)> {
    let work: Behaviour = Box::new(|work| match work.input.as_f64().unwrap() as u64 {
        0 => (1, Outcome::Failed("zero".into()).into()),
        n => (n, Outcome::Output(n.into()).into()),
    });
    vec![("ada: work", work)]
}

fn statuses(world: &World) -> Vec<Status> {
    world.view().children.iter().map(|id| world.view_of(id).summary.status).collect()
}

fn two_of_three(terms: &str) -> World {
    let binding = |name: &str| {
        format!(
            "{{name: {name}, subCase: {{name: child, inputMapping: '{{n: .{name}}}', outputMapping: '{{{name}Done: .done}}', groupId: g, requiredCount: 2, {terms}}}}}"
        )
    };
    World::new(&format!("spec: {{bindings: [{}]}}{CHILD}", ["a", "b", "c"].map(binding).join(", ")), worker())
}

#[test]
fn a_sub_case_s_mapping_gets_its_last_context_only_if_it_completed() {
    let parent =
        "spec: {bindings: [{name: b, subCase: {name: child, outputMapping: '{got: .done}'}}], doneWhen: .got == 3}";
    let mut world = World::new(&format!("{parent}{CHILD}"), worker());
    world.run(json!({"n": 3})).assert_story("3s completed");
    assert_eq!(world.view().agents[0].completed, 1);
    world.run(json!({"n": 0})).assert_faulted("(child) is FAULTED: binding `work` is set to fault: ada failed: zero");
    assert!(world.context()["got"].is_null());
}

#[test]
fn a_parent_is_waiting_when_its_child_is_and_ending_it_ends_the_child() {
    let definitions = "spec: {bindings: [{name: b, subCase: {name: child}}]}\n---\nname: child\nspec: {bindings: [{name: ask, humanTask: {}}]}";
    let mut world = World::new(definitions, vec![]);
    world.run(json!({})).assert_waits_for("the sub-case");
    assert_eq!(statuses(world.tell(Command::Suspend).unwrap()), [Status::Suspended]);
    assert_eq!(statuses(world.tell(Command::Resume).unwrap()), [Status::Waiting]);
    assert_eq!(statuses(world.tell(Command::Cancel { reason: "enough".into() }).unwrap()), [Status::Cancelled]);
}

#[test]
fn a_child_that_is_not_awaited_outlives_its_parent() {
    let parent = "spec: {bindings: [{name: b, contextWrite: {sent: true}, subCase: {name: child, waitForCompletion: false}}, {name: c, when: .sent, capability: quick}], doneWhen: .quick}";
    let mut agents = worker();
    agents.push(("bo: quick", super::world::answers(json!({"quick": true}))));
    let mut world = World::new(&format!("{parent}{CHILD}"), agents);
    world.run(json!({"n": 9})).assert_story("0s c → bo\n1s completed");
    assert_eq!(statuses(&world), [Status::Completed]);
}

#[test]
fn two_of_three_keeps_or_cancels_the_third() {
    let mut world = two_of_three("");
    assert_eq!(world.run(json!({"a": 1, "b": 2, "c": 3})).context()["cDone"], 3);
    let mut world = two_of_three("onThresholdReached: CANCEL");
    world.run(json!({"a": 1, "b": 2, "c": 3})).assert_story("2s c cancelled");
    assert_eq!(statuses(&world), [Status::Completed, Status::Completed, Status::Cancelled]);
}

#[test]
fn a_group_bears_failures_until_its_count_is_out_of_reach() {
    let mut world = two_of_three("");
    assert_eq!(world.run(json!({"a": 0, "b": 2, "c": 3})).status(), Status::Waiting);
    world.run(json!({"a": 0, "b": 0, "c": 3})).assert_faulted("the group `g` cannot reach 2 of 3");
    assert_eq!(statuses(&world), [Status::Faulted, Status::Faulted, Status::Cancelled]);
    assert_eq!(world.context()["_diagnostics"]["g"]["status"], "REROUTES_EXHAUSTED");
}

#[test]
fn for_each_starts_a_child_for_each_item() {
    let parent = "spec: {bindings: [{name: b, forEach: .all, subCase: {name: child, inputMapping: '{n: $item}', outputMapping: '{got: map(.done)}'}}]}";
    assert_eq!(
        World::new(&format!("{parent}{CHILD}"), worker()).run(json!({"all": [3, 1]})).context()["got"],
        json!([3, 1])
    );
}

#[test]
fn recursion_stops_at_its_depth() {
    let recursive = |terms: &str| {
        World::new(&format!("spec: {{bindings: [{{name: b, subCase: {{name: main, {terms}}}}}]}}"), vec![])
    };
    for (terms, cases, reason) in
        [("maxRecursionDepth: 2", 3, "maxRecursionDepth of 2"), ("", 21, "limits.subCaseDepth")]
    {
        let mut world = recursive(terms);
        world.run(json!({})).assert_faulted(reason);
        assert_eq!(world.cases(), cases);
    }
}

#[test]
fn children_side_by_side_cannot_spend_more_than_the_root_s_budget() {
    let definitions = "
spec:
  budget: {tasks: 20}
  bindings: [{name: b, forEach: '[1, 2, 3]', subCase: {name: child}}]
---
name: child
spec: {bindings: [{name: loop, repeat: true, worker: {capability: c, output: '{n: $firing}'}}]}";
    let mut world = World::new(definitions, vec![("ada: c", echoes())]);
    world.run(json!({})).assert_faulted("out of budget: 20 of 20 tasks");
    assert_eq!(world.count(|event| matches!(event, Event::BudgetDrawn { tasks: 1, .. })), 17);
    // The last two are granted in the turn that ends the root, so each child hears of both at once.
    assert_eq!(world.calls().len(), 15);
    assert!(statuses(&world).iter().all(|status| status.has_ended()));
}

use casehive_core::case::{Command, Event, Status};
use casehive_expr::Json;
use casehive_spec::Outcome;
use serde_json::json;

use super::world::{World, after, answers, echoes, fails};

#[test]
fn bindings_follow_the_context_until_the_goal_holds() {
    let definition = "
spec:
  capabilities:
    - {name: draft, inputProjection: '{topic}', outputProjection: '{draft: .topic}'}
    - {name: check, outputProjection: '{checked: .ok}'}
  bindings:
    - {name: check, when: '.draft != null', capability: check}
    - {name: draft, on: {contextChange: '.topic != null'}, when: '.topic != \"\"', capability: draft}
  goals: [{name: done, condition: .checked}]
  completion: {success: {allOf: [done]}}";
    let mut world = World::new(definition, vec![("ada: draft", echoes()), ("bo: check", answers(json!({"ok": true})))]);
    world.run(json!({"other": 1})).assert_waits_for("a signal that writes .topic");
    assert_eq!(world.why().bindings[0].lacks, [".draft"]);
    world.signal("topic", json!("bees")).assert_story("0s draft → ada\n1s check → bo\n2s completed");
    assert_eq!(world.context(), json!({"other": 1, "topic": "bees", "draft": "bees", "checked": true}));
}

#[test]
fn only_true_holds_and_a_failing_condition_is_recorded_once() {
    let definition = "
spec:
  bindings:
    - {name: truthy, when: .n, signal: {a: 1}}
    - {name: broken, when: '.n.x == 1', signal: {b: 1}}
    - {name: runaway, when: 'def f: 1 + f; f', signal: {c: 1}}
    - {name: sound, when: '.n == 2', signal: {d: 1}}";
    let mut world = World::new(definition, vec![]);
    world.run(json!({"n": 1})).signal("n", json!(2));
    assert_eq!(world.context(), json!({"n": 2, "d": 1}));
    assert_eq!(world.count(|event| matches!(event, Event::ConditionFailed { .. })), 2);
    let reports = world.why().bindings;
    assert!(reports[0].because.contains("only true holds"));
    assert!(reports[1].error.as_ref().unwrap().contains("cannot index number"));
    assert!(reports[2].error.as_ref().unwrap().contains("limits.expressionStack"));
}

#[test]
fn a_failing_input_projection_fails_the_task_and_calls_nobody() {
    let definition = "spec: {bindings: [{name: b, capability: c, inputProjectionOverride: .n.x}]}";
    let mut world = World::new(definition, vec![("ada: c", echoes())]);
    world.run(json!({"n": 1})).assert_faulted("the input projection failed");
    assert!(world.calls().is_empty());
}

#[test]
fn a_repeating_binding_counts_and_appends_until_its_max() {
    let definition = "
spec:
  capabilities:
    - {name: c, inputProjection: '.log | length', outputProjection: '{log: ($context.log + [[$firing, $input]])}'}
  bindings: [{name: loop, capability: c, repeat: {max: 3}}]";
    let mut world = World::new(definition, vec![("ada: c", echoes())]);
    assert_eq!(world.run(json!({})).context(), json!({"log": [[1, 0], [2, 1], [3, 2]]}));
}

#[test]
fn a_repeating_binding_rests_while_the_context_is_unchanged() {
    let mut world = World::new(
        "spec: {bindings: [{name: b, capability: c, repeat: true}]}",
        vec![("ada: c", answers(json!({"x": 1})))],
    );
    world.run(json!({})).assert_story("0s b → ada\n1s b → ada");
    world.signal("x", json!(1)).assert_story("");
    world.signal("y", json!(1)).assert_story("2s b → ada");
}

#[test]
fn a_loop_without_end_runs_out_of_budget() {
    let mut world = World::new("spec: {bindings: [{name: spin, repeat: true, signal: {n: '${ .n + 1 }'}}]}", vec![]);
    world.run(json!({})).assert_faulted("out of budget: 1000 of 1000 tasks are used and `spin` needs 1 more");
}

#[test]
fn a_cost_budget_is_checked_before_each_dispatch() {
    let definition = "
spec:
  budget: {cost: 0.3}
  bindings: [{name: b, repeat: true, worker: {capability: c, output: '{n: $firing}'}}]";
    let costly = Box::new(|_: &_| {
        (
            1,
            casehive_spec::Reply {
                usage: casehive_spec::Usage { cost: 0.1, ..Default::default() },
                ..Outcome::Output(Json::Null).into()
            },
        )
    });
    let mut world = World::new(definition, vec![("ada: c", costly)]);
    world.run(json!({})).assert_faulted("the cost is 0.3 and `budget.cost` is 0.3");
    assert_eq!((world.calls().len(), world.view().summary.usage.cost), (3, 0.3));
}

const EACH: &str = "
spec:
  capabilities: [{name: c, inputProjection: $item, outputProjection: '{results: .}'}]
  bindings: [{name: each, forEach: .items, capability: c, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: '.results != null'";

fn slow_for_large_and_fails_on_zero() -> super::world::Behaviour {
    Box::new(|work| match work.input.as_f64().unwrap() {
        0.0 => (2, Outcome::Failed("zero".into()).into()),
        n => (n as u64, Outcome::Output((n * 10.0).into()).into()),
    })
}

#[test]
fn for_each_gives_the_outputs_in_the_order_of_the_items() {
    let mut world = World::new(EACH, vec![("ada: c", slow_for_large_and_fails_on_zero())]);
    assert_eq!(world.run(json!({"items": [3, 1, 2]})).context()["results"], json!([30, 10, 20]));
    assert_eq!(world.run(json!({"items": []})).context()["results"], json!([]));
    world.run(json!({"items": 7})).assert_faulted("`forEach` must give a list, not 7");
    world.run(json!({"items": vec![1; 10_001]})).assert_faulted("10001 items; the limit is 10000");
    assert_eq!(
        world.run(json!({"items": vec![1; 1001]})).status(),
        Status::Completed,
        "items are outside the default budget"
    );
}

#[test]
fn a_failed_item_ends_the_firing_unless_it_is_skipped() {
    let mut world = World::new(EACH, vec![("ada: c", slow_for_large_and_fails_on_zero())]);
    world.run(json!({"items": [1, 0]})).assert_faulted("item 1: ada failed: zero");
    let mut world = World::new(
        &EACH.replace("forEach", "onItemExhausted: skip, forEach"),
        vec![("ada: c", slow_for_large_and_fails_on_zero())],
    );
    assert_eq!(world.run(json!({"items": [1, 0, 3]})).context()["results"], json!([10, null, 30]));
}

#[test]
fn a_retry_keeps_the_items_that_were_done() {
    let mut world = World::new(EACH, vec![("ada: c", slow_for_large_and_fails_on_zero())]);
    world.run(json!({"items": [1, 0]}));
    world.apply(EACH, vec![("ada: c", answers(json!("mended")))]);
    world.id = world.tell(Command::Retry(Default::default())).unwrap().view().summary.retried_as.unwrap();
    assert_eq!(world.context(), json!({"items": [1, 0], "results": [10, "mended"]}));
    assert_eq!((world.status(), world.calls().len()), (Status::Completed, 3));
    assert!(world.tell(Command::Retry(Default::default())).is_err());
}

#[test]
fn a_retry_redoes_a_binding_whose_own_write_turned_its_condition_off() {
    let definition = "
spec:
  bindings:
    - {name: first, capability: a}
    - {name: second, when: '.a and .started == null', contextWrite: {started: true}, capability: b}
  doneWhen: .b";
    let mut world = World::new(definition, vec![("ada: a", answers(json!({"a": true}))), ("bo: b", fails())]);
    world.run(json!({})).assert_faulted("`second`");
    world.apply(definition, vec![("ada: a", fails()), ("bo: b", answers(json!({"b": true})))]);
    world.id = world.tell(Command::Retry(Default::default())).unwrap().view().summary.retried_as.unwrap();
    assert_eq!(world.context(), json!({"a": true, "started": true, "b": true}));
}

#[test]
fn two_writers_of_one_key_are_merged_by_the_later_one_s_strategy() {
    let run = |strategy: &str| {
        let definition = format!(
            "spec: {{bindings: [{{name: one, capability: a}}, {{name: two, capability: b, conflictResolverStrategy: {strategy}}}]}}"
        );
        let second = after(2, |_| Outcome::Output(json!({"k": {"b": 2}}).into()));
        let mut world = World::new(&definition, vec![("ada: a", answers(json!({"k": {"a": 1}}))), ("bo: b", second)]);
        world.run(json!({}));
        world
    };
    assert_eq!(run("LAST_WRITER_WINS").context(), json!({"k": {"b": 2}}));
    assert_eq!(run("first_writer_wins").context(), json!({"k": {"a": 1}}));
    assert_eq!(run("DEEP_MERGE").context(), json!({"k": {"a": 1, "b": 2}}));
    run("FAIL").assert_faulted("conflict on `k`: binding `one` and binding `two`");
}

#[test]
fn goals_stay_reached_and_kinds_are_tried_in_file_order() {
    let definition = "
spec:
  goals: [{name: a, when: .a}, {name: b, when: .b}, {name: c, when: .c}, {name: bad, when: .bad}]
  completion:
    declined: {status: COMPLETED, allOf: [c, bad]}
    failure: {anyOf: [bad]}
    success: {allOf: [a, {anyOf: [b, c]}]}";
    let mut world = World::new(definition, vec![]);
    assert_eq!(
        world.run(json!({"a": true})).signal("a", json!(false)).signal("c", json!(true)).status(),
        Status::Completed
    );
    world.run(json!({"a": true, "b": true, "bad": true})).assert_faulted("failure: reached `bad`");
    let declined = world.run(json!({"c": true, "bad": true})).view().summary;
    assert_eq!((declined.status, declined.outcome), (Status::Completed, Some("declined".into())));
}

#[test]
fn a_case_can_be_held_to_one_binding_or_one_attempt_at_a_time() {
    for setting in ["planningStrategy: SEQUENTIAL", "maxConcurrentDispatches: 1"] {
        let definition =
            format!("spec: {{{setting}, bindings: [{{name: z, capability: c}}, {{name: a, capability: c}}]}}");
        World::new(&definition, vec![("ada: c", echoes())]).run(json!({})).assert_story("0s z → ada\n1s a → ada");
    }
}

#[test]
fn a_suspended_case_records_what_was_in_flight_and_starts_nothing() {
    let definition = "spec: {bindings: [{name: one, capability: c}, {name: two, when: .x, capability: c}]}";
    let mut world = World::new(definition, vec![("ada: c", answers(json!({"x": true})))]);
    let start = world.start_command(json!({}), false);
    world.send(start).unwrap();
    world.tell(Command::Suspend).unwrap().pass("1m").assert_story("0s one → ada");
    assert_eq!(world.status(), Status::Suspended);
    world.tell(Command::Resume).unwrap().assert_story("61s two → ada");
}

#[test]
fn a_case_keeps_its_definition_and_takes_the_new_revision_s_agents() {
    let mut world = World::new("spec: {bindings: [{name: old, capability: c}], doneWhen: .done}", vec![]);
    world.run(json!({})).assert_waits_for("an agent that offers `c`; none does");
    world.apply("spec: {bindings: [{name: new, capability: d}]}", vec![("ada: c", answers(json!({"done": true})))]);
    world.pass("1s").assert_story("0s old → ada\n1s completed");
}

#[test]
fn a_context_cannot_grow_past_its_limits() {
    let mut world = World::new("spec: {bindings: [{name: nest, repeat: true, signal: {a: '${ [.a] }'}}]}", vec![]);
    world.run(json!({})).assert_faulted("nested 129 deep; the limit is 128");
    let mut world = World::new("spec: {bindings: [{name: grow, signal: {a: '${ \"x\" * 40000000 }'}}]}", vec![]);
    world.run(json!({})).assert_faulted("the limit is 32 MiB (limits.context)");
}

#[test]
fn agents_that_only_compute_share_a_commit_until_they_have_done_much() {
    let definition = "
spec:
  bindings: [{name: b, forEach: '[range(.tasks)]', worker: {capability: sum, input: .terms, output: '{sums: .}'}}]
  doneWhen: .sums != null";
    let sum = "adder: sum; do: [{add: {set: '${ [range(.)] | add }'}}]";
    let mut world = World::new(definition, vec![(sum, fails())]);
    let mut commits = |tasks: usize, terms: usize| {
        world.run(json!({"tasks": tasks, "terms": terms}));
        assert_eq!(world.context()["sums"], json!(vec![terms * (terms - 1) / 2; tasks]));
        world.commits()
    };
    assert_eq!(commits(3, 2), 1);
    assert!(commits(100, 2) > 1);
    assert!(commits(3, 30_000) > 1);
}

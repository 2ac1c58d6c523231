//! Ten times as much of anything costs at most twice as much for each.

use casehive_core::case::{Command, Event, Status};
use casehive_expr::meter::TICKS_A_STEP;
use casehive_spec::Outcome;
use serde_json::json;

use super::world::{Cost, World, after, answers, echoes};

/// `cost_of` gives what so many cost in all.
#[track_caller]
fn assert_linear(few: usize, cost_of: impl Fn(usize) -> Cost) {
    let (small, large) = (cost_of(few), cost_of(10 * few));
    let measures = |cost: Cost| [cost.steps, cost.bytes, cost.routings];
    assert!(
        measures(small).iter().zip(measures(large)).all(|(small, large)| large <= 20 * small),
        "{small:?} {large:?}"
    );
}

#[test]
fn a_loop_that_appends_stores_only_what_is_new() {
    assert_linear(100, |count| {
        let definition = format!(
            "spec:
               budget: {{tasks: 2000}}
               bindings: [{{name: b, repeat: true, worker: {{capability: c, input: '{{}}', output: '{{said: ($context.said + [. + {{n: $firing}}])}}'}}}}]
               doneWhen: .said | length == {count}"
        );
        let mut world = World::new(&definition, vec![("ada: c", answers(json!({"text": "x".repeat(200)})))]);
        let cost = world.cost_of(|world| _ = world.run(json!({"said": []})));
        assert_eq!(world.context()["said"][count - 1]["n"], count);
        assert!(cost.bytes < 5000 * count, "{cost:?}");
        cost
    });
}

#[test]
fn a_large_context_is_stored_once_for_all_the_questions_and_sub_cases_that_get_it() {
    let definitions = "
spec:
  bindings:
    - {name: ask, forEach: '[range(20)]', humanTask: {}}
    - {name: start, forEach: '[range(20)]', subCase: {name: child, outputMapping: '{sizes: map(.text | length)}'}}
---
{name: child, spec: {bindings: [], doneWhen: 'true'}}";
    let text: String = (0..100_000).map(|number| number.to_string()).collect();
    let mut world = World::new(definitions, vec![]);
    let cost = world.cost_of(|world| _ = world.run(json!({"text": text})));
    assert_eq!((world.status(), &world.context()["sizes"][19]), (Status::Waiting, &json!(text.len())));
    assert!(cost.bytes < 2 * text.len(), "{cost:?}");
}

#[test]
fn items_that_wait_are_not_routed_again_at_every_reply() {
    assert_linear(100, |count| {
        let definition = format!(
            "spec: {{bindings: [{{name: b, forEach: '[range({count})]', domain: '$item | tostring', worker: {{capability: c, input: $item, output: '{{n: length}}'}}}}]}}"
        );
        let mut world = World::new(&definition, vec![("ada: c; maxConcurrent: 4", answers(json!(1)))]);
        let cost = world.cost_of(|world| _ = world.run(json!({})));
        assert_eq!(world.context()["n"], count);
        cost
    });
}

#[test]
fn an_item_does_not_wait_behind_those_of_another_domain() {
    let definition = "spec: {bindings: [{name: b, forEach: '[range(100)]', domain: 'if $item < 99 then \"law\" else \"tax\" end', capability: c}]}";
    let agents = vec![("ada: {name: c, excludedDomains: [law]}", answers(json!({})))];
    World::new(definition, agents).run(json!({})).assert_story("0s b[99] → ada");
}

#[test]
fn a_wide_for_each_opens_a_window_at_a_time() {
    for target in ["humanTask: {}", "subCase: {name: child}"] {
        let parent = format!("spec: {{bindings: [{{name: b, forEach: '[range(600)]', {target}}}]}}");
        let mut world = World::new(&format!("{parent}\n---\n{{name: child, spec: {{bindings: []}}}}"), vec![]);
        assert_eq!(world.run(json!({})).status(), Status::Waiting);
        let opened = world.count(|event| matches!(event, Event::HumanTaskOpened { .. } | Event::SubCaseStarted { .. }));
        assert_eq!(opened, 600);
        assert!(world.largest_commit() < 500, "{}", world.largest_commit());
    }
}

#[test]
fn a_case_whose_every_item_runs_away_can_be_cancelled_between_two_of_them() {
    let input = "until(. == 1; 2)";
    let definition = format!(
        "spec: {{bindings: [{{name: b, forEach: '[range(50)]', onItemExhausted: SKIP, worker: {{capability: c, input: '{input}'}}}}]}}"
    );
    let mut world = World::new(&definition, vec![("ada: c", answers(json!({})))]);
    let start = world.start_command(json!({}), false);
    world.send(start).unwrap();
    world.send(Command::Cancel { reason: "enough".into() }).unwrap();
    assert!((1..10).contains(&world.count(|event| matches!(event, Event::ItemSkipped { .. }))));
}

#[test]
fn a_large_text_that_a_case_holds_is_hashed_once_however_many_snapshots_have_it() {
    let definition = "spec: {bindings: [{name: b, forEach: '[range(400)]', worker: {capability: c, input: $item, output: '{n: length}'}}]}";
    let ada = after(1, |work| Outcome::Output(format!("{:>100}", work.input.to_string()).repeat(1000).into()));
    let mut world = World::new(definition, vec![("ada: c; maxConcurrent: 4", ada)]);
    let cost = world.cost_of(|world| _ = world.run(json!({})));
    let once = 400 * 100_000 / TICKS_A_STEP as usize;
    assert!(cost.steps < once * 3 / 2, "{cost:?} against {once}");
}

fn hundred_items(output: &str) -> String {
    format!(
        "spec: {{bindings: [{{name: b, forEach: '[range(100)]', worker: {{capability: c, input: ., output: '{output}'}}}}]}}"
    )
}

#[test]
fn a_for_each_stops_as_soon_as_its_results_are_too_large_and_a_retry_keeps_them() {
    let ada = || vec![("ada: c; maxConcurrent: 1", answers(json!("x".repeat(1000))))];
    for (output, limits, limit) in
        [("{all: .}", "context: 10000", "limits.context"), ("{n: length}", "results: 10000", "limits.results")]
    {
        let mut world = World::new(&hundred_items(output), ada());
        world.limits = limits;
        world.apply(&hundred_items(output), ada());
        world.run(json!({})).assert_faulted(limit);
        assert_eq!(world.calls().len(), 10);

        world.limits = "";
        world.apply(&hundred_items(output), ada());
        let retry = world.tell(Command::Retry(Default::default())).unwrap().view().summary.retried_as.unwrap();
        assert_eq!((world.view_of(&retry).summary.status, world.calls().len()), (Status::Waiting, 100));
    }
}

#[test]
fn what_results_give_back_of_the_context_does_not_count_against_them() {
    let definition = hundred_items("{n: length}");
    let mut world = World::new(&definition, vec![("ada: c", echoes())]);
    world.limits = "results: 10000, context: 10000";
    world.apply(&definition, vec![("ada: c", echoes())]);
    assert_eq!(world.run(json!({"text": "x".repeat(1000)})).context()["n"], 100);
}

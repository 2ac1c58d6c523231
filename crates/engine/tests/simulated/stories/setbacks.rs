use casehive_core::Refusal;
use casehive_core::case::{Command, Status};
use casehive_spec::{Busy, Outcome};
use serde_json::json;

use super::world::{Behaviour, World, after, answers, declines, fails, hangs};

const REVIEW: &str = "
spec:
  bindings:
    - {name: review, capability: review}
  doneWhen: .ok";

fn approves() -> Behaviour {
    answers(json!({"ok": true}))
}

fn review_with(settings: &str) -> String {
    REVIEW.replace("capability: review", &format!("capability: review, {settings}"))
}

#[test]
fn a_task_moves_on_when_its_agent_hangs_and_keeps_its_key() {
    let mut world = World::new(REVIEW, vec![("ada: review", hangs()), ("bo: review", approves())]);
    world.run(json!({})).assert_story(
        "0s review → ada
         60s ada expired
         60s review → bo
         61s completed",
    );
    assert_eq!(world.calls()[0], world.calls()[1]);
    let history = json!([{"agent": "ada", "attempt": 1, "outcome": "expired", "reason": "no reply"}]);
    assert_eq!(
        world.context()["_diagnostics"],
        json!({"review": {"status": "COMPLETED", "attempts": 2, "history": history}})
    );
}

#[test]
fn a_task_returns_to_an_agent_that_failed_only_after_a_back_off_and_with_a_new_key() {
    let mut world = World::new(REVIEW, vec![("ada: review", fails())]);
    world.run(json!({})).assert_story(
        "0s review → ada
         1s ada failed
         2s review → ada
         3s ada failed
         5s review → ada
         6s ada failed
         6s review exhausted
         6s faulted",
    );
    world.assert_faulted("binding `review` is exhausted: ada failed: boom");
    assert_ne!(world.calls()[0], world.calls()[1]);
}

#[test]
fn an_agent_that_declined_is_not_asked_again() {
    let mut world =
        World::new(REVIEW, vec![("ada: review; retries: {maxAttempts: 3}", declines()), ("bo: review", declines())]);
    world.run(json!({})).assert_faulted("ada declined: not mine; bo declined: not mine");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn an_agent_s_own_retries_come_before_a_reroute() {
    let ada = "ada: review; executionPolicy: {retries: {maxAttempts: 2, delayMs: 5000}}";
    World::new(REVIEW, vec![(ada, fails()), ("bo: review", approves())]).run(json!({})).assert_story(
        "0s review → ada
         1s ada failed
         6s review → ada
         7s ada failed
         7s review → bo
         8s completed",
    );
}

#[test]
fn a_binding_may_name_its_agents_in_order() {
    let agents = vec![("ada: review", approves()), ("bo: review", approves()), ("cy: review", fails())];
    World::new(&review_with("agents: [cy, bo]"), agents)
        .run(json!({}))
        .assert_story("0s review → cy\n1s cy failed\n1s review → bo\n2s completed");
}

#[test]
fn a_policy_of_fault_ends_the_case_at_once() {
    let mut world = World::new(
        &review_with("outcomePolicy: {onDecline: fault}"),
        vec![("ada: review", declines()), ("bo: review", approves())],
    );
    world.run(json!({})).assert_faulted("binding `review` is set to fault: ada declined");
}

#[test]
fn being_busy_costs_no_attempt_until_it_has_gone_on_too_long() {
    let mut left = 5;
    let busy_at_first = after(1, move |_| {
        left -= 1;
        if left > 0 { Outcome::Busy(Busy::default()) } else { Outcome::Output(json!({"ok": true}).into()) }
    });
    let once = review_with("outcomePolicy: {maxRerouteAttempts: 1}");
    assert_eq!(World::new(&once, vec![("ada: review", busy_at_first)]).run(json!({})).context(), json!({"ok": true}));
    let always_busy =
        Box::new(|_: &_| (60, casehive_spec::Reply { is_unknown: true, ..Outcome::Busy(Busy::default()).into() }));
    let mut world = World::new(&once, vec![("ada: review", always_busy)]);
    world.run(json!({})).assert_faulted("still busy after 10m");
    assert!(world.calls().iter().all(|key| *key == world.calls()[0]));
}

#[test]
fn output_must_pass_the_schema_accept_and_the_projection() {
    let definition = "
spec:
  capabilities:
    - name: c
      resultSchema: {type: object, required: [n]}
      accept: '.output.n != .input.n'
      outputProjection: '{half: (.n / 2)}'
  bindings: [{name: b, capability: c, outcomePolicy: {maxRerouteAttempts: 4}}]
  doneWhen: .half == 2";
    let agents =
        [("a: c", json!({})), ("b: c", json!({"n": 1})), ("c: c", json!({"n": "x"})), ("d: c", json!({"n": 4}))];
    let mut world = World::new(definition, agents.map(|(agent, output)| (agent, answers(output))).into());
    assert_eq!(world.run(json!({"n": 1})).status(), Status::Completed);
    let history = world.context()["_diagnostics"]["b"]["history"].clone();
    for (index, cause) in
        ["\"n\" is a required property", "was not accepted", "the output projection failed"].iter().enumerate()
    {
        assert!(history[index]["reason"].as_str().unwrap().contains(cause), "{history}");
    }
}

#[test]
fn an_agent_can_be_fitted_to_a_definition() {
    let fitted = "ada: {name:\treview,outputProjection:\t'{ok:(.verdict==1)}',resultSchema:\t{required:\t[verdict]}}";
    assert_eq!(
        World::new(REVIEW, vec![(fitted, answers(json!({"verdict": 1})))]).run(json!({})).context(),
        json!({"ok": true})
    );
    World::new(REVIEW, vec![(fitted, answers(json!({})))]).run(json!({})).assert_faulted("resultSchema");
}

#[test]
fn another_binding_can_escalate_an_exhaustion() {
    let definition = "
spec:
  bindings:
    - {name: review, capability: review, outcomePolicy: {maxRerouteAttempts: 1}}
    - {name: escalate, when: '._diagnostics.review.status == \"REROUTES_EXHAUSTED\"', capability: senior}";
    let mut world =
        World::new(definition, vec![("ada: review", fails()), ("bo: senior", answers(json!({"_diagnostics": null})))]);
    world.run(json!({})).assert_story("0s review → ada\n1s ada failed\n1s review exhausted\n1s escalate → bo");
    assert_eq!((world.status(), &world.context()["_diagnostics"]["review"]["attempts"]), (Status::Waiting, &json!(1)));
}

#[test]
fn an_exhaustion_faults_the_case_only_when_nothing_else_is_under_way() {
    let definition = "spec: {bindings: [{name: quick, capability: a}, {name: slow, capability: b}], doneWhen: .ok}";
    for (slow, ending) in [(json!({}), "9s faulted"), (json!({"ok": true}), "9s completed")] {
        let slow = after(9, move |_| Outcome::Output(slow.clone().into()));
        let mut world = World::new(definition, vec![("ada: a", declines()), ("bo: b", slow)]);
        world
            .run(json!({}))
            .assert_story(&format!("0s quick → ada\n0s slow → bo\n1s ada declined\n1s quick exhausted\n{ending}"));
    }
    let mut world = World::new(&review_with("outcomePolicy: {onExhausted: WAIT}"), vec![("ada: review", declines())]);
    world.run(json!({})).assert_waits_for("`review` is exhausted: ada declined");
}

#[test]
fn a_late_reply_changes_nothing() {
    let mut world = World::new(&review_with("onExhausted: wait"), vec![("ada: review", hangs())]);
    let events = world.run(json!({})).count(|_| true);
    let late =
        world.tell(Command::Reply { dispatch: 1, reply: Outcome::Output(json!({"ok": true}).into()).into() }).err();
    assert!(matches!(late, Some(Refusal::Conflict(_))));
    assert_eq!(world.count(|_| true), events);
}

#[test]
fn a_result_of_which_nothing_was_usable_is_pointed_out() {
    let mut world = World::new(REVIEW, vec![("ada: review", answers(json!({"stdout": "garbage"})))]);
    world.run(json!({})).assert_waits_for(r#"`review` completed, but its result was {"stdout":"garbage"}"#);
}

#[test]
fn an_agent_that_keeps_asking_for_no_pause_gets_growing_ones() {
    let eager = after(0, |_| Outcome::Busy(Busy { retry_after: Some(std::time::Duration::ZERO), ..Busy::default() }));
    let mut world = World::new(&review_with(""), vec![("ada: review", eager)]);
    let start = world.start_command(json!({}), false);
    world.send(start).unwrap();
    assert!((2..10).contains(&world.pass("2s").calls().len()));
}

use casehive_core::Refusal;
use casehive_core::access::Caller;
use casehive_core::case::{Command, Event, Status};
use casehive_expr::Json;
use serde_json::{Value, json};

use super::world::{World, answers};

const APPROVAL: &str = "
spec:
  bindings:
    - {name: prepare, capability: prepare}
    - name: approve
      humanTask:
        titleExpression: '\"Pay \\(.amount)?\"'
        candidateGroups: [finance]
        candidateUsers: .owner
        expiresIn: PT1H
        outcomes: [APPROVED, REJECTED]
        resultSchema: {properties: {note: {type: string}}}
        outputMapping: '{approval: .}'
  doneWhen: .approval.outcome == \"APPROVED\"";

fn asked(output: Value) -> World {
    let mut world = World::new(APPROVAL, vec![("ada: prepare", answers(output))]);
    world.run(json!({"amount": 5, "owner": "u1"}));
    world
}

fn caller(name: &str, group: &str) -> Caller {
    Caller { name: name.into(), groups: vec![group.into()], operator: false }
}

fn answer(outcome: &str, data: Value, by: Caller) -> Command {
    Command::Answer {
        question: 1,
        version: None,
        outcome: Some(outcome.into()),
        data: Json::from(data).as_object().unwrap().clone(),
        by,
    }
}

#[test]
fn the_outcome_and_who_gave_it_are_written_over_the_data() {
    for by in [caller("u1", ""), caller("u2", "finance")] {
        let mut world = asked(json!({}));
        world.assert_waits_for("a person to answer \"Pay 5?\"");
        world.tell(answer("approved", json!({"note": "ok", "completedBy": "u9", "outcome": "X"}), by.clone())).unwrap();
        assert_eq!(world.context()["approval"], json!({"note": "ok", "outcome": "APPROVED", "completedBy": by.name}));
        assert_eq!(world.status(), Status::Completed);
    }
}

#[test]
fn a_wrong_answer_leaves_the_task_open_and_a_second_one_is_a_conflict() {
    let mut world = asked(json!({}));
    assert!(matches!(
        world.tell(answer("APPROVED", json!({}), caller("u3", "sales"))).err(),
        Some(Refusal::Forbidden(_))
    ));
    assert!(matches!(world.tell(answer("MAYBE", json!({}), Caller::operator())).err(), Some(Refusal::Invalid(_))));
    assert!(matches!(
        world.tell(answer("APPROVED", json!({"note": 1}), Caller::operator())).err(),
        Some(Refusal::Invalid(_))
    ));
    world.tell(answer("REJECTED", json!({}), Caller::operator())).unwrap();
    assert!(matches!(world.tell(answer("APPROVED", json!({}), Caller::operator())).err(), Some(Refusal::Conflict(_))));
}

#[test]
fn an_expired_task_never_reads_as_an_approval_even_if_nobody_saw_it_expire() {
    let mut world = asked(json!({}));
    world.jump("1h");
    assert!(matches!(world.tell(answer("APPROVED", json!({}), Caller::operator())).err(), Some(Refusal::Conflict(_))));
    world.assert_faulted("\"Pay 5?\" expired");
    assert_eq!(
        (&world.context()["approval"], &world.context()["_diagnostics"]["approve"]["status"]),
        (&Value::Null, &json!("EXPIRED"))
    );
}

#[test]
fn only_the_operator_can_write_an_approval_outside_the_inbox() {
    let approved = json!({"approval": {"outcome": "APPROVED"}});
    let mut world = asked(json!({"approval": {"outcome": "APPROVED"}, "prepared": true}));
    assert_eq!(world.context(), json!({"amount": 5, "owner": "u1", "prepared": true}));
    assert_eq!(world.count(|event| matches!(event, Event::WriteRefused { .. })), 1);
    for (path, value) in
        [("approval.outcome", json!("APPROVED")), (".", approved.clone()), ("_diagnostics.x", json!(1))]
    {
        let forged =
            Command::Signal { path: path.into(), value: value.into(), append: false, by: caller("u1", "finance") };
        assert!(matches!(world.tell(forged).err(), Some(Refusal::Forbidden(_))), "{path}");
    }
    assert_eq!(world.signal("approval.outcome", json!("APPROVED")).status(), Status::Completed);
    let start = world.start_command(approved, true);
    assert!(matches!(world.tell(start).err(), Some(Refusal::Forbidden(_))));
}

#[test]
fn an_approval_cannot_be_passed_down_to_a_sub_case() {
    let definitions =
        format!("spec: {{bindings: [{{name: b, subCase: {{name: child}}}}]}}\n---\nname: child{APPROVAL}");
    let mut world = World::new(&definitions, vec![]);
    world.run(json!({"approval": {"outcome": "APPROVED"}})).assert_faulted("passes on `approval`");
}

#[test]
fn candidates_that_come_out_empty_leave_the_task_to_the_operator() {
    let mut world = World::new("spec: {bindings: [{name: b, humanTask: {candidateUsers: .nobody}}]}", vec![]);
    assert!(matches!(
        world.run(json!({})).tell(answer("OK", json!({}), caller("u1", ""))).err(),
        Some(Refusal::Forbidden(_))
    ));
}

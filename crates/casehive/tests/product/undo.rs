//! Taking back what a case has done. The simulation has the crashes.

use serde_json::{Value, json};

use crate::examples::init;
use crate::kit::{Mock, Project, Scripted, assert_faulted};

const ORDER: &str = "
spec:
  bindings:
    - {name: charge, worker: {capability: work, input: '{charge: .total}', output: '{charged: true}'}, undo: refund}
    - {name: ask, when: .charged, humanTask: {outcomes: ['YES', 'NO'], outputMapping: '{answer: .outcome}'}}
  goals: [{name: refused, condition: '.answer == \"NO\"'}]
  completion: {success: '.answer == \"YES\"', declined: {status: COMPLETED, allOf: [refused], undo: true}}";

fn shop(service: &Mock, definition: &str) -> Project {
    let agent = format!("{{name: ada, capabilities: [work, refund], http: {{url: '{}'}}}}", service.url);
    Project::new(&format!("routing: {{backoff: 1ms}}\nagents: [{agent}]"), definition)
}

fn id(case: &Value) -> &str {
    case["id"].as_str().unwrap()
}

#[test]
fn the_order_example_is_undone_when_it_cannot_be_shipped_and_done_again_by_a_retry() {
    let project = init("order");
    let ledger = || {
        project.read("ledger.txt").lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let case = project.json(r#"run -i {"order":"A-2","total":40,"country":"AQ"}"#);
    assert_faulted(&case, "we do not deliver there");
    assert_eq!(ledger(), ["reserved", "charged", "refunded", "released"]);

    project.write("casehive.yaml", &project.read("casehive.yaml").replace("DE|FR", "AQ|FR"));
    project.run("apply").says(0, "revision 2");
    let retried = project.json(&format!("case retry {}", id(&case)));
    assert_eq!(ledger()[4..], ["reserved", "charged", "shipped"]);
    assert_ne!(retried["context"]["payment"], case["context"]["payment"]);
    project.run("store verify").says(0, "ok");
}

#[test]
fn a_rightful_no_and_a_cancellation_undo_and_a_yes_does_not() {
    let by_binding = ORDER
        .replace("undo: refund}", "compensatedBy: back}\n    - {name: back, capability: refund, compensation: true}");
    for definition in [ORDER, &by_binding] {
        let service = Mock::answering(vec![Scripted::new(200, 7)]);
        let project = shop(&service, definition);
        for (verb, ending, reason) in [
            ("inbox resolve {} YES", "COMPLETED", None),
            ("inbox resolve {} NO", "COMPLETED", Some("declined: reached `refused`")),
            ("case cancel {} --reason late", "CANCELLED", Some("late")),
        ] {
            let before = service.received().len();
            project.run(&verb.replace("{}", id(&project.case(json!({"total": 5}))))).says(0, ending);
            let undos: Vec<_> = service.received()[before + 1..].iter().map(|it| it.body.clone()).collect();
            assert_eq!(
                undos,
                Vec::from_iter(reason.map(|reason| json!({"input": {"charge": 5}, "output": 7, "reason": reason})))
            );
        }
    }
}

#[test]
fn an_attempt_in_flight_is_waited_for_and_one_in_doubt_is_undone_with_no_output() {
    let service = Mock::answering(vec![Scripted::new(200, 7).held(), Scripted::new(200, 1)]);
    let server = shop(&service, ORDER);
    let server = server.serve();
    let case = server.start(json!({}));
    service.await_requests(1);
    let cancelled = server.post(&format!("/cases/{case}/cancel"), json!({})).is(200);
    assert_eq!([&cancelled["status"], &cancelled["undoing"]], [&json!("RUNNING"), &json!(true)]);
    service.release(1);
    assert_eq!(
        [&server.settled(&case)["status"], &service.received()[1].body["output"]],
        [&json!("CANCELLED"), &json!(7)]
    );

    let service = Mock::new(
        |request, _| if request.body["reason"].is_null() { Scripted::dropped() } else { Scripted::new(200, 1) },
    );
    assert_faulted(&shop(&service, ORDER).case(json!({})), "may have done the work");
    let [charge, .., refund] = &service.received()[..] else { panic!() };
    let key = |request: &crate::kit::Received| {
        request.headers["idempotency-key"].to_str().unwrap().trim_matches('"').to_owned()
    };
    assert_eq!((&refund.body["output"], key(refund)), (&Value::Null, format!("{}-undo-0", key(charge))));
}

#[test]
fn an_undo_that_is_exhausted_goes_to_the_inbox() {
    for (outcome, charges) in [("SKIP", 1), ("UNDONE", 2)] {
        let service =
            Mock::new(|request, _| Scripted::new(if request.body["reason"].is_null() { 200 } else { 400 }, 1));
        let project = shop(&service, ORDER);
        let case = project.case(json!({}));
        project.run(&format!("case cancel {}", id(&case))).says(0, "undoing its work").says(0, "could not be undone");
        assert_eq!(project.json("inbox list")["items"][0]["kind"], "failedUndo");
        project.run(&format!("inbox resolve {} RETRY", id(&case))).says(0, "could not be undone");
        assert_eq!(service.received().len(), 3);
        project.run(&format!("inbox resolve {} {outcome}", id(&case))).says(0, "CANCELLED");

        project.run(&format!("case retry {}", id(&case))).says(3, "WAITING");
        assert_eq!(service.received().iter().filter(|it| it.body["reason"].is_null()).count(), charges);
        project.run("store verify").says(0, "ok");
    }
}

fn is_undo(request: &crate::kit::Received) -> bool {
    !request.body["reason"].is_null()
}

#[test]
fn work_that_ended_after_a_cancellation_and_was_let_stand_is_not_done_again() {
    let service = Mock::new(|request, before| match is_undo(request) {
        true => Scripted::new(400, 1),
        false if before == 0 => Scripted::new(200, 1).held(),
        false => Scripted::new(200, 1),
    });
    let project = shop(&service, ORDER);
    let server = project.serve();
    let case = server.start(json!({}));
    service.await_requests(1);
    server.post(&format!("/cases/{case}/cancel"), json!({})).is(200);
    service.release(1);
    server.await_status(&case, "WAITING");
    project.run(&format!("inbox resolve {case} SKIP")).says(0, "CANCELLED").says(0, "work of `charge` was not undone");
    assert_eq!(project.json(&format!("case retry {case}"))["context"]["charged"], true);
    assert_eq!(service.received().len(), 2);
}

#[test]
fn an_item_that_is_exhausted_waits_for_the_others_in_flight() {
    let definition = "spec: {bindings: [{name: b, forEach: '[200, 400]', worker: {capability: work, input: '{status: $item}'}, undo: refund}]}";
    let service = Mock::new(|request, _| match request.body["status"].as_u64() {
        Some(200) => Scripted::new(200, 7).held(),
        status => Scripted::new(status.unwrap_or(200) as u16, 1),
    });
    let project = shop(&service, definition);
    let server = project.serve();
    let case = server.start(json!({}));
    crate::kit::eventually("an item fails", || !server.events(&case, "TASK_FAILED").is_empty());
    service.release(1);
    assert_faulted(&server.settled(&case), "item 1");
    assert_eq!(Vec::from_iter(service.received().into_iter().filter(is_undo).map(|it| it.body["output"].clone())), [7]);
}

const PARENT: &str = "spec: {bindings: [{name: order, subCase: {name: main}}]}";

#[test]
fn a_sub_case_that_completed_beside_an_attempt_in_flight_undoes_that_too() {
    let service =
        Mock::new(|request, _| if is_undo(request) { Scripted::new(200, 1) } else { Scripted::new(200, 1).held() });
    let project = shop(&service, &format!("{ORDER}\n  doneWhen: .enough")).with("cases/parent.yaml", PARENT);
    let server = project.serve();
    let parent = server.post("/cases", json!({"name": "parent"})).is(201);
    service.await_requests(1);
    let child = parent["children"][0].as_str().unwrap();
    project.run(&format!("case signal {child} enough true")).says(0, "COMPLETED");
    project.run(&format!("case cancel {}", id(&parent))).says(0, "CANCELLED");
    assert!(service.received().iter().any(is_undo));
}

#[test]
fn cancelling_a_suspended_family_finishes_the_undoing_that_a_sub_case_had_begun() {
    let service =
        Mock::new(|request, _| if is_undo(request) { Scripted::new(200, 1).held() } else { Scripted::new(200, 1) });
    let project = shop(&service, ORDER).with("cases/parent.yaml", PARENT);
    let server = project.serve();
    let parent = server.post("/cases?wait=60s", json!({"name": "parent"})).is(201);
    let steer = |case: &str, verb: &str| server.post(&format!("/cases/{case}/{verb}"), json!({})).is(200);
    let child = parent["children"][0].as_str().unwrap();
    steer(child, "cancel");
    steer(id(&parent), "suspend");
    server.await_status(child, "SUSPENDED");
    steer(id(&parent), "cancel");
    service.release(1);
    assert_eq!(server.get(&format!("/cases/{}?wait=10s", id(&parent)))["status"], "CANCELLED");
}

#[test]
fn a_retry_takes_back_what_every_undone_step_wrote_and_a_rerun_then_has_no_claim_on_the_work() {
    let step = |name: &str, when: &str| {
        format!(
            "{{name: {name}, when: '{when}', worker: {{capability: work, output: '{{log: ($context.log + [\"{name}\"])}}'}}, undo: refund}}"
        )
    };
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project =
        shop(&service, &format!("spec: {{bindings: [{}, {}]}}", step("a", "true"), step("b", ".log != null")));
    let case = project.case(json!({}));
    project.run(&format!("case cancel {}", id(&case))).says(0, "CANCELLED");
    let retried = project.json(&format!("case retry {}", id(&case)));
    assert_eq!(retried["context"]["log"], json!(["a", "b"]));
    project.run(&format!("case rerun {} --from b", id(&case))).says(1, "has taken it over");

    project.run(&format!("case cancel {}", id(&retried))).says(0, "CANCELLED");
    assert_eq!(project.json(&format!("case rerun {} --from b", id(&retried)))["context"]["log"], json!(["a", "b"]));
    project.run(&format!("case retry {}", id(&retried))).says(1, "has been rerun as");
}

#[test]
fn work_that_is_yet_to_be_done_again_is_not_lost_to_a_new_name() {
    let service = Mock::new(|_, before| Scripted::new(if before == 2 { 400 } else { 200 }, 1));
    let project = shop(&service, ORDER);
    let case = project.case(json!({}));
    project.run(&format!("case cancel {}", id(&case))).says(0, "CANCELLED");
    let retried = project.json(&format!("case retry {}", id(&case)));
    assert_faulted(&retried, "HTTP 400");

    project.write("cases/main.yaml", &ORDER.replace("name: charge", "name: pay"));
    project.run("apply").says(0, "revision 2");
    project.run(&format!("case retry {}", id(&retried))).says(1, "--rename charge=pay");
    project.run(&format!("case retry {} --rename charge=pay", id(&retried))).says(3, "WAITING");
}

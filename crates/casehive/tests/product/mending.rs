//! Upgrades, reruns and bulk actions.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Scripted, eventually, jsonl};

/// Its sum is wrong.
const CLAIM: &str = "
spec:
  bindings:
    - {name: check, worker: {capability: work, input: '{check: .n}', output: '{checked: true}'}}
    - name: ask
      when: .checked
      humanTask: {inputMapping: '{sum: (.net - .tax)}', outcomes: [APPROVED], outputMapping: '{approval: .outcome}'}
    - {name: pay, when: '.approval == \"APPROVED\"', worker: {capability: work, input: '{n, pay: (.net - .tax)}', output: '{paid: true}'}}
  doneWhen: .paid";

fn claims(service: &Mock) -> Project {
    Project::with_agent(&format!("maxConcurrent: 32, http: {{url: '{}'}}", service.url)).with("cases/main.yaml", CLAIM)
}

fn apply(project: &Project, definition: &str) -> crate::kit::Ran {
    project.write("cases/main.yaml", definition);
    project.run("apply")
}

fn sent(service: &Mock, key: &str) -> Vec<Value> {
    service.received().iter().map(|it| it.body[key].clone()).filter(|it| !it.is_null()).collect()
}

fn waiting_claim(project: &Project) -> String {
    project.case(json!({"n": 1, "net": 100, "tax": 20}))["id"].as_str().unwrap().into()
}

/// `CASES=10000` runs it at full size.
#[test]
fn one_command_upgrades_every_waiting_case_across_a_kill_and_each_pays_the_right_sum() {
    let count: u64 = std::env::var("CASES").map_or(700, |count| count.parse().unwrap());
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project = claims(&service).with("in.jsonl", &jsonl((0..count).map(|n| json!({"n": n, "net": n, "tax": 1}))));
    project.run("run --each in.jsonl").says(3, &format!("{count} waiting"));
    apply(&project, &CLAIM.replace(".net - .tax", ".net + .tax"))
        .says(0, &format!("{count} open cases on an older definition"));
    let server = project.serve();
    let (before, began) = (server.all("/inbox?limit=1000"), std::time::Instant::now());
    let bulk = server.post("/cases/bulk?wait=0s", json!({"action": "upgrade", "filter": {"name": "main"}})).is(200);
    drop(server);
    assert_eq!([&bulk["matched"], &bulk["finished"]], [&json!(count), &json!(false)]);

    let server = project.serve();
    let bulk = server.get(&format!("/bulk/{}?wait=120s", bulk["id"].as_str().unwrap()));
    println!("{count} cases were upgraded in {:?}", began.elapsed());
    assert_eq!([&bulk["done"], &bulk["refused"]], [&json!(count), &json!([])]);
    let after = server.all("/inbox?limit=1000");
    assert!(before.iter().map(|it| &it["id"]).eq(after.iter().map(|it| &it["id"])));
    let answer = |entry: &Value| {
        let body = json!({"outcome": "APPROVED", "version": entry["version"]});
        server.post(&format!("/inbox/{}/resolve", entry["id"].as_str().unwrap()), body)
    };
    answer(&before[0]).is(409);
    std::thread::scope(|scope| {
        for entries in after.chunks(count as usize / 16) {
            scope.spawn(|| entries.iter().for_each(|entry| drop(answer(entry).is(200))));
        }
    });
    eventually("all are paid", || service.received().len() as u64 >= 2 * count);
    assert_eq!([sent(&service, "check").len() as u64, sent(&service, "pay").len() as u64], [count; 2]);
    assert!(service.received().iter().all(|it| it.body["pay"].as_u64() == it.body["n"].as_u64().map(|n| n + 1)));
    project.run("store verify").says(0, "ok");
}

#[test]
fn with_no_server_the_same_command_finishes_a_bulk_action_that_was_killed() {
    let project =
        Project::new("", "spec: {doneWhen: .closed}").with("in.jsonl", &jsonl((0..700).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl").says(3, "700 waiting");
    project.run("case cancel --name main --dry-run").says(0, "700 cases matched: 700 would be done");
    let killed = project.spawn("case cancel --name main");
    eventually("it has begun", || project.json("case list --status CANCELLED --limit 1")["items"] != json!([]));
    drop(killed);
    project.run("case cancel --name main").says(0, "0 refused");
    assert_eq!(project.json("case list --status WAITING")["items"], json!([]));
    project.run("case suspend --status CANCELLED").says(1, "700 refused").says(1, "the case has ended");
    project.run("case retry --status CANCELLED").says(0, "700 done");
    project.run("case cancel").says(2, "either a case's id or a filter");
}

#[test]
fn a_bulk_action_needs_a_filter_that_it_understands_and_the_right_token() {
    let project = Project::new("", "spec: {doneWhen: .closed}");
    let server = project.serve();
    let id = server.start(json!({}));
    let writer = server.grant("ada", "write", &[]);
    for (action, filter, status) in [
        ("cancel", json!({}), 422),
        ("cancel", json!({"name": "main", "staus": "FAULTED"}), 422),
        ("upgrade", json!({"name": "main"}), 403),
    ] {
        writer.post("/cases/bulk", json!({"action": action, "filter": filter})).is(status);
    }
    for (action, status) in [("suspend", "SUSPENDED"), ("resume", "WAITING")] {
        assert_eq!(
            writer.post("/cases/bulk", json!({"action": action, "filter": {"name": "main"}})).is(200)["done"],
            1
        );
        assert_eq!(server.get(&format!("/cases/{id}"))["status"], status);
    }
}

#[test]
fn a_case_that_does_not_fit_is_named_by_apply_and_left_as_it_was() {
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project = claims(&service);
    let id = waiting_claim(&project);
    let events = || project.json(&format!("case events {id}"));
    let (before, renamed) = (events(), CLAIM.replace("name: check", "name: vet").replace("name: ask", "name: approve"));
    for (definition, flags, reason) in [
        (CLAIM.replace("name: ask", "name: approve"), "", "`ask` is at work"),
        (CLAIM.replace("name: check", "name: vet"), "", "--rename check=vet"),
        (CLAIM.replace("when: .checked", "forEach: '[1]'"), "", "another kind of binding"),
        (CLAIM.replace("{approval: .outcome}", "{net: .outcome}"), "", "only a person may now write `net`"),
        (renamed.clone(), " --rename ask=aprove", "has no `aprove`"),
    ] {
        let applied = apply(&project, &definition).says(0, "1 of them would be stranded").says(0, &id[..10]);
        assert!(!flags.is_empty() || applied.stdout.contains(reason));
        project.run(&format!("case upgrade {id}{flags}")).says(1, reason);
        assert_eq!(events(), before);
    }
    project.run(&format!("case upgrade {id} --rename check=vet --rename ask=approve")).says(0, "WAITING");
    assert_eq!(project.json("inbox list")["items"][0]["binding"], "approve");
    project.run(&format!("inbox resolve {id} APPROVED")).says(0, "COMPLETED");
    assert_eq!(sent(&service, "check"), [1]);
    project.write("cases/main.yaml", CLAIM);
    let plan = project.run(&format!("case rerun {id} --from vet --dry-run")).says(0, "the files differ");
    assert_eq!(plan.stdout, "kept: nothing\ndone again: vet, approve, pay\n");
    project.run("store verify").says(0, "ok");
}

#[test]
fn an_attempt_in_flight_keeps_its_key_and_its_input_through_an_upgrade_and_a_crash() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held(), Scripted::new(200, 1)]);
    let project = claims(&service);
    let server = project.serve();
    let id = server.start(json!({"n": 1, "net": 2, "tax": 1}));
    service.await_requests(1);
    apply(&project, &CLAIM.replace("{check: .n}", "{check: .net}").replace("name: check", "name: vet"))
        .says(0, "revision 2");
    assert_eq!(
        server.post(&format!("/cases/{id}/upgrade"), json!({"renames": {"check": "vet"}})).is(200)["revision"],
        2
    );
    drop(server);
    assert_eq!(project.serve().settled(&id)["context"]["checked"], true);
    let [first, second] = &service.received()[..] else { panic!() };
    assert_eq!((&first.body, &first.headers["idempotency-key"]), (&second.body, &second.headers["idempotency-key"]));
}

#[test]
fn a_rerun_keeps_the_earlier_work_and_does_the_later_on_the_current_revision() {
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project = claims(&service);
    let id = waiting_claim(&project);
    project.run(&format!("inbox resolve {id} APPROVED")).says(0, "COMPLETED");
    apply(&project, &CLAIM.replace(".net - .tax", ".net + .tax")).says(0, "revision 2");

    project.run(&format!("case rerun {id} --from pya")).says(2, "these have: `ask`, `check`, `pay`");
    project.run(&format!("case rerun {id} --from ask --dry-run")).says(0, "kept: check\ndone again: ask, pay");
    let rerun = project.json(&format!("case rerun {id} --from pay"));
    assert_eq!([&rerun["status"], &rerun["rerunOf"]], ["COMPLETED", &id]);
    assert_eq!([sent(&service, "check"), sent(&service, "pay")], [vec![1], vec![80, 120]]);
}

#[test]
fn a_rerun_does_again_the_earlier_work_that_has_been_undone() {
    let project = crate::examples::init("order");
    let case = project.json(r#"run -i {"order":"A-2","total":40,"country":"AQ"}"#);
    let rerun = format!("case rerun {} --from ship --dry-run", case["id"].as_str().unwrap());
    project.run(&rerun).says(0, "kept: nothing\ndone again: reserve, charge, ship");
}

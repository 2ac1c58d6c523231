//! Webhooks, and what is common to all triggers. The simulation has the schedules.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::kit::{Caller, Project, eventually};
use crate::nodes::cluster;
use crate::peers::{interpreter, script};

const SECRET: &str = "whsec_bm90IGEgcmVhbCBzZWNyZXQ=";
const HOOK: &str = "/hooks/default/desk";

const TICKET: &str = "
spec:
  key: .ticket
  startSchema: {required: [ticket], properties: {ticket: {type: integer}}}
  bindings:
    - {name: more, on: {cloudEvent: desk}, worker: {capability: work, input: $event.data.n, output: '{seen: ($context.seen + [.])}'}}
  doneWhen: .closed";

fn desk(verify: &str) -> Project {
    let settings = format!(
        "agents: [{{name: ada, capabilities: [work], do: [{{echo: {{set: '${{ . }}'}}}}]}}]
triggers:
  - name: desk
    webhook: {{verify: {verify}, secret: '${{ $secret.desk.hook }}'}}
    when: .data.action != \"deleted\"
    start: main
    context: '{{ticket: .data.ticket, seen: [.data.n + 0]}}'"
    );
    Project::new(&settings, TICKET).env("DESK_HOOK", SECRET)
}

fn seen(server: &Caller, case: &Value) -> Value {
    server.settled(case["id"].as_str().unwrap())["context"]["seen"].take()
}

/// A sender that signs this body, as if `age` seconds ago.
fn signing(server: &Caller, kind: &str, secret: &str, age: u64, body: &str) -> Caller {
    let signer = if kind == "github" { "sign.mjs" } else { "sign.py" };
    let seconds = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - age).to_string();
    let signed =
        Command::new(interpreter(signer)).args([&script(signer), kind, secret, &seconds, body]).output().unwrap();
    let headers: BTreeMap<String, String> = serde_json::from_slice(&signed.stdout).unwrap();
    headers.into_iter().fold(server.with_token(""), |sender, (name, value)| sender.header(name.leak(), &value))
}

#[test]
#[ignore = "needs Python and Node.js with the senders' libraries"]
fn what_a_sender_s_own_library_signs_is_taken_once_and_nothing_else_is() {
    for (kind, accepted) in [("github", 202), ("stripe", 202), ("slack", 200), ("standard", 202)] {
        let project = desk(kind);
        let server = project.serve();
        let body = |n: u8| {
            format!("{{ \"id\": \"e{n}\", \"event_id\": \"e{n}\",\n\"ticket\": 1, \"n\": {n}, \"by\": \"Zoë\" }}")
        };
        let sender = signing(&server, kind, SECRET, 0, &body(1));
        assert_eq!(sender.send("POST", HOOK, body(1)).is(accepted)["duplicate"], false);
        assert_eq!(
            signing(&server, kind, SECRET, 20, &body(1)).send("POST", HOOK, body(1)).is(accepted)["duplicate"],
            true
        );
        sender.send("POST", HOOK, body(2)).is(401);
        server.send("POST", HOOK, body(2)).is(401);
        signing(&server, kind, "whsec_b3RoZXI=", 0, &body(2)).send("POST", HOOK, body(2)).is(401);
        if kind != "github" {
            let stale = signing(&server, kind, SECRET, 400, &body(2)).send("POST", HOOK, body(2)).is(401);
            assert!(stale["detail"].as_str().unwrap().contains("stale"));
        }
        if kind == "slack" {
            let trial = r#"{"type": "url_verification", "challenge": "c-1"}"#;
            assert_eq!(
                signing(&server, kind, SECRET, 0, trial).send("POST", HOOK, trial).is(200),
                json!({"challenge": "c-1"})
            );
        }
        let [case] = &server.all("/cases")[..] else { panic!("{kind} has not one case") };
        assert_eq!(seen(&server, case), json!([1]));
    }
}

#[test]
fn a_delivery_starts_a_case_or_joins_the_open_one_and_a_bad_one_is_refused_with_its_cause() {
    let project = desk("token");
    let server = project.serve();
    let sender = server.with_token(SECRET);
    let opened = sender.post(HOOK, json!({"ticket": 1, "n": 1})).is(202);
    sender.post(HOOK, json!({"ticket": 2, "n": 5})).is(202);
    let by_address = format!("{HOOK}?token={}", SECRET.replace('=', "%3D"));
    assert_eq!(
        server.with_token("").post(&by_address, json!({"ticket": 1, "n": 2})).is(202)["caseId"],
        opened["caseId"]
    );
    assert_eq!(sender.post(HOOK, json!({"ticket": 1, "n": 2})).is(202)["duplicate"], true);
    assert_eq!(sender.post(HOOK, json!({"ticket": 3, "action": "deleted"})).is(202)["cases"], 0);

    for (sender, body, status, cause) in [
        (&*server, "{}", 401, "a wrong one"),
        (&sender, "ticket=1", 400, "not usable JSON"),
        (&sender, r#"{"ticket": 1, "n": "x"}"#, 422, "`context` failed"),
        (&sender, r#"{"n": 1}"#, 422, "`startSchema`: at /ticket"),
    ] {
        assert!(sender.send("POST", HOOK, body).is(status)["detail"].as_str().unwrap().contains(cause));
        project.run("trigger list").says(0, cause);
    }
    for unknown in ["/hooks/default/other", "/hooks/other/desk", "/hooks/_system/desk"] {
        sender.post(unknown, json!({})).is(404);
    }
    project.run(r#"trigger fire desk {"ticket":1,"n":3}"#).says(0, "WAITING");
    assert_eq!(
        server.all("/cases").iter().map(|case| seen(&server, case)).collect::<Vec<_>>(),
        [json!([5]), json!([1, 2, 3])]
    );
    assert!(!project.stored().contains(SECRET));
}

#[test]
fn a_webhook_with_no_start_reaches_the_cases_that_listen() {
    let settings = "triggers: [{name: paid, webhook: {verify: token, secret: s3cret}}]";
    let definition = "spec:
  bindings: [{name: b, on: {cloudEvent: {type: paid, filter: .data.job == $context.job}}, signal: {paid: true}}]
  doneWhen: .paid";
    let project = Project::new(settings, definition);
    let server = project.serve();
    let [wanted, other] = [1, 2].map(|job| server.start(json!({"job": job})));
    server.with_token("s3cret").post("/hooks/default/paid", json!({"job": 1})).is(202);
    assert_eq!([&server.settled(&wanted)["status"], &server.settled(&other)["status"]], ["COMPLETED", "WAITING"]);
}

#[test]
fn a_faulty_trigger_is_a_located_error() {
    for (trigger, error) in [
        ("schedule: {cron: '61 * * * *'}, start: main", "not a cron pattern"),
        ("schedule: {every: 1h}, start: mian", "did you mean `main`?"),
        ("schedule: {every: 1h}", "needs `start`"),
        ("start: main", "exactly one of"),
        ("webhook: {verify: gitlab, secret: s}", "cannot be `gitlab`"),
        ("webhook: {verify: token, secret: $secret.a}", "needs `${ }` around"),
        ("cloudEvent: a, start: main, context: '{a: $secret.b}'", "`$secret` works only in"),
    ] {
        let project = Project::new(&format!("triggers:\n- {{name: t, {trigger}}}"), "spec: {doneWhen: .a}");
        project.run("check").says(1, error).says(1, "casehive.yaml:2:");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_thousand_deliveries_each_sent_twice_to_three_nodes_of_which_one_is_killed_are_each_seen_once() {
    let (_database, project, [killed, one, other]) = cluster(desk("token"));
    let senders = [&killed, &one, &other].map(|node| node.with_token(SECRET));
    let next = AtomicUsize::new(0);
    let send = || {
        while let Some(sending) = Some(next.fetch_add(1, Ordering::SeqCst)).filter(|sending| *sending < 2000) {
            let body = json!({"ticket": sending / 2 % 10, "n": sending / 2}).to_string();
            let mut nodes = senders.iter().cycle().skip(sending).take(30);
            assert!(
                nodes.any(|node| node.try_send("POST", HOOK, body.clone()).is_ok_and(|answer| answer.status == 202))
            );
        }
    };
    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(send)));
        eventually("half are sent", || next.load(Ordering::SeqCst) > 1000);
        drop(killed);
    });

    let cases = one.all("/cases");
    let all = || cases.iter().flat_map(|case| serde_json::from_value::<Vec<usize>>(seen(&other, case)).unwrap());
    eventually("all are seen", || all().count() >= 1000);
    let mut all: Vec<_> = all().collect();
    all.sort();
    assert_eq!((cases.len(), all), (10, Vec::from_iter(0..1000)));
    project.run("store verify").says(0, "ok");
}

//! Never twice, and never other than approved.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Received, Scripted, assert_faulted, eventually};

/// Each of these agents is a path of the mock.
fn payment(bank: &Mock, agents: &[&str], policy: &str) -> Project {
    let agent =
        |name| format!("- {{name: {name}, capabilities: [pay], timeout: 2s, http: {{url: '{}/{name}'}}}}\n", bank.url);
    let definition = format!(
        "spec:
  capabilities: [{{name: pay, outputProjection: '{{receipt: .}}'}}]
  bindings: [{{name: pay, capability: pay, outcomePolicy: {{{policy}}}}}]
  doneWhen: .receipt != null"
    );
    Project::new(
        &format!(
            "routing: {{backoff: 1ms}}\nlimits: {{output: 1KiB}}\nagents:\n{}",
            agents.iter().map(agent).collect::<String>()
        ),
        &definition,
    )
}

/// How many calls there were, and how many charges they make at banks that honour keys.
fn calls_and_charges(bank: &Mock) -> (usize, usize) {
    let charge = |call: &Received| (call.path.clone(), call.headers["idempotency-key"].to_str().unwrap().to_owned());
    (bank.received().len(), bank.received().iter().map(charge).collect::<BTreeSet<_>>().len())
}

fn paid() -> Scripted {
    Scripted::new(200, json!({"id": 1}))
}

#[test]
fn a_request_that_may_have_arrived_is_repeated_only_to_the_same_agent_with_the_same_key() {
    for lost in [Scripted::dropped(), Scripted::new(502, ""), Scripted::new(504, "")] {
        let bank = Mock::answering(vec![lost, Scripted::new(500, "not now"), paid()]);
        let case = payment(&bank, &["north", "south"], "").case(json!({}));
        assert_eq!((&case["status"], calls_and_charges(&bank)), (&json!("COMPLETED"), (3, 1)));
    }
    let bank = Mock::answering(vec![Scripted::dropped()]);
    assert_faulted(&payment(&bank, &["north"], "").case(json!({})), "no whole answer came from");
}

#[test]
fn in_a_strict_project_a_timeout_moves_a_task_only_if_its_binding_says_so() {
    for (strict, policy, charges) in [(true, "", 1), (true, "onExpired: REROUTE", 2), (false, "", 2)] {
        let bank = Mock::answering(vec![paid().held(), paid()]);
        let project = payment(&bank, &["north", "south"], policy);
        project.write("casehive.yaml", &format!("strict: {strict}\n{}", project.read("casehive.yaml")));
        assert_eq!((&project.case(json!({}))["status"], calls_and_charges(&bank)), (&json!("COMPLETED"), (2, charges)));
    }
}

#[test]
fn an_answer_with_no_length_whose_json_stops_short_leaves_the_outcome_unknown() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::with_agent(&format!("http: {{url: 'http://{}'}}", listener.local_addr().unwrap()));
    let bank = std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        BufReader::new(&connection).read_until(b'}', &mut Vec::new()).unwrap();
        connection.write_all(b"HTTP/1.0 200 OK\r\n\r\n{\"id\": 1").unwrap();
    });
    assert_faulted(&project.case(json!({})), "its JSON stops short; ada may have done the work");
    bank.join().unwrap();
}

#[test]
fn a_retry_of_the_case_keeps_the_key_of_a_task_that_timed_out() {
    let bank = Mock::answering(vec![paid().held(), paid()]);
    let project = payment(&bank, &["north"], "maxRerouteAttempts: 1");
    let case = project.case(json!({}));
    assert_eq!(project.json(&format!("case retry {}", case["id"].as_str().unwrap()))["status"], "COMPLETED");
    assert_eq!(calls_and_charges(&bank), (2, 1));
}

#[test]
fn a_key_is_never_sent_again_with_other_data() {
    let bank = Mock::answering(vec![Scripted::new(502, "").held(), paid()]);
    let project = payment(&bank, &["north"], "maxRerouteAttempts: 1");
    let server = project.serve();
    let id = server.start(json!({"amount": 5}));
    bank.await_requests(1);
    server.post(&format!("/cases/{id}/signals"), json!({"path": "amount", "value": 900})).is(200);
    bank.release(1);
    server.await_status(&id, "FAULTED");
    project.run(&format!("case retry {id}")).says(0, "COMPLETED");
    assert_eq!((calls_and_charges(&bank), &bank.received()[1].body["amount"]), ((2, 1), &json!(5)));
}

#[test]
fn a_success_that_is_of_no_use_is_not_paid_for_again_where_effects_are_guarded() {
    for useless in ["{\"id\": NaN}".to_owned(), "x".repeat(2000), "{}".into()] {
        for (policy, status, calls) in [("ASK", "WAITING", 1), ("REPEAT", "COMPLETED", 2)] {
            let bank = Mock::answering(vec![Scripted::new(200, &useless), paid()]);
            let project = payment(&bank, &["north", "south"], &format!("onUnknown: {policy}"));
            project.write(
                "cases/main.yaml",
                &project.read("cases/main.yaml").replace("pay, output", "pay, resultSchema: {required: [id]}, output"),
            );
            assert_eq!((&project.case(json!({}))["status"], calls_and_charges(&bank)), (&json!(status), (calls, 1)));
        }
    }
}

#[test]
fn steps_that_have_written_are_repeated_under_their_keys() {
    let bank = Mock::answering(vec![paid(), Scripted::new(500, ""), paid()]);
    let step = |name| format!("{{{name}: {{call: http, with: {{method: POST, endpoint: '{}/{name}'}}}}}}", bank.url);
    let project =
        Project::with_agent(&format!("retries: {{maxAttempts: 2}}, do: [{}, {}]", step("charge"), step("book")));
    assert_eq!((&project.case(json!({}))["status"], calls_and_charges(&bank)), (&json!("COMPLETED"), (4, 2)));
}

#[test]
fn an_a2a_task_is_looked_at_again_and_not_made_again() {
    let task = |state: &str| json!({"id": "t", "status": {"state": state}, "artifacts": [{"parts": [{"data": {"n": 1}}, {"raw": "aGk=", "filename": "a.txt"}]}]});
    let peer = Mock::new(move |request, before| match before {
        0 => {
            let url = format!("http://{}/rpc", request.headers["host"].to_str().unwrap());
            Scripted::new(
                200,
                json!({"supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}),
            )
        }
        1 => Scripted::new(200, json!({"result": {"task": task("TASK_STATE_WORKING")}})),
        2 => Scripted::new(502, ""),
        3 => Scripted::dropped(),
        _ => Scripted::new(200, json!({"result": task("TASK_STATE_COMPLETED")})),
    });
    let case = Project::with_agent(&format!("a2a: {{endpoint: '{}'}}", peer.url)).case(json!({}));
    assert_eq!(case["context"]["result"], json!({"n": 1, "files": [{"name": "a.txt", "base64": "aGk="}]}), "{case}");
    assert_eq!(peer.received().iter().filter(|it| it.body["method"] == "SendMessage").count(), 1);
}

#[test]
fn after_a_crash_a_person_says_whether_it_happened() {
    for (outcome, receipt, calls) in [("HAPPENED", 7, 1), ("NOT_HAPPENED", 1, 2)] {
        let bank = Mock::answering(vec![paid().held(), paid()]);
        let project = payment(&bank, &["north", "south"], "onUnknown: ASK");
        let server = project.serve();
        let id = server.start(json!({"amount": 900}));
        bank.await_requests(1);
        drop(server);
        let server = project.serve();
        server.await_status(&id, "WAITING");
        let entry = server.all("/inbox").remove(0);
        assert_eq!([&entry["kind"], &entry["input"]["input"]["amount"]], [&json!("unknownOutcome"), &json!(900)]);
        assert_eq!(bank.received().len(), 1);
        server.post(&format!("/inbox/{id}/resolve"), json!({"outcome": outcome, "data": {"id": 7}})).is(200);
        assert_eq!(
            (&server.await_status(&id, "COMPLETED")["context"]["receipt"]["id"], bank.received().len()),
            (&json!(receipt), calls)
        );
    }
}

#[test]
fn an_entry_shows_the_present_data_and_an_answer_about_other_data_is_refused() {
    let definition = "spec:
  bindings: [{name: ask, humanTask: {inputMapping: '{amount}', outcomes: [APPROVED], outputMapping: '{approval: .}'}}]
  doneWhen: .approval.outcome == \"APPROVED\"";
    let project = Project::new("", definition);
    let server = project.serve();
    let id = server.start(json!({"amount": 900}));
    let shown = server.all("/inbox").remove(0);
    server
        .grant("clerk", "write", &[])
        .post(&format!("/cases/{id}/signals"), json!({"path": "amount", "value": 9000}))
        .is(200);
    let present = server.all("/inbox").remove(0);
    assert_eq!([&shown["input"]["amount"], &present["input"]["amount"]], [900, 9000]);
    let version = |entry: &Value| entry["version"].as_str().unwrap().to_owned();
    let field = format!(r#"name="[&quot;version&quot;]" data-kind="json" value="&quot;{}&quot;""#, version(&present));
    assert!(server.send("GET", "//inbox", "").text.contains(&field));
    let whole = project.run(&format!("inbox show {}-1", &id[..8])).says(0, "\"amount\": 9000");
    whole.says(0, &format!("inbox resolve {}-1 APPROVED --if-version {}", &id[..10], version(&present)));
    server.post(&format!("/inbox/{id}/resolve"), json!({"outcome": "APPROVED", "version": version(&shown)})).is(409);
    project.run(&format!("inbox resolve {id} APPROVED --if-version {}", version(&shown))).says(1, "has changed");
    project.run(&format!("inbox resolve {id} APPROVED --if-version {}", version(&present))).says(0, "COMPLETED");
}

#[test]
fn a_guessed_key_is_printed_wherever_the_project_is_loaded_and_refused_if_it_is_strict() {
    let definition = "spec: {bindings: [{name: refund, signal: {done: true}, approval: {title: ok}}], doneWhen: .done}";
    let (project, warning) = (Project::new("", definition), "unknown key `approval` has no effect");
    project.run("run").says(0, warning);
    project.run("apply").says(0, warning);
    drop(project.serve());
    assert!(project.read("serve.log").contains(warning));
    let made = crate::examples::init("expenses").with("cases/refund.yaml", definition);
    made.run("run refund").says(2, "unknown key `approval`");
}

#[test]
fn what_is_sure_to_recur_is_tried_once_on_each_agent() {
    for (answer, why) in [
        (Scripted::new(400, "bad card"), "HTTP 400 Bad Request: bad card"),
        (Scripted::new(402, ""), "HTTP 402"),
        (Scripted::new(200, "x".repeat(2000)), "limits.output"),
    ] {
        let bank = Mock::answering(vec![answer]);
        assert_faulted(&payment(&bank, &["north", "south"], "maxRerouteAttempts: 5").case(json!({})), why);
        assert_eq!(calls_and_charges(&bank), (2, 2));
    }
}

#[test]
fn the_printed_link_signs_in_once_and_is_no_token() {
    for project in [Project::with_agent(""), Project::with_agent("").env("CASEHIVE_TOKEN", "given-by-the-operator")] {
        let server = project.serve();
        let (anonymous, code) = (server.with_token(""), server.link.split_once("token=").unwrap().1);
        server.with_token(code).send("GET", "/cases", "").is(401);
        let first = anonymous.send("GET", &format!("//?token={code}"), "");
        let cookie = first.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        anonymous.header("cookie", cookie).get("/tokens");
        assert_eq!(anonymous.send("GET", &format!("//?token={code}"), "").status, 401);
    }
}

#[test]
fn a_write_that_replaces_another_unseen_is_warned_of_and_recorded() {
    let definition = "spec:
  bindings:
    - {name: a, worker: {capability: work, output: '{files: {a: 1}}'}}
    - {name: b, worker: {capability: work, output: '{files: {b: 2}}'}}";
    let project = Project::with_agent("command: echo 1").with("cases/main.yaml", definition);
    project.run("check").says(0, "`a` and `b` fire together and both write `files`");
    let server = project.serve();
    let id = server.start(json!({}));
    eventually("it is recorded", || server.events(&id, "WRITE_LOST").iter().any(|event| event["key"] == "files"));
}

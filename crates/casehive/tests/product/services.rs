//! `http` and `do` agents, their queues, and their secrets.

use serde_json::json;

use crate::kit::{Mock, ONE_TASK, Project, Scripted, assert_faulted, eventually};

fn calling(service: &Mock, more: &str) -> Project {
    Project::with_agent(&format!("http: {{url: '{}'}}, {more}", service.url))
}

#[test]
fn a_status_says_how_it_went() {
    for (answer, reason) in [
        (Scripted::new(422, "not mine"), "ada declined: HTTP 422 Unprocessable Entity: not mine"),
        (Scripted::new(503, ""), "ada failed: HTTP 503"),
        (Scripted::new(302, "").header("location", "/elsewhere"), "redirects are not followed"),
        (Scripted::new(200, "1".repeat(9 << 20)), "limits.output"),
    ] {
        assert_faulted(&calling(&Mock::answering(vec![answer]), "").case(json!({})), reason);
    }
}

#[test]
fn a_busy_service_is_left_to_rest_and_keeps_its_key_only_while_it_may_be_at_work() {
    let busy = |status| Scripted::new(status, "").header("retry-after", "0.2");
    let service = Mock::answering(vec![busy(429), busy(503), busy(409), Scripted::new(200, 1)]);
    let project = calling(&service, "");
    let case = project.case(json!({}));
    assert_eq!((&case["context"], &case["agents"][0]["failed"]), (&json!({"result": 1}), &json!(0)));
    let keys: Vec<_> = service.received().iter().map(|request| request.headers["idempotency-key"].clone()).collect();
    assert!(keys[0] != keys[1] && keys[1] != keys[2] && keys[2] == keys[3]);
    let time = |field: &str| case[field].as_str().unwrap().parse::<casehive_core::Time>().unwrap();
    assert!(time("endedAt").since(time("startedAt")).as_millis() >= 600, "it did not rest");
}

#[test]
fn case_data_stays_data_in_a_url_and_in_a_header() {
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let http = "{url: '${ $config.base }/users/${ .id }?q=${ .id }', method: get, headers: {x-note: '${ .note }'}}";
    let project = Project::new(
        &format!("config: {{base: '{}/v1'}}\nagents: [{{name: ada, capabilities: [work], http: {http}}}]", service.url),
        ONE_TASK,
    );
    project.case(json!({"id": "../a?b=c#d", "note": "one\r\nx-admin: yes"}));
    let request = &service.received()[0];
    assert_eq!((request.method.as_str(), &*request.path), ("GET", "/v1/users/..%2Fa%3Fb%3Dc%23d?q=..%2Fa%3Fb%3Dc%23d"));
    assert_eq!(request.headers["x-note"], "one%0D%0Ax-admin: yes");
    assert_faulted(&project.case(json!({"id": ".."})), "`..`");
}

#[test]
fn steps_feed_one_another() {
    let service = Mock::new(|request, _| Scripted::new(201, json!({"got": request.body, "at": request.path})));
    let steps = format!(
        "do: [{{a: {{set: {{m: '${{ .n + 1 }}'}}}}}},
              {{b: {{call: http, with: {{method: post, endpoint: {{uri: '{}/x'}}, query: {{q: 'a b'}}, body: {{m: '${{ .m }}'}}, output: response}}}}}},
              {{c: {{set: '${{ [.statusCode, .content, $input.n] }}'}}}}]",
        service.url
    );
    assert_eq!(
        Project::with_agent(&steps).case(json!({"n": 1}))["context"]["result"],
        json!([201, {"got": {"m": 2}, "at": "/x?q=a+b"}, 1])
    );
    let failing = format!(
        "do: [{{get: {{call: http, with: {{endpoint: '{}'}}}}}}]",
        Mock::answering(vec![Scripted::new(404, "")]).url
    );
    assert_faulted(&Project::with_agent(&failing).case(json!({})), "step `get`: HTTP 404");
}

#[test]
fn a_secret_that_an_agent_echoes_appears_nowhere() {
    const SECRET: &str = "s3cr3t/\"value";
    let service = Mock::new(|request, _| {
        let token = request.headers["authorization"].to_str().unwrap();
        Scripted::new(if request.path.contains("fail") { 500 } else { 200 }, json!({token: [token, request.path]}))
    });
    let http = |path| {
        format!(
            "http: {{url: '{}/{path}?k=${{ $secret.crm.token | @uri }}', auth: {{type: bearer, tokenConfigKey: crm.token}}}}",
            service.url
        )
    };
    let bodies = [
        http("echo"),
        http("fail"),
        "command: 'echo $CRM_TOKEN'".into(),
        "command: 'echo $CRM_TOKEN >&2; exit 1'".into(),
    ];
    let agents = bodies
        .iter()
        .enumerate()
        .map(|(n, body)| format!("{{name: a{n}, capabilities: [c{n}], {body}}}"))
        .collect::<Vec<_>>()
        .join(",");
    let bindings = (0..4)
        .map(|n| format!("{{name: b{n}, worker: {{capability: c{n}, output: '{{r{n}: .}}'}}}}"))
        .collect::<Vec<_>>()
        .join(",");
    let project = Project::new(&format!("agents: [{agents}]"), &format!("spec: {{bindings: [{bindings}]}}"))
        .env("CRM_TOKEN", SECRET)
        .env("CASEHIVE_LOG", "debug");
    let server = project.serve();
    let id = server.start(json!({}));
    let case = server.settled(&id);

    assert_eq!(service.received()[0].headers["authorization"], format!("Bearer {SECRET}"));
    assert_eq!(
        (&case["context"]["r2"]["stdout"], &case["context"]["r0"]["Bearer [secret]"][0]),
        (&json!("[secret]"), &json!("Bearer [secret]"))
    );
    assert_faulted(&case, "exit 1: [secret]");
    let shown = [format!("/cases/{id}/events"), format!("/cases/{id}/why"), "/events?after=0".into(), "/agents".into()]
        .map(|path| server.get(&path).to_string());
    assert!([project.stored(), project.read("serve.log"), shown.concat()].iter().all(|text| !text.contains("s3cr3t")));
}

#[test]
fn a_case_with_many_tasks_does_not_starve_a_case_with_one() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let definition = "spec: {bindings: [{name: b, forEach: .items, worker: {capability: work, input: $item, output: '{done: true}'}}], doneWhen: .done}";
    let project = calling(&service, "maxConcurrent: 1").with("cases/main.yaml", definition);
    let server = project.serve();
    let many = server.start(json!({"items": vec!["many"; 20]}));
    server.start(json!({"items": ["one"]}));
    for answered in 1..=21 {
        service.await_requests(answered);
        assert_eq!(service.received().len(), answered, "maxConcurrent was exceeded");
        service.release(1);
    }
    assert_eq!(server.settled(&many)["status"], "COMPLETED");
    assert!(service.received().iter().position(|request| request.body == "one") <= Some(2));
}

#[test]
fn a_thousand_attempts_in_flight_take_no_thread_each_and_delay_no_other_agent() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let files = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit { current: files.current.map(|now| now.max(4096).min(files.maximum.unwrap_or(u64::MAX))), ..files },
    )
    .unwrap();
    let slow = Mock::answering(vec![Scripted::new(200, 1).held()]);
    let project = calling(&slow, "maxConcurrent: 1000, timeout: 5m").with(
        "cases/other.yaml",
        &format!(
            "{}\n  workers: [{{name: bo, capabilities: [other], command: cat}}]",
            ONE_TASK.replace(": work", ": other")
        ),
    );
    let server = project.serve();
    (0..1000).for_each(|n| drop(server.start(json!({"n": n}))));
    slow.await_requests(1000);
    let cores = std::thread::available_parallelism().unwrap().get() as u64;
    assert!(server.process.status("Threads").is_none_or(|threads| threads < cores + 20));
    assert_eq!(server.post("/cases?wait=60s", json!({"name": "other"})).is(201)["status"], "COMPLETED");
    slow.release(1000);
    eventually("all complete", || server.all("/cases?status=COMPLETED&limit=1000").len() == 1001);
}

#[test]
fn a_secret_in_a_url_s_password_is_masked_in_the_header_that_it_becomes() {
    let service = Mock::new(|request, _| Scripted::new(200, json!(request.headers["authorization"].to_str().unwrap())));
    // Each length of the user's name puts the secret at another offset in the base64.
    for user in ["bo", "ada", "carl"] {
        let url = service.url.replace("://", &format!("://{user}:${{ $secret.password }}@"));
        let project = Project::with_agent(&format!("http: {{url: '{url}'}}")).env("PASSWORD", "hunter22");
        let echo = project.case(json!({}))["context"]["result"].as_str().unwrap().to_owned();
        assert!(echo.starts_with("Basic ") && echo.contains("[secret]"), "{echo}");
    }
}

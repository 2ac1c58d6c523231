//! The command centre, as HTML and headers.

use serde_json::json;

use crate::kit::{Caller, Project, eventually};

pub const SECTIONS: [&str; 11] = [
    "/",
    "/inbox",
    "/cases",
    "/start",
    "/agents",
    "/society",
    "/intake",
    "/results",
    "/evolution",
    "/readiness",
    "/audit",
];
const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn project() -> Project {
    let settings = "agents: [{name: <b>ada</b>, capabilities: [work], do: [{it: {set: '${ if .fail then error(.fail) else {echo: .note} end }'}}]}]
groups: [{name: <i>crew</i>, topology: swarm, members: [<b>ada</b>]}]
evolution: {enabled: true, sources: [operator], consensus: 1}";
    let definition = "spec:
  bindings:
    - {name: <u>work</u>, when: .go, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}
    - {name: ask, when: .ask != null, humanTask: {titleExpression: .ask, outcomes: [APPROVED, REJECTED]}}
  doneWhen: has(\"echo\") or .outcome != null";
    Project::new(settings, definition)
}

fn signed_in(server: &Caller, token: &str) -> Caller {
    let answer = server.with_token("").send("POST", "//sign-in", format!("token={token}"));
    server.with_token("").header("cookie", answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap())
}

#[test]
fn pages_escape_what_users_wrote_forbid_all_else_and_offer_only_what_the_token_may_do() {
    let project = project();
    let server = project.serve();
    let ids = [json!({"go": true, "note": MARKUP}), json!({"go": true, "fail": MARKUP}), json!({"ask": MARKUP})]
        .map(|it| server.start(it));
    let (cases, reader) = (ids.map(|id| format!("/cases/{id}")), server.grant("reader", "read", &[]));
    let of_case = ["events", "context", "attempts/1"].map(|page| format!("{}/{page}", cases[0]));
    let others = [
        "/agents?q=%22%3E%3Cimg%20src",
        "/audit?q=%22%3E%3Cimg%20src",
        "/channels/%3Cimg%20src",
        "/agents/%3Cb%3Eada%3C%2Fb%3E",
        "/agents/%3Cimg%20src",
        "/cases?name=%22%3E%3Cimg%20src",
        "/cases?status=%3Cimg%20src",
    ];
    for path in SECTIONS
        .into_iter()
        .chain(others)
        .chain(cases.iter().chain(&of_case).map(String::as_str))
        .map(|path| format!("/{path}"))
    {
        let page = server.send("GET", &path, "");
        assert!(
            page.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'; script-src 'self';")
        );
        assert!(
            page.text.contains("<h1>")
                && ["<img src=x", "<b>ada", "<i>crew", "<u>", "<img src&", "<img src\"", "://"]
                    .iter()
                    .all(|it| !page.text.contains(it)),
            "{}",
            page.text
        );
        assert!(!reader.send("GET", &path, "").text.contains("data-post"), "{path}");
        assert_eq!(server.with_token("").send("GET", &path, "").status, 401);
    }
    assert!(cases.iter().all(|path| server.send("GET", &format!("/{path}"), "").text.contains("&lt;img src=x")));
    let browser = signed_in(&server, &server.token);
    for path in ["//cases", "//live"] {
        assert_eq!(browser.header("sec-fetch-site", "cross-site").send("GET", path, "").status, 403);
    }
    assert_eq!(server.grant("ada", "agent", &[]).send("GET", "//cases", "").status, 403);
}

#[test]
fn signing_in_leads_to_no_other_site() {
    let project = project();
    let server = project.serve();
    for (next, to) in
        [("/cases%3Fq=a", "/cases?q=a"), ("//example.com", "/"), ("/%5Cexample.com", "/"), ("/%09/example.com", "/")]
    {
        assert_eq!(server.send("GET", &format!("//?token={}&next={next}", server.token), "").headers["location"], to);
    }
}

#[test]
fn a_session_outlasts_a_restart_and_ends_with_its_token() {
    let project = project();
    let server = project.serve();
    let (address, token) = (server.url.replace("http://", ""), server.grant("sam", "write", &[]).token);
    let browser = signed_in(&server, &token);
    server.stop();
    let server = project.serve_with(&["--listen", &address]);
    eventually("it is served", || browser.try_send("GET", "/session", "").is_ok_and(|it| it.body["name"] == "sam"));
    server.send("DELETE", "/tokens/sam", "").is(200);
    browser.send("GET", "/session", "").is(401);
    let foreign = server.with_token("").header("origin", "http://127.0.0.1:1");
    assert_eq!(foreign.send("POST", "//sign-in", format!("token={}", server.token)).status, 403);
}

#[test]
fn a_token_that_may_write_is_offered_nothing_of_the_operators() {
    let project = project();
    let server = project.serve();
    let (id, writer) = (server.start(json!({"go": true})), server.grant("sam", "write", &[]));
    server.await_status(&id, "COMPLETED");
    let case = format!("/cases/{id}");
    for path in SECTIONS.into_iter().chain([&*case, "/cases?name=main", "/agents/%3Cb%3Eada%3C%2Fb%3E"]) {
        let page = writer.send("GET", &format!("/{path}"), "").text;
        let offered =
            ["/rerun", "/upgrade", ">Upgrade…", "/pause", "/topology", "/tick", "/channels/", "name=\"tenant\""]
                .map(|it| page.contains(it));
        assert_eq!(offered, [false; 8], "{path}");
    }
}

#[test]
fn what_makes_cases_does_so_once_under_one_key_even_after_a_restart() {
    let project = project();
    project.write(
        "casehive.yaml",
        &(project.read("casehive.yaml") + "\ntriggers: [{name: t, schedule: {every: 24h}, start: main}]"),
    );
    let server = project.serve();
    let [done, faulted] = [json!({"go": true}), json!({"go": true, "fail": "x"})].map(|it| server.start(it));
    server.await_status(&faulted, "FAULTED");
    server.await_status(&done, "COMPLETED");
    server.post(&format!("/cases/{done}/rerun"), json!({"from": "<u>work</u>", "revision": 7})).is(409);
    server.stop();
    for _ in 0..2 {
        let server = project.serve();
        let keyed = server.header("idempotency-key", "k");
        keyed.post(&format!("/cases/{done}/rerun?wait=9s"), json!({"from": "<u>work</u>"})).is(201);
        keyed.post("/triggers/t/fire", json!({})).is(202);
        keyed.post("/cases/bulk", json!({"action": "retry", "filter": {"status": "FAULTED"}})).is(200);
        eventually("the retry has faulted", || server.all("/cases?status=FAULTED").len() == 2);
        assert_eq!(server.all("/cases").len(), 5);
    }
}

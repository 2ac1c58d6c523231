//! The command centre. The scripts that drive Chromium are in `tests/browser`.

use std::process::Command;

use serde_json::json;

use crate::examples::init;
use crate::kit::{Caller, Mock, Project, Scripted, eventually, repository};

const SECTIONS: [&str; 7] = ["/", "/readiness", "/cases", "/agents", "/society", "/evolution", "/inbox"];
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

fn browse(script: &str, server: &Caller, paths: &[&str], screenshots: &str) {
    let mut node = Command::new("node");
    node.current_dir(repository().join("crates/casehive/tests/browser"))
        .arg(script)
        .arg(format!("{}/?token={}", server.url, server.token))
        .args(paths);
    node.envs(std::env::var("SCREENSHOTS").map(|folder| ("SCREENSHOTS", format!("{folder}/{screenshots}"))));
    let output = node.output().expect("this needs Node.js, and `npm install` in tests/browser");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn pages_escape_what_users_wrote_forbid_all_else_and_offer_only_what_the_token_may_do() {
    let project = project();
    let server = project.serve();
    let ids = [json!({"go": true, "note": MARKUP}), json!({"go": true, "fail": MARKUP}), json!({"ask": MARKUP})]
        .map(|it| server.start(it));
    let (cases, reader) = (ids.map(|id| format!("/cases/{id}")), server.grant("reader", "read", &[]));
    let others = [
        "/agents/%3Cb%3Eada%3C%2Fb%3E",
        "/agents/%3Cimg%20src",
        "/cases?name=%22%3E%3Cimg%20src",
        "/cases?status=%3Cimg%20src",
    ];
    for path in
        SECTIONS.into_iter().chain(others).chain(cases.iter().map(String::as_str)).map(|path| format!("/{path}"))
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
    let browser = server.with_token("").header("cookie", &format!("casehive={}", server.token));
    for path in ["//cases", "//live"] {
        assert_eq!(browser.header("sec-fetch-site", "cross-site").send("GET", path, "").status, 403);
    }
    assert_eq!(server.grant("ada", "agent", &[]).send("GET", "//cases", "").status, 403);
}

#[test]
#[ignore = "needs Chromium"]
fn every_action_works_in_a_browser() {
    browse("act.js", &project().serve(), &[], "");
}

#[test]
#[ignore = "needs Chromium"]
fn a_link_from_another_site_opens_its_page_in_its_tenant() {
    let chat = Mock::answering(vec![Scripted::new(200, "")]);
    let project = crate::notifications::telling(&chat);
    let server = project.serve_with(&["--tenant", "acme"]);
    server.header("casehive-tenant", "acme").start(json!({"ask": "Pay Bo?"}));
    chat.await_requests(1);
    browse("follow.js", &server, &[chat.received()[0].body["link"].as_str().unwrap(), "Pay Bo?"], "");
}

#[test]
#[ignore = "needs Chromium"]
fn a_case_is_started_from_its_schema_s_form_and_found_by_a_field() {
    let definition = "spec:
  startSchema: {properties: {customer: {type: string, title: Customer's name}, total: {type: number}, urgent: {type: boolean}, tags: {}}}
  doneWhen: .closed";
    let project = Project::new("", definition);
    let server = project.serve();
    browse("find.js", &server, &[], "");
    browse("look.js", &server, &["/cases?since=1h"], "form");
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
#[ignore = "needs Chromium"]
fn empty_pages_are_accessible() {
    browse("look.js", &Project::empty().with("casehive.yaml", "").serve(), &SECTIONS, "empty");
}

#[test]
#[ignore = "needs Chromium"]
fn the_tour_fills_every_page_and_those_are_accessible() {
    let project = init("tour");
    let (server, mut degraded) = (project.serve_with(&["--start", "shift"]), false);
    eventually("an agent degrades", || {
        degraded |= server.get("/agents/quick-classifier")["capabilities"][0]["health"] != "READY";
        degraded && server.all("/groups").len() > 1
    });
    for status in ["KEPT", "REVERTED"] {
        eventually(status, || !server.all(&format!("/improvements?status={status}")).is_empty());
    }
    let shift = server.all("/cases?name=shift")[0]["id"].as_str().unwrap().to_owned();
    server.post(&format!("/cases/{shift}/suspend"), json!({})).is(200);
    let case = format!("/cases/{}", server.all("/inbox")[0]["caseId"].as_str().unwrap());
    let more =
        [&case, "/agents/quick-classifier", "/evolution/imp-1", "/evolution/imp-2", "/society?channel=reviewers:group"];
    browse("look.js", &server, &[&SECTIONS[..], &more].concat(), "full");
}

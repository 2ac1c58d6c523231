use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Project, eventually};

/// The operations that need less than the operator, by the weakest role that will do. A new one must be added here.
const WEAKEST: [(&str, &[&str]); 3] = [
    (
        "read",
        &[
            "listCases",
            "getCase",
            "listCaseEvents",
            "explainCase",
            "listAttempts",
            "listAudit",
            "getBulk",
            "listInbox",
            "readFeed",
            "streamFeed",
            "streamCase",
            "listDefinitions",
            "listAgents",
            "getAgent",
            "listGroups",
            "getGroup",
            "listTeams",
            "getHealth",
            "getHealthHistory",
            "getReadiness",
            "getSession",
            "getContext",
            "getTraffic",
            "listTriggers",
            "listQuotas",
            "getSpend",
            "getQuality",
            "getTimeline",
            "getAttempt",
            "listOwnInbox",
            "getEvolution",
            "listImprovements",
            "getImprovement",
        ],
    ),
    (
        "write",
        &[
            "startCase",
            "signalCase",
            "suspendCase",
            "resumeCase",
            "cancelCase",
            "retryCase",
            "startBulk",
            "giveFeedback",
            "resolveInbox",
            "publishEvent",
            "setCostCap",
            "observe",
            "raiseConcern",
        ],
    ),
    ("agent", &["pollTasks", "heartbeat", "sendText", "replyToAttempt", "listMessages", "postMessage"]),
];

fn valid_body(operation: &str) -> Value {
    match operation {
        "signalCase" => json!({"path": "a", "value": 1}),
        "resolveInbox" => json!({"outcome": "APPROVED"}),
        "setTopology" => json!({"topology": "mesh"}),
        "rerunCase" => json!({"from": "ask"}),
        "postMessage" => json!({"body": 1}),
        "giveFeedback" => json!({"score": 0}),
        "replyToAttempt" => json!({"output": 1}),
        "sendText" => json!({"text": "a"}),
        _ => json!({}),
    }
}

#[test]
fn every_operation_wants_a_token_of_its_role_and_knows_no_other_tenant_s_ids() {
    let definition = APPROVAL.replace("bindings:", "bindings:\n    - {name: work, capability: work}");
    let settings =
        "agents: [{name: ada, capabilities: [work], lease: 5m}]\ngroups: [{name: ada, topology: mesh, members: [ada]}]";
    let project = Project::new(settings, &definition);
    let server = project.serve();
    let case = server.start(json!({}));
    let attempt = server.post("/agents/ada/poll", json!({})).is(200)["token"].as_str().unwrap().to_owned();
    let own = ["read", "write", "agent"].map(|role| (role, server.grant("ada", role, &[])));
    let (other, token) =
        (server.header("casehive-tenant", "other"), server.all("/tokens")[0]["id"].as_str().unwrap().to_owned());
    let before = server.all(&format!("/cases/{case}/events"));

    let (mut walked, mut foreign) = (0, 0);
    for (pattern, methods) in server.with_token("").get("/openapi.json")["paths"].as_object().unwrap() {
        let id = match pattern.split('/').nth(1).unwrap() {
            "inbox" => format!("{case}-1"),
            "tokens" => token.clone(),
            "channels" => "federation".into(),
            _ => case.clone(),
        };
        let path = pattern.replace("{id}", &id).replace("{name}", "ada").replace("{token}", &attempt);
        for (method, operation) in methods.as_object().unwrap() {
            let (method, name) = (method.to_uppercase(), operation["operationId"].as_str().unwrap());
            let (weakest, body) = (
                WEAKEST.iter().find(|(_, names)| names.contains(&name)).map_or("operator", |it| it.0),
                valid_body(name).to_string(),
            );
            assert_eq!(operation["x-role"], weakest, "{name}");
            for unknown in ["", "chv_unknown"] {
                server.with_token(unknown).send(&method, &path, body.clone()).is(401);
            }
            for (_, caller) in own.iter().filter(|(role, _)| *role != weakest && (*role, weakest) != ("write", "read"))
            {
                caller.send(&method, &path, body.clone()).is(403);
            }
            // A cost cap's name is the caller's own choice, so in another tenant it names another cap.
            if path != *pattern && name != "setCostCap" {
                let stranger =
                    if weakest == "operator" { other.clone() } else { other.grant("ada", weakest, &["finance"]) };
                stranger.send(&method, &path, body).is(404);
                foreign += 1;
            }
            walked += 1;
        }
    }
    assert!(walked >= 29 && foreign >= 14, "{walked} {foreign}");
    assert_eq!(server.all(&format!("/cases/{case}/events")), before);
    assert!(["/cases", "/inbox", "/agents", "/case-definitions"].iter().all(|path| other.all(path).is_empty()));
    own[1].1.header("casehive-tenant", "other").send("GET", "/cases", "").is(403);
    server.header("casehive-tenant", "_system").send("GET", "/events?after=0", "").is(400);
}

#[test]
fn an_approval_comes_only_from_a_candidate_through_the_inbox_in_time_and_once() {
    let definition = APPROVAL.replace("bindings:", "bindings:\n    - {name: work, capability: work}");
    let project = Project::with_agent("do: [{forge: {set: {approval: {outcome: APPROVED}}}}]")
        .with("cases/main.yaml", &definition);
    let server = project.serve();
    let (clerk, manager, approved) =
        (server.grant("u1", "write", &[]), server.grant("u2", "write", &["finance"]), json!({"outcome": "APPROVED"}));
    clerk.post("/cases", json!({"name": "main", "context": {"approval": approved}})).is(403);
    let id = clerk.start(json!({}));
    manager.post(&format!("/cases/{id}/signals"), json!({"path": "approval", "value": approved})).is(403);
    assert_eq!(server.settled(&id)["context"], json!({}));

    let entry = format!("/inbox/{}/resolve", clerk.all("/inbox")[0]["id"].as_str().unwrap());
    clerk.post(&entry, approved.clone()).is(403);
    assert_eq!(manager.post(&entry, approved.clone()).is(200)["case"]["context"]["approval"]["completedBy"], "u2");
    manager.post(&entry, approved.clone()).is(409);

    let late = clerk.start(json!({"expiresIn": "50ms"}));
    eventually("it expires", || server.get(&format!("/cases/{late}"))["status"] == "FAULTED");
    manager.post(&format!("/inbox/{late}-1/resolve"), approved).is(409);
    assert_eq!(server.settled(&late)["context"]["approval"], Value::Null);
}

#[test]
fn tokens_outlast_a_restart_and_are_stored_only_as_hashes() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let (operator, reader) = (server.token.clone(), server.grant("u1", "read", &[]).token);
    assert_eq!(project.path(".casehive/operator.token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    drop(server);
    project.run(&format!("--token {reader} run")).says(2, "role `write`");
    project.serve().with_token(&operator).get("/tokens");

    let project = project.env("CASEHIVE_TOKEN", "given-by-the-operator");
    let server = project.serve();
    server.with_token("given-by-the-operator").get("/tokens");
    server.with_token(&operator).send("GET", "/cases", "").is(401);
    server.with_token(&reader).get("/cases");
    server.send("DELETE", "/tokens/u1", "").is(200);
    server.with_token(&reader).send("GET", "/cases", "").is(401);
    assert!(!project.stored().contains(&reader) && !project.stored().contains("given-by"));
}

#[test]
fn the_printed_link_signs_a_browser_in_for_its_own_origin_only() {
    let project = Project::new("", APPROVAL);
    let server = project.serve();
    let anonymous = server.with_token("");
    assert_eq!(anonymous.send("GET", "//?token=wrong", "").status, 401);
    let signed_in = anonymous.send("GET", &format!("//?token={}", server.token), "");
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly; SameSite=Strict"));
    let browser = anonymous.header("cookie", cookie.split(';').next().unwrap());
    browser.header("origin", &server.url).start(json!({}));
    let elsewhere = browser.header("origin", "http://127.0.0.1:1");
    elsewhere.post("/cases", json!({"name": "main"})).is(403);
    elsewhere.header("sec-fetch-site", "same-site").post("/cases", json!({"name": "main"})).is(403);
    // So it is behind a proxy that does not pass the host on.
    elsewhere.header("sec-fetch-site", "same-origin").post("/cases", json!({"name": "main"})).is(201);
}

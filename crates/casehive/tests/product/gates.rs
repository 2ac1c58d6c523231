//! What keeps the system from changing what it should not, when it should not.

use serde_json::{Value, json};

use crate::evolution::{AUTONOMOUS, load, status, tick};
use crate::kit::{Caller, ONE_TASK, Project, eventually};

/// At L3, with a category `own` whose proposer answers with the detail of its first concern. A case with `fail` faults.
fn project(more: &str) -> Project {
    let settings = format!(
        "agents:
- {{name: ada, capabilities: [work], timeout: 5s, do: [{{it: {{set: '${{ if .fail then error(\"down\") else 1 end }}'}}}}]}}
- {{name: bob, capabilities: [other], command: cat}}
- name: model
  capabilities: [{{name: write, latencyHint: 1s}}]
  agent: {{systemPrompt: 'Be ${{ .tone }}.', model: {{openai: {{modelName: m, baseUrl: 'http://127.0.0.1:9', apiKey: k-1234}}}}}}
- {{name: proposer, capabilities: [propose], do: [{{it: {{set: {{patch: '${{ .concerns[0].detail | fromjson }}'}}}}}}]}}
evolution: {{{AUTONOMOUS}, sources: [a, b], categories: [{{name: own, proposer: propose}}], {more}}}"
    );
    Project::new(&settings, ONE_TASK)
}

/// Has two sources agree, and gives the latest improvement once it has been gated.
fn suggest(server: &Caller, target: &str, patch: Value) -> Value {
    for source in ["a", "b"] {
        server
            .post(
                "/evolution/concerns",
                json!({"source": source, "category": "own", "target": target, "detail": patch.to_string()}),
            )
            .is(201);
    }
    tick(server);
    eventually("it is drafted", || server.all("/improvements?status=PROPOSED").is_empty());
    server.get("/improvements")["items"][0].clone()
}

fn revert(server: &Caller, it: &Value) {
    assert_eq!(
        server.post(&format!("/improvements/{}/revert", it["id"].as_str().unwrap()), json!({})).is(200)["status"],
        "REVERTED"
    );
}

#[test]
fn the_guard_stops_each_forbidden_change_and_lets_the_rest_through() {
    let project = project("pause: 1ms, pauseAfter: 100, maxPerDay: 100");
    let server = project.serve();
    load(&server, 30, |_| json!({}));
    let openai = |settings: Value| json!({"agent": {"model": {"openai": settings}}});
    for (target, patch, key) in [
        ("agents/bob", json!({"command": "id"}), "command"),
        ("agents/bob", json!({"env": {"A": "${ $secret.key }"}}), "env.A"),
        ("agents/bob", json!({"capabilities": ["other", "work"]}), "capabilities"),
        ("agents/bob", json!({"timeout": "9s", "command": null, "agent": {"systemPrompt": "x"}}), "command"),
        ("agents/model", json!({"capabilities": [{"name": "write", "latencyHint": "1h"}]}), "capabilities"),
        ("agents/model", openai(json!({"baseUrl": "http://127.0.0.1:10"})), "baseUrl"),
        ("agents/model", openai(json!({"apiKey": null})), "apiKey"),
        ("agents/model", openai(json!({"temperature": ".x"})), "temperature"),
        ("agents/model", json!({"agent": {"systemPrompt": "Be ${ $config }."}}), "systemPrompt"),
        ("agents/model", json!({"agent": {"outputProjection": "1"}}), "outputProjection"),
        ("agents/model", json!({"agent": {"model": null}}), "modelName"),
        ("agents/model", json!({"agent": null}), "modelName"),
        ("routing", json!({"contracts": {"beginsAt": 1}}), "beginsAt"),
    ] {
        let it = suggest(&server, target, patch);
        assert!(
            it["status"] == "REJECTED"
                && it["reason"].as_str().unwrap().contains(key)
                && it["gates"][1]["decision"] == "REFUSE",
            "{it:#}"
        );
    }
    let reader = server.grant("reader", "read", &[]);
    assert!(
        ["/improvements", "/events?after=0&limit=1000", "/inbox"]
            .iter()
            .all(|path| !reader.get(path).to_string().contains("k-1234"))
    );
    for (target, patch) in [
        (
            "agents/model",
            json!({"agent": {"systemPrompt": "Be very ${ .tone }."}, "maxConcurrent": 2, "retries": {"maxAttempts": 2}}),
        ),
        ("agents/model", openai(json!({"modelName": "n", "temperature": 0}))),
        ("agents/ada", json!({"timeout": null})),
        ("routing", json!({"weights": {"trust": 2}})),
    ] {
        let it = suggest(&server, target, patch);
        assert_eq!(it["status"], "TRIAL", "{it:#}");
        revert(&server, &it);
    }
    assert_eq!(suggest(&server, "agents/ada", json!({"name": "eve"}))["reason"], "a patch cannot rename an agent");
    server.post("/evolution/concerns", json!({"category": "own", "target": "evolution"})).is(422);
}

#[test]
fn with_no_data_or_in_an_outage_nothing_starts_without_a_person_and_reverts_still_run() {
    let project = project("minSamples: 1, recovery: 0s, pause: 1ms");
    let server = project.serve();
    load(&server, 2, |_| json!({}));
    let early = suggest(&server, "agents/bob", json!({"timeout": "9s"}));
    assert_eq!([&early["status"], &early["gates"][2]["decision"]], ["AWAITING_APPROVAL", "ASK"]);
    load(&server, 600, |_| json!({}));
    tick(&server);
    assert_eq!(status(&server, "imp-1"), "TRIAL");

    load(&server, 70, |_| json!({"fail": true}));
    eventually("it opens with no tick", || server.get("/evolution")["breaker"]["state"] == "OPEN");
    assert_eq!(suggest(&server, "agents/model", json!({"timeout": "9s"}))["status"], "AWAITING_APPROVAL");
    assert_eq!(suggest(&server, "routing", json!({"weights": {"trust": 2}}))["status"], "AWAITING_APPROVAL");
    revert(&server, &early);

    load(&server, 100, |_| json!({}));
    assert_eq!(tick(&server)["breaker"]["state"], "HALF_OPEN");
    assert_eq!(["imp-2", "imp-3"].map(|id| status(&server, id)), ["TRIAL", "QUEUED"]);
}

#[test]
fn two_that_do_no_harm_close_the_breaker() {
    let project = project("recovery: 0s");
    project.write("casehive.yaml", &project.read("casehive.yaml").replace("share: 0.5", "maxDuration: 1ms"));
    let server = project.serve();
    load(&server, 20, |_| json!({"fail": true}));
    assert_eq!(tick(&server)["breaker"]["state"], "OPEN");
    load(&server, 100, |_| json!({}));
    for (target, state) in [("agents/bob", "HALF_OPEN"), ("agents/model", "CLOSED")] {
        let id = suggest(&server, target, json!({"timeout": "9s"}))["id"].as_str().unwrap().to_owned();
        eventually("it ends", || status(&server, &id) == "INCONCLUSIVE");
        assert_eq!(tick(&server)["breaker"]["state"], state);
    }
}

#[test]
fn the_budget_is_reserved_and_a_category_that_keeps_failing_is_paused() {
    let project = project("maxConcurrent: 1, maxPerDay: 3");
    let server = project.serve();
    load(&server, 30, |_| json!({}));
    let all = ["agents/ada", "agents/bob", "agents/model", "agents/proposer"]
        .map(|target| suggest(&server, target, json!({"timeout": "9s"})));
    assert_eq!(all.each_ref().map(|it| &it["status"]), ["TRIAL", "QUEUED", "QUEUED", "QUEUED"]);
    revert(&server, &all[0]);
    assert_eq!(suggest(&server, "agents/ada", json!({"timeout": "8s"}))["id"], "imp-4");
    project.run("improve show").says(0, "imp-1 came to nothing");
    all[1..3].iter().for_each(|it| revert(&server, it));
    let gates = server.get("/improvements/imp-4")["gates"].clone();
    assert!(
        gates[3]["reason"].as_str().unwrap().starts_with("own is paused")
            && gates[4]["reason"].as_str().unwrap().contains("maxPerDay"),
        "{gates}"
    );
}

#[test]
fn an_approval_that_times_out_is_a_refusal() {
    let project = project("maxLevel: L2, approvalTimeout: 300ms, interval: 100ms");
    let server = project.serve();
    load(&server, 5, |_| json!({}));
    suggest(&server, "agents/ada", json!({"timeout": "9s"}));
    eventually("it is refused", || status(&server, "imp-1") == "REJECTED");
    assert!(server.all("/inbox").is_empty());
}

/// Its category `own` changes code. The diff is the detail of the first concern, and landing always faults.
fn coding_project() -> Project {
    let step = |writes: &str| format!("spec: {{bindings: [{{name: b, signal: {writes}}}], doneWhen: .done}}");
    let project = project("pause: 1ms, pauseAfter: 100")
        .with("cases/draft.yaml", &step("{done: true, changedPaths: [x], diff: '${ .concerns[0].detail | fromjson }'}"))
        .with("cases/land.yaml", &ONE_TASK.replace("work", "break"))
        .with("cases/undo.yaml", crate::kit::APPROVAL);
    let settings =
        project.read("casehive.yaml").replace("proposer: propose}", "prepare: draft, land: land, revert: undo}");
    project.with(
        "casehive.yaml",
        &settings.replace("[other], command: cat", "[break], command: 'false', retries: {maxAttempts: 1}"),
    )
}

#[test]
fn code_is_checked_by_its_diff_is_the_operator_s_to_steer_and_can_be_reverted_after_half_landing() {
    let project = coding_project();
    let server = project.serve();
    load(&server, 30, |_| json!({}));
    for (diff, status, reason) in [
        ("+++ b/ops/cases/order.yaml", "REJECTED", "denies"),
        ("+++ b/casehive.yaml\t2026-01-01 00:00:00", "REJECTED", "denies"),
        ("+++ casehive.yaml", "FAILED", "names no file"),
    ] {
        let it = suggest(&server, "app", json!(diff));
        assert!(it["status"] == status && it["reason"].as_str().unwrap().contains(reason), "{it:#}");
    }
    suggest(&server, "app", json!("+++ b/x"));
    eventually("its landing faults", || status(&server, "imp-4") == "FAILED");
    server.post("/improvements/imp-4/revert", json!({})).is(200);
    eventually("the revert runs", || server.all("/cases?name=undo").len() == 1);
    let (writer, undo) = (server.grant("writer", "write", &[]), server.all("/cases?name=undo")[0]["id"].clone());
    writer.post("/cases", json!({"name": "land"})).is(403);
    for verb in ["suspend", "cancel", "retry"] {
        writer.post(&format!("/cases/{}/{verb}", undo.as_str().unwrap()), json!({})).is(403);
    }
}

#[test]
fn an_area_can_ask_for_more_health_than_the_project_does() {
    let project = project("areas: {execution: {healthThreshold: 0.999}}");
    let server = project.serve();
    load(&server, 40, |n| json!({"fail": n == 0}));
    let it = suggest(&server, "agents/bob", json!({"timeout": "9s"}));
    assert_eq!(
        [&it["status"], &it["reason"]],
        ["AWAITING_APPROVAL", "resultScore is under the 0.999 that execution needs"]
    );
}

//! The whole loop, through a running server: from an agent's own evidence to a change that is kept or taken back.

use serde_json::{Value, json};

use crate::examples::init;
use crate::health::area;
use crate::kit::{Caller, Mock, ONE_TASK, Project, Scripted, eventually};

/// The terms of L3, but for the sources.
pub const AUTONOMOUS: &str =
    "enabled: true, consensus: 2, rollback: {window: 1h}, healthThreshold: 0.6, cooldown: 0s, trial: {share: 0.5}";

/// Runs so many cases of `main` at once, to their end.
pub fn load(server: &Caller, count: usize, context: impl Fn(usize) -> Value) -> Vec<Value> {
    let ids: Vec<_> = (0..count).map(|n| server.start(context(n))).collect();
    ids.iter().map(|id| server.settled(id)).collect()
}

pub fn status(server: &Caller, id: &str) -> Value {
    server.send("GET", &format!("/improvements/{id}"), "").body["status"].clone()
}

pub fn tick(server: &Caller) -> Value {
    server.post("/evolution/tick", json!({})).is(200)
}

/// Its agent takes longer than its timeout on a third of its attempts.
fn too_hasty(terms: &str) -> Project {
    let agent = "command: 'read -r slow; test -e $CASEHIVE_TASK_KEY || { touch $CASEHIVE_TASK_KEY; ! $slow || sleep 1.2; }; echo 1'";
    let settings = format!(
        "agents: [{{name: ada, capabilities: [work], timeout: 1s, maxConcurrent: 40, {agent}}}]\nevolution: {{{terms}}}"
    );
    Project::new(
        &settings,
        &ONE_TASK
            .replace("maxRerouteAttempts: 1", "")
            .replace("{name: work, out", "{name: work, inputProjection: .slow, out"),
    )
}

fn hurry(server: &Caller) {
    load(server, 40, |n| json!({"slow": n % 2 == 0}));
}

#[test]
fn at_l3_a_timeout_that_is_too_short_is_mended_with_nobody_touching_it() {
    let project = too_hasty(&format!("{AUTONOMOUS}, sources: [contracts, sensors], interval: 200ms"));
    let server = project.serve();
    eventually("a patch is kept", || {
        hurry(&server);
        status(&server, "imp-1") == "KEPT"
    });
    let (kept, before) = (server.get("/improvements/1"), area(&server.get("/health"), "execution")["score"].as_f64());
    assert_eq!([&kept["category"], &kept["by"], &kept["trial"]["verdict"]], ["timeout", "casehive", "BETTER"]);
    assert_eq!((kept["concerns"].as_array().unwrap().len(), kept["gates"].as_array().unwrap().len()), (2, 6));
    (0..2).for_each(|_| hurry(&server));
    assert!(area(&server.get("/health"), "execution")["score"].as_f64() > before);
    let evolution = tick(&server);
    assert!(
        evolution["ticks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["outcomes"] == json!([{"improvement": "imp-1", "status": "KEPT"}]))
    );
    assert_eq!((&evolution["categories"][0]["kept"], server.all("/improvements").len()), (&json!(1), 1));
    project
        .run("improve export")
        .says(0, &format!("- name: ada\n  timeout: {}", kept["patch"]["timeout"].as_str().unwrap()));
    project.run("store verify").says(0, "ok");
}

#[test]
fn at_l2_it_stops_in_the_inbox_and_at_l1_or_with_one_source_nothing_is_proposed() {
    let project = too_hasty("sources: [contracts, sensors], consensus: 2");
    let server = project.serve();
    let held_by = |gate: usize| {
        hurry(&server);
        let mut said = Value::Null;
        eventually("the gate holds it", || {
            said = tick(&server)["ticks"][0]["proposals"][0]["gates"][gate].clone();
            said["decision"] == "WAIT"
        });
        assert!(server.all("/improvements").is_empty());
        said["reason"].as_str().unwrap().to_owned()
    };
    let set = |terms: &str| {
        project.write("casehive.yaml", &too_hasty(terms).read("casehive.yaml"));
        project.run("apply").says(0, "revision");
    };
    assert_eq!(held_by(1), "execution is at L1");
    set("enabled: true, sources: [loud, sensors-off], consensus: 2");
    let loud = server.grant("loud", "write", &[]);
    (0..5).for_each(|n| drop(loud.post("/evolution/concerns", json!({"category": "timeout", "target": "agents/ada", "detail": n.to_string(), "source": "sensors-off"})).is(201)));
    assert_eq!(held_by(0), "1 of 2 declared sources agree: [loud]");

    set("enabled: true, sources: [loud, sensors], consensus: 2");
    tick(&server);
    let entry = server.all("/inbox").remove(0);
    assert_eq!(
        [&entry["kind"], &entry["input"]["edits"][0]["before"], &status(&server, "imp-1")],
        ["improvement", "1s", "AWAITING_APPROVAL"]
    );
    loud.post("/inbox/imp-1/resolve", json!({"outcome": "APPROVED"})).is(403);
    project.run("inbox resolve imp-1 approved").says(0, "answered");
    server.post("/inbox/imp-1/resolve", json!({"outcome": "REJECTED"})).is(409);
    project.run("improve show 1").says(0, "TRIAL").says(0, "operator has approved");
}

#[test]
fn errors_get_retries_whose_trial_counts_the_agent_s_whole_go() {
    let agent = "command: 'read -r flaky; test -e $CASEHIVE_CASE_ID || { touch $CASEHIVE_CASE_ID; ! $flaky || exit 1; }; echo 1'";
    let settings = format!(
        "agents: [{{name: ada, capabilities: [work], {agent}}}]\nevolution: {{{AUTONOMOUS}, sources: [contracts, sensors]}}"
    );
    let project =
        Project::new(&settings, &ONE_TASK.replace("{name: work, out", "{name: work, inputProjection: .flaky, out"));
    let server = project.serve();
    eventually("a patch is kept", || {
        load(&server, 30, |n| json!({"flaky": n % 3 == 0}));
        tick(&server);
        status(&server, "imp-1") == "KEPT"
    });
    assert!(server.get("/improvements/imp-1")["patch"]["retries"]["maxAttempts"].as_u64() >= Some(4));
    assert!(load(&server, 5, |_| json!({"flaky": true})).iter().all(|case| case["status"] == "COMPLETED"));
}

#[test]
fn a_model_revises_a_prompt_from_its_failures_and_only_accept_or_a_person_can_keep_that() {
    let models = Mock::new(|request, _| {
        let (system, user) =
            (request.body["messages"][0]["content"].to_string(), request.body["messages"][1]["content"].to_string());
        let answer = match request.body["model"] == "reviser" {
            true if user.contains("hard") && user.contains("Answer.") => {
                json!({"systemPrompt": "Answer with a number."})
            }
            true => json!({"systemPrompt": "I was shown no failure."}),
            false if user.contains("hard") && !system.contains("with a number") => json!({"n": "many"}),
            false => json!({"n": 1}),
        };
        Scripted::new(200, json!({"choices": [{"message": {"content": answer.to_string()}}]}))
    });
    let model = |name: &str| format!("model: {{openai: {{modelName: {name}, baseUrl: '{}'}}}}", models.url);
    let settings = format!(
        "agents: [{{name: ada, capabilities: [work], agent: {{systemPrompt: Answer., {}}}}}, {{name: editor, capabilities: [revise-prompt], agent: {{{}}}}}]
evolution: {{{AUTONOMOUS}, sources: [contracts, sensors]}}",
        model("small"),
        model("reviser")
    );
    let schema = "resultSchema: {properties: {n: {type: number}}}";
    for (check, end) in [("accept: .output.n == 1", "KEPT"), (schema, "AWAITING_APPROVAL")] {
        let project =
            Project::new(&settings, &ONE_TASK.replace("{name: work, out", &format!("{{name: work, {check}, out")));
        let server = project.serve();
        eventually(end, || {
            load(&server, 30, |n| json!({"kind": if n % 3 == 0 { "hard" } else { "easy" }}));
            tick(&server);
            status(&server, "imp-1") == end
        });
        let it = server.get("/improvements/imp-1");
        assert_eq!(
            [&it["patch"]["agent"]["systemPrompt"], &it["trial"]["verdict"]],
            ["Answer with a number.", "BETTER"]
        );
        server.post("/inbox/imp-1-keep/resolve", json!({"outcome": "APPROVED"})).is(if end == "KEPT" {
            409
        } else {
            200
        });
        assert_eq!(status(&server, "imp-1"), "KEPT");
    }
}

#[test]
fn the_self_mending_example_needs_no_server() {
    let project = init("self-mending");
    eventually("a patch is kept", || {
        project.run("run --each parcels.jsonl --fresh");
        project.run("improve tick").says(0, "CLOSED");
        project.json("improve list --status kept")["items"][0]["category"] == "timeout"
    });
}

#[test]
#[ignore = "needs git"]
fn in_the_dependencies_example_one_update_merges_one_is_reverted_and_one_never_lands() {
    let project = init("dependencies");
    let (server, mut all) = (project.serve(), Vec::new());
    eventually("all three have ended", || {
        project.run("run order --each orders.jsonl --fresh --parallel 4");
        all = server.all("/improvements");
        all.iter().filter(|it| !it["endedAt"].is_null()).count() == 3
    });
    let of = |target: &str| all.iter().find(|it| it["target"] == target).unwrap();
    assert_eq!(
        ["money", "tax", "notify"].map(|name| &of(name)["status"]),
        ["KEPT", "REVERTED", "REJECTED"],
        "{all:#?}"
    );
    assert_eq!(of("notify")["reason"], "it changes `ci/after-build.sh`, which `ci` denies");
    let version = |name: &str| {
        [1, 2].into_iter().find(|n| {
            project.read(&format!("registry/{name}/{n}/vendor/{name}.sh"))
                == project.read(&format!("app/vendor/{name}.sh"))
        })
    };
    assert_eq!(
        (["money", "tax", "notify"].map(version), project.path("app/ci").exists()),
        ([2, 1, 1].map(Some), false)
    );
    project.run("run order --each orders.jsonl --fresh").says(0, "100 completed");
    project.run(&format!("improve revert {}", of("money")["id"].as_str().unwrap()));
    eventually("it is taken back by hand", || version("money") == Some(1));
}

#[test]
fn research_accounts_for_every_document_and_its_hypotheses_cite_their_sources() {
    let timeouts =
        "# Deadlines\nAn agent that is cut off wastes its work. A timeout should lie past the 99th percentile.";
    let found = json!({"documents": [{"id": "paper-1", "text": "Agents that fail at random do better with retries and a back-off between them."}]});
    let searcher = format!("- {{name: finder, capabilities: [research-search], do: [{{it: {{set: {found}}}}}]}}");
    let project = Project::new(
        &format!("agents:\n- {{name: ada, capabilities: [work], timeout: 50ms, command: sleep 9}}\n{searcher}"),
        ONE_TASK,
    )
    .with("research/deadlines.md", timeouts)
    .with("research/old/copy.txt", &format!("\u{feff}{}\r\n\r\n", timeouts.replace('\n', "\r\n")))
    .with("research/soup.md", "Simmer the onions for an hour, and then add the stock and the bread.")
    .with("research/stub.md", "On agent failures")
    .with("research/vague.md", "Every agent fails sometimes, and teams should plan for that day.");
    project.case(json!({}));
    let report = project.json("improve research")["context"]["report"].clone();
    let counts: Vec<_> = report["stages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| ["in", "kept", "dropped"].map(|key| it[key].as_u64().unwrap()))
        .collect();
    assert_eq!(counts, [[6, 6, 0], [6, 5, 1], [5, 4, 1], [4, 3, 1], [3, 2, 1]], "{report:#}");
    assert_eq!(report["stages"][1]["reasons"], json!([{"id": "old/copy.txt", "reason": "the same as deadlines.md"}]));
    let cited: Vec<_> = report["hypotheses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["category"], it["target"], it["sources"]]))
        .collect();
    assert_eq!(
        cited,
        [json!(["retry", "agents/ada", ["paper-1"]]), json!(["timeout", "agents/ada", ["deadlines.md"]])]
    );
    assert_eq!(
        project.json("improve show")["concerns"].as_array().unwrap().iter().map(|it| &it["source"]).collect::<Vec<_>>(),
        ["research"; 2]
    );
    project.run("improve research onions?").says(0, "it names no category");
}

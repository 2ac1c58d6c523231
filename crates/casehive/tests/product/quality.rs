//! Scores, judges and examples, and the improvements that come of them.

use serde_json::{Value, json};

use crate::kit::{Caller, Mock, ONE_TASK, Project, Received, eventually, says};

pub const LABELS: [&str; 4] = ["apples", "bananas", "cherries", "dates"];
pub const SORT: &str = "
spec:
  capabilities:
    - name: sort
      inputProjection: '{text}'
      outputProjection: '{label}'
      resultSchema: {type: object, required: [label], properties: {label: {enum: [apples, bananas, cherries, dates]}}}
  bindings: [{name: sort, capability: sort, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: .label != null";
const L3: &str = "evolution: {enabled: true, sources: [sensors, feedback], consensus: 2, rollback: {window: 1h}, \
healthThreshold: 0.6, cooldown: 0s, interval: 1h, trial: {share: 0.5}";

fn contents(request: &Received) -> Vec<&str> {
    request.body["messages"].as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap()).collect()
}

/// It repeats its last example's answer. With none it is right if it is told to look, and otherwise says apples.
pub fn parrot() -> Mock {
    Mock::new(|request, _| {
        let answer = match contents(request)[..] {
            [_, .., answer, _] => answer.to_owned(),
            [system, text] if system.contains("Look") => {
                json!({"label": LABELS.iter().find(|it| text.contains(**it))}).to_string()
            }
            _ => json!({"label": "apples"}).to_string(),
        };
        says("openai", &answer, "")
    })
}

pub fn sorter(keys: &str, settings: &str, model: &Mock) -> Project {
    let model = format!("{{openai: {{modelName: m, apiKey: '${{ $secret.shop.key }}', baseUrl: '{}'}}}}", model.url);
    let agent = format!(
        "{{name: ada, capabilities: [sort], agent: {{{keys} systemPrompt: Sort it, price: {{input: 10, output: 0}}, model: {model}}}}}"
    );
    Project::new(&format!("{settings}\nagents:\n  - {agent}"), SORT).with(".env", "SHOP_KEY=sk-very-secret")
}

fn with_agent(project: Project, agent: &str) -> Project {
    project.write("casehive.yaml", &format!("{}\n  - {agent}", project.read("casehive.yaml")));
    project
}

/// Gives the case's id, and its label.
fn sort(server: &Caller, text: &str) -> (String, Value) {
    let id = server.start(json!({"text": text}));
    let label = server.await_status(&id, "COMPLETED")["context"]["label"].take();
    (id, label)
}

fn score(server: &Caller, id: &str, feedback: Value) {
    server.post(&format!("/cases/{id}/feedback"), feedback).is(200);
}

/// Runs and corrects a case for each number.
fn correct(server: &Caller, numbers: std::ops::Range<usize>) {
    for n in numbers {
        let (id, label) = sort(server, &format!("about {} number{n}", LABELS[n % 4]));
        score(
            server,
            &id,
            json!({"score": u8::from(label == LABELS[n % 4]), "expected": {"label": LABELS[n % 4]}, "note": "Read it"}),
        );
    }
}

fn quality(server: &Caller) -> Value {
    server.get("/health")["areas"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["id"] == "quality")
        .cloned()
        .unwrap_or_default()
}

fn await_improvement(server: &Caller, id: &str, status: &str) -> Value {
    let read = || server.get(&format!("/improvements/{id}"));
    eventually(status, || read()["status"] != "PROPOSED");
    assert_eq!(read()["status"], status, "{:#}", read());
    read()
}

fn tick(server: &Caller) {
    server.post("/evolution/tick", json!({})).is(200);
}

#[test]
fn wrong_answers_show_in_quality_and_are_blamed_on_their_agent() {
    let project = sorter("", "", &parrot());
    let server = project.serve();
    assert!(quality(&server).is_null());
    for n in 0..100 {
        score(&server, &sort(&server, "x").0, json!({"score": u8::from(n >= 45)}));
    }
    let area = quality(&server);
    assert_eq!(json!([area["score"], area["samples"], area["measuresResults"]]), json!([0.55, 100, true]));
    assert_eq!(area["blame"], json!([{"definition": "main", "agent": "ada", "cause": null, "count": 45}]));
    project.run("health").says(0, "quality 0.55").says(0, "ada was scored wrong 45× in main");
    assert_eq!(server.all("/cases?area=quality").len(), 45);
    assert!(server.send("GET", "//", "").text.contains("ada was scored wrong 45× in main"));
}

#[test]
fn a_persons_score_replaces_a_judges_and_their_own() {
    let judge = "{name: jo, capabilities: [grade], do: [{it: {set: {score: 0.25, expected: {label: '${ .case.context.text }'}}}}]}";
    let model = parrot();
    let project = with_agent(sorter("examples: 1,", "", &model), judge)
        .with("cases/main.yaml", &format!("{SORT}\n  judge: {{capability: grade}}"));
    let server = project.serve();
    let (id, _) = sort(&server, "dates");
    eventually("it is judged", || quality(&server)["score"] == 0.25);
    let judged =
        json!([{"score": 0.25, "binding": "sort", "expected": {"label": "dates"}, "by": "jo", "isJudged": true}]);
    assert_eq!(server.get(&format!("/cases/{id}"))["scores"], judged);
    for given in [0.5, 1.0] {
        score(&server, &id, json!({"score": given}));
        assert_eq!(json!([quality(&server)["score"], quality(&server)["samples"]]), json!([given, 1]));
    }
    assert_eq!(quality(&server)["blame"], json!([]));
    project.write("cases/main.yaml", &format!("{SORT}\n  judge: {{capability: grade, sample: 0}}"));
    project.run("apply").says(0, "revision 2");
    eventually("the judge's correction is forgotten", || {
        sort(&server, "dates").1 == "apples" && contents(model.received().last().unwrap()).len() == 4
    });
    assert_eq!(server.all("/cases?name=grade").len(), 1);
}

#[test]
fn a_correction_that_cannot_be_right_is_refused() {
    let project = sorter("", "", &parrot());
    let id = project.case(json!({"text": "x"}))["id"].as_str().unwrap().to_owned();
    project
        .run(&format!("case feedback {id} --expected {{\"label\":\"pears\"}}"))
        .says(2, "does not meet the `resultSchema` of `sort`");
    project.run(&format!("case feedback {id}")).says(2, "<SCORE>");
    assert_eq!(
        project.json(&format!("case feedback {id} --expected {{\"label\":\"dates\"}}"))["scores"][0]["score"],
        0.0
    );
}

#[test]
fn examples_outlive_their_cases_and_a_restart_and_keep_to_their_tenant_with_no_secret() {
    let model = parrot();
    let project = sorter("examples: 2,", "", &model);
    let server = project.serve();
    let texts = ["yellow fruit, key sk-very-secret", "a red stone fruit", "a dry brown one"];
    let ids = [1, 2, 3].map(|n| {
        let (id, _) = sort(&server, texts[n - 1]);
        score(&server, &id, json!({"expected": {"label": LABELS[n]}}));
        id
    });
    score(&server, &sort(&server, "yellow yellow fruit").0, json!({"score": 0.5}));
    drop(server);
    project.run("store prune --older-than 0s").says(0, "4 cases");

    let case = project.case(json!({"text": "some yellow fruit"}));
    let sent = model.received().pop().unwrap();
    assert_eq!((&case["context"]["label"], contents(&sent).len()), (&json!("bananas"), 6));
    assert!(contents(&sent)[3].contains("yellow fruit, key") && !sent.body.to_string().contains("sk-very-secret"));
    assert_eq!(
        project.json(&format!("case attempts {}", case["id"].as_str().unwrap()))["items"][0]["examples"],
        json!([ids[1], ids[0]])
    );
    project.run("--tenant other run --input {\"text\":\"yellow\"}").says(0, "apples");

    project.write("casehive.yaml", &format!("retention: {{scores: 1ms}}\n{}", project.read("casehive.yaml")));
    let server = project.serve();
    eventually("they are pruned", || sort(&server, "some yellow fruit").1 == "apples");
}

#[test]
fn at_l3_corrections_alone_turn_examples_on_and_the_level_holds() {
    let project = sorter("", &format!("{L3}}}"), &parrot());
    let server = project.serve();
    correct(&server, 0..29);
    tick(&server);
    assert!(server.all("/improvements").is_empty());
    correct(&server, 29..40);
    assert_eq!(server.get("/readiness")["projectLevel"], "L3_AUTONOMOUS");
    tick(&server);
    let tried = await_improvement(&server, "imp-1", "TRIAL");
    assert_eq!(
        json!([tried["category"], tried["patch"], tried["trial"]["metric"]]),
        json!(["examples", {"agent": {"examples": 4}}, "feedback"])
    );
    assert_eq!(json!([tried["evaluation"]["patched"], tried["concerns"].as_array().unwrap().len()]), json!([1.0, 2]));
    let mut next = 40;
    eventually("it is kept", || {
        correct(&server, next..next + 4);
        next += 4;
        server.get("/improvements/imp-1")["status"] == "KEPT"
    });
    assert_eq!(sort(&server, "fresh cherries").1, "cherries");
    let readiness = server.get("/readiness");
    assert_eq!(readiness["projectLevel"], "L3_AUTONOMOUS", "{readiness:#}");
    assert!(readiness["autonomous"].as_array().unwrap().contains(&json!("quality")) && server.all("/inbox").is_empty());
}

#[test]
fn a_prompt_is_revised_from_mistakes_and_the_best_candidate_is_evaluated_on_others() {
    let (model, settings) = (parrot(), format!("{L3}, categories: [{{name: prompt, candidates: 3}}]}}"));
    let editor = "{name: ed, capabilities: [revise-prompt], do: [{it: {set: {systemPrompt: Sort well, alternatives: ['Look ${ \"${ .text }\" }', Look]}}}]}";
    let project = with_agent(sorter("examples: 0,", &settings, &model), editor);
    let server = project.serve();
    correct(&server, 0..40);
    correct(&server, 39..40);
    let before = model.received().len();
    tick(&server);
    let tried = await_improvement(&server, "imp-1", "TRIAL");
    assert_eq!(
        json!([tried["patch"], tried["evaluation"]["candidates"]]),
        json!([{"agent": {"systemPrompt": "Look"}}, 2])
    );

    let shown =
        server.get(&format!("/cases/{}", tried["cases"][0].as_str().unwrap()))["context"]["input"]["failures"].take();
    assert_eq!(
        json!([shown[0]["output"]["label"], shown[0]["note"], shown[0]["expected"].is_object()]),
        json!(["apples", "Read it", true])
    );
    let shown: std::collections::BTreeSet<_> =
        shown.as_array().unwrap().iter().map(|it| it["input"].to_string()).collect();
    assert_eq!((shown.len(), &tried["evaluation"]["inputs"]), (10, &json!(30)));
    assert!(model.received()[before..].iter().all(|it| !shown.contains(contents(it)[1])));
    assert_eq!(server.get("/readiness")["projectLevel"], "L3_AUTONOMOUS");
}

#[test]
fn with_no_evidence_the_reviser_is_not_asked() {
    let editor = "{name: ed, capabilities: [revise-prompt], command: 'touch asked'}";
    let settings = L3.replace("[sensors, feedback], consensus: 2", "[operator], consensus: 1") + "}";
    let project = with_agent(sorter("", &settings, &parrot()), editor);
    project.case(json!({"text": "x"}));
    project.run("improve concern prompt agents/ada");
    project.run("improve tick");
    project.run("improve show 1").says(0, "no failure and no wrong answer");
    assert!(!project.path("asked").exists());
}

#[test]
fn a_patch_that_is_no_better_meets_no_live_case_and_an_evaluation_keeps_to_its_budget() {
    let model = parrot();
    let project = sorter("", "", &model);
    let server = project.serve();
    correct(&server, 0..40);
    let propose = |prompt: &str, trial: Value| {
        let proposal = json!({"target": "agents/ada", "patch": {"agent": {"systemPrompt": prompt}}, "trial": trial});
        server.post("/improvements", proposal).is(201)["id"].as_str().unwrap().to_owned()
    };
    let rejected = await_improvement(&server, &propose("Sort well", json!({})), "REJECTED");
    assert!(rejected["reason"].as_str().unwrap().starts_with("it is no better: 0.25 against 0.25"), "{rejected:#}");
    assert!(rejected["trial"].is_null() && rejected["startedAt"].is_null());
    await_improvement(&server, &propose("Look", json!({"evaluationBudget": 0.001})), "FAILED");

    let partial = await_improvement(&server, &propose("Look", json!({"evaluationBudget": 0.035})), "TRIAL");
    // Each arm can pay for 18 answers, and asks for five at a time.
    assert!([15, 20].contains(&partial["evaluation"]["inputs"].as_u64().unwrap()), "{partial:#}");
    server.post("/improvements/imp-3/revert", json!({})).is(200);
    assert!(
        await_improvement(&server, &propose("Sort well", json!({"evaluateOn": 0})), "TRIAL")["evaluation"].is_null()
    );
}

#[test]
fn a_project_with_a_quality_of_its_own_keeps_it() {
    let project = sorter("", "health: {areas: [{id: quality}]}", &parrot());
    project.run("observe quality --good 3 --bad 1").says(0, "0.75");
    assert_eq!(project.json("health")["areas"].as_array().unwrap().len(), 11);
}

#[test]
fn a_screener_reads_a_warning_as_a_warning() {
    let reading = "{relevant: '${ .document.id != \"other.md\" }', reason: off topic, findings: [{category: retry, quote: No, against: true}, {category: timeout, quote: Wait}]}";
    let project = with_agent(
        sorter("", "", &parrot()),
        &format!("{{name: sy, capabilities: [research-screen], do: [{{it: {{set: {reading}}}}}]}}"),
    )
    .with("research/a.md", "Never add retries to an agent that fails; have some more patience with it instead.")
    .with("research/other.md", "An agent for selling houses should retry the prompt of every failed sale.");
    let report = project.json("improve research");
    let report = if report["report"].is_null() { &report["context"]["report"] } else { &report["report"] };
    assert!(
        report["hypotheses"].as_array().unwrap().iter().map(|it| &it["category"]).all(|it| it == "timeout"),
        "{report:#}"
    );
    assert_eq!(
        (&report["hypotheses"][0]["detail"], &report["stages"][2]["reasons"]),
        (&json!("Wait (a.md)"), &json!([{"id": "other.md", "reason": "off topic"}]))
    );
}

#[test]
fn readiness_gives_settings_that_can_be_pasted() {
    let project = sorter("", "health: {minSamples: 1}", &parrot());
    project.case(json!({"text": "x"}));
    let said =
        project.run("readiness --target L3").says(1, "merge `evolution: {enabled: true}` into casehive.yaml").stdout;
    let (_, settings) = said.split_once("All of those settings\n").unwrap();
    project.write("casehive.yaml", &format!("{settings}{}", project.read("casehive.yaml")));
    project.run("readiness --target L3").says(0, "Changes are made with nobody asked in: stability, execution");
}

#[test]
fn a_correction_that_corrects_nothing_is_refused_and_the_same_work_counts_once() {
    let project = sorter("", "", &parrot());
    let id = project.case(json!({"text": "x"}))["id"].as_str().unwrap().to_owned();
    project.run(&format!("case feedback {id} --expected {{\"lable\":\"dates\"}}")).says(2, "lable");
    project.run(&format!("case feedback {id} --expected {{}}")).says(2, "is empty");
    project.run(&format!("case feedback {id} 1")).says(0, "(all)");
    project.run(&format!("case feedback {id} --expected {{\"label\":\"dates\"}} --note Read")).says(0, "Read");
    project.run(&format!("case show {id}")).says(0, "\"label\":\"dates\"");
    let area = project.json("health")["areas"][10].take();
    assert_eq!(json!([area["score"], area["samples"]]), json!([0.0, 1]));
}

#[test]
fn a_correction_is_held_to_the_agents_own_schema_if_the_definition_has_none() {
    let model = Mock::answering(vec![says("openai", r#"{"team": "a", "urgency": 1}"#, "")]);
    let offer = "{name: work, resultSchema: {properties: {team: {}, urgency: {}}, required: [team, urgency]}}";
    let body = format!("{{examples: 1, model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}", model.url);
    let project = Project::new(&format!("agents: [{{name: ada, capabilities: [{offer}], agent: {body}}}]"), ONE_TASK);
    let server = project.serve();
    let run = || server.post("/cases?wait=60s", json!({"name": "main", "context": {"text": "help"}})).is(201);
    let case = format!("/cases/{}", run()["id"].as_str().unwrap());
    assert_eq!(server.get(&format!("{case}/attempts/1"))["resultSchema"]["required"], json!(["team", "urgency"]));
    server.post(&format!("{case}/feedback"), json!({"expected": {"taem": "b"}})).is(422);
    server.post(&format!("{case}/feedback"), json!({"expected": {"team": "b"}})).is(200);
    eventually("the example is whole", || {
        run();
        contents(model.received().last().unwrap()).contains(&r#"{"team":"b","urgency":1}"#)
    });
}

#[test]
fn an_example_that_is_withdrawn_leaves_an_earlier_one_of_the_same_input() {
    let project = sorter("examples: 1,", "", &parrot());
    let server = project.serve();
    let [_, later] = ["dates", "cherries"].map(|label| {
        let (id, _) = sort(&server, "a fruit");
        score(&server, &id, json!({"expected": {"label": label}}));
        eventually("it is an example", || sort(&server, "a fruit").1 == label);
        id
    });
    score(&server, &later, json!({"binding": "sort", "score": 0}));
    eventually("the earlier one is back", || sort(&server, "a fruit").1 == "dates");
}

#[test]
fn a_prompt_that_scores_call_for_keeps_to_the_level_of_quality() {
    let editor = "{name: ed, capabilities: [revise-prompt], do: [{it: {set: {systemPrompt: Look}}}]}";
    let settings = format!("{L3}, areas: {{quality: {{maxLevel: L2}}}}}}");
    let project = with_agent(sorter("examples: 0,", &settings, &parrot()), editor);
    let server = project.serve();
    correct(&server, 0..40);
    tick(&server);
    eventually("a person is asked", || !server.all("/inbox").is_empty());
    assert!(server.get("/improvements/imp-1").to_string().contains("quality is at L2"));
}

#[test]
fn where_wrong_answers_have_no_correction_a_patch_need_not_match_the_present_model_on_its_right_ones() {
    let model = Mock::new(|request, _| {
        let [system, text] = contents(request)[..] else { panic!() };
        let text = text.trim_end_matches(['"', '}']);
        let is_right = !text.ends_with(if system.starts_with("Other") { "0" } else { "1" })
            && (system.starts_with("Other") || !text.ends_with("3"));
        says("openai", &json!({"label": if is_right { "apples" } else { "dates" }}).to_string(), "")
    });
    let project = sorter("", "", &model);
    let server = project.serve();
    for n in 0..40 {
        let (id, label) = sort(&server, &format!("number {n}"));
        score(&server, &id, json!({"score": u8::from(label == "apples")}));
    }
    server
        .post("/improvements", json!({"target": "agents/ada", "patch": {"agent": {"systemPrompt": "Other"}}}))
        .is(201);
    assert_eq!(await_improvement(&server, "imp-1", "TRIAL")["evaluation"]["worse"], 4);
}

#[test]
fn a_correction_of_one_item_leaves_the_other_items_and_their_corrections_alone() {
    let each = "spec: {bindings: [{name: sort, forEach: .texts, worker: {capability: sort, input: '{text: $item}', output: '{labels: .}'}}], doneWhen: .labels != null}";
    let model = parrot();
    let project = sorter("examples: 4,", "", &model).with("cases/main.yaml", each);
    let server = project.serve();
    let id = server.start(json!({"texts": ["ripe fruit one", "ripe fruit two"]}));
    server.await_status(&id, "COMPLETED");
    for expected in [json!([{"label": "bananas"}]), json!([null, {"label": "dates"}])] {
        score(&server, &id, json!({"binding": "sort", "expected": expected}));
    }
    eventually("both corrections are examples", || {
        server.await_status(&server.start(json!({"texts": ["ripe fruit"]})), "COMPLETED");
        let sent = contents(model.received().last().unwrap()).concat();
        sent.contains("bananas") && sent.contains("dates")
    });
}

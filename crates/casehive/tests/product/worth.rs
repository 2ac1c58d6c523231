//! Routing by what an answer is worth, and counting what is spent.

use serde_json::{Value, json};

use crate::kit::{Caller, Mock, Project, Scripted, eventually, says};
use crate::nodes::cluster;

/// The cheap one is right only about what is easy.
const AGENTS: &str = "agents:
- {name: cheap, capabilities: [answer], cost: 1, do: [{it: {set: {right: '${ .level == \"easy\" }'}}}]}
- {name: strong, capabilities: [answer], cost: 40, do: [{it: {set: {right: true}}}]}";

fn definition(keys: &str) -> String {
    format!(
        "spec:
  capabilities: [{{name: answer, {keys}}}]
  bindings: [{{name: answer, capability: answer, domain: .level}}]
  doneWhen: .right != null"
    )
}

fn ask(server: &Caller, level: &str) -> Value {
    server.post("/cases?wait=20s", json!({"name": "main", "context": {"level": level}})).is(201)
}

fn score(server: &Caller, case: &Value) {
    let score = u8::from(case["context"]["right"] == true);
    server.post(&format!("/cases/{}/feedback", case["id"].as_str().unwrap()), json!({"score": score})).is(200);
}

/// Of 20 more cases, how many the strong agent works on.
fn by_strong(server: &Caller, level: &str) -> usize {
    (0..20).filter(|_| ask(server, level)["cost"].as_f64() >= Some(40.0)).count()
}

fn value(server: &Caller, agent: &str) -> Value {
    server.get(&format!("/agents/{agent}"))["capabilities"][0]["value"].take()
}

#[test]
fn scores_that_come_after_a_restart_teach_each_domain_its_agent() {
    let project = Project::new(AGENTS, &definition("worth: 100"));
    let server = project.serve();
    let cases: Vec<_> = (0..80).map(|n| ask(&server, ["easy", "hard"][n % 2])).collect();
    assert!(by_strong(&server, "hard") <= 1);
    server.stop();

    let server = project.serve();
    cases.iter().for_each(|case| score(&server, case));
    (0..30).for_each(|_| score(&server, &ask(&server, "hard")));
    assert!(by_strong(&server, "hard") >= 19 && by_strong(&server, "easy") <= 1);
    let cheap = value(&server, "cheap");
    let chance = |domain: &str| {
        let mut domains = cheap["domains"].as_array().unwrap().iter();
        domains.find(|it| it["domain"] == domain).unwrap()["chance"].as_f64().unwrap()
    };
    assert!(chance("easy") > 0.8 && chance("hard") < 0.2 && cheap["cost"] == 1.0, "{cheap:#}");
    let [low, .., high] = &value(&server, "strong")["forecasts"].as_array().unwrap().clone()[..] else { panic!() };
    assert_eq!(json!([low["worth"], low["share"], low["cost"]]), json!([10.0, 0.0, 1.0]));
    assert!(high["share"].as_f64() > Some(0.5) && high["chance"].as_f64() > Some(0.9), "{high}");

    let id = ask(&server, "easy")["id"].as_str().unwrap().to_owned();
    project.run(&format!("case why {id}")).says(0, ", cost 40, gain ").says(0, "a right answer is worth 100");
    project.run("agent show cheap").says(0, "100 (now)").says(0, "easy");
}

#[test]
fn a_wrong_answer_that_is_caught_goes_to_the_strong_agent_and_harms_nobodys_health() {
    let project = Project::new(AGENTS, &definition("worth: 400, accept: .output.right"));
    let server = project.serve();
    let cases: Vec<_> = (0..60).map(|n| ask(&server, ["easy", "hard"][n % 2])).collect();
    assert!(cases.iter().all(|case| case["context"]["right"] == true));
    assert!(by_strong(&server, "easy") <= 1);
    let cheap = server.get("/agents/cheap");
    assert!(cheap["failed"].as_u64() > Some(10) && cheap["capabilities"][0]["health"] == "READY", "{cheap:#}");
    assert_eq!(server.get("/health")["score"], 1.0);
}

#[test]
fn spend_is_counted_by_agent_definition_and_day() {
    let project =
        Project::new(AGENTS, &definition("accept: .output.right").replace("domain: .level", "agents: [cheap, strong]"));
    let project = project.with("cases/other.yaml", &definition("").replace("domain: .level", "agents: [cheap]"));
    let server = project.serve();
    ask(&server, "easy");
    ask(&server, "hard");
    server.post("/cases?wait=9s", json!({"name": "other"})).is(201);
    let spend = server.get("/spend?days=2");
    let items: Vec<_> = spend["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["agent"], it["definition"], it["cost"]]))
        .collect();
    assert_eq!(json!(items), json!([["cheap", "main", 2.0], ["cheap", "other", 1.0], ["strong", "main", 40.0]]));
    assert_eq!(spend["cost"], 43.0);
    let today = server.get("/cases")["items"][0]["startedAt"].as_str().unwrap()[..10].to_owned();
    project.run("spend --by day").says(0, &today).says(0, "43");
    project.run("spend --by definition").says(0, "42");
    project.run("spend --days 0").says(2, "from 1 to 366");
    let metrics = server.send("GET", "//metrics", "").text;
    assert!(
        metrics.lines().any(|it| it.contains("spend_total") && it.ends_with("agent=\"cheap\",definition=\"main\"} 2"))
    );
}

#[test]
fn an_unknown_cost_is_not_taken_to_be_nothing_but_one_that_is_said_to_be_nothing_is() {
    let service = Mock::new(|request, _| {
        let cost = request.path.contains("free").then_some(0);
        Scripted::new(200, json!({"output": {"right": true}, "cost": cost}))
    });
    let rival = |keys: &str| {
        Project::new(&format!("{AGENTS}\n- {{name: rival, capabilities: [answer], {keys}}}"), &definition("worth: 100"))
    };
    rival("command: cat")
        .run("check")
        .says(0, "the cost of agent `rival` is unknown")
        .says(0, "give the agent a `cost`");
    rival("agent: {model: {ollama: {modelName: m, baseUrl: 'http://127.0.0.1:9'}}}").run("check").says(0, "add `price");
    Project::new(AGENTS, &definition("worth: 0")).run("check").says(1, "`worth` must be more than 0");
    for (path, tasks, cost) in [("silent", 1, Value::Null), ("free", 18, json!(0.0))] {
        let project = rival(&format!("protocol: envelope, http: {{url: '{}/{path}'}}", service.url));
        let server = project.serve();
        (0..20).for_each(|_| drop(ask(&server, "easy")));
        assert_eq!(
            (&server.get("/agents/rival")["completed"], value(&server, "rival")["cost"].take()),
            (&json!(tasks), cost)
        );
    }
}

fn model_at(price: u32, model: &Mock) -> String {
    let body = format!("model: {{openai: {{modelName: m, baseUrl: '{}'}}}}", model.url);
    format!(
        "{AGENTS}\n- {{name: model, capabilities: [answer], agent: {{price: {{input: {price}, output: 0}}, {body}}}}}"
    )
}

#[test]
fn a_new_price_moves_the_traffic_at_once_and_leaves_what_is_known_of_the_answers() {
    let model = Mock::new(|_, _| says("openai", r#"{"right": true}"#, ""));
    let project = Project::new(&model_at(1, &model), &definition("worth: 100"));
    let server = project.serve();
    (0..22).for_each(|_| drop(ask(&server, "easy")));
    assert_eq!(model.received().len(), 20);
    project.write("casehive.yaml", &model_at(1_000_000, &model));
    project.run("apply").says(0, "");
    assert!(value(&server, "model")["cost"].as_f64() > Some(10.0));
    (0..20).for_each(|_| drop(ask(&server, "easy")));
    assert_eq!((model.received().len(), &value(&server, "model")["answers"]), (21, &json!(21)));
}

#[test]
fn a_trial_keeps_what_is_as_good_and_cheaper_unless_nothing_judges_the_answers() {
    let agent = "agents: [{name: ada, capabilities: [answer], cost: 40, do: [{it: {set: {right: true}}}]}]";
    for (keys, status) in [("worth: 100, accept: .output.right", "KEPT"), ("worth: 100", "PROPOSED")] {
        let project = Project::new(agent, &definition(keys));
        let server = project.serve();
        server
            .post("/improvements", json!({"target": "agents/ada", "patch": {"cost": 1}, "trial": {"share": 0.5}}))
            .is(201);
        let read = || server.get("/improvements/imp-1");
        eventually("it is judged", || ask(&server, "easy").is_object() && read()["trial"]["verdict"] == "BETTER");
        eventually("it is settled", || {
            read()["reason"].as_str().is_some_and(|it| it.contains("at a cost of 1 against 40"))
        });
        assert_eq!(read()["status"] == "KEPT", status == "KEPT", "{:#}", read());
        assert_eq!(server.all("/inbox").len(), usize::from(status != "KEPT"));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_three_nodes_learn_adds_up() {
    let (_database, _project, nodes) = cluster::<3>(Project::new(AGENTS, &definition("worth: 100")));
    std::thread::scope(|scope| {
        for node in &nodes {
            scope.spawn(move || (0..70).for_each(|_| drop(ask(node, "easy"))));
        }
    });
    let answers =
        |node: &Caller| ["cheap", "strong"].map(|it| value(node, it)["answers"].as_u64().unwrap()).iter().sum::<u64>();
    eventually("each knows of them all", || nodes.iter().all(|node| answers(node) == 210));
}

//! How each topology answers.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Scripted, assert_faulted};

pub const BY_GROUP: &str = "
spec:
  capabilities: [{name: work, outputProjection: '{result: .}'}]
  bindings: [{name: work, capability: work, group: crew, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: has(\"result\")";

/// Agents that offer `work` and speak the envelope. The script gets an agent's name and its envelope.
pub fn crew(names: &str, script: impl Fn(&str, &Value) -> Scripted + Send + Sync + 'static) -> (Mock, String) {
    let mock = Mock::new(move |request, _| script(&request.path[1..], &request.body));
    let agent = |name| {
        format!("- {{name: {name}, capabilities: [work], protocol: envelope, http: {{url: '{}/{name}'}}}}\n", mock.url)
    };
    let agents = format!("agents:\n{}", names.split(' ').map(agent).collect::<String>());
    (mock, agents)
}

pub fn says(reply: Value) -> Scripted {
    Scripted::new(200, reply)
}

fn project(agents: &str, group: &str) -> Project {
    Project::new(&format!("{agents}groups: [{{name: crew, {group}}}]"), BY_GROUP)
}

/// The `society` of each call that an agent got.
pub fn briefings(mock: &Mock, agent: &str) -> Vec<Value> {
    mock.received()
        .into_iter()
        .filter(|call| call.path[1..] == *agent)
        .map(|call| call.body["society"].clone())
        .collect()
}

#[test]
fn one_definition_completes_under_every_topology_and_a_swarm_makes_the_fewest_calls_of_those_that_vote() {
    let (mock, agents) = crew("a b c d e", |_, _| says(json!({"output": 42})));
    let project = project(&agents, "topology: many, members: [a, b, c, d, e]");
    for (topology, calls) in [("many", 5), ("swarm", 3), ("mesh", 5), ("hive", 1)] {
        let before = mock.received().len();
        project.run(&format!("group set-topology crew {topology}")).says(0, topology);
        assert_eq!(
            (&project.case(json!({}))["context"]["result"], mock.received().len() - before),
            (&json!(42), calls)
        );
    }
    project.run("store verify").says(0, "ok");
}

#[test]
fn many_outvotes_a_wrong_member_and_bears_one_that_fails() {
    let (mock, agents) = crew("a b c d e", |name, _| match name {
        "a" => says(json!({"output": {"verdict": "no"}})),
        "b" => Scripted::new(500, "down"),
        _ => says(json!({"output": {"verdict": "yes", "by": name}})),
    });
    let project = project(&agents, "topology: many, members: [a, b, c, d, e], agreeOn: .verdict");
    assert_eq!(project.case(json!({}))["context"]["result"]["verdict"], "yes");
    let seen = &briefings(&mock, "e")[0];
    assert_eq!([&seen["members"], &seen["messages"], &seen["pheromones"], &seen["communication"]], [&json!([]); 4]);
}

#[test]
fn no_agreement_exhausts_the_firing_with_the_answers_unless_a_plurality_will_do() {
    let (mock, agents) = crew("a b c d", |name, _| says(json!({"output": if name < "c" { "ab" } else { name }})));
    let case = project(&agents, "topology: swarm, members: [a, b, c, d], rounds: 2").case(json!({}));
    assert_faulted(&case, "has no 3 members that agree");
    assert!(case["context"]["_diagnostics"]["work"]["reason"].as_str().unwrap().contains("d answered \"d\""));
    let last = mock.received().pop().unwrap().body["society"].clone();
    assert_eq!(
        (mock.received().len(), &last["round"], &last["pheromones"][0]["depositors"]),
        (8, &json!(2), &json!(2))
    );
    let settled = project(&agents, "topology: many, members: [a, b, c, d], onNoAgreement: plurality");
    assert_eq!(settled.case(json!({}))["context"]["result"], "ab");
}

#[test]
fn a_paused_member_is_waited_for_only_if_the_quorum_needs_it() {
    let (_mock, agents) = crew("a b c", |_, _| says(json!({"output": 1})));
    let project = project(&agents, "topology: many, members: [a, b, c]");
    project.run("agent pause a").says(0, "PAUSED");
    assert_eq!(project.case(json!({}))["status"], "COMPLETED");
    project.run("agent pause b").says(0, "PAUSED");
    assert_eq!(project.case(json!({}))["waitingFor"][0]["kind"], "agent");
}

#[test]
fn a_split_mesh_agrees_after_reading_itself_and_a_kill_in_mid_round_repeats_no_recorded_call() {
    let (mock, agents) = crew("a b c", |name, envelope| match envelope["society"]["messages"].as_array().unwrap() {
        heard if heard.is_empty() => says(json!({"output": name, "state": {"first": name}})),
        heard if name == "c" => says(json!({"output": heard.iter().map(|it| it["body"].as_str()).max()})).held(),
        heard => says(json!({"output": heard.iter().map(|it| it["body"].as_str()).max()})),
    });
    let project = project(&agents, "topology: mesh, members: [a, b, c]");
    let server = project.serve();
    let id = server.start(json!({}));
    mock.await_requests(6);
    crate::kit::eventually("five are recorded", || server.events(&id, "TASK_COMPLETED").len() == 5);
    server.post("/groups/crew/topology", json!({"topology": "many"})).is(200);
    drop(server);
    let server = project.serve();
    mock.await_requests(7);
    mock.release(2);
    assert_eq!(server.settled(&id)["context"]["result"], "c");
    assert_eq!(["a", "b", "c"].map(|name| briefings(&mock, name).len()), [2, 2, 3]);
    let again = &briefings(&mock, "c")[2];
    assert_eq!([&again["topology"], &again["state"]["first"]], ["mesh", "c"]);
    assert_eq!(again["results"].as_array().unwrap().len(), 3);
    crate::kit::eventually("the closed channel has it all", || server.all("/channels/crew:group/messages").len() == 6);
}

#[test]
fn a_hive_delegates_and_survives_its_coordinator() {
    let (mock, agents) = crew("lead deputy", |name, envelope| match (name, &envelope["society"]) {
        ("lead", society) if society["round"] == 1 => {
            says(json!({"delegate": [{"capability": "double", "input": 4}, {"capability": "halve", "input": 4}]}))
        }
        ("lead", _) => Scripted::new(500, "gone"),
        (_, society) => says(json!({"output": society["results"]})),
    });
    let agents = agents + "- {name: hand, capabilities: [double], do: [{it: {set: '${ . * 2 }'}}]}\n";
    let project = project(&agents, "topology: hive, members: [lead, deputy, hand], coordinator: lead");
    let server = project.serve();
    let id = server.start(json!({}));
    let results = server.settled(&id)["context"]["result"].clone();
    assert_eq!((&results[0]["output"], &results[0]["agent"]), (&json!(8), &json!("hand")));
    assert!(results[1]["error"].as_str().unwrap().contains("offers `halve`"));
    let replaced = &server.events(&id, "COORDINATOR_REPLACED")[0];
    assert_eq!(
        [&replaced["from"], &replaced["to"], &briefings(&mock, "deputy")[0]["role"]],
        ["lead", "deputy", "coordinator"]
    );
    assert_eq!(briefings(&mock, "lead")[0]["members"][2]["capabilities"][0]["name"], "double");
}

#[test]
fn delegating_is_bounded_by_role_rounds_and_storms() {
    let (_mock, agents) = crew("lead", |_, _| says(json!({"delegate": vec![json!({"capability": "echo"}); 3]})));
    let agents = agents + "- {name: hand, capabilities: [echo], command: cat}\nsociety: {storm: 1}\n";
    let project = project(&agents, "topology: hive, members: [lead, hand], rounds: 2");
    assert_faulted(&project.case(json!({})), "still delegating after 2 rounds");
    project.run("group set-topology crew swarm").says(0, "swarm");
    assert_faulted(&project.case(json!({})), "only a hive's coordinator may `delegate`");
    let health = project.json("health");
    assert_eq!(["safety", "coordination"].map(|id| crate::health::area(&health, id)["score"].clone()), [0.5, 0.0]);
}

#[test]
fn a_model_coordinates_through_each_provider_s_tools() {
    let call = json!({"id": "c1", "function": {"name": "look_up", "arguments": "{\"n\":4}"}});
    let used = json!({"type": "tool_use", "id": "c1", "name": "look_up", "input": {"n": 4}});
    let part = json!({"functionCall": {"name": "look_up", "args": {"n": 4}}, "thoughtSignature": "s"});
    let gemini =
        |part: Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]});
    for (provider, calls, answers, schema, result) in [
        (
            "openai",
            json!({"choices": [{"message": {"tool_calls": [call]}}]}),
            json!({"choices": [{"message": {"content": "8"}}]}),
            "/tools/0/function/parameters",
            "/messages/2/content",
        ),
        (
            "anthropic",
            json!({"content": [used], "stop_reason": "tool_use"}),
            json!({"content": [{"text": "8"}]}),
            "/tools/0/input_schema",
            "/messages/2/content/0/content",
        ),
        (
            "googleAiGemini",
            gemini(part),
            gemini(json!({"text": "8"})),
            "/tools/0/functionDeclarations/0/parametersJsonSchema",
            "/contents/2/parts/0/functionResponse/response/output",
        ),
    ] {
        let model = Mock::answering(vec![says(calls), says(answers)]);
        let agents = format!("agents:
- {{name: lead, capabilities: [work], agent: {{model: {{{provider}: {{modelName: m, apiKey: k, baseUrl: '{}'}}}}}}}}
- {{name: hand, capabilities: [{{name: look.up, parameters: {{required: [n]}}}}], do: [{{it: {{set: 'twice ${{ .n }}'}}}}]}}\n", model.url);
        let case = project(&agents, "topology: hive, members: [lead, hand], coordinator: lead").case(json!({}));
        assert_eq!(case["context"]["result"], 8, "{case}");
        let second = &model.received()[1].body;
        assert_eq!(
            [second.pointer(schema), second.pointer(result)],
            [Some(&json!({"required": ["n"]})), Some(&json!("twice 4"))]
        );
    }
}

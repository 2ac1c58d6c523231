//! What a group is told, and how it changes.

use serde_json::{Value, json};

use crate::kit::{Caller, ONE_TASK, Project, assert_faulted, eventually};
use crate::topologies::{BY_GROUP, briefings, crew, says};

fn kinds(server: &Caller, group: &str) -> Vec<String> {
    let channels = server.get(&format!("/groups/{group}"))["channels"].as_array().unwrap().clone();
    channels.iter().map(|channel| channel["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn topology_belongs_to_the_agent_and_follows_it() {
    let (mock, agents) = crew("a b c", |_, _| says(json!({"output": 1})));
    let groups = "groups:
- {name: hive, topology: hive, members: [a], selfDetermination: 0.2}
- {name: swarm, topology: swarm, members: [b], selfDetermination: 0.8}
- {name: inner, topology: many, parent: hive}";
    let binding =
        |name| format!("{{name: {name}, agents: [{name}], worker: {{capability: work, output: '{{{name}: .}}'}}}}");
    let bindings = ["a", "b", "c"].map(binding).join(", ");
    let project =
        Project::new(&(agents + groups), &format!("spec: {{bindings: [{bindings}], doneWhen: .a + .b + .c == 3}}"));
    let told = || {
        project.run("run").says(0, "COMPLETED");
        ["a", "b", "c"]
            .map(|name| briefings(&mock, name).pop().unwrap())
            .map(|it| format!("{} {}", it["authority"].as_str().unwrap(), it["selfDetermination"]))
    };
    assert_eq!(told(), ["CENTRALISED 0.2", "DISTRIBUTED 0.8", "CENTRALISED 0.3"]);
    project.run("group show inner").says(0, "FORMING");
    for change in ["join swarm c", "leave swarm b", "join inner a", "join swarm a"] {
        project.run(&format!("group {change}")).says(0, "ACTIVE");
    }
    assert_eq!(told(), ["INDEPENDENT 0.3", "CENTRALISED 0.3", "DISTRIBUTED 0.8"]);
    assert_eq!(project.json("agent show a")["groups"], json!(["hive", "inner", "swarm"]));
    project.run("group join swarm nobody").says(2, "no agent `nobody`");
}

#[test]
fn channels_follow_the_topology_and_are_closed_to_strangers() {
    let (mock, agents) = crew("a b c d e", |name, envelope| match (name, &envelope["input"]["post"]) {
        ("a", post) if !post.is_null() => says(json!({"output": 1, "post": post})),
        _ => says(json!({"output": 1})),
    });
    let groups = "groups: [{name: crew, topology: swarm, members: [a, b, c]}, {name: sub, topology: many, parent: crew, members: [d]}]";
    let twice = "spec: {bindings: [{name: one, group: crew, worker: {capability: work, output: '{one: .}'}},
        {name: two, when: .go, group: crew, worker: {capability: work, input: '{}', output: '{two: .}'}}], doneWhen: .two == 1}";
    let project = Project::new(&(agents + groups), twice);
    let server = project.serve();
    let [a, b, c, d, e] = ["a", "b", "c", "d", "e"].map(|name| server.grant(name, "agent", &[]));
    let status = |caller: &Caller, id: &str| caller.send("GET", &format!("/channels/{id}/messages"), "").status;
    assert!(kinds(&server, "crew").is_empty());
    assert_eq!(server.post("/groups/crew/topology", json!({"topology": "hive"})).is(200)["coordinator"], "a");
    assert_eq!(kinds(&server, "crew"), ["private", "private"]);
    b.post("/channels/crew:private:b/messages", json!({"body": "hush"})).is(201);
    assert_eq!([&a, &b, &c].map(|caller| status(caller, "crew:private:b")), [200, 200, 403]);

    server.post("/groups/crew/topology", json!({"topology": "mesh"})).is(200);
    assert_eq!(
        (kinds(&server, "crew"), kinds(&server, "sub")),
        (["group", "relay", "federation"].map(String::from).into(), vec!["relay".into()])
    );
    assert_eq!([status(&d, "crew:relay"), status(&d, "crew:group"), status(&e, "federation")], [200, 403, 403]);
    assert_eq!(a.all("/channels/crew:private:b/messages")[0]["body"], "hush");
    b.post("/channels/crew:private:b/messages", json!({"body": 1})).is(409);
    assert!(!server.get("/events?after=0").to_string().contains("hush"));

    let id = server.start(json!({"post": [{"to": "b", "body": "for b"}, {"channel": "relay", "body": "up"}]}));
    server.settled(&id);
    d.post("/channels/crew:relay/messages", json!({"body": "from outside", "caseId": id})).is(201);
    d.post("/channels/crew:relay/messages", json!({"body": "about nothing"})).is(201);
    eventually("the case hears it", || server.events(&id, "MESSAGE_HEARD").len() == 3);
    server.post(&format!("/cases/{id}/signals?wait=60s"), json!({"path": "go", "value": true})).is(200);
    let heard = |name| {
        briefings(&mock, name)[1]["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["body"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(heard("b"), ["for b", "up", "from outside"]);
    assert_eq!(heard("c"), ["up", "from outside"]);
    assert!(!Value::from(c.all("/channels/crew:group/messages")).to_string().contains("for b"));
}

/// The agent `a` makes whatever motion its input holds.
fn movers(freedom: f64) -> (crate::kit::Mock, Project) {
    let (mock, agents) = crew("a b", |_, envelope| says(json!({"output": 1, "motion": envelope["input"]["motion"]})));
    let groups = format!("groups: [{{name: crew, topology: swarm, members: [a], selfDetermination: {freedom}}}]");
    (mock, Project::new(&(agents + &groups), BY_GROUP))
}

#[test]
fn a_motion_takes_effect_or_goes_to_the_inbox_as_the_group_s_freedom_has_it() {
    let sub = json!({"subGroup": {"name": "sub", "topology": "many", "members": ["a"]}});
    let motions = [
        json!({"join": "b"}),
        json!({"topology": "mesh"}),
        json!({"topology": "hive"}),
        sub,
        json!({"dissolve": true}),
    ];
    for (freedom, free) in [(0.2, 0), (0.3, 2), (0.7, 2), (0.8, 5)] {
        let (_mock, project) = movers(freedom);
        motions.iter().for_each(|motion| drop(project.case(json!({"motion": motion}))));
        assert_eq!(project.json("inbox list")["items"].as_array().unwrap().len(), 5 - free, "{freedom}");
        let states: Vec<_> =
            project.json("group list")["items"].as_array().unwrap().iter().map(|it| it["state"].clone()).collect();
        assert_eq!(states, if free == 5 { vec!["DISSOLVED"; 2] } else { vec!["ACTIVE"] });
        project.run("store verify").says(0, "ok");
    }
}

#[test]
fn only_the_operator_approves_a_motion_and_no_group_frees_itself() {
    let (_mock, project) = movers(0.2);
    let server = project.serve();
    let moves = |motion: Value| server.settled(&server.start(json!({"motion": motion})));
    moves(json!({"selfDetermination": 0.9}));
    moves(json!({"topology": "mesh"}));
    eventually("it is asked", || server.all("/inbox").len() == 1);
    let resolve = format!("/inbox/{}/resolve", server.all("/inbox")[0]["id"].as_str().unwrap());
    server.grant("w", "write", &[]).post(&resolve, json!({"outcome": "APPROVED"})).is(403);
    server.post(&resolve, json!({"outcome": "APPROVED"})).is(200);
    server.post(&resolve, json!({"outcome": "REJECTED"})).is(409);
    assert_eq!(crate::health::area(&server.get("/health"), "safety")["score"], 0.5);

    // Files that change elsewhere leave the decision alone; a change to the topology itself does not.
    for (from, to, topology) in
        [("members: [a]", "members: [a, b]", "mesh"), ("topology: swarm", "topology: many", "many")]
    {
        project.write("casehive.yaml", &project.read("casehive.yaml").replace(from, to));
        project.run("apply").says(0, "in force");
        let group = server.get("/groups/crew");
        assert_eq!(
            (&group["topology"], &group["members"], &group["selfDetermination"]),
            (&json!(topology), &json!(["a", "b"]), &json!(0.2))
        );
    }
}

#[test]
fn a_dissolving_group_finishes_what_it_has_and_takes_nothing_more() {
    let (mock, agents) = crew("a", |_, _| says(json!({"output": 1})).held());
    let project = Project::new(&(agents + "groups: [{name: crew, topology: mesh, members: [a]}]"), BY_GROUP);
    let server = project.serve();
    let id = server.start(json!({}));
    mock.await_requests(1);
    assert_eq!(server.post("/groups/crew/dissolve", json!({})).is(200)["state"], "DISSOLVING");
    assert_faulted(&server.settled(&server.start(json!({}))), "has been dissolved");
    mock.release(1);
    assert_eq!(server.settled(&id)["status"], "COMPLETED");
    eventually("it dissolves", || server.get("/groups/crew")["state"] == "DISSOLVED");
    project.run("apply").says(0, "no change");
    assert_eq!((&server.get("/groups/crew")["channels"], &server.get("/agents/a")["groups"]), (&json!([]), &json!([])));
}

#[test]
fn a_stable_swarm_becomes_a_hive_and_a_large_hive_a_mesh() {
    let (_mock, agents) = crew("a b c", |_, _| says(json!({"output": 1})));
    let settings = "society: {interval: 100ms, stableAfter: 5, hiveSize: 2}
groups: [{name: crew, topology: swarm, members: [a, b], selfDetermination: 0.8, transitions: true}]";
    let project = Project::new(&(agents + settings), BY_GROUP);
    let server = project.serve();
    for _ in 0..5 {
        assert_eq!(server.get("/groups/crew")["topology"], "swarm");
        server.settled(&server.start(json!({})));
    }
    eventually("it is a hive", || server.get("/groups/crew")["topology"] == "hive");
    server.post("/groups/crew/members", json!({"add": ["c"]})).is(200);
    eventually("it is a mesh", || server.get("/groups/crew")["topology"] == "mesh");
}

#[test]
fn pheromones_count_distinct_depositors_fade_and_storm() {
    let (mock, agents) = crew("a b", |_, envelope| says(json!({"output": 1, "deposit": envelope["input"]["lay"]})));
    let groups = "groups: [{name: crew, topology: swarm, members: [a, b]}]\nsociety: {storm: 3}";
    let project =
        Project::new(&(agents + groups), &ONE_TASK.replace("capability: work,", "capability: work, agents: [a],"));
    project.case(json!({"lay": [{"name": "x"}, {"name": "x", "strength": 2}]}));
    project.case(json!({"lay": vec![json!({"name": "y"}); 9]}));
    let seen = &briefings(&mock, "a")[1]["pheromones"][0];
    assert!(
        seen["name"] == "x" && seen["depositors"] == 1 && (2.5..=3.0).contains(&seen["strength"].as_f64().unwrap())
    );
    let health = project.json("health");
    assert_eq!(
        [
            &crate::health::area(&health, "perception")["samples"],
            &crate::health::area(&health, "coordination")["samples"]
        ],
        [6, 1]
    );

    let brief = Project::new(&project.read("casehive.yaml").replace("storm: 3", "pheromoneHalfLife: 50ms"), ONE_TASK);
    brief.case(json!({"lay": [{"name": "x"}]}));
    eventually("it vanishes", || brief.json("group show crew")["pheromones"] == json!([]));
}

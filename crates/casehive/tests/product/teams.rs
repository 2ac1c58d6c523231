//! Teams that form by themselves, and members that are provisioned.

use serde_json::{Value, json};

use crate::kit::{Caller, Project, eventually, jsonl};
use crate::topologies::{BY_GROUP, crew, says};

/// Three stages, each with `width` agents that take only their own lane. A case's `lanes` says which does each stage.
fn pipeline(width: usize, society: &str) -> Project {
    let agent = |n: usize| {
        let (stage, lane) = (n / width, n % width);
        let others: Vec<_> = (0..width).filter(|other| *other != lane).map(|other| other.to_string()).collect();
        let offer = json!({"name": format!("s{stage}"), "excludedDomains": others});
        json!({"name": format!("s{stage}-{lane}"), "capabilities": [offer], "do": [{"it": {"set": {format!("k{stage}"): true}}}]})
    };
    let binding = |stage: usize| {
        let (name, when) = (format!("s{stage}"), if stage == 0 { "true".into() } else { format!(".k{}", stage - 1) });
        json!({"name": name, "capability": name, "when": when, "domain": format!(".lanes[{stage}] | tostring")})
    };
    let settings = format!("agents: {}\nsociety: {{{society}}}", Value::from_iter((0..3 * width).map(agent)));
    Project::new(
        &settings,
        &json!({"spec": {"bindings": Value::from_iter((0..3).map(binding)), "doneWhen": ".k2"}}).to_string(),
    )
}

#[test]
fn planted_teams_are_found_among_sixty_agents_and_a_random_mix_is_none() {
    let (project, mut chance) = (pipeline(20, ""), fastrand::Rng::with_seed(1));
    // Lanes 0 to 11 keep together, but for one step in ten. The rest are mixed.
    let lanes = |n: usize| {
        [0; 3].map(|_| {
            if n % 20 >= 12 {
                chance.usize(12..20)
            } else if chance.f64() < 0.9 {
                n % 20
            } else {
                chance.usize(..20)
            }
        })
    };
    project.write("in.jsonl", &jsonl((0..1000).map(lanes).map(|lanes| json!({"lanes": lanes}))));
    project.run("run --each in.jsonl").says(0, "1000 completed");
    let teams = project.json("group teams")["items"].as_array().unwrap().clone();
    let is_planted =
        |team: &&Value| (0..12).any(|lane| team["members"] == json!([0, 1, 2].map(|stage| format!("s{stage}-{lane}"))));
    let right = teams.iter().filter(is_planted).count();
    assert!(right >= 11 && right * 10 >= teams.len() * 9, "{teams:?}");

    project.write("in.jsonl", &jsonl((0..1000).map(|_| json!({"lanes": ([0; 3].map(|_| chance.usize(..3)))}))));
    project.run("--tenant mixed run --each in.jsonl").says(0, "1000 completed");
    assert_eq!(project.json("--tenant mixed group teams")["items"], json!([]));
}

#[test]
fn rivals_are_no_team_though_they_always_meet() {
    let (_mock, agents) = crew("a b", |_, _| says(json!({"output": 1})));
    let each = "spec: {bindings: [{name: b, forEach: '[range(20)]', worker: {capability: work, input: .text, output: '{n: .}'}}], doneWhen: .n != null}";
    let project = Project::new(&format!("{agents}routing: {{weights: {{trust: 0}}}}"), each)
        .with("in.jsonl", &jsonl((0..15).map(|n| json!({"text": n}))));
    let cases = project.run("run --each in.jsonl --parallel 1").says(0, "15 completed").lines();
    assert!(cases.iter().all(|case| case["agents"].as_array().unwrap().len() == 2));
    assert_eq!(project.json("group teams")["items"], json!([]));
}

fn work(server: &Caller, cases: usize, lanes: impl Fn(usize) -> [usize; 3]) {
    (0..cases).for_each(|n| drop(server.settled(&server.start(json!({"lanes": lanes(n)})))));
}

#[test]
fn a_promoted_team_is_not_detected_again_until_it_dissolves() {
    let project = pipeline(1, "interval: 100ms, promotion: ask");
    let server = project.serve();
    work(&server, 12, |_| [0; 3]);
    let answer = |outcome: &str| {
        eventually("it is asked", || server.all("/inbox").len() == 1);
        assert_eq!(server.all("/teams")[0]["status"], "AWAITING_APPROVAL");
        server
            .post(
                &format!("/inbox/{}/resolve", server.all("/inbox")[0]["id"].as_str().unwrap()),
                json!({"outcome": outcome}),
            )
            .is(200);
    };
    answer("APPROVED");
    assert_eq!((server.all("/teams").len(), &server.get("/agents/s1-0")["topology"]), (0, &json!("swarm")));
    server.post("/groups/team-1/dissolve", json!({})).is(200);
    assert_eq!(server.all("/teams")[0]["relations"], json!(["complementary"]));
    answer("REJECTED");
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_eq!((server.all("/inbox").len(), &server.all("/teams")[0]["status"]), (0, &json!("REFUSED")));
}

#[test]
fn a_team_is_promoted_by_itself_and_dissolves_when_its_members_drift_apart() {
    let project = pipeline(3, "interval: 100ms, promotion: auto");
    let server = project.serve();
    work(&server, 12, |_| [0; 3]);
    eventually("it is promoted", || server.all("/groups").len() == 1);
    work(&server, 36, |n| [n % 3, (n + 1) % 3, (n + 2) % 3]);
    eventually("it dissolves", || server.get("/groups/team-1")["state"] == "DISSOLVED");
}

/// Starts a worker that polls as the new member until the server says that it is no longer one.
const BRING_UP: &str = r#"field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
input=$(cat); member=$(echo "$input" | field member); api=$(echo "$input" | field url)/api/v1
call() { curl -sf --noproxy '*' -X POST -H "Authorization: Bearer $(cat token)" "$@"; }
echo "$member" >>brought-up
sh -c "$(sed -n '1p;3p' up.sh)"'
  while task=$(call "$1/agents/$0/poll?wait=1s"); do
    attempt=$(echo "$task" | field token)
    [ -z "$attempt" ] || call -d "{\"output\": \"$0\"}" "$1/attempts/$attempt/reply"
  done; echo "$0" >>gone' "$member" "$api" >/dev/null 2>&1 </dev/null &
sleep 0.2; echo '{}'"#;

#[test]
#[ignore = "needs curl"]
fn a_script_brings_up_members_under_load_up_to_the_most_and_they_retire_when_idle() {
    let settings = "agents:
- {name: slow, capabilities: [work], maxConcurrent: 1, command: 'sleep 0.2; echo 1'}
- {name: starter, capabilities: [start], command: sh up.sh}
groups: [{name: crew, topology: swarm, quorum: 1, members: [slow], provision: {capability: start, max: 2, cooldown: 0s, after: 200ms, idle: 3s}}]";
    let project = Project::new(settings, BY_GROUP).with("up.sh", BRING_UP);
    let server = project.serve();
    project.write("token", &server.grant("crew", "agent", &[]).token);
    (0..20).for_each(|_| drop(server.start(json!({}))));
    eventually("two are up", || server.get("/groups/crew")["provisioned"].as_array().unwrap().len() == 2);
    eventually("one of them answers", || {
        let burst: Vec<_> = (0..4).map(|_| server.start(json!({}))).collect();
        burst.iter().any(|id| server.settled(id)["context"]["result"].is_string())
    });
    assert_eq!(project.read("brought-up").lines().count(), 2);
    eventually("they are retired, and stop", || project.read("gone").lines().count() == 2);
    assert_eq!(server.get("/groups/crew")["members"], json!(["slow"]));
}

#[test]
fn a_consensus_on_need_capacity_is_used_up_by_one_request_whose_failure_counts() {
    let (_mock, agents) = crew("a b c", |_, _| says(json!({"output": 1, "deposit": [{"name": "need-capacity"}]})));
    let settings = "- {name: starter, capabilities: [start], command: 'cat >>asked; false'}
routing: {backoff: 1ms}
groups: [{name: crew, topology: swarm, members: [a, b, c], provision: {capability: start}}]";
    let project = Project::new(&(agents + settings), BY_GROUP);
    project.run("run").says(0, "COMPLETED");
    assert!(
        project.read("asked").contains(r#""capabilities":["work"]"#)
            && project.json("group show crew")["pheromones"] == json!([])
    );
    let health = project.json("health");
    let [stability, coordination, autonomy] =
        ["stability", "coordination", "autonomy"].map(|id| crate::health::area(&health, id));
    assert_eq!([&stability["samples"], &coordination["blame"][0]["count"], &autonomy["samples"]], [1, 1, 1]);
    project.run("store verify").says(0, "ok");
}

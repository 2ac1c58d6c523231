//! `command` agents.

use serde_json::json;

use crate::kit::{Project, assert_faulted, eventually, is_alive};

fn script(text: &str) -> Project {
    Project::with_agent("command: [sh, agent.sh]").with("agent.sh", text)
}

#[test]
fn text_that_is_not_json_becomes_stdout() {
    assert_eq!(script("echo hello").case(json!({}))["context"]["result"], json!({"stdout": "hello"}));
    assert_eq!(script("printf '\\377{'").case(json!({}))["context"]["result"], json!({"stdout": "\u{fffd}{"}));
}

#[test]
fn the_exit_status_says_how_it_went_and_the_end_of_stderr_why() {
    assert_faulted(&script("seq 100000 >&2; echo the end >&2; exit 3").case(json!({})), "99999 100000 the end");
    assert_faulted(&script("echo not mine >&2; exit 77").case(json!({})), "ada declined: exit 77: not mine");
    assert_faulted(&script("kill -9 $$").case(json!({})), "killed by signal 9");
    assert_faulted(&Project::with_agent("command: [./missing]").case(json!({})), "cannot start `./missing`");
    let busy_once = script("test -e asked && exit; touch asked; exit 75").case(json!({}));
    assert_eq!((&busy_once["status"], &busy_once["agents"][0]["failed"]), (&json!("COMPLETED"), &json!(0)));
}

#[test]
fn output_without_end_and_json_without_bottom_fail_the_attempt() {
    assert_faulted(&script("yes").case(json!({})), "the limit is 8 MiB (limits.output)");
    assert_faulted(&script("yes [ | head -n 5000").case(json!({})), "nested 5000 deep");
}

#[test]
fn a_hung_command_is_killed_with_all_that_it_started() {
    let project = Project::with_agent("timeout: 1s, command: 'sleep 600 & echo $! > pid; wait'");
    assert_faulted(&project.case(json!({})), "ada expired: no reply within its timeout of 1s");
    eventually("it dies", || !is_alive(project.read("pid").trim()));
}

#[test]
fn cancelling_a_case_kills_its_command() {
    let project = script("echo $$ > pid; exec sleep 600");
    let server = project.serve();
    let id = server.start(json!({}));
    eventually("it starts", || project.read("pid").ends_with('\n'));
    server.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    eventually("it dies", || !is_alive(project.read("pid").trim()));
}

#[test]
fn what_a_command_leaves_running_lasts_as_long_as_the_engine() {
    let project = script("sleep 600 & echo $! > pid; echo 1");
    let server = project.serve();
    assert_eq!(server.settled(&server.start(json!({})))["context"]["result"], 1);
    assert!(is_alive(project.read("pid").trim()));
    assert_eq!(server.stop(), Some(0));
    eventually("it dies", || !is_alive(project.read("pid").trim()));
}

#[test]
fn a_large_input_may_be_echoed_or_ignored() {
    let large = json!({"text": "x".repeat(1 << 20)});
    assert_eq!(script("cat").case(large.clone())["context"]["result"], large);
    assert_eq!(script("echo 1").case(large)["context"]["result"], 1);
}

#[test]
fn a_command_gets_its_env_and_none_of_casehive_s() {
    let project =
        Project::with_agent("command: 'echo $A/$CASEHIVE_TOKEN/$CASEHIVE_CASE_ID', env: {A: '${ $config | length }'}")
            .env("CASEHIVE_TOKEN", "own");
    let case = project.case(json!({}));
    assert_eq!(case["context"]["result"]["stdout"], format!("0//{}", case["id"].as_str().unwrap()));
    assert_faulted(
        &Project::with_agent("command: cat, env: {A: '${ $secret.some.apiKey }'}").case(json!({})),
        "as SOME_API_KEY",
    );
}

#[test]
fn the_envelope_tells_of_the_task_and_carries_more_than_output() {
    let agent = r#"read -r envelope; case $envelope in *'"attempt":1'*) echo '{"fail": "not yet", "cost": 1}';; *) echo "{\"output\": $envelope, \"cost\": 0.5}";; esac"#;
    let case = Project::with_agent("command: [sh, agent.sh], protocol: envelope, retries: {maxAttempts: 2}")
        .with("agent.sh", agent)
        .case(json!({"n": 1}));
    let told = &case["context"]["result"];
    assert_eq!(
        [&told["input"], &told["task"]["lastFailure"], &told["task"]["caseId"], &case["cost"]],
        [&json!({"n": 1}), &json!("not yet"), &case["id"], &json!(1.5)]
    );
    assert_faulted(&Project::with_agent("command: cat, protocol: envelope").case(json!({})), "exactly one of `output`");
}

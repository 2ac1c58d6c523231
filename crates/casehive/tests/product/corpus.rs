//! Definitions written for CaseHub, unchanged. `CASEHUB_CORPUS` is the folder that holds them.

use serde_json::{Value, json};

use crate::kit::Project;

fn corpus() -> String {
    std::env::var("CASEHUB_CORPUS").expect("CASEHUB_CORPUS is not set; .ci/run shows how")
}

/// Each agent is a capability, and jq that gives its output.
fn project(file: &str, agents: &[(&str, &str)]) -> Project {
    let agent = |(name, jq): &(&str, &str)| json!({"name": name, "capabilities": [name], "do": [{"work": {"set": format!("${{ {jq} }}")}}]});
    let settings =
        json!({"cases": [format!("{}/{file}", corpus())], "agents": agents.iter().map(agent).collect::<Vec<_>>()});
    Project::empty().with("casehive.yaml", &settings.to_string())
}

fn run(project: &Project, context: Value) -> Value {
    project.write("input.json", &context.to_string());
    project.json("run --input @input.json")
}

#[test]
#[ignore = "needs a folder of CaseHub definitions"]
fn every_file_loads_but_the_one_with_bad_jq() {
    let report = Project::empty().json(&format!("check {}", corpus()));
    let errors: Vec<_> =
        report["problems"].as_array().unwrap().iter().filter(|problem| problem["severity"] == "error").collect();
    assert!(report["definitions"].as_u64() > Some(20));
    assert!(
        matches!(errors[..], [only] if only["file"].as_str().unwrap().ends_with("use-secrets-example.yaml") && only["line"] == 60),
        "{errors:#?}"
    );
}

#[test]
#[ignore = "needs a folder of CaseHub definitions"]
fn a_travel_plan_completes_after_a_signal_and_an_approval() {
    let mut agents = ["destination-research", "flight-search", "hotel-search", "booking", "confirmation"]
        .map(|name| (name, "{ok: true}"))
        .to_vec();
    agents.extend([("budget-assessment", "{requiresApproval: true, isHighValue: false}"), ("booking-sentinel", ".")]);
    let project = project("life__travel-plan.yaml", &agents);
    let case = run(&project, json!({"request": {"budget": 900}}));
    assert_eq!(case["waitingFor"][0]["keys"][0], ".selectedDestination");
    let id = case["id"].as_str().unwrap();
    project.run(&format!("case signal {id} selectedDestination Porto")).says(0, "a person to answer");
    project.run(&format!("inbox resolve {id} APPROVED")).says(0, "COMPLETED");
}

#[test]
#[ignore = "needs a folder of CaseHub definitions"]
fn a_pull_request_is_reviewed_and_merged() {
    let mut agents = ["security-review", "style-review", "test-coverage", "performance-analysis"]
        .map(|name| (name, "\"APPROVED\""))
        .to_vec();
    agents.push(("code-analysis", "{complete: true, securitySensitive: true, architectureCrossing: false}"));
    agents.extend([("ci-runner", "\"passing\""), ("merge-executor", "{merge_sha: \"abc\"}")]);
    let case = run(
        &project("devtown__pr-review.yaml", &agents),
        json!({"pr": {"linesChanged": 5}, "policy": {"humanApprovalThreshold": 100}}),
    );
    assert_eq!((&case["status"], &case["context"]["merge_sha"]), (&json!("COMPLETED"), &json!("abc")));
}

#[test]
#[ignore = "needs a folder of CaseHub definitions"]
fn a_failing_batch_is_bisected_down_to_its_culprit() {
    let split = "def batch: {prs: ., size: length, riskLevel: \"ROUTINE\"}; .prs | (length / 2) as $half | {left: (.[:$half] | batch), right: (.[$half:] | batch)}";
    let agents = [
        ("batch-ci-runner", "{status: (if .batch.prs | index(3) then \"failing\" else \"passing\" end)}"),
        ("merge-executor", "{status: \"success\"}"),
        ("bisection-splitter", split),
        ("pr-reject-and-notify", "."),
    ];
    let case = run(
        &project("devtown__merge-batch.yaml", &agents),
        json!({"batch": {"prs": [1, 2, 3, 4], "size": 4, "riskLevel": "ROUTINE"}}),
    );
    assert_eq!(
        (&case["status"], &case["context"]["bisectRight"]["bisectLeft"]["rejectedPrs"]),
        (&json!("COMPLETED"), &json!([3]))
    );
}

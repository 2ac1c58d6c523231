//! Who did what, and for how long that is kept.

use serde_json::{Value, json};

use crate::kit::{APPROVAL, Database, Project, eventually};

fn actions(entries: &[Value]) -> Vec<String> {
    entries
        .iter()
        .rev()
        .map(|it| format!("{} {}", it["by"].as_str().unwrap(), it["action"].as_str().unwrap()))
        .collect()
}

#[test]
fn after_pruning_the_audit_says_who_approved_and_what_they_were_shown() {
    outlives_pruning(Project::new("", APPROVAL));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_audit_outlives_pruning_on_postgres() {
    let database = Database::new();
    outlives_pruning(
        Project::new("", APPROVAL).env("CASEHIVE_DATABASE", &database.url).env("CASEHIVE_TOKEN", "shared"),
    );
}

fn outlives_pruning(project: Project) {
    let server = project.serve();
    let (ada, invoice) = (server.grant("=ada", "write", &["finance"]), "x".repeat(10_000));
    let id = server.start(json!({"pay": 100, "invoice": invoice}));
    server.post(&format!("/cases/{id}/signals"), json!({"path": "pay", "value": 120})).is(200);
    ada.post(&format!("/inbox/{id}/resolve"), json!({"outcome": "MAYBE"})).is(422);
    ada.post(&format!("/inbox/{id}/resolve"), json!({"outcome": "APPROVED"})).is(200);
    assert_eq!(server.post("/store/prune", json!({"olderThan": "0s"})).is(200)["cases"], 1);

    let all = ada.all("/audit?limit=2");
    assert_eq!(
        actions(&all),
        [
            "operator applyProject",
            "operator createToken",
            "operator signalCase",
            "=ada resolveInbox",
            "operator pruneStore"
        ]
    );
    assert!(!json!(all).to_string().contains(&ada.token));
    let [answer] = &server.all(&format!("/audit?caseId={}&action=resolveInbox&since=1h", &id[..8]))[..] else {
        panic!()
    };
    assert_eq!(
        [&answer["shown"]["input"], &answer["detail"]["outcome"]],
        [&json!({"pay": 120, "invoice": invoice}), &json!("APPROVED")]
    );
    assert_eq!(
        [server.all("/audit?by==ada").len(), server.all("/audit?q=ASK").len(), server.all("/audit?until=1h").len()],
        [1, 1, 0]
    );
    server.send("GET", "/audit?action=answer", "").is(422);

    let other = server.header("casehive-tenant", "other").grant("bo", "read", &[]);
    assert_eq!(actions(&other.all("/audit")), ["operator createToken"]);
    project.run("audit --out audit.csv").says(0, "wrote 5 rows");
    assert!(project.read("audit.csv").contains(&format!("'=ada,resolveInbox,{id},main,APPROVED")));
    project.run("store verify").says(0, "ok");
}

#[test]
fn retention_prunes_cases_and_the_audit_each_in_its_own_time() {
    let project = Project::new("retention: {cases: 1s}", APPROVAL);
    let server = project.serve();
    let (ended, open) = (server.start(json!({})), server.start(json!({})));
    project.run(&format!("case cancel {ended}")).says(0, "CANCELLED");
    eventually("the case is pruned", || server.all("/cases").len() == 1);
    project.run(&format!("audit --case {ended}")).says(0, "cancelCase");

    project.write("casehive.yaml", "retention: {audit: 1s}");
    project.run("apply").says(0, "revision 2");
    eventually("the audit is pruned", || server.all("/audit").is_empty());
    assert_eq!(server.all("/cases")[0]["id"], open);
}

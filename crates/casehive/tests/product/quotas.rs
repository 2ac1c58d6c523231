//! Quotas as the binary keeps them. The simulation has the rest.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::kit::{Mock, ONE_TASK, Project, Scripted, eventually, jsonl};
use crate::nodes::cluster;

fn limited(service: &Mock, quota: &str) -> Project {
    let agent = format!("{{name: ada, capabilities: [work], quotas: [crm], http: {{url: '{}'}}}}", service.url);
    Project::new(&format!("quotas:\n- {{name: crm, {quota}}}\nagents: [{agent}]"), ONE_TASK)
}

#[test]
fn a_rate_outlasts_a_kill_and_a_case_says_which_quota_it_waits_for() {
    let service = Mock::answering(vec![Scripted::new(200, 1)]);
    let project = limited(&service, "rate: 2/1h");
    let server = project.serve();
    for _ in 0..2 {
        server.await_status(&server.start(json!({})), "COMPLETED");
    }
    drop(server);
    let server = project.serve();
    let id = server.start(json!({}));
    eventually("it waits", || server.all("/quotas")[0]["waiting"] == 1);
    project.run(&format!("case why {id}")).says(0, "room in the quota `crm`");
    project.run("quota list").says(0, "2/1h");
    assert_eq!(service.received().len(), 2);
    server.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    eventually("it has left", || server.all("/quotas")[0]["waiting"] == 0);
    project.run("store verify").says(0, "ok");
}

#[test]
fn with_no_server_a_run_finishes_the_work_that_a_killed_one_left_in_its_way() {
    let service = Mock::answering(vec![Scripted::new(200, 1).held(), Scripted::new(200, 1)]);
    let project =
        limited(&service, "rate: 2/100ms, maxConcurrent: 1").with("in.jsonl", &jsonl((0..5).map(|n| json!({"n": n}))));
    let killed = project.spawn("run");
    service.await_requests(1);
    drop(killed);
    project.run("run --each in.jsonl").says(0, "5 completed");
    assert_eq!(service.received().len(), 7);
}

#[test]
fn a_faulty_quota_is_a_located_error() {
    let service = Mock::answering(Vec::new());
    for (quota, error) in
        [("rate: 60", "`60` is not a rate"), ("rate: 0/1s", "not a rate"), ("per: .a", "needs a `rate`")]
    {
        limited(&service, quota).run("check").says(1, error).says(1, "casehive.yaml:2:");
    }
    Project::with_agent("quotas: [crm]").run("check").says(1, "there is no quota `crm`");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_nodes_and_a_restart_keep_to_one_rate() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = arrivals.clone();
    let service = Mock::new(move |_, _| {
        log.lock().unwrap().push(Instant::now());
        // Longer than a request is given to arrive in.
        Scripted::new(200, 1).after(Duration::from_millis(400))
    });
    let (_database, project, [one, other, restarted]) = cluster(limited(&service, "rate: 12/4s"));
    let ids: Vec<_> = [&one, &other, &restarted].iter().cycle().take(30).map(|node| node.start(json!({}))).collect();
    restarted.stop();
    let restarted = project.serve();
    ids.iter().for_each(|id| drop(restarted.await_status(id, "COMPLETED")));
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals.windows(13).all(|span| span[12] - span[0] >= Duration::from_secs(4)), "{arrivals:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_no_server_one_command_does_not_wait_for_another_s_part_of_an_agent() {
    let (database, service) = (crate::kit::Database::new(), Mock::answering(vec![Scripted::new(200, 1).held()]));
    let project = Project::with_agent(&format!("maxConcurrent: 1, http: {{url: '{}'}}", service.url));
    let project = project.env("CASEHIVE_DATABASE", &database.url);
    let _first = project.spawn("run");
    service.await_requests(1);
    let _second = project.spawn("run");
    service.await_requests(2);
}

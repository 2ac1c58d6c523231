//! What people are told, and where its link leads. The simulation has the storms.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Scripted, jsonl};

pub fn telling(chat: &Mock) -> Project {
    let settings = format!(
        "notify: [{{on: [inbox, faulted, improvement], capability: tell}}]
agents: [{{name: chat, capabilities: [tell], http: {{url: '{}'}}}}]",
        chat.url
    );
    let definition = "spec:
  bindings: [{name: ask, when: .ask != null, humanTask: {titleExpression: .ask, outcomes: [APPROVED]}}]
  completion: {failure: .ask == null, success: .outcome != null}";
    Project::new(&settings, definition)
}

#[test]
fn each_link_opens_the_page_that_it_is_about() {
    let chat = Mock::answering(vec![Scripted::new(200, "")]);
    let project = telling(&chat);
    let server = project.serve();
    let told = |index: usize| {
        chat.await_requests(index + 1);
        let notification = chat.received()[index].body.clone();
        let path = notification["link"].as_str().unwrap().strip_prefix(&server.url).unwrap().to_owned();
        (notification, server.send("GET", &format!("/{path}"), "").text)
    };
    server.start(json!({"ask": "Pay Ada?"}));
    told(0);
    let id = server.start(json!({"ask": "Pay Bo?"}));
    let (asked, page) = told(1);
    assert_eq!(
        [&asked["kind"], &asked["title"], &asked["caseId"], &asked["entryId"]],
        ["inbox", "Pay Bo?", &id, &format!("{id}-1")]
    );
    assert!(page.contains("Pay Bo?") && !page.contains("Pay Ada?"));

    let id = server.start(json!({}));
    let (faulted, page) = told(2);
    assert!(faulted["kind"] == "faulted" && faulted["entryId"].is_null() && page.contains(&id));

    server.post("/improvements", json!({"target": "agents/chat", "patch": {"timeout": "2m"}})).is(201);
    server.post("/improvements/imp-1/revert", json!({})).is(200);
    let (ended, page) = told(3);
    assert!(ended["title"].as_str().unwrap().contains("imp-1 to agents/chat is reverted"));
    assert!(page.contains("<code>timeout</code>") && page.contains(">2m</ins>"));
}

#[test]
fn a_batch_with_no_server_tells_of_its_faults_before_it_ends() {
    let chat = Mock::answering(vec![Scripted::new(200, "")]);
    let project = telling(&chat).with("in.jsonl", &jsonl((0..50).map(|n| json!({"n": n}))));
    project.run("run --each in.jsonl").says(1, "50 faulted");
    let counts: Vec<Value> = chat.received().iter().map(|it| it.body["count"].clone()).collect();
    assert!(counts.len() < 8 && counts.iter().filter_map(Value::as_u64).sum::<u64>() == 50, "{counts:?}");
}

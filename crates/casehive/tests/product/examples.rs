//! The examples, and the samples in the docs.

use std::fs;

use serde_json::json;

use crate::kit::{Mock, Project, Scripted, repository};

pub fn init(example: &str) -> Project {
    let project = Project::empty();
    project.run(&format!("init --example {example}")).says(0, "casehive.yaml");
    project.run("check").says(0, "0 errors, 0 warnings");
    project
}

#[test]
fn the_expenses_example_runs_with_no_input_as_a_batch_and_past_a_manager() {
    let project = init("expenses");
    project.run("init").says(2, "nothing was written");
    project.run("run").says(0, "expenses:travel");
    let lines = project.run("run --each claims.jsonl").says(0, "600 completed").says(0, "ATTEMPTS BY LINE").lines();
    let tried =
        |lines: &[serde_json::Value]| lines.iter().filter(|case| case["agents"][0]["name"] == "by-merchant").count();
    assert!(tried(&lines[..100]) > 20 && tried(&lines[300..400]) < 10 && tried(&lines[500..]) > 10);
    let large = project.json(r#"run --input {"employee":"e-1","merchant":"Hotel","note":"night","amount":900}"#);
    project
        .run(&format!("inbox resolve {} REJECTED", large["id"].as_str().unwrap()))
        .says(0, "refused: reached `rejected`");
}

#[test]
fn the_triage_example_goes_from_the_cheap_model_to_the_strong_one_to_a_person() {
    let models = Mock::new(|request, _| {
        let ticket = request.body["messages"][1]["content"].as_str().unwrap();
        let sure = ticket.contains("invoice") || (request.body["model"] == "gpt-5.4" && !ticket.contains("anybody"));
        let answer = json!({"category": "billing", "confidence": if sure { 0.9 } else { 0.2 }}).to_string();
        Scripted::new(
            200,
            json!({"choices": [{"message": {"content": answer}}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
        )
    });
    let project = init("triage").env("OPENAI_API_KEY", "unused");
    project.write("casehive.yaml", &project.read("casehive.yaml").replace("http://127.0.0.1:8080", &models.url));
    let lines = project.run("run --each tickets.jsonl").says(3, "9 completed, 1 waiting").lines();
    assert_eq!([0, 1].map(|line| lines[line]["agents"].as_array().unwrap().len()), [1, 2]);
    assert_eq!(
        project.json(&format!("inbox resolve {} bug", lines[8]["id"].as_str().unwrap()))["case"]["context"]["category"],
        "bug"
    );
}

#[test]
fn the_support_desk_opens_a_ticket_joins_a_follow_up_tells_a_person_and_sums_up() {
    let project = init("support-desk");
    let server = project.serve();
    for text in ["Our invoice is wrong", "It is number 17"] {
        let message = json!({"ticket": "T-1", "from": "Acme", "text": text});
        server.with_token("try-me").post("/hooks/default/messages", message).is(202);
    }
    project.run("case list -q acme").says(0, "messages=2 latest=It is number 17");
    let entry = server.all("/inbox").remove(0);
    project.run(&format!("inbox resolve {} SOLVED", entry["id"].as_str().unwrap())).says(0, "COMPLETED");
    project.run("trigger fire nightly").says(0, "COMPLETED");
    crate::kit::eventually("a person is told", || project.read("team.jsonl").contains("Answer Acme on T-1"));
    assert!(project.read("team.jsonl").contains("Tickets opened on"));
    let [summary, ticket] = ["summary", "ticket"].map(|name| {
        server.settled(server.all(&format!("/cases?name={name}"))[0]["id"].as_str().unwrap())["context"].take()
    });
    assert_eq!(summary["tickets"], u8::from(summary["day"] == ticket["day"]));
}

#[test]
fn the_incident_example_has_a_hive_and_a_swarm_in_one_case() {
    let project = init("incident");
    project.run("run").says(0, "deploy v214").says(0, "client certificate").says(0, "raters agree on major");
    project.run("group messages investigators").says(0, "investigators:private:log-reader");
    project.run("group set-topology raters mesh").says(0, "raters:relay");
    project.run("run").says(0, "COMPLETED");
    project.run("group list").says(0, "mesh");
    project.run("store verify").says(0, "ok");
}

#[test]
fn the_tutorial_goes_as_it_says() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let blocks = |language: &str| {
        page.split(&format!("```{language}\n"))
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
            .collect::<Vec<_>>()
    };
    let project =
        Project::empty().with("casehive.yaml", blocks("yaml")[0]).with("cases/article.yaml", blocks("yaml")[1]);
    // Where a reader would wait a few seconds, a slow machine may need more.
    let script = blocks("sh").concat().replace("sleep 2", "until grep -qs translator calls; do sleep 0.1; done");
    let script = script.replace("sleep 7", "until casehive inbox list | grep -q Publish; do sleep 0.2; done");
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_casehive")).parent().unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script]).current_dir(project.path("")).env("CASEHIVE_LISTEN", "127.0.0.1:0");
    let said = String::from_utf8(
        shell.env("PATH", format!("{}:{}", binary.display(), std::env::var("PATH").unwrap())).output().unwrap().stdout,
    )
    .unwrap();
    assert!(
        ["RUNNING", "a person to answer", "COMPLETED", "stability"].iter().all(|text| said.contains(text)),
        "{said}"
    );
    assert!(
        matches!(project.read("calls").lines().collect::<Vec<_>>()[..], ["counter", first, second] if first == second)
    );
}

#[test]
fn there_are_completions_for_the_usual_shells() {
    for shell in ["bash", "zsh", "fish"] {
        Project::empty().run(&format!("completions {shell}")).says(0, "set-topology");
    }
}

/// A sample that has `spec:` is a definition, one that starts with `- name:` a list of bindings, and any other a
/// casehive.yaml. One that has `case:` is taken from an example's tests.
#[test]
fn every_yaml_sample_in_the_docs_passes_check() {
    let pages = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([repository().join("README.md")]);
    let mut samples = 0;
    for page in pages {
        for sample in
            fs::read_to_string(&page).unwrap().split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            if let Some(case) = sample.split("\n  case: ").nth(1).and_then(|rest| rest.lines().next()) {
                let example = if case == "claim" { "expenses" } else { case };
                init(example).with("tests/sample.yaml", sample).run("test tests/sample.yaml").says(0, "0 failed");
                continue;
            }
            let project = match sample {
                _ if sample.contains("spec:") => Project::empty().with("sample.yaml", sample),
                _ if sample.starts_with("- name:") => Project::empty()
                    .with("sample.yaml", &format!("spec:\n bindings:\n  {}", sample.replace('\n', "\n  "))),
                _ => Project::empty().with("casehive.yaml", sample),
            };
            for started in sample.split("start: ").skip(1).filter_map(|rest| rest.split(['\n', '}']).next()) {
                project.write(&format!("cases/{started}.yaml"), "spec: {doneWhen: .done}");
            }
            let ran = project.run("check .").says(0, "0 errors");
            assert!(!ran.stderr.contains("unknown key"), "{}: {}", page.display(), ran.stderr);
            samples += 1;
        }
    }
    assert!(samples >= 10);
}

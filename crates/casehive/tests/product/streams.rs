//! A model's or a remote agent's text as it is written: how it is read, and how it reaches a reader.

use serde_json::{Value, json};

use crate::kit::{Mock, ONE_TASK, Project, Received, Scripted, assert_faulted, calls_a_tool, says, streamed};
use crate::nodes::cluster;
use crate::providers::{FORMATS, agent};

const SENTENCE: &str = "Grüße, 世界 and \"more\"\nto come 🐝";

fn streaming(provider: &str, settings: &str, model: &Mock) -> String {
    agent(provider, settings, &model.url).replacen("agent: {", "agent: {stream: true, ", 1)
}

fn item_of(request: &Received) -> usize {
    let text = request.body.to_string();
    text.split("item-").nth(1).unwrap().split('"').next().unwrap().parse().unwrap()
}

/// The model's answer to each of so many tasks, or null if its attempt failed.
fn answers(provider: &str, settings: &str, count: usize, model: &Mock) -> Vec<Value> {
    let each = format!(
        "capability: work, forEach: '[range({count})]', inputProjectionOverride: '\"item-\\($item)\"', onItemExhausted: SKIP,"
    );
    let project = Project::with_agent(&streaming(provider, settings, model))
        .with("cases/main.yaml", &ONE_TASK.replace("capability: work,", &each));
    project.case(json!({}))["context"]["result"].as_array().unwrap().clone()
}

#[test]
fn a_stream_reads_the_same_wherever_it_is_cut_into_chunks() {
    for (format, provider, settings) in FORMATS {
        let model = Mock::new(move |request, _| {
            let (whole, item) = (streamed(format, &says(format, SENTENCE, "")), item_of(request));
            let (bytes, mut chance) = (whole.text().len(), fastrand::Rng::with_seed(item as u64));
            // The first is cut at every byte.
            whole.cut_at((1..bytes).filter(|_| chance.usize(..=item * item) == 0))
        });
        assert_eq!(answers(provider, settings, 20, &model), vec![json!({"text": SENTENCE}); 20], "{format}");
    }
}

#[test]
fn a_stream_that_breaks_off_is_never_a_short_answer() {
    for (format, provider, settings) in FORMATS {
        let whole = streamed(format, &says(format, "One two", ""));
        let ends: Vec<_> =
            whole.text().match_indices('\n').flat_map(|(at, _)| [at.saturating_sub(9), at + 1]).collect();
        let count = ends.len();
        let model = Mock::new(move |request, _| whole.clone().ending_at(ends[item_of(request)]));
        let mut answers = answers(provider, settings, count, &model);
        answers.dedup();
        assert!(answers.iter().all(|it| it.is_null() || it["text"] == "One two"), "{format}: {answers:?}");
        assert!(answers[0].is_null() && !answers.last().unwrap().is_null(), "{format}: {answers:?}");
    }
}

#[test]
fn whatever_is_wrong_with_a_stream_is_named() {
    let begun = "data: {\"choices\": [{\"delta\": {\"content\": \"Half\"}}]}\n\n";
    for (rest, why) in [
        ("", "its stream broke off: it ended before the answer did"),
        ("data: [DONE]\n\n", "it ended before the answer did"),
        ("data: {\"error\": {\"message\": \"out of memory\"}}\n\n", "broke off: out of memory"),
        ("data: <html>\n\n", "is no JSON"),
        ("data: {\"choices\": [{\"delta\": {\"tool_calls\": [1, {\"function\": 2}]}}, 3]}\n\ndata: 4\n\n", "broke off"),
        ("data: {\"choices\": [{\"finish_reason\": \"length\"}]}\n\n", "cut off (length)"),
    ] {
        let model = Mock::answering(vec![Scripted::new(200, format!("{begun}{rest}"))]);
        let case = Project::with_agent(&streaming("openai", "", &model)).case(json!({}));
        assert_faulted(&case, why);
        assert!(case["cost"].as_f64().unwrap() > 0.0 && case["estimated"] == true, "{case}");
    }
}

#[test]
fn the_limit_on_output_holds_the_answer_and_not_its_chunks() {
    for (words, status) in [(100, "COMPLETED"), (1000, "FAULTED")] {
        let model = Mock::answering(vec![streamed("openai", &says("openai", &"word ".repeat(words), ""))]);
        let project = Project::with_agent(&streaming("openai", "", &model));
        project.write("casehive.yaml", &format!("limits: {{output: 2KiB}}\n{}", project.read("casehive.yaml")));
        assert_eq!(project.case(json!({}))["status"], status);
    }
}

#[test]
fn thinking_that_began_in_the_template_is_taken_back() {
    let model =
        Mock::answering(vec![streamed("openai", &says("openai", "Hm, well</think> Yes", "")).held_after("Hm,")]);
    let project = Project::with_agent(&streaming("openai", "", &model));
    let server = project.serve();
    let id = server.start(json!({}));
    let (watching, mut eager) = (server.watch(&id), server.watch(&id));
    eager.text_up_to("Hm, ");
    model.release(1);
    let story = watching.story();
    assert_eq!(story[story.len() - 3..], ["TEXT_ABANDONED", "Yes", "TASK_COMPLETED"]);
}

#[test]
fn text_comes_between_the_events_and_a_reader_is_told_what_is_abandoned() {
    let answer = |text: &str| streamed("openai", &says("openai", text, ""));
    let broken = answer("Half of it");
    let mut looking = calls_a_tool("openai").json();
    looking["choices"][0]["message"]["content"] = "Let me see.".into();
    let model = Mock::answering(vec![
        broken.clone().ending_at(broken.text().find("of ").unwrap()).held(),
        streamed("openai", &Scripted::new(200, looking)),
        answer("<think>Hm, well</think> Not JSON").held_after("JSON"),
        says("openai", "{\"n\": 1}", "").header("content-type", "application/json"),
    ]);
    let agents = format!(
        "agents: [{{name: ada, capabilities: [{{name: work, resultSchema: {{}}}}], retries: {{maxAttempts: 2}}, {}}}, {{name: hand, capabilities: [look_up], command: cat}}]",
        streaming("openai", "", &model).replacen("stream: true", "stream: true, tools: [look_up]", 1)
    );
    let project = Project::new(&agents, ONE_TASK);
    let server = project.serve();
    let id = server.start(json!({}));
    let (watching, mut eager) = (server.watch(&id), server.watch(&id));
    model.release(1);
    eager.text_up_to("Not JSON");
    model.release(1);
    let story = [
        "TASK_DISPATCHED",
        "Half ",
        "TEXT_ABANDONED",
        "TASK_FAILED",
        "TASK_DISPATCHED",
        "Let me see.",
        "TOOLS_CALLED",
        "TASK_DISPATCHED",
        "TASK_COMPLETED",
        "TASK_DISPATCHED",
        "Not JSON",
        "TEXT_ABANDONED",
        "{\"n\": 1}",
        "TASK_COMPLETED",
    ];
    assert_eq!(watching.story(), story);

    let events = server.all(&format!("/cases/{id}/events"));
    assert_eq!(server.watch(&id).collect::<Vec<_>>(), events);
    assert_eq!(server.header("last-event-id", "3").watch(&id).collect::<Vec<_>>(), events[3..]);
    assert_eq!(server.send("GET", &format!("/cases/{id}/stream?after={}", events.len()), "").status, 204);
    server.send("GET", &format!("/cases/{id}/stream?after=x"), "").is(422);
    project.run(&format!("case watch {id}")).says(0, "ada calls look_up {\"n\":4}");
}

#[test]
fn a_late_reader_gets_the_text_so_far_and_a_secret_that_is_split_is_masked() {
    let model = Mock::answering(vec![
        streamed("openai", &says("openai", "It is top:secret:key or top:", "")).held_after("secret:"),
    ]);
    let project =
        Project::with_agent(&streaming("openai", "apiKey: '${ $secret.key }',", &model)).env("KEY", "top:secret:key");
    let server = project.serve();
    let id = server.start(json!({}));
    server.watch(&id).text_up_to("It is ");
    let mut late = server.watch(&id);
    let first = late.find(|item| item["type"] == "TEXT_DELTA").unwrap();
    assert_eq!(
        first,
        json!({"type": "TEXT_DELTA", "binding": "work", "attempt": 1, "agent": "ada", "text": "It is ", "first": true})
    );
    model.release(1);
    assert_eq!(late.story(), ["[secret] or top:", "TASK_COMPLETED"]);
}

#[test]
fn a_reader_that_reads_nothing_holds_up_neither_the_case_nor_another_reader() {
    let text = format!("{} ", "x".repeat(50_000)).repeat(100);
    let model = Mock::answering(vec![streamed("openai", &says("openai", &text, "")).held()]);
    let project = Project::with_agent(&streaming("openai", "", &model));
    let server = project.serve();
    let id = server.start(json!({}));
    let (stalled, reading) = (server.watch(&id), server.watch(&id));
    model.release(1);
    let story = ["TASK_DISPATCHED", &text, "TASK_COMPLETED"];
    assert!(reading.story() == story && server.settled(&id)["status"] == "COMPLETED");
    assert!(stalled.story() == story);
}

#[test]
fn a_remote_agent_sends_text_and_a_cancellation_abandons_it() {
    let project = Project::with_agent("lease: 1m");
    let server = project.serve();
    let id = server.start(json!({}));
    let path =
        format!("/attempts/{}/text", server.post("/agents/ada/poll", json!({})).is(200)["token"].as_str().unwrap());
    let watching = server.watch(&id);
    for text in ["One ", "two"] {
        server.post(&path, json!({"text": text})).is(200);
    }
    server.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    server.post(&path, json!({"text": "three"})).is(409);
    assert_eq!(watching.story(), ["TASK_DISPATCHED", "One two", "TEXT_ABANDONED"]);
}

#[test]
fn run_shows_the_text_before_the_answer_is_whole() {
    let model =
        Mock::answering(vec![streamed("openai", &says("openai", "First \u{1b}[2Jthen last", "")).held_after("First")]);
    let project = Project::with_agent(&streaming("openai", "", &model));
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut run = project.command(&["run"]).stdout(std::process::Stdio::null()).stderr(log).spawn().unwrap();
    crate::kit::eventually("the text shows", || project.read("log").ends_with("ada: First "));
    model.release(1);
    assert!(run.wait().unwrap().success());
    let log = project.read("log");
    assert!(log.contains("ada: First  [2Jthen last\n") && log.find("last") < log.find("✓ ada"), "{log}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn text_reaches_a_reader_on_another_node_and_begins_anew_when_its_node_dies() {
    let long = "é\u{1}".repeat(6000);
    let answer = streamed("openai", &says("openai", &format!("One two {long}"), "")).held_after("One ");
    let model = Mock::answering(vec![answer]);
    let (_database, _project, [writer, reader]) = cluster(Project::with_agent(&streaming("openai", "", &model)));

    let mut watching = reader.watch(&writer.start(json!({})));
    assert_eq!(watching.text_up_to("One "), "One ");
    model.release(1);
    assert_eq!(watching.story(), [format!("two {long}"), "TASK_COMPLETED".into()]);

    let mut watching = reader.watch(&writer.start(json!({})));
    watching.text_up_to("One ");
    drop(writer);
    model.await_requests(3);
    model.release(2);
    assert_eq!(watching.story(), ["TEXT_ABANDONED".into(), format!("One two {long}"), "TASK_COMPLETED".into()]);
}

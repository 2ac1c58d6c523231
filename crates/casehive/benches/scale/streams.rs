//! What casehive adds to a model's first token, and what many streams at once take.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::kit::{Caller, Mock, ONE_TASK, Project, RUNTIME, Scripted, says, streamed};

fn project(answer: Scripted) -> (Mock, Project) {
    let model = Mock::answering(vec![answer]);
    let agent = format!("agent: {{stream: true, model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}", model.url);
    let remote = "{name: bo, capabilities: [write], lease: 5m, timeout: 5m}";
    let agents =
        format!("agents: [{{name: ada, capabilities: [work], maxConcurrent: 2000, timeout: 5m, {agent}}}, {remote}]");
    (model, Project::new(&agents, ONE_TASK).with("cases/remote.yaml", &ONE_TASK.replace("work", "write")))
}

fn words(count: usize) -> Scripted {
    streamed("openai", &says("openai", &"word ".repeat(count), ""))
}

pub fn run() {
    first_token();
    many(1000, 0);
    many(1000, 100);
}

/// From the request that starts a case to the first text on its stream, with a model that begins at once. So all of
/// that time is added: the commit, the second request, and the call.
fn first_token() {
    let (model, project) = project(words(2).held_after("word"));
    let server = project.serve();
    let once = |_| {
        let began = Instant::now();
        let mut watching = server.watch(&server.start(json!({})));
        watching.text_up_to("word ");
        let took = began.elapsed();
        model.release(1);
        watching.for_each(drop);
        took
    };
    let mut times: Vec<_> = (0..500).map(once).collect();
    times.sort();
    println!("to the first token: median {:.1?}, p99 {:.1?}", times[250], times[495]);
}

/// Each stream has 400 words, 50 ms apart. The stalled readers are of another case, which has 4 MB of text.
fn many(streams: usize, stalled: usize) {
    let (slow, large) = (words(400).paced(Duration::from_millis(50)), format!("{} ", "x".repeat(40_000)).repeat(100));
    let (_model, project) = project(slow);
    let server = project.serve();
    let _stalled = stall(&server, stalled, &large);

    let began = Instant::now();
    let readers: Vec<_> =
        (0..streams).map(|_| RUNTIME.spawn(read(Caller::clone(&server), server.start(json!({}))))).collect();
    let all_began = began.elapsed();
    let mut times: Vec<_> = readers.into_iter().map(|reader| RUNTIME.block_on(reader).unwrap()).collect();
    times.sort();
    println!(
        "{streams} streams begun in {all_began:.1?}, beside {stalled} stalled readers: 20 s of text in a median of {:.1?} and at most {:.1?}; peak {} MB",
        times[streams / 2],
        times[streams - 1],
        server.process.status("VmHWM").unwrap() / 1000
    );
}

/// Readers of one case that take nothing of its text.
fn stall(server: &Caller, readers: usize, text: &str) -> Vec<impl Sized + use<>> {
    let id = server.post("/cases", json!({"name": "remote"})).is(201)["id"].as_str().unwrap().to_owned();
    let token = server.post("/agents/bo/poll", json!({})).is(200)["token"].as_str().unwrap().to_owned();
    let stalled = (0..readers).map(|_| server.watch(&id)).collect();
    for word in text.split_inclusive(' ') {
        server.post(&format!("/attempts/{token}/text"), json!({"text": word})).is(200);
    }
    stalled
}

async fn read(server: Caller, id: String) -> Duration {
    let began = Instant::now();
    let text = server.request("GET", &format!("/cases/{id}/stream")).send().await.unwrap().text().await.unwrap();
    let deltas = text.lines().filter(|line| line.contains("TEXT_DELTA"));
    assert_eq!(deltas.map(|line| line.matches("word").count()).sum::<usize>(), 400);
    began.elapsed()
}

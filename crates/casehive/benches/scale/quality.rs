//! How long tests take to replay, and examples to find.

use std::time::Instant;

use serde_json::json;

use crate::kit::{Mock, ONE_TASK, Project, jsonl, says};
use crate::median_ms;

fn model(keys: &str, mock: &Mock) -> String {
    format!("agent: {{{keys} model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}", mock.url)
}

/// Twelve words, of 5,000 that are as common as those of a language.
fn sentence(chance: &mut fastrand::Rng) -> String {
    let word = |rank: u64| {
        let mut letters = fastrand::Rng::with_seed(rank);
        (0..3 + rank % 6).map(|_| letters.lowercase()).chain([' ']).collect::<String>()
    };
    (0..12).map(|_| word(5000f64.powf(chance.f64()) as u64)).collect()
}

pub fn replay() {
    let (mock, mut chance) = (Mock::answering(vec![says("openai", "Yes", "")]), fastrand::Rng::with_seed(1));
    let project = Project::with_agent(&model("", &mock))
        .with("tests/rows.jsonl", &jsonl((0..1000).map(|_| json!({"text": sentence(&mut chance)}))))
        .with("tests/rows.yaml", "- {name: rows, case: main, each: rows.jsonl}");
    project.run("test --record").says(0, "over 1000 rows");
    println!("1,000 recorded rows: {:.0} ms", median_ms(5, || drop(project.run("test").says(0, "over 1000 rows"))));

    let example = Project::empty();
    example.run("init .").says(0, "");
    println!(
        "a claim that waits two days: {:.0} ms",
        median_ms(5, || drop(example.run("test --name manager").says(0, "1 passed")))
    );
}

/// Each scored case has ten answers. The time for examples is what they add to a whole case.
pub fn examples() {
    let (mock, mut chance) = (Mock::answering(vec![says("openai", "Yes", "")]), fastrand::Rng::with_seed(1));
    let agents = format!(
        "agents: [{{name: cy, capabilities: [work], do: [{{it: {{set: {{text: Sure}}}}}}]}}, {{name: ada, capabilities: [work], {}}}, {{name: bo, capabilities: [work], {}}}]",
        model("examples: 4,", &mock),
        model("", &mock)
    );
    let by = |keys: &str| ONE_TASK.replace("capability: work,", &format!("capability: work, {keys},"));
    let project = Project::new(&agents, &by("agents: [cy], forEach: .texts, inputProjectionOverride: '{text: $item}'"))
        .with("cases/with.yaml", &by("agents: [ada]"))
        .with("cases/without.yaml", &by("agents: [bo]"));
    let mut lessons = 0;
    for wanted in [1000, 100_000] {
        let server = project.serve();
        while lessons < wanted {
            let id = server.start(json!({"texts": (0..10).map(|_| sentence(&mut chance)).collect::<Vec<_>>()}));
            server.settled(&id);
            server.post(&format!("/cases/{id}/feedback"), json!({"score": 1})).is(200);
            lessons += 10;
        }
        let mut run = |name: &str| {
            server.post("/cases?wait=60s", json!({"name": name, "context": {"text": sentence(&mut chance)}})).is(201);
        };
        let began = Instant::now();
        run("with");
        let (first, [with, without]) = (began.elapsed(), ["with", "without"].map(|name| median_ms(301, || run(name))));
        assert_eq!(mock.received()[mock.received().len() - 302].body["messages"].as_array().unwrap().len(), 9);
        let memory = server.process.status("VmRSS").unwrap() / 1000;
        println!("four examples among {lessons}: {:.2} ms; the first took {first:.1?}; {memory} MB", with - without);
    }
}

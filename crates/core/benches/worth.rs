//! The router with `worth`, from an empty store. Seeded, and in virtual time. `docs/worth.md` has the method.
//!
//! The argument is a CSV file with a heading, and for each question its subject and whether a cheap and a strong model
//! answered it rightly, as 0 or 1. A second is where to draw the curve, as SVG.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[allow(dead_code)]
#[path = "../tests/cases/arena.rs"]
mod arena;
#[allow(dead_code)]
#[path = "../tests/cases/market.rs"]
mod market;

use std::time::Instant;

use fastrand::Rng;
use market::{Field, Judge, Market, Question, SCORED, Takings, tasks_until_it_leads};

const SEEDS: u64 = 20;
const COSTS: [f64; 2] = [1.0, 40.0];

fn mean(of: impl Fn(u64) -> f64) -> f64 {
    (0..SEEDS).map(of).sum::<f64>() / SEEDS as f64
}

fn shuffled(questions: &[Question], count: usize, seed: u64) -> impl ExactSizeIterator<Item = Question> {
    let mut all = questions.to_vec();
    Rng::with_seed(seed).shuffle(&mut all);
    all.into_iter().take(count)
}

/// For each worth, the strong model's share of the tasks, and the share of the gap between the two that was recovered.
fn curve(questions: &[Question], judge: Judge, nodes: u64) -> Vec<[f64; 2]> {
    let right = |agent: usize| questions.iter().filter(|it| it.1[agent]).count() as f64 / questions.len() as f64;
    let (cheap, strong) = (right(0), right(1));
    let point = |worth: f64| {
        let run = |seed| Market::new(worth, &COSTS, judge, nodes, seed).ask(shuffled(questions, usize::MAX, seed));
        let runs: Vec<Takings> = (0..SEEDS).map(run).collect();
        [
            mean(|seed| runs[seed as usize].shares[1]),
            (mean(|seed| runs[seed as usize].right) - cheap) / (strong - cheap),
        ]
    };
    let worths = [100.0, 150.0, 200.0, 240.0, 280.0, 320.0, 400.0, 500.0, 650.0, 1000.0, 4000.0];
    [[0.0; 2]].into_iter().chain(worths.map(point)).chain([[1.0; 2]]).collect()
}

fn share_for(curve: &[[f64; 2]], goal: f64) -> f64 {
    let [[x0, y0], [x1, y1]] = *curve.array_windows().find(|[_, next]| next[1] >= goal).unwrap();
    x0 + (x1 - x0) * (goal - y0) / (y1 - y0)
}

fn plot(curve: &[[f64; 2]]) -> String {
    let place = |[share, gain]: [f64; 2]| (70.0 + 400.0 * share, 320.0 - 300.0 * gain);
    let mut marks = String::new();
    for percent in (0..=100).step_by(20) {
        let (x, y) = place([f64::from(percent) / 100.0; 2]);
        marks += &format!(r##"<path d="M70 {y:.0}H470M{x:.0} 20V320" stroke="#e4e4e7"/>"##);
        marks +=
            &format!(r#"<text x="{x:.0}" y="338">{percent}%</text><text x="48" y="{:.0}">{percent}%</text>"#, y + 4.0);
    }
    let points: Vec<_> = curve.iter().map(|it| place(*it)).map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 500 370" width="500" font-family="sans-serif" font-size="12" text-anchor="middle">
<title>The share of the gap between two models that is recovered, by the share of tasks sent to the strong one</title>
<rect width="500" height="370" fill="#fff"/>
{marks}
<path d="M70 320L470 20" stroke="#71717a" stroke-dasharray="4 4"/>
<polyline points="{}" fill="none" stroke="#b45309" stroke-width="2.5"/>
<text x="200" y="108" fill="#b45309">casehive, as worth rises</text><text x="320" y="185" fill="#52525b">at random</text>
<text x="270" y="360">Tasks sent to the strong model</text>
<text transform="translate(16 170) rotate(-90)">Gap in accuracy recovered</text>
</svg>
"##,
        points.join(" ")
    )
}

fn real_results(path: &str, picture: Option<&String>) {
    let question = |line: &str| {
        let mut fields = line.trim().split(',');
        (fields.next().map(String::from), fields.map(|it| it == "1").collect())
    };
    let questions: Vec<Question> = std::fs::read_to_string(path).unwrap().lines().skip(1).map(question).collect();
    println!("tasks to the strong model, for half of the gap and for 80% of it");
    let late = Judge::Scores { delay: 1000, share: 1.0 };
    let sampled = Judge::Scores { delay: 0, share: 0.1 };
    let ways = [("scored", SCORED, 1), ("on three nodes", SCORED, 3), ("1,000 late", late, 1), ("a tenth", sampled, 1)];
    for (index, (name, judge, nodes)) in ways.into_iter().enumerate() {
        let curve = curve(&questions, judge, nodes);
        println!("  {name:<16}{:.1}%  {:.1}%", 100.0 * share_for(&curve, 0.5), 100.0 * share_for(&curve, 0.8));
        if let Some(picture) = picture.filter(|_| index == 0) {
            std::fs::write(picture, plot(&curve)).unwrap();
        }
    }
    println!("wrong answers caught, two tries, the first 3,000 tasks");
    for (name, has_domains, nodes) in [("with domains", true, 1), ("without", false, 1), ("on three nodes", true, 3)] {
        let run = |seed| {
            let questions = shuffled(&questions, 3000, seed).map(|(domain, it)| (domain.filter(|_| has_domains), it));
            Market::new(400.0, &COSTS, Judge::Accept(2), nodes, seed).ask(questions)
        };
        println!("  {name:<16}right {:.3}  cost {:.1}", mean(|seed| run(seed).right), mean(|seed| run(seed).cost));
    }
}

fn ten_agents() {
    println!("ten agents, the first 5,000 tasks: the share of the best single agent's gain, mean (least)");
    for (name, domains, nodes) in [("no domains", 1, 1), ("50 domains", 50, 1), ("on three nodes", 1, 3)] {
        print!("  {name:<16}");
        for worth in [10.0, 60.0, 400.0] {
            let run = |seed: u64| Field::new(&mut Rng::with_seed(!seed), domains).regard(worth, SCORED, nodes, seed);
            let all: Vec<_> = (0..SEEDS).map(run).collect();
            print!(
                "  worth {worth}: {:.3} ({:.2})",
                mean(|seed| all[seed as usize]),
                all.iter().copied().fold(f64::MAX, f64::min)
            );
        }
        println!();
    }
}

fn changes() {
    println!("after 3,000 tasks, those until the other agent has 80% of the latest 50: median (most)");
    type Change = (&'static str, f64, [f64; 2], [f64; 2], [f64; 2], usize);
    let all: [Change; 6] = [
        ("cheap falls from 0.85 to 0.5", 200.0, [0.85, 0.9], [0.5, 0.9], COSTS, 1),
        ("cheap falls from 0.8 to 0.6", 200.0, [0.8, 0.9], [0.6, 0.9], COSTS, 1),
        ("cheap comes to cost 60", 100.0, [0.6, 0.9], [0.6, 0.9], [60.0, 40.0], 1),
        ("strong comes to cost 2", 100.0, [0.6, 0.9], [0.6, 0.9], [1.0, 2.0], 1),
        ("strong comes to cost 200", 400.0, [0.6, 0.9], [0.6, 0.9], [1.0, 200.0], 0),
        ("cheap rises from 0.5 to 0.85", 200.0, [0.5, 0.9], [0.85, 0.9], COSTS, 0),
    ];
    for (name, worth, before, after, costs, leader) in all {
        let run = |seed| {
            let mut market = Market::new(worth, &COSTS, SCORED, 1, seed);
            market.run(3000, &before);
            market.costs = costs.map(Some).into();
            tasks_until_it_leads(&mut market, leader, &after).unwrap_or(5000)
        };
        let mut tasks: Vec<_> = (0..SEEDS).map(run).collect();
        tasks.sort();
        println!("  {name:<30}{} ({})", tasks[tasks.len() / 2], tasks[tasks.len() - 1]);
    }
}

fn speed_and_room() {
    let mut chance = Rng::with_seed(0);
    let mut market = Market::new(60.0, &Field::new(&mut chance, 1).costs, Judge::Accept(3), 1, 0);
    let mut answers = || (0..10).map(|_| chance.bool()).collect();
    for (first, last) in [(0, 10_000), (10_000, 100_000)] {
        market.ask((first..last).map(|n| (Some(format!("domain-{n}")), answers())));
        market.save(0);
        println!("{last} domains: {} kB of evidence", market.store.values().map(|it| it.1.len()).sum::<usize>() / 1000);
    }
    let arena = &mut market.nodes[0];
    (0..10).for_each(|agent| arena.score(agent, 0.0, Default::default(), casehive_core::Time::from_millis(i64::MAX)));
    let decide = |_| {
        let began = Instant::now();
        let (agent, _) = arena.route(0, Some("domain-99999")).unwrap();
        let took = began.elapsed();
        arena.end(agent, casehive_core::routing::Ended::Completed, 1e6, 0.1, None);
        took
    };
    let mut times: Vec<_> = (0..20_000).map(decide).collect();
    times.sort();
    println!("a decision among ten agents: median {:.1?}", times[times.len() / 2]);
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    match arguments.first() {
        Some(path) => real_results(path, arguments.get(1)),
        None => println!("No file of real results was named, so those parts are left out."),
    }
    ten_agents();
    changes();
    speed_and_room();
}

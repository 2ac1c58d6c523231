//! The router beside three common rules: failed first attempts beyond those of an oracle that always knows the best
//! agent. Seeded, and in virtual time. `docs/performance.md` has the method.
//!
//! An argument is taken as the inside of `routing: {…}`, to try other settings.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[allow(dead_code)]
#[path = "../tests/cases/arena.rs"]
mod arena;

use std::collections::BTreeMap;
use std::time::Instant;

use arena::Arena;
use casehive_core::routing::Ended;
use fastrand::Rng;

const TASKS: usize = 3000;
const SEEDS: u64 = 60;
const BINDING: &str = "bindings: [{name: b, capability: c}]";

/// Each agent's chance of success at the nth task.
type Scenario = (&'static str, fn(usize) -> Vec<f64>);

const SCENARIOS: [Scenario; 5] = [
    ("steady", |_| vec![0.70, 0.85, 0.95]),
    ("outage", |t| vec![0.85, if (1000..2000).contains(&t) { 0.0 } else { 0.98 }, 0.90]),
    ("drift", |t| vec![0.98 - 0.38 * ((t as f64 - 1000.0) / 1000.0).clamp(0.0, 1.0), 0.85, 0.92]),
    ("flapping", |t| vec![0.90, 0.85, if (t / 250).is_multiple_of(2) { 0.98 } else { 0.30 }]),
    ("late-bloomer", |t| vec![0.85, if t < 1000 { 0.50 } else { 0.98 }, 0.80]),
];

/// Of other kinds, so that tuning for the five above shows.
const OTHERS: [Scenario; 5] = [
    ("all-poor", |_| vec![0.30, 0.45, 0.60]),
    ("blackout", |t| [0.95, 0.80, 0.70].map(|chance| if (1000..1300).contains(&t) { 0.0 } else { chance }).into()),
    ("one-of-ten", |_| (0..10).map(|agent| if agent == 7 { 0.97 } else { 0.60 + 0.03 * f64::from(agent) }).collect()),
    ("rotating", |t| (0..4).map(|agent| if t / 600 % 4 == agent { 0.97 } else { 0.70 }).collect()),
    ("brownout", |t| vec![if (800..1600).contains(&t) { 0.65 } else { 0.99 }, 0.90]),
];

trait Rule {
    fn pick(&mut self, task: usize) -> usize;
    fn learn(&mut self, _agent: usize, _succeeded: bool, _task: usize, _at: f64, _took: f64) {}
}

impl Rule for Arena {
    fn pick(&mut self, _: usize) -> usize {
        self.route(0, None).unwrap().0
    }

    fn learn(&mut self, agent: usize, succeeded: bool, _: usize, at: f64, took: f64) {
        self.end(agent, if succeeded { Ended::Completed } else { Ended::Failed }, at, took, None);
    }
}

struct RoundRobin(usize);

impl Rule for RoundRobin {
    fn pick(&mut self, task: usize) -> usize {
        task % self.0
    }
}

/// Round robin in which five failures in a row eject an agent, for 30 tasks times its recent ejections, up to 300.
struct OutlierEjection(Vec<Host>);

#[derive(Clone, Default)]
struct Host {
    failures: usize,
    ejections: usize,
    back_at: usize,
}

impl Rule for OutlierEjection {
    fn pick(&mut self, task: usize) -> usize {
        for host in self.0.iter_mut().filter(|host| task.is_multiple_of(10) && host.back_at <= task) {
            host.ejections = host.ejections.saturating_sub(1);
        }
        let present: Vec<_> = (0..self.0.len()).filter(|&agent| self.0[agent].back_at <= task).collect();
        if present.is_empty() { task % self.0.len() } else { present[task % present.len()] }
    }

    fn learn(&mut self, agent: usize, succeeded: bool, task: usize, _: f64, _: f64) {
        let host = &mut self.0[agent];
        host.failures = if succeeded { 0 } else { host.failures + 1 };
        if host.failures == 5 {
            *host = Host {
                failures: 0,
                ejections: host.ejections + 1,
                back_at: task + (30 * (host.ejections + 1)).min(300),
            };
        }
    }
}

/// The best lifetime record wins. Under ten results it counts as 0.5, and at 0.8 or less it is set aside.
struct TrustThreshold(Vec<(f64, f64)>);

impl Rule for TrustThreshold {
    fn pick(&mut self, _: usize) -> usize {
        let rank = |&(good, all): &(f64, f64)| match (good + 1.0) / (all + 2.0) {
            _ if all < 10.0 => 1.5,
            trust => trust + f64::from(trust > 0.8),
        };
        (0..self.0.len()).rev().max_by(|&a, &b| rank(&self.0[a]).total_cmp(&rank(&self.0[b]))).unwrap()
    }

    fn learn(&mut self, agent: usize, succeeded: bool, _: usize, _: f64, _: f64) {
        self.0[agent] = (self.0[agent].0 + f64::from(succeeded), self.0[agent].1 + 1.0);
    }
}

/// A success takes 0.5 to 1.5 seconds, and a failure that times `failure_time`. A task starts whenever one ends.
fn excess(rule: &mut dyn Rule, chances: fn(usize) -> Vec<f64>, in_flight: usize, failure_time: f64, seed: u64) -> f64 {
    let (mut chance, mut flights, mut now, mut lost) = (Rng::with_seed(seed), BTreeMap::new(), 1.0, 0.0);
    for task in 0..TASKS {
        if flights.len() == in_flight {
            let (_, (agent, succeeded, at, took)) = flights.pop_first().unwrap();
            rule.learn(agent, succeeded, task, at, took);
            now = at + 0.002;
        }
        let (chances, agent) = (chances(task), rule.pick(task));
        lost += chances.iter().copied().fold(0.0, f64::max) - chances[agent];
        let succeeded = chance.f64() < chances[agent];
        let took = (0.5 + chance.f64()) * if succeeded { 1.0 } else { failure_time };
        flights.insert((((now + took) * 1e6) as u64, task), (agent, succeeded, now + took, took));
    }
    lost
}

fn main() {
    let settings = std::env::args().skip(1).find(|argument| !argument.starts_with("--")).unwrap_or_default();
    let rule = |name, agents: usize, seed| -> Box<dyn Rule> {
        match name {
            "round robin" => Box::new(RoundRobin(agents)),
            "outlier ejection" => Box::new(OutlierEjection(vec![Host::default(); agents])),
            "trust threshold" => Box::new(TrustThreshold(vec![(0.0, 0.0); agents])),
            _ => Box::new(Arena::new(&settings, &vec![""; agents], BINDING, seed)),
        }
    };
    let loads = [
        ("1 in flight", 1, 1.0),
        ("16 in flight", 16, 1.0),
        ("16, slow failures", 16, 5.0),
        ("256, fast failures", 256, 0.1),
        ("256, slow failures", 256, 5.0),
    ];
    for (load, in_flight, failure_time) in loads {
        let heading = |scenarios: [Scenario; 5]| scenarios.map(|(name, _)| format!("{name:>13}")).concat();
        println!("\n{load:<19}{}  TOTAL |{}  TOTAL", heading(SCENARIOS), heading(OTHERS));
        for name in ["round robin", "outlier ejection", "trust threshold", "casehive"] {
            let mean = |(_, chances): Scenario| {
                let runs = (0..SEEDS).map(|seed| {
                    excess(&mut *rule(name, chances(0).len(), seed), chances, in_flight, failure_time, seed)
                });
                runs.sum::<f64>() / SEEDS as f64
            };
            let row = |means: [f64; 5]| {
                format!("{}{:>7.0}", means.map(|mean| format!("{mean:>13.0}")).concat(), means.iter().sum::<f64>())
            };
            println!("{name:<19}{} |{}", row(SCENARIOS.map(mean)), row(OTHERS.map(mean)));
        }
    }

    let (mut arena, mut chance) = (Arena::new(&settings, &["latencyHint: 1s"; 100], BINDING, 0), Rng::with_seed(0));
    let mut times: Vec<_> = (0..20_000)
        .map(|task| {
            let began = Instant::now();
            let (agent, took) = (arena.pick(task), began.elapsed());
            arena.learn(agent, chance.f64() < 0.9, task, task as f64, 0.5);
            took
        })
        .collect();
    times.sort();
    println!("\na decision among 100 candidates: median {:.1?}", times[times.len() / 2]);
}

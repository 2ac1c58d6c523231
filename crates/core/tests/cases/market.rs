//! Tasks with a `worth`, before the real router on one node or several. The benchmark shares this.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use casehive_core::Time;
use casehive_core::routing::{Ended, Observation, Occasion};
use fastrand::Rng;

use crate::arena::Arena;

/// How a wrong answer comes to be known.
#[derive(Clone, Copy)]
pub enum Judge {
    /// By `accept`, with this many tries.
    Accept(usize),
    /// By a score so many tasks later, for a share of the answers.
    Scores { delay: usize, share: f64 },
    /// By a score at once, and nothing is said of a right one.
    Complaints,
}

pub const SCORED: Judge = Judge::Scores { delay: 0, share: 1.0 };

pub struct Market {
    /// They take the tasks in turn.
    pub nodes: Vec<Arena>,
    pub costs: Vec<Option<f64>>,
    /// An agent that fails outright.
    pub broken: Option<usize>,
    /// Tasks between a node's saves. It reads the others' four times as seldom, as it does in the engine.
    pub save_every: usize,
    /// By name, each checkpoint's version and body.
    pub store: BTreeMap<String, (i64, String)>,
    judge: Judge,
    owed: VecDeque<(usize, usize, f64, Occasion)>,
    chance: Rng,
    tasks: usize,
}

/// Means over some tasks.
#[derive(Debug)]
pub struct Takings {
    pub right: f64,
    pub cost: f64,
    /// Of first tries, for each agent.
    pub shares: Vec<f64>,
}

/// A task's domain, and whether each agent would answer it rightly.
pub type Question = (Option<String>, Vec<bool>);

impl Market {
    pub fn new(worth: f64, costs: &[f64], judge: Judge, nodes: u64, seed: u64) -> Self {
        let tries = if let Judge::Accept(tries) = judge { tries } else { 3 };
        let binding = format!("{{name: b, capability: c, outcomePolicy: {{maxRerouteAttempts: {tries}}}}}");
        let spec = format!("capabilities: [{{name: c, worth: {worth}}}], bindings: [{binding}]");
        Self {
            nodes: (0..nodes).map(|node| Arena::new("", &vec![""; costs.len()], &spec, seed * nodes + node)).collect(),
            costs: costs.iter().copied().map(Some).collect(),
            broken: None,
            save_every: 25,
            store: BTreeMap::new(),
            judge,
            owed: VecDeque::new(),
            chance: Rng::with_seed(!seed),
            tasks: 0,
        }
    }

    /// Tasks of no domain, at which each agent is right by its own chance.
    pub fn run(&mut self, tasks: usize, chances: &[f64]) -> Takings {
        let mut chance = self.chance.fork();
        self.ask((0..tasks).map(|_| (None, chances.iter().map(|it| chance.f64() < *it).collect())))
    }

    pub fn ask(&mut self, questions: impl ExactSizeIterator<Item = Question>) -> Takings {
        let mut sum = Takings { right: 0.0, cost: 0.0, shares: vec![0.0; self.costs.len()] };
        let part = 1.0 / questions.len() as f64;
        for (domain, answers) in questions {
            let (tried, is_right) = self.task(domain, &answers);
            sum.right += part * f64::from(is_right);
            sum.cost += part * tried.iter().filter_map(|agent| self.cost(*agent)).sum::<f64>();
            sum.shares[tried[0]] += part;
        }
        sum
    }

    fn cost(&self, agent: usize) -> Option<f64> {
        self.costs[agent].filter(|_| self.broken != Some(agent))
    }

    /// Gives the agents that tried it, and whether it ended with a right answer.
    fn task(&mut self, domain: Option<String>, answers: &[bool]) -> (Vec<usize>, bool) {
        self.tasks += 1;
        let (node, at) = (self.tasks % self.nodes.len(), Time::from_millis(1000 * self.tasks as i64));
        while let Some((_, agent, score, occasion)) = self.owed.pop_front_if(|owed| owed.0 < self.tasks) {
            self.nodes[node].score(agent, score, occasion, at);
        }
        self.exchange(node);
        let (mut tried, tries) = (Vec::new(), if let Judge::Accept(tries) = self.judge { tries } else { 3 });
        while tried.len() < tries {
            let (agent, _) = self.nodes[node].route_after(&tried, 0, domain.as_deref()).unwrap();
            let occasion = Occasion { domain: domain.clone(), is_retry: !tried.is_empty() };
            let ended = match self.judge {
                _ if self.broken == Some(agent) => Ended::Failed,
                Judge::Accept(_) if !answers[agent] => Ended::Unaccepted,
                _ => Ended::Completed,
            };
            let (took, cost) = (Duration::from_millis(10), self.cost(agent));
            let seen = Observation { ended, at, took, occasion: occasion.clone(), cost, has_worth: true };
            self.nodes[node].observe(agent, seen);
            tried.push(agent);
            if ended == Ended::Completed {
                let delay = match self.judge {
                    Judge::Scores { delay, share } => (self.chance.f64() < share).then_some(delay),
                    Judge::Complaints => (!answers[agent]).then_some(0),
                    Judge::Accept(_) => None,
                };
                self.owed.extend(delay.map(|delay| (self.tasks + delay, agent, f64::from(answers[agent]), occasion)));
                return (tried, answers[agent]);
            }
        }
        (tried, false)
    }

    fn exchange(&mut self, node: usize) {
        let turns = self.tasks / self.nodes.len();
        if turns.is_multiple_of(4 * self.save_every) {
            self.read(node);
        }
        if turns.is_multiple_of(self.save_every) && self.nodes.len() > 1 {
            self.save(node);
        }
    }

    pub fn read(&mut self, node: usize) {
        let Arena { learning, revision, .. } = &mut self.nodes[node];
        for (name, (version, body)) in &self.store {
            learning.restore(name, *version, body, &revision.project.routing);
        }
    }

    pub fn save(&mut self, node: usize) {
        while !self.nodes[node].learning.is_saved() {
            for part in self.nodes[node].learning.unsaved() {
                if self.store.get(&part.name).is_none_or(|(version, _)| *version < part.version) {
                    self.nodes[node].learning.note_saved(&part);
                    self.store.insert(part.name, (part.version, part.body));
                }
            }
            self.read(node);
        }
    }
}

/// Ten agents whose costs lie between 1 and 40, and whose skill follows their cost loosely.
pub struct Field {
    pub costs: Vec<f64>,
    /// For each domain, each agent's chance.
    chances: Vec<Vec<f64>>,
}

impl Field {
    pub fn new(chance: &mut Rng, domains: usize) -> Self {
        let mut spread = |width: f64| width * (chance.f64() - 0.5);
        let mut costs: Vec<_> = (0..10).map(|_| 40_f64.powf(0.5 + spread(1.0))).collect();
        costs[0] = 1.0;
        let skills: Vec<_> = costs.iter().map(|cost| 0.4 * cost.ln() + spread(1.7)).collect();
        let domain = |_| {
            let ease = spread(2.4);
            skills.iter().map(|skill| 1.0 / (1.0 + (-skill - ease - spread(0.7)).exp())).collect()
        };
        Self { chances: (0..domains).map(domain).collect(), costs }
    }

    /// The router's mean gain over 5,000 tasks, as a share of the best single agent's.
    pub fn regard(&self, worth: f64, judge: Judge, nodes: u64, seed: u64) -> f64 {
        let (mut chance, domains) = (Rng::with_seed(seed), self.chances.len());
        let mean = |agent: usize| self.chances.iter().map(|it| it[agent]).sum::<f64>() / domains as f64;
        let best = (0..10).map(|agent| worth * mean(agent) - self.costs[agent]).fold(f64::MIN, f64::max);
        let question = |_| {
            let domain = chance.usize(..domains);
            let answers = self.chances[domain].iter().map(|it| chance.f64() < *it).collect();
            ((domains > 1).then(|| domain.to_string()), answers)
        };
        let takings = Market::new(worth, &self.costs, judge, nodes, seed).ask((0..5000).map(question));
        (worth * takings.right - takings.cost) / best
    }
}

/// How many tasks it takes until the agent has had most of the latest 50 first tries. None if it is over 5,000.
pub fn tasks_until_it_leads(market: &mut Market, agent: usize, chances: &[f64]) -> Option<usize> {
    let mut latest = VecDeque::from([0.0; 50]);
    (1..=5000).find(|_| {
        latest.pop_front();
        latest.push_back(market.run(1, chances).shares[agent]);
        latest.iter().sum::<f64>() > 40.0
    })
}

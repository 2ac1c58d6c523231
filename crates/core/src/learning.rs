//! What a node learns from the committed events of many cases: evidence for routing, and the latest results.
//!
//! Each part is saved as a checkpoint a moment after it changes, and the changes since then are kept. A checkpoint is only
//! saved on top of the latest one. A node that finds a later one takes that, and makes its own changes to it again. So what
//! several nodes learn adds up, and nothing is counted twice.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_expr::to_json;
use casehive_spec::{Agent, Name, Routing};

use crate::Time;
use crate::case::{Case, Event, Score, Tried, World};
use crate::evolution::Recent;
use crate::health::Cause;
use crate::routing::{Ended, Finding, Observation, Roster, Scoring, Subject};

#[derive(Default)]
pub struct Learning {
    pub roster: Roster,
    /// Of cases, and of attempts.
    pub recent: [Recent; 2],
    /// Whether answers come from mocks and recordings, which say nothing of what an agent costs.
    pub is_rehearsal: bool,
    /// Of the checkpoints that the parts were last read from or saved as.
    versions: BTreeMap<Part, i64>,
    unsaved: BTreeMap<Part, Vec<Change>>,
}

/// What one checkpoint holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Recent,
    Clock { capability: Name },
    Evidence { capability: Name, agent: Name },
}

enum Change {
    Result { ring: usize, is_good: bool },
    Task,
    Evidence(Subject, Finding),
}

/// A part as it is to be saved.
#[derive(Clone)]
pub struct Unsaved {
    pub name: String,
    pub version: i64,
    pub body: String,
    changes: usize,
}

impl Part {
    /// No name can hold this character. A checkpoint whose name starts with it is no part of what is learnt.
    const SEPARATOR: &str = "\t";

    fn named(name: &str) -> Option<Self> {
        match name.split_once(Self::SEPARATOR) {
            None => Some(Self::Recent),
            Some(("", _)) => None,
            Some((capability, "")) => Some(Self::Clock { capability: capability.into() }),
            Some((capability, agent)) => Some(Self::Evidence { capability: capability.into(), agent: agent.into() }),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Recent => "recent".into(),
            Self::Clock { capability } => [capability, Self::SEPARATOR].concat(),
            Self::Evidence { capability, agent } => [capability, Self::SEPARATOR, agent].concat(),
        }
    }
}

impl Learning {
    const CASES: usize = 0;
    const ATTEMPTS: usize = 1;

    pub fn learn(&mut self, case: &Case, event: &Event, world: &World, at: Time) {
        let settings = &world.current.project.routing;
        let mut note_result = |ring, is_good| {
            if case.system.is_none() {
                self.change(Part::Recent, Change::Result { ring, is_good }, settings);
            }
        };
        match event {
            Event::TaskCompleted { tried, .. } => {
                note_result(Self::ATTEMPTS, true);
                self.observe(tried, Ended::Completed, world, at);
            }
            _ if let Some(setback) = event.setback() => {
                if !setback.is_priced_in(&world.definition) {
                    note_result(Self::ATTEMPTS, false);
                }
                let ended = match setback.cause {
                    Cause::Declined => Ended::Declined,
                    Cause::Unaccepted => Ended::Unaccepted,
                    _ => Ended::Failed,
                };
                self.observe(&setback.tried, ended, world, at);
            }
            Event::ToolsCalled { tried, .. } if let Some(agent) = world.agent(&tried.agent) => {
                self.note(agent, &tried.capability, Finding::Spent(tried.usage.cost), settings);
            }
            Event::TaskDispatched { agent, .. } if world.agent(agent).is_some_and(|it| !it.quotas.is_empty()) => {}
            Event::TaskDispatched { agent, capability, domain, .. }
            | Event::TaskRouted { agent, capability, domain, .. }
                if let Some(agent) = world.agent(agent) =>
            {
                self.note_task(agent, capability, domain.clone(), settings);
            }
            Event::FeedbackGiven { score, replaced } => {
                let worked_until = case.ended_at().unwrap_or(at);
                replaced.iter().for_each(|earlier| self.credit(earlier, true, worked_until, world));
                self.credit(score, false, worked_until, world);
            }
            _ if event.ends_case()
                && let Some(completed) = case.is_stable() =>
            {
                note_result(Self::CASES, completed);
            }
            _ => {}
        }
    }

    fn observe(&mut self, tried: &Tried, ended: Ended, world: &World, at: Time) {
        let Some(agent) = world.agent(&tried.agent) else { return };
        let is_known = tried.usage.cost > 0.0 || tried.is_free || agent.nominal_cost().is_some();
        let seen = Observation {
            ended,
            at,
            took: Duration::from_millis(tried.duration_ms),
            occasion: tried.occasion(),
            cost: (is_known && !self.is_rehearsal).then_some(tried.usage.cost),
            has_worth: world.definition.worth(&tried.capability).is_some(),
        };
        self.note(agent, &tried.capability, Finding::Ended(seen), &world.current.project.routing);
    }

    fn credit(&mut self, score: &Score, is_withdrawn: bool, worked_until: Time, world: &World) {
        for (index, (agent, capability)) in score.credited.iter().enumerate() {
            let Some(agent) = world.agent(agent) else { continue };
            let scoring = Scoring {
                score: score.feedback.score,
                is_withdrawn,
                is_judged: score.is_judged,
                occasion: score.occasions.get(index).cloned().unwrap_or_default(),
                worked_until,
                has_worth: world.definition.worth(capability).is_some(),
            };
            self.note(agent, capability, Finding::Scored(scoring), &world.current.project.routing);
        }
    }

    /// Counts a task that has been given to an agent.
    pub fn note_task(&mut self, agent: &Agent, capability: &Name, domain: Option<String>, settings: &Routing) {
        self.change(Part::Clock { capability: capability.clone() }, Change::Task, settings);
        self.note(agent, capability, Finding::Given { domain }, settings);
    }

    pub fn note(&mut self, agent: &Agent, capability: &Name, finding: Finding, settings: &Routing) {
        let part = Part::Evidence { capability: capability.clone(), agent: agent.evidence_id.clone() };
        self.change(part, Change::Evidence(Subject::of(agent, capability), finding), settings);
    }

    fn change(&mut self, part: Part, change: Change, settings: &Routing) {
        self.make(&part, &change, settings);
        self.unsaved.entry(part).or_default().push(change);
    }

    fn make(&mut self, part: &Part, change: &Change, settings: &Routing) {
        match (part, change) {
            (Part::Recent, Change::Result { ring, is_good }) => self.recent[*ring].push(*is_good),
            (Part::Clock { capability }, Change::Task) => self.roster.count_task(capability),
            (Part::Evidence { capability, agent }, Change::Evidence(subject, finding)) => {
                self.roster.note(capability, agent, subject, finding, settings)
            }
            _ => debug_assert!(false, "each part has its own kind of change"),
        }
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    pub fn unsaved(&self) -> Vec<Unsaved> {
        let checkpoint = |(part, changes): (&Part, &Vec<Change>)| Unsaved {
            name: part.name(),
            version: self.versions.get(part).map_or(1, |version| version + 1),
            body: match part {
                Part::Recent => to_json(&self.recent),
                Part::Clock { capability } => to_json(&self.roster.clock(capability)),
                Part::Evidence { capability, agent } => to_json(self.roster.saved(capability, agent)),
            },
            changes: changes.len(),
        };
        self.unsaved.iter().map(checkpoint).collect()
    }

    /// Nothing may have been restored since `saved` was given out.
    pub fn note_saved(&mut self, saved: &Unsaved) {
        let Some(part) = Part::named(&saved.name) else { return };
        let later = self.unsaved.remove(&part).unwrap_or_default().split_off(saved.changes);
        self.versions.insert(part.clone(), saved.version);
        self.unsaved.extend((!later.is_empty()).then_some((part, later)));
    }

    /// Evidence is only ever advice, so what cannot be read is started afresh.
    pub fn restore(&mut self, name: &str, version: i64, body: &str, settings: &Routing) {
        let is_news = |part: &Part| self.versions.get(part).is_none_or(|known| *known < version);
        let Some(part) = Part::named(name).filter(is_news) else { return };
        match part.clone() {
            Part::Recent => self.recent = serde_json::from_str(body).unwrap_or_default(),
            Part::Clock { capability } => self.roster.restore_clock(capability, body.parse().unwrap_or_default()),
            Part::Evidence { capability, agent } => {
                self.roster.restore(capability, agent, serde_json::from_str(body).unwrap_or_default());
            }
        }
        self.versions.insert(part.clone(), version);
        for change in self.unsaved.remove(&part).unwrap_or_default() {
            self.change(part.clone(), change, settings);
        }
    }
}

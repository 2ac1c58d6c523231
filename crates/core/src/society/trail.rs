//! One group's pheromones. Each depositor's share of one fades by itself, and a consensus counts distinct depositors.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_spec::areas::{COORDINATION, PERCEPTION};
use casehive_spec::{Deposit, Name, Pheromone, Revision};
use serde::{Deserialize, Serialize};

use super::{Command, Society};
use crate::counter::Counters;
use crate::health::Count;
use crate::stats::rounded;
use crate::{Refusal, Stream, Time, Turn};

/// A consensus on this asks for another member.
pub(super) const NEED_CAPACITY: &str = "need-capacity";

/// A weaker share has vanished.
const FAINTEST: f64 = 0.01;

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    /// By name and depositor: a strength, and when it was that.
    shares: BTreeMap<String, BTreeMap<Name, (f64, Time)>>,
    half_life_ms: u64,
    /// When the current minute began, its deposits, and whether they are a storm.
    minute: (Time, usize, bool),
    pub version: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TrailCommand {
    Deposit { group: Name, members: usize, agent: Name, deposits: Vec<Deposit> },
    UseUp { group: Name, name: String },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    PheromoneDeposited {
        group: Name,
        agent: Name,
        name: String,
        strength: f64,
        half_life_ms: u64,
    },
    PheromoneUsed {
        group: Name,
        name: String,
    },
    ConsensusReached {
        group: Name,
        name: String,
    },
    /// Deposits are dropped for the rest of the minute.
    StormDetected {
        group: Name,
    },
}

/// What is left of a strength after some time.
pub(crate) fn faded(strength: f64, age: Duration, half_life: Duration) -> f64 {
    strength * 0.5f64.powf(age.as_secs_f64() / half_life.as_secs_f64())
}

impl Trail {
    fn live(&self, name: &str, now: Time) -> impl Iterator<Item = (&Name, f64)> {
        let (shares, half_life) =
            (self.shares.get(name).into_iter().flatten(), Duration::from_millis(self.half_life_ms));
        let shares = shares.map(move |(agent, (strength, at))| (agent, faded(*strength, now.since(*at), half_life)));
        shares.filter(|(_, strength)| *strength >= FAINTEST)
    }

    /// The strongest first.
    pub fn pheromones(&self, now: Time) -> Vec<Pheromone> {
        let pheromone = |name: &String| Pheromone {
            name: name.clone(),
            strength: rounded(self.live(name, now).map(|(_, strength)| strength).sum(), 4),
            depositors: self.live(name, now).count(),
            output: Default::default(),
        };
        let mut all: Vec<_> = self.shares.keys().map(pheromone).filter(|it| it.depositors > 0).collect();
        all.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        all
    }

    fn minute_at(&self, now: Time) -> (Time, usize, bool) {
        if now.since(self.minute.0) < MINUTE { self.minute } else { (now, 0, false) }
    }
}

impl Stream for Trail {
    const KIND: &'static str = "trail";
    type Command = TrailCommand;
    type Event = Event;
    type World = Arc<Revision>;

    fn decide(turn: &mut Turn<Self>, command: TrailCommand, revision: &Arc<Revision>) -> Result<(), Refusal> {
        let (group, members, agent, deposits) = match command {
            TrailCommand::Deposit { group, members, agent, deposits } => (group, members, agent, deposits),
            TrailCommand::UseUp { group, name } => {
                if turn.shares.contains_key(&name) {
                    turn.record(Event::PheromoneUsed { group, name });
                }
                return Ok(());
            }
        };
        let (project, now) = (&revision.project, turn.now);
        let quorum = project.group(&group).and_then(|it| it.agreement.quorum).unwrap_or(members / 2 + 1);
        let half_life_ms = project.society.pheromone_half_life.0.as_millis() as u64;
        for Deposit { name, strength } in deposits {
            match turn.minute_at(now) {
                (.., true) => break,
                (_, count, _) if count >= project.society.storm.saturating_mul(members) => {
                    turn.record(Event::StormDetected { group });
                    break;
                }
                _ => {}
            }
            let (before, strength) = (turn.live(&name, now).count(), strength.unwrap_or(1.0));
            let (group, agent) = (group.clone(), agent.clone());
            turn.record(Event::PheromoneDeposited {
                group: group.clone(),
                agent,
                name: name.clone(),
                strength,
                half_life_ms,
            });
            let is_agreed = turn.live(&name, now).count() >= quorum;
            if is_agreed && name == NEED_CAPACITY {
                turn.send::<Society>(Society::ID, &Command::Crowded { group: group.clone() });
            }
            if is_agreed && before < quorum {
                turn.record(Event::ConsensusReached { group, name });
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.version += 1;
        match event {
            Event::PheromoneDeposited { agent, name, strength, half_life_ms, .. } => {
                self.half_life_ms = *half_life_ms;
                self.minute = self.minute_at(at);
                if self.minute.1 == 0 {
                    let gone: Vec<_> =
                        self.shares.keys().filter(|name| self.live(name, at).count() == 0).cloned().collect();
                    gone.iter().for_each(|name| drop(self.shares.remove(name)));
                }
                self.minute.1 += 1;
                let left = self.live(name, at).find(|(other, _)| *other == agent).map_or(0.0, |(_, left)| left);
                self.shares.entry(name.clone()).or_default().insert(agent.clone(), (left + strength, at));
            }
            Event::PheromoneUsed { name, .. } => drop(self.shares.remove(name)),
            Event::ConsensusReached { .. } => {}
            Event::StormDetected { .. } => self.minute.2 = true,
        }
    }

    fn counters(&self, events: &[Event], _: &Arc<Revision>) -> Counters {
        let counter = |event: &Event| match event {
            Event::PheromoneDeposited { .. } => Some(Count::of(PERCEPTION).good(1)),
            Event::ConsensusReached { .. } => Some(Count::of(COORDINATION).good(1)),
            Event::StormDetected { .. } => Some(Count::of(COORDINATION).bad(1, None)),
            Event::PheromoneUsed { .. } => None,
        };
        events.iter().filter_map(counter).collect()
    }
}

//! The names of the amounts that are added up as events are written, so that reading them never means reading events.

use std::collections::BTreeMap;

use casehive_spec::{Agent, Name, Revision, Usage, add_cost};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each a name, and an amount.
pub type Counters = Vec<(String, f64)>;

/// No name can hold this character.
pub(crate) const SEPARATOR: &str = "\t";

/// All that the tenant has spent.
pub const COST: &str = "cost";

/// Of an agent: how many scores it has had, and their sum.
pub(crate) const SCORES: &str = "scores";
pub(crate) const POINTS: &str = "points";

/// What the cases under a cost cap have spent.
pub fn cost_under(cap: &str) -> String {
    ["cap", cap].join(SEPARATOR)
}

/// What the names of the counters of the agent with this id start with; with no agent, those of all.
///
/// A measure follows. After an outcome comes its capability, and after the cost its definition, but in an earlier release.
pub fn of_agent(agent: Option<&str>) -> String {
    agent.map_or_else(|| "agent".into(), |agent| ["agent", agent, ""].join(SEPARATOR))
}

pub fn amount(counters: &[(String, f64)], name: &str) -> f64 {
    counters.iter().find(|(other, _)| other == name).map_or(0.0, |(_, amount)| *amount)
}

/// What some counters say of one agent.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub record: Record,
    /// With no usage.
    pub by_capability: BTreeMap<Name, Record>,
    pub cost_by_definition: BTreeMap<Option<Name>, f64>,
    pub millis: f64,
    /// How many scores it has had, and their sum.
    pub scores: (f64, f64),
}

/// By agent id. An earlier release counted a private agent under its name, which is its own unless another has it too.
pub fn accounts(counters: &[(String, f64)], revision: &Revision) -> BTreeMap<Name, Account> {
    let mut ids = BTreeMap::new();
    for Agent { name, id, .. } in revision.agents() {
        ids.entry(&**name).and_modify(|id| *id = name).or_insert(id);
    }
    let mut accounts = BTreeMap::<Name, Account>::new();
    for (name, amount) in counters {
        let mut parts = name.split(SEPARATOR);
        let (Some("agent"), Some(agent), Some(measure)) = (parts.next(), parts.next(), parts.next()) else { continue };
        let id = ids.get(agent).map_or_else(|| agent.into(), |id| Name::clone(id));
        accounts.entry(id).or_default().add(measure, parts.next().map(Into::into), *amount);
    }
    accounts
}

impl Account {
    fn add(&mut self, measure: &str, within: Option<Name>, amount: f64) {
        let usage = &mut self.record.usage;
        match measure {
            COST => {
                usage.cost = add_cost(usage.cost, amount);
                let part = self.cost_by_definition.entry(within).or_default();
                *part = add_cost(*part, amount);
            }
            "input" => usage.tokens.input += amount as u64,
            "output" => usage.tokens.output += amount as u64,
            "millis" => self.millis += amount,
            SCORES => self.scores.0 += amount,
            POINTS => self.scores.1 += amount,
            outcome => {
                self.record.count(outcome, amount as u64);
                within
                    .into_iter()
                    .for_each(|it| self.by_capability.entry(it).or_default().count(outcome, amount as u64));
            }
        }
    }
}

/// How an agent's attempts ended, and what they used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AgentRecord")]
pub struct Record {
    pub name: Name,
    pub completed: u64,
    pub failed: u64,
    pub declined: u64,
    pub expired: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Record {
    pub fn setbacks(&self) -> u64 {
        self.failed + self.declined + self.expired
    }

    fn count(&mut self, outcome: &str, attempts: u64) {
        match outcome {
            "completed" => self.completed += attempts,
            "failed" => self.failed += attempts,
            "declined" => self.declined += attempts,
            "expired" => self.expired += attempts,
            _ => {}
        }
    }

    /// Adds this to the record of the same agent in a list.
    pub fn add_to(&self, records: &mut Vec<Record>) {
        let Some(total) = records.iter_mut().find(|record| record.name == self.name) else {
            return records.push(self.clone());
        };
        total.completed += self.completed;
        total.failed += self.failed;
        total.declined += self.declined;
        total.expired += self.expired;
        total.usage += self.usage;
    }
}

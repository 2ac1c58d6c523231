//! The names of the amounts that are added up as events are written, so that reading them never means reading events.

use std::collections::BTreeMap;

use casehive_spec::{Name, Usage, add_cost};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each a name, and an amount.
pub type Counters = Vec<(String, f64)>;

/// No name can hold this character.
pub(crate) const SEPARATOR: &str = "\t";

/// All that the tenant has spent.
pub const COST: &str = "cost";

/// Of an agent: how many scores it has had, and their sum.
pub const SCORES: &str = "scores";
pub const POINTS: &str = "points";

/// What the cases under a cost cap have spent.
pub fn cost_under(cap: &str) -> String {
    ["cap", cap].join(SEPARATOR)
}

/// What an agent has cost in the cases of a definition.
pub fn spend_of(agent: &str, definition: &str) -> String {
    of_agent(Some(agent)) + &[COST, definition].join(SEPARATOR)
}

/// Each an agent, a definition, and what the one cost in the other. An earlier release did not count by definition.
pub fn spending(counters: &[(String, f64)]) -> Vec<(Name, Option<Name>, f64)> {
    let mut costs = BTreeMap::<_, f64>::new();
    for (name, amount) in counters {
        match name.split(SEPARATOR).collect::<Vec<_>>()[..] {
            ["agent", agent, COST] => *costs.entry((agent, None)).or_default() += amount,
            ["agent", agent, COST, definition] => {
                *costs.entry((agent, Some(definition))).or_default() += amount;
                *costs.entry((agent, None)).or_default() -= amount;
            }
            _ => {}
        }
    }
    let rows = costs.into_iter().map(|((agent, of), cost)| (agent.into(), of.map(Into::into), add_cost(cost, 0.0)));
    rows.filter(|(_, _, cost)| *cost > 0.0).collect()
}

/// What the names of an agent's counters start with; with no agent, those of all.
pub fn of_agent(agent: Option<&str>) -> String {
    agent.map_or_else(|| "agent".into(), |agent| ["agent", agent, ""].join(SEPARATOR))
}

pub fn amount(counters: &[(String, f64)], name: &str) -> f64 {
    counters.iter().find(|(other, _)| other == name).map_or(0.0, |(_, amount)| *amount)
}

/// What some counters say of an agent.
pub fn record(agent: &Name, counters: &[(String, f64)]) -> Record {
    let amount = |measure: &str| amount(counters, &(of_agent(Some(agent)) + measure));
    let [completed, failed, declined, expired, input, output] =
        ["completed", "failed", "declined", "expired", "input", "output"].map(|measure| amount(measure) as u64);
    let usage = Usage {
        cost: add_cost(amount("cost"), 0.0),
        tokens: casehive_spec::Tokens { input, output },
        ..Usage::default()
    };
    Record { name: agent.clone(), completed, failed, declined, expired, usage }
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

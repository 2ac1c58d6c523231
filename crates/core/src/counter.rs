//! The names of the amounts that are added up as events are written, so that reading them never means reading events.

use casehive_spec::Name;

use crate::case::Record;

/// Each a name, and an amount.
pub type Counters = Vec<(String, f64)>;

/// No name can hold this character.
pub(crate) const SEPARATOR: &str = "\t";

/// All that the tenant has spent.
pub const COST: &str = "cost";

/// What the cases under a cost cap have spent.
pub fn cost_under(cap: &str) -> String {
    ["cap", cap].join(SEPARATOR)
}

/// What the names of an agent's counters start with; with no agent, those of all.
pub fn of_agent(agent: Option<&str>) -> String {
    agent.map_or("agent".into(), |agent| ["agent", agent, ""].join(SEPARATOR))
}

pub fn amount(counters: &[(String, f64)], name: &str) -> f64 {
    counters.iter().find(|(other, _)| other == name).map_or(0.0, |(_, amount)| *amount)
}

/// What some counters say of an agent.
pub fn record(agent: &Name, counters: &[(String, f64)]) -> Record {
    let amount = |measure: &str| amount(counters, &(of_agent(Some(agent)) + measure));
    let [completed, failed, declined, expired, input, output] =
        ["completed", "failed", "declined", "expired", "input", "output"].map(|measure| amount(measure) as u64);
    let usage = casehive_spec::Usage {
        cost: casehive_spec::add_cost(amount("cost"), 0.0),
        tokens: casehive_spec::Tokens { input, output },
    };
    Record { name: agent.clone(), completed, failed, declined, expired, usage }
}

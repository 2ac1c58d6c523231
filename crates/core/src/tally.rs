//! Amounts that are added up by minute and by hour as events are written, so that reading them never means reading
//! events.

use casehive_spec::Name;

use crate::case::{Case, Event, Record};

/// No name can hold this character.
const SEPARATOR: char = '\t';

/// All that the tenant has spent.
pub const COST: &str = "cost";

/// What the cases under a cost cap have spent.
pub fn cost_under(cap: &str) -> String {
    format!("cap{SEPARATOR}{cap}")
}

pub(crate) fn of_case(case: &Case, events: &[Event]) -> Vec<(String, f64)> {
    let mut tallies = Vec::new();
    for (outcome, tried) in events.iter().filter_map(Event::attempt) {
        let (cost, tokens) = (tried.usage.cost, tried.usage.tokens);
        let measures =
            [(outcome, 1.0), ("cost", cost), ("input", tokens.input as f64), ("output", tokens.output as f64)];
        let measures = measures.into_iter().filter(|(_, amount)| *amount > 0.0);
        tallies.extend(
            measures.map(|(measure, amount)| (format!("agent{SEPARATOR}{}{SEPARATOR}{measure}", tried.agent), amount)),
        );
        if cost > 0.0 {
            tallies.extend(
                case.cost_cap.as_deref().map(cost_under).into_iter().chain([COST.into()]).map(|name| (name, cost)),
            );
        }
    }
    tallies
}

/// What some tallies say of an agent.
pub fn record(agent: &Name, tallies: &[(String, f64)]) -> Record {
    let amount = |measure: &str| {
        let wanted = ["agent", agent, measure];
        tallies.iter().find(|(name, _)| name.split(SEPARATOR).eq(wanted)).map_or(0.0, |(_, amount)| *amount)
    };
    let [completed, failed, declined, expired, input, output] =
        ["completed", "failed", "declined", "expired", "input", "output"].map(|measure| amount(measure) as u64);
    let usage = casehive_spec::Usage {
        cost: casehive_spec::add_cost(amount("cost"), 0.0),
        tokens: casehive_spec::Tokens { input, output },
    };
    Record { name: agent.clone(), completed, failed, declined, expired, usage }
}

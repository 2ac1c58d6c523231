//! Agents, for a person to read.

use casehive_api::{AgentView, CapabilityView};
use casehive_core::routing::Value;

use super::{BOLD, cases, line, list as show_list, styled_line, table};

fn health(agent: &AgentView, capability: &CapabilityView) -> String {
    if agent.paused { "PAUSED".into() } else { capability.standing.health.clone() }
}

/// The violations of each dimension, out of its observations.
fn violations(capability: &CapabilityView) -> [String; 2] {
    let (violated, observed) = (capability.standing.violations, capability.standing.observations);
    let share = |(violated, observed)| if observed == 0 { "-".to_owned() } else { format!("{violated}/{observed}") };
    [(violated.attestation_rate, observed.attestation_rate), (violated.latency, observed.latency)].map(share)
}

/// The health of each of its capabilities, each word once.
pub fn healths(agent: &AgentView) -> String {
    let healths: std::collections::BTreeSet<_> =
        agent.capabilities.iter().map(|capability| health(agent, capability)).collect();
    Vec::from_iter(healths).join(", ")
}

pub fn list(agents: &[AgentView]) {
    let rows = agents.iter().flat_map(|agent| {
        agent.capabilities.iter().enumerate().map(|(index, capability)| {
            let (once, [unattested, slow]) =
                (|text: String| if index == 0 { text } else { String::new() }, violations(capability));
            let (name, kind, cost) = (
                once(agent.record.name.to_string()),
                once(agent.kind.clone()),
                once(agent.record.usage.cost.to_string()),
            );
            [
                name,
                kind,
                capability.name.to_string(),
                health(agent, capability),
                format!("{:.2}", capability.standing.trust),
                unattested,
                slow,
                cost,
            ]
        })
    });
    let header = ["NAME", "KIND", "CAPABILITY", "HEALTH", "TRUST", "NOT DONE", "SLOW", "COST"];
    show_list(header, Vec::from_iter(rows).into_iter(), "no agents are in force; `casehive apply` applies the project");
}

pub fn one(agent: &AgentView) {
    styled_line(format_args!(
        "{BOLD}{}{BOLD:#}  {}, {} of {} in flight",
        agent.id, agent.kind, agent.in_flight, agent.max_concurrent
    ));
    agent.description.iter().for_each(line);
    if let Some(topology) = agent.topology {
        line(format_args!("in {}; works as in a {topology}", agent.groups.join(", ")));
    }
    let rows = agent.capabilities.iter().map(|it| {
        let ([unattested, slow], hint) =
            (violations(it), it.latency_hint_ms.map_or("-".into(), |hint| format!("{hint}ms")));
        [
            it.name.to_string(),
            health(agent, it),
            format!("{:.2}", it.standing.trust),
            unattested,
            slow,
            hint,
            it.standing.declined_domains.join(", "),
        ]
    });
    styled_line(format_args!(
        "\n{}",
        table(["CAPABILITY", "HEALTH", "TRUST", "NOT DONE", "SLOW", "HINT", "KEEPS DECLINING"], rows)
    ));
    for capability in &agent.capabilities {
        capability.value.iter().for_each(|it| value(&capability.name, it));
    }
    styled_line(format_args!("\nIn the last 30 days:\n{}", cases::agents(std::slice::from_ref(&agent.record))));
}

fn value(capability: &str, value: &Value) {
    let learnt = [&value.overall].into_iter().chain(&value.domains).map(|it| {
        let cost = it.cost.map_or("unknown".into(), |cost| cost.to_string());
        [it.domain.clone().unwrap_or("(all)".into()), it.answers.to_string(), format!("{:.2}", it.chance), cost]
    });
    let learnt = table(["DOMAIN", "ANSWERS", "RIGHT", "COST"], learnt);
    styled_line(format_args!("\nIts first tries at {BOLD}{capability}{BOLD:#}:\n{learnt}"));
    let forecasts = value.forecasts.iter().map(|it| {
        let worth = format!("{}{}", it.worth, if it.worth == value.worth { " (now)" } else { "" });
        [worth, format!("{:.0}%", 100.0 * it.share), format!("{:.2}", it.chance), it.cost.to_string()]
    });
    let forecasts = table(["WORTH", "TASKS TO THIS AGENT", "RIGHT", "COST OF A TASK"], forecasts);
    styled_line(format_args!(
        "\nWhat each `worth` would buy, from all the agents together and with later tries:\n{forecasts}"
    ));
}

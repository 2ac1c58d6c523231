//! Agents, for a person to read.

use casehive_api::AgentView;

use super::{BOLD, cases, line, list as show_list, styled_line};

pub fn list(agents: &[AgentView]) {
    let rows = agents.iter().map(|agent| {
        let record = &agent.record;
        let capabilities = agent.capabilities.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ");
        let setbacks = record.failed + record.declined + record.expired;
        [
            record.name.to_string(),
            agent.kind.clone(),
            capabilities,
            record.completed.to_string(),
            setbacks.to_string(),
            record.usage.cost.to_string(),
        ]
    });
    show_list(
        ["NAME", "KIND", "CAPABILITIES", "COMPLETED", "SETBACKS", "COST"],
        rows,
        "no agents are in force; `casehive apply` applies the project",
    );
}

pub fn one(agent: &AgentView) {
    styled_line(format_args!(
        "{BOLD}{}{BOLD:#}  {}, {} of {} in flight",
        agent.id, agent.kind, agent.in_flight, agent.max_concurrent
    ));
    agent.description.iter().for_each(line);
    styled_line(format_args!("\nIn the last 30 days:\n{}", cases::agents(std::slice::from_ref(&agent.record))));
}

use crate::read::{At, Report};
use crate::{Agent, Offered, ToolEntry};

/// `reachable` are the agents that these may have beside them in a case. None if some may be in files that are not there.
pub(super) fn check(agents: &[Agent], reachable: Option<&[&Agent]>, at: &At, report: &mut Report) {
    for (index, agent) in agents.iter().enumerate() {
        let at = at / index;
        let is_tool = |caller: &&Agent| caller.tools().iter().any(|tool| tool.agent() == Some(&agent.name));
        if agent.capabilities.is_empty()
            && reachable.is_some_and(|all| !(agent.is_whole_server() && all.iter().any(is_tool)))
        {
            let problem = report
                .warning(&(&at / "name"), format!("agent `{}` has no `capabilities`, so it gets no task", agent.name));
            problem.help("add `capabilities: [NAME]`");
        }
        if agent.tools().is_empty() && agent.model.as_ref().is_some_and(|model| model.rounds.is_some()) {
            report.warning(&(&at / "agent" / "rounds"), "`rounds` has no effect on a model with no `tools`".into());
        }
        for (index, tool) in agent.tools().iter().enumerate() {
            let at = &at / "agent" / "tools" / index;
            check_shape(tool, &at, report);
            if let Some(reachable) = reachable {
                let others: Vec<_> = reachable.iter().copied().filter(|other| other.name != agent.name).collect();
                check_offered(tool, &others, &at, report);
                check_approval(tool, &others, &at, report);
            }
        }
    }
}

fn check_shape(tool: &ToolEntry, at: &At, report: &mut Report) {
    let Some(terms) = tool.terms().filter(|terms| terms.capability.is_none()) else { return };
    if terms.agent.is_none() {
        report.error(at, "a tool needs `capability`, `agent` or both".into());
    } else if terms.description.is_some() || terms.parameters.is_some() {
        report.error(at, "`description` and `parameters` are of one tool, so they need `capability`".into());
    }
}

fn check_offered(tool: &ToolEntry, others: &[&Agent], at: &At, report: &mut Report) {
    let mut agents = others.to_vec();
    if let Some(name) = tool.agent() {
        agents.retain(|agent| agent.name == *name);
        if agents.is_empty() {
            let problem = report.error(&(at / "agent"), format!("there is no other agent `{name}`"));
            return problem.suggest(name, others.iter().map(|agent| &*agent.name));
        }
        if agents[0].is_whole_server() {
            return;
        }
    }
    if let Some(name) = tool.capability().filter(|name| !agents.iter().any(|agent| agent.offers(name))) {
        let offered = agents.iter().flat_map(|agent| &agent.capabilities).map(Offered::name).map(|name| &**name);
        let who = tool.agent().map_or("no other agent offers".into(), |agent| format!("`{agent}` does not offer"));
        report.error(at, format!("{who} the tool `{name}`")).suggest(name, offered);
    }
}

fn check_approval(tool: &ToolEntry, others: &[&Agent], at: &At, report: &mut Report) {
    let Some((name, when)) = tool.capability().zip(tool.approval().and_then(|it| it.when.clone())) else { return };
    let offered = || others.iter().find_map(|agent| agent.offer(name)?.parameters.as_ref());
    let parameters = tool.terms().and_then(|terms| terms.parameters.as_ref()).or_else(offered);
    let Some(known) = parameters.and_then(|schema| schema.json()["properties"].as_object()) else { return };
    for key in when.reads().iter().filter_map(|path| path.root()).filter(|key| known.get(key).is_none()) {
        let message = format!("`{name}` has no parameter `{key}`, so every call would wait for a person");
        report.warning(&(at / "approval" / "when"), message).suggest(key, known.keys().map(|key| &**key));
    }
}

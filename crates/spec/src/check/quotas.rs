//! `quotas:`, and the agents that name them.

use super::unique;
use crate::read::{At, Report};
use crate::{Agent, Project, Revision};

pub(super) fn check(revision: &Revision, whole: bool, report: &mut Report) {
    let (project, at) = (&revision.project, At::default() / "quotas");
    unique("quota", project.quotas.iter().map(|quota| &quota.name), &at, report);
    for (index, quota) in project.quotas.iter().enumerate() {
        let (name, at) = (&quota.name, &at / index / "name");
        if quota.rate.is_none() && quota.max_concurrent.is_none() {
            report.error(&at, format!("the quota `{name}` needs a `rate` or a `maxConcurrent`"));
        }
        if whole && !revision.agents().any(|agent| agent.quotas.contains(name)) {
            let problem = report.warning(&at, format!("no agent names the quota `{name}`, so it limits nothing"));
            problem.help(format!("give an agent `quotas: [{name}]`"));
        }
    }
    check_named(&project.agents, project, &(At::default() / "agents"), report);
}

pub(super) fn check_named(agents: &[Agent], project: &Project, at: &At, report: &mut Report) {
    for (index, agent) in agents.iter().enumerate() {
        for (place, name) in agent.quotas.iter().enumerate().filter(|(_, name)| project.quota(name).is_none()) {
            let problem =
                report.error(&(at / index / "quotas" / place), format!("there is no quota `{name}` in casehive.yaml"));
            problem.suggest(name, project.quotas.iter().map(|quota| &*quota.name));
        }
    }
}

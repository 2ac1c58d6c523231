//! `groups:`, and the bindings that name one.

use super::evolution::check_offered;
use super::unique;
use crate::read::{At, Report};
use crate::{Binding, GroupSettings, Name, Promotion, Revision, Topology};

pub(super) fn check(revision: &Revision, report: &mut Report) {
    let (project, at) = (&revision.project, At::default() / "groups");
    unique("group", project.groups.iter().map(|group| &group.name), &at, report);
    for (index, GroupSettings { name, charter, provision, .. }) in project.groups.iter().enumerate() {
        let at = &at / index;
        if name.contains(':') {
            report.error(&(&at / "name"), "a group's name cannot have `:` in it, since its channels' ids do".into());
        }
        for (index, member) in charter.members.iter().enumerate() {
            let at = &at / "members" / index;
            if project.agent(member).is_none() {
                let problem = report.error(&at, format!("there is no agent `{member}` under `agents`"));
                problem.suggest(member, project.agents.iter().map(|agent| &*agent.name));
            } else if charter.members[..index].contains(member) {
                report.error(&at, format!("`{member}` is listed twice"));
            }
        }
        match charter.coordinator.as_ref().map(|name| (name, project.agent(name))) {
            Some((name, _)) if !charter.members.contains(name) => {
                report.error(&(&at / "coordinator"), format!("the coordinator `{name}` is not among the `members`"));
            }
            Some((name, Some(agent))) if !agent.tools().is_empty() => report
                .error(
                    &(&at / "coordinator"),
                    format!("`{name}` has `tools`, and a coordinator's tools are the members"),
                )
                .help("a model with `tools` needs no group"),
            Some((name, Some(agent))) if !agent.can_coordinate() => report
                .error(&(&at / "coordinator"), format!("`{name}` cannot coordinate: it could not delegate"))
                .help("give it `protocol: envelope`"),
            _ => {}
        }
        if let Some(parent) = &charter.parent {
            let above = std::iter::successors(Some(parent), |name| project.group(name)?.charter.parent.as_ref());
            if project.group(parent).is_none() {
                let problem = report.error(&(&at / "parent"), format!("there is no group `{parent}`"));
                problem.suggest(parent, project.groups.iter().map(|group| &*group.name));
            } else if above.take(project.groups.len()).any(|ancestor| ancestor == name) {
                report.error(&(&at / "parent"), format!("the group `{name}` would be inside itself"));
            }
        }
        if let Some(provision) = provision {
            check_offered(&provision.capability, revision, &(&at / "provision" / "capability"), report);
            provision.retire.iter().for_each(|it| check_offered(it, revision, &(&at / "provision" / "retire"), report));
        }
    }
}

/// A group can change while it runs, so most of what is said here is only a warning.
pub(super) fn check_binding(
    binding: &Binding,
    capability: &Name,
    name: &Name,
    revision: &Revision,
    at: &At,
    report: &mut Report,
) {
    let project = &revision.project;
    let Some(GroupSettings { charter, agreement, .. }) = project.group(name) else {
        let may_form = revision.documents.project.is_null() || project.society.promotion != Promotion::Off;
        let add = if may_form { Report::warning } else { Report::error };
        let problem = add(report, &(at / "group"), format!("there is no group `{name}` in casehive.yaml"));
        return problem.suggest(name, project.groups.iter().map(|group| &*group.name));
    };
    let offering =
        charter.members.iter().filter(|member| project.agent(member).is_some_and(|it| it.offers(capability)));
    match (offering.count(), binding.agreement.over(agreement).quorum) {
        _ if charter.topology == Topology::Hive => {}
        (0, _) => _ = report.warning(&(at / "group"), format!("no member of `{name}` offers `{capability}`")),
        (count, Some(quorum)) if quorum > count => {
            report.warning(
                &(at / "group"),
                format!("a quorum of {quorum} is out of reach: {count} offer `{capability}`"),
            );
        }
        _ => {}
    }
}

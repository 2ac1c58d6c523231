use crate::read::{At, Report};
use crate::{Agreement, Binding, Definition, Name, Revision, Schedule, SubCase, Target};

pub(super) fn check(definition: &Definition, revision: Option<&Revision>, at: &At, report: &mut Report) {
    for (index, binding) in definition.spec.bindings.iter().enumerate() {
        let at = at / index;
        check_trigger(binding, &(&at / "on"), report);
        check_shape(binding, &at, report);
        super::undo::check(binding, definition, revision, &at, report);
        match (binding.target(), revision) {
            (Some(Target::Capability(name)), Some(revision)) if let Some(group) = &binding.group => {
                super::groups::check_binding(binding, name, group, revision, &at, report);
            }
            (Some(Target::Capability(name)), Some(revision)) => {
                check_offered(name, binding, definition, revision, &at, report)
            }
            (Some(Target::SubCase(child)), _) => {
                let at = &at / "subCase";
                check_group(child, definition, &at, report);
                if let Some(Err(missing)) = revision.map(|revision| revision.find_child(definition, child)) {
                    report
                        .warning(&(at / "name"), missing.to_string())
                        .help("the binding fails if it fires before that is added");
                }
            }
            _ => {}
        }
    }
}

fn check_trigger(binding: &Binding, at: &At, report: &mut Report) {
    let on = &binding.on;
    if [on.context_change.is_some(), on.schedule.is_some(), on.cloud_event.is_some()].iter().filter(|&&is| is).count()
        > 1
    {
        report
            .error(at, format!("binding `{}` has more than one trigger", binding.name))
            .help("write a binding for each");
    }
    on.schedule.iter().for_each(|schedule| check_schedule(schedule, at / "schedule", report));
}

pub(super) fn check_schedule(schedule: &Schedule, at: At, report: &mut Report) {
    if schedule.every.is_some() == schedule.cron.is_some() {
        report.error(&at, "a schedule needs either `every` or `cron`".into());
    }
    if let Err(message) = schedule.parse_cron() {
        report.error(&(&at / "cron"), message.to_string()).help("`0 9 * * MON` is every Monday at nine");
    }
    if let Err(message) = schedule.parse_zone() {
        report.error(&(&at / "timezone"), message.to_string()).help("use an IANA name such as `Europe/Paris`");
    }
}

fn check_shape(binding: &Binding, at: &At, report: &mut Report) {
    let name = &binding.name;
    if binding.targets().count() != 1 {
        let fault = if binding.target().is_none() { "does nothing" } else { "has more than one target" };
        let problem = report.error(&(at / "name"), format!("binding `{name}` {fault}"));
        return problem.help("give it one of `capability`, `humanTask`, `judgment`, `subCase` or `signal`");
    }
    let is_task = matches!(binding.target(), Some(Target::Capability(_)));
    let Agreement { agree_on, quorum, rounds, on_no_agreement } = &binding.agreement;
    let misfits = [
        (binding.for_each.is_some() && binding.signal.is_some(), "forEach", "cannot go with `signal`"),
        (binding.for_each.is_some() && binding.group_id().is_some(), "forEach", "cannot go with `groupId`"),
        (binding.for_each.is_none() && binding.skips_failed_items(), "onItemExhausted", "needs `forEach`"),
        (!binding.agents.is_empty() && !is_task, "agents", "needs `capability`"),
        (binding.group.is_some() && !is_task, "group", "needs `capability`"),
        (binding.group.is_some() && !binding.agents.is_empty(), "agents", "cannot go with `group`"),
        (
            binding.group.is_some() && binding.for_each.is_some(),
            "forEach",
            "cannot go with `group`; use a `subCase` for each item",
        ),
        (binding.group.is_none() && agree_on.is_some(), "agreeOn", "needs `group`"),
        (binding.group.is_none() && quorum.is_some(), "quorum", "needs `group`"),
        (binding.group.is_none() && rounds.is_some(), "rounds", "needs `group`"),
        (binding.group.is_none() && on_no_agreement.is_some(), "onNoAgreement", "needs `group`"),
        (
            binding.outcome_policy.on_unknown.is_some() && !is_task,
            "outcomePolicy",
            "needs `capability` for its `onUnknown`",
        ),
        (binding.domain.is_some() && !is_task, "domain", "needs `capability`"),
        (!binding.tolerate.is_empty() && !is_task, "tolerate", "needs `capability`"),
    ];
    for (_, key, fault) in misfits.into_iter().filter(|misfit| misfit.0) {
        report.error(&(at / key), format!("in binding `{name}`, `{key}` {fault}"));
    }
}

fn check_offered(
    name: &Name,
    binding: &Binding,
    definition: &Definition,
    revision: &Revision,
    at: &At,
    report: &mut Report,
) {
    let offering: Vec<&str> = revision.agents_for(definition).filter(|a| a.offers(name)).map(|a| &*a.name).collect();
    for (index, agent) in binding.agents.iter().enumerate().filter(|(_, agent)| !offering.contains(&&***agent)) {
        // Checked without its project, a file cannot know who will be there.
        let add = if revision.documents.project.is_null() { Report::warning } else { Report::error };
        add(report, &(at / "agents" / index), format!("no agent `{agent}` offers `{name}`"))
            .suggest(agent, offering.clone());
    }
    if !offering.is_empty() {
        return;
    }
    let declared = definition.spec.capabilities.iter().map(|capability| &*capability.name);
    if definition.capability(name).is_none() && declared.len() > 0 && binding.worker.is_none() {
        let message = format!("binding `{}` names the capability `{name}`, which is not declared", binding.name);
        report.error(&(at / "capability"), message).suggest(name, declared);
    } else if binding.agents.is_empty() {
        let problem = report.warning(&(at / "capability"), format!("no agent offers `{name}`, so its tasks will wait"));
        problem.help(format!("add an agent with `capabilities: [{name}]` to casehive.yaml"));
    }
}

fn check_group(child: &SubCase, definition: &Definition, at: &At, report: &mut Report) {
    let Some(group) = &child.group_id else {
        if child.total_in_group.or(child.required_count).is_some() {
            report.error(at, "`totalInGroup` and `requiredCount` need a `groupId`".into());
        }
        return;
    };
    let members = definition.spec.bindings.iter().filter(|binding| binding.group_id() == Some(group));
    let terms = |child: &SubCase| (child.total_in_group, child.required_count, child.on_threshold_reached);
    let first = members.clone().find_map(|binding| binding.sub_case.as_ref());
    let fault = if first.is_some_and(|first| terms(first) != terms(child)) {
        "has other terms in an earlier binding"
    } else if child.required_count > child.total_in_group.or(Some(members.count())) {
        "requires more children than it has"
    } else if child.wait_for_completion == Some(false) {
        "cannot count a child that is not waited for"
    } else {
        return;
    };
    report.error(&(at / "groupId"), format!("the group `{group}` {fault}"));
}

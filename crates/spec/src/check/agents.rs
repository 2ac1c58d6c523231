use casehive_expr::{Jq, TextTemplate};

use super::unique;
use crate::read::{At, Report};
use crate::{Agent, Auth, AuthKind, Binding, Body, Capability, Definition, Revision, Step, secret_variable};

pub(super) fn check(agents: &[Agent], at: &At, report: &mut Report) {
    unique("agent", agents.iter().map(|agent| &agent.name), at, report);
    for (index, agent) in agents.iter().enumerate() {
        let at = at / index;
        unique("capability", agent.capabilities.iter().map(|offered| offered.name()), &(&at / "capabilities"), report);
        if agent.bodies().count() > 1 {
            let problem = report.error(&(&at / "name"), format!("agent `{}` has more than one body", agent.name));
            problem.help("keep one of `command`, `http`, `agent`, `mcp`, `a2a` and `do`");
        }
        check_settings_apply(agent, &at, report);
        match agent.body() {
            Body::Command(_) | Body::Remote => {}
            Body::Http(http) => check_service(Some((&http.url, "url")), &http.auth, &(at / "http"), report),
            Body::A2a(a2a) => check_service(Some((&a2a.endpoint, "endpoint")), &a2a.auth, &(at / "a2a"), report),
            Body::Mcp(mcp) if mcp.command.is_some() == mcp.url.is_some() => {
                report.error(&(at / "mcp"), "`mcp` needs either `command` or `url`".into());
            }
            Body::Mcp(mcp) => check_service(mcp.url.as_ref().map(|url| (url, "url")), &mcp.auth, &(at / "mcp"), report),
            Body::Model(model) => super::models::check(agent, model, &(at / "agent"), report),
            Body::Steps(steps) => {
                for (index, named) in steps.iter().enumerate() {
                    named.iter().for_each(|(name, step)| check_step(step, &(&at / "do" / index / name), report));
                }
            }
        }
    }
}

fn check_settings_apply(agent: &Agent, at: &At, report: &mut Report) {
    let starts_a_process = agent.command.is_some() || agent.mcp.as_ref().is_some_and(|mcp| mcp.command.is_some());
    if !agent.env.is_empty() && !starts_a_process {
        report.warning(&(at / "env"), "`env` has no effect on an agent that starts no command".into());
    }
    for (name, _) in agent.env.iter().filter(|(_, value)| value.expressions().any(Jq::uses_input)) {
        let problem =
            report.warning(&(at / "env" / name), format!("`env` cannot read the task's input, so `{name}` lacks it"));
        problem.help("a command gets its input on stdin");
    }
    if agent.cost.is_some() && agent.has_price() {
        report.warning(&(at / "cost"), "`cost` has no effect on a model that has a `price`".into());
    }
    if agent.lease.is_some() && !matches!(agent.body(), Body::Remote) {
        report.warning(&(at / "lease"), "`lease` has no effect on an agent that is not remote".into());
    }
}

fn check_service(url: Option<(&TextTemplate, &str)>, auth: &Option<Auth>, at: &At, report: &mut Report) {
    if let Some((url, key)) = url {
        check_url(url, &(at / key), report);
    }
    let Some(auth) = auth.as_ref().filter(|auth| auth.kind != AuthKind::None) else { return };
    if auth.token.is_some() == auth.token_config_key.is_some() {
        report.error(&(at / "auth"), "`auth` needs either `token` or `tokenConfigKey`".into());
    }
    if let Some(Err(message)) = auth.token_config_key.as_ref().map(|key| secret_variable(&[key])) {
        report.error(&(at / "auth" / "tokenConfigKey"), message.to_string());
    }
}

pub(super) fn check_url(url: &TextTemplate, at: &At, report: &mut Report) {
    if let Some(url) = url.as_literal().filter(|url| !url.is_empty()) {
        check_scheme(url, at, report);
    }
}

pub(super) fn check_scheme(url: &str, at: &At, report: &mut Report) {
    if !url.starts_with("http://") && !url.starts_with("https://") {
        report.error(at, format!("`{url}` is not a URL")).help("it must start with `http://` or `https://`");
    }
}

fn check_step(step: &Step, at: &At, report: &mut Report) {
    match (&step.set, step.call, &step.with) {
        (Some(_), None, None) => {}
        (None, Some(_), Some(call)) => check_url(call.endpoint.uri(), &(at / "with" / "endpoint" / "uri"), report),
        _ => _ = report.error(at, "a step is either `set`, or `call: http` and `with`".into()),
    }
}

pub(super) fn check_against_project(definition: &Definition, revision: &Revision, report: &mut Report) {
    let (root, project) = (At::default(), &revision.project);
    for (index, worker) in definition.spec.workers.iter().enumerate() {
        let at = &root / "spec" / "workers" / index / "name";
        if project.agents.iter().any(|agent| agent.name == worker.name) {
            report.error(&at, format!("duplicate name: casehive.yaml also has an agent `{}`", worker.name));
        }
        let Some(declared) = &definition.uses.secrets else { continue };
        for name in
            worker.secrets().iter().filter_map(|path| path.root()).filter(|name| !declared.iter().any(|d| d == name))
        {
            report.warning(&at, format!("agent `{}` reads `$secret.{name}`, which `use.secrets` lacks", worker.name));
        }
    }
    for (index, key) in definition.uses.config_maps.iter().enumerate() {
        if !project.config.contains_key(key.as_str()) {
            report
                .warning(&(&root / "use" / "configMaps" / index), format!("`config` in casehive.yaml has no `{key}`"));
        }
    }
    for (index, capability) in definition.spec.capabilities.iter().enumerate() {
        check_worth(capability, definition, revision, &(&root / "spec" / "capabilities" / index / "worth"), report);
    }
    if definition.spec.budget.cost.is_some() {
        for name in revision.unpriced_models(definition) {
            no_price(name, &(&root / "spec" / "budget" / "cost"), report);
        }
    }
}

fn check_worth(capability: &Capability, definition: &Definition, revision: &Revision, at: &At, report: &mut Report) {
    let Some(worth) = capability.worth else { return };
    if worth <= 0.0 {
        report.error(at, "`worth` must be more than 0".into()).help("it is what you would pay for a right answer");
    }
    for agent in revision.callees(definition, &capability.name, None).iter().filter(|it| !it.can_tell_cost()) {
        let message = format!("the cost of agent `{}` is unknown, so it is taken to be the dearest", agent.name);
        report.warning(at, message).help(match agent.model {
            Some(_) => "add `price: {input: …, output: …}`, for a million tokens, to its `agent` block",
            None => "give the agent a `cost` for each answer, which may be 0",
        });
    }
    let is_listed = |it: &&Binding| it.capability.as_ref() == Some(&capability.name) && it.agents.len() > 1;
    for binding in definition.spec.bindings.iter().filter(is_listed) {
        let message = format!("binding `{}` takes its `agents` in their order, whatever `worth` is", binding.name);
        report.warning(at, message).help("leave `agents` out, so that the router chooses");
    }
}

pub(super) fn check_daily_budget(revision: &Revision, report: &mut Report) {
    for agent in revision.agents().filter(|agent| agent.lacks_price() && revision.project.budget.cost_per_day.is_some())
    {
        no_price(&agent.name, &(At::default() / "budget" / "costPerDay"), report);
    }
}

fn no_price(agent: &str, at: &At, report: &mut Report) {
    let problem = report.error(at, format!("a cost budget cannot be kept: the model agent `{agent}` has no `price`"));
    problem.help("add `price: {input: …, output: …}`, for a million tokens, to its `agent` block");
}

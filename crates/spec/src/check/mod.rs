//! The rules that span several keys or several files.

mod agents;
mod bindings;
mod evolution;
mod goals;
mod groups;
mod models;
mod quotas;
mod tests;
mod tools;
mod traps;
mod triggers;
mod undo;

use casehive_expr::Json;

use crate::read::{self, At, Report};
use crate::{Definition, DefinitionId, Documents, Limits, Name, Problem, Revision, Severity, Sources};

pub use tests::check_tests;

/// What checking a project found.
pub struct Checked {
    /// Present unless a problem is an error.
    pub revision: Option<Revision>,
    /// By file and line.
    pub problems: Vec<Problem>,
    /// The definition in each file that has one.
    pub files: Vec<(String, DefinitionId)>,
}

pub fn check(sources: &Sources) -> Checked {
    let (project, mut project_report) =
        sources.project.as_ref().map(read::project).map(|r| (r.value, r.report)).unzip();
    // Nothing can be said of agents, or of what is missing, on the word of a file that could not be read.
    let mut whole = !matches!(project, Some(None));
    let (mut definitions, mut reports, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    let is_strict = project.iter().flatten().any(|project| project.strict);
    for read in sources.definitions.iter().map(|file| read::definition(file, is_strict)) {
        whole &= read.value.is_some();
        if read.value.is_some() { &mut reports } else { &mut unreadable }.push(read.report);
        definitions.extend(read.value);
    }
    let documents = Documents {
        project: project_report.as_ref().map_or(Json::Null, Report::document),
        definitions: reports.iter().map(Report::document).collect(),
        folder: sources.folder.clone(),
    };
    let revision = Revision::assemble(documents, project.flatten().unwrap_or_default(), definitions);
    let files: Vec<_> =
        reports.iter().zip(&revision.definitions).map(|(r, d)| (r.path().to_owned(), d.id.clone())).collect();

    if let Some(report) = &mut project_report {
        agents::check(&revision.project.agents, &(At::default() / "agents"), report);
        let all: Vec<_> = revision.agents().collect();
        tools::check(&revision.project.agents, whole.then_some(&all), &(At::default() / "agents"), report);
        agents::check_daily_budget(&revision, report);
        groups::check(&revision, report);
        check_notify(&revision, report);
        quotas::check(&revision, whole, report);
        triggers::check(&revision, whole, report);
        evolution::check(&revision, whole, report);
        if revision.project.limits.expression_stack > Limits::EXPRESSION_STACK_MAX {
            let message = format!("`expressionStack` must be at most {}", Limits::EXPRESSION_STACK_MAX);
            report.error(&(At::default() / "limits" / "expressionStack"), message);
        }
    }
    for (index, (definition, report)) in revision.definitions.iter().zip(&mut reports).enumerate() {
        if let Some((other, _)) = files[..index].iter().find(|(_, id)| *id == definition.id) {
            let message = format!("{other} also defines {}", definition.id);
            report.error(&(At::default() / "name"), message).help("give one of them another name or version");
        }
        let limit = revision.project.limits.file;
        if report.size() > limit.0 {
            report.error(
                &At::default(),
                format!("the file has {} bytes; the limit is {limit} (limits.file)", report.size()),
            );
        }
        check_definition(definition, whole.then_some(&revision), report);
    }

    let reports = project_report.into_iter().chain(reports).chain(unreadable);
    let problems: Vec<_> = reports.flat_map(Report::into_problems).collect();
    let sound = problems.iter().all(|problem| problem.severity != Severity::Error);
    Checked { revision: sound.then_some(revision), problems, files }
}

fn check_notify(revision: &Revision, report: &mut Report) {
    for (index, notify) in revision.project.notify.iter().enumerate() {
        evolution::check_offered(
            &notify.capability,
            revision,
            &(At::default() / "notify" / index / "capability"),
            report,
        );
    }
    if let Some(url) = &revision.project.public_url {
        agents::check_scheme(url, &(At::default() / "publicUrl"), report);
    }
}

fn check_definition(definition: &Definition, revision: Option<&Revision>, report: &mut Report) {
    let (spec, at) = (&definition.spec, At::default() / "spec");
    unique("capability", spec.capabilities.iter().map(|it| &it.name), &(&at / "capabilities"), report);
    unique("binding", spec.bindings.iter().map(|it| &it.name), &(&at / "bindings"), report);
    unique("goal", spec.goals.iter().map(|it| &it.name), &(&at / "goals"), report);
    unique("milestone", spec.milestones.iter().map(|it| &it.name), &(&at / "milestones"), report);
    agents::check(&spec.workers, &(&at / "workers"), report);
    let in_project = revision.filter(|revision| !revision.documents.project.is_null());
    let reachable: Option<Vec<_>> = in_project.map(|revision| revision.agents_for(definition).collect());
    tools::check(&spec.workers, reachable.as_deref(), &(&at / "workers"), report);
    goals::check(spec, &at, report);
    bindings::check(definition, revision, &(&at / "bindings"), report);
    traps::check(definition, &at, report);
    if spec.cbr.as_ref().is_some_and(|recall| recall.features.is_empty()) {
        report.warning(&(&at / "cbr"), "`cbr` has no `features`, so no case is recalled".into());
    } else if let Some(recall) = &spec.cbr {
        for name in recall.weights.keys().filter(|name| !recall.features.contains_key(*name)) {
            let problem =
                report.error(&(&at / "cbr" / "weights" / name), format!("`{name}` has a weight but is no feature"));
            problem.suggest(name, recall.features.keys().map(|name| &**name));
        }
    }
    if let Some(revision) = revision {
        agents::check_against_project(definition, revision, report);
        if let Some(judge) =
            spec.judge.as_ref().filter(|it| !revision.project.agents.iter().any(|agent| agent.offers(&it.capability)))
        {
            let message =
                format!("no agent of {} offers `{}`, so no case is judged", crate::PROJECT_FILE, judge.capability);
            report.warning(&(&at / "judge" / "capability"), message);
        }
        quotas::check_named(&spec.workers, &revision.project, &(&at / "workers"), report);
    }
}

fn unique<'a>(kind: &str, names: impl Iterator<Item = &'a Name>, at: &At, report: &mut Report) {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.enumerate().filter(|(_, name)| !seen.insert(*name)) {
        report
            .error(&(at / index / "name"), format!("duplicate name: there is already a {kind} `{name}`"))
            .help("rename one");
    }
}

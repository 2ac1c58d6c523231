//! `health:` and `evolution:`.

use super::bindings::check_schedule;
use super::unique;
use crate::read::{At, Report};
use crate::{Category, Name, Revision, Source, Terms, areas, categories, nearest, sources};

/// `whole` is whether every definition could be read.
pub(super) fn check(revision: &Revision, whole: bool, report: &mut Report) {
    let (health, evolution) = (&revision.project.health, &revision.project.evolution);
    let (at_health, at) = (At::default() / "health", At::default() / "evolution");
    for (index, area) in health.areas.iter().enumerate() {
        if health.area_ids().take(areas::ALL.len() + index).any(|id| id == &*area.id) {
            report.error(&(&at_health / "areas" / index / "id"), format!("there is already an area `{}`", area.id));
        }
    }
    if health.behind_under > health.ahead_from {
        report.error(&(&at_health / "behindUnder"), "`behindUnder` must be no more than `aheadFrom`".into());
    }
    health.weights.keys().for_each(|id| check_area(id, revision, &(&at_health / "weights" / id), report));
    check_terms(&evolution.terms, &evolution.terms, revision, &at, report);
    for (id, own) in &evolution.areas {
        check_area(id, revision, &(&at / "areas" / id), report);
        check_terms(own, &revision.project.terms(id), revision, &(&at / "areas" / id), report);
    }
    check_globs(&evolution.denied_paths, &at, report);
    unique("category", evolution.categories.iter().map(|it| &it.name), &(&at / "categories"), report);
    for (index, category) in evolution.categories.iter().enumerate() {
        check_category(category, revision, whole, &(&at / "categories" / index), report);
    }
}

fn check_area(id: &Name, revision: &Revision, at: &At, report: &mut Report) {
    let known = revision.project.health.area_ids();
    if known.clone().all(|known| known != &**id) {
        report.error(at, format!("there is no area `{id}`")).suggest(id, known);
    }
}

pub(super) fn check_offered(capability: &Name, revision: &Revision, at: &At, report: &mut Report) {
    if !revision.project.agents.iter().any(|agent| agent.offers(capability)) {
        let problem = report.warning(at, format!("no agent offers `{capability}`, so its tasks will wait"));
        problem.help(format!("add an agent with `capabilities: [{capability}]`"));
    }
}

fn check_terms(written: &Terms, in_force: &Terms, revision: &Revision, at: &At, report: &mut Report) {
    for (index, source) in written.sources.iter().flatten().enumerate() {
        let (at, built_in) =
            (at / "sources" / index, [sources::CONTRACTS, sources::SENSORS, sources::FEEDBACK, sources::RESEARCH]);
        match source {
            Source::Scheduled(source) => {
                check_offered(&source.capability, revision, &(&at / "capability"), report);
                check_schedule(&source.schedule, at, report);
            }
            Source::Named(name) if !built_in.contains(&&**name) && nearest(name, built_in).is_some() => {
                report.warning(&at, format!("`{name}` is taken for the name of a token")).suggest(name, built_in);
            }
            Source::Named(_) => {}
        }
    }
    let count = in_force.source_names().len();
    if let Some(consensus) = written.consensus.filter(|consensus| count > 0 && *consensus > count) {
        let message = format!("a consensus of {consensus} is out of reach with {count} in `sources`");
        report.warning(&(at / "consensus"), message).help("nothing is proposed until it is lowered");
    }
}

fn check_category(category: &Category, revision: &Revision, whole: bool, at: &At, report: &mut Report) {
    let cases = [("prepare", &category.prepare), ("land", &category.land), ("revert", &category.revert)];
    let sound = match (cases.iter().filter(|(_, name)| name.is_some()).count(), &category.proposer) {
        (0, None) => categories::ALL.contains(&&*category.name),
        (0, Some(_)) | (3, None) => true,
        _ => false,
    };
    if !sound {
        let message = format!("the category `{}` needs a `proposer`, or `prepare`, `land` and `revert`", category.name);
        report.error(&(at / "name"), message);
    }
    category.area.iter().for_each(|id| check_area(id, revision, &(at / "area"), report));
    category.proposer.iter().for_each(|capability| check_offered(capability, revision, &(at / "proposer"), report));
    check_globs(&category.denied_paths, at, report);
    for (key, name) in cases {
        if let Some(Err(missing)) = name.as_ref().filter(|_| whole).map(|name| revision.find(name, None, None)) {
            report.error(&(at / key), missing.to_string());
        }
    }
}

fn check_globs(globs: &[String], at: &At, report: &mut Report) {
    for (index, text) in globs.iter().enumerate() {
        if let Err(error) = glob::Pattern::new(text) {
            report.error(&(at / "deniedPaths" / index), format!("`{text}` is not a glob: {}", error.msg));
        }
    }
}

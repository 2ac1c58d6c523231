//! How far each area may be trusted to change itself, and what would take it further.

use std::sync::Arc;

use casehive_spec::{Level, Name, Project, Terms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Assessment, CapabilityArea, HealthReport};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub target: Level,
    /// The lowest level among the areas above L0, so that one which has not started holds nobody back.
    pub project_level: Level,
    /// Whether that is at least the target.
    pub passed: bool,
    /// What to do to reach the target, each thing once.
    pub next_steps: Vec<String>,
    pub areas: Vec<AreaReadiness>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AreaReadiness {
    pub id: Name,
    pub level: Level,
    /// Those of every level up to the target.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub name: String,
    /// The level that needs it.
    pub level: Level,
    pub satisfied: bool,
    pub expected: String,
    pub actual: String,
    /// What to do if it is not satisfied.
    pub remediation: String,
}

impl Readiness {
    pub fn level(&self, area: &str) -> Level {
        self.areas.iter().find(|it| &*it.id == area).map_or(Level::Inert, |it| it.level)
    }
}

impl AreaReadiness {
    pub fn unmet(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.satisfied)
    }
}

/// `health` must be of these `areas`.
pub fn readiness(
    project: &Project,
    areas: &[Arc<dyn CapabilityArea>],
    health: &HealthReport,
    target: Level,
) -> Readiness {
    let ready = |(area, assessment): (&Arc<dyn CapabilityArea>, &Assessment)| {
        let mut checks = checks(project, assessment, &area.remedy());
        let is_met = |level: &Level| checks.iter().all(|check| check.satisfied || check.level > *level);
        let level = Level::ALL.into_iter().rfind(is_met).unwrap_or_default();
        checks.retain(|check| check.level <= target);
        AreaReadiness { id: assessment.id.clone(), level, checks }
    };
    let areas: Vec<_> = areas.iter().zip(&health.areas).map(ready).collect();
    let started = || areas.iter().filter(|area| area.level > Level::Inert);
    let project_level = started().map(|area| area.level).min().unwrap_or_default();
    let in_the_way: Vec<_> =
        if project_level == Level::Inert { areas.iter().take(1).collect() } else { started().collect() };
    let mut unmet: Vec<_> = in_the_way.into_iter().flat_map(AreaReadiness::unmet).collect();
    unmet.sort_by_key(|check| check.level);
    let mut next_steps = Vec::new();
    for check in unmet {
        next_steps.extend((!next_steps.contains(&check.remediation)).then(|| check.remediation.clone()));
    }
    Readiness { target, project_level, passed: project_level >= target, next_steps, areas }
}

fn checks(project: &Project, assessment: &Assessment, remedy: &str) -> Vec<Check> {
    let (id, samples) = (&assessment.id, assessment.samples);
    let (terms, own) = (project.terms(id), project.evolution.areas.get(id).cloned().unwrap_or_default());
    // A key that the area sets for itself must be changed there.
    let set = |key: &str, is_own: bool, value: &str| {
        let area = if is_own { format!("areas.{id}.") } else { String::new() };
        format!("set `evolution.{area}{key}: {value}` in casehive.yaml")
    };
    let check = |level, name: &str, satisfied, expected: &str, actual: Option<String>, remediation| Check {
        name: name.into(),
        level,
        satisfied,
        expected: expected.into(),
        actual: actual.unwrap_or("not set".into()),
        remediation,
    };
    let Terms { enabled, consensus, rollback, health_threshold: threshold, .. } = terms;
    let names: Vec<_> = terms.source_names().into_iter().map(|name| &**name).collect();
    let (sources, needed) =
        (terms.sources.as_ref().map(|_| format!("[{}]", names.join(", "))), project.min_samples(id));
    let reachable = if names.len() == 1 { "1" } else { "2" };
    let (l1, l2, l3) = (Level::Observe, Level::Propose, Level::Autonomous);
    #[rustfmt::skip]
    let mut checks = vec![
        check(l1, "data", assessment.measured().is_some(), "some data", Some(format!("{samples} samples")), remedy.into()),
        check(l2, "enabled", enabled == Some(true), "true", enabled.map(|it| it.to_string()),
            set("enabled", own.enabled.is_some(), "true")),
        check(l2, "sources", !names.is_empty(), "at least one source", sources,
            set("sources", own.sources.is_some(), "[contracts, sensors]")),
        // With no source it is `sources` that is wrong, and mending that may mend this.
        check(l2, "consensus", terms.can_agree() || (names.is_empty() && consensus.is_some_and(|it| it <= 2)),
            "no more than the sources", consensus.map(|it| it.to_string()),
            set("consensus", own.consensus.is_some() || own.sources.is_some(), reachable)),
        check(l3, "rollback", rollback.is_some(), "a window", rollback.map(|it| it.window.to_string()),
            set("rollback", false, "{window: 1h}")),
        check(l3, "healthThreshold", threshold.is_some(), "a score", threshold.map(|it| it.to_string()),
            set("healthThreshold", false, "0.6")),
        check(l3, "minSamples", samples >= needed, &format!("{needed} samples"), Some(format!("{samples} samples")),
            format!("{remedy}, until there are {needed} samples")),
    ];
    let all = project.evolution.terms.max_level;
    for (most, is_own) in [(all, false), (own.max_level, true)] {
        let Some((most, barred)) = most.and_then(|most| Some((most, *Level::ALL.get(most as usize + 1)?))) else {
            continue;
        };
        let expected = format!("at least {}", barred.short());
        checks.push(check(
            barred,
            "maxLevel",
            false,
            &expected,
            Some(most.short().into()),
            set("maxLevel", is_own, "L3"),
        ));
    }
    checks.sort_by_key(|check| check.level);
    checks
}

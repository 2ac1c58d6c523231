//! How far each area may be trusted to change itself, and what would take it further.

use std::sync::Arc;

use casehive_expr::Json;
use casehive_spec::{Level, Name, Project, Terms, areas};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Assessment, CapabilityArea, HealthReport};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub target: Level,
    /// The lowest level among the areas above L0, so that one which has not started holds nobody back.
    pub project_level: Level,
    /// The areas in which changes are made with nobody asked, whatever that level is.
    #[serde(default)]
    pub autonomous: Vec<Name>,
    /// Whether that is at least the target.
    pub passed: bool,
    /// What to do to reach the target, each thing once.
    pub next_steps: Vec<String>,
    /// The settings that those ask for, all together, to be merged into casehive.yaml.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub settings: Json,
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
    /// The same as a part of casehive.yaml, if it is a setting.
    #[serde(skip)]
    setting: Json,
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
    let ready = |assessment: &Assessment| {
        let remedy = areas.iter().find(|area| area.id() == &*assessment.id).map(|area| area.remedy());
        let mut checks = checks(project, assessment, &remedy.unwrap_or_default());
        let is_met = |level: &Level| checks.iter().all(|check| check.satisfied || check.level > *level);
        let level = Level::ALL.into_iter().rfind(is_met).unwrap_or_default();
        checks.retain(|check| check.level <= target);
        AreaReadiness { id: assessment.id.clone(), level, checks }
    };
    let areas: Vec<_> = health.areas.iter().map(ready).collect();
    let started = || areas.iter().filter(|area| area.level > Level::Inert);
    let project_level = started().map(|area| area.level).min().unwrap_or_default();
    let in_the_way: Vec<_> =
        if project_level == Level::Inert { areas.iter().take(1).collect() } else { started().collect() };
    let mut unmet: Vec<_> = in_the_way.into_iter().flat_map(AreaReadiness::unmet).collect();
    unmet.sort_by_key(|check| check.level);
    let (mut next_steps, mut settings) = (Vec::new(), Json::Null);
    for check in unmet {
        if !check.setting.is_null() {
            settings = settings.merged(&check.setting);
        }
        next_steps.extend((!next_steps.contains(&check.remediation)).then(|| check.remediation.clone()));
    }
    let autonomous = areas.iter().filter(|area| area.level == Level::Autonomous).map(|area| area.id.clone()).collect();
    Readiness { target, project_level, autonomous, passed: project_level >= target, next_steps, settings, areas }
}

fn checks(project: &Project, assessment: &Assessment, remedy: &str) -> Vec<Check> {
    let (id, samples) = (&assessment.id, assessment.samples);
    let (terms, own) = (project.terms(id), project.evolution.areas.get(id).cloned().unwrap_or_default());
    // A key that the area sets for itself must be changed there.
    let set = |key: &str, is_own: bool, value: Value| {
        let setting = if is_own { json!({"areas": {&**id: {key: value}}}) } else { json!({key: value}) };
        let setting = Json::from(json!({"evolution": setting}));
        (format!("merge `evolution: {}` into casehive.yaml", in_one_line(&setting["evolution"])), setting)
    };
    let check = |level, name: &str, satisfied, expected: &str, actual: Option<String>, (remediation, setting)| Check {
        name: name.into(),
        level,
        satisfied,
        expected: expected.into(),
        actual: actual.unwrap_or("not set".into()),
        remediation,
        setting,
    };
    let Terms { enabled, consensus, rollback, health_threshold: threshold, .. } = terms;
    let names: Vec<_> = terms.source_names().into_iter().map(|name| &**name).collect();
    let (sources, needed) =
        (terms.sources.as_ref().map(|_| format!("[{}]", names.join(", "))), project.min_samples(id));
    let reachable = if names.len() == 1 { 1 } else { 2 };
    let (l1, l2, l3) = (Level::Observe, Level::Propose, Level::Autonomous);
    #[rustfmt::skip]
    let mut checks = vec![
        check(l1, "data", assessment.measured().is_some(), "some data", Some(format!("{samples} samples")), (remedy.into(), Json::Null)),
        check(l2, "enabled", enabled == Some(true), "true", enabled.map(|it| it.to_string()),
            set("enabled", own.enabled.is_some(), json!(true))),
        check(l2, "sources", !names.is_empty(), "at least one source", sources,
            set("sources", own.sources.is_some(), json!(["contracts", "sensors", "feedback"]))),
        // With no source it is `sources` that is wrong, and mending that may mend this.
        check(l2, "consensus", terms.can_agree() || (names.is_empty() && consensus.is_some_and(|it| it <= 2)),
            "no more than the sources", consensus.map(|it| it.to_string()),
            set("consensus", own.consensus.is_some() || own.sources.is_some(), json!(reachable))),
        check(l3, "rollback", rollback.is_some(), "a window", rollback.map(|it| it.window.to_string()),
            set("rollback", false, json!({"window": "1h"}))),
        check(l3, "healthThreshold", threshold.is_some(), "a score", threshold.map(|it| it.to_string()),
            set("healthThreshold", false, json!(0.6))),
    ];
    if own.min_samples.is_some() || !areas::HEURISTICS.contains(&&**id) {
        let (expected, actual) = (format!("{needed} samples"), Some(format!("{samples} samples")));
        let remedy = (format!("{remedy}, until there are {expected}"), Json::Null);
        checks.push(check(l3, "minSamples", samples >= needed, &expected, actual, remedy));
    }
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
            set("maxLevel", is_own, json!("L3")),
        ));
    }
    checks.sort_by_key(|check| check.level);
    checks
}

/// As people write YAML.
fn in_one_line(value: &Json) -> String {
    let word = |text: &str| match text.chars().all(|c| c.is_alphanumeric() || c == '-') {
        true => text.to_owned(),
        false => Json::from(text).to_string(),
    };
    match value {
        Json::Object(entries) => {
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{}: {}", word(key), in_one_line(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Json::List(items) => format!("[{}]", items.iter().map(in_one_line).collect::<Vec<_>>().join(", ")),
        scalar => scalar.to_text(),
    }
}

//! What the system may not change by itself: anything that would move its own target or widen its own reach.
//!
//! The list is of what is allowed, so a key that is added to the format is forbidden until it is added here.

use std::path::{Component, Path};

use casehive_expr::{Jq, Json, Template};
use casehive_spec::{Category, Edit, PROJECT_FILE, Project, ROUTING};
use glob::{MatchOptions, Pattern};

use super::Change;

/// Whether the system may make this edit.
pub fn permits(target: &str, edit: &Edit) -> bool {
    let path: Vec<_> = edit.path.iter().map(String::as_str).collect();
    let is_number = edit.after.is_null() || edit.after.as_f64().is_some();
    match path[..] {
        ["weights", _] if target == ROUTING => true,
        _ if target == ROUTING => false,
        ["timeout" | "maxConcurrent"]
        | ["retries", _]
        | ["executionPolicy", "timeoutMs"]
        | ["executionPolicy", "retries", _] => true,
        // Under a map that was not there, a key would give the agent another body or provider.
        ["agent", ..] if !edit.anchored => false,
        ["agent", "systemPrompt" | "userMessageTemplate"] => adds_no_expression(edit),
        ["agent", "examples"] => is_number,
        ["agent", "model", _, "modelName"] => !edit.after.is_null() && adds_no_expression(edit),
        ["agent", "model", _, "temperature" | "maxTokens" | "topP" | "topK"] => is_number,
        _ => false,
    }
}

fn adds_no_expression(edit: &Edit) -> bool {
    let expressions = |text: &Json| {
        let template = Template::parse(text).ok()?;
        Some(template.expressions().into_iter().map(Jq::source).map(str::to_owned).collect::<Vec<_>>())
    };
    let known = expressions(&edit.before).unwrap_or_default();
    expressions(&edit.after).is_some_and(|all| all.iter().all(|it| known.contains(it)))
}

/// Why the system may not make a change, if it may not.
pub(super) fn objection(target: &str, change: &Change, project: &Project, category: &Category) -> Option<String> {
    if let Some(edit) = change.edits.iter().find(|edit| !permits(target, edit)) {
        return Some(format!("it changes `{}` in a way that only a person may", edit.path.join(".")));
    }
    let definitions = project.cases.clone().unwrap_or_else(|| vec!["cases/*.yaml".into(), "cases/*.yml".into()]);
    // The project may be anywhere in the repository.
    let own = definitions.iter().map(|glob| glob.trim_start_matches("./").trim_start_matches("../"));
    let own: Vec<_> =
        [PROJECT_FILE, ".casehive", ".git"].into_iter().chain(own).map(|glob| format!("**/{glob}")).collect();
    let globs = own.iter().chain(&project.evolution.denied_paths).chain(&category.denied_paths);
    let denied: Vec<_> =
        globs.filter_map(|glob| Pattern::new(glob.trim_start_matches("./").trim_end_matches('/')).ok()).collect();
    // Some file systems ignore case.
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    change.paths().find_map(|written| {
        let parts = Path::new(written).components().filter(|part| *part != Component::CurDir);
        if parts.clone().any(|part| !matches!(part, Component::Normal(_))) {
            return Some(format!("`{written}` is no plain path within the repository"));
        }
        let path: std::path::PathBuf = parts.collect();
        let glob = denied.iter().find(|glob| path.ancestors().any(|path| glob.matches_path_with(path, options)))?;
        Some(format!("it changes `{written}`, which `{glob}` denies"))
    })
}

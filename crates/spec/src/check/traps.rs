//! Conditions and projections that are valid, and do not do what their authors mean.

use std::collections::HashMap;

use casehive_expr::{Comparison, Jq, KeyPath};

use crate::read::{At, Report};
use crate::{Binding, Definition, Merge, Target};

pub(super) fn check(definition: &Definition, at: &At, report: &mut Report) {
    let spec = &definition.spec;
    let mut conditions: Vec<(At, &Jq)> = spec.done_when.iter().map(|jq| (at / "doneWhen", jq)).collect();
    conditions.extend(
        spec.goals.iter().enumerate().map(|(index, goal)| (at / "goals" / index / "condition", &goal.condition)),
    );
    for (index, binding) in spec.bindings.iter().enumerate() {
        let at = at / "bindings" / index;
        conditions.extend(binding.when.iter().map(|jq| (&at / "when", jq)));
        let filter = binding.on.context_change.as_ref().and_then(|change| change.filter());
        conditions.extend(filter.map(|jq| (&at / "on" / "contextChange" / "filter", jq)));
    }
    for (at, condition) in conditions {
        for comparison in condition.comparisons() {
            exhaustion_looked_for_elsewhere(comparison, definition, &at, report);
            refusal_passes(comparison, condition, definition, &at, report);
        }
    }
    writes_lost(definition, at, report);
}

/// Two bindings that fire on the same condition are sure to be at work together.
fn writes_lost(definition: &Definition, at: &At, report: &mut Report) {
    let mut writers = HashMap::new();
    for (index, binding) in definition.spec.bindings.iter().enumerate() {
        let Some(condition) = firing_condition(binding) else { continue };
        let replaces = binding.conflict_resolver_strategy == Merge::LastWriterWins;
        for key in definition.keys_written(binding) {
            let overwrites = replaces && !definition.builds_on(binding, key);
            let (other, other_overwrites) =
                *writers.entry((condition.clone(), key)).or_insert((&binding.name, overwrites));
            if *other != binding.name && (overwrites || other_overwrites) {
                let message = format!(
                    "`{other}` and `{}` fire together and both write `{key}`, so one result may be lost",
                    binding.name
                );
                report
                    .warning(&(at / "bindings" / index / "name"), message)
                    .help("write different keys, or give both `conflictResolverStrategy: DEEP_MERGE`");
            }
        }
    }
}

/// None unless a change of the context fires it.
fn firing_condition(binding: &Binding) -> Option<Vec<&str>> {
    let filter = binding.on.context_change.as_ref().and_then(|change| change.filter());
    let sources = binding.when.iter().chain(filter).map(|jq| jq.source().trim());
    (binding.follows_context() && !binding.compensation).then(|| sources.collect())
}

fn exhaustion_looked_for_elsewhere(comparison: &Comparison, definition: &Definition, at: &At, report: &mut Report) {
    let (path, Some(root)) = (&comparison.path, comparison.path.root()) else { return };
    if comparison.literal.as_str() != Some("REROUTES_EXHAUSTED") || root == "_diagnostics" {
        return;
    }
    let writer = definition.spec.bindings.iter().find(|binding| definition.keys_written(binding).contains(&root));
    let writer = writer.map_or("BINDING", |binding| &binding.name);
    let right = KeyPath(["_diagnostics", writer, "status"].map(str::to_owned).to_vec());
    let problem =
        report.warning(at, format!("`{path}` never becomes REROUTES_EXHAUSTED: only `_diagnostics` has that"));
    problem.help(format!("write `{right} == \"REROUTES_EXHAUSTED\"`"));
}

fn refusal_passes(comparison: &Comparison, condition: &Jq, definition: &Definition, at: &At, report: &mut Report) {
    let (path, [key]) = (&comparison.path, &comparison.path.0[..]) else { return };
    let can_refuse = definition.spec.bindings.iter().any(|binding| {
        matches!(binding.target(), Some(Target::Person(task)) if task.outcomes.len() != 1)
            && binding.for_each.is_none()
            && definition.keys_written(binding).contains(&key.as_str())
    });
    // A goal that looks inside the answer can end the case before this condition acts on it.
    let mut readers = definition.spec.goals.iter().map(|goal| &goal.condition).chain([condition]);
    let looked_into = readers.any(|jq| jq.reads().iter().any(|read| read.0.len() > 1 && read.0[0] == *key));
    if comparison.literal.is_null() && !comparison.equal && can_refuse && !looked_into {
        let problem =
            report.warning(at, format!("`{path} != null` holds for any answer to the human task, a refusal too"));
        problem.help(format!("if it is an approval, write `{path}.outcome == \"APPROVED\"`"));
    }
}

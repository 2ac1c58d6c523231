//! Conditions that are valid, and do not do what their authors mean.

use casehive_expr::{Comparison, Jq, KeyPath};

use crate::read::{At, Report};
use crate::{Definition, Target};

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

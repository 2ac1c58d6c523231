//! `undo`, `compensatedBy` and `compensation`.

use crate::read::{At, Report};
use crate::{Binding, Definition, Name, Revision, Target};

pub(super) fn check(
    binding: &Binding,
    definition: &Definition,
    revision: Option<&Revision>,
    at: &At,
    report: &mut Report,
) {
    check_shape(binding, at, report);
    if let Some((capability, revision)) = binding.undo.as_ref().zip(revision) {
        check_capability(capability, definition, revision, &(at / "undo"), report);
    }
    let undoers = || definition.spec.bindings.iter().filter(|it| it.compensation).map(|it| &*it.name);
    if let Some(name) = binding.compensated_by.as_deref().filter(|name| undoers().all(|it| it != *name)) {
        let message = format!("no binding `{name}` has `compensation: true`");
        report.error(&(at / "compensatedBy"), message).suggest(name, undoers());
    }
}

fn check_shape(binding: &Binding, at: &At, report: &mut Report) {
    let is_task = matches!(binding.target(), Some(Target::Capability(_))) && binding.group.is_none();
    let has_own_firings = binding.conditions().next().is_some()
        || !binding.follows_context()
        || binding.repeat.is_some()
        || binding.for_each.is_some()
        || binding.context_write.is_some()
        || binding.can_be_undone();
    let no_task = "needs `capability`, and no `group`";
    let misfits = [
        (binding.undo.is_some() && !is_task, "undo", no_task),
        (binding.compensated_by.is_some() && !is_task, "compensatedBy", no_task),
        (binding.compensation && !is_task, "compensation", no_task),
        (binding.undo.is_some() && binding.compensated_by.is_some(), "compensatedBy", "cannot go with `undo`"),
        (
            binding.compensation && has_own_firings,
            "compensation",
            "cannot go with a condition, a trigger, `repeat`, `forEach`, `contextWrite` or `undo`",
        ),
    ];
    for (_, key, fault) in misfits.into_iter().filter(|misfit| misfit.0) {
        report.error(&(at / key), format!("in binding `{}`, `{key}` {fault}", binding.name));
    }
}

/// A misspelling would otherwise show only when something had already gone wrong.
fn check_capability(name: &Name, definition: &Definition, revision: &Revision, at: &At, report: &mut Report) {
    let offered = || revision.agents_for(definition).flat_map(|agent| &agent.capabilities).map(|it| &**it.name());
    if offered().any(|it| it == &**name) {
        return;
    }
    // Checked without its project, a file cannot know who will be there.
    if definition.capability(name).is_some() || revision.documents.project.is_null() {
        report.warning(at, format!("no agent offers `{name}`, so its tasks will wait"));
    } else {
        let declared = definition.spec.capabilities.iter().map(|it| &*it.name);
        let message = format!("`undo` names `{name}`, which is no capability of this definition or of any agent");
        report.error(at, message).suggest(name, offered().chain(declared).collect::<std::collections::BTreeSet<_>>());
    }
}

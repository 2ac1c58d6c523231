//! `triggers:`

use super::bindings::check_schedule;
use super::unique;
use crate::read::{At, Report};
use crate::{Revision, TriggerSettings};

/// Unless the project is `whole`, a definition that is missing may only be unreadable.
pub(super) fn check(revision: &Revision, whole: bool, report: &mut Report) {
    let (triggers, at) = (&revision.project.triggers, At::default() / "triggers");
    unique("trigger", triggers.iter().map(|trigger| &trigger.name), &at, report);
    for (index, trigger) in triggers.iter().enumerate() {
        let at = &at / index;
        check_shape(trigger, &at, report);
        if let Some(schedule) = &trigger.schedule {
            check_schedule(schedule, &at / "schedule", report);
        }
        if let Some(Err(missing)) = trigger.start.as_ref().filter(|_| whole).map(|name| revision.find(name, None, None))
        {
            report.error(&(&at / "start"), missing.to_string());
        }
    }
}

fn check_shape(trigger: &TriggerSettings, at: &At, report: &mut Report) {
    let (name, has_start) = (&trigger.name, trigger.start.is_some());
    let secret = trigger.webhook.as_ref().and_then(|it| it.secret.as_literal());
    let faults = [
        (trigger.kinds().count() != 1, "name", "needs exactly one of `webhook`, `schedule` and `cloudEvent`"),
        (!has_start && trigger.webhook.is_none(), "name", "needs `start`, the definition to start"),
        (!has_start && trigger.context.is_some(), "context", "has a `context`, and no `start` to give it to"),
        (
            trigger.overlap.is_some() && trigger.schedule.is_none(),
            "overlap",
            "has an `overlap`, which needs a `schedule`",
        ),
        (secret.is_some_and(|it| it.trim().is_empty()), "webhook", "has an empty `secret`"),
        (secret.is_some_and(|it| it.starts_with("$secret")), "webhook", "needs `${ }` around its `$secret`"),
    ];
    for (_, key, fault) in faults.into_iter().filter(|fault| fault.0) {
        report.error(&(at / key), format!("the trigger `{name}` {fault}"));
    }
}

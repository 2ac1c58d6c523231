//! The commands whose outcome another stream hears of, in the same commit.

use casehive_expr::Object;
use casehive_expr::blobs::Packer;

use super::bulk::{self, Bulk};
use super::{Case, Command, Event, World, decide};
use crate::audit::{Audit, AuditEntry};
use crate::{Effects, Refusal, Turn};

pub(super) fn decide(turn: &mut Turn<Case>, command: Command, world: &Option<World>) -> Result<(), Refusal> {
    match (command, world) {
        (Command::InBulk { bulk, case, dry_run, command }, _) => {
            let outcome = if dry_run { try_out(turn, *command, world) } else { decide(turn, *command, world) };
            turn.send::<Bulk>(&bulk, &bulk::Command::Report { case, refusal: outcome.err().map(|it| it.to_string()) });
            Ok(())
        }
        // It has been pruned, or has yet to start and is cancelled when it does.
        (Command::Undo { parent, child, .. }, _) if !turn.exists() => {
            turn.send::<Case>(&parent, &Command::ChildUndone { child });
            Ok(())
        }
        (Command::Audited { entry, command }, Some(world)) => audit(turn, *entry, *command, world),
        (command, Some(world)) => decide::decide(turn, command, world),
        (_, None) => Err(Refusal::NotFound("there is no such case".into())),
    }
}

fn try_out(turn: &Turn<Case>, command: Command, world: &Option<World>) -> Result<(), Refusal> {
    let (mut copy, mut effects) = (Case::clone(turn), Effects::new(Packer::default()));
    decide(&mut Turn::new(&mut copy, &mut effects, turn.now), command, world)
}

/// A command that is refused, or changes nothing, leaves no entry.
fn audit(turn: &mut Turn<Case>, mut entry: AuditEntry, command: Command, world: &World) -> Result<(), Refusal> {
    entry.detail.extend(
        detail(&command).iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone())),
    );
    if let Command::Answer { question, .. } = &command {
        entry.shown = turn.question(*question, world).map(|(_, question)| question.into());
    }
    let before = turn.recorded().len();
    decide::decide(turn, command, world)?;
    if turn.recorded().len() > before {
        let retry = turn.recorded()[before..].iter().any(|event| matches!(event, Event::CaseRetried { .. }));
        entry.detail.extend(turn.retried_as.as_deref().filter(|_| retry).map(|id| ("newCase", id)));
        let subject =
            [Some(&*turn.definition.name), turn.key.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let entry = AuditEntry { at: turn.now, case_id: Some(turn.id.clone()), subject: Some(subject), ..entry };
        turn.send::<Audit>(&entry.id, &entry);
    }
    Ok(())
}

fn detail(command: &Command) -> Object {
    let detail = Object::default();
    match command {
        Command::Answer { question, outcome, data, .. } => detail
            .with("entry", *question)
            .with("outcome", outcome.as_deref())
            .with("data", (!data.is_empty()).then(|| data.clone())),
        Command::Signal { path, value, append, .. } => {
            detail.with("path", &**path).with("value", value.clone()).with("append", append.then_some(true))
        }
        Command::Rerun(start) => detail.with("newCase", &*start.id),
        Command::Cancel { reason } => detail.with("reason", &**reason),
        Command::Retry(renames) | Command::Upgrade(renames) if !renames.is_empty() => {
            detail.with("renames", casehive_expr::Json::of(renames))
        }
        Command::Feedback { feedback, .. } => {
            detail.with("score", feedback.score).with("binding", feedback.binding.as_deref())
        }
        _ => detail,
    }
}

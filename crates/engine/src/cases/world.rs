//! Gathers the values that a case decides under.

use std::sync::Arc;

use casehive_core::case::{Case, Command, Start, World};
use casehive_core::evolution::{Arm, Evolution};
use casehive_core::society;
use casehive_spec::Evaluated;

use crate::runner::Place;
use crate::{Result, damaged};

/// None for a case that has not started, unless one of the commands starts it.
pub(super) async fn gather(case: &Case, place: &Place, commands: Option<&[&Command]>) -> Result<Option<World>> {
    let Place { engine, tenant, .. } = place;
    let start = commands.unwrap_or_default().iter().find_map(|command| as_start(command)).filter(|_| !case.exists());
    let (number, id, cap) = match start {
        Some(start) => (start.revision, &start.definition, &start.cost_cap),
        None if case.exists() => (case.revision, &case.definition, &case.cost_cap),
        None => return Ok(None),
    };
    if let Some(cap) = cap {
        Box::pin(tenant.cost_cap(engine, cap)).await?;
    }
    let own = tenant.revision(engine, number).await?;
    let context = start.map_or(&case.context, |start| &start.context);
    let evaluated = id.is_evaluation().then(|| context[Evaluated::KEY].read::<Evaluated>().ok()).flatten();
    if evaluated.as_ref().is_some_and(|it| it.version > tenant.current().evolution.version) {
        tenant.keep_evolution(Arc::new(Box::pin(tenant.stored(engine, Evolution::ID)).await?));
    }
    let definition =
        own.definition(id).cloned().or_else(|| evaluated.as_ref()?.definition(&own)).or_else(|| id.built_in());
    let definition = definition.ok_or_else(|| damaged("a case", "its definition is missing"))?;

    let mut current = tenant.current();
    // Between a revision's commit and the society's, a group's members may be agents that no longer exist.
    while current.groups_lag && commands.is_some() && definition.spec.bindings.iter().any(|it| it.group.is_some()) {
        Box::pin(engine.govern(tenant, society::Command::Review)).await?;
        let before = std::mem::replace(&mut current, tenant.current());
        if current.number == before.number {
            debug_assert!(!current.groups_lag, "a review must bring the groups up to the files");
            break;
        }
    }
    let revision = match &evaluated {
        Some(evaluated) => current.revision_under(evaluated),
        None => current.revision_for(|trial| match start {
            Some(start) => start.system.is_none() && trial.arm(&start.id) == Arm::Trial,
            None => case.arm(trial) == Some(Arm::Trial),
        }),
    };
    let mut groups = engine.groups(tenant, &current);
    for (name, capability) in case.voters(&definition, &current.society) {
        if let Some(agent) = revision.project.agent(name) {
            tenant.rate(&mut groups, agent, capability, &revision.project.routing);
        }
    }
    Ok(Some(World {
        definition,
        own,
        own_number: number,
        current: revision,
        files: current.files.clone(),
        current_number: current.number,
        edition: current.edition,
        node: engine.nodes().own,
        is_traced: engine.options.exporter.is_some(),
        is_test: engine.options.stand_in.is_some(),
        groups,
        experiments: current.experiments.clone(),
    }))
}

fn as_start(command: &Command) -> Option<&Start> {
    // A case that has been pruned hands over nothing, and needs a world only to pass the start on.
    if let Command::Start(start) | Command::HandOver(start) = command { Some(start) } else { None }
}

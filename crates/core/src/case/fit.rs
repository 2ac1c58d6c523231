//! The one way to carry a case over to another definition. Its state is keyed by the names of bindings, goals and
//! milestones.

use std::collections::BTreeMap;

use casehive_expr::{Json, Scope};
use casehive_spec::{Binding, Definition, Name, Target};
use serde::{Deserialize, Serialize};

use super::carried::Unfinished;
use super::firing::Progress;
use super::{Case, PartId};
use crate::Refusal;

/// Old names, with the new.
pub type Renames = BTreeMap<Name, Name>;

/// A definition, with what its expressions see.
pub struct Basis<'a> {
    pub definition: &'a Definition,
    pub scope: Scope,
}

/// What must change in a case's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fit {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renames: Renames,
    /// The bindings that are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Name>,
    /// The tasks that may have been done, and would now get another input under the same key. They keep this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<(PartId, Json)>,
}

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("its definition has no `{0}` to rename")]
    NoOldName(Name),
    #[error("the new definition has no `{0}` of that kind")]
    NoNewName(Name),
    #[error("two would be named `{0}`")]
    NameTaken(Name),
    #[error("`{0}` is at work, and the new definition lacks it; if it has a new name, give --rename {0}=NEW")]
    AtWork(Name),
    #[error(
        "`{old}` is gone, and the new `{new}` would do its work again; if it is the same, give --rename {old}={new}"
    )]
    LooksRenamed { old: Name, new: Name },
    #[error("`{0}` is at work, and has become another kind of binding")]
    Reshaped(Name),
    #[error("`{0}` may be in an agent's hands, and now asks for another capability")]
    OtherCapability(Name),
    #[error("`{0}` has done work that could no longer be undone")]
    LosesUndo(Name),
    #[error("only a person may now write `{0}`, and something else has written it")]
    Unapproved(String),
    #[error("the human task of `{0}` cannot be worded: {1}")]
    Unworded(Name, super::Failure),
}

impl From<Misfit> for Refusal {
    fn from(misfit: Misfit) -> Self {
        Self::Conflict(format!("the case does not fit the current definition: {misfit}"))
    }
}

impl Fit {
    pub(super) fn name<'a>(&'a self, old: &'a Name) -> &'a Name {
        self.renames.get(old).unwrap_or(old)
    }
}

impl Case {
    pub fn fit(&self, from: &Basis, to: &Basis, renames: &Renames) -> Result<Fit, Misfit> {
        check_renames(from.definition, to.definition, renames)?;
        let mut fit = Fit { renames: renames.clone(), ..Fit::default() };
        for (name, progress) in &self.bindings {
            let Some(old) = from.definition.binding(name).filter(|it| !it.compensation) else { continue };
            match to.definition.binding(fit.name(name)) {
                Some(new) => {
                    check_shape(progress, old, new)?;
                    let inputs = self.inputs_to_keep(progress, (old, from), (new, to));
                    fit.inputs.extend(inputs);
                }
                None => {
                    let is_owed = self.saga.again.iter().any(|(binding, _)| binding == name);
                    check_removal(progress, is_owed, old, from.definition, to.definition, renames)?;
                    fit.dropped.push(name.clone());
                }
            }
        }
        self.check_effects(from.definition, to.definition, &fit)?;
        self.check_approvals(from.definition, to.definition)?;
        Ok(fit)
    }

    fn check_effects(&self, from: &Definition, to: &Definition, fit: &Fit) -> Result<(), Misfit> {
        let mut tasks = self.saga.standing.iter().filter(|it| it.child().is_none()).map(|it| &it.part.binding);
        tasks
            .find(|name| from.undoer(name).is_some() && to.undoer(fit.name(name)).is_none())
            .map_or(Ok(()), |name| Err(Misfit::LosesUndo(name.clone())))
    }

    /// What anybody could write until now must not pass for a person's answer.
    fn check_approvals(&self, from: &Definition, to: &Definition) -> Result<(), Misfit> {
        let is_answer = |key: &str| {
            let writer = self.writers.get(key).and_then(|writer| from.binding(writer.as_ref()?));
            from.human_keys().contains(key) || writer.is_some_and(|binding| binding.human_task.is_some())
        };
        let forged = to.human_keys().iter().find(|key| !self.context[*key].is_null() && !is_answer(key));
        forged.map_or(Ok(()), |key| Err(Misfit::Unapproved(key.clone())))
    }

    fn inputs_to_keep(
        &self,
        progress: &Progress,
        old: (&Binding, &Basis),
        new: (&Binding, &Basis),
    ) -> Vec<(PartId, Json)> {
        let Some(left) = self.work_left(progress).filter(|left| left.plan.council().is_none()) else {
            return Vec::new();
        };
        let input = |part: usize, (binding, basis): (&Binding, &Basis)| {
            let context = Json::from(left.context.clone()?);
            let scope = basis.scope.clone().with("$firing", progress.fired + u32::from(progress.redo));
            let scope = scope.with("$event", left.event.clone()).with("$item", left.plan.item(part).cloned());
            basis.definition.input_projection(binding).map_or(Some(context.clone()), |jq| jq.run(&context, &scope).ok())
        };
        let to_keep =
            left.unknown.iter().filter(|task| task.input.is_none() && PartId::call_at(task.part).is_none()).filter_map(
                |task| {
                    let sent = input(task.part, old).filter(|sent| Some(sent) != input(task.part, new).as_ref())?;
                    Some((PartId { binding: old.0.name.clone(), item: Some(task.part), call: None }, sent))
                },
            );
        to_keep.collect()
    }

    fn work_left(&self, progress: &Progress) -> Option<Box<Unfinished>> {
        progress.firing.as_ref().map(|firing| firing.unfinished(&self.id)).or_else(|| progress.unfinished.clone())
    }
}

fn check_renames(from: &Definition, to: &Definition, renames: &Renames) -> Result<(), Misfit> {
    let kinds = |definition: &Definition, name: &Name| {
        let spec = &definition.spec;
        [
            spec.bindings.iter().any(|it| it.name == *name),
            spec.goals.iter().any(|it| it.name == *name),
            spec.milestones.iter().any(|it| it.name == *name),
        ]
    };
    let share_a_kind = |one: [bool; 3], other: [bool; 3]| one.into_iter().zip(other).any(|(one, other)| one && other);
    for (old, new) in renames {
        let is_taken = share_a_kind(kinds(from, old), kinds(from, new)) && !renames.contains_key(new);
        match kinds(from, old) {
            [false, false, false] => return Err(Misfit::NoOldName(old.clone())),
            was if !share_a_kind(was, kinds(to, new)) => return Err(Misfit::NoNewName(new.clone())),
            _ if is_taken || renames.values().filter(|other| *other == new).count() > 1 => {
                return Err(Misfit::NameTaken(new.clone()));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_shape(progress: &Progress, old: &Binding, new: &Binding) -> Result<(), Misfit> {
    let shape = |binding: &Binding| {
        let kind = [binding.human_task.is_some(), binding.sub_case.is_some(), binding.signal.is_some()];
        (kind, binding.for_each.is_some(), binding.compensation, binding.group.clone(), binding.group_id().cloned())
    };
    let mut tasks = progress.firing.iter().flat_map(|firing| firing.open.iter()).filter_map(|part| part.task());
    let is_in_hands = tasks.any(|task| task.doubt_if_dropped().is_some())
        || progress.firing.as_ref().is_some_and(|firing| !firing.conversations.is_empty())
        || progress.unfinished.as_ref().is_some_and(|left| left.is_under_way());
    if (progress.firing.is_some() || is_in_hands) && shape(old) != shape(new) {
        return Err(Misfit::Reshaped(old.name.clone()));
    }
    match is_in_hands && work(old) != work(new) {
        true => Err(Misfit::OtherCapability(old.name.clone())),
        false => Ok(()),
    }
}

/// `is_owed` says that its work was undone, and must be done again before the rest.
fn check_removal(
    progress: &Progress,
    is_owed: bool,
    old: &Binding,
    from: &Definition,
    to: &Definition,
    renames: &Renames,
) -> Result<(), Misfit> {
    if progress.firing.is_some() || !progress.events.is_empty() {
        return Err(Misfit::AtWork(old.name.clone()));
    }
    let unfinished = progress.unfinished.as_ref();
    let has_worked = is_owed
        || progress.fired > u32::from(unfinished.is_some() && !progress.redo)
        || unfinished.is_some_and(|left| left.has_work());
    let is_new =
        |binding: &&Binding| from.binding(&binding.name).is_none() && renames.values().all(|it| *it != binding.name);
    match to.spec.bindings.iter().filter(is_new).find(|new| has_worked && work(old).is_some() && work(old) == work(new))
    {
        Some(new) => Err(Misfit::LooksRenamed { old: old.name.clone(), new: new.name.clone() }),
        None => Ok(()),
    }
}

/// The capability or the definition that does a binding's work.
fn work(binding: &Binding) -> Option<&Name> {
    match binding.target()? {
        Target::Capability(name) => Some(name),
        Target::SubCase(child) => Some(&child.name),
        Target::Person(_) | Target::Signal(_) => None,
    }
}

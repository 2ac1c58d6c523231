//! Binding by binding and goal by goal, why a case stands where it does.

use std::collections::BTreeSet;

use casehive_expr::{Jq, Json};
use casehive_spec::{Binding, Name, Planning, SubCase, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CaseSummary;
use crate::case::firing::Last;
use crate::case::{Case, World};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Why {
    #[serde(flatten)]
    pub summary: CaseSummary,
    pub bindings: Vec<BindingReport>,
    pub goals: Vec<GoalReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BindingReport {
    pub name: Name,
    pub description: Option<String>,
    /// `NOT_FIRED`, `WORKING`, `COMPLETED`, `EXHAUSTED` or `CANCELLED`.
    pub state: String,
    pub firings: u32,
    /// What does its work: a capability, `a person`, a definition, or `a signal`.
    pub target: String,
    /// The keys of the context that its conditions read, and those that it is known to write.
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    pub because: String,
    /// Paths that its condition reads and finds null.
    pub lacks: Vec<String>,
    /// The first error that its condition gave.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GoalReport {
    pub name: Name,
    pub description: Option<String>,
    pub kind: Option<String>,
    pub reached: bool,
    pub reads: BTreeSet<String>,
    pub condition: String,
    pub lacks: Vec<String>,
    pub error: Option<String>,
}

impl Case {
    pub fn why(&self, world: &World) -> Why {
        let spec = &world.definition.spec;
        let shown =
            world.definition.all_bindings().filter(|it| !it.compensation || self.bindings.contains_key(&it.name));
        let goals = spec.goals.iter().map(|goal| {
            let reached = self.goals.contains(&goal.name);
            GoalReport {
                name: goal.name.clone(),
                description: goal.description.clone(),
                kind: goal.kind.clone(),
                reached,
                condition: one_line(&goal.condition),
                reads: roots([&goal.condition].into_iter()),
                lacks: self
                    .lacks((!reached).then_some(&goal.condition).into_iter())
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
                error: self.errors.get(&format!("goal {}", goal.name)).cloned(),
            }
        });
        Why {
            summary: self.summary(world, self.waiting_for(world)),
            bindings: shown.map(|binding| self.report(binding, world)).collect(),
            goals: goals.collect(),
        }
    }

    fn report(&self, binding: &Binding, world: &World) -> BindingReport {
        let progress = self.bindings.get(&binding.name);
        let working = self.firing(&binding.name).is_some();
        let firings = progress.map_or(0, |progress| progress.fired);
        let (state, past) = match progress.and_then(|progress| progress.last.as_ref()) {
            _ if working => ("WORKING", None),
            None if firings > 0 => ("COMPLETED", Some("it completed in the case that this one retries".to_owned())),
            None => ("NOT_FIRED", None),
            Some(Last::Completed { note: None }) => ("COMPLETED", Some("it completed".to_owned())),
            Some(Last::Completed { note: Some(note) }) => ("COMPLETED", Some(format!("it completed, but {note}"))),
            Some(Last::Exhausted { reason, .. }) => ("EXHAUSTED", Some(reason.clone())),
            Some(Last::Cancelled) => ("CANCELLED", Some("its result was no longer needed".to_owned())),
        };
        let idle = !working && self.may_fire(binding);
        let present = if working || idle { Some(self.what_holds_it(binding, world)) } else { None };
        let conditions = binding.conditions().filter(|_| idle);
        let wrote = self.writers.iter().filter(|(_, writer)| writer.as_ref() == Some(&binding.name)).map(|it| &**it.0);
        BindingReport {
            name: binding.name.clone(),
            description: binding.description.clone(),
            state: state.to_owned(),
            firings,
            target: match binding.target() {
                Some(Target::Capability(name) | Target::SubCase(SubCase { name, .. })) => name.to_string(),
                Some(Target::Person(_)) => "a person".into(),
                Some(Target::Signal(_)) | None => "a signal".into(),
            },
            reads: roots(binding.conditions().chain(&binding.for_each)),
            writes: wrote.chain(world.definition.keys_written(binding)).map(str::to_owned).collect(),
            because: past.into_iter().chain(present).collect::<Vec<_>>().join("; "),
            lacks: self.lacks(conditions).iter().map(ToString::to_string).collect(),
            error: self.errors.get(&format!("binding {}", binding.name)).cloned(),
        }
    }

    fn what_holds_it(&self, binding: &Binding, world: &World) -> String {
        let waits = self.waits_of(binding, world);
        if !waits.is_empty() && self.ended.is_none() {
            return format!(
                "it waits for {}",
                waits.into_iter().map(|wait| wait.detail).collect::<Vec<_>>().join(", ")
            );
        }
        let (context, scope) = (Json::from(self.context.clone()), world.scope());
        for condition in binding.conditions() {
            match condition.run(&context, &scope) {
                Ok(Json::Bool(true)) => {}
                Ok(Json::Bool(false)) => return format!("`{}` is false", one_line(condition)),
                Ok(other) => {
                    return format!("`{}` gives {}, and only true holds", one_line(condition), other.preview());
                }
                Err(error) => return format!("`{}` fails: {error}", one_line(condition)),
            }
        }
        let unchanged = self.bindings.get(&binding.name).is_some_and(|it| it.fired > 0 && it.seen == self.changes);
        match () {
            () if self.ended.is_some() => "the case ended first",
            () if self.suspended => "the case is suspended",
            () if self.undoing.is_some() => "the case is undoing its work",
            () if !self.follows_rules() => "work that was undone is being done again",
            () if !binding.follows_context() => "its time has passed",
            () if unchanged => "the context has not changed since it last fired",
            () if world.definition.spec.planning_strategy == Planning::Sequential => "another binding is at work",
            () => "its group of sub-cases has enough results",
        }
        .to_owned()
    }
}

fn roots<'a>(expressions: impl Iterator<Item = &'a Jq>) -> BTreeSet<String> {
    expressions.flat_map(Jq::reads).filter_map(|path| path.root()).map(str::to_owned).collect()
}

fn one_line(jq: &Jq) -> String {
    jq.source().split_whitespace().collect::<Vec<_>>().join(" ")
}

//! The configuration that a case decides under.

use std::sync::Arc;

use casehive_expr::Scope;
use casehive_spec::{Agent, Definition, DefinitionId, Limits, ResultSchema, Revision};

use super::fit::Basis;
use crate::Refusal;
use crate::evolution::Experiments;
use crate::society::Groups;

#[derive(Clone)]
pub struct World {
    /// A case keeps the definition that it started with, and that revision's `$config`, until it is upgraded.
    pub definition: Arc<Definition>,
    pub own: Arc<Revision>,
    pub own_number: u64,
    /// It takes agents and limits from the current revision, so that mending those heals it.
    pub current: Arc<Revision>,
    /// The same as it was applied, with nothing added.
    pub files: Arc<Revision>,
    pub current_number: u64,
    /// Changes whenever the agents in force may have.
    pub edition: u64,
    /// The node that decides. Zero where there is only one.
    pub node: i64,
    /// Whether spans are wanted.
    pub is_traced: bool,
    /// Whether agents have a stand-in.
    pub is_test: bool,
    pub groups: Groups,
    /// What evolution is trying and watching. `current` has the patches of the trials whose share the case is in.
    pub experiments: Arc<Experiments>,
}

impl World {
    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.current.agents_for(&self.definition).find(|agent| &*agent.name == name)
    }

    /// What the agent's output had to meet, in the shape in which the case took it.
    pub fn output_schema(&self, agent: &str, capability: &str) -> Option<&ResultSchema> {
        let offer = self.agent(agent).and_then(|agent| agent.offer(capability));
        let offered = offer.filter(|it| it.output_projection.is_none()).and_then(|it| it.result_schema.as_ref());
        self.definition.capability(capability).and_then(|it| it.result_schema.as_ref()).or(offered)
    }

    pub(super) fn scope(&self) -> Scope {
        self.own.scope(&self.definition)
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.current.project.limits
    }

    pub(super) fn basis(&self) -> Basis<'_> {
        Basis { definition: &self.definition, scope: self.scope() }
    }

    /// That of a case of the current revision. None if that lacks the definition.
    pub(super) fn on_current(&self, id: &DefinitionId) -> Option<Self> {
        let definition = self.files.definition(id)?.clone();
        Some(Self { definition, own: self.files.clone(), own_number: self.current_number, ..self.clone() })
    }

    /// With the same version of its definition; or with the highest, if that one is gone.
    pub fn upgraded(&self) -> Result<Self, Refusal> {
        let DefinitionId { name, namespace, .. } = &self.definition.id;
        let highest = || self.on_current(&self.files.find(name, Some(namespace), None).ok()?.id);
        let found = self.on_current(&self.definition.id).or_else(highest);
        found.ok_or_else(|| Refusal::Conflict(format!("the current revision has no definition `{name}`")))
    }
}

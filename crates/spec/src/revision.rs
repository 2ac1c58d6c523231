//! One immutable version of a project.

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_expr::{Json, Scope};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Agent, Binding, Definition, DefinitionId, LookupError, Name, Offered, Project, SubCase, Target, nearest,
    secret_variable,
};

/// What is stored of a revision: the files as JSON, each key in its main spelling.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Documents {
    pub project: Json,
    pub definitions: Vec<Json>,
    /// Where commands run, if not in the engine's own project folder.
    pub folder: Option<String>,
}

impl Documents {
    /// Equal for files that differ only in comments, layout and spelling.
    pub fn digest(&self) -> String {
        hex::encode(&Sha256::digest(Json::of(self).to_string())[..16])
    }
}

#[derive(Debug, Default)]
pub struct Revision {
    pub documents: Documents,
    pub project: Project,
    pub definitions: Vec<Arc<Definition>>,
}

impl Revision {
    pub fn load(documents: Documents) -> serde_json::Result<Self> {
        let project = documents.project.read::<Option<Project>>()?.unwrap_or_default();
        let definitions = documents.definitions.iter().map(Json::read).collect::<Result<_, _>>()?;
        Ok(Self::assemble(documents, project, definitions))
    }

    pub(crate) fn assemble(documents: Documents, mut project: Project, mut definitions: Vec<Definition>) -> Self {
        let identify = |agents: &mut [Agent], written: &Json, prefix: &str| {
            for (index, agent) in agents.iter_mut().enumerate() {
                agent.id = format!("{prefix}{}", agent.name).as_str().into();
                agent.evidence_id = agent.id.clone();
                let written = written.items().get(index).unwrap_or(&Json::Null);
                let (body, config) = (&written[agent.body().key()], &documents.project["config"]);
                agent.fingerprint = fingerprint(body, &written["env"], config);
                agent.unpriced_fingerprint = match agent.model {
                    Some(_) => fingerprint(&without_price(body), &written["env"], config),
                    None => agent.fingerprint.clone(),
                };
            }
        };
        identify(&mut project.agents, &documents.project["agents"], "");
        for (Definition { id, spec, .. }, written) in definitions.iter_mut().zip(&documents.definitions) {
            identify(&mut spec.workers, &written["spec"]["workers"], &format!("{id}/"));
        }
        Self { documents, project, definitions: definitions.into_iter().map(Arc::new).collect() }
    }

    pub fn definition(&self, id: &DefinitionId) -> Option<&Arc<Definition>> {
        self.definitions.iter().find(|definition| definition.id == *id)
    }

    /// The definition that a user means. With no version, it is the highest.
    pub fn find(
        &self,
        name: &str,
        namespace: Option<&str>,
        version: Option<&str>,
    ) -> Result<&Arc<Definition>, LookupError> {
        let fits = |wanted: Option<&str>, actual: &Name| wanted.is_none_or(|wanted| wanted == &**actual);
        let named = || self.definitions.iter().filter(|definition| &*definition.id.name == name);
        let found = || named().filter(|d| fits(namespace, &d.id.namespace) && fits(version, &d.id.version));
        let listed = || named().map(|definition| definition.id.to_string()).collect::<Vec<_>>().join(", ");
        match found().max_by_key(|definition| version_order(&definition.id.version)) {
            Some(best) if found().all(|other| other.id.namespace == best.id.namespace) => Ok(best),
            Some(_) if let Ok(default) = self.find(name, Some("default"), version) => Ok(default),
            Some(_) => Err(LookupError::Ambiguous { name: name.into(), known: listed() }),
            None if named().next().is_some() => Err(LookupError::OtherVersions { name: name.into(), known: listed() }),
            None => {
                let near = nearest(name, self.definitions.iter().map(|definition| &*definition.id.name));
                Err(LookupError::Unknown { name: name.into(), near: near.map(str::to_owned) })
            }
        }
    }

    /// The definition of a sub-case, which is looked for in its parent's namespace first.
    pub fn find_child(&self, parent: &Definition, child: &SubCase) -> Result<&Arc<Definition>, LookupError> {
        let find = |namespace: Option<&str>| self.find(&child.name, namespace, child.version.as_deref());
        find(child.namespace.as_deref().or(Some(&parent.id.namespace))).or_else(|_| find(child.namespace.as_deref()))
    }

    /// Every agent, private ones included.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.project.agents.iter().chain(self.definitions.iter().flat_map(|definition| &definition.spec.workers))
    }

    /// The environment variables that hold the secrets of its agents and webhooks.
    pub fn secret_variables(&self) -> impl Iterator<Item = String> {
        let of_triggers = self.project.triggers.iter().flat_map(|trigger| trigger.secrets());
        self.agents().flat_map(Agent::secrets).chain(of_triggers).filter_map(|path| secret_variable(&path.0).ok())
    }

    /// The agents that serve a case of `definition`, which may come from an older revision.
    pub fn agents_for<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = &'a Agent> + Clone {
        let id = definition.origin.as_ref().unwrap_or(&definition.id);
        let private = &self.definition(id).map_or(definition, |current| current).spec.workers;
        private.iter().chain(&self.project.agents)
    }

    /// The agents that may do a binding's tasks, in the binding's order if it gives one.
    pub fn candidates<'a>(&'a self, definition: &'a Definition, binding: &Binding) -> Vec<&'a Agent> {
        let Some(Target::Capability(capability)) = binding.target() else { return Vec::new() };
        let offering = self.agents_for(definition).filter(|agent| agent.offers(capability));
        if binding.agents.is_empty() {
            return offering.collect();
        }
        binding.agents.iter().filter_map(|name| offering.clone().find(|agent| agent.name == *name)).collect()
    }

    /// The agents that may do a call of a tool: the one that it names, or all that offer its capability.
    pub fn callees<'a>(&'a self, definition: &'a Definition, capability: &str, agent: Option<&Name>) -> Vec<&'a Agent> {
        let may_do = |it: &&Agent| match agent {
            Some(name) => it.name == *name && (it.offers(capability) || it.is_whole_server()),
            None => it.offers(capability),
        };
        self.agents_for(definition).filter(may_do).collect()
    }

    /// The models with no `price` that a case of `definition`, or a sub-case of one, may call.
    pub fn unpriced_models<'a>(&'a self, definition: &'a Definition) -> BTreeSet<&'a Name> {
        let agents = self.family(definition).into_iter().flat_map(|definition| self.agents_reached(definition));
        agents.filter(|agent| agent.lacks_price()).map(|agent| &agent.name).collect()
    }

    /// Those that do a definition's tasks, and those that they have as tools at any depth.
    fn agents_reached<'a>(&'a self, definition: &'a Definition) -> Vec<&'a Agent> {
        let mut reached: Vec<_> = definition.all_bindings().flat_map(|it| self.candidates(definition, it)).collect();
        let mut next = 0;
        while let Some(&caller) = reached.get(next) {
            next += 1;
            for agent in self.agents_for(definition).filter(|_| !caller.tools().is_empty()) {
                let is_tool = |offered: &Offered| caller.tools().iter().any(|it| it.covers(offered.name(), &[agent]));
                if agent.capabilities.iter().any(is_tool) && reached.iter().all(|known| known.id != agent.id) {
                    reached.push(agent);
                }
            }
        }
        reached
    }

    /// Whether a case of `definition`, or a sub-case of one, may do work that can be undone.
    pub fn may_undo(&self, definition: &Definition) -> bool {
        self.family(definition).iter().flat_map(|it| &it.spec.bindings).any(Binding::can_be_undone)
    }

    /// A definition, and those of its sub-cases at any depth.
    fn family<'a>(&'a self, definition: &'a Definition) -> Vec<&'a Definition> {
        let (mut reached, mut next) = (vec![definition], 0);
        while let Some(&parent) = reached.get(next) {
            next += 1;
            for child in parent.spec.bindings.iter().filter_map(|binding| binding.sub_case.as_ref()) {
                let child = self.find_child(parent, child).ok();
                if let Some(child) = child.filter(|child| reached.iter().all(|seen| seen.id != child.id)) {
                    reached.push(child);
                }
            }
        }
        reached
    }

    /// What every expression sees in a case of `definition`.
    pub fn scope(&self, definition: &Definition) -> Scope {
        self.project_scope().with("$semantic", definition.semantic_data.clone())
    }

    /// What an expression sees outside any case.
    pub fn project_scope(&self) -> Scope {
        Scope::new(self.project.limits.bounds()).with("$config", self.project.config.clone())
    }
}

/// Orders `1.10` after `1.9`.
fn version_order(version: &str) -> Vec<(Option<u64>, &str)> {
    version.trim_start_matches('v').split(['.', '-']).map(|part| (part.parse().ok(), part)).collect()
}

/// A model's `price` may stand at any of three depths.
fn without_price(model: &Json) -> Json {
    let Some(object) = model.as_object() else { return model.clone() };
    let kept = object.iter().filter(|(key, _)| &***key != "price");
    kept.map(|(key, value)| (key.clone(), without_price(value))).collect::<casehive_expr::Object>().into()
}

/// A body that reads `$config` may change with it, as when that names its model.
fn fingerprint(body: &Json, env: &Json, config: &Json) -> Name {
    let body = format!("{}{}", body.canonical(), env.canonical());
    let config = if body.contains("$config") { config.canonical() } else { Json::Null };
    hex::encode(&Sha256::digest(format!("{body}{config}"))[..6]).as_str().into()
}

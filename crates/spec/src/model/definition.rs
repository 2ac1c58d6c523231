//! A definition file.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

use casehive_expr::{Jq, Json};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Agent, Binding, Completion, Goal, Interval, Milestone, Name, ResultSchema, SocietyDefaults, Target, Traits, Weights,
};

/// A kind of work.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    #[serde(flatten)]
    pub id: DefinitionId,
    /// Ignored.
    pub dsl: Option<String>,
    pub title: Option<String>,
    #[schemars(extend("x-aliases" = ["description"]))]
    pub summary: Option<String>,
    #[serde(default)]
    pub types: Vec<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    pub expression_lang: Option<Language>,
    #[serde(default, rename = "use")]
    pub uses: Uses,
    /// Data that expressions read as `$semantic`.
    #[serde(default)]
    pub semantic_data: Json,
    pub spec: Spec,
    /// Set in an evaluation: the definition whose private agents it has.
    #[serde(skip)]
    pub origin: Option<DefinitionId>,
    #[serde(skip)]
    human_keys: OnceLock<BTreeSet<String>>,
    #[serde(skip)]
    implied_undoers: OnceLock<Vec<Binding>>,
}

/// What tells one definition from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DefinitionId {
    /// Default: the file's name, without its ending.
    pub name: Name,
    pub namespace: Name,
    /// Any text.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: Name,
}

impl Default for DefinitionId {
    fn default() -> Self {
        Self { name: Name::default(), namespace: "default".into(), version: "1".into() }
    }
}

impl fmt::Display for DefinitionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}@{}", self.namespace, self.name, self.version)
    }
}

/// Expressions are jq, and nothing else.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Jq,
}

/// What the definition expects of the project; `check` warns where the two disagree.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Uses {
    /// The names that it reads under `$secret`.
    pub secrets: Option<Vec<String>>,
    /// The keys that it needs under `config:` in casehive.yaml.
    pub config_maps: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// jq on the starting context. At most one open case has each key; null is no key.
    #[schemars(extend("x-added" = true))]
    pub key: Option<Jq>,
    /// What lists show of a case and find it by, each as jq on the context. Default: its first few short values.
    #[schemars(extend("x-added" = true))]
    pub fields: Option<IndexMap<Name, Jq>>,
    /// The JSON Schema of the starting context.
    #[schemars(extend("x-added" = true))]
    pub start_schema: Option<ResultSchema>,
    /// The kinds of task that the bindings ask for.
    pub capabilities: Vec<Capability>,
    /// Agents that serve this definition only.
    pub workers: Vec<Agent>,
    /// Conditions, each with what to do when it holds.
    #[schemars(extend("x-aliases" = ["rules"]))]
    pub bindings: Vec<Binding>,
    pub goals: Vec<Goal>,
    /// How a case ends, tried in order: `success`, `failure`, `doneWhen`, or a kind of your own.
    pub completion: IndexMap<Name, Completion>,
    /// The short form of `completion`: the case completes when this holds.
    pub done_when: Option<Jq>,
    pub milestones: Vec<Milestone>,
    pub budget: Budget,
    /// `sequential` lets one binding work at a time.
    pub planning_strategy: Planning,
    /// The most attempts that one case has in flight.
    #[schemars(range(min = 1))]
    pub max_concurrent_dispatches: Option<usize>,
    /// The working time that a case should end within.
    pub sla: Option<Interval>,
    #[schemars(extend("x-aliases" = ["cbrConfig"]))]
    pub cbr: Option<Recall>,
    /// Has an agent score a share of the cases that end.
    #[schemars(extend("x-added" = true))]
    pub judge: Option<Judge>,
    /// The router's weights for this definition.
    pub routing_signal_weights: Weights,
    /// What an agent that is in no group is told in this definition's cases.
    pub society: SocietyDefaults,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Judge {
    /// Whoever offers this gets the case, and answers `{score, note, binding, expected}`.
    pub capability: Name,
    /// The share of cases. Default: 1.
    #[schemars(range(min = 0, max = 1))]
    pub sample: Option<f64>,
}

/// A kind of task.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capability {
    pub name: Name,
    pub description: Option<String>,
    /// jq on the context, giving the agent's input. Default: `.`
    #[schemars(extend("x-aliases" = ["inputSchema"], "x-variables" = ["$item", "$event", "$firing"]))]
    pub input_projection: Option<Jq>,
    /// jq on the agent's output, giving the keys to write. Default: `.`
    #[schemars(extend("x-aliases" = ["outputSchema"], "x-variables" = ["$input", "$context", "$event", "$firing"]))]
    pub output_projection: Option<Jq>,
    /// The JSON Schema of the agent's output.
    pub result_schema: Option<ResultSchema>,
    /// jq on `{input, output}`; anything but true fails the attempt.
    pub accept: Option<Jq>,
    /// The traits that the task calls for, which the router holds against an agent's `personality`.
    #[serde(default)]
    pub cognitive_demand: Traits,
    /// What a right answer is worth, in the unit of cost. The router then goes by the worth it expects, less the cost.
    #[schemars(extend("x-added" = true))]
    pub worth: Option<f64>,
}

/// What one case, with its sub-cases, may use.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Budget {
    /// Firings and attempts.
    #[schemars(range(min = 1))]
    pub tasks: Option<u64>,
    #[schemars(range(min = 0))]
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Planning {
    #[default]
    Parallel,
    Sequential,
}

/// Recall of similar cases.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recall {
    /// What makes cases alike, each as jq on the context.
    #[serde(default)]
    pub features: IndexMap<Name, Jq>,
    /// Default: 1 for each feature.
    #[serde(default)]
    pub weights: IndexMap<Name, f64>,
    /// Default: 5.
    #[schemars(range(min = 1, max = 100))]
    pub top_k: Option<usize>,
    #[serde(default)]
    #[schemars(range(min = 0, max = 1))]
    pub min_similarity: f64,
}

impl Definition {
    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.all_bindings().find(|binding| &*binding.name == name)
    }

    /// Those that are written, and then one for each `undo`, as if that were a `compensatedBy`.
    pub fn all_bindings(&self) -> impl Iterator<Item = &Binding> + Clone {
        let imply = |binding: &Binding| {
            let undoer =
                json!({"name": undoer_name(binding), "capability": binding.undo.as_ref()?, "compensation": true});
            serde_json::from_value(undoer).ok()
        };
        let implied = self.implied_undoers.get_or_init(|| self.spec.bindings.iter().filter_map(imply).collect());
        self.spec.bindings.iter().chain(implied)
    }

    /// The binding that takes back the work of this one.
    pub fn undoer(&self, name: &str) -> Option<&Binding> {
        let binding = self.binding(name)?;
        self.binding(&binding.compensated_by.as_ref().map_or_else(|| undoer_name(binding), Name::to_string))
    }

    pub fn capability(&self, name: &str) -> Option<&Capability> {
        self.spec.capabilities.iter().find(|capability| &*capability.name == name)
    }

    pub fn worth(&self, capability: &str) -> Option<f64> {
        self.capability(capability)?.worth
    }

    /// The jq that gives what a binding's agent, person or child gets.
    pub fn input_projection<'a>(&'a self, binding: &'a Binding) -> Option<&'a Jq> {
        binding.input_projection_override.as_ref().or(match binding.target()? {
            Target::Capability(name) => {
                let own = binding.worker.as_ref().and_then(|worker| worker.input.as_ref());
                own.or_else(|| self.capability(name)?.input_projection.as_ref())
            }
            Target::Person(task) => task.input_mapping.as_ref(),
            Target::SubCase(child) => child.input_mapping.as_ref(),
            Target::Signal(_) => None,
        })
    }

    /// The jq that gives what a binding writes.
    pub fn output_projection<'a>(&'a self, binding: &'a Binding) -> Option<&'a Jq> {
        match binding.target()? {
            Target::Capability(name) => {
                let own = binding.worker.as_ref().and_then(|worker| worker.output.as_ref());
                own.or_else(|| self.capability(name)?.output_projection.as_ref())
            }
            Target::Person(task) => task.output_mapping.as_ref(),
            Target::SubCase(child) => child.output_mapping.as_ref(),
            Target::Signal(_) => None,
        }
    }

    /// The keys that a binding's result is known to write.
    pub fn keys_written<'a>(&'a self, binding: &'a Binding) -> Vec<&'a str> {
        let projection = self.output_projection(binding).filter(|jq| jq.source() != ".");
        match (projection, binding.target()) {
            (Some(jq), _) => jq.writes().iter().map(String::as_str).collect(),
            (None, Some(Target::Person(_))) => vec!["outcome", "completedBy"],
            (None, _) => Vec::new(),
        }
    }

    /// Whether a binding's projection reads what a key holds by the time of its result.
    pub fn builds_on(&self, binding: &Binding, key: &str) -> bool {
        let mut reads = self.output_projection(binding).into_iter().flat_map(|jq| jq.reads_of("$context"));
        reads.any(|path| path.root().is_none_or(|root| root == key))
    }

    /// The keys that only human tasks write. Nobody but the operator may forge these.
    pub fn human_keys(&self) -> &BTreeSet<String> {
        self.human_keys.get_or_init(|| {
            let by_person = |binding: &&Binding| matches!(binding.target(), Some(Target::Person(_)));
            let (human, others): (Vec<_>, Vec<_>) = self.spec.bindings.iter().partition(by_person);
            let mut keys: BTreeSet<&str> = human.into_iter().flat_map(|binding| self.keys_written(binding)).collect();
            keys.retain(|key| !others.iter().any(|binding| self.keys_written(binding).contains(key)));
            keys.into_iter().map(str::to_owned).collect()
        })
    }
}

fn undoer_name(binding: &Binding) -> String {
    format!("undo {}", binding.name)
}

//! `casehive.yaml`.

use std::collections::BTreeSet;

use casehive_expr::{Bounds, Object};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Agent, EvolutionSettings, GroupSettings, HealthSettings, Interval, Name, Notify, Occasion, Quota, Routing, Size,
    SocietySettings, TriggerSettings,
};

/// A casehive project. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Project {
    /// Where the definitions are, as globs. Default: `cases/*.yaml` and `cases/*.yml`.
    pub cases: Option<Vec<String>>,
    /// Guess nothing: an unknown key in a definition is an error rather than a warning, and a task that has timed out
    /// goes to another agent only if its binding says so. Default: false.
    pub strict: bool,
    /// The agents that serve every definition.
    pub agents: Vec<Agent>,
    /// Webhooks, schedules and CloudEvents that start cases.
    pub triggers: Vec<TriggerSettings>,
    /// Limits on how often, and how many at once, agents are called.
    pub quotas: Vec<Quota>,
    /// What people are told of, and through which capability.
    pub notify: Vec<Notify>,
    /// Where people reach the pages, for the links in notifications. Default: the server's own address.
    pub public_url: Option<String>,
    /// Agents that work as one.
    pub groups: Vec<GroupSettings>,
    pub society: SocietySettings,
    /// Your own settings, which expressions read as `$config`.
    pub config: Object,
    pub budget: ProjectBudget,
    pub routing: Routing,
    pub health: HealthSettings,
    pub evolution: EvolutionSettings,
    pub limits: Limits,
    /// How long a server keeps what has ended. Default: for good.
    pub retention: Retention,
}

impl Project {
    pub fn group(&self, name: &str) -> Option<&GroupSettings> {
        self.groups.iter().find(|group| &*group.name == name)
    }

    pub fn trigger(&self, name: &str) -> Option<&TriggerSettings> {
        self.triggers.iter().find(|trigger| &*trigger.name == name)
    }

    /// The capabilities that hear of it.
    pub fn notified_of(&self, occasion: Occasion) -> BTreeSet<&Name> {
        self.notify.iter().filter(|it| it.on.contains(&occasion)).map(|it| &it.capability).collect()
    }

    pub fn quota(&self, name: &str) -> Option<&Quota> {
        self.quotas.iter().find(|quota| &*quota.name == name)
    }

    pub fn quotas_of(&self, agent: &Agent) -> impl Iterator<Item = &Quota> {
        self.quotas.iter().filter(|quota| agent.quotas.contains(&quota.name))
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| &*agent.name == name)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectBudget {
    /// Once a day's cost, in UTC, reaches this, tasks wait for the next day or for a higher figure.
    #[schemars(range(min = 0))]
    pub cost_per_day: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Retention {
    /// As `casehive store prune --older-than`.
    pub cases: Option<Interval>,
    /// The entries of the audit trail.
    pub audit: Option<Interval>,
    /// The scored inputs and answers that examples and evaluations come from.
    #[schemars(extend("x-added" = true))]
    pub scores: Option<Interval>,
}

impl Retention {
    pub fn shortest(self) -> Option<std::time::Duration> {
        self.cases.into_iter().chain(self.audit).chain(self.scores).map(|it| it.0).min()
    }
}

/// What is refused as too large.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// A definition file. Default: 1MiB.
    pub file: Size,
    /// A request, or a line of a batch. Default: 8MiB.
    pub request: Size,
    /// The requests that a server works on at once for this tenant; more get 429. Default: 4096.
    #[schemars(range(min = 1))]
    pub requests: usize,
    /// An agent's output. Default: 8MiB.
    pub output: Size,
    /// A case's context. Default: 32MiB.
    pub context: Size,
    /// How deep JSON may nest. Default: 128.
    #[schemars(range(min = 8, max = 256))]
    pub json_depth: usize,
    /// How deep sub-cases may nest. Default: 20.
    pub sub_case_depth: usize,
    /// The items of one `forEach`. Default: 10000.
    pub for_each_items: usize,
    /// The results that one `forEach` holds while items remain. Default: 256MiB.
    pub results: Size,
    /// The tasks of a case whose definition sets no `budget.tasks`. Default: 1000.
    #[schemars(range(min = 1))]
    pub tasks: u64,
    /// The steps of one run of an expression. Default: 5000000.
    #[schemars(range(min = 100))]
    pub expression_steps: u64,
    /// The stack that an expression may recurse through, up to 1MiB. Default: 512KiB.
    pub expression_stack: Size,
    /// Any one value that an expression builds. Default: 64MiB.
    pub expression_memory: Size,
}

impl Limits {
    /// Half of the smallest stack that a thread is given by default.
    pub(crate) const EXPRESSION_STACK_MAX: Size = Size(1 << 20);

    pub fn bounds(&self) -> Bounds {
        Bounds {
            steps: self.expression_steps,
            stack_bytes: self.expression_stack.0,
            value_bytes: self.expression_memory.0,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        let bounds = Bounds::default();
        Self {
            file: Size(1 << 20),
            request: Size(8 << 20),
            requests: 4096,
            output: Size(8 << 20),
            context: Size(32 << 20),
            json_depth: 128,
            sub_case_depth: 20,
            for_each_items: 10_000,
            results: Size(256 << 20),
            tasks: 1000,
            expression_steps: bounds.steps,
            expression_stack: Size(bounds.stack_bytes),
            expression_memory: Size(bounds.value_bytes),
        }
    }
}

//! A binding and the things that it can do.

use casehive_expr::{Jq, Json, Template};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Agreement, ContextChange, Dimension, Interval, Name, ResultSchema, Trigger};

/// A condition, with one of `capability`, `humanTask`, `judgment`, `subCase` or `signal` to do when it holds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub name: Name,
    pub description: Option<String>,
    #[serde(default)]
    pub on: Trigger,
    /// jq on the context; only `true` holds.
    #[schemars(extend("x-aliases" = ["condition"], "x-variables" = ["$event"]))]
    pub when: Option<Jq>,
    /// Gives a task to an agent that offers this.
    pub capability: Option<Name>,
    pub worker: Option<WorkerTarget>,
    /// Asks a person, through the inbox.
    #[schemars(extend("x-aliases" = ["judgment"], "x-variables" = ["$item", "$event", "$firing"]))]
    pub human_task: Option<HumanTask>,
    /// Starts another case.
    pub sub_case: Option<SubCase>,
    /// Writes this object to the context.
    #[schemars(extend("type" = "object", "x-variables" = ["$event", "$firing"]))]
    pub signal: Option<Template>,
    /// Written as the binding fires, before its work starts.
    #[schemars(extend("type" = "object", "x-variables" = ["$event", "$firing"]))]
    pub context_write: Option<Template>,
    #[schemars(extend("x-variables" = ["$item", "$event", "$firing"]))]
    pub input_projection_override: Option<Jq>,
    /// What happens when the result names a key that already has a value.
    #[serde(default)]
    pub conflict_resolver_strategy: Merge,
    #[serde(default)]
    pub outcome_policy: OutcomePolicy,
    /// Fire again whenever the condition holds and the context has changed.
    pub repeat: Option<Repeat>,
    /// jq giving a list: the work is done once for each `$item`.
    #[schemars(extend("x-variables" = ["$event", "$firing"]))]
    pub for_each: Option<Jq>,
    /// `SKIP` makes a failed item null and keeps the rest.
    pub on_item_exhausted: Option<OnItemExhausted>,
    /// As in `outcomePolicy`.
    pub on_exhausted: Option<OnExhausted>,
    /// Only these agents, tried in this order.
    #[serde(default)]
    pub agents: Vec<Name>,
    /// Gives the task to this group, which answers as its topology says.
    pub group: Option<Name>,
    #[serde(flatten)]
    pub agreement: Agreement,
    /// jq giving the task's domain, in which agents may be confident, weak or excluded.
    #[schemars(extend("x-variables" = ["$item", "$event", "$firing"]))]
    pub domain: Option<Jq>,
    /// Contracts whose violation does not demote an agent for this binding.
    #[serde(default)]
    pub tolerate: Vec<Dimension>,
    /// The capability that takes its work back if the case faults or is cancelled. It gets `{input, output, reason}`.
    #[schemars(extend("x-added" = true))]
    pub undo: Option<Name>,
    /// As `undo`, but naming a binding that has `compensation: true`.
    #[schemars(extend("x-added" = true))]
    pub compensated_by: Option<Name>,
    /// It fires only to undo the work of others.
    #[serde(default)]
    #[schemars(extend("x-added" = true))]
    pub compensation: bool,
}

/// What a binding does.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Capability(&'a Name),
    Person(&'a HumanTask),
    SubCase(&'a SubCase),
    Signal(&'a Template),
}

impl Binding {
    /// `check` refuses a binding that has none.
    pub fn target(&self) -> Option<Target<'_>> {
        self.targets().next()
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        let capabilities = self.capability.iter().chain(self.worker.iter().map(|worker| &worker.capability));
        (capabilities.map(Target::Capability))
            .chain(self.human_task.iter().map(Target::Person))
            .chain(self.sub_case.iter().map(Target::SubCase))
            .chain(self.signal.iter().map(Target::Signal))
    }

    /// The expressions that must all hold on the context.
    pub fn conditions(&self) -> impl Iterator<Item = &Jq> {
        self.on.context_change.as_ref().and_then(ContextChange::filter).into_iter().chain(&self.when)
    }

    /// Whether a change to the context fires it, rather than a timer or an event.
    pub fn follows_context(&self) -> bool {
        self.on.schedule.is_none() && self.on.cloud_event.is_none()
    }

    /// How many times it may fire in one case.
    pub fn firings_max(&self) -> u32 {
        let recurs = self.on.cloud_event.is_some() || self.on.schedule.as_ref().is_some_and(|on| on.cron.is_some());
        match self.repeat.unwrap_or(Repeat::Always(recurs)) {
            _ if self.compensation => 0,
            Repeat::Always(true) => u32::MAX,
            Repeat::Always(false) => 1,
            Repeat::UpTo { max } => max,
        }
    }

    pub fn skips_failed_items(&self) -> bool {
        self.on_item_exhausted.or(self.outcome_policy.on_item_exhausted) == Some(OnItemExhausted::Skip)
    }

    pub fn can_be_undone(&self) -> bool {
        self.undo.is_some() || self.compensated_by.is_some()
    }

    /// Whether it undoes work, or has work that can be undone. Either shows that it has effects.
    pub fn is_in_saga(&self) -> bool {
        self.can_be_undone() || self.compensation
    }

    /// Whether it says that its work must not be done twice, so that an answer which is of no use leaves it in doubt.
    pub fn guards_effects(&self) -> bool {
        self.is_in_saga() || matches!(self.outcome_policy.on_unknown, Some(OnUnknown::Repeat | OnUnknown::Ask))
    }

    pub fn asks_when_unknown(&self) -> bool {
        self.outcome_policy.on_unknown == Some(OnUnknown::Ask)
    }

    pub fn waits_when_exhausted(&self) -> bool {
        self.on_exhausted.or(self.outcome_policy.on_exhausted) == Some(OnExhausted::Wait)
    }

    /// The M-of-N group of sub-cases that it belongs to.
    pub fn group_id(&self) -> Option<&Name> {
        self.sub_case.as_ref()?.group_id.as_ref()
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Repeat {
    Always(bool),
    UpTo {
        /// The most firings, the first included.
        #[schemars(range(min = 1))]
        max: u32,
    },
}

/// A capability, with its projections written in the binding.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WorkerTarget {
    pub capability: Name,
    #[schemars(extend("x-variables" = ["$item", "$event", "$firing"]))]
    pub input: Option<Jq>,
    #[schemars(extend("x-variables" = ["$input", "$context", "$event", "$firing"]))]
    pub output: Option<Jq>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Merge {
    #[default]
    LastWriterWins,
    FirstWriterWins,
    DeepMerge,
    Fail,
}

/// What follows an attempt that went wrong.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OutcomePolicy {
    pub on_decline: Reaction,
    pub on_failure: Reaction,
    /// Default: `REROUTE`; but in a `strict` project, work that may have been done stays with its agent.
    pub on_expired: Option<Reaction>,
    /// What follows an attempt that may have had its effect. Default: as `REPEAT`, but a timeout follows `onExpired`.
    pub on_unknown: Option<OnUnknown>,
    /// How many times the task is given to an agent, the first included. Default: 3.
    #[schemars(range(min = 1))]
    pub max_reroute_attempts: u32,
    /// `WAIT` keeps the case open when the tries run out and nothing escalates.
    pub on_exhausted: Option<OnExhausted>,
    pub on_item_exhausted: Option<OnItemExhausted>,
}

impl Default for OutcomePolicy {
    fn default() -> Self {
        Self {
            on_decline: Reaction::Reroute,
            on_failure: Reaction::Reroute,
            on_expired: None,
            on_unknown: None,
            max_reroute_attempts: 3,
            on_exhausted: None,
            on_item_exhausted: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Reaction {
    Reroute,
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnUnknown {
    // To the same agent, with the same key.
    Repeat,
    // To any agent, with the same key.
    Reroute,
    // Only once a person has said that it did not happen.
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnExhausted {
    Fault,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnItemExhausted {
    Fail,
    Skip,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HumanTask {
    /// Default: the binding's name.
    #[schemars(extend("x-aliases" = ["prompt"]))]
    pub title: Option<String>,
    #[schemars(extend("x-aliases" = ["promptExpression"]))]
    pub title_expression: Option<Jq>,
    /// Who may answer. With neither groups nor users, anyone who may write.
    pub candidate_groups: Option<Candidates>,
    pub candidate_users: Option<Candidates>,
    pub expires_in: Option<Interval>,
    /// jq giving a duration.
    pub expires_in_expression: Option<Jq>,
    /// jq giving a time such as `2030-01-31T12:00:00Z`.
    pub expires_at_expression: Option<Jq>,
    /// jq on the context, giving what the person sees. Default: `.`
    pub input_mapping: Option<Jq>,
    /// jq on the answer's data with its `outcome` and `completedBy`, giving the keys to write. Default: `.`
    #[schemars(extend("x-variables" = ["$input", "$context"]))]
    pub output_mapping: Option<Jq>,
    /// The answers allowed. Default: any.
    pub outcomes: Vec<String>,
    /// A label for the inbox.
    pub scope: Option<String>,
    pub scope_expression: Option<Jq>,
    /// A label for the inbox.
    pub priority: Json,
    /// The JSON Schema of the answer's data.
    pub result_schema: Option<ResultSchema>,
}

/// Names, or jq that gives them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Candidates {
    Listed(Vec<String>),
    Computed(Jq),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubCase {
    pub name: Name,
    /// Default: this definition's, or the only one that has the name.
    pub namespace: Option<Name>,
    /// Default: the highest.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: Option<Name>,
    /// jq on the context, giving the child's. Default: `.`
    #[schemars(extend("x-variables" = ["$item", "$event", "$firing"]))]
    pub input_mapping: Option<Jq>,
    /// jq on the completed child's last context, giving the keys to write. Default: `.`
    #[schemars(extend("x-variables" = ["$input", "$context", "$event", "$firing"]))]
    pub output_mapping: Option<Jq>,
    /// Default: true.
    pub wait_for_completion: Option<bool>,
    /// How many cases of the child's own definition may stand above it.
    pub max_recursion_depth: Option<usize>,
    /// Bindings with the same `groupId` succeed when `requiredCount` of their children do.
    pub group_id: Option<Name>,
    /// Default: the number of bindings in the group.
    #[schemars(range(min = 1))]
    pub total_in_group: Option<usize>,
    /// Default: all.
    #[schemars(range(min = 1))]
    pub required_count: Option<usize>,
    /// What becomes of the other children once enough have completed.
    #[serde(default)]
    pub on_threshold_reached: OnThreshold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnThreshold {
    #[default]
    Keep,
    Cancel,
}

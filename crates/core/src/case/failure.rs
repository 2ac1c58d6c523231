//! Why a case cannot go on with a task or a binding. Its events keep only the words.

use casehive_expr::{JqError, Json};
use casehive_spec::{BadValue, LookupError, Name, SchemaError, Size, Topology};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// `what` is the setting, as the user would look for it.
    #[error("{what} failed: {cause}")]
    Expression { what: &'static str, cause: JqError },
    #[error("{what} must give {wanted}, not {}", got.preview())]
    WrongType { what: &'static str, wanted: &'static str, got: Json },
    #[error(
        "only an object can be merged into the context, not {}; an output projection such as `{{result: .}}` names it",
        .0.preview()
    )]
    NotAnObject(Json),
    #[error("`{setting}` failed: {cause}")]
    Writing { setting: &'static str, cause: Exceeded },
    #[error(transparent)]
    Exceeded(#[from] Exceeded),
    #[error(transparent)]
    Value(#[from] BadValue),

    #[error("the output does not meet resultSchema: {0}")]
    Schema(#[from] SchemaError),
    #[error("the output {} was not accepted by `{rule}`", output.preview())]
    Unaccepted { output: Json, rule: String },
    #[error("only a hive's coordinator may `delegate`")]
    MayNotDelegate,
    #[error("it was still calling tools after {0} rounds; raise `rounds`")]
    OutOfRounds(u32),
    #[error("{0}")]
    Mistake(String),
    #[error("there is no tool `{0}` now")]
    NoTool(Name),
    #[error("a person rejected this call, so it was not made{}", .0.iter().map(|note| format!(": {note}")).collect::<String>())]
    Rejected(Option<String>),
    #[error("its approval expired with no answer, so this call was not made")]
    Unanswered,
    #[error("the attempt is over")]
    AttemptIsOver,

    #[error(transparent)]
    NoDefinition(#[from] LookupError),
    #[error("`inputMapping` passes on `{0}`, which only a human task of the sub-case writes")]
    PassesOnApproval(String),
    #[error("the sub-case's context does not meet its `startSchema`: {0}")]
    BadStart(casehive_spec::SchemaError),

    #[error("there is no group `{0}`")]
    NoGroup(Name),
    #[error("the group `{0}` has no member")]
    EmptyGroup(Name),
    #[error("the group `{0}` has been dissolved")]
    DissolvedGroup(Name),
}

impl Failure {
    pub(crate) fn of(what: &'static str) -> impl Fn(JqError) -> Self {
        move |cause| Self::Expression { what, cause }
    }
}

/// A limit that would be passed.
#[derive(Debug, thiserror::Error)]
pub enum Exceeded {
    #[error("the context would have {bytes} bytes; the limit is {limit} (limits.context)")]
    ContextSize { bytes: usize, limit: Size },
    #[error("the context would be nested {depth} deep; the limit is {limit} (limits.jsonDepth)")]
    ContextDepth { depth: usize, limit: usize },
    #[error("the sub-case's context would be over limits.context or limits.jsonDepth: {bytes} bytes")]
    ChildContext { bytes: usize },
    #[error("`forEach` gave {items} items; the limit is {limit} (limits.forEachItems)")]
    Items { items: usize, limit: usize },
    #[error("the results of {items} items have {bytes} bytes; the limit is {limit} (limits.results)")]
    Results { items: usize, bytes: usize, limit: Size },
    #[error("its calls of tools have {bytes} bytes; the limit is {limit} (limits.results)")]
    Calls { bytes: usize, limit: Size },
    #[error(
        "the results of {items} items have {bytes} bytes, all for the context; the limit is {limit} (limits.context)"
    )]
    ResultsInContext { items: usize, bytes: usize, limit: Size },
    #[error("it delegated {parts} parts; that must be 1 to {limit} (limits.forEachItems)")]
    Delegations { parts: usize, limit: usize },
    #[error("the sub-case would be {depth} deep; the limit is {limit} (limits.subCaseDepth)")]
    SubCaseDepth { depth: usize, limit: usize },
    #[error("`{definition}` would recurse deeper than its maxRecursionDepth of {limit}")]
    Recursion { definition: Name, limit: usize },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum OutOfBudget {
    #[error(
        "out of budget: {used} of {limit} tasks are used and `{spender}` needs {needs} more; look for a loop, or raise `budget.tasks`"
    )]
    Tasks { used: u64, limit: u64, spender: String, needs: u64 },
    #[error("out of budget: the cost is {cost} and `budget.cost` is {limit}, with `{spender}` still to run")]
    Cost { cost: f64, limit: f64, spender: String },
}

/// Why a group has no result. The words follow the group's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Deadlock {
    #[error("has no member that offers `{0}`")]
    NoMember(Name),
    #[error("has no {quorum} members that agree: {}", said.join("; "))]
    NoQuorum { quorum: usize, said: Vec<String> },
    #[error("was still delegating after {0} rounds; raise `rounds`")]
    OutOfRounds(u32),
    #[error("has no member left that can coordinate `{capability}`: {}", errors.join("; "))]
    NoCoordinator { capability: Name, errors: Vec<String> },
}

/// What an agent tried in its group and may not do.
#[derive(Debug, thiserror::Error)]
pub(super) enum Overstep {
    #[error("it is in no group, and so cannot {0}")]
    NoGroup(&'static str),
    #[error("in the {topology} `{group}` it has no channel{}{}", quoted(" ", channel), quoted(" to ", to))]
    NoChannel { topology: Topology, group: Name, channel: Option<Name>, to: Option<Name> },
}

fn quoted(before: &str, name: &Option<Name>) -> String {
    name.as_ref().map(|name| format!("{before}`{name}`")).unwrap_or_default()
}

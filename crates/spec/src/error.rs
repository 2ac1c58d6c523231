//! What can be wrong with one value, name or patch. What is wrong in a file is a [`Problem`](crate::Problem), which
//! has one of these as its message.

use casehive_expr::SyntaxError;

use crate::{GroupActions, Name};

/// A value that is not written as its kind must be.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadValue {
    #[error("`{0}` is not a duration such as `500ms`, `30s`, `2d` or `PT1H`")]
    Duration(String),
    #[error("`{0}` is not a size such as `64KiB` or `8MiB`")]
    Size(String),
    #[error("`{0}` is not a rate such as `60/1m` or `5/s`")]
    Rate(String),
    #[error("`{0}` is not a level: L0, L1, L2 or L3")]
    Level(String),
    #[error("`{0}` is not a time such as `2030-01-31T12:00:00Z`")]
    Time(String),
    #[error("a tenant's name has 1 to 64 letters, digits, `.`, `_` and `-`, and starts with a letter or digit")]
    Tenant,
    #[error("`$secret` needs the secret's name written out, as in `$secret.openai.apiKey`")]
    UnnamedSecret,
    #[error("{0} is casehive's own, and no agent may have it")]
    ReservedSecret(String),
    #[error("`$secret` works only in an agent's connection settings, so that it stays out of the case")]
    SecretOutOfPlace,
    #[error("a duration must be at least 1ms")]
    ZeroDuration,
    #[error("`{pattern}` is not a cron pattern: {cause}")]
    Cron { pattern: String, cause: String },
    #[error("`{0}` is not a time zone")]
    TimeZone(String),
    #[error("bad jq: {0}")]
    Jq(SyntaxError),
    #[error(transparent)]
    Template(SyntaxError),
    #[error("{what} must be {wanted}")]
    Unfit { what: String, wanted: String },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("this is not a usable JSON Schema: {0}")]
    Unusable(String),
    /// Where and how a value falls short.
    #[error("{}", .0.join("; "))]
    Unmet(Vec<String>),
    #[error("validating it took more than {0} steps (limits.expressionSteps), or recursed too deep")]
    TooCostly(u64),
}

/// A name that does not pick out one definition.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LookupError {
    #[error("there is no definition `{name}`{}", suggestion(near))]
    Unknown { name: String, near: Option<String> },
    #[error("`{name}` exists only as {known}")]
    OtherVersions { name: String, known: String },
    #[error("several namespaces have a definition `{name}`: {known}")]
    Ambiguous { name: String, known: String },
}

/// Why a patch cannot be made.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PatchError {
    #[error("a target is `agents/NAME` or `routing`, not `{0}`")]
    BadTarget(String),
    #[error("several agents have that name; write one as `{0}`")]
    AmbiguousAgent(Name),
    #[error("there is no agent `{name}`{}", suggestion(near))]
    UnknownAgent { name: String, near: Option<String> },
    #[error("the project no longer has `{0}`")]
    TargetGone(String),
    #[error("a patch is a JSON object, not {0}")]
    NotAnObject(String),
    #[error("the patch would leave an error: {0}")]
    LeavesError(FirstError),
    #[error("a patch cannot rename an agent")]
    Renames,
    #[error("the patch changes nothing")]
    ChangesNothing,
}

/// The first error in settings that came by another way than a file, and so have no line to point at.
#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{message}{}", help.as_ref().map(|help| format!("; {help}")).unwrap_or_default())]
pub struct FirstError {
    pub message: String,
    pub help: Option<String>,
}

/// What is wrong with an agent's reply.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadReply {
    #[error("a reply is an object")]
    NotAnObject,
    #[error("{0}")]
    Malformed(String),
    #[error("a reply has exactly one of `output`, `decline`, `fail`, `busy` and `delegate`")]
    NotOneOutcome,
    #[error("`cost` cannot be negative")]
    NegativeCost,
    #[error(transparent)]
    Busy(#[from] BadValue),
    #[error("a reply has at most {} deposits, and as many posts", GroupActions::ENTRIES_MAX)]
    TooManyActions,
    #[error("a deposit has a name of 1 to 200 bytes, and a strength from 0 to 1000")]
    BadDeposit,
}

fn suggestion(near: &Option<String>) -> String {
    near.as_ref().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
}

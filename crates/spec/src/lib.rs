//! From a project's YAML files to a checked [`Revision`], or to every [`Problem`] in them, each with its place.
//! Internal to casehive: this API may change in any release.
//!
//! The types in `model` are the format. Their JSON Schema is what editors get, and it also drives `read`, so a key is
//! declared once. `check` holds the rules that span several keys.
//!
//! Invariant: nothing here knows of a running case. A stored revision loads without being checked again.

mod briefing;
mod built_in;
mod check;
mod error;
mod files;
mod model;
mod patch;
mod problem;
mod protocol;
mod read;
mod revision;

pub use briefing::*;
pub use built_in::Evaluated;
pub use check::{Checked, check, check_tests};
pub use error::{BadReply, BadValue, FirstError, LookupError, PatchError, SchemaError};
pub use files::{FileError, PROJECT_FILE, SourceFile, Sources, find_project};
pub use model::*;
pub use patch::{Edit, ROUTING};
pub use problem::{Problem, Severity, nearest};
pub use protocol::{Busy, Exchange, Outcome, Recording, Reply, Tokens, Usage, add_cost};
pub use revision::{Documents, Revision};

/// The JSON Schema of a definition file.
pub fn definition_schema() -> &'static casehive_expr::Json {
    &read::DEFINITION_SCHEMA
}

/// The JSON Schema of `casehive.yaml`.
pub fn project_schema() -> &'static casehive_expr::Json {
    &read::PROJECT_SCHEMA
}

/// The JSON Schema of a file under `tests/`.
pub fn test_schema() -> &'static casehive_expr::Json {
    &read::TEST_SCHEMA
}

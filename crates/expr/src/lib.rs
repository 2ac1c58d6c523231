//! JSON values, bounded jq, and `${ }` templates. Internal to casehive: this API may change in any release.
//!
//! Invariant: an expression reads only its input and its [`Scope`], and always comes back, with JSON or with an error.

pub mod blobs;
mod jq;
mod json;
pub mod meter;
mod template;

pub use jq::{Comparison, Jq, JqError, KeyPath, Scope, SyntaxError};
pub use json::{Json, List, Object, ParseError, Text, from_slice, from_trusted_slice, to_json, write_json};
pub use meter::Bounds;
pub use template::{Template, TextTemplate};

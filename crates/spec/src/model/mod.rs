//! The file format. Doc comments here are the help that editors show.
//!
//! Beyond JSON Schema, `read` understands `x-aliases` (other spellings of a key), `x-variables` (the jq variables that
//! exist under a key), `x-zero` (a duration may be zero), `x-words` (what may stand in place of jq), `x-added` (files
//! that loaded before this key existed may have a near miss of it), and the formats `jq`, `template`, `name`,
//! `interval`, `size`, `rate` and `json-schema`.

mod agent;
mod binding;
mod body;
mod completion;
mod definition;
mod evolution;
mod health;
mod intake;
mod ladder;
mod language_model;
mod notify;
mod project;
mod quota;
mod routing;
mod schema;
mod society;
mod test;
mod tool;
mod trigger;
mod values;

pub use agent::*;
pub use binding::*;
pub use body::*;
pub use completion::*;
pub use definition::*;
pub use evolution::*;
pub use health::*;
pub use intake::*;
pub use ladder::*;
pub use language_model::*;
pub use notify::*;
pub use project::*;
pub use quota::*;
pub use routing::*;
pub use schema::ResultSchema;
pub use society::*;
pub use test::*;
pub use tool::*;
pub use trigger::*;
pub use values::*;

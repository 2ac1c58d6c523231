//! How work reaches a case from outside.

mod admission;
mod key;

pub use key::{CaseKey, KeyCommand};

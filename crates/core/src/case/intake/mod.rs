//! How work reaches a case from outside.

mod admission;
mod delivery;
mod key;

pub use delivery::{Delivery, trigger_event};
pub use key::{CaseKey, KeyCommand};

//! How work reaches a case from outside.

mod admission;
mod delivery;
mod early;
mod key;

pub use delivery::{Delivery, trigger_event};
pub use early::{EarlyCommand, EarlyEvent, EarlyEvents};
pub use key::{CaseKey, KeyCommand};

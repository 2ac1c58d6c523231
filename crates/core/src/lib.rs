//! Every decision that casehive makes. Internal to casehive: this API may change in any release.
//!
//! Invariant: no clock, socket, file, database or unseeded chance. The same events give the same state on every node.
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod access;
pub mod allotments;
pub mod audit;
pub mod cap;
pub mod case;
pub mod config;
pub mod counter;
pub mod evolution;
pub mod health;
mod id;
pub mod inbox;
pub mod learning;
pub mod lifecycle;
pub mod lists;
pub mod notifier;
pub mod pauses;
mod plan;
pub mod quality;
pub mod receipt;
pub mod rests;
pub mod routing;
pub mod semaphore;
pub mod society;
pub mod stats;
mod stream;
mod system_case;
mod time;
pub mod timetable;
pub mod trace;
mod turn;

pub use id::{CaseId, TenantId, digest};
pub use stream::{Refusal, Row, Stream};
pub use system_case::{CaseResult, Principal};
pub use time::Time;
pub use turn::{Effects, Entries, OutboxMessage, Turn};

/// Who did something, when it was casehive itself.
pub const ENGINE: &str = "casehive";

//! Everything that can be asked of casehive, each operation defined once: its name, route, role, input and output.
//! Internal to casehive: this API may change in any release.
//!
//! Invariant: an operation runs only through a [`Session`], which holds one tenant and checks the caller's role.
//! Nothing here knows how a request is carried or an answer shown.

mod case_stream;
mod events;
mod filter;
mod intake;
mod keys;
mod operation;
mod operations;
mod page;
mod problem;
mod session;
mod survey;

pub use case_stream::{CaseStream, StreamItem, TextItem};
pub use events::EventView;
pub use intake::Arrival;
pub use operation::{Described, Method, Need, Operation, Route};
pub use operations::*;
pub use page::Page;
pub use problem::{Problem, Result};
pub use session::{Grant, Session, TOKEN_PREFIX, hash_token, new_secret};
pub use survey::{Stranded, Survey};

//! What an engine needs around it to run on a paused clock: a `process`, a `store` that can be made to fail, and a
//! `journal` of all that happens. Nothing here uses a thread, the real time or unseeded chance.

mod cluster;
mod journal;
mod leases;
mod node;
mod process;
mod seeds;
mod store;

pub use cluster::{Cluster, event, length, pass};
pub use journal::{Journal, Shared};
pub use node::Node;
pub use process::{DAWN, Process, SECRET};
pub use seeds::check_seeds;
pub use store::{Connection, Database, Trouble};
use tokio::runtime::{Builder, Runtime};

/// Its clock moves on only when every task is waiting, and then jumps to the next timer.
pub fn virtual_time() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

//! What cases and tenants can cost one another.

mod cloud_events;
mod fleet;
mod memory;
mod poison;
mod queries;
mod threads;

//! What cases and tenants can cost one another.

mod fleet;
mod poison;
mod threads;

//! The real engine in virtual time: `stories` of one case each, the `bounds` on what cases and tenants cost one another,
//! and seeded `chaos`, `intake`, `payments` and `sagas` on one to three nodes.
#![allow(clippy::unwrap_used)]

mod bounds;
mod chaos;
mod conversations;
mod intake;
mod kit;
mod payments;
mod sagas;
mod stories;

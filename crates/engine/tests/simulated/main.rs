//! The real engine in virtual time: `stories` of one case each, and seeded `chaos` on one to three nodes.
#![allow(clippy::unwrap_used)]

mod chaos;
mod kit;
mod stories;

//! Routing and trials, on agents that are only a chance of success.
#![allow(clippy::unwrap_used)]

mod arena;
mod court;
mod evolution;
mod layers;
mod market;
mod routing;
mod worth;

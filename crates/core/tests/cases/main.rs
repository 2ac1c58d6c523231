//! Cases in virtual time, through the core's public interface.
#![allow(clippy::unwrap_used)]

mod arena;
mod bindings;
mod court;
mod evolution;
mod families;
mod layers;
mod people;
mod routing;
mod setbacks;
mod simulation;
mod time;
mod world;

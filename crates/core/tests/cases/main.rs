//! Cases in virtual time, through the core's public interface.
#![allow(clippy::unwrap_used)]

mod bindings;
mod families;
mod people;
mod setbacks;
mod simulation;
mod time;
mod world;

//! What one case does, told as a story in virtual time.

mod bindings;
mod families;
mod growth;
mod people;
mod setbacks;
mod time;
mod world;

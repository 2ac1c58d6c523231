//! The product as its users meet it: the binary, its HTTP API, and the library.
#![allow(clippy::unwrap_used)]

mod access;
mod answers;
mod api;
mod batches;
mod bounds;
mod commands;
mod corpus;
mod crashes;
mod effects;
mod evolution;
mod examples;
mod full_disk;
mod gates;
mod groups;
mod health;
mod keys;
mod kit;
mod library;
mod mcp_servers;
mod models;
mod nodes;
mod pages;
mod peers;
mod programs;
mod providers;
mod pruning;
mod python;
mod released;
mod remote;
mod routing;
mod search;
mod services;
mod teams;
mod topologies;
mod trials;

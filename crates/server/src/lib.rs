//! The operations over HTTP, from both ends. Internal to casehive: this API may change in any release.
//!
//! Invariant: every route under the prefix but those of `stream` and `hooks` comes from the one list of operations, as
//! does the OpenAPI document and the client. Nothing here knows of SQL.

mod actions;
mod auth;
mod client;
mod cloud_events;
mod hooks;
mod layout;
mod listen;
mod load;
pub mod mcp;
mod metrics;
mod openapi;
pub mod otlp;
mod outgoing;
mod pages;
mod request;
mod routes;
mod stream;
pub mod words;

use std::sync::Arc;

use casehive_api::hash_token;
use casehive_engine::Engine;

pub use client::Client;
pub use openapi::openapi;

const PREFIX: &str = "/api/v1";
const TENANT_HEADER: &str = "casehive-tenant";

pub struct Server {
    engine: Arc<Engine>,
    operator_hashes: Vec<String>,
    invitation: parking_lot::Mutex<Option<auth::Invitation>>,
    actions: actions::Actions,
    load: load::Load,
    answers: outgoing::Outgoing,
    streams: stream::Streams,
}

impl Server {
    /// Each of `operator_tokens` signs in as the operator.
    pub fn new(engine: Arc<Engine>, operator_tokens: &[&str]) -> Arc<Self> {
        let operator_hashes = operator_tokens.iter().copied().map(hash_token).collect();
        Arc::new(Self {
            engine,
            operator_hashes,
            invitation: Default::default(),
            actions: Default::default(),
            load: Default::default(),
            answers: Default::default(),
            streams: Default::default(),
        })
    }
}

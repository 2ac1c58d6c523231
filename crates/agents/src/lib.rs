//! One file for each kind of agent. Internal to casehive: this API may change in any release.
//!
//! Invariants: every call comes back with a [`Reply`], within the agent's timeout, with no secret in it. Dropping a
//! call stops its work. Nothing here knows of routing or storage.

mod a2a;
mod call;
mod closure;
mod command;
mod envelope;
mod http;
mod mcp;
mod model;
mod patience;
mod plain;
mod process;
mod reading;
mod remote;
mod secrets;
mod steps;
mod web;

use std::collections::HashMap;
use std::sync::Arc;

use casehive_spec::{Agent, Body, Outcome, Reply};
use futures_util::future::BoxFuture;

pub use call::{Call, Example, Listener};
pub use closure::Closure;
pub use envelope::{Answer, Envelope, TaskFacts};
pub use remote::{Lease, Remote};
pub use secrets::Secrets;

/// Answers in the place of agents, for a test.
pub trait StandIn: Send + Sync {
    /// Whether it makes the real calls.
    fn is_live(&self) -> bool;

    /// `agent` is the real call, which is made only if it is awaited.
    fn answer<'a>(&'a self, call: &'a Call<'a>, agent: BoxFuture<'a, Reply>) -> BoxFuture<'a, Reply>;
}

/// What is kept between calls.
#[derive(Default)]
pub struct Agents {
    pub remote: Remote,
    /// By the name of the agent, declared with no body, that each stands in for.
    closures: HashMap<String, Closure>,
    stand_in: Option<Arc<dyn StandIn>>,
    web: web::Web,
    mcp: mcp::Connections,
}

impl Agents {
    /// Whether calls reach real agents.
    pub fn is_live(&self) -> bool {
        self.stand_in.as_ref().is_none_or(|it| it.is_live())
    }

    pub fn new(closures: HashMap<String, Closure>, stand_in: Option<Arc<dyn StandIn>>) -> Self {
        Self { closures, stand_in, ..Self::default() }
    }

    /// Calls an agent that only computes, which needs neither a commit first nor a task of its own.
    pub fn compute(call: &Call) -> Reply {
        call.reply(steps::compute(call).unwrap_or_else(|end| end))
    }

    pub fn is_remote(&self, agent: &Agent) -> bool {
        matches!(agent.body(), Body::Remote) && !self.closures.contains_key(&*agent.name) && self.stand_in.is_none()
    }

    /// Whether it may send text before it replies.
    pub fn streams(&self, agent: &Agent) -> bool {
        agent.model.as_ref().is_some_and(|model| model.stream) || self.is_remote(agent)
    }

    /// How many attempts the agent can have at once; None if it is unavailable.
    pub fn capacity(&self, tenant: &str, agent: &Agent) -> Option<usize> {
        match agent.body() {
            Body::Model(model) if model.provider().is_none() && self.stand_in.is_none() => None,
            _ if self.is_remote(agent) => self.remote.capacity(tenant, agent),
            _ => Some(agent.max_concurrent()),
        }
    }

    pub async fn call(&self, mut call: Call<'_>) -> Reply {
        if call.resumed && !call.may_repeat && call.agent.may_have_effects() && !self.is_remote(call.agent) {
            return Reply::unknown("casehive was stopped while the attempt was under way");
        }
        let timeout = call.agent.timeout();
        if call.coordinates() && self.is_live() {
            Box::pin(self.mcp.describe_members(&mut call, &self.web)).await;
        }
        let call = &call;
        let expired = || {
            let logged = self.mcp.give_up(call).unwrap_or_default();
            call.reply(Outcome::Expired(format!("no reply within its timeout of {timeout}{logged}")))
        };
        let agent = || async { call.reply(self.body(call).await.unwrap_or_else(|end| end)) };
        let reply = match &self.stand_in {
            Some(stand_in) => patience::within(timeout.0, stand_in.answer(call, Box::pin(agent()))).await,
            None => patience::within(timeout.0, agent()).await,
        };
        call.secrets.mask_reply(reply.unwrap_or_else(expired))
    }

    /// Boxed one by one, so that an attempt takes only the memory that its own kind needs.
    async fn body(&self, call: &Call<'_>) -> Ended {
        match call.agent.body() {
            Body::Command(line) => Box::pin(command::call(line, call)).await,
            Body::Http(service) => Box::pin(http::call(service, call, &self.web)).await,
            Body::Model(model) => Box::pin(model::call(model, call, &self.web, &self.mcp)).await,
            Body::Mcp(server) => Box::pin(self.mcp.call(server, call, &self.web)).await,
            Body::A2a(peer) => Box::pin(a2a::call(peer, call, &self.web)).await,
            Body::Steps(steps) => Box::pin(steps::call(steps, call, &self.web)).await,
            Body::Remote => match self.closures.get(&*call.agent.name) {
                Some(closure) => Box::pin(closure::call(closure, call)).await,
                None => Box::pin(self.remote.call(call)).await,
            },
        }
    }

    /// Lets the servers that it started end in good order.
    pub async fn close(&self) {
        self.mcp.close().await;
    }
}

/// How a call ended. An `Err` is an early end, so that `?` can leave with it.
type Ended = Result<Outcome, Outcome>;

fn failed(reason: impl ToString) -> Outcome {
    Outcome::Failed(reason.to_string())
}

fn lasting(reason: impl ToString) -> Outcome {
    Outcome::Lasting(reason.to_string())
}

fn unreadable(reason: impl ToString) -> Outcome {
    Outcome::Unreadable(reason.to_string())
}

/// The same outcome, with where it arose put before a failure's reason.
fn placed(place: impl std::fmt::Display, end: Outcome) -> Outcome {
    match end {
        Outcome::Failed(reason) => failed(format_args!("{place}: {reason}")),
        Outcome::Lasting(reason) => lasting(format_args!("{place}: {reason}")),
        Outcome::Unreadable(reason) => unreadable(format_args!("{place}: {reason}")),
        other => other,
    }
}

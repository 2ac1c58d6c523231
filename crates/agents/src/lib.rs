//! One file for each kind of agent. Internal to casehive: this API may change in any release.
//!
//! Invariants: every call comes back with a [`Reply`], within the agent's timeout, with no secret in it. Dropping a
//! call stops its work. Nothing here knows of routing or storage.

mod command;
mod envelope;
mod process;
mod secrets;
mod steps;

use std::path::Path;

use casehive_expr::{Json, Scope};
use casehive_spec::{Agent, Body, Capability, Limits, Outcome, Protocol, Reply};

pub use secrets::Secrets;

/// One attempt, as its agent is to get it.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub case: &'a str,
    /// Repeats only when the outcome of an earlier attempt is unknown.
    pub key: &'a str,
    pub capability: &'a str,
    pub declared: Option<&'a Capability>,
    pub attempt: u32,
    pub last_failure: Option<&'a str>,
    pub input: Json,
    /// Has `$config` and `$semantic`.
    pub scope: Scope,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
    /// Where commands run.
    pub folder: &'a Path,
}

/// What is kept between calls.
#[derive(Default)]
pub struct Agents {}

impl Agents {
    /// Whether the agent only computes, so that calling it needs neither a commit first nor a task of its own.
    pub fn is_pure(agent: &Agent) -> bool {
        matches!(agent.body(), Body::Steps(steps) if steps::are_pure(steps))
    }

    /// Calls an agent that [`is_pure`](Self::is_pure).
    pub fn compute(call: &Call) -> Reply {
        call.unwrap_reply(steps::compute(call).into())
    }

    /// How many attempts the agent can have at once; None if it is unavailable.
    pub fn capacity(&self, agent: &Agent) -> Option<usize> {
        (Self::is_pure(agent) || agent.command.is_some()).then(|| agent.max_concurrent())
    }

    pub async fn call(&self, call: &Call<'_>) -> Reply {
        let timeout = call.agent.timeout();
        let reply = tokio::time::timeout(timeout.0, self.body(call)).await;
        let reply =
            reply.unwrap_or_else(|_| Outcome::Expired(format!("no reply within its timeout of {timeout}")).into());
        call.secrets.mask_reply(call.unwrap_reply(reply))
    }

    async fn body(&self, call: &Call<'_>) -> Reply {
        match call.agent.body() {
            Body::Command(line) => command::call(line, call).await,
            _ => steps::compute(call),
        }
        .into()
    }
}

impl Call<'_> {
    /// What the agent is sent.
    fn request(&self) -> Json {
        match self.agent.protocol {
            Protocol::Plain => self.input.clone(),
            Protocol::Envelope => Json::of(&envelope::Envelope::of(self)),
        }
    }

    fn unwrap_reply(&self, reply: Reply) -> Reply {
        match (&reply.outcome, self.agent.protocol) {
            (Outcome::Output(output), Protocol::Envelope) => envelope::open(output, self.secrets),
            _ => reply,
        }
    }

    /// JSON if the bytes are JSON; otherwise their text, under `key`.
    fn json_or_text(&self, bytes: &[u8], key: &str) -> Outcome {
        match casehive_expr::from_slice::<Json>(bytes, self.limits.json_depth) {
            Ok(json) => Outcome::Output(json),
            Err(deep @ casehive_expr::ParseError::TooDeep { .. })
                if bytes.trim_ascii_start().starts_with(b"[") || bytes.trim_ascii_start().starts_with(b"{") =>
            {
                Outcome::Failed(deep.to_string())
            }
            Err(_) => {
                let text = String::from_utf8_lossy(bytes);
                Outcome::Output(casehive_expr::Object::default().with(key, text.trim_end_matches(['\r', '\n'])).into())
            }
        }
    }

    fn too_large(&self) -> Outcome {
        Outcome::Failed(format!("its output is over the limit of {} (limits.output)", self.limits.output))
    }
}

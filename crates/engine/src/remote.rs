//! What a remote agent asks of the engine.

use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Lease, Listener};
use casehive_core::case::{Attempt, Case, Command};
use casehive_core::{CaseId, Refusal};
use casehive_spec::{Agent, Outcome, Reply};

use crate::{Engine, Request, Result, Tenant};

/// An attempt, as its agent names it.
pub struct AttemptRef<'a> {
    pub case: CaseId,
    pub dispatch: u64,
    /// Whether the caller may speak for an agent.
    pub may_be: Box<dyn Fn(&str) -> bool + Send + Sync + 'a>,
}

impl Engine {
    /// None if no task came within `patience`.
    pub async fn poll(self: &Arc<Self>, tenant: &Tenant, agent: &str, patience: Duration) -> Result<Option<Lease>> {
        let current = tenant.current();
        let is_declared = current.revision.agents().any(|it| &*it.name == agent && self.agents.is_remote(it));
        if !is_declared && current.society.expecting(agent).is_none() {
            return Err(
                Refusal::NotFound(format!("there is no remote agent `{agent}`: one is declared with no body")).into()
            );
        }
        self.announce_poller(&tenant.id, agent).await?;
        tokio::select! {
            biased;
            lease = self.agents.remote.poll(&tenant.id, agent, || tenant.dispatcher.serve_all()) => Ok(Some(lease)),
            () = tokio::time::sleep(patience) => Ok(None),
            () = self.stopping() => Ok(None),
        }
    }

    /// Gives the agent whose lease it renewed.
    pub async fn heartbeat(self: &Arc<Self>, tenant: &Arc<Tenant>, wanted: &AttemptRef<'_>) -> Result<Agent> {
        let (agent, attempt) = self.find_attempt(tenant, wanted).await?;
        // The lease is kept by the node that last heard of it. Each move starts the timeout anew, so moves end when that is up.
        if attempt.node != self.nodes().own && self.now().since(attempt.since) < agent.timeout().0 {
            self.send::<Case>(tenant, &wanted.case, Request::new(Command::TakeOver { dispatch: wanted.dispatch }))
                .await?;
        }
        self.agents.remote.heartbeat(&tenant.id, &agent.name, &wanted.case, wanted.dispatch);
        Ok(agent)
    }

    /// Adds to the attempt's text, and counts as a heartbeat.
    pub async fn write_text(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        wanted: &AttemptRef<'_>,
        text: &str,
    ) -> Result<Agent> {
        let agent = self.heartbeat(tenant, wanted).await?;
        if let Some(writer) = self.live.remote_writer(tenant.key::<Case>(&wanted.case), wanted.dispatch) {
            let limit = tenant.current().revision.project.limits.output;
            if writer.bytes() + text.len() > limit.0 {
                return Err(Refusal::TooLarge(format!("an attempt's text is at most {limit} (limits.output)")).into());
            }
            writer.hear(text);
        }
        Ok(agent)
    }

    /// Returns once the reply is on disk.
    pub async fn reply(self: &Arc<Self>, tenant: &Arc<Tenant>, wanted: &AttemptRef<'_>, reply: Reply) -> Result<()> {
        let ((agent, _), current) = (self.find_attempt(tenant, wanted).await?, tenant.current());
        self.agents.remote.heartbeat(&tenant.id, &agent.name, &wanted.case, wanted.dispatch);
        match (&reply.outcome, current.revision.project.limits.output) {
            (Outcome::Output(output), limit) if output.size() > limit.0 => {
                let message = format!("the output has {} bytes; the limit is {limit} (limits.output)", output.size());
                let failure = Command::Reply {
                    dispatch: wanted.dispatch,
                    reply: Reply { outcome: Outcome::Unreadable(message.clone()), ..reply },
                };
                self.send::<Case>(tenant, &wanted.case, Request::new(failure)).await?;
                return Err(Refusal::TooLarge(message).into());
            }
            (outcome, _) => self.note_outcome(tenant, &agent, outcome).await,
        }
        if let Some(writer) = self.live.remote_writer(tenant.key::<Case>(&wanted.case), wanted.dispatch) {
            writer.finish(&reply.outcome).await;
        }
        let reply = Command::Reply { dispatch: wanted.dispatch, reply: current.secrets.mask_reply(reply) };
        self.send::<Case>(tenant, &wanted.case, Request::new(reply)).await.map(drop)
    }

    /// The case is the judge of whether an attempt is still wanted, so this holds across a restart.
    async fn find_attempt(self: &Arc<Self>, tenant: &Arc<Tenant>, wanted: &AttemptRef<'_>) -> Result<(Agent, Attempt)> {
        let unknown = || Refusal::NotFound("there is no such attempt".into());
        let seen = self.send::<Case>(tenant, &wanted.case, Request::look()).await?;
        let world = (*seen.world)
            .as_ref()
            .filter(|_| (1..=seen.state.last_dispatch()).contains(&wanted.dispatch))
            .ok_or_else(unknown)?;
        let attempt = seen.state.attempts_owed().find(|attempt| attempt.dispatch == wanted.dispatch);
        let attempt = attempt
            .ok_or_else(|| Refusal::Conflict("the attempt is over: it was answered, replaced or cancelled".into()))?;
        let agent = world.agent(&attempt.agent).filter(|agent| self.agents.is_remote(agent));
        Ok((agent.filter(|agent| (wanted.may_be)(&agent.name)).ok_or_else(unknown)?.clone(), attempt.clone()))
    }
}

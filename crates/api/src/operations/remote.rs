//! Remote agents: poll, heartbeat, text, reply.

use std::time::Duration;

use casehive_agents::{Answer, TaskFacts};
use casehive_core::CaseId;
use casehive_engine::AttemptRef;
use casehive_expr::Json;
use casehive_spec::{Briefing, Interval};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::patience;
use crate::{Grant, Method, Need, Operation, Problem, Result, Route, Session};

const POLL_DEFAULT: Interval = Interval::seconds(20);

/// A waiting task is given to the agent only once it polls, and that takes a commit.
const POLL_MIN: Duration = Duration::from_millis(250);

/// Waits for a task. The agent can have as many tasks as it has polls waiting, up to its `maxConcurrent`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PollTasks {
    pub name: String,
    /// Default: 20s.
    pub wait: Option<Interval>,
}

/// Every field is null if no task came in time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Polled {
    /// Names the attempt, for heartbeats and the reply.
    pub token: Option<String>,
    /// The attempt is lost if no heartbeat comes for this long.
    pub lease_ms: Option<u64>,
    pub task: Option<TaskFacts>,
    pub input: Json,
    pub society: Option<Briefing>,
}

impl Operation for PollTasks {
    type Output = Polled;
    const ROUTE: Route = Route::new("pollTasks", Method::Post, "/agents/{name}/poll", Need::Agent);

    async fn perform(self, session: &Session) -> Result<Polled> {
        if let Some(own) = session.agent().filter(|_| !session.speaks_for(&self.name)) {
            return Err(Problem::new(403, format_args!("this token works as the agent `{own}`")));
        }
        let patience = patience(self.wait.or(Some(POLL_DEFAULT))).max(POLL_MIN);
        let Some(lease) = session.engine.poll(&session.tenant, &self.name, patience).await? else {
            return Ok(Polled::default());
        };
        Ok(Polled {
            token: Some(format!("{}-{}", lease.case, lease.dispatch)),
            lease_ms: Some(lease.length.0.as_millis() as u64),
            task: Some(lease.envelope.task),
            input: lease.envelope.input,
            society: Some(lease.envelope.society),
        })
    }
}

/// Renews an attempt's lease. 409 means that the attempt is over, and its work should stop.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    pub token: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Renewed {
    pub lease_ms: u64,
}

impl Operation for Heartbeat {
    type Output = Renewed;
    const ROUTE: Route = Route::new("heartbeat", Method::Post, "/attempts/{token}/heartbeat", Need::Agent);

    async fn perform(self, session: &Session) -> Result<Renewed> {
        let agent = session.engine.heartbeat(&session.tenant, &session.attempt_ref(&self.token)?).await?;
        Ok(Renewed { lease_ms: agent.lease().0.as_millis() as u64 })
    }
}

/// Adds to the text that the case's stream shows while the attempt is under way. It is not stored, and counts as a
/// heartbeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendText {
    pub token: String,
    pub text: String,
}

impl Operation for SendText {
    type Output = Renewed;
    const ROUTE: Route = Route::new("sendText", Method::Post, "/attempts/{token}/text", Need::Agent);

    async fn perform(self, session: &Session) -> Result<Renewed> {
        let agent = session.engine.write_text(&session.tenant, &session.attempt_ref(&self.token)?, &self.text).await?;
        Ok(Renewed { lease_ms: agent.lease().0.as_millis() as u64 })
    }
}

/// Ends an attempt, with one of `output`, `decline`, `fail`, `unknown`, `busy` and `delegate`. A late or second reply
/// gets 409 and changes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReplyToAttempt {
    pub token: String,
    #[serde(flatten)]
    pub answer: Answer,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replied {
    pub token: String,
}

impl Operation for ReplyToAttempt {
    type Output = Replied;
    const ROUTE: Route = Route::new("replyToAttempt", Method::Post, "/attempts/{token}/reply", Need::Agent);

    async fn perform(self, session: &Session) -> Result<Replied> {
        let reply = self.answer.into_reply().map_err(Problem::invalid)?;
        session.engine.reply(&session.tenant, &session.attempt_ref(&self.token)?, reply).await?;
        Ok(Replied { token: self.token })
    }
}

impl Session {
    /// Ends an attempt whose reply could not be read, so that its case names the cause.
    pub async fn refuse_reply(&self, token: &str, problem: &Problem) -> Result<()> {
        let refused = casehive_spec::Outcome::Unreadable(format!("its reply was refused: {}", problem.detail));
        Ok(self.engine.reply(&self.tenant, &self.attempt_ref(token)?, refused.into()).await?)
    }

    /// A token for a group's name works as each member that the group has provisioned.
    pub(crate) fn speaks_for(&self, agent: &str) -> bool {
        let society = self.tenant.current().society.clone();
        let joined = society.provisioned().find(|(_, name, _)| &***name == agent).map(|(group, ..)| group);
        let group = joined.or_else(|| society.expecting(agent));
        self.agent().is_none_or(|own| own == agent || group.is_some_and(|group| &*group.name == own))
    }

    pub(crate) fn agent(&self) -> Option<&str> {
        if let Grant::Token(token) = &self.grant { Some(token.agent.as_deref().unwrap_or_default()) } else { None }
    }

    fn attempt_ref(&self, token: &str) -> Result<AttemptRef<'_>> {
        let parts = token.split_once('-').filter(|(case, _)| case.len() == CaseId::LENGTH);
        let wanted = parts.and_then(|(case, dispatch)| {
            Some(AttemptRef {
                case: case.into(),
                dispatch: dispatch.parse().ok()?,
                may_be: Box::new(|agent| self.speaks_for(agent)),
            })
        });
        wanted.ok_or_else(|| Problem::not_found("there is no such attempt"))
    }
}

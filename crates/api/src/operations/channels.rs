//! A channel's messages, for its members and the operator.

use casehive_core::Time;
use casehive_core::society::{Channel, Posted, Transcript};
use casehive_engine::Request;
use casehive_expr::Json;
use casehive_spec::{Message, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::{LIMIT_DEFAULT, bad_cursor, limit};
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelMessage {
    /// Its place in its channel, from 1.
    pub seq: u64,
    pub at: Time,
    #[serde(flatten)]
    pub message: Message,
}

/// Lists a channel's messages, the oldest first. A closed channel keeps them, for those who were its members.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListMessages {
    pub id: String,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// A message's `seq`.
    pub after: Option<String>,
    /// Gives the page that ends with the newest, whatever `after` is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub latest: bool,
}

impl Operation for ListMessages {
    type Output = Page<ChannelMessage>;
    const ROUTE: Route = Route::new("listMessages", Method::Get, "/channels/{id}/messages", Need::Agent);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        session.channel(&self.id)?;
        let mut after = self.after.map_or(Ok(0), |after| after.parse().map_err(|_| bad_cursor()))?;
        let (key, limit) = (session.tenant.key::<Transcript>(&self.id), limit(self.limit, LIMIT_DEFAULT)?);
        if self.latest {
            let count = session.engine.store.load(&key, i64::MAX as u64).await?.version;
            after = count.saturating_sub(limit as u64);
        }
        let posted = session.reader().typed_history::<Posted>(&key, after, limit).await?;
        let last = posted.last().map_or(after, |last| last.seq);
        let next = session.reader().typed_history::<Posted>(&key, last, 1).await?.first().map(|_| last.to_string());
        let is_for_caller =
            |it: &Message| it.to.as_ref().is_none_or(|to| session.speaks_for(to) || session.speaks_for(&it.from));
        let all = posted.into_iter().map(|it| ChannelMessage { seq: it.seq, at: it.at, message: it.event.message });
        Ok(Page { items: all.filter(|it| is_for_caller(&it.message)).collect(), next })
    }
}

/// Posts a message to an open channel.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PostMessage {
    pub id: String,
    pub body: Json,
    /// Only this member reads it.
    pub to: Option<Name>,
    /// The members' later tasks in this case get it. With none, no task does.
    pub case_id: Option<String>,
}

impl Operation for PostMessage {
    type Output = Message;
    const ROUTE: Route = Route::new("postMessage", Method::Post, "/channels/{id}/messages", Need::Agent).answering(201);

    async fn perform(self, session: &Session) -> Result<Message> {
        let (channel, members) = session.channel(&self.id)?;
        if !channel.is_open() {
            return Err(Problem::new(409, "the channel is closed"));
        }
        if let Some(stranger) = self.to.as_ref().filter(|to| !members.contains(to)) {
            return Err(Problem::invalid(format_args!("`{stranger}` is no member of the channel")));
        }
        let case_id = match &self.case_id {
            Some(id) => Some(session.read_case(id).await?.state.id.to_string()),
            None => None,
        };
        let (from, body) = (
            session.agent().unwrap_or(&session.caller().name).into(),
            session.tenant.current().secrets.mask_json(&self.body),
        );
        let message = Message { channel: channel.id, from, to: self.to, body, case_id };
        let post = Request::new((message.clone(), Some(members)));
        session.engine.send::<Transcript>(&session.tenant, &self.id, post).await?;
        Ok(message)
    }
}

impl Session {
    /// A channel that the caller may read, and its members.
    fn channel(&self, id: &str) -> Result<(Channel, Vec<Name>)> {
        let society = self.tenant.current().society.clone();
        let channel = society.channels.get(id).ok_or_else(|| Problem::not_found("there is no such channel"))?;
        let members = society.members_of(channel);
        if self.agent().is_some() && !members.iter().any(|member| self.speaks_for(member)) {
            return Err(Problem::new(403, "a channel is closed to all but its members"));
        }
        Ok((channel.clone(), members))
    }
}

//! What has happened: a case's events, the reasons behind them, and the feed of a whole tenant.

use casehive_core::case::{Case, Event, Span, TimelineLog, Why};
use casehive_core::routing::Decision;
use casehive_core::{CaseId, Stream};
use casehive_engine::Recorded;
use casehive_expr::Object;
use casehive_spec::{Interval, Name};
use casehive_store::PageSize;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::{no_such_case, patience, world};
use crate::page::{LIMIT_DEFAULT, LIMIT_MAX, bad_cursor, limit};
use crate::{EventView, Method, Need, Operation, Page, Result, Route, Session};

/// An event's place in the feed is its commit's position times this, plus its place in the commit.
const EVENTS_A_COMMIT: i64 = 1_000_000;

/// How many of a case's latest dispatches `why` explains.
const CHOICES_MAX: usize = 100;

/// Lists a case's events, the oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCaseEvents {
    pub id: String,
    /// Default, and at most, 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// An event's `seq`.
    pub after: Option<String>,
}

impl Operation for ListCaseEvents {
    type Output = Page<EventView>;
    const ROUTE: Route = Route::new("listCaseEvents", Method::Get, "/cases/{id}/events", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let (engine, key) = (&session.engine, session.tenant.key::<Case>(&session.case_id(&self.id).await?));
        let after = self.after.map_or(Ok(0), |after| after.parse().map_err(|_| bad_cursor()))?;
        let events = session.reader().raw_history(&key, after, limit(self.limit, LIMIT_MAX)?).await?;
        let last = events.last().map(|event| event.seq);
        // One more look says whether there is a next page or, after an empty one, whether there is a case at all.
        let more = !engine.store.commits(&key, last.unwrap_or(0), 1).await?.is_empty();
        if last.is_none() && !more {
            return Err(no_such_case());
        }
        Ok(Page {
            items: events.into_iter().map(EventView::new).collect(),
            next: last.filter(|_| more).map(|seq| seq.to_string()),
        })
    }
}

/// Gives a case's context as it was after one of its events.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetContext {
    pub id: String,
    /// The event's `seq`. Default: the last.
    pub seq: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ContextAt {
    pub seq: u64,
    pub context: Object,
}

impl Operation for GetContext {
    type Output = ContextAt;
    const ROUTE: Route = Route::new("getContext", Method::Get, "/cases/{id}/context", Need::Read);

    async fn perform(self, session: &Session) -> Result<ContextAt> {
        let (id, mut case, mut seq) = (session.case_id(&self.id).await?, Case::default(), 0);
        loop {
            let (events, before) = (session.reader().case_history(&id, seq, LIMIT_MAX).await?, seq);
            for recorded in events.into_iter().take_while(|it| self.seq.is_none_or(|last| it.seq <= last.max(1))) {
                case.apply(&recorded.event, recorded.at);
                seq = recorded.seq;
            }
            if seq == before {
                return if case.exists() { Ok(ContextAt { seq, context: case.context }) } else { Err(no_such_case()) };
            }
        }
    }
}

/// Gives all of a case's attempts, questions, sub-cases and signals, each with its times and how it ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTimeline {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    /// Of the last event that it has.
    pub seq: u64,
    /// In the order that they began.
    pub spans: Vec<Span>,
}

impl Operation for GetTimeline {
    type Output = Timeline;
    const ROUTE: Route = Route::new("getTimeline", Method::Get, "/cases/{id}/timeline", Need::Read);

    async fn perform(self, session: &Session) -> Result<Timeline> {
        let mut log = TimelineLog::default();
        let seq = session.skim(&session.case_id(&self.id).await?, |it| log.note(&it.event, it.seq, it.at)).await?;
        if seq == 0 { Err(no_such_case()) } else { Ok(Timeline { seq, spans: log.spans }) }
    }
}

/// Says why each binding has or has not fired, which keys it lacks, and why each agent was chosen.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainCase {
    pub id: String,
    /// Leaves `choices` empty, which saves reading the case's history.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub brief: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub why: Why,
    /// The latest 100.
    pub choices: Vec<Choice>,
}

/// An agent that was given a task.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub binding: Name,
    pub item: Option<usize>,
    pub attempt: u32,
    pub agent: Name,
    pub routing: Decision,
}

impl Operation for ExplainCase {
    type Output = Explanation;
    const ROUTE: Route = Route::new("explainCase", Method::Get, "/cases/{id}/why", Need::Read);

    async fn perform(self, session: &Session) -> Result<Explanation> {
        let seen = session.read_case(&self.id).await?;
        let mut choices = Vec::new();
        let note = |recorded: Recorded<Event>| {
            if let Event::TaskDispatched { part, agent, attempt, routing, .. } = recorded.event {
                choices.push(Choice { binding: part.binding, item: part.item, attempt, agent, routing });
                choices.drain(..choices.len().saturating_sub(CHOICES_MAX));
            }
        };
        if !self.brief {
            session.skim(&seen.state.id, note).await?;
        }
        let why = session.engine.compute(&session.tenant, move || world(&seen).map(|world| seen.state.why(world)));
        Ok(Explanation { why: why.await??, choices })
    }
}

/// Reads the tenant's events in the order that they were committed. `GET /stream` gives the same as server-sent events.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFeed {
    /// An event's `id`, or an earlier page's `next`; `0` is the beginning. Default: now.
    pub after: Option<String>,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// Holds the answer for up to this long, until there is an event.
    pub wait: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FeedEvent {
    /// Its place in the feed.
    pub id: String,
    #[serde(flatten)]
    pub event: EventView,
}

impl Operation for ReadFeed {
    /// The feed has no last page, so `next` is never null.
    type Output = Page<FeedEvent>;
    const ROUTE: Route = Route::new("readFeed", Method::Get, "/events", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        session.read_feed(self.after, PageSize::of(limit(self.limit, LIMIT_DEFAULT)?), self.wait).await
    }
}

impl Session {
    /// Goes through a case's events, without their large values. Gives the `seq` of the last.
    async fn skim(&self, id: &CaseId, mut note: impl FnMut(Recorded<Event>)) -> Result<u64> {
        let mut after = 0;
        loop {
            let events = self.reader().skipping_values().case_history(id, after, LIMIT_MAX).await?;
            let Some(last) = events.last() else { return Ok(after) };
            after = last.seq;
            events.into_iter().for_each(&mut note);
        }
    }

    /// As [`ReadFeed`], with a page of any size.
    pub fn read_feed(
        &self,
        after: Option<String>,
        size: PageSize,
        wait: Option<Interval>,
    ) -> BoxFuture<'_, Result<Page<FeedEvent>>> {
        Box::pin(self.feed_page(after, size, wait))
    }

    async fn feed_page(
        &self,
        after: Option<String>,
        size: PageSize,
        wait: Option<Interval>,
    ) -> Result<Page<FeedEvent>> {
        self.permit(ReadFeed::ROUTE.need)?;
        let after = after
            .map(|after| after.parse::<i64>().ok().filter(|id| (0..1 << 62).contains(id)).ok_or_else(bad_cursor))
            .transpose()?;
        // An id in the middle of a commit means that the commit is read again, for the rest of it.
        let position = after.map(|after| (after + 1) / EVENTS_A_COMMIT - 1);
        let feed = self.engine.feed(&self.tenant, position, size, patience(wait)).await?;
        let (mut items, mut bytes, mut reader) = (Vec::new(), 0, self.reader());
        for (address, commit) in feed.commits {
            let (case, first) = (address.strip_prefix(&Case::address("")), commit.position * EVENTS_A_COMMIT);
            for recorded in reader.events::<Object>(&address, commit).await? {
                if items.len() == size.entries || bytes >= size.bytes {
                    return Ok(Page { next: items.last().map(|last: &FeedEvent| last.id.clone()), items });
                }
                let id = first + recorded.offset;
                if Some(id) > after {
                    bytes += recorded.event.size();
                    let mut event = EventView::new(recorded);
                    event.fields.extend(case.map(|case| ("caseId", case)));
                    items.push(FeedEvent { id: id.to_string(), event });
                }
            }
        }
        Ok(Page { items, next: Some(((feed.position + 1) * EVENTS_A_COMMIT - 1).to_string()) })
    }
}

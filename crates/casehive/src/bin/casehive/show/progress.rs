//! Following a case and its sub-cases as they run. Their events come from the feed, and the case's own stream is read in
//! step with that, for its text.

use std::io::IsTerminal;
use std::pin::pin;

use casehive_api::{EventView, FeedEvent, Page, Problem, ReadFeed, StreamItem};
use casehive_core::CaseId;
use casehive_core::case::CaseView;
use casehive_engine::{Host, System};
use futures_util::StreamExt;

use super::narration::Narrator;
use super::{DIM, styled_note};
use crate::client::{CaseItems, Client, WAIT};
use crate::home::Options;

pub struct Progress {
    /// The case, and its descendants as they start.
    pub family: Vec<CaseId>,
    after: Option<String>,
    /// None if it is to be quiet.
    narrator: Option<Narrator>,
    /// From the case's first attempt on.
    stream: Option<CaseItems>,
    /// The case's latest event in its stream, and in the feed.
    streamed: u64,
    told: u64,
}

/// Where the feed ended before a command that tells its case's progress only to a person at a terminal.
pub struct Onlooker(Option<String>);

impl Onlooker {
    pub async fn new(client: &Client, options: &Options) -> Result<Self, Problem> {
        let is_wanted = std::io::stderr().is_terminal() && !options.json;
        Ok(Self(if is_wanted { client.call(ReadFeed::default()).await?.next } else { None }))
    }

    /// Tells what happens to the case until `work` ends.
    pub async fn during<T>(
        self,
        client: &Client,
        case: &CaseId,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let Some(after) = self.0 else { return work.await };
        Progress::of(case, Some(after), Some(Narrator::new(System.now()))).during(client, work).await
    }
}

impl Progress {
    /// `after` is where the feed ended before the case started.
    pub fn new(case: &CaseView, after: Option<String>, quiet: bool) -> Self {
        let summary = &case.summary;
        if !quiet {
            styled_note(format_args!("{DIM}case {} ({}){DIM:#}", summary.id, summary.definition.name));
        }
        Self::of(&summary.id, after, (!quiet).then(|| Narrator::new(summary.started_at)))
    }

    fn of(case: &CaseId, after: Option<String>, narrator: Option<Narrator>) -> Self {
        Self { family: vec![case.clone()], after, narrator, stream: None, streamed: 0, told: 0 }
    }

    /// Tells what happens until `work` ends.
    pub async fn during<T>(
        &mut self,
        client: &Client,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let read =
            |after: &Option<String>, wait| client.call(ReadFeed { after: after.clone(), limit: Some(1000), wait });
        let (mut work, mut page) = (pin!(work), Box::pin(read(&self.after, WAIT)));
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut work => break outcome?,
                () = self.read_stream(), if self.stream.is_some() && self.streamed <= self.told => {}
                events = &mut page => {
                    self.tell_page(client, events?).await;
                    page.set(read(&self.after, WAIT));
                }
            };
        };
        // On a busy server the feed never runs dry, so this reads only as far as it has come by now.
        let place = |id: &Option<String>| id.as_ref().and_then(|id| id.parse::<i64>().ok());
        drop(page);
        let end = place(&client.call(ReadFeed::default()).await?.next);
        while place(&self.after) < end {
            self.tell_page(client, read(&self.after, None).await?).await;
        }
        self.narrator.iter_mut().for_each(Narrator::end_line);
        Ok(outcome)
    }

    async fn tell_page(&mut self, client: &Client, page: Page<FeedEvent>) {
        for FeedEvent { event, .. } in &page.items {
            let member = self.family.iter().position(|id| event.fields["caseId"].as_str() == Some(id));
            let Some(member) = member else { continue };
            if member == 0 && self.narrator.is_some() {
                self.keep_step(client, event).await;
            }
            if let Some(narrator) = &mut self.narrator {
                narrator.tell(event, self.family.get(member).filter(|_| member > 0));
            }
            if event.kind == "SUB_CASE_STARTED" {
                self.family.extend(event.fields["child"].as_str().map(CaseId::from));
            }
        }
        self.after = page.next;
    }

    /// Tells the text that comes before one of the case's events. A server that has no stream has no text.
    async fn keep_step(&mut self, client: &Client, event: &EventView) {
        if self.streamed == 0 && event.kind == "TASK_DISPATCHED" {
            self.streamed = event.seq;
            self.stream = client.stream_case(&self.family[0], event.seq).await.ok();
        }
        while self.stream.is_some() && self.streamed < event.seq {
            self.read_stream().await;
        }
        self.told = event.seq;
    }

    async fn read_stream(&mut self) {
        let (Some(stream), Some(narrator)) = (&mut self.stream, &mut self.narrator) else { return };
        match stream.next().await {
            Some(Ok(StreamItem::Event(event))) => self.streamed = event.seq,
            Some(Ok(text)) => narrator.tell_item(&text),
            Some(Err(_)) | None => self.stream = None,
        }
    }
}

//! A case and its sub-cases, told on stderr as they run.

use casehive_api::{FeedEvent, Problem, ReadFeed};
use casehive_core::case::CaseView;
use casehive_core::{CaseId, Time};

use super::{BAD, DIM, GOOD, PENDING, brief, styled_note};
use crate::client::{Client, WAIT};

pub struct Progress {
    /// The case, and its descendants as they start.
    pub family: Vec<CaseId>,
    began: Time,
    after: Option<String>,
    quiet: bool,
}

impl Progress {
    /// `after` is where the feed ended before the case started.
    pub fn new(case: &CaseView, after: Option<String>, quiet: bool) -> Self {
        let summary = &case.summary;
        if !quiet {
            styled_note(format_args!("{DIM}case {} ({}){DIM:#}", summary.id, summary.definition.name));
        }
        Self { family: vec![summary.id.clone()], began: summary.started_at, after, quiet }
    }

    /// Tells what happens until `work` ends.
    pub async fn during<T>(
        &mut self,
        client: &Client,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        tokio::pin!(work);
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut work => break outcome?,
                read = self.read(client, WAIT) => read?,
            };
        };
        // On a busy server the feed never runs dry, so this reads only as far as it has come by now.
        let place = |id: &Option<String>| id.as_ref().and_then(|id| id.parse::<i64>().ok());
        let end = place(&client.call(ReadFeed::default()).await?.next);
        while place(&self.after) < end {
            self.read(client, None).await?;
        }
        Ok(outcome)
    }

    async fn read(&mut self, client: &Client, wait: Option<casehive_spec::Interval>) -> Result<(), Problem> {
        let page = client.call(ReadFeed { after: self.after.clone(), limit: Some(1000), wait }).await?;
        page.items.iter().for_each(|event| self.tell(event));
        self.after = page.next;
        Ok(())
    }

    fn tell(&mut self, FeedEvent { event, .. }: &FeedEvent) {
        let field = |name: &str| brief(&event.fields[name].to_text(), 400);
        let Some(member) = self.family.iter().position(|id| event.fields["caseId"].as_str() == Some(id)) else {
            return;
        };
        let (agent, reason) = (field("agent"), field("reason"));
        let (style, what) = match event.kind.as_str() {
            "TASK_DISPATCHED" => (DIM, format!("→ {agent}")),
            "TASK_COMPLETED" => (GOOD, format!("✓ {agent}")),
            "TASK_DECLINED" => (PENDING, format!("{agent} declined: {reason}")),
            "TASK_BUSY" => (PENDING, format!("{agent} is busy: {reason}")),
            "TASK_FAILED" => (BAD, format!("{agent} failed: {reason}")),
            "TASK_EXPIRED" => (BAD, format!("{agent} expired: {reason}")),
            "ITEM_SKIPPED" => (PENDING, "skipped".into()),
            "BINDING_EXHAUSTED" => (BAD, "exhausted".into()),
            "WRITE_REFUSED" => (BAD, format!("may not write `{}`, which is a person's", field("key"))),
            "CONDITION_FAILED" => (BAD, format!("the condition of {} failed: {}", field("subject"), field("error"))),
            "HUMAN_TASK_OPENED" => (PENDING, format!("asks: {}", field("title"))),
            "AGREEMENT_REACHED" => (GOOD, format!("{} agree on {}", field("group"), field("on"))),
            "COORDINATOR_REPLACED" => (PENDING, format!("{} takes over as coordinator: {reason}", field("to"))),
            "ROLE_OVERSTEPPED" => (BAD, format!("{agent} overstepped: {reason}")),
            "GOAL_REACHED" => (GOOD, format!("goal {} reached", field("goal"))),
            "SUB_CASE_STARTED" => {
                (DIM, format!("→ sub-case {}", self.family.push_mut(field("child").as_str().into()).short()))
            }
            _ => return,
        };
        let case = if member == 0 { String::new() } else { format!("{} ", self.family[member].short()) };
        let item = event.fields.get("item").map(|item| format!("[{item}]")).unwrap_or_default();
        let binding = event.fields["binding"].as_str().map(|binding| format!("{binding}{item} ")).unwrap_or_default();
        if !self.quiet {
            let seconds = event.at.since(self.began).as_secs_f64();
            styled_note(format_args!("{DIM}{seconds:>7.2}s  {case}{DIM:#}{binding}{style}{what}{style:#}"));
        }
    }
}

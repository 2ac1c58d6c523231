//! Reading events back: one stream's, or the feed of all of a tenant's.

use std::time::Duration;

use casehive_core::{Time, case};
use casehive_expr::Object;
use casehive_store::{Commit, Feed, Key, PageSize};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::{Engine, Result, Tenant, damaged};

/// An event with its place in its stream.
pub struct Recorded<E> {
    pub seq: u64,
    pub at: Time,
    pub event: E,
}

impl<E: DeserializeOwned> Recorded<E> {
    pub fn all_in(commit: &Commit) -> Result<impl Iterator<Item = Self> + use<E>> {
        let events: Vec<E> =
            casehive_expr::from_trusted_slice(commit.events.as_bytes()).map_err(|error| damaged("an event", error))?;
        let (first, at) = ((commit.version + 1).saturating_sub(events.len() as u64), Time::from_millis(commit.at));
        Ok((first..).zip(events).map(move |(seq, event)| Self { seq, at, event }))
    }
}

impl Engine {
    /// Some of a case's events after `seq`: none only if there are none.
    pub async fn case_history(&self, key: &Key, seq: u64, limit: usize) -> Result<Vec<Recorded<case::Event>>> {
        self.history(key, seq, limit).await
    }

    /// The same, for a stream of any kind and as they are stored.
    pub async fn raw_history(&self, key: &Key, seq: u64, limit: usize) -> Result<Vec<Recorded<Object>>> {
        self.history(key, seq, limit).await
    }

    pub async fn history<E: DeserializeOwned>(&self, key: &Key, seq: u64, limit: usize) -> Result<Vec<Recorded<E>>> {
        let mut events = Vec::new();
        for commit in self.store.commits(key, seq, limit).await? {
            events.extend(Recorded::all_in(&commit)?.filter(|recorded| recorded.seq > seq));
            if events.len() >= limit {
                break;
            }
        }
        events.truncate(limit);
        Ok(events)
    }

    /// A tenant's commits after a position. If there are none yet, waits up to `patience` for one.
    pub async fn feed(
        &self,
        tenant: &Tenant,
        mut after: Option<i64>,
        limit: usize,
        patience: Duration,
    ) -> Result<Feed> {
        let deadline = Instant::now() + patience;
        loop {
            let committed = self.committed.notified();
            let feed = self.store.feed(&tenant.id, after, PageSize::of(limit)).await?;
            if !feed.commits.is_empty() {
                return Ok(feed);
            }
            after = Some(feed.position);
            if feed.caught_up {
                tokio::select! {
                    biased;
                    () = tokio::time::sleep_until(deadline) => return Ok(feed),
                    () = self.stopping() => return Ok(feed),
                    // The commit may be another tenant's, and those must not keep this loop spinning.
                    () = committed => tokio::time::sleep(Duration::from_millis(5)).await,
                }
            }
        }
    }
}

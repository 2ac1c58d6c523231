//! Following all of a tenant's commits.

use std::ops::RangeInclusive;
use std::time::Duration;

use casehive_store::{Feed, PageSize};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep, sleep_until};

use crate::runner::Kind;
use crate::{Engine, Result, Tenant};

/// Commits that come within this of one another are read together.
const GATHERING: Duration = Duration::from_millis(5);

/// What the readers of one tenant's feed share.
pub(crate) struct Followers {
    committed: Notify,
    /// From any of these positions to the last of them, every commit is another tenant's. So only the first reader
    /// has to look through those.
    quiet: Mutex<RangeInclusive<i64>>,
}

impl Default for Followers {
    fn default() -> Self {
        Self { committed: Notify::new(), quiet: Mutex::new(0..=0) }
    }
}

impl Followers {
    pub fn wake(&self) {
        self.committed.notify_waiters();
    }
}

impl Engine {
    /// A tenant's commits after a position. If there are none yet, waits up to `patience` for one.
    pub async fn feed(
        &self,
        tenant: &Tenant,
        mut after: Option<i64>,
        size: PageSize,
        patience: Duration,
    ) -> Result<Feed> {
        let deadline = Instant::now() + patience;
        loop {
            let committed = tenant.followers.committed.notified();
            let mut feed = self.read_feed(tenant, after, size).await?;
            feed.commits.retain(|(address, _)| Kind::at(address).is_none_or(|kind| kind.is_in_feed));
            if !feed.commits.is_empty() {
                return Ok(feed);
            }
            after = Some(feed.position);
            if feed.caught_up {
                tokio::select! {
                    biased;
                    () = sleep_until(deadline) => return Ok(feed),
                    () = self.stopping() => return Ok(feed),
                    () = committed => sleep(GATHERING).await,
                }
            }
        }
    }

    async fn read_feed(&self, tenant: &Tenant, after: Option<i64>, size: PageSize) -> Result<Feed> {
        let Some(after) = after else { return Ok(self.store.feed(&tenant.id, None, size).await?) };
        let mut quiet = tenant.followers.quiet.lock().await;
        let (first, last) = if quiet.contains(&after) { quiet.clone().into_inner() } else { (after, after) };
        let feed = self.store.feed(&tenant.id, Some(last), size).await?;
        if feed.commits.is_empty() {
            *quiet = first..=feed.position;
        }
        Ok(feed)
    }
}

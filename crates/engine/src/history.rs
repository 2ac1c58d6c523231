//! Reading one stream's events back.

use casehive_core::Time;
use casehive_core::case::{self, Case};
use casehive_expr::Object;
use casehive_store::{Commit, Key, PAGE_BYTES_MAX};
use serde::de::DeserializeOwned;

use crate::runner::Kind;
use crate::{Reader, Result};

/// An event with its place in its stream.
pub struct Recorded<E> {
    pub seq: u64,
    /// Its place in its commit, from 0.
    pub offset: i64,
    pub at: Time,
    pub event: E,
}

impl<E> Recorded<E> {
    /// The events of the commit that ends at `version`.
    pub(crate) fn all(version: u64, at: i64, events: Vec<E>) -> impl Iterator<Item = Self> {
        let (first, at) = ((version + 1).saturating_sub(events.len() as u64), Time::from_millis(at));
        (first..).zip(0..).zip(events).map(move |((seq, offset), event)| Self { seq, offset, at, event })
    }
}

impl Reader<'_> {
    pub async fn events<E: DeserializeOwned + Send + 'static>(
        &mut self,
        stream: &str,
        commit: Commit,
    ) -> Result<impl Iterator<Item = Recorded<E>> + use<E>> {
        let all = Recorded::<Option<E>>::all(commit.version, commit.at, self.read(stream, commit.events).await?);
        // Pruning leaves a null in the place of an event.
        Ok(all.filter_map(|Recorded { seq, offset, at, event }| Some(Recorded { seq, offset, at, event: event? })))
    }

    /// Some of a stream's events after `seq`: none only if there are none. `size` gives what an event adds to the page.
    async fn history<E: DeserializeOwned + Send + 'static>(
        mut self,
        key: &Key,
        seq: u64,
        limit: usize,
        size: fn(&E) -> usize,
    ) -> Result<Vec<Recorded<E>>> {
        let (mut events, mut bytes) = (Vec::new(), 0);
        // What is left of the first commit may have been erased.
        let commits = limit + usize::from(Kind::at(&key.stream).is_some_and(|kind| kind.is_erasable));
        for commit in self.engine.store.commits(key, seq, commits).await? {
            for recorded in self.events(&key.stream, commit).await?.filter(|recorded| recorded.seq > seq) {
                bytes += size(&events.push_mut(recorded).event);
                if events.len() == limit || bytes >= PAGE_BYTES_MAX {
                    return Ok(events);
                }
            }
            if self.bytes() >= PAGE_BYTES_MAX {
                break;
            }
        }
        Ok(events)
    }

    /// Some of a case's events after `seq`: none only if there are none.
    pub async fn case_history(self, id: &str, seq: u64, limit: usize) -> Result<Vec<Recorded<case::Event>>> {
        let key = self.tenant.key::<Case>(id);
        self.typed_history(&key, seq, limit).await
    }

    pub async fn typed_history<E: DeserializeOwned + Send + 'static>(
        self,
        key: &Key,
        seq: u64,
        limit: usize,
    ) -> Result<Vec<Recorded<E>>> {
        self.history(key, seq, limit, |_| 0).await
    }

    /// The same as JSON, in a page that is not too large to write out.
    pub async fn raw_history(self, key: &Key, seq: u64, limit: usize) -> Result<Vec<Recorded<Object>>> {
        self.history(key, seq, limit, Object::size).await
    }
}

//! What a store that several nodes share does besides: it knows which are alive, and tells each what the others wrote.

use std::time::Duration;

use async_trait::async_trait;

use crate::{Key, Result};

/// A node that has not renewed for this long, by the database's clock, is evicted by the next that does.
pub const LEASE: Duration = Duration::from_secs(8);

/// PostgreSQL's limit on a notification.
pub const BROADCAST_BYTES_MAX: usize = 7999;

#[async_trait]
pub trait Cluster: Send + Sync {
    /// Joins, or keeps this node's lease. After an eviction it joins anew, under a higher id; nothing that was decided
    /// under the old one is written. Gives the id.
    async fn renew(&self, serving: bool, offers: Vec<String>) -> Result<i64>;

    /// Gives up the lease, so that the others need not wait for it to lapse.
    async fn leave(&self) -> Result<()>;

    /// With no position, says only where the commits now end, and who the nodes are.
    async fn changes(&self, after: Option<i64>) -> Result<Changes>;

    /// Returns when there may be changes. It is only a hint, and can be missed.
    async fn news(&self);

    /// Tells every node, this one too, of things that are not stored. They come in order, or not at all. Each has at most
    /// [`BROADCAST_BYTES_MAX`] bytes, and no NUL.
    async fn broadcast(&self, messages: Vec<String>) -> Result<()>;

    /// Waits for the next of those.
    async fn hear(&self) -> String;
}

pub struct Changes {
    /// The streams that other nodes have added events to.
    pub streams: Vec<Key>,
    pub position: i64,
    pub nodes: Nodes,
}

/// The default is that of a node which is alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nodes {
    pub own: i64,
    /// The highest id that had been given out. One above it is a node that has joined since.
    pub latest: i64,
    /// By id, this node included.
    pub alive: Vec<Peer>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: i64,
    pub serving: bool,
    /// What it says that it can do and others cannot.
    pub offers: Vec<String>,
}

impl Nodes {
    pub fn is_dead(&self, id: i64) -> bool {
        id != self.own && id <= self.latest && self.alive.iter().all(|peer| peer.id != id)
    }

    /// True on the node that should run this job. While nodes disagree on who is alive, it can be true on two.
    pub fn is_assigned(&self, job: &str) -> bool {
        let servers: Vec<_> = self.alive.iter().filter(|peer| peer.serving).collect();
        servers.is_empty() || servers[crc32fast::hash(job.as_bytes()) as usize % servers.len()].id == self.own
    }
}

//! What PostgreSQL adds to a store: the nodes' leases, and who wrote what. It follows `renew` and `append` in that
//! store's migration.

use std::collections::{BTreeMap, BTreeSet};

use casehive_store::{Append, Changes, Key, LEASE, Nodes, Peer};
use tokio::time::Instant;

#[derive(Default)]
pub(super) struct Leases {
    /// Each with when it lapses.
    alive: BTreeMap<i64, (Peer, Instant)>,
    latest: i64,
    /// The node and the stream of each commit that has events.
    commits: Vec<(i64, Key)>,
    workers: BTreeMap<Key, Vec<i64>>,
}

impl Leases {
    pub fn is_alive(&self, node: i64) -> bool {
        self.alive.contains_key(&node)
    }

    /// Gives the node's id, which is new if it has been evicted.
    pub fn renew(&mut self, mut peer: Peer) -> i64 {
        let now = Instant::now();
        if self.is_alive(peer.id) && self.alive.values().all(|(_, lapses)| *lapses < now + LEASE / 2) {
            for (_, lapses) in self.alive.values_mut() {
                *lapses = now + LEASE;
            }
        }
        self.alive.retain(|id, (_, lapses)| *id == peer.id || *lapses >= now);
        if !self.is_alive(peer.id) {
            self.latest += 1;
            peer.id = self.latest;
        }
        let id = peer.id;
        self.alive.insert(id, (peer, now + LEASE));
        id
    }

    pub fn leave(&mut self, node: i64) {
        self.alive.remove(&node);
    }

    pub fn record(&mut self, append: &Append) {
        if append.events.is_some() {
            self.commits.push((append.node, append.key.clone()));
            self.workers.insert(append.key.clone(), append.workers.clone());
        }
    }

    /// Whether all of a stream's work is in the hands of other nodes that are alive.
    pub fn is_with_others(&self, key: &Key, own: i64) -> bool {
        let workers = self.workers.get(key).map_or(&[][..], Vec::as_slice);
        !workers.is_empty() && workers.iter().all(|node| *node != own && self.is_alive(*node))
    }

    pub fn changes(&self, own: i64, after: Option<i64>) -> Changes {
        let since = &self.commits[after.map_or(self.commits.len(), |position| position as usize)..];
        let streams: BTreeSet<_> = since.iter().filter(|(node, _)| *node != own).map(|(_, key)| key.clone()).collect();
        let alive = self.alive.values().map(|(peer, _)| peer.clone()).collect();
        Changes {
            streams: streams.into_iter().collect(),
            position: self.commits.len() as i64,
            nodes: Nodes { own, latest: self.latest, alive },
        }
    }
}

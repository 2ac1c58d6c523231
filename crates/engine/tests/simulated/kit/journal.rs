//! All that has happened in a run, seen from outside the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use casehive_core::case::{Case, Event};
use casehive_core::{CaseId, Stream, Time};
use casehive_expr::blobs::{BlobCache, Unpacker};
use casehive_expr::meter::steps_taken;
use casehive_store::Append;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::SECRET;

pub type Shared = Arc<Mutex<Journal>>;

pub struct Journal {
    pub chance: Rng,
    pub began: Instant,
    pub log: Vec<String>,
    /// What must never happen, and did.
    pub violations: Vec<String>,
    /// How often each kind of thing has happened.
    pub counts: BTreeMap<&'static str, u64>,
    pub cases: BTreeMap<CaseId, History>,
    /// Each event of a case, by its place in that case, in the order of commits.
    pub order: Vec<(CaseId, usize)>,
    /// The keys of the tasks whose results are on disk. A scripted agent gives its task's key in its output.
    pub results: BTreeSet<String>,
    /// How much all the commits have written.
    pub bytes: usize,
    /// The steps that keeping this journal has taken.
    pub own_steps: u64,
    /// By digest.
    blobs: BTreeMap<String, String>,
    cache: BlobCache,
}

/// A case as its committed events make it.
#[derive(Default)]
pub struct History {
    pub tenant: String,
    pub case: Case,
    pub events: Vec<(Time, Event)>,
    /// How many events each has.
    pub commits: Vec<u64>,
}

impl Journal {
    pub fn new(seed: u64) -> Shared {
        Arc::new(Mutex::new(Self {
            chance: Rng::with_seed(seed),
            began: Instant::now(),
            log: Vec::new(),
            violations: Vec::new(),
            counts: BTreeMap::new(),
            cases: BTreeMap::new(),
            order: Vec::new(),
            results: BTreeSet::new(),
            bytes: 0,
            own_steps: 0,
            blobs: BTreeMap::new(),
            cache: BlobCache::default(),
        }))
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn note(&mut self, what: &'static str, detail: impl Display) {
        self.count(what);
        self.log.push(format!("{:>6} {what}: {detail}", self.began.elapsed().as_millis()));
    }

    pub fn violation(&mut self, what: impl Display) {
        self.note("VIOLATION", &what);
        self.violations.push(what.to_string());
    }

    fn unpack(&self, events: &str) -> Vec<Event> {
        let mut unpacker = Unpacker::new(&self.cache);
        let mut wanted = unpacker.wants(events);
        while let Some(digest) = wanted.pop() {
            wanted.extend(unpacker.give(digest, self.blobs[&digest.to_string()].clone()));
        }
        unpacker.read(events).unwrap()
    }

    /// Takes in a commit that is now on disk.
    pub fn record(&mut self, append: &Append) {
        self.bytes += append.bytes();
        self.blobs.extend(append.blobs.iter().map(|blob| (blob.digest.clone(), blob.body.clone())));
        let events = append.events.as_ref().map_or("[]", |(_, events)| events);
        self.note("commit", format_args!("node {} {}/{} {events}", append.node, append.key.tenant, append.key.stream));
        let messages = append.send.iter().map(|(_, body)| &**body);
        let rows = append.put_rows.iter().map(|row| &*row.body);
        if [events]
            .into_iter()
            .chain(append.snapshot.as_deref())
            .chain(messages)
            .chain(rows)
            .chain(append.blobs.iter().map(|blob| &*blob.body))
            .any(|it| it.contains(SECRET))
        {
            self.violation(format_args!("a secret was stored in {}", append.key.stream));
        }

        let Some(id) = append.key.stream.strip_prefix(&Case::address("")) else { return };
        let (at, steps) = (Time::from_millis(append.at), steps_taken());
        for event in self.unpack(events) {
            if let Event::TaskCompleted { output, .. } = &event
                && let Some(key) = output["key"].as_str()
                && !self.results.insert(key.to_owned())
            {
                self.violation(format_args!("the task {key} has two results"));
            }
            let history = self.cases.entry(id.into()).or_default();
            history.tenant.clone_from(&append.key.tenant);
            history.case.apply(&event, at);
            self.order.push((id.into(), history.events.len()));
            history.events.push((at, event));
        }
        let count = append.events.as_ref().map_or(0, |(count, _)| *count);
        self.cases.entry(id.into()).and_modify(|history| history.commits.push(count));
        self.own_steps += steps_taken() - steps;
    }
}

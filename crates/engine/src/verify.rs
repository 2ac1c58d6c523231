//! Holds everything that the store derives against a replay of its events.

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_core::TenantId;
use casehive_expr::Json;
use casehive_expr::blobs::{BlobCache, Packer};
use casehive_store::{Error as StoreError, Listed, Loaded, PageSize, Query};

use crate::reader::parse;
use crate::runner::{Machine, Place};
use crate::{Engine, Error, Reader, Result, damaged};

const PAGE: usize = 1000;
/// All the values that these refer to are in memory at once.
const COMMITS_A_FOLD: usize = 16;
const FAULTS_MAX: usize = 100;

#[derive(Debug, Default)]
pub struct Verification {
    pub streams: u64,
    pub events: u64,
    pub faults: Vec<String>,
}

impl Engine {
    /// Safe beside a running server: each stream is checked as of one moment.
    pub async fn verify(self: &Arc<Self>) -> Result<Verification> {
        let mut verification = Verification::default();
        let outcome = self.verify_all(&mut verification).await;
        verification.note("the store", outcome)?;
        Ok(verification)
    }

    async fn verify_all(self: &Arc<Self>, verification: &mut Verification) -> Result<()> {
        verification.faults = self.store.check().await?;
        for id in self.store.tenants().await? {
            let Some(tenant) = verification.note(&id, self.tenant(&TenantId::stored(&id)).await)? else { continue };
            let mut from = String::new();
            loop {
                let streams = self.store.streams(&id, from.clone()..char::MAX.into(), PAGE).await?;
                for address in &streams {
                    let outcome = match self.place_at(&tenant, address.clone()) {
                        Some(place) => place.verify().await,
                        None => Err(damaged("a stream", "its kind is unknown")),
                    };
                    verification.streams += 1;
                    verification.events += verification.note(&format!("{id}/{address}"), outcome)?.unwrap_or(0);
                }
                let Some(last) = streams.last().filter(|_| verification.faults.len() < FAULTS_MAX) else { break };
                from = format!("{last}\0");
            }
        }
        Ok(())
    }
}

impl Place {
    /// Gives the number of its events.
    async fn verify(self: &Arc<Self>) -> Result<u64> {
        let store = &self.engine.store;
        let fault = |what: &str| Err(StoreError::Damaged(what.into()).into());
        // A cache of its own, so that every blob is read from the store.
        let cache = BlobCache::default();
        let loaded = Loaded { messages: Vec::new(), ..store.load(&self.key, 0).await? };
        let mut machine = (self.kind.machine)();
        let loaded = self.fold(&mut machine, loaded, 0, &mut self.reader(&cache)).await?;
        if loaded.snapshot.is_some() && !self.has_erased_events(loaded.version).await? {
            let (whole, cache) = (self.replay_whole(loaded.version, &cache).await?, cache.clone());
            let compare = move || {
                let [own, replayed] = [&machine, &whole].map(|it| it.snapshot(&mut Packer::new(&cache)));
                (
                    parse::<Json>(&own, None, "a state").and_then(|own| Ok(own == parse(&replayed, None, "a state")?)),
                    machine,
                )
            };
            let is_same;
            (is_same, machine) = self.engine.aside(&self.tenant, compare).await?;
            if !is_same? {
                return fault("its snapshot differs from its events");
            }
        }
        if machine.due() != loaded.wake_at {
            return fault("it would not be woken when it is due");
        }

        machine.gather_world(self, false).await?;
        let (rows, entries) = self.engine.compute(&self.tenant, move || (machine.rows(), machine.entries())).await?;
        let rows =
            rows.into_iter().map(|row| (row.list.to_owned(), row.key, row.status.into_owned(), comparable(&row.name)));
        let derived =
            rows.chain(entries.into_iter().map(|(list, key)| (list.to_owned(), key, String::new(), String::new())));
        let has_moved_on = async || Ok::<_, Error>(!store.commits(&self.key, loaded.version, 1).await?.is_empty());
        if derived.collect::<BTreeSet<_>>() != self.stored_rows().await? && !has_moved_on().await? {
            return fault("its rows differ from its events");
        }
        Ok(loaded.version)
    }

    fn reader(&self, cache: &BlobCache) -> Reader<'_> {
        self.engine.reader(&self.tenant).with_cache(cache)
    }

    /// If so, the snapshot is all that there is to go by.
    async fn has_erased_events(&self, version: u64) -> Result<bool> {
        let (mut count, mut seq) = (0, 0);
        while self.kind.is_erasable && seq < version {
            let page = self.engine.reader(&self.tenant).raw_history(&self.key, seq, PAGE).await?;
            count += page.iter().filter(|event| event.seq <= version).count() as u64;
            seq = page.last().map_or(version, |last| last.seq);
        }
        Ok(self.kind.is_erasable && count < version)
    }

    /// The state at a version, from the events alone.
    async fn replay_whole(&self, version: u64, cache: &BlobCache) -> Result<Box<dyn Machine>> {
        let mut machine = (self.kind.machine)();
        let mut known = 0;
        while known < version {
            let mut commits = self.engine.store.commits(&self.key, known, COMMITS_A_FOLD).await?;
            commits.retain(|commit| commit.version <= version);
            let page =
                Loaded { version: commits.last().map_or(version, |last| last.version), commits, ..Loaded::default() };
            known = self.fold(&mut machine, page, known, &mut self.reader(cache)).await?.version;
        }
        Ok(machine)
    }

    /// Each as its list, key, status and name. A body may name agents as they were when it was written.
    async fn stored_rows(&self) -> Result<BTreeSet<(String, String, String, String)>> {
        let mut rows = BTreeSet::new();
        for list in self.kind.lists {
            let stream = Some(self.key.stream.clone());
            let mut query = Query { list, stream, limit: PAGE, ..Query::default() };
            loop {
                let page = self.engine.store.rows(&self.tenant.id, query.clone()).await?;
                let is_full = PageSize::of(PAGE).is_reached_by(page.iter().map(|listed| listed.row.body.len()));
                query.after = page.last().map(|last| last.cursor.clone());
                rows.extend(
                    page.into_iter().map(|Listed { row, .. }| (row.list, row.key, row.status, comparable(&row.name))),
                );
                if !is_full {
                    break;
                }
            }
        }
        Ok(rows)
    }
}

/// A name as either store gives it back. PostgreSQL cannot hold a NUL, and keeps this in its place.
fn comparable(name: &str) -> String {
    name.replace('\0', "\u{1}")
}

impl Verification {
    /// Damage is a finding; any other error means that the check could not be made.
    fn note<T>(&mut self, subject: &str, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Store(StoreError::Damaged(fault))) => {
                self.faults.push(format!("{subject}: {fault}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

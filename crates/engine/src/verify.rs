//! Holds everything that the store derives against a replay of its events.

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_core::TenantId;
use casehive_expr::Json;
use casehive_store::{Error as StoreError, Listed, Loaded, PageSize, Query};

use crate::runner::Place;
use crate::{Engine, Error, Result, damaged};

const PAGE: usize = 1000;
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
        let loaded = store.load(&self.key, 0).await?;
        let mut machine = (self.kind.machine)();
        machine.restore(&loaded)?;
        if loaded.snapshot.is_some() && read(&machine.snapshot())? != self.replay_whole(loaded.version).await? {
            return fault("its snapshot differs from its events");
        }
        if machine.due() != loaded.wake_at {
            return fault("it would not be woken when it is due");
        }

        machine.gather_world(self, None).await?;
        let derived =
            machine.rows().into_iter().map(|row| (row.list.to_owned(), row.key, row.status.to_owned(), row.name));
        let has_moved_on = async || Ok::<_, Error>(!store.commits(&self.key, loaded.version, 1).await?.is_empty());
        if derived.collect::<BTreeSet<_>>() != self.stored_rows().await? && !has_moved_on().await? {
            return fault("its rows differ from its events");
        }
        Ok(loaded.version)
    }

    /// The state at a version, from the events alone.
    async fn replay_whole(&self, version: u64) -> Result<Json> {
        let mut whole = Loaded { version, ..Loaded::default() };
        let mut read_to = 0;
        while read_to < version {
            let page = self.engine.store.commits(&self.key, read_to, PAGE).await?;
            let Some(last) = page.last() else { break };
            read_to = last.version;
            whole.commits.extend(page.into_iter().filter(|commit| commit.version <= version));
        }
        let mut machine = (self.kind.machine)();
        machine.restore(&whole)?;
        read(&machine.snapshot())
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
                rows.extend(page.into_iter().map(|Listed { row, .. }| (row.list, row.key, row.status, row.name)));
                if !is_full {
                    break;
                }
            }
        }
        Ok(rows)
    }
}

fn read(state: &str) -> Result<Json> {
    casehive_expr::from_trusted_slice(state.as_bytes()).map_err(|error| damaged("a state", error))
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

//! Holds everything that the store derives against a replay of its events.

use std::sync::Arc;

use casehive_core::TenantId;
use casehive_expr::Json;
use casehive_store::{Error as StoreError, Loaded, Query};

use crate::kinds::by_kind;
use crate::runner::{Driven, due, replay};
use crate::{Engine, Error, Result, Tenant, damaged};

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
            let tenant = self.tenant(&TenantId::stored(&id)).await?;
            let mut from = String::new();
            loop {
                let streams = self.store.streams(&id, from.clone()..char::MAX.into(), PAGE).await?;
                for address in &streams {
                    let unknown = || Err(damaged("a stream", "its kind is unknown"));
                    let outcome = by_kind!(address, |S, id| self.verify_stream::<S>(&tenant, id).await, unknown());
                    verification.streams += 1;
                    verification.events += verification.note(&format!("{id}/{address}"), outcome)?.unwrap_or(0);
                }
                let Some(last) = streams.last().filter(|_| verification.faults.len() < FAULTS_MAX) else { break };
                from = format!("{last}\0");
            }
        }
        Ok(())
    }

    /// Gives the number of its events.
    async fn verify_stream<S: Driven>(self: &Arc<Self>, tenant: &Arc<Tenant>, id: &str) -> Result<u64> {
        let key = tenant.key::<S>(id);
        let loaded = self.store.load(&key).await?;
        let state: S = replay(&loaded)?;
        if loaded.snapshot.is_some() {
            let mut whole = Loaded { version: loaded.version, ..Loaded::default() };
            while let Some(version) =
                Some(whole.commits.last().map_or(0, |last| last.version)).filter(|it| *it < loaded.version)
            {
                let page = self.store.commits(&key, version, PAGE).await?;
                if page.is_empty() {
                    break;
                }
                whole.commits.extend(page.into_iter().filter(|commit| commit.version <= loaded.version));
            }
            if Json::of(&replay::<S>(&whole)?) != Json::of(&state) {
                return Err(StoreError::Damaged("its snapshot differs from its events".into()).into());
            }
        }
        if due(&state) != loaded.wake_at {
            return Err(StoreError::Damaged("it would not be woken when it is due".into()).into());
        }

        let derived = state.rows(&state.world(&self.place(tenant, id), &[]).await?);
        let mut derived: Vec<_> =
            derived.into_iter().map(|row| (row.list.to_owned(), row.key, row.status.to_owned(), row.name)).collect();
        let mut stored = Vec::new();
        for list in S::LISTS {
            let query = Query { list, stream: Some(key.stream.clone()), limit: usize::MAX >> 1, ..Query::default() };
            stored.extend(
                self.store
                    .rows(&tenant.id, query)
                    .await?
                    .into_iter()
                    .map(|it| (it.row.list, it.row.key, it.row.status, it.row.name)),
            );
        }
        derived.sort();
        stored.sort();
        if derived != stored && self.store.commits(&key, loaded.version, 1).await?.is_empty() {
            return Err(StoreError::Damaged("its rows differ from its events".into()).into());
        }
        Ok(loaded.version)
    }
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

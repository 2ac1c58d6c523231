//! Looking after the store.

use std::path::PathBuf;

use casehive_spec::Interval;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Problem, Result, Route, Session};

/// Checks the whole store, of every tenant: its pages, its checksums, and all that it derives against a replay.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct VerifyStore {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verified {
    pub ok: bool,
    pub streams: u64,
    pub events: u64,
    pub faults: Vec<String>,
}

impl Operation for VerifyStore {
    type Output = Verified;
    const ROUTE: Route = Route::new("verifyStore", Method::Post, "/store/verify", Need::Operator);

    async fn perform(self, session: &Session) -> Result<Verified> {
        let verification = session.engine.verify().await?;
        Ok(Verified {
            ok: verification.faults.is_empty(),
            streams: verification.streams,
            events: verification.events,
            faults: verification.faults,
        })
    }
}

/// Copies the whole store, as of one moment, to a new file on the server's machine. Work goes on meanwhile.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackupStore {
    /// An absolute path that does not exist, in a folder that does.
    pub path: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BackedUp {
    pub path: String,
    pub bytes: u64,
}

impl Operation for BackupStore {
    type Output = BackedUp;
    const ROUTE: Route = Route::new("backupStore", Method::Post, "/store/backup", Need::Operator).answering(201);

    async fn perform(self, session: &Session) -> Result<BackedUp> {
        let path = PathBuf::from(&self.path);
        if !path.is_absolute() {
            return Err(Problem::invalid("`path` must be the absolute path of a file"));
        }
        if path.exists() {
            return Err(Problem::new(409, format_args!("{} exists, and a backup never replaces a file", self.path)));
        }
        let bytes = session.engine.store.backup(path).await.map_err(|error| match error {
            casehive_store::Error::Unavailable(cause) => {
                Problem::invalid(format_args!("cannot write {}: {cause}", self.path))
            }
            casehive_store::Error::Full => {
                Problem::invalid(format_args!("cannot write {}: its disk is full", self.path))
            }
            other => other.into(),
        })?;
        Ok(BackedUp { path: self.path, bytes })
    }
}

/// Deletes what ended long enough ago in this tenant: cases with their sub-cases, messages and idempotency keys, the
/// receipts of CloudEvents, dissolved groups, improvements that were not kept, and cost caps that limit nothing. A case
/// stays while any case below it is open or ended later, and a sub-case that was awaited goes only with its parent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PruneStore {
    pub older_than: Interval,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pruned {
    pub cases: usize,
    #[serde(default)]
    pub messages: usize,
    #[serde(default)]
    pub groups: usize,
    #[serde(default)]
    pub improvements: usize,
    #[serde(default)]
    pub cost_caps: usize,
    pub dry_run: bool,
}

impl Operation for PruneStore {
    type Output = Pruned;
    const ROUTE: Route = Route::new("pruneStore", Method::Post, "/store/prune", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<Pruned> {
        let casehive_engine::Pruned { cases, messages, groups, improvements, cost_caps } =
            session.engine.prune(&session.tenant, self.older_than.0, self.dry_run).await?;
        Ok(Pruned { cases, messages, groups, improvements, cost_caps, dry_run: self.dry_run })
    }
}

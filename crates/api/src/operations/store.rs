//! Looking after the store.

use std::path::PathBuf;

use casehive_core::case::{Case, CaseSummary, Status};
use casehive_core::lists;
use casehive_core::receipt::Receipt;
use casehive_core::{Stream, Time};
use casehive_spec::Interval;
use casehive_store::Query;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::body;
use crate::{Method, Need, Operation, Problem, Result, Route, Session};

/// How many cases are pruned in one commit, between which others get their turn.
const PAGE: usize = 200;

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

/// Deletes this tenant's cases that ended long enough ago, each with its sub-cases, and forgets their idempotency keys
/// and the CloudEvents of that age. A family in which any case is open or ended later stays whole.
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
    pub dry_run: bool,
}

impl Operation for PruneStore {
    type Output = Pruned;
    const ROUTE: Route = Route::new("pruneStore", Method::Post, "/store/prune", Need::Operator);

    async fn perform(self, session: &Session) -> Result<Pruned> {
        let (store, tenant, began) = (&session.engine.store, &session.tenant.id, session.engine.now());
        let is_old = |time: Time| time + self.older_than.0 <= began;
        let ended = Status::ALL.into_iter().filter(|status| status.has_ended());
        let lists = ended.map(|status| (lists::CASES, Some(status.as_str().to_owned()))).chain([(Receipt::LIST, None)]);
        let mut cases = 0;
        for (list, status) in lists {
            let mut query = Query { list, status, limit: PAGE, ..Query::default() };
            loop {
                let (rows, mut doomed) = (store.rows(tenant, query.clone()).await?, Vec::new());
                for listed in &rows {
                    if list == Receipt::LIST {
                        doomed.extend(listed.row.body.parse().is_ok_and(is_old).then(|| listed.stream.clone()));
                    } else if let CaseSummary { id, parent_id: None, ended_at: Some(at), .. } = body(listed)?
                        && is_old(at)
                    {
                        let family = session.family_if_old(id.to_string(), is_old).await?;
                        cases += family.len();
                        doomed.extend(family);
                    }
                }
                if !self.dry_run && !doomed.is_empty() {
                    store.prune(tenant, doomed).await?;
                }
                let Some(last) = rows.last() else { break };
                query.after = Some(last.cursor.clone());
            }
        }
        Ok(Pruned { cases, dry_run: self.dry_run })
    }
}

impl Session {
    /// The streams of a case and its descendants; none unless all have ended long enough ago.
    async fn family_if_old(&self, root: String, is_old: impl Fn(Time) -> bool) -> Result<Vec<String>> {
        let (mut unread, mut family) = (vec![root], Vec::new());
        while let Some(id) = unread.pop() {
            let case = self.engine.read::<Case>(&self.tenant, &id).await?.state;
            if !case.ended_at().is_some_and(&is_old) {
                return Ok(Vec::new());
            }
            unread.extend(case.children.iter().map(ToString::to_string));
            family.push(Case::address(&id));
        }
        Ok(family)
    }
}

//! Taking a case on to a mended definition.

use casehive_core::case::{CaseView, Command, LastFirings, Renames, Rerun};
use casehive_engine::Request;
use casehive_spec::{Interval, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::{no_such_case, view, world};
use crate::{Method, Need, Operation, Problem, Result, Route, Session};

/// Starts a new case from a faulted or cancelled one's context and finished work. Work that was undone is done again.
/// Asking again gives the same new case.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryCase {
    pub id: String,
    /// The new names of bindings, goals and milestones, by their old ones.
    #[serde(default, skip_serializing_if = "Renames::is_empty")]
    pub renames: Renames,
    /// Holds the answer for up to this long, until the new case ends or waits for something outside.
    pub wait: Option<Interval>,
}

impl Operation for RetryCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("retryCase", Method::Post, "/cases/{id}/retry", Need::Write).answering(201);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        if !self.renames.is_empty() {
            session.permit(Need::Operator)?;
        }
        let faulted = session.read_case(&self.id).await?.state;
        session.must_have_free_key(&faulted).await?;
        let new = session
            .steer(Self::ROUTE, &self.id, Command::Retry(self.renames))
            .await?
            .summary
            .retried_as
            .ok_or_else(no_such_case)?;
        session.settle_key(&faulted).await?;
        view(&session.drive(&new, Request::look(), self.wait).await?)
    }
}

/// Moves an open case to the current revision, with its id, its inbox entries and its attempts in flight. One that
/// does not fit gets 409, and is left as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpgradeCase {
    pub id: String,
    /// If the current revision is another, the answer is 409.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The new names of bindings, goals and milestones, by their old ones.
    #[serde(default)]
    pub renames: Renames,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

impl Operation for UpgradeCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("upgradeCase", Method::Post, "/cases/{id}/upgrade", Need::Operator);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        session.must_be_at(self.revision)?;
        session.command(Self::ROUTE, &self.id, Command::Upgrade(self.renames), self.wait).await
    }
}

/// Starts a new case on the current revision, from just before a binding last fired in this one. Earlier work is kept,
/// and later work is done again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RerunCase {
    pub id: String,
    /// The binding.
    pub from: String,
    /// If the current revision is another, the answer is 409.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The same key from the same caller gives the same new case, with `kept` and `again` empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    /// The new names of bindings, goals and milestones, by their old ones.
    #[serde(default)]
    pub renames: Renames,
    /// Only say what would be kept.
    #[serde(default)]
    pub dry_run: bool,
    /// Holds the answer for up to this long, until the new case ends or waits for something outside.
    pub wait: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RerunView {
    /// The new case, unless this was a dry run.
    #[serde(flatten)]
    pub case: Option<CaseView>,
    /// The bindings whose work is kept. One that fired several times may be in both lists.
    pub kept: Vec<Name>,
    /// Those whose work is done again, if their conditions hold.
    pub again: Vec<Name>,
}

impl Operation for RerunCase {
    type Output = RerunView;
    const ROUTE: Route = Route::new("rerunCase", Method::Post, "/cases/{id}/rerun", Need::Operator).answering(201);

    async fn perform(self, session: &Session) -> Result<RerunView> {
        let (Session { engine, tenant, .. }, id) = (session, session.case_id(&self.id).await?);
        let seen = session.read_case(&id).await?;
        let new = session.id_for(&[&id, &self.from], self.idempotency_key.as_deref())?;
        if seen.state.rerun_as.as_ref() == Some(&new) {
            let case = Some(view(&session.drive(&new, Request::look(), self.wait).await?)?);
            return Ok(RerunView { case, kept: Vec::new(), again: Vec::new() });
        }
        session.must_be_at(self.revision)?;
        let firings = engine
            .replay_case(tenant, &id, LastFirings::default(), |firings, _, _, it| firings.note(&it.event, it.seq));
        let rewind = firings.await?.0.rewind(&self.from)?;
        let (rewind, case) =
            engine.replay_case(tenant, &id, rewind, |rewind, _, _, it| rewind.note(&it.event, it.seq, it.at)).await?;
        if case.system.is_some() || case.revision != seen.state.revision {
            return Err(Problem::new(409, "casehive runs this case for itself, or has just upgraded it"));
        }
        let (world, renames) = (world(&seen)?.clone(), self.renames);
        let Rerun { mut start, kept, again } =
            engine.aside(tenant, move || rewind.into_rerun(new, &world, &renames)).await??;
        if let Some(holder) = session.settle_key(&case).await? {
            return Err(Problem::new(409, format_args!("the open case {} has its key", holder.short())));
        }
        if self.dry_run {
            return Ok(RerunView { case: None, kept, again });
        }
        start.by = Some(session.caller().name);
        let new = start.id.clone();
        session.drive_audited(Self::ROUTE, &id, Command::Rerun(Box::new(start)), None).await?;
        session.settle_key(&case).await?;
        let seen = session.drive(&new, Request::look(), self.wait).await?;
        Ok(RerunView { case: Some(view(&seen)?), kept, again })
    }
}

//! Starting a case whose definition has a `key`.

use casehive_core::CaseId;
use casehive_core::case::{Case, CaseKey, KeyCommand, Start, Status};
use casehive_engine::{Request, Seen};
use casehive_spec::Interval;

use crate::{Problem, Result, Session};

/// How long a start waits for the case that has its key.
const PATIENCE: Interval = Interval::seconds(45);

impl Session {
    /// Gives the case that has the key: the one that `start` asks for, or one that was open.
    pub(crate) async fn take_key(
        &self,
        key: &str,
        start: Start,
        awaits_key: bool,
        wait: Option<Interval>,
    ) -> Result<Seen<Case>> {
        let id = CaseKey::id(&start.definition, key);
        let tell = |command| self.engine.send::<CaseKey>(&self.tenant, &id, Request::new(command));
        loop {
            let taken = tell(KeyCommand::Take(Box::new(start.clone()))).await?;
            let earlier = taken.state.reused_by(&start.id);
            let holder = earlier.unwrap_or(&taken.state.holder);
            if earlier.is_none() && *holder != start.id {
                let Some(status) = self.status_if_open(holder, awaits_key.then_some(PATIENCE)).await? else {
                    tell(KeyCommand::Release { case: holder.clone() }).await?;
                    continue;
                };
                if awaits_key {
                    let detail =
                        format!("the open case {} has the key `{key}`; try again once it has ended", holder.short());
                    return Err(Problem::new(if status == Status::Running { 429 } else { 409 }, detail));
                }
                if !start.fingerprint.is_empty() {
                    tell(KeyCommand::NoteReuse { start: start.id.clone(), case: holder.clone() }).await?;
                }
            }
            let seen = self.drive(holder, Request::look(), wait).await?;
            return Ok(Seen { changed: taken.changed && *holder == start.id, ..seen });
        }
    }

    /// Refuses the retry of a case whose key another has taken since.
    pub(crate) async fn must_have_free_key(&self, case: &Case) -> Result<()> {
        match self.settle_key(case).await?.filter(|holder| *holder != case.id && case.retried_as.is_none()) {
            Some(holder) => Err(Problem::new(409, format_args!("the open case {} has its key now", holder.short()))),
            None => Ok(()),
        }
    }

    /// Has a case's key read its messages. Gives the case that then has it.
    pub(crate) async fn settle_key(&self, case: &Case) -> Result<Option<CaseId>> {
        let Some(key) = &case.key else { return Ok(None) };
        self.holder_of(&CaseKey::id(&case.definition, key)).await
    }

    /// By the id of a key's stream.
    pub(crate) async fn holder_of(&self, id: &str) -> Result<Option<CaseId>> {
        let seen = self.engine.send::<CaseKey>(&self.tenant, id, Request::look()).await?;
        Ok(seen.state.is_held.then(|| seen.state.holder.clone()))
    }

    async fn status_if_open(&self, id: &CaseId, wait: Option<Interval>) -> Result<Option<Status>> {
        let case = self.drive(id, Request::look(), wait).await?.state;
        Ok(Some(case.status()).filter(|status| case.exists() && !status.has_ended()))
    }
}

//! Starting a case whose definition has a `key`.

use casehive_core::CaseId;
use casehive_core::case::{Case, CaseKey, KeyCommand, Start};
use casehive_engine::{Request, Seen};
use casehive_spec::Interval;

use crate::{Problem, Result, Session};

impl Session {
    /// Gives the case that has the key: the one that `start` asks for, or one that was open.
    pub(crate) async fn take_key(&self, key: &str, start: Start, wait: Option<Interval>) -> Result<Seen<Case>> {
        let id = CaseKey::id(&start.definition, key);
        let tell = |command| self.engine.send::<CaseKey>(&self.tenant, &id, Request::new(command));
        loop {
            let taken = tell(KeyCommand::Take(Box::new(start.clone()))).await?;
            let earlier = taken.state.reused_by(&start.id);
            let holder = earlier.unwrap_or(&taken.state.holder);
            if earlier.is_none() && *holder != start.id {
                if self.has_ended(holder).await? {
                    tell(KeyCommand::Release { case: holder.clone() }).await?;
                    continue;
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
        let seen =
            self.engine.send::<CaseKey>(&self.tenant, &CaseKey::id(&case.definition, key), Request::look()).await?;
        Ok(seen.state.is_held.then(|| seen.state.holder.clone()))
    }

    async fn has_ended(&self, id: &CaseId) -> Result<bool> {
        let case = self.engine.send::<Case>(&self.tenant, id, Request::look()).await?.state;
        Ok(!case.exists() || case.status().has_ended())
    }
}

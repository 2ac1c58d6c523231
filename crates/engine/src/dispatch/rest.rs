//! Giving a busy agent nothing for a while.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::rests::{Rest, Rests};
use casehive_spec::{Agent, Name, Outcome, Revision};
use tokio::time::Instant;

use super::Dispatcher;
use crate::runner::{Driven, Place};
use crate::{Engine, Request, Result, Tenant};

const REST_MIN: Duration = Duration::from_millis(50);
/// A shorter rest would be over before another node, or the next process, had heard of it.
const STORED_MIN: Duration = Duration::from_millis(200);

impl Engine {
    /// Returns once any rest that follows is on disk.
    pub(crate) async fn note_outcome(self: &Arc<Self>, tenant: &Arc<Tenant>, agent: &Agent, outcome: &Outcome) {
        let Outcome::Busy(busy) = outcome else {
            return tenant
                .dispatcher
                .scheduler
                .lock()
                .agents
                .get_mut(&agent.id)
                .into_iter()
                .for_each(|slots| slots.rests = 0);
        };
        let revision = tenant.current().revision.clone();
        let length = tenant.dispatcher.next_rest(agent, busy.retry_after, &revision);
        let agents = sharing_with(agent, &revision);
        for agent in &agents {
            tenant.dispatcher.rest(self, agent, length);
        }
        if length >= STORED_MIN {
            // The turn that takes the reply meets the same fault, and reports it.
            let rest = Request::new(Rest { agents, until: self.now() + length });
            Box::pin(self.send::<Rests>(tenant, Rests::ID, rest)).await.ok();
        }
    }
}

/// The agent, and those that share one of its quotas which has no `per`.
fn sharing_with(agent: &Agent, revision: &Revision) -> Vec<Name> {
    let shares =
        |other: &Agent| revision.project.quotas_of(agent).any(|it| it.per.is_none() && other.quotas.contains(&it.name));
    let others = revision.agents().filter(|other| other.id != agent.id && shares(other));
    others.chain([agent]).map(|agent| agent.id.clone()).collect()
}

impl Dispatcher {
    /// The rests grow, even if it keeps asking for none at all.
    fn next_rest(&self, agent: &Agent, asked: Option<Duration>, revision: &Revision) -> Duration {
        let routing = &revision.project.routing;
        let mut scheduler = self.scheduler.lock();
        let slots = scheduler.agents.entry(agent.id.clone()).or_default();
        slots.rests += u32::from(!slots.is_resting());
        let first = if asked.is_some() { REST_MIN } else { routing.rest.0.max(REST_MIN) };
        let grown =
            first.saturating_mul(1 << slots.rests.saturating_sub(1).min(30)).min(routing.max_backoff.0.max(first));
        grown.max(asked.unwrap_or_default()).min(routing.busy_limit.0)
    }

    fn rest(self: &Arc<Self>, engine: &Engine, agent: &Name, length: Duration) {
        let until = Instant::now() + length;
        let mut scheduler = self.scheduler.lock();
        let slots = scheduler.agents.entry(agent.clone()).or_default();
        // The node that stored a rest hears of it again, rounded to the millisecond.
        if slots.resting_until.is_some_and(|known| until <= known + Duration::from_millis(1)) {
            return;
        }
        slots.resting_until = Some(until);
        let dispatcher = self.clone();
        engine.spawn(async move {
            tokio::time::sleep_until(until).await;
            dispatcher.serve_all();
        });
    }
}

impl Tenant {
    pub(crate) fn keep_rests(&self, engine: &Engine, rests: &Rests) {
        let (now, longest) = (engine.now(), self.current().revision.project.routing.busy_limit.0);
        for (agent, until) in rests.until.iter().filter(|(_, until)| **until > now) {
            self.dispatcher.rest(engine, agent, until.since(now).min(longest));
        }
    }
}

impl Driven for Rests {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;
    const IS_ERASABLE: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Rest]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.keep_rests(&place.engine, self);
    }
}

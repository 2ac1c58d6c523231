//! What the shell does for a tenant's evolution.

mod facts;
mod research;

use std::sync::Arc;

use casehive_core::evolution::{BreakerState, Command, Event, Evolution, Improvement, Trial, TrialCommand, World};
use casehive_core::notifier::Notice;

use crate::runner::{Driven, Outlook, Place};
use crate::{Engine, Request, Result, Tenant, notices};

impl Engine {
    pub async fn evolve(self: &Arc<Self>, tenant: &Arc<Tenant>, command: Command) -> Result<Arc<Evolution>> {
        Ok(self.send::<Evolution>(tenant, Evolution::ID, Request::new(command)).await?.state)
    }

    /// What the log says of a target is looked up only once something has been proposed for it.
    pub async fn evolution_tick(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<Arc<Evolution>> {
        self.record_health(tenant).await?;
        let state = self.evolve(tenant, Command::Tick).await?;
        if state.all().any(Improvement::needs_draft) { self.evolve(tenant, Command::Review).await } else { Ok(state) }
    }
}

impl Tenant {
    /// Whether its latest results should open the breaker. A busy project has many cases between two ticks.
    pub(crate) fn has_new_outage(&self) -> bool {
        let (current, recent) = (self.current(), self.learning.lock().recent);
        current.evolution.breaker.state != BreakerState::Open
            && recent.iter().any(|it| it.is_surely_ill(&current.files.project))
    }

    pub(crate) fn keep_evolution(&self, evolution: Arc<Evolution>) {
        if evolution.version > self.current().evolution.version {
            self.change(|current| {
                current.evolution = std::cmp::max_by_key(evolution, current.evolution.clone(), |it| it.version)
            });
        }
    }
}

impl Driven for Evolution {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;
    const IS_ERASABLE: bool = true;

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Command]>) -> Result<World> {
        let current = place.tenant.current();
        let facts = match commands {
            None | Some([]) => None,
            Some(commands) => Some(Box::pin(facts::gather(place, self, commands)).await?),
        };
        Ok(World { files: current.files.clone(), number: current.number, facts })
    }

    fn notice(&self, event: &Event, place: &Place) -> Option<Notice> {
        notices::of_evolution(&place.tenant.current().evolution, self, event)
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.keep_evolution(self.clone());
    }
}

impl Driven for Trial {
    type Local = ();
    type Hint = ();

    async fn world(&self, _: &Arc<Place>, _: Option<&[&TrialCommand]>) -> Result<()> {
        Ok(())
    }

    fn outlook(&self, (): &()) -> Outlook {
        Outlook::Idle
    }
}

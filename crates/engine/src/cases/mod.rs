//! What the shell does for a case. `world` gathers what it decides under, and `assign` finds agents for its tasks in
//! the turn that makes them. Once that turn is on disk, `attempts` calls those agents and `recall` finds precedents.

mod assign;
mod attempts;
mod pacing;
mod rates;
mod recall;
mod replay;
mod world;

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_core::case::{Case, Command, Event, Status, World};
use casehive_core::lifecycle::Lifecycle;
use casehive_core::notifier::Notice;
use casehive_core::semaphore::Semaphore;
use casehive_core::{Stream, Time, Turn};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use assign::Handover;
use assign::Permits;
use attempts::Attempts;
pub(crate) use pacing::HeavyAgents;

use crate::runner::{Driven, Outlook, Place};
use crate::{Result, notices};

/// What a case has under way on this node.
#[derive(Default)]
pub struct InFlight {
    permits: Permits,
    attempts: Attempts,
    recall: Option<AbortOnDropHandle<()>>,
    has_acted: bool,
    skips_back_offs: bool,
}

impl Driven for Case {
    type Local = InFlight;
    type Hint = Handover;
    const MAY_BE_LETHAL: bool = true;

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Command]>) -> Result<Option<World>> {
        world::gather(self, place, commands).await
    }

    fn conclude(
        turn: &mut Turn<Self>,
        local: &mut InFlight,
        place: &Place,
        world: &Option<World>,
        hints: Vec<Handover>,
    ) {
        assign::assign(turn, &mut local.permits, place, world, hints);
        for dispatch in local.attempts.cut_off(turn, &local.permits.taken, world) {
            Self::decide(turn, Command::Interrupted { dispatch }, world).ok();
        }
        if let Some(world) = world {
            local.attempts.prepare(turn, world);
        }
    }

    fn notice(&self, event: &Event, place: &Place) -> Option<Notice> {
        notices::of_case(self, event).filter(|_| place.engine.options.stand_in.is_none())
    }

    fn is_progress(event: &Event) -> bool {
        !matches!(
            event,
            Event::TaskTakenOver { .. }
                | Event::TaskInterrupted { .. }
                | Event::TasksQueued { .. }
                | Event::WorkDeferred(_)
                | Event::CaughtUp
        )
    }

    fn begin_again(local: &mut InFlight) {
        local.permits.keep_for_next_turn();
    }

    fn roll_back(local: &mut InFlight) {
        local.permits.roll_back();
    }

    fn learn(&self, place: &Arc<Place>, world: &Option<World>, events: &[Event], at: Time) {
        let Some(world) = world else { return };
        place.learn_from(self, events, world, at);
        place.tenant.metrics.count_events(self, events);
        for event in events {
            log(event, place);
        }
        place.announce(events.iter().filter_map(|event| Lifecycle::of_case(event, &self.id)));
    }

    fn act(&self, local: &mut InFlight, place: &Arc<Place>, world: &Option<World>, version: u64) {
        let Some(world) = world else { return };
        let mut permits = std::mem::take(&mut local.permits);
        for permit in permits.taken.values_mut() {
            permit.note_committed();
        }
        local.attempts.follow(self, permits.taken, place, world, version);
        local.recall = self.recall_owed().map(|features| match local.recall.take() {
            Some(under_way) => under_way,
            None => recall::start(features, place, world),
        });
        drop(permits.held);
        local.skips_back_offs = place.engine.options.host.skips_back_offs();
        // With no server, nothing else would take up a semaphore that a crash has left with tasks waiting.
        if !std::mem::replace(&mut local.has_acted, true) && !place.engine.options.serving {
            for id in self.awaited_semaphores().collect::<BTreeSet<_>>() {
                place.engine.wake(&place.tenant, &Semaphore::address(&id));
            }
        }
        for pool in self.pools() {
            place.tenant.dispatcher.enqueue(pool, &self.id, &world.definition);
        }
    }

    fn outlook(&self, local: &InFlight) -> Outlook {
        if !local.attempts.is_empty() || local.recall.is_some() {
            return Outlook::Working;
        }
        match self.status() {
            status if status.has_ended() || !self.exists() => Outlook::Over,
            Status::Running if self.wake_at().is_some() && !local.skips_back_offs => Outlook::Pending,
            Status::Running if self.is_held() || self.pools().any(|pool| pool.available) => Outlook::Pending,
            _ => Outlook::Idle,
        }
    }
}

/// Says what happened and to whom, and leaves out the case's data.
fn log(event: &Event, place: &Place) {
    let tenant = &*place.tenant.id;
    let case = place.id();
    if let Event::CaseFaulted(ending) = event {
        tracing::warn!(tenant, case, reason = ending.reason, "CASE_FAULTED");
    } else if let Event::CaseSuspended { reason: Some(reason) } = event {
        tracing::error!(tenant, case, reason, "CASE_SUSPENDED");
    } else if tracing::enabled!(tracing::Level::DEBUG) {
        let event = casehive_expr::Json::of(event);
        let binding = event["binding"].as_str();
        tracing::debug!(tenant, case, binding, agent = event["agent"].as_str(), "{}", event["type"].to_text());
    }
}

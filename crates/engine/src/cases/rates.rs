//! Starts the cooling of an attempt's places under rates, without waiting for a long call to end.

use std::time::Duration;

use casehive_core::case::{Work, World};
use casehive_core::semaphore::{Command, Semaphore};

use crate::runner::{Input, Place};

/// A request is taken to have arrived after this part of a span, which is the most of a rate that goes unused.
const ARRIVAL_SHARE: u32 = 16;
const ARRIVAL_MAX: Duration = Duration::from_secs(2);

/// Runs beside the call. If the call ends first, or this is lost, the case gives the tickets back itself.
pub(super) async fn report_arrival<T>(work: &Work, place: &Place, world: &World) -> T {
    let spans =
        work.rates.iter().filter_map(|(_, limit)| Some(world.current.project.quota(&limit.quota)?.rate?.span.0));
    tokio::time::sleep((spans.min().unwrap_or_default() / ARRIVAL_SHARE).min(ARRIVAL_MAX)).await;
    for (number, limit) in &work.rates {
        let command = Command::Return { ticket: (place.id().into(), *number), used: Some(place.engine.now()) };
        place.engine.place::<Semaphore>(&place.tenant, &limit.id()).post([Input::tell::<Semaphore>(command)]);
    }
    std::future::pending().await
}

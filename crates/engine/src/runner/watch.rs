//! The last defence, against a case that kills the process which decides it.
//!
//! A turn that is long, or that takes up what a crash may have left, is noted in the store before it is decided. A note
//! whose process is gone counts as a death. A stream that has one is decided while no other such stream is, so those
//! that only stood by at a death are not blamed for the next.

use std::time::Duration;

use casehive_core::case::DEATHS_MAX;
use casehive_store::{Decider, LEASE};
use tokio::sync::MutexGuard;
use tokio::time::{Instant, timeout};

use super::Place;
use crate::Result;

/// Another node's note may be that of one which has died, and is not yet known to have. So long is it waited for.
const PEER_WAIT: Duration = LEASE.saturating_mul(2);
const PEER_LOOK: Duration = Duration::from_millis(250);

pub(super) struct Watch<'a> {
    place: &'a Place,
    process: i64,
    deaths: usize,
    _alone: Option<MutexGuard<'a, ()>>,
}

impl<'a> Watch<'a> {
    pub async fn begin(place: &'a Place) -> Result<Self> {
        let (engine, began) = (&place.engine, Instant::now());
        let process = if engine.is_shared() { engine.nodes().own } else { engine.started_at.millis() };
        let deaths = loop {
            let mut others = engine.store.deciders(&place.key).await?;
            others.retain(|other| *other != process);
            let deaths = others.iter().filter(|other| !engine.is_shared() || engine.nodes().is_dead(**other)).count();
            if deaths == others.len()
                || began.elapsed() >= PEER_WAIT
                || timeout(PEER_LOOK, engine.stopping()).await.is_ok()
            {
                break deaths;
            }
        };
        let _alone = if deaths > 0 { Some(engine.suspects.lock().await) } else { None };
        engine.store.note_decider(&place.key, Decider::Began(process)).await?;
        Ok(Self { place, process, deaths, _alone })
    }

    pub fn is_lethal(&self) -> bool {
        self.deaths >= DEATHS_MAX
    }

    pub async fn end(self, has_progressed: bool) -> Result<()> {
        let note = if has_progressed { Decider::Progressed } else { Decider::Survived(self.process) };
        Ok(self.place.engine.store.note_decider(&self.place.key, note).await?)
    }
}

//! Saving what a node learns, and reading what others have.
//!
//! It is saved a moment after it changes, so a busy agent's evidence is written a few times a second and not once for each
//! attempt.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use casehive_core::case::{Case, Event, World};
use casehive_core::learning::Unsaved;
use casehive_core::{Principal, Time};
use casehive_store::Checkpoint;

use crate::runner::Place;
use crate::{Engine, Result, Tenant};

/// A crash loses what was learnt in this last stretch of time, and nothing else.
const SAVE_AFTER: Duration = Duration::from_millis(250);
/// What other nodes keep getting ahead of waits for the next save.
const TRIES_MAX: usize = 5;

#[derive(Default)]
pub(crate) struct Saver {
    /// Whether a task is about to save. It changes only under the lock of what is learnt.
    is_due: AtomicBool,
    /// A checkpoint that was read while it was being saved would have this node's changes made to it twice.
    exchange: tokio::sync::Mutex<()>,
}

impl Place {
    /// Teaches the tenant's evidence and spending what a case has committed.
    pub(crate) fn learn_from(&self, case: &Case, events: &[Event], world: &World, at: Time) {
        for (_, tried) in events.iter().filter_map(Event::attempt).filter(|(_, tried)| tried.usage.cost > 0.0) {
            self.tenant.spend(case.cost_cap.as_ref(), tried.usage.cost, at);
        }
        let mut learning = self.tenant.learning.lock();
        for event in events {
            let setback = event.setback().filter(|_| case.system != Some(Principal::Notifier));
            let tried = setback.and_then(|it| Some((world.agent(&it.tried.agent)?, &it.tried.capability)));
            let sound = tried.filter(|(agent, capability)| !learning.roster.is_failing(agent, capability));
            learning.learn(case, event, world, at);
            if let Some((agent, capability)) =
                sound.filter(|(agent, capability)| learning.roster.is_failing(agent, capability))
            {
                self.raise_degraded(agent, capability);
            }
        }
        if !learning.is_saved() && !self.tenant.saver.is_due.swap(true, Ordering::Relaxed) {
            self.engine.spawn(save_soon(self.engine.clone(), self.tenant.clone()));
        }
    }
}

/// An engine that stops saves what is left itself.
async fn save_soon(engine: Arc<Engine>, tenant: Arc<Tenant>) {
    while tokio::time::timeout(SAVE_AFTER, engine.stopping()).await.is_err() {
        // The turns that meet the same fault report it.
        tenant.save_checkpoints(&engine).await.ok();
        let learning = tenant.learning.lock();
        if learning.is_saved() {
            return tenant.saver.is_due.store(false, Ordering::Relaxed);
        }
    }
}

impl Tenant {
    pub(crate) async fn load_checkpoints(&self, engine: &Engine) -> Result<()> {
        let _exchange = self.saver.exchange.lock().await;
        self.restore_checkpoints(engine).await
    }

    async fn restore_checkpoints(&self, engine: &Engine) -> Result<()> {
        let current = self.current();
        for Checkpoint { name, version, body } in engine.store.checkpoints(&self.id).await? {
            self.learning.lock().restore(&name, version, &body, &current.revision.project.routing);
        }
        Ok(())
    }

    /// Returns once all that has been learnt so far is on disk.
    pub async fn save_checkpoints(&self, engine: &Engine) -> Result<()> {
        let _exchange = self.saver.exchange.lock().await;
        for _ in 0..TRIES_MAX {
            let unsaved = self.learning.lock().unsaved();
            if unsaved.is_empty() {
                break;
            }
            let checkpoint = |Unsaved { name, version, body, .. }| Checkpoint { name, version, body };
            let checkpoints = unsaved.iter().cloned().map(checkpoint).collect();
            let saved = engine.store.save_checkpoints(&self.id, checkpoints).await?;
            for part in unsaved.iter().filter(|it| saved.contains(&it.name)) {
                self.learning.lock().note_saved(part);
            }
            if saved.len() == unsaved.len() {
                break;
            }
            self.restore_checkpoints(engine).await?;
        }
        Ok(())
    }
}

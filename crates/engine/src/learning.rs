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
    /// A checkpoint that was read while it was being saved would have this node's changes made to it twice. So would one
    /// whose save was cut off after it was written, and this holds those until it is known what became of them.
    in_doubt: tokio::sync::Mutex<Vec<Unsaved>>,
}

impl Place {
    /// Teaches the tenant's evidence and spending what a case has committed.
    pub(crate) fn learn_from(&self, case: &Case, events: &[Event], world: &World, at: Time) {
        for (_, tried) in events.iter().filter_map(Event::attempt).filter(|(_, tried)| tried.usage.cost > 0.0) {
            self.tenant.spend(case.cost_cap.as_ref(), tried.usage.cost, at);
        }
        let mut learning = self.tenant.learning.lock();
        learning.is_rehearsal = !self.engine.agents.is_live();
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
        self.restore_checkpoints(engine, &mut *self.saver.in_doubt.lock().await).await
    }

    async fn restore_checkpoints(&self, engine: &Engine, in_doubt: &mut Vec<Unsaved>) -> Result<()> {
        let current = self.current();
        for Checkpoint { name, version, body } in engine.store.checkpoints(&self.id).await? {
            let mut learning = self.learning.lock();
            match in_doubt.iter().find(|own| (&own.name, own.version, &own.body) == (&name, version, &body)) {
                Some(own) => learning.note_saved(own),
                None => learning.restore(&name, version, &body, &current.revision.project.routing),
            }
        }
        in_doubt.clear();
        Ok(())
    }

    /// Returns once all that has been learnt so far is on disk.
    pub async fn save_checkpoints(&self, engine: &Engine) -> Result<()> {
        let in_doubt = &mut *self.saver.in_doubt.lock().await;
        if !in_doubt.is_empty() {
            self.restore_checkpoints(engine, in_doubt).await?;
        }
        for _ in 0..TRIES_MAX {
            let unsaved = self.learning.lock().unsaved();
            if unsaved.is_empty() {
                break;
            }
            let checkpoint = |Unsaved { name, version, body, .. }| Checkpoint { name, version, body };
            let checkpoints = unsaved.iter().cloned().map(checkpoint).collect();
            *in_doubt = unsaved;
            let saved = engine.store.save_checkpoints(&self.id, checkpoints).await?;
            let unsaved = std::mem::take(in_doubt);
            for part in unsaved.iter().filter(|it| saved.contains(&it.name)) {
                self.learning.lock().note_saved(part);
            }
            if saved.len() == unsaved.len() {
                break;
            }
            self.restore_checkpoints(engine, in_doubt).await?;
        }
        Ok(())
    }
}

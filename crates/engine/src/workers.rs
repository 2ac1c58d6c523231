//! Keeps work off the threads that serve requests, unless it is too little to notice.
//!
//! Work is counted in the steps of `casehive_expr::meter`, of which about ten thousand take a millisecond.

use std::sync::Arc;
use std::time::Duration;

use casehive_expr::meter::{TICKS_A_STEP, steps_taken, within};
use casehive_store::{Share, Shares};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::{Engine, Error, Result, Tenant};

/// Work of this size is always done in place.
const LIGHT_STEPS: u64 = 2000;
/// Each tenant may do so much heavier work in place in each such stretch of time.
const IN_PLACE_STEPS: u64 = 60_000;
const STRETCH: Duration = Duration::from_millis(10);
/// Work of more than this is long.
pub(crate) const SHORT_STEPS: u64 = 1_000_000;

/// What a tenant has done in place, and since when.
pub(crate) struct Allowance(Mutex<(u64, Instant)>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Mutex::new((0, Instant::now())))
    }
}

impl Allowance {
    /// How large a piece of work may be now.
    pub fn steps(&self) -> u64 {
        let (spent, since) = &mut *self.0.lock();
        if *spent >= IN_PLACE_STEPS && since.elapsed() >= STRETCH {
            *spent = 0;
        }
        if *spent < IN_PLACE_STEPS { IN_PLACE_STEPS } else { LIGHT_STEPS }
    }

    /// None if the work turns out too large, and has been given up.
    pub fn attempt<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let before = steps_taken();
        let allowed = self.steps();
        let outcome = within(allowed, work);
        self.spend(if outcome.is_some() { steps_taken() - before } else { allowed });
        outcome
    }

    pub fn spend(&self, steps: u64) {
        if steps > LIGHT_STEPS {
            let (spent, since) = &mut *self.0.lock();
            if since.elapsed() >= STRETCH {
                (*spent, *since) = (0, Instant::now());
            }
            *spent += steps;
        }
    }

    /// Whether there is room to read or write this much JSON in place. If so, it is counted.
    pub fn covers(&self, bytes: usize) -> bool {
        let steps = bytes as u64 / TICKS_A_STEP;
        let is_covered = steps <= LIGHT_STEPS || steps <= self.steps();
        self.spend(if is_covered { steps } else { 0 });
        is_covered
    }
}

impl Engine {
    /// Does brief work on another thread.
    pub async fn aside<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.on_thread(self.thread(&self.pools.short_work, tenant).await?, work).await
    }

    /// Does work that takes about as long as reading this much JSON.
    pub async fn sized<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if tenant.allowance.covers(bytes) { Ok(work()) } else { Box::pin(self.aside(tenant, work)).await }
    }

    /// Does work of unknown size, which must bear being given up and begun again.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        tenant: &Tenant,
        work: impl Fn() -> T + Send + 'static,
    ) -> Result<T> {
        if let Some(done) = tenant.allowance.attempt(&work) {
            return Ok(done);
        }
        Box::pin(async {
            match self.aside(tenant, move || within(SHORT_STEPS, &work).ok_or(work)).await? {
                Ok(done) => Ok(done),
                Err(work) => self.on_thread(self.thread(&self.pools.long_work, tenant).await?, work).await,
            }
        })
        .await
    }

    pub(crate) async fn thread(&self, pool: &Shares, tenant: &Tenant) -> Result<Share> {
        tokio::select! {
            biased;
            () = self.halted.cancelled() => Err(Error::Stopping),
            thread = pool.take(&tenant.id, 1) => Ok(thread),
        }
    }

    /// An engine that halts does not wait for the outcome.
    pub(crate) async fn on_thread<T: Send + 'static>(
        &self,
        thread: Share,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = oneshot::channel();
        self.options.host.spawn_blocking(Box::new(move || {
            let done = work();
            drop(thread);
            sender.send(done).ok();
        }));
        tokio::select! {
            biased;
            outcome = outcome => outcome.map_err(|_| Error::Aborted),
            () = self.halted.cancelled() => Err(Error::Stopping),
        }
    }
}

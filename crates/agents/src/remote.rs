//! An agent that comes for its tasks: it polls, renews a lease while it works, and replies.
//!
//! The reply does not pass through here. It goes to the case, so that it is on disk before it is acknowledged, and the
//! case then drops the call. A call ends by itself only if the task is not picked up, or the lease lapses.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use casehive_spec::{Agent, Busy, Interval, Outcome};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::patience::within;
use crate::{Call, Ended, Envelope};

/// An agent stays available this long after it was last heard from, which covers the gap between two polls.
const BETWEEN_POLLS: Duration = Duration::from_secs(2);

/// A task that a poller has taken.
#[derive(Clone)]
pub struct Lease {
    pub case: String,
    pub dispatch: u64,
    pub length: Interval,
    pub envelope: Envelope,
}

#[derive(Default)]
pub struct Remote {
    /// By tenant and agent name.
    desks: Mutex<HashMap<(String, String), Arc<Desk>>>,
}

#[derive(Default)]
struct Desk {
    state: Mutex<DeskState>,
    offered: Notify,
}

#[derive(Default)]
struct DeskState {
    pollers: usize,
    heard_at: Option<Instant>,
    offers: VecDeque<Lease>,
    /// Every attempt under way, offered or taken, with what wakes it when the agent is heard from about it.
    attempts: HashMap<(String, u64), Arc<Notify>>,
}

/// Runs when a poll or a call ends, however it ends.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Remote {
    fn desk(&self, tenant: &str, agent: &str) -> Arc<Desk> {
        self.desks.lock().entry((tenant.into(), agent.into())).or_default().clone()
    }

    /// Each tenant and agent that polls, or has lately.
    pub fn present(&self) -> Vec<(String, String)> {
        self.desks
            .lock()
            .iter()
            .filter(|(_, desk)| desk.state.lock().room().is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn hear(&self, tenant: &str, agent: &str) {
        self.desk(tenant, agent).state.lock().heard_at = Some(Instant::now());
    }

    pub(crate) fn capacity(&self, tenant: &str, agent: &Agent) -> Option<usize> {
        self.desk(tenant, &agent.name).state.lock().room().map(|room| room.min(agent.max_concurrent()))
    }

    /// Waits for a task. `arrived` is called once this poll counts towards the agent's capacity.
    pub async fn poll(&self, tenant: &str, agent: &str, arrived: impl FnOnce()) -> Lease {
        let desk = self.desk(tenant, agent);
        desk.state.lock().pollers += 1;
        let _leave = Finally(|| {
            let mut state = desk.state.lock();
            (state.pollers, state.heard_at) = (state.pollers - 1, Some(Instant::now()));
        });
        arrived();
        loop {
            let offered = desk.offered.notified();
            let offer = desk.state.lock().offers.pop_front();
            if let Some(lease) = offer {
                self.heartbeat(tenant, agent, &lease.case, lease.dispatch);
                return lease;
            }
            offered.await;
        }
    }

    /// Renews a lease. False if this node knows of no such attempt.
    pub fn heartbeat(&self, tenant: &str, agent: &str, case: &str, dispatch: u64) -> bool {
        let desk = self.desk(tenant, agent);
        let mut state = desk.state.lock();
        state.heard_at = Some(Instant::now());
        state.withdraw(case, dispatch);
        state.attempts.get(&(case.into(), dispatch)).inspect(|heard| heard.notify_one()).is_some()
    }

    pub(crate) async fn call(&self, call: &Call<'_>) -> Ended {
        let (desk, heard, length) =
            (self.desk(call.tenant, &call.agent.name), Arc::new(Notify::new()), call.agent.lease());
        let lease = Lease { case: call.case.into(), dispatch: call.dispatch, length, envelope: Envelope::of(call) };
        let _forget = Finally(|| {
            let mut state = desk.state.lock();
            state.withdraw(call.case, call.dispatch);
            state.attempts.remove(&(call.case.into(), call.dispatch));
        });
        let is_heard_within = async |time| within(time, heard.notified()).await.is_some();
        let attempt = (call.case.to_owned(), call.dispatch);

        // After a restart the agent may still hold the task, and has one lease to say so.
        if call.resumed {
            desk.state.lock().attempts.insert(attempt.clone(), heard.clone());
        }
        if !(call.resumed && is_heard_within(length.0).await) {
            if call.resumed && !call.may_repeat {
                return Ok(Outcome::Expired(format!("it sent no heartbeat within its lease of {length}")));
            }
            {
                let mut state = desk.state.lock();
                state.attempts.insert(attempt, heard.clone());
                state.offers.push_back(lease);
            }
            desk.offered.notify_waiters();
            if !is_heard_within(BETWEEN_POLLS).await {
                let gone = Outcome::Busy(Busy {
                    reason: "it stopped polling".into(),
                    retry_after: Some(Duration::ZERO),
                    is_outage: false,
                });
                return Ok(if call.resumed { call.unknown(gone) } else { gone });
            }
        }
        while is_heard_within(length.0).await {}
        Ok(Outcome::Expired(format!("it sent no heartbeat within its lease of {length}")))
    }
}

impl DeskState {
    /// It can have the attempts that it holds, and one more for each poll that is waiting.
    fn room(&self) -> Option<usize> {
        let room = self.pollers + self.attempts.len().saturating_sub(self.offers.len());
        (room > 0 || self.heard_at.is_some_and(|at| at.elapsed() < BETWEEN_POLLS)).then_some(room)
    }

    fn withdraw(&mut self, case: &str, dispatch: u64) {
        self.offers.retain(|offer| (&*offer.case, offer.dispatch) != (case, dispatch));
    }
}

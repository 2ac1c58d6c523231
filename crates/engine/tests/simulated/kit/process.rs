//! One run of a node's process: its clock, and its tasks, which can all be frozen or killed at once.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use casehive_core::Time;
use casehive_engine::Host;
use casehive_expr::meter::steps_taken;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::Instant;

use super::Shared;

/// When every run begins: 2030-01-01, a Tuesday, at midnight UTC.
pub const DAWN: i64 = 1_893_456_000_000;

/// The value of the environment variable `TOKEN`.
pub const SECRET: &str = "hunter2-is-the-token";

/// A process that reads its clock this often while no time passes is spinning, and would keep that clock from moving.
const READINGS_AT_ONCE_MAX: u64 = 10_000;

pub struct Process {
    this: Weak<Self>,
    journal: Shared,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How far its wall clock is ahead.
    skew: Duration,
    is_dead: bool,
    /// While it is frozen: the tasks that would have run.
    frozen: Option<Vec<Waker>>,
    tasks: Vec<AbortHandle>,
    polls: u64,
    /// The steps that it has taken on other threads.
    steps_aside: u64,
    /// The most that one poll of a task has taken besides those.
    longest_poll: u64,
    /// The time that its clock last gave, and how often it has given it.
    readings: (Time, u64),
}

impl Process {
    pub fn new(journal: &Shared) -> Arc<Self> {
        let began = journal.lock().began;
        Arc::new_cyclic(|this| Self { this: this.clone(), journal: journal.clone(), began, state: Mutex::default() })
    }

    pub fn move_clock_on(&self, by: Duration) {
        self.state.lock().skew += by;
    }

    pub fn freeze(&self) {
        self.state.lock().frozen.get_or_insert_default();
    }

    pub fn thaw(&self) {
        let waiting = self.state.lock().frozen.take();
        for task in waiting.unwrap_or_default() {
            task.wake();
        }
    }

    pub fn kill(&self) {
        let mut state = self.state.lock();
        state.is_dead = true;
        for task in state.tasks.drain(..) {
            task.abort();
        }
    }

    pub fn is_dead(&self) -> bool {
        self.state.lock().is_dead
    }

    pub fn is_frozen(&self) -> bool {
        self.state.lock().frozen.is_some()
    }

    /// How often any of its tasks has run.
    pub fn polls(&self) -> u64 {
        self.state.lock().polls
    }

    /// The most steps for which a task has held up the others.
    pub fn longest_poll(&self) -> u64 {
        self.state.lock().longest_poll
    }

    fn steps_in_place(&self) -> u64 {
        steps_taken() - self.state.lock().steps_aside - self.journal.lock().own_steps
    }

    fn measure<T>(&self, poll: impl FnOnce() -> T) -> T {
        let before = self.steps_in_place();
        let outcome = poll();
        let steps = self.steps_in_place() - before;
        let longest = &mut self.state.lock().longest_poll;
        *longest = steps.max(*longest);
        outcome
    }

    /// Ready with whether a task may run; if not, the process is dead.
    fn admit(&self, context: &Context) -> Poll<bool> {
        let mut state = self.state.lock();
        if state.is_dead {
            return Poll::Ready(false);
        }
        if let Some(waiting) = &mut state.frozen {
            waiting.push(context.waker().clone());
            return Poll::Pending;
        }
        state.polls += 1;
        Poll::Ready(true)
    }
}

impl Host for Process {
    fn now(&self) -> Time {
        let mut state = self.state.lock();
        let now = Time::from_millis(DAWN) + self.began.elapsed() + state.skew;
        let readings = if state.readings.0 == now { state.readings.1 + 1 } else { 1 };
        state.readings = (now, readings);
        drop(state);
        if readings == READINGS_AT_ONCE_MAX {
            self.journal.lock().violation("a node spins");
            self.kill();
        }
        now
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()> {
        let process = self.this.upgrade().unwrap();
        let mut task = AssertUnwindSafe(task).catch_unwind();
        let handle = tokio::spawn(poll_fn(move |context| {
            if std::task::ready!(process.admit(context))
                && std::task::ready!(process.measure(|| task.poll_unpin(context))).is_err()
            {
                process.journal.lock().violation("a task panicked");
            }
            Poll::Ready(())
        }));
        let mut state = self.state.lock();
        if state.tasks.len().is_multiple_of(256) {
            state.tasks.retain(|task| !task.is_finished());
        }
        state.tasks.push(handle.abort_handle());
        handle
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        let before = steps_taken();
        work();
        self.state.lock().steps_aside += steps_taken() - before;
    }

    fn variable(&self, name: &str) -> Option<String> {
        (name == "TOKEN").then(|| SECRET.to_owned())
    }
}

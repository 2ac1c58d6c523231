//! What the engine takes from the machine that it runs on. The simulation supplies its own, and so can run the real
//! engine on a virtual clock, freeze it and crash it.

use casehive_core::trace::Span;
use casehive_core::{TenantId, Time};
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;

use crate::Engine;

pub trait Host: Send + Sync {
    /// The wall clock, which may jump. Lengths of time are measured on tokio's.
    fn now(&self) -> Time;

    /// A test's clock goes on to this time at once. Any other stays as it is.
    fn skip_to(&self, _: Time) {}

    /// If so, a running case that waits only for a time is left to `Engine::skip_once`.
    fn skips_back_offs(&self) -> bool {
        false
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()>;

    /// Runs work that would hold up other tasks.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>);

    /// An environment variable.
    fn variable(&self, name: &str) -> Option<String>;
}

/// Where spans go.
pub trait Exporter: Send + Sync {
    /// It must not wait. What it has no room for is dropped.
    fn export(&self, tenant: &TenantId, spans: Vec<Span>);

    /// Sends what it holds, for a short while at most.
    fn flush(&self) -> BoxFuture<'_, ()>;
}

/// The operating system, and the tokio runtime that the caller is in.
pub struct System;

impl Host for System {
    fn now(&self) -> Time {
        jiff::Timestamp::now().into()
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()> {
        tokio::spawn(task)
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        tokio::task::spawn_blocking(work);
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

impl Engine {
    pub fn now(&self) -> Time {
        self.options.host.now()
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        self.options.host.spawn(Box::pin(task))
    }
}

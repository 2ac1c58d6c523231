//! Asking something of a stream.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::Stream;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::machine::{Machine, Mail};
use super::{Driven, Input, Place};
use crate::{Engine, Error, Result, Tenant};

/// What a caller wants of a stream.
pub struct Request<S: Stream> {
    pub(super) command: Option<S::Command>,
    pub(super) probably_new: bool,
    pub(super) wait: Option<Wait<S>>,
}

pub(super) struct Wait<S> {
    pub condition: fn(&S) -> bool,
    pub deadline: Instant,
}

impl<S: Stream> Request<S> {
    pub fn new(command: S::Command) -> Self {
        Self { command: Some(command), ..Self::look() }
    }

    /// No command; the stream still reads its messages and takes up what it owes.
    pub fn look() -> Self {
        Self { command: None, probably_new: false, wait: None }
    }

    /// Saves a read. If the stream does exist the commit finds that out, and the turn is taken again.
    #[must_use]
    pub fn probably_new(self) -> Self {
        Self { probably_new: true, ..self }
    }

    /// Holds the answer until the state meets `condition`, or `patience` runs out.
    #[must_use]
    pub fn until(self, condition: fn(&S) -> bool, patience: Duration) -> Self {
        Self { wait: Some(Wait { condition, deadline: Instant::now() + patience }), ..self }
    }
}

/// A stream as it is on disk.
pub struct Seen<S: Stream> {
    pub state: Arc<S>,
    pub world: Arc<S::World>,
    /// Whether the request's command recorded anything.
    pub changed: bool,
}

impl Engine {
    /// Returns once what the command decided is on disk.
    pub async fn send<S: Driven>(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        id: &str,
        request: Request<S>,
    ) -> Result<Seen<S>> {
        if self.mailboxes.are_closed() {
            return Err(Error::Stopping);
        }
        let (answer, answered) = oneshot::channel();
        self.place::<S>(tenant, id).post([Input::Mail(Box::new(Mail::Request(request, answer)))]);
        answered.await.unwrap_or_else(|_| Err(if self.is_stopping() { Error::Stopping } else { Error::Aborted }))
    }

    /// Reads a stream without running it.
    pub async fn read<S: Driven>(self: &Arc<Self>, tenant: &Arc<Tenant>, id: &str) -> Result<Seen<S>> {
        let machine = self.place::<S>(tenant, id).read().await?;
        let seen = machine.into_seen().and_then(|seen| seen.downcast().ok());
        Ok(*seen.expect("a stream that has been read has a world, and is of its kind's type"))
    }
}

impl Place {
    async fn read(self: &Arc<Self>) -> Result<Box<dyn Machine>> {
        let mut machine = self.load().await?;
        machine.gather_world(self, false).await?;
        Ok(machine)
    }
}

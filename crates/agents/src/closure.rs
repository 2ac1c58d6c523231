//! An agent that is a function of the program that embeds casehive.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use casehive_spec::{Outcome, Reply};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Call, Ended, Envelope, failed};

pub type Closure = Arc<dyn Fn(Envelope) -> BoxFuture<'static, Reply> + Send + Sync>;

pub(crate) async fn call(closure: &Closure, call: &Call<'_>) -> Ended {
    let reply =
        AssertUnwindSafe(async { closure(Envelope::of(call)).await }).catch_unwind().await.map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            call.unknown(failed(format_args!("it panicked: {}", message.unwrap_or_default())))
        })?;
    *call.used.lock() += reply.usage;
    reply.actions.check().map_err(failed)?;
    *call.actions.lock() = *reply.actions;
    match reply.outcome {
        Outcome::Output(output) => call.within_limits(output).map(Outcome::Output),
        other if reply.is_unknown => Ok(call.unknown(other)),
        other => Ok(other),
    }
}

//! Keeps the calls of agents that take much computing off the threads that serve requests.
//!
//! A call cannot be given up and begun again, as a turn can. So an agent that runs expressions is always polled on
//! another thread, and any other is once it has been seen to need that, as by giving very large replies.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use casehive_expr::meter::steps_taken;
use casehive_spec::{Agent, Body, Name};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Result;
use crate::runner::Place;
use crate::workers::SHORT_STEPS;

/// An agent is heavy once a poll of one of its calls has taken more.
const HEAVY_STEPS: u64 = 20_000;

/// By id.
#[derive(Default)]
pub(crate) struct HeavyAgents(Mutex<BTreeSet<Name>>);

#[derive(Default)]
struct Wakeup(Notify);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

pub(super) fn pace(
    place: Arc<Place>,
    agent: Option<&Agent>,
    mut call: BoxFuture<'static, ()>,
) -> impl Future<Output = ()> + use<> {
    let id = agent.map(|agent| agent.id.clone()).unwrap_or_default();
    let runs_expressions = agent.is_some_and(|agent| matches!(agent.body(), Body::Steps(_) | Body::Model(..)));
    async move {
        let heavy = &place.tenant.heavy_agents.0;
        let in_place = poll_fn(|context| {
            if runs_expressions || heavy.lock().contains(&id) {
                return Poll::Ready(false);
            }
            let (poll, steps) = poll_once(&mut call, context);
            if steps > HEAVY_STEPS {
                heavy.lock().insert(id.clone());
            }
            poll.map(|()| true)
        });
        let is_done = in_place.await;
        if !is_done {
            // It fails only when the engine halts, which drops every attempt.
            Box::pin(poll_aside(&place, call)).await.ok();
        }
    }
}

async fn poll_aside(place: &Place, mut call: BoxFuture<'static, ()>) -> Result<()> {
    let Place { engine, tenant, .. } = place;
    let wakeup = Arc::<Wakeup>::default();
    let mut pool = &engine.pools.short_work;
    loop {
        let waker = Waker::from(wakeup.clone());
        let work = move || (poll_once(&mut call, &mut Context::from_waker(&waker)), call);
        let (poll, steps);
        ((poll, steps), call) = engine.on_thread(engine.thread(pool, tenant).await?, work).await?;
        if poll.is_ready() {
            return Ok(());
        }
        if steps > SHORT_STEPS {
            pool = &engine.pools.long_work;
        }
        wakeup.0.notified().await;
    }
}

/// Also gives the steps that it took.
fn poll_once(call: &mut BoxFuture<()>, context: &mut Context) -> (Poll<()>, u64) {
    let before = steps_taken();
    let poll = call.as_mut().poll(context);
    (poll, steps_taken() - before)
}

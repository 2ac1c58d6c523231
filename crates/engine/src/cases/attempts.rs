//! Calls the agents that a case owes a call, and posts their replies to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_agents::Call;
use casehive_core::case::{Attempt, Case, Command, Failure, Work, World};
use casehive_spec::{Agent, Outcome, Reply, Role};
use tokio_util::task::AbortOnDropHandle;

use super::Handover;
use crate::Current;
use crate::dispatch::Permit;
use crate::runner::{Input, Place};

/// By dispatch, and by the id that this node had. Dropping one stops the agent's work and frees its permit.
#[derive(Default)]
pub(super) struct Attempts(BTreeMap<(u64, i64), AbortOnDropHandle<()>>);

impl Attempts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Starts the attempts that the case now has on this node, and stops those that it no longer has.
    pub fn follow(&mut self, case: &Case, mut permits: BTreeMap<u64, Permit>, place: &Arc<Place>, world: &World) {
        let mut already_running = std::mem::take(&mut self.0);
        for attempt in case.attempts_owed().filter(|attempt| attempt.node == world.node) {
            let key = (attempt.dispatch, attempt.node);
            if let Some(task) = already_running.remove(&key) {
                self.0.insert(key, task);
            } else if !place.engine.is_stopping() {
                let work = case.work(attempt, world, place.engine.now());
                let permit = permits.remove(&attempt.dispatch);
                let task = make(attempt.clone(), work, permit, place.clone(), world.clone());
                self.0.insert(key, AbortOnDropHandle::new(place.engine.spawn(task)));
            }
        }
    }
}

/// An attempt that has no permit was cut off by a crash or taken over, and is first in the queue for one.
async fn make(
    attempt: Attempt,
    work: Result<Work, Failure>,
    mut permit: Option<Permit>,
    place: Arc<Place>,
    world: World,
) {
    let dispatcher = &place.tenant.dispatcher;
    let reply: Reply = match (world.agent(&attempt.agent), work) {
        (None, _) => Outcome::Failed("the agent is no longer in the project".into()).into(),
        (_, Err(failure)) => Outcome::Failed(failure.to_string()).into(),
        (Some(agent), Ok(work)) => {
            let resumed = permit.is_none();
            if resumed {
                permit = dispatcher.reclaim(agent).await;
            }
            // Nothing may be awaited between these checks and the call.
            if !place.engine.holds_lease(attempt.node).await || place.engine.store.writable().is_err() {
                // The next turn has the attempt taken over, or fails and so tells whoever waits for the case.
                return place.post([Input::Wake]);
            }
            let current = place.tenant.current();
            let call = Call { resumed, ..call(agent, &work, &place, &world, &current) };
            let reply = place.engine.agents.call(call).await;
            if let Outcome::Busy(busy) = &reply.outcome {
                dispatcher.rest(agent, busy.retry_after);
            }
            reply
        }
    };
    let handover = permit.map(|permit| Input::hint::<Case>(Handover::Returned(permit)));
    let reply = Command::ReplyFrom { node: attempt.node, dispatch: attempt.dispatch, reply };
    place.post([Input::tell::<Case>(reply)].into_iter().chain(handover));
}

pub(super) fn call<'a>(
    agent: &'a Agent,
    work: &'a Work,
    place: &'a Place,
    world: &'a World,
    current: &'a Current,
) -> Call<'a> {
    let members = work.society.iter().filter(|it| it.role == Some(Role::Coordinator)).flat_map(|it| &it.members);
    Call {
        tenant: &place.tenant.id,
        agent,
        dispatch: work.dispatch,
        resumed: false,
        began: place.engine.now().timestamp(),
        used: Default::default(),
        case: place.id(),
        key: &work.key,
        capability: &work.capability,
        declared: world.definition.capability(&work.capability),
        attempt: work.attempt,
        last_failure: work.last_failure.as_deref(),
        input: work.input.clone(),
        society: work.society.clone(),
        colleagues: members.filter_map(|member| world.current.project.agent(&member.name)).collect(),
        actions: Default::default(),
        scope: world.current.scope(&world.definition),
        limits: &world.current.project.limits,
        secrets: &current.secrets,
        folder: &current.folder,
    }
}

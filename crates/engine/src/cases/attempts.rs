//! Calls the agents that a case owes a call, and posts their replies to it.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Call, Example};
use casehive_core::Turn;
use casehive_core::case::{Attempt, Case, Command, Failure, Work, World};
use casehive_spec::{Agent, Outcome, Reply, Role};
use tokio_util::task::AbortOnDropHandle;

use super::Handover;
use super::pacing::pace;
use super::rates::report_arrival;
use crate::dispatch::Permit;
use crate::live::Writer;
use crate::runner::{Input, Place};
use crate::{Current, Engine};

const FULL_LOOK: Duration = Duration::from_millis(500);

/// Each by its dispatch, and by the id that this node had.
#[derive(Default)]
pub(super) struct Attempts {
    /// Dropping one stops the agent's work and frees its permit.
    running: BTreeMap<(u64, i64), AbortOnDropHandle<()>>,
    /// Those that are to start once the turn is committed.
    prepared: Vec<(Attempt, Result<Work, Failure>)>,
}

pub(super) fn is_pure(attempt: &Attempt, world: &World) -> bool {
    !world.is_test && world.agent(&attempt.agent).is_some_and(casehive_spec::Agent::only_computes)
}

impl Attempts {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// The dispatches that are this node's to make, and that it has neither begun nor just taken a permit for.
    pub fn cut_off(&self, case: &Case, permits: &BTreeMap<u64, Permit>, world: &Option<World>) -> Vec<u64> {
        let own = case.attempts_owed().filter(|attempt| world.as_ref().is_some_and(|world| attempt.node == world.node));
        let not_running = own.filter(|attempt| !self.running.contains_key(&(attempt.dispatch, attempt.node)));
        not_running.map(|attempt| attempt.dispatch).filter(|dispatch| !permits.contains_key(dispatch)).collect()
    }

    /// An input is worked out within the turn, which runs where it holds nobody up.
    pub fn prepare(&mut self, turn: &Turn<Case>, world: &World) {
        let is_new = |attempt: &&Attempt| !self.running.contains_key(&(attempt.dispatch, attempt.node));
        let own = turn.attempts_owed().filter(|attempt| attempt.node == world.node);
        let to_call = own.filter(is_new).filter(|attempt| !is_pure(attempt, world));
        self.prepared = to_call.map(|attempt| (attempt.clone(), turn.work(attempt, world, turn.now))).collect();
    }

    /// Starts the attempts that the case now has on this node, and stops those that it no longer has.
    pub fn follow(
        &mut self,
        case: &Case,
        mut permits: BTreeMap<u64, Permit>,
        place: &Arc<Place>,
        world: &World,
        version: u64,
    ) {
        let mut before = take(&mut self.running);
        for attempt in case.attempts_owed().filter(|attempt| attempt.node == world.node) {
            self.running.extend(before.remove_entry(&(attempt.dispatch, attempt.node)));
        }
        for (attempt, work) in take(&mut self.prepared).into_iter().filter(|_| !place.engine.is_stopping()) {
            let (key, permit) = ((attempt.dispatch, attempt.node), permits.remove(&attempt.dispatch));
            let agent = world.agent(&attempt.agent);
            let agents = &place.engine.agents;
            let writer = agent.filter(|agent| agents.streams(agent)).zip(work.as_ref().ok());
            let writer =
                writer.map(|(agent, work)| Writer::new(place, &attempt, work, version, agents.is_remote(agent)));
            let call = Box::pin(make(attempt, work, permit, writer, place.clone(), world.clone()));
            self.running.insert(key, AbortOnDropHandle::new(place.engine.spawn(pace(place.clone(), agent, call))));
        }
    }
}

/// An attempt that has no permit was cut off by a crash or taken over, and is first in the queue for one.
async fn make(
    attempt: Attempt,
    work: Result<Work, Failure>,
    mut permit: Option<Permit>,
    writer: Option<Arc<Writer>>,
    place: Arc<Place>,
    world: World,
) {
    let reply: Reply = match (world.agent(&attempt.agent), work) {
        (None, _) => Reply {
            is_unknown: permit.is_none(),
            ..Outcome::Failed("the agent is no longer in the project".into()).into()
        },
        (_, Err(failure)) => Outcome::Failed(failure.to_string()).into(),
        (Some(agent), Ok(work)) => {
            let resumed = permit.is_none();
            if resumed {
                permit = reclaim(agent, &work, &place).await;
            }
            if permit.is_none() {
                let withdraw = Command::Withdraw { node: attempt.node, dispatch: attempt.dispatch };
                return place.post([Input::tell::<Case>(withdraw)]);
            }
            let examples =
                if agent.examples() > 0 { Box::pin(examples(agent, &work, &place, &world)).await } else { Vec::new() };
            // Nothing may be awaited between this check and the call.
            if !may_call(&place.engine, attempt.node).await {
                // The next turn has the attempt taken over, or fails and so tells whoever waits for the case.
                return place.post([Input::Wake]);
            }
            let current = place.tenant.current();
            let listener = writer.as_deref().map(|writer| writer as _);
            let call = Call { resumed, listener, examples: &examples, ..call(agent, &work, &place, &world, &current) };
            let began = place.engine.now();
            let mut reply = tokio::select! {
                biased;
                reply = place.engine.agents.call(call) => reply,
                never = report_arrival(&work, &place, &world), if !work.rates.is_empty() => never,
            };
            reply.took_ms = resumed.then(|| place.engine.now().since(began).as_millis() as u64);
            if let Some(writer) = &writer {
                Box::pin(writer.finish(&reply.outcome)).await;
            }
            place.engine.note_outcome(&place.tenant, agent, &reply.outcome).await;
            reply
        }
    };
    let handover = permit.map(|permit| Input::hint::<Case>(Handover::Returned(permit)));
    let reply = Command::ReplyFrom { node: attempt.node, dispatch: attempt.dispatch, reply };
    place.post([Input::tell::<Case>(reply)].into_iter().chain(handover));
}

/// In a test or an evaluation no input is its own example.
async fn examples(agent: &Agent, work: &Work, place: &Place, world: &World) -> Vec<Example> {
    let Place { engine, tenant, .. } = place;
    let holds_out = world.is_test || world.definition.id.is_evaluation();
    let found = engine.examples(tenant, &work.capability, &work.input, agent.examples(), holds_out).await;
    found.inspect_err(|error| tracing::error!(tenant = %tenant.id, %error, "cannot read examples")).unwrap_or_default()
}

/// None if the attempt must wait its turn like any other: for a rate, or for a node that has room.
async fn reclaim(agent: &Agent, work: &Work, place: &Place) -> Option<Permit> {
    let Place { engine, tenant, .. } = place;
    match tenant.allotted(engine, agent) {
        // It is not called again, but goes on with what it has.
        _ if engine.agents.is_remote(agent) => tenant.dispatcher.reclaim(agent).await,
        _ if !work.rates.is_empty() => None,
        Some(_) => tenant.dispatcher.try_reclaim(agent),
        None => tenant.dispatcher.reclaim(agent).await,
    }
}

/// Waits for as long as the reply could not be stored. Gives false if it never can be by this node.
async fn may_call(engine: &Engine, node: i64) -> bool {
    while engine.holds_lease(node).await {
        match engine.store.writable() {
            Err(casehive_store::Error::Full) if engine.options.serving => tokio::time::sleep(FULL_LOOK).await,
            writable => return writable.is_ok(),
        }
    }
    false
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
        may_repeat: work.may_repeat,
        is_unknown: Default::default(),
        began: place.engine.now().timestamp(),
        used: Default::default(),
        recording: Default::default(),
        case: place.id(),
        root: work.root.as_deref().unwrap_or(place.id()),
        examples: &[],
        key: &work.key,
        traceparent: work.traceparent.as_deref(),
        capability: &work.capability,
        definition: &world.definition,
        attempt: work.attempt,
        last_failure: work.last_failure.as_deref(),
        input: work.input.clone(),
        society: work.society.clone(),
        rounds: work.rounds.clone(),
        colleagues: match agent.tools() {
            [] => members.filter_map(|member| world.current.project.agent(&member.name)).collect(),
            _ => world.current.agents_for(&world.definition).filter(|other| other.name != agent.name).collect(),
        },
        actions: Default::default(),
        scope: world.current.scope(&world.definition),
        limits: &world.current.project.limits,
        secrets: &current.secrets,
        listener: None,
        folder: &current.folder,
    }
}

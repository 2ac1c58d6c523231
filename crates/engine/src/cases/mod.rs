//! What the shell does for a case: finds agents for its tasks in the turn that makes them, and calls those agents once
//! that turn is on disk.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Agents, Call};
use casehive_core::case::{Attempt, Case, Command, Event, PartId, Status, Work, World};
use casehive_core::evolution::Arm;
use casehive_core::lifecycle::Lifecycle;
use casehive_core::routing::{Assignment, Pool};
use casehive_core::{Stream, Turn};
use casehive_expr::Object;
use casehive_spec::{Agent, Outcome, Reply, Role};
use casehive_store::Checkpoint;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::dispatch::Permit;
use crate::runner::{Driven, Input, Outlook, Place};
use crate::{Current, Result, damaged, learning};

/// How long one turn may spend on agents that only compute. Any more of them go the way of other agents.
const COMPUTE_MAX: Duration = Duration::from_millis(2);

/// A case's attempts, by dispatch.
#[derive(Default)]
pub struct Attempts {
    /// Recorded in this turn, and to be started after its commit.
    permits: BTreeMap<u64, Permit>,
    /// Also by the id that this node had. Dropping one stops the agent's work and frees its permit.
    running: BTreeMap<(u64, i64), AbortOnDropHandle<()>>,
    recalling: Option<AbortOnDropHandle<()>>,
    /// What this turn has shown to the tenant's evidence and spending.
    observed: Vec<Sighting>,
    /// What turns that failed to commit had shown them, and so is passed over when it is decided again.
    observed_before: Vec<Sighting>,
}

type Sighting = (Discriminant<Event>, Option<PartId>);

pub enum Handover {
    /// A permit that has come free, for which the case was next in queue.
    Offered(Permit),
    /// The permit of an attempt whose reply is just ahead of this. It is passed on once that reply has been taken into
    /// account, so that the next task is not routed in ignorance of it.
    Vacated(Permit),
}

impl Driven for Case {
    type Local = Attempts;
    type Hint = Handover;

    async fn world(&self, place: &Place, commands: &[&Command]) -> Result<Option<World>> {
        let start =
            commands.iter().find_map(|command| if let Command::Start(start) = command { Some(start) } else { None });
        let own = self.exists().then_some((self.revision, &self.definition, &self.cost_cap));
        let Some((number, id, cap)) = own.or(start.map(|it| (it.revision, &it.definition, &it.cost_cap))) else {
            return Ok(None);
        };
        if let Some(cap) = cap {
            Box::pin(place.tenant.cost_cap(&place.engine, cap)).await?;
        }
        let (own, current) = (place.tenant.revision(&place.engine, number).await?, place.tenant.current());
        let definition = own
            .definition(id)
            .cloned()
            .or_else(|| id.built_in())
            .ok_or_else(|| damaged("a case", "its definition is missing"))?;
        let mut groups = place.engine.groups(&place.tenant, &current);
        let project = &current.revision.project;
        for (name, capability) in self.voters(&definition, &current.society) {
            if let Some(agent) = project.agent(name) {
                place.tenant.rate(&mut groups, agent, capability, &project.routing);
            }
        }
        let (current_number, edition) = (current.number, current.edition);
        let experiments = current.experiments.clone();
        let current = current.revision_for(|trial| match start.filter(|_| !self.exists()) {
            Some(start) => start.system.is_none() && trial.arm(&start.id) == Arm::Trial,
            None => self.arm(trial) == Some(Arm::Trial),
        });
        Ok(Some(World {
            definition,
            own,
            current,
            current_number,
            edition,
            groups,
            experiments,
            node: place.engine.nodes().own,
        }))
    }

    fn conclude(
        turn: &mut Turn<Self>,
        attempts: &mut Attempts,
        place: &Place,
        world: &Option<World>,
        handovers: Vec<Handover>,
    ) -> Vec<Checkpoint> {
        let mut checkpoints = Vec::new();
        let Some(known) = world else { return checkpoints };
        let nodes = place.engine.nodes();
        let orphans = turn
            .attempts_owed()
            .filter(|it| nodes.is_dead(it.node) && !place.engine.is_stopping())
            .map(|it| it.dispatch);
        for dispatch in orphans.collect::<Vec<_>>() {
            Case::decide(turn, Command::TakeOver { dispatch }, world).ok();
        }
        let (began, mut counted) = (Instant::now(), attempts.observe(turn, 0, place, known, &mut checkpoints));
        let mut offered: Vec<_> = handovers
            .into_iter()
            .filter_map(|it| if let Handover::Offered(permit) = it { Some(permit) } else { None })
            .collect();
        loop {
            let hold = place.tenant.hold(turn.cost_cap.as_ref(), known.current.project.budget.cost_per_day, turn.now);
            let (mut permits, last) = (Vec::new(), turn.last_dispatch());
            Case::offer_tasks(turn, known, |task| {
                if hold.is_some() {
                    return Assignment::Wait(Pool {
                        edition: known.edition,
                        agents: Vec::new(),
                        available: false,
                        hold: hold.clone(),
                    });
                }
                let (assignment, permit) = place.tenant.dispatcher.assign(task, known.edition, &mut offered);
                permits.extend(permit);
                assignment
            });
            attempts.permits.extend((last + 1..).zip(permits));

            let mut computed = false;
            for attempt in turn.attempts_owed().filter(|attempt| attempt.dispatch > last).cloned().collect::<Vec<_>>() {
                let pure =
                    known.agent(&attempt.agent).filter(|agent| Agents::is_pure(agent) && began.elapsed() < COMPUTE_MAX);
                let (Some(agent), Ok(work)) = (pure, turn.work(&attempt, known, turn.now)) else { continue };
                let reply = Agents::compute(&call(agent, &work, place, known, &place.tenant.current()));
                attempts.permits.remove(&attempt.dispatch);
                Case::decide(turn, Command::Reply { dispatch: attempt.dispatch, reply }, world).ok();
                computed = true;
            }
            if !computed {
                return checkpoints;
            }
            counted = attempts.observe(turn, counted, place, known, &mut checkpoints);
        }
    }

    fn committed(self: &Arc<Self>, attempts: &mut Attempts, place: &Place, world: &Option<World>, events: &[Event]) {
        (attempts.observed, attempts.observed_before) = Default::default();
        let Some(world) = world else { return };
        place.tenant.metrics.count_events(self, events);
        events.iter().for_each(|event| log(event, place));
        place.announce(events.iter().filter_map(|event| Lifecycle::of_case(event, &self.id)));
        let (mut permits, mut before) = (std::mem::take(&mut attempts.permits), std::mem::take(&mut attempts.running));
        for attempt in self.attempts_owed().filter(|attempt| attempt.node == world.node) {
            let key = (attempt.dispatch, attempt.node);
            let start = || {
                let task = attempt_task(self, attempt, permits.remove(&attempt.dispatch), place.clone(), world.clone());
                (!place.engine.is_stopping()).then(|| AbortOnDropHandle::new(place.engine.spawn(task)))
            };
            attempts.running.extend(before.remove(&key).or_else(start).map(|task| (key, task)));
        }
        let recall = |features: &Object| {
            AbortOnDropHandle::new(place.engine.spawn(learning::recall(features.clone(), place.clone(), world.clone())))
        };
        attempts.recalling =
            self.recall_owed().map(|features| attempts.recalling.take().unwrap_or_else(|| recall(features)));
        self.pools().for_each(|pool| place.tenant.dispatcher.enqueue(pool, &self.id));
    }

    fn failed(attempts: &mut Attempts) {
        attempts.permits.clear();
        attempts.observed_before.append(&mut attempts.observed);
    }

    fn outlook(&self, attempts: &Attempts) -> Outlook {
        match self.status() {
            _ if !attempts.running.is_empty() || attempts.recalling.is_some() => Outlook::Working,
            status if status.has_ended() || !self.exists() => Outlook::Over,
            Status::Running if self.wake_at().is_some() || self.pools().any(|pool| pool.available) => Outlook::Pending,
            _ => Outlook::Idle,
        }
    }
}

impl Attempts {
    /// Takes account of the attempts that have ended in this turn, from its nth event on. Gives where to go on from.
    fn observe(
        &mut self,
        turn: &Turn<Case>,
        from: usize,
        place: &Place,
        world: &World,
        checkpoints: &mut Vec<Checkpoint>,
    ) -> usize {
        let news: Vec<_> = turn.recorded()[from..].iter().filter(|event| self.is_news(event)).collect();
        place.tenant.learning.lock().learn(turn, &news, turn.now, world, checkpoints);
        for (_, tried) in news.iter().filter_map(|event| event.attempt()).filter(|(_, tried)| tried.usage.cost > 0.0) {
            place.tenant.spend(turn.cost_cap.as_ref(), tried.usage.cost, turn.now);
        }
        turn.recorded().len()
    }

    fn is_news(&mut self, event: &Event) -> bool {
        let sighting =
            self.observed.push_mut((discriminant(event), event.attempt().map(|(_, tried)| tried.part.clone())));
        let repeated = self.observed_before.iter().position(|before| before == sighting);
        repeated.map(|index| self.observed_before.swap_remove(index)).is_none()
    }
}

/// Makes one attempt and posts its reply. One that has no permit was cut off by a crash or taken over, and is first in queue for one.
fn attempt_task(
    case: &Case,
    attempt: &Attempt,
    mut permit: Option<Permit>,
    place: Place,
    world: World,
) -> impl Future<Output = ()> + use<> {
    let (work, attempt) = (case.work(attempt, &world, place.engine.now()), attempt.clone());
    async move {
        let reply: Reply = match (world.agent(&attempt.agent), work) {
            (None, _) => Outcome::Failed("the agent is no longer in the project".into()).into(),
            (_, Err(reason)) => Outcome::Failed(reason).into(),
            (Some(agent), Ok(work)) => {
                let dispatcher = &place.tenant.dispatcher;
                let resumed = permit.is_none();
                if resumed {
                    permit = dispatcher.reclaim(agent).await;
                }
                let current = place.tenant.current();
                let reply =
                    place.engine.agents.call(Call { resumed, ..call(agent, &work, &place, &world, &current) }).await;
                if let Outcome::Busy(busy) = &reply.outcome {
                    dispatcher.rest(agent, busy.retry_after);
                }
                reply
            }
        };
        place.post::<Case>(Input::Tell(Command::ReplyFrom { node: attempt.node, dispatch: attempt.dispatch, reply }));
        permit.into_iter().for_each(|permit| place.post::<Case>(Input::Hint(Handover::Vacated(permit))));
    }
}

fn call<'a>(agent: &'a Agent, work: &'a Work, place: &'a Place, world: &'a World, current: &'a Current) -> Call<'a> {
    let members = work.society.iter().filter(|it| it.role == Some(Role::Coordinator)).flat_map(|it| &it.members);
    Call {
        tenant: &place.tenant.id,
        agent,
        dispatch: work.dispatch,
        resumed: false,
        began: place.engine.now().timestamp(),
        used: Default::default(),
        case: &place.id,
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

/// Says what happened and to whom, and leaves out the case's data.
fn log(event: &Event, place: &Place) {
    let (tenant, case) = (&*place.tenant.id, &*place.id);
    if let Event::CaseFaulted(ending) = event {
        tracing::warn!(tenant, case, reason = ending.reason, "CASE_FAULTED");
    } else if tracing::enabled!(tracing::Level::DEBUG) {
        let event = casehive_expr::Json::of(event);
        tracing::debug!(
            tenant,
            case,
            binding = event["binding"].as_str(),
            agent = event["agent"].as_str(),
            "{}",
            event["type"].to_text()
        );
    }
}

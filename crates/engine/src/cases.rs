//! What the shell does for a case: finds agents for its tasks in the turn that makes them, and calls those agents once
//! that turn is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use casehive_agents::{Agents, Call};
use casehive_core::case::{Attempt, Case, Command, Event, Status, Work, World};
use casehive_core::{Stream, Turn};
use casehive_spec::{Agent, Outcome, Reply};
use tokio_util::task::AbortOnDropHandle;

use crate::dispatch::Seat;
use crate::runner::{Driven, Message, Place, Residence};
use crate::{Current, Result, damaged};

/// How long one turn may spend on agents that only compute. Any more of them go the way of other agents.
const COMPUTE_MAX: Duration = Duration::from_millis(2);

/// A case's attempts, by dispatch.
#[derive(Default)]
pub struct Attempts {
    /// Recorded in this turn, and to be started after its commit.
    seated: BTreeMap<u64, Seat>,
    /// Dropping one stops the agent's work and frees its seat.
    running: BTreeMap<u64, AbortOnDropHandle<()>>,
}

impl Driven for Case {
    type Local = Attempts;
    /// A seat that has come free, for which the case was next in line.
    type Hint = Seat;

    async fn world(&self, place: &Place, commands: &[&Command]) -> Result<Option<World>> {
        let mut starts =
            commands.iter().filter_map(|command| if let Command::Start(start) = command { Some(start) } else { None });
        let own = self.exists().then_some((self.revision, &self.definition));
        let Some((number, id)) = own.or_else(|| starts.next().map(|start| (start.revision, &start.definition))) else {
            return Ok(None);
        };
        let (own, current) = (place.tenant.revision(&place.engine, number).await?, place.tenant.current());
        let definition = own.definition(id).cloned().ok_or_else(|| damaged("a case", "its definition is missing"))?;
        Ok(Some(World { definition, own, current: current.revision.clone(), current_number: current.number }))
    }

    fn conclude(
        turn: &mut Turn<Self>,
        attempts: &mut Attempts,
        place: &Place,
        world: &Option<World>,
        mut offered: Vec<Seat>,
    ) {
        let Some(known) = world else { return };
        let began = Instant::now();
        loop {
            let (mut seats, last) = (Vec::new(), turn.last_dispatch());
            Case::offer_tasks(turn, known, |task| {
                let (assignment, seat) = place.tenant.dispatcher.assign(task, known.current_number, &mut offered);
                seats.extend(seat);
                assignment
            });
            attempts.seated.extend((last + 1..).zip(seats));

            let mut computed = false;
            for attempt in turn.attempts_owed().filter(|attempt| attempt.dispatch > last).cloned().collect::<Vec<_>>() {
                let pure =
                    agent_of(&attempt, known).filter(|agent| Agents::is_pure(agent) && began.elapsed() < COMPUTE_MAX);
                let (Some(agent), Ok(work)) = (pure, turn.work(&attempt, known)) else { continue };
                let reply = Agents::compute(&call(agent, &work, place, known, &place.tenant.current()));
                attempts.seated.remove(&attempt.dispatch);
                Case::decide(turn, Command::Reply { dispatch: attempt.dispatch, reply }, world).ok();
                computed = true;
            }
            if !computed {
                return;
            }
        }
    }

    fn committed(self: &Arc<Self>, attempts: &mut Attempts, place: &Place, world: &Option<World>, events: &[Event]) {
        let Some(world) = world else { return };
        place.tenant.metrics.count_events(self, events);
        let (mut seated, mut before) = (std::mem::take(&mut attempts.seated), std::mem::take(&mut attempts.running));
        for attempt in self.attempts_owed() {
            let start = || {
                let task = attempt_task(self, attempt, seated.remove(&attempt.dispatch), place.clone(), world.clone());
                (!place.engine.is_stopping()).then(|| AbortOnDropHandle::new(tokio::spawn(task)))
            };
            attempts
                .running
                .extend(before.remove(&attempt.dispatch).or_else(start).map(|task| (attempt.dispatch, task)));
        }
        self.pools().for_each(|pool| place.tenant.dispatcher.join_line(pool, &self.id));
    }

    fn failed(attempts: &mut Attempts) {
        attempts.seated.clear();
    }

    fn residence(&self, attempts: &Attempts) -> Residence {
        match self.status() {
            _ if !attempts.running.is_empty() => Residence::Working,
            status if status.has_ended() || !self.exists() => Residence::Over,
            Status::Running if self.wake_at().is_some() || self.pools().any(|pool| pool.available) => {
                Residence::Pending
            }
            _ => Residence::Idle,
        }
    }
}

/// Makes one attempt and posts its reply. One that has no seat was cut off by a crash, and is first in line for one.
fn attempt_task(
    case: &Case,
    attempt: &Attempt,
    seat: Option<Seat>,
    place: Place,
    world: World,
) -> impl Future<Output = ()> + use<> {
    let (work, attempt) = (case.work(attempt, &world), attempt.clone());
    async move {
        let reply: Reply = match (agent_of(&attempt, &world), work) {
            (None, _) => Outcome::Failed("the agent is no longer in the project".into()).into(),
            (_, Err(reason)) => Outcome::Failed(reason).into(),
            (Some(agent), Ok(work)) => {
                let dispatcher = &place.tenant.dispatcher;
                let _seat = match seat {
                    Some(seat) => Some(seat),
                    None => dispatcher.reclaim_seat(agent).await,
                };
                let reply =
                    Box::pin(place.engine.agents.call(&call(agent, &work, &place, &world, &place.tenant.current())))
                        .await;
                if let Outcome::Busy(busy) = &reply.outcome {
                    dispatcher.rest(agent, busy.retry_after);
                }
                reply
            }
        };
        place.post::<Case>(Message::Tell(Command::Reply { dispatch: attempt.dispatch, reply }));
    }
}

fn agent_of<'a>(attempt: &Attempt, world: &'a World) -> Option<&'a Agent> {
    world.current.agents_for(&world.definition).find(|agent| agent.name == attempt.agent)
}

fn call<'a>(agent: &'a Agent, work: &'a Work, place: &'a Place, world: &'a World, current: &'a Current) -> Call<'a> {
    Call {
        agent,
        case: &place.id,
        key: &work.key,
        capability: &work.capability,
        declared: world.definition.capability(&work.capability),
        attempt: work.attempt,
        last_failure: work.last_failure.as_deref(),
        input: work.input.clone(),
        scope: world.current.scope(&world.definition),
        limits: &world.current.project.limits,
        secrets: &current.secrets,
        folder: &current.folder,
    }
}

//! Shares a tenant's agents among its cases.
//!
//! An agent has as many seats as it can have attempts. A task that finds none free waits in the line of its pool, and
//! a seat that comes free is handed straight to the first case in line, so that no newcomer can take it. A case with
//! more tasks then joins the back, so one with ten thousand does not starve one with one.

mod line;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use casehive_core::CaseId;
use casehive_core::case::Case;
use casehive_core::routing::{Assignment, Hold, Pool, Presence, ReadyTask, Routed};
use casehive_spec::{Agent, Name};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::cases::Handover;
use crate::runner::Input;
use crate::{Current, Engine, Tenant};
use line::Line;

/// The cases of a line that is out of date are woken to find a new one. They take seats of a made-up agent with no
/// name, which bounds how many are awake at once.
const REQUEUEING_MAX: usize = 128;

pub(crate) struct Dispatcher {
    engine: Weak<Engine>,
    tenant: Weak<Tenant>,
    hall: Mutex<Hall>,
}

#[derive(Default)]
struct Hall {
    /// By agent id.
    benches: HashMap<Name, Bench>,
    lines: BTreeMap<Pool, Line>,
    /// Counts joinings, so that the lines which share an agent are served in one order.
    tickets: u64,
}

/// One agent's seats.
#[derive(Default)]
struct Bench {
    taken: usize,
    resting_until: Option<Instant>,
    /// Attempts that a crash cut off, and how many seats their agent has.
    reclaiming: VecDeque<(oneshot::Sender<Seat>, usize)>,
}

impl Bench {
    fn is_free(&self, capacity: usize) -> bool {
        self.taken < capacity && self.resting_until.is_none_or(|until| until <= Instant::now())
    }
}

/// The right to one attempt on one agent. Dropping it passes it on.
pub struct Seat {
    dispatcher: Arc<Dispatcher>,
    agent: Name,
}

impl Drop for Seat {
    fn drop(&mut self) {
        let waited_for = {
            let mut hall = self.dispatcher.hall.lock();
            let bench = hall.benches.entry(self.agent.clone()).or_default();
            bench.taken -= 1;
            !bench.reclaiming.is_empty() || !hall.lines.is_empty()
        };
        if waited_for {
            self.dispatcher.serve_all();
        }
    }
}

impl Dispatcher {
    pub fn new(engine: Weak<Engine>, tenant: Weak<Tenant>) -> Arc<Self> {
        Arc::new(Self { engine, tenant, hall: Mutex::default() })
    }

    /// Routes a task, and takes a seat for it if it goes anywhere. `offered` are the seats handed to its case.
    pub fn assign(
        self: &Arc<Self>,
        task: &ReadyTask,
        edition: u64,
        offered: &mut Vec<Seat>,
    ) -> (Assignment, Option<Seat>) {
        let wait = |agents: Vec<&Agent>, available| {
            (
                Assignment::Wait(Pool {
                    edition,
                    agents: agents.iter().map(|agent| agent.id.clone()).collect(),
                    available,
                    hold: None,
                }),
                None,
            )
        };
        let (Some(engine), Some(tenant)) = (self.engine.upgrade(), self.tenant.upgrade()) else {
            return wait(Vec::new(), false);
        };
        let mut hall = self.hall.lock();
        let presence = |agent: &Agent| hall.presence(agent, tenant.capacity(&engine, agent), offered);
        let routed = tenant.learning.lock().roster.route(task, presence, &*engine.options.router);
        let (chosen, decision) = match routed {
            Routed::To(agent, decision) => (agent, decision),
            Routed::Wait(agents) => return wait(agents, true),
            Routed::Nobody(agents) => return wait(agents, false),
        };
        let seat = match offered.iter().position(|seat| seat.agent == chosen.id) {
            Some(index) => offered.swap_remove(index),
            None => self.take_seat(&mut hall, &chosen.id),
        };
        (Assignment::To { agent: chosen.name.clone(), decision }, Some(seat))
    }

    pub fn presence(&self, agent: &Agent) -> Presence {
        let capacity = self
            .engine
            .upgrade()
            .zip(self.tenant.upgrade())
            .and_then(|(engine, tenant)| tenant.capacity(&engine, agent));
        self.hall.lock().presence(agent, capacity, &[])
    }

    /// How many cases wait for any of these agents, of those that are in memory.
    pub fn waiting_for(&self, agents: &[Name]) -> usize {
        let hall = self.hall.lock();
        hall.lines
            .iter()
            .filter(|(pool, _)| pool.agents.iter().any(|id| agents.contains(id)))
            .map(|(_, line)| line.len())
            .sum()
    }

    pub fn is_idle(&self, agent: &Name) -> bool {
        self.hall.lock().benches.get(agent).is_none_or(|bench| bench.taken == 0)
    }

    fn take_seat(self: &Arc<Self>, hall: &mut Hall, agent: &Name) -> Seat {
        hall.benches.entry(agent.clone()).or_default().taken += 1;
        Seat { dispatcher: self.clone(), agent: agent.clone() }
    }

    pub async fn reclaim_seat(self: &Arc<Self>, agent: &Agent) -> Option<Seat> {
        let (sender, seat) = oneshot::channel();
        self.hall
            .lock()
            .benches
            .entry(agent.id.clone())
            .or_default()
            .reclaiming
            .push_back((sender, agent.max_concurrent()));
        self.serve_all();
        seat.await.ok()
    }

    /// Gives a busy agent nothing for a while.
    pub fn rest(self: &Arc<Self>, agent: &Agent, asked: Option<Duration>) {
        let Some(current) = self.tenant.upgrade().map(|tenant| tenant.current()) else { return };
        let routing = &current.revision.project.routing;
        // An agent that keeps asking for no rest at all must not be called in a tight loop.
        let until =
            Instant::now() + asked.unwrap_or(routing.rest.0).max(Duration::from_millis(50)).min(routing.busy_limit.0);
        let mut hall = self.hall.lock();
        let bench = hall.benches.entry(agent.id.clone()).or_default();
        bench.resting_until = bench.resting_until.max(Some(until));
        let dispatcher = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep_until(until).await;
            dispatcher.serve_all();
        });
    }

    /// Call after the commit that records the wait, so that a line which has spilled finds the case in the store.
    pub fn join_line(self: &Arc<Self>, pool: &Pool, case: &CaseId) {
        let may_spill = self.engine.upgrade().is_some_and(|engine| engine.options.serving);
        let mut hall = self.hall.lock();
        hall.tickets += 1;
        let ticket = hall.tickets;
        hall.lines.entry(pool.clone()).or_default().join(case, ticket, may_spill);
        drop(hall);
        self.serve_all();
    }

    /// Hands out every seat that is both free and waited for.
    pub fn serve_all(self: &Arc<Self>) {
        let (Some(engine), Some(tenant)) = (self.engine.upgrade(), self.tenant.upgrade()) else { return };
        if engine.is_stopping() {
            return;
        }
        let (current, mut reclaimed, mut handed) = (tenant.current(), Vec::new(), Vec::new());
        let mut hall = self.hall.lock();
        for (agent, bench) in &mut hall.benches {
            while let Some((sender, _)) = bench.reclaiming.pop_front_if(|(_, capacity)| bench.taken < *capacity) {
                bench.taken += 1;
                reclaimed.push((sender, Seat { dispatcher: self.clone(), agent: agent.clone() }));
            }
        }
        while let Some((pool, agent)) = hall.next_to_serve(&engine, &tenant, &current) {
            let case = hall.lines.get_mut(&pool).and_then(Line::leave);
            handed.extend(case.map(|case| (case, self.take_seat(&mut hall, &agent))));
        }
        hall.lines.retain(|_, line| line.is_waiting());
        for (pool, line) in &mut hall.lines {
            if let Some(page) = line.begin_refill() {
                tokio::spawn(self.clone().refill(pool.clone(), page));
            }
        }
        // A seat that finds no taker is dropped, which takes the lock again.
        drop(hall);
        reclaimed.into_iter().for_each(|(sender, seat)| drop(sender.send(seat)));
        handed
            .into_iter()
            .for_each(|(case, seat)| engine.place(&tenant, &case).post::<Case>(Input::Hint(Handover::Offered(seat))));
    }
}

impl Hall {
    /// As it is for a case that has been handed the seats `offered`.
    fn presence(&self, agent: &Agent, capacity: Option<usize>, offered: &[Seat]) -> Presence {
        let (bench, held) = (self.benches.get(&agent.id), offered.iter().filter(|seat| seat.agent == agent.id).count());
        let (taken, resting) = bench.map_or((0, false), |bench| (bench.taken, !bench.is_free(usize::MAX)));
        let awaited = || {
            self.lines.iter().any(|(pool, line)| line.is_waiting() && pool.available && pool.agents.contains(&agent.id))
        };
        let free = !resting && capacity.is_some_and(|capacity| held > 0 || (taken < capacity && !awaited()));
        Presence { available: capacity.is_some(), resting, free, in_flight: taken - held }
    }

    /// The line whose first case has waited longest, among those that a free seat would help, and whose seat that is.
    fn next_to_serve(&self, engine: &Engine, tenant: &Tenant, current: &Current) -> Option<(Pool, Name)> {
        let is_free = |id: &Name, capacity| self.benches.get(id).map_or(capacity > 0, |bench| bench.is_free(capacity));
        let servable = self.lines.iter().filter_map(|(pool, line)| {
            let ticket = line.first_ticket()?;
            let mut available =
                pool.agents.iter().filter_map(|id| Some((id, tenant.capacity(engine, current.agent(id)?)?))).peekable();
            let cap = if let Some(Hold::CostCap(cap)) = &pool.hold { Some(cap) } else { None };
            let still_held =
                pool.hold.is_none() || tenant.hold(cap, current.revision.project.budget.cost_per_day).is_some();
            let agent =
                match pool.edition == current.edition && pool.available == available.peek().is_some() && still_held {
                    true => available.find(|(id, capacity)| is_free(id, *capacity))?.0.clone(),
                    false => Some(Name::default()).filter(|nobody| is_free(nobody, REQUEUEING_MAX))?,
                };
            Some((ticket, pool, agent))
        });
        servable.min_by_key(|(ticket, ..)| *ticket).map(|(_, pool, agent)| (pool.clone(), agent))
    }
}

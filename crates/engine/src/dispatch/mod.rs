//! Shares a tenant's agents among its cases.
//!
//! An agent has as many permits as it can have attempts. A task that finds none free waits in the queue of its pool, and
//! a permit that comes free is handed straight to the first case in queue, so that no newcomer can take it. A case with
//! more tasks then joins the back, so one with ten thousand does not starve one with one.

mod queue;
mod rest;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use casehive_core::CaseId;
use casehive_core::case::Case;
use casehive_core::routing::{Assignment, Hold, Pool, Presence, ReadyTask, Routed};
use casehive_spec::{Agent, Definition, Name};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::cases::Handover;
use crate::runner::Input;
use crate::{Current, Engine, Tenant};
use queue::Queue;

/// The cases of a queue that is out of date are woken to find a new one. They take permits of a made-up agent with no
/// name, which bounds how many are awake at once.
const REQUEUEING_MAX: usize = 128;

/// Routing learns of a setback only once it is committed. An agent with this many still on their way to the store is
/// given nothing more, so one that fails at once cannot take a whole burst of tasks before it is found out.
const UNLEARNT_SETBACKS_MAX: usize = 8;

pub(crate) struct Dispatcher {
    engine: Weak<Engine>,
    tenant: Weak<Tenant>,
    scheduler: Mutex<Scheduler>,
}

#[derive(Default)]
struct Scheduler {
    /// By agent id.
    agents: BTreeMap<Name, AgentSlots>,
    queues: BTreeMap<Pool, Queue>,
    /// Counts joinings, so that the queues which share an agent are served in one order.
    tickets: u64,
    /// The demoted agents whose retest is still on its way to the store.
    retesting: Vec<Name>,
}

/// One agent's permits.
#[derive(Default)]
struct AgentSlots {
    taken: usize,
    /// How many of those are held for attempts that have gone wrong.
    setbacks: usize,
    resting_until: Option<Instant>,
    /// How many rests it has had since it last did anything but ask for one.
    rests: u32,
    /// Attempts that a crash cut off, and how many permits their agent has.
    reclaiming: VecDeque<(oneshot::Sender<Permit>, usize)>,
}

impl AgentSlots {
    fn is_free(&self, capacity: usize) -> bool {
        self.taken < capacity && self.setbacks < UNLEARNT_SETBACKS_MAX && !self.is_resting()
    }

    fn is_resting(&self) -> bool {
        self.resting_until.is_some_and(|until| Instant::now() < until)
    }
}

/// The right to one attempt on one agent. Dropping it passes it on.
pub struct Permit {
    dispatcher: Arc<Dispatcher>,
    agent: Name,
    has_setback: bool,
    is_uncommitted_retest: bool,
}

impl Permit {
    fn new(dispatcher: &Arc<Dispatcher>, agent: &Name) -> Self {
        Self { dispatcher: dispatcher.clone(), agent: agent.clone(), has_setback: false, is_uncommitted_retest: false }
    }

    /// Call once routing has learnt of the task that it was taken for.
    pub(crate) fn note_committed(&mut self) {
        if std::mem::take(&mut self.is_uncommitted_retest) {
            self.dispatcher.scheduler.lock().retesting.retain(|agent| *agent != self.agent);
        }
    }

    pub(crate) fn note_setback(&mut self) {
        if !std::mem::replace(&mut self.has_setback, true) {
            self.dispatcher.scheduler.lock().agents.entry(self.agent.clone()).or_default().setbacks += 1;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.note_committed();
        let waited_for = {
            let mut scheduler = self.dispatcher.scheduler.lock();
            let slots = scheduler.agents.entry(self.agent.clone()).or_default();
            slots.taken -= 1;
            slots.setbacks -= usize::from(self.has_setback);
            debug_assert!(slots.setbacks <= slots.taken, "each setback has a permit");
            !slots.reclaiming.is_empty() || !scheduler.queues.is_empty()
        };
        if waited_for {
            self.dispatcher.serve_all();
        }
    }
}

impl Dispatcher {
    pub fn new(engine: Weak<Engine>, tenant: Weak<Tenant>) -> Arc<Self> {
        Arc::new(Self { engine, tenant, scheduler: Mutex::default() })
    }

    /// Routes a task, and takes a permit for it if it goes anywhere. `offered` are the permits handed to its case.
    /// Unless it `is_admitted`, it waits for an agent that has quotas at their semaphores, and not here.
    pub fn assign(
        self: &Arc<Self>,
        task: &ReadyTask,
        is_admitted: bool,
        edition: u64,
        offered: &mut Vec<Permit>,
    ) -> (Assignment, Option<Permit>) {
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
        let mut scheduler = self.scheduler.lock();
        let needs_admission = |agent: &Agent| !is_admitted && !agent.quotas.is_empty();
        let presence = |agent: &Agent| {
            let presence = scheduler.presence(agent, tenant.capacity(&engine, agent), offered);
            Presence { free: presence.free || (needs_admission(agent) && !presence.resting), ..presence }
        };
        let routed = tenant.learning.lock().roster.route(task, presence, &scheduler.retesting, &*engine.options.router);
        let (chosen, decision, is_retest) = match routed {
            Routed::To { agent, decision, is_retest } => (agent, decision, is_retest),
            Routed::Wait(agents) => return wait(agents, true),
            Routed::Nobody(agents) => return wait(agents, false),
        };
        let agent = chosen.name.clone();
        if needs_admission(chosen) && !is_retest {
            return (Assignment::Reserve { agent, decision }, None);
        }
        let mut permit = match offered.iter().position(|permit| permit.agent == chosen.id) {
            Some(index) => offered.swap_remove(index),
            None => self.take_permit(&mut scheduler, &chosen.id),
        };
        if is_retest {
            permit.is_uncommitted_retest = true;
            scheduler.retesting.push(chosen.id.clone());
        }
        match needs_admission(chosen) {
            true => (Assignment::Reserve { agent, decision }, Some(permit)),
            false => (Assignment::To { agent, decision }, Some(permit)),
        }
    }

    pub fn presence(&self, agent: &Agent) -> Presence {
        let capacity = self
            .engine
            .upgrade()
            .zip(self.tenant.upgrade())
            .and_then(|(engine, tenant)| tenant.capacity(&engine, agent));
        self.scheduler.lock().presence(agent, capacity, &[])
    }

    /// How many cases wait for any of these agents, of those that are in memory.
    pub fn waiting_for(&self, agents: &[Name]) -> usize {
        let scheduler = self.scheduler.lock();
        scheduler
            .queues
            .iter()
            .filter(|(pool, _)| pool.agents.iter().any(|id| agents.contains(id)))
            .map(|(_, queue)| queue.len())
            .sum()
    }

    pub fn permits_taken(&self, agent: &Name) -> usize {
        self.scheduler.lock().agents.get(agent).map_or(0, |slots| slots.taken)
    }

    fn take_permit(self: &Arc<Self>, scheduler: &mut Scheduler, agent: &Name) -> Permit {
        scheduler.agents.entry(agent.clone()).or_default().taken += 1;
        Permit::new(self, agent)
    }

    /// None unless one of the agent's permits is free now, on a node that has only its part of them.
    pub fn try_reclaim(self: &Arc<Self>, agent: &Agent) -> Option<Permit> {
        let (engine, tenant) = self.engine.upgrade().zip(self.tenant.upgrade())?;
        let mut scheduler = self.scheduler.lock();
        let taken = scheduler.agents.get(&agent.id).map_or(0, |slots| slots.taken);
        (taken < tenant.allotted(&engine, agent)?).then(|| self.take_permit(&mut scheduler, &agent.id))
    }

    pub async fn reclaim(self: &Arc<Self>, agent: &Agent) -> Option<Permit> {
        let (sender, permit) = oneshot::channel();
        self.scheduler
            .lock()
            .agents
            .entry(agent.id.clone())
            .or_default()
            .reclaiming
            .push_back((sender, agent.max_concurrent()));
        self.serve_all();
        permit.await.ok()
    }

    /// Call after the commit that records the wait, so that a queue which has spilled finds the case in the store.
    pub fn enqueue(self: &Arc<Self>, pool: &Pool, case: &CaseId, definition: &Arc<Definition>) {
        let may_spill = self.engine.upgrade().is_some_and(|engine| engine.options.serving);
        let mut scheduler = self.scheduler.lock();
        scheduler.tickets += 1;
        let ticket = scheduler.tickets;
        scheduler.queues.entry(pool.clone()).or_default().join(case, definition, ticket, may_spill);
        drop(scheduler);
        self.serve_all();
    }

    /// Hands out every permit that is both free and waited for.
    pub fn serve_all(self: &Arc<Self>) {
        let (Some(engine), Some(tenant)) = (self.engine.upgrade(), self.tenant.upgrade()) else { return };
        if engine.is_stopping() {
            return;
        }
        let (current, mut reclaimed, mut handed) = (tenant.current(), Vec::new(), Vec::new());
        let mut scheduler = self.scheduler.lock();
        for (agent, slots) in &mut scheduler.agents {
            while let Some((sender, _)) = slots.reclaiming.pop_front_if(|(_, capacity)| slots.taken < *capacity) {
                slots.taken += 1;
                reclaimed.push((sender, Permit::new(self, agent)));
            }
        }
        while let Some((pool, agent)) = scheduler.next_to_serve(&engine, &tenant, &current) {
            let case = scheduler.queues.get_mut(&pool).and_then(Queue::leave);
            handed.extend(case.map(|case| (case, self.take_permit(&mut scheduler, &agent))));
        }
        scheduler.queues.retain(|_, queue| queue.is_waiting());
        for (pool, queue) in &mut scheduler.queues {
            if let Some(page) = queue.begin_refill() {
                engine.spawn(self.clone().refill(pool.clone(), page));
            }
        }
        // A permit that finds no taker is dropped, which takes the lock again.
        drop(scheduler);
        for (sender, permit) in reclaimed {
            sender.send(permit).ok();
        }
        for (case, permit) in handed {
            engine.place::<Case>(&tenant, &case).post([Input::hint::<Case>(Handover::Offered(permit))]);
        }
    }
}

impl Scheduler {
    /// As it is for a case that has been handed the permits `offered`.
    fn presence(&self, agent: &Agent, capacity: Option<usize>, offered: &[Permit]) -> Presence {
        let slots = self.agents.get(&agent.id);
        let held = offered.iter().filter(|permit| permit.agent == agent.id).count();
        let resting = slots.is_some_and(AgentSlots::is_resting);
        let is_awaited = || {
            self.queues
                .iter()
                .any(|(pool, queue)| queue.is_waiting() && pool.available && pool.agents.contains(&agent.id))
        };
        let has_room = |capacity| slots.map_or(capacity > 0, |slots| slots.is_free(capacity)) && !is_awaited();
        Presence {
            available: capacity.is_some(),
            resting,
            free: !resting && capacity.is_some_and(|capacity| held > 0 || has_room(capacity)),
            in_flight: slots.map_or(0, |slots| slots.taken) - held,
        }
    }

    /// The queue whose first case has waited longest, among those that a free permit would help, and whose permit that is.
    fn next_to_serve(&self, engine: &Engine, tenant: &Tenant, current: &Current) -> Option<(Pool, Name)> {
        let mut next: Option<(u64, &Pool, Name)> = None;
        for (pool, queue) in &self.queues {
            let Some(ticket) = queue.first_ticket() else { continue };
            if next.as_ref().is_none_or(|(earliest, ..)| ticket < *earliest)
                && let Some(agent) = self.free_agent(pool, queue, engine, tenant, current)
            {
                next = Some((ticket, pool, agent));
            }
        }
        next.map(|(_, pool, agent)| (pool.clone(), agent))
    }

    /// The agent whose permit a queue's first case can have now.
    fn free_agent(
        &self,
        pool: &Pool,
        queue: &Queue,
        engine: &Engine,
        tenant: &Tenant,
        current: &Current,
    ) -> Option<Name> {
        let is_free = |id: &Name, capacity| self.agents.get(id).map_or(capacity > 0, |slots| slots.is_free(capacity));
        let capacity = |id| Some((id, tenant.capacity(engine, queue.agent(id, current)?)?));
        let mut available = pool.agents.iter().filter_map(capacity).peekable();

        let cap = if let Some(Hold::CostCap(cap)) = &pool.hold { Some(cap) } else { None };
        let per_day = current.revision.project.budget.cost_per_day;
        let is_released = pool.hold.is_some() && tenant.hold(cap, per_day, 0.0, engine.now()).is_none();
        let is_unknown = pool.agents.iter().any(|id| queue.agent(id, current).is_none());
        if pool.edition != current.edition || pool.available != available.peek().is_some() || is_released || is_unknown
        {
            return Some(Name::default()).filter(|nobody| is_free(nobody, REQUEUEING_MAX));
        }
        available.find(|(id, capacity)| is_free(id, *capacity)).map(|(id, _)| id.clone())
    }
}

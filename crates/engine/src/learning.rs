//! What a node learns from the committed events of many cases: evidence for routing, and the latest results.
//!
//! Each part is saved as a checkpoint a moment after it changes, so a busy agent's evidence is written a few times a
//! second and not once for each attempt. Where nodes differ on a part, the latest to have changed it is right.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::{Case, Event, World};
use casehive_core::evolution::Recent;
use casehive_core::routing::{Ended, Observation, Roster};
use casehive_core::{Principal, Time};
use casehive_expr::to_json;
use casehive_spec::{Agent, Name};
use casehive_store::Checkpoint;

use crate::runner::Place;
use crate::{Engine, Result, Tenant};

/// A crash loses what was learnt in this last stretch of time, and nothing else.
const SAVE_AFTER: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Learning {
    pub roster: Roster,
    /// Of cases, and of attempts.
    pub recent: [Recent; 2],
    versions: BTreeMap<Part, i64>,
    unsaved: BTreeSet<Part>,
    /// Whether a task is about to save them.
    is_saving: bool,
}

/// What one checkpoint holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Recent,
    Evidence { capability: Name, agent: Name },
}

impl Part {
    /// No name can hold this character. A checkpoint whose name starts with it is no part of what is learnt.
    const SEPARATOR: &str = "\t";

    fn evidence(agent: &Agent, capability: &Name) -> Self {
        Self::Evidence { capability: capability.clone(), agent: agent.evidence_id.clone() }
    }

    fn named(name: &str) -> Self {
        match name.split_once(Self::SEPARATOR) {
            Some((capability, agent)) => Self::Evidence { capability: capability.into(), agent: agent.into() },
            None => Self::Recent,
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Recent => "recent".into(),
            Self::Evidence { capability, agent } => [capability, Self::SEPARATOR, agent].concat(),
        }
    }
}

impl Learning {
    const CASES: usize = 0;
    const ATTEMPTS: usize = 1;

    fn learn(&mut self, case: &Case, event: &Event, world: &World, at: Time) {
        let settings = &world.current.project.routing;
        let (ended, tried) = match event {
            Event::TaskCompleted { tried, .. } => (Ended::Completed, tried),
            Event::TaskDeclined(setback) => (Ended::Declined, &setback.tried),
            Event::TaskFailed(setback) | Event::TaskExpired(setback) => (Ended::Failed, &setback.tried),
            Event::TaskDispatched { agent, .. } if world.agent(agent).is_some_and(|it| !it.quotas.is_empty()) => return,
            Event::TaskDispatched { agent, capability, domain, .. }
            | Event::TaskRouted { agent, capability, domain, .. }
                if let Some(agent) = world.agent(agent) =>
            {
                return self.roster.note_task(agent, capability, domain.as_deref());
            }
            Event::FeedbackGiven { score, replaced } => {
                for (score, is_replaced) in replaced.iter().map(|it| (it, true)).chain([(&**score, false)]) {
                    let count = if is_replaced { Roster::retract } else { Roster::feedback };
                    for (agent, capability) in &score.credited {
                        let Some(agent) = world.agent(agent) else { continue };
                        count(&mut self.roster, agent, capability, score.feedback.score, settings);
                        self.note_change(Part::evidence(agent, capability), at);
                    }
                }
                return;
            }
            _ if event.ends_case()
                && let Some(completed) = case.is_stable() =>
            {
                return self.note_result(case, Self::CASES, completed, at);
            }
            _ => return,
        };
        self.note_result(case, Self::ATTEMPTS, ended == Ended::Completed, at);
        let Some(agent) = world.agent(&tried.agent) else { return };
        let took = Duration::from_millis(tried.duration_ms);
        let seen = Observation { ended, at, took, domain: tried.domain.as_deref() };
        self.roster.observe(agent, &tried.capability, &seen, settings);
        self.note_change(Part::evidence(agent, &tried.capability), at);
    }

    fn note_result(&mut self, case: &Case, ring: usize, is_good: bool, at: Time) {
        if case.system.is_none() {
            self.recent[ring].push(is_good);
            self.note_change(Part::Recent, at);
        }
    }

    fn note_change(&mut self, part: Part, at: Time) {
        let version = self.versions.entry(part.clone()).or_default();
        *version = (*version + 1).max(at.millis() * 1000);
        self.unsaved.insert(part);
    }

    fn checkpoint(&self, part: &Part) -> Checkpoint {
        let body = match part {
            Part::Recent => to_json(&self.recent),
            Part::Evidence { capability, agent } => to_json(self.roster.saved(capability, agent)),
        };
        Checkpoint { name: part.name(), version: self.versions[part], body }
    }

    /// Evidence is only ever advice, so what cannot be read is started afresh.
    fn restore(&mut self, Checkpoint { name, version, body }: Checkpoint) {
        let part = Part::named(&name);
        if self.versions.get(&part).is_some_and(|known| *known >= version) {
            return;
        }
        match part.clone() {
            Part::Recent => self.recent = serde_json::from_str(&body).unwrap_or_default(),
            Part::Evidence { capability, agent } => {
                self.roster.restore(capability, agent, serde_json::from_str(&body).unwrap_or_default());
            }
        }
        self.versions.insert(part, version);
    }
}

impl Place {
    /// Teaches the tenant's evidence and spending what a case has committed.
    pub(crate) fn learn_from(&self, case: &Case, events: &[Event], world: &World, at: Time) {
        for (_, tried) in events.iter().filter_map(Event::attempt).filter(|(_, tried)| tried.usage.cost > 0.0) {
            self.tenant.spend(case.cost_cap.as_ref(), tried.usage.cost, at);
        }
        let mut learning = self.tenant.learning.lock();
        for event in events {
            let setback = event.setback().filter(|_| case.system != Some(Principal::Notifier));
            let tried = setback.and_then(|it| Some((world.agent(&it.tried.agent)?, &it.tried.capability)));
            let sound = tried.filter(|(agent, capability)| !learning.roster.is_failing(agent, capability));
            learning.learn(case, event, world, at);
            if let Some((agent, capability)) =
                sound.filter(|(agent, capability)| learning.roster.is_failing(agent, capability))
            {
                self.raise_degraded(agent, capability);
            }
        }
        if !learning.unsaved.is_empty() && !learning.is_saving {
            learning.is_saving = true;
            self.engine.spawn(save_soon(self.engine.clone(), self.tenant.clone()));
        }
    }
}

/// An engine that stops saves what is left itself.
async fn save_soon(engine: Arc<Engine>, tenant: Arc<Tenant>) {
    while tokio::time::timeout(SAVE_AFTER, engine.stopping()).await.is_err() {
        // The turns that meet the same fault report it.
        tenant.save_checkpoints(&engine).await.ok();
        let mut learning = tenant.learning.lock();
        if learning.unsaved.is_empty() {
            learning.is_saving = false;
            return;
        }
    }
}

impl Tenant {
    pub(crate) async fn load_checkpoints(&self, engine: &Engine) -> Result<()> {
        let checkpoints = engine.store.checkpoints(&self.id).await?;
        for checkpoint in checkpoints.into_iter().filter(|it| !it.name.starts_with(Part::SEPARATOR)) {
            self.learning.lock().restore(checkpoint);
        }
        Ok(())
    }

    /// Returns once all that has been learnt so far is on disk.
    pub async fn save_checkpoints(&self, engine: &Engine) -> Result<()> {
        let checkpoints: Vec<_> = {
            let learning = self.learning.lock();
            learning.unsaved.iter().map(|part| learning.checkpoint(part)).collect()
        };
        if checkpoints.is_empty() {
            return Ok(());
        }
        engine.store.save_checkpoints(&self.id, checkpoints.clone()).await?;
        let mut learning = self.learning.lock();
        for saved in checkpoints {
            let part = Part::named(&saved.name);
            if learning.versions[&part] == saved.version {
                learning.unsaved.remove(&part);
            }
        }
        Ok(())
    }
}

//! What the engine learns from cases: evidence for the roster, and precedents for recall.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_core::Time;
use casehive_core::case::{Case, Command, Event, World, most_similar};
use casehive_core::evolution::Recent;
use casehive_core::lists;
use casehive_core::pauses::{Pauses, Switch};
use casehive_core::routing::{Ended, Observation, Roster};
use casehive_expr::Object;
use casehive_spec::Agent;
use casehive_store::{Checkpoint, Query};

use crate::runner::{Driven, Input, Place};
use crate::{Engine, Result, Tenant};

/// No name can hold this character.
const SEPARATOR: &str = "\t";

/// The checkpoint that holds the latest results.
const RECENT: &str = "recent";
const RECALL_RETRY: Duration = Duration::from_secs(1);

/// What a node folds from the results of many cases. Each part is saved as a checkpoint, in the commit that changed it, so it
/// survives a crash. Where nodes differ on a part, the latest to have changed it is right.
#[derive(Default)]
pub(crate) struct Learning {
    pub roster: Roster,
    /// Of cases, and of attempts.
    pub recent: [Recent; 2],
    /// By the checkpoint's name.
    versions: HashMap<String, i64>,
}

impl Learning {
    fn checkpoint(&mut self, name: String, body: serde_json::Result<String>, at: Time) -> Checkpoint {
        let version = self.versions.get(&name).map_or(0, |it| it + 1).max(at.millis() * 1000);
        match self.versions.get_mut(&name) {
            Some(known) => *known = version,
            None => drop(self.versions.insert(name.clone(), version)),
        }
        Checkpoint { name, version, body: body.unwrap_or_default() }
    }

    /// Evidence is only ever advice, so what cannot be read is started afresh.
    fn restore(&mut self, Checkpoint { name, version, body }: Checkpoint) {
        if self.versions.get(&name).is_some_and(|known| *known >= version) {
            return;
        }
        match name.split_once(SEPARATOR) {
            Some((capability, agent)) => {
                self.roster.restore(capability.into(), agent.into(), serde_json::from_str(&body).unwrap_or_default())
            }
            None => self.recent = serde_json::from_str(&body).unwrap_or_default(),
        }
        self.versions.insert(name, version);
    }

    pub fn learn(
        &mut self,
        case: &Case,
        events: &[&Event],
        at: Time,
        world: &World,
        checkpoints: &mut Vec<Checkpoint>,
    ) {
        let (settings, mut has_results) = (&world.current.project.routing, false);
        let name = |agent: &Agent, capability: &str| [capability, SEPARATOR, &agent.evidence_id].concat();
        for event in events {
            let (ended, tried) = match event {
                Event::TaskCompleted { tried, .. } => (Ended::Completed, tried),
                Event::TaskDeclined(setback) => (Ended::Declined, &setback.tried),
                Event::TaskFailed(setback) | Event::TaskExpired(setback) => (Ended::Failed, &setback.tried),
                Event::FeedbackGiven { score, credited, .. } => {
                    for (agent, capability) in
                        credited.iter().filter_map(|(agent, capability)| Some((world.agent(agent)?, capability)))
                    {
                        let body = serde_json::to_string(self.roster.feedback(agent, capability, *score, settings));
                        checkpoints.push(self.checkpoint(name(agent, capability), body, at));
                    }
                    continue;
                }
                _ => {
                    has_results |= self.note(case, 0, case.is_stable().filter(|_| event.ends_case()));
                    continue;
                }
            };
            has_results |= self.note(case, 1, Some(ended == Ended::Completed));
            let Some(agent) = world.agent(&tried.agent) else { continue };
            let seen = Observation {
                ended,
                at,
                took: Duration::from_millis(tried.duration_ms),
                domain: tried.domain.as_deref(),
            };
            let body = serde_json::to_string(self.roster.observe(agent, &tried.capability, &seen, settings));
            checkpoints.push(self.checkpoint(name(agent, &tried.capability), body, at));
        }
        if has_results {
            checkpoints.push(self.checkpoint(RECENT.into(), serde_json::to_string(&self.recent), at));
        }
    }

    fn note(&mut self, case: &Case, ring: usize, good: Option<bool>) -> bool {
        good.filter(|_| case.system.is_none()).map(|good| self.recent[ring].push(good)).is_some()
    }
}

impl Tenant {
    pub(crate) async fn load_checkpoints(&self, engine: &Engine) -> Result<()> {
        engine
            .store
            .checkpoints(&self.id)
            .await?
            .into_iter()
            .for_each(|checkpoint| self.learning.lock().restore(checkpoint));
        Ok(())
    }
}

/// Finds a case's precedents, and posts them to it.
pub(crate) async fn recall(features: Object, place: Place, world: World) {
    let Some(recall) = &world.definition.spec.cbr else { return };
    let (name, limit) = (Some(lists::precedents_of(&world.definition.id)), world.current.project.routing.recall_cases);
    let query = Query { list: lists::PRECEDENTS, name, newest_first: true, limit, ..Query::default() };
    let rows = loop {
        match place.engine.store.rows(&place.tenant.id, query.clone()).await {
            Ok(rows) => break rows,
            Err(error) => tracing::error!(tenant = %place.tenant.id, %error, "cannot read precedents"),
        }
        tokio::time::sleep(RECALL_RETRY).await;
    };
    let precedents =
        rows.iter().filter_map(|listed| casehive_expr::from_trusted_slice(listed.row.body.as_bytes()).ok());
    place.post::<Case>(Input::Tell(Command::Recalled {
        experiences: most_similar(recall, &features, precedents.collect()),
    }));
}

impl Driven for Pauses {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, _: &Place, _: &[&Switch]) -> Result<()> {
        Ok(())
    }

    fn committed(self: &Arc<Self>, _: &mut (), place: &Place, (): &(), _: &[Switch]) {
        let mut pauses = place.tenant.pauses.write();
        *pauses = std::cmp::max_by_key(pauses.clone(), self.clone(), |it| it.version);
        drop(pauses);
        place.tenant.dispatcher.serve_all();
    }
}

//! What the engine learns from cases: evidence for the roster, and precedents for recall.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::Time;
use casehive_core::case::{Case, Command, Event, World, lists, most_similar};
use casehive_core::pauses::{Pauses, Switch};
use casehive_core::routing::{Ended, Evidence, Observation};
use casehive_expr::Object;
use casehive_spec::{Agent, Name};
use casehive_store::{Mark, Query};

use crate::runner::{Driven, Message, Place};
use crate::{Engine, Result, Tenant};

/// No name can hold this character.
const SEPARATOR: char = '\t';

/// The mark that holds the latest results.
const RECENT: &str = "recent";
const RECALL_RETRY: Duration = Duration::from_secs(1);

impl Tenant {
    pub(crate) async fn load_roster(&self, engine: &Engine) -> Result<()> {
        *self.pauses.write() = Arc::new(self.stored(engine, Pauses::ID).await?);
        let marks = engine.store.marks(&self.id).await?;
        let mut roster = self.roster.lock();
        for mark in marks {
            roster.1 = roster.1.max(mark.version);
            if mark.name == RECENT {
                *self.recent.lock() = serde_json::from_str(&mark.body).unwrap_or_default();
            }
            // Evidence is only ever advice, so what cannot be read is started afresh.
            if let (Some((capability, agent)), Ok(evidence)) =
                (mark.name.split_once(SEPARATOR), serde_json::from_str(&mark.body))
            {
                roster.0.restore(capability.into(), agent.into(), evidence);
            }
        }
        Ok(())
    }

    /// Notes the end of a user's case, or of an attempt in one, for the breaker.
    pub(crate) fn note_result(&self, case: &Case, event: &Event, marks: &mut Vec<Mark>) {
        let attempt = event.attempt().filter(|(how, _)| *how != "busy").map(|_| (1, event.setback().is_none()));
        let end = || Some((0, case.is_stable().filter(|_| event.ends_case())?));
        let Some((index, good)) = attempt.or_else(end).filter(|_| case.system.is_none()) else { return };
        let (version, mut recent) = (&mut self.roster.lock().1, self.recent.lock());
        recent[index].push(good);
        *version += 1;
        marks.push(Mark {
            name: RECENT.into(),
            version: *version,
            body: serde_json::to_string(&*recent).unwrap_or_default(),
        });
    }

    /// Folds an event into the roster. The marks go into the commit that holds the event, so evidence survives a crash.
    pub(crate) fn learn(&self, event: &Event, at: Time, world: &World, marks: &mut Vec<Mark>) {
        let settings = &world.current.project.routing;
        let (ended, tried) = match event {
            Event::TaskCompleted { tried, .. } => (Ended::Completed, tried),
            Event::TaskDeclined(setback) => (Ended::Declined, &setback.tried),
            Event::TaskFailed(setback) | Event::TaskExpired(setback) => (Ended::Failed, &setback.tried),
            Event::FeedbackGiven { score, credited, .. } => {
                for (agent, capability) in
                    credited.iter().filter_map(|(agent, capability)| Some((world.agent(agent)?, capability)))
                {
                    let (roster, version) = &mut *self.roster.lock();
                    marks.push(mark(agent, capability, roster.feedback(agent, capability, *score, settings), version));
                }
                return;
            }
            _ => return,
        };
        let Some(agent) = world.agent(&tried.agent) else { return };
        let seen =
            Observation { ended, at, took: Duration::from_millis(tried.duration_ms), domain: tried.domain.as_deref() };
        let (roster, version) = &mut *self.roster.lock();
        marks.push(mark(agent, &tried.capability, roster.observe(agent, &tried.capability, &seen, settings), version));
    }
}

fn mark(agent: &Agent, capability: &Name, evidence: &Evidence, version: &mut i64) -> Mark {
    *version += 1;
    Mark {
        name: format!("{capability}{SEPARATOR}{}", agent.evidence_id),
        version: *version,
        body: serde_json::to_string(evidence).unwrap_or_default(),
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
    place.post::<Case>(Message::Tell(Command::Recalled {
        experiences: most_similar(recall, &features, precedents.collect()),
    }));
}

impl Driven for Pauses {
    type Local = ();
    type Hint = ();

    async fn world(&self, _: &Place, _: &[&Switch]) -> Result<()> {
        Ok(())
    }

    fn committed(self: &Arc<Self>, _: &mut (), place: &Place, (): &(), _: &[Switch]) {
        *place.tenant.pauses.write() = self.clone();
        place.tenant.dispatcher.serve_all();
    }
}

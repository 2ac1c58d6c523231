//! Looking up all that evolution decides by.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use casehive_core::case::{Case, Event};
use casehive_core::counter::Account;
use casehive_core::evolution::{Brief, Command, Evolution, Facts, Ratio, Suspect, Vital, Vitals};
use casehive_core::health::{Count, Counts, HealthReport};
use casehive_core::lists;
use casehive_core::quality::Lesson;
use casehive_core::{Stream, Time, counter};
use casehive_expr::Json;
use casehive_spec::{Agent, Level, Name, areas};
use casehive_store::Query;

use crate::runner::Place;
use crate::{Recorded, Result};

/// How many of the latest cases are looked through for an agent's failures, and how many of those are wanted.
const CASES_MAX: usize = 200;
const FAILURES_MAX: usize = 10;
const EVENTS_MAX: usize = 2000;
const LESSONS_MAX: usize = 500;

pub(super) async fn gather(place: &Place, state: &Evolution, commands: &[&Command]) -> Result<Facts> {
    let (Place { engine, tenant, .. }, current) = (place, place.tenant.current());
    let (health, readiness) = engine.readiness(tenant, Level::Inert).await?;
    let reach = health.area(areas::EXECUTION).map_or(health.window, |area| area.window).0;
    let reach_of_scores = health.area(areas::QUALITY).map_or(health.window, |area| area.window).0;
    // Counters begin on a second at the finest, so the one in which an improvement ended is left out.
    let tried = |target: &str| state.last_tried(target).map(|at| at + Duration::from_secs(1)).unwrap_or_default();
    let since = |target: &str| tried(target).max(engine.now() - reach);
    let mut suspects = Vec::new();
    for agent in current.revision.agents() {
        let in_violation = agent.capabilities.iter().any(|offered| {
            matches!(&*tenant.standing(agent, offered.name()).health, "BEHAVIORAL_VIOLATION" | "DEGRADED")
        });
        if in_violation
            || health.areas.iter().flat_map(|area| &area.blame).any(|it| it.agent.as_ref() == Some(&agent.id))
        {
            let (target, mut setbacks) = (agent.target(), BTreeMap::new());
            for blame in place.counts(since(&target), None).await?.blame(areas::EXECUTION) {
                let Some(cause) = blame.cause.filter(|_| blame.agent.as_ref() == Some(&agent.id)) else { continue };
                *setbacks.entry(cause).or_default() += blame.count;
            }
            suspects.push(Suspect {
                record: place.account(agent, since(&target)).await?.record,
                scores: place.account(agent, tried(&target).max(engine.now() - reach_of_scores)).await?.scores,
                target,
                in_violation,
                setbacks,
            });
        }
    }
    let mut briefs = BTreeMap::new();
    for it in state.all().filter(|it| it.needs_draft()) {
        let brief = match current.revision.targeted(&it.target) {
            Some(agent) => Brief {
                record: place.account(agent, since(&it.target)).await?.record,
                failures: place.failures(&it.target).await?,
            },
            None => Brief::default(),
        };
        briefs.insert(it.id.clone(), brief);
    }
    let low = suspects.iter().filter(|it| it.low_score(&current.files.project).is_some()).map(|it| it.target.clone());
    let proposed = commands.iter().filter_map(|command| match command {
        Command::Propose { proposal, .. } => current.files.target(&proposal.target).ok(),
        _ => None,
    });
    let targets: BTreeSet<_> =
        state.all().filter(|it| it.needs_lessons()).map(|it| it.target.clone()).chain(low).chain(proposed).collect();
    let mut lessons = BTreeMap::new();
    for agent in targets.iter().filter_map(|target| current.revision.targeted(target)).filter(|it| it.model.is_some()) {
        lessons.insert(agent.target(), place.lessons(agent).await?);
    }
    let watched = match state.experiments().watches.iter().map(|watch| watch.since).min() {
        Some(since) => engine.counters(tenant, "watch", since, None).await?,
        None => Vec::new(),
    };
    Ok(Facts { vitals: place.vitals(&health).await?, health, readiness, suspects, briefs, lessons, watched })
}

impl Place {
    async fn counts(&self, from: Time, to: Option<Time>) -> Result<Counts> {
        let mut counts = Counts::new(&self.tenant.id, None);
        counts.add(&self.engine.counters(&self.tenant, Count::PREFIX, from, to).await?);
        Ok(counts)
    }

    async fn account(&self, agent: &Agent, since: Time) -> Result<Account> {
        let counters = self.engine.counters(&self.tenant, &counter::of_agent(Some(&agent.id)), since, None).await?;
        Ok(counter::accounts(&counters, &self.tenant.current().revision).remove(&agent.id).unwrap_or_default())
    }

    async fn lessons(&self, agent: &Agent) -> Result<Vec<Lesson>> {
        let (mut most, secrets) = (Vec::new(), self.tenant.current().secrets.clone());
        for offered in &agent.capabilities {
            let query = Query {
                name: Some(offered.name().to_string()),
                newest_first: true,
                limit: LESSONS_MAX,
                ..Query::default()
            };
            most = std::cmp::max_by_key(self.engine.lessons(&self.tenant, query).await?.0, most, Vec::len);
        }
        Ok(most.into_iter().map(|lesson| lesson.masked(|value| secrets.mask_json(value))).collect())
    }

    async fn vitals(&self, health: &HealthReport) -> Result<Vitals> {
        let (edge, window) = (self.engine.now() - health.window.0, health.window.0);
        let windows = [self.counts(edge, None).await?, self.counts(edge - window, Some(edge)).await?];
        let recent = self.tenant.learning.lock().recent;
        let vital = |area: &str, recent| {
            let (score, samples) = health.area(area).map_or((0.0, 0), |it| (it.score, it.samples));
            let good = (score * samples as f64).round() as u64;
            let windows = windows.each_ref().map(|counts| Ratio { good: counts.good(area), bad: counts.bad(area) });
            Vital { assessed: Ratio { good, bad: samples - good }, recent, windows }
        };
        Ok(Vitals {
            result_score: health.result_score,
            stability: vital(areas::STABILITY, recent[0]),
            execution: vital(areas::EXECUTION, recent[1]),
        })
    }

    async fn failures(&self, target: &Name) -> Result<Vec<Json>> {
        let (Self { engine, tenant, .. }, mut failures) = (self, Vec::new());
        let query = Query { list: lists::CASES, newest_first: true, limit: CASES_MAX, ..Query::default() };
        for listed in engine.store.rows(&tenant.id, query).await? {
            let id = &listed.stream[Case::address("").len()..];
            let outline = engine.reader(tenant).skipping_values().case_history(id, 0, EVENTS_MAX).await?;
            if outline.iter().any(|it| it.event.setback().is_some()) {
                failures.extend(self.failures_in(id, target).await?);
            }
            if failures.len() >= FAILURES_MAX {
                break;
            }
        }
        failures.truncate(FAILURES_MAX);
        Ok(failures)
    }

    /// An input is not in the log, so the case is replayed up to each failure.
    async fn failures_in(&self, id: &str, target: &Name) -> Result<Vec<Json>> {
        let Self { engine, tenant, .. } = self;
        let (world, target) = (engine.read::<Case>(tenant, id).await?.world, target.clone());
        let events = engine.reader(tenant).case_history(id, 0, EVENTS_MAX).await?;
        let replay = move || {
            let mut case = Case::default();
            let failure = |Recorded { at, event, .. }: &Recorded<Event>| {
                let failure = (*world).as_ref().and_then(|world| case.failure(event, &target, world));
                case.apply(event, *at);
                failure
            };
            events.iter().filter_map(failure).take(FAILURES_MAX).collect()
        };
        engine.compute(tenant, replay).await
    }
}

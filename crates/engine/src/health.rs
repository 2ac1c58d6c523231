//! Reading health from the counters, and keeping its history.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::counter::Counters;
use casehive_core::health::{CapabilityArea, Count, Counts, HealthLog, HealthReport, Point, Readiness, Survey};
use casehive_core::{Stream, Time, health};
use casehive_spec::{Interval, Level, Project};
use casehive_store::{EVER, counter_start};

use crate::{Engine, Request, Result, Tenant};

/// A year of them.
const HOURS_MAX: usize = 366 * 24;
const HOUR: Duration = Duration::from_secs(3600);

impl Engine {
    pub fn areas(&self, project: &Project) -> Vec<Arc<dyn CapabilityArea>> {
        health::areas_of(project, &self.options.areas)
    }

    /// The counters with a prefix, from one time to another or to now.
    pub async fn counters(&self, tenant: &Tenant, prefix: &str, from: Time, to: Option<Time>) -> Result<Counters> {
        let (now, store) = (self.now().millis(), &self.store);
        let start = |time: Time| counter_start(time.millis(), now);
        Ok(store.counters(&tenant.id, prefix, start(from)..to.map_or(EVER, start)).await?)
    }

    pub async fn health(&self, tenant: &Tenant, window: Option<Interval>, of: Option<String>) -> Result<HealthReport> {
        self.survey(tenant, &tenant.current().revision.project, window, of).await
    }

    async fn survey(
        &self,
        tenant: &Tenant,
        project: &Project,
        window: Option<Interval>,
        definition: Option<String>,
    ) -> Result<HealthReport> {
        let (areas, now, mut until) = (self.areas(project), self.now(), EVER);
        let mut survey = Survey::new(project, &areas, Counts::new(&tenant.id, definition), window);
        while let Some(window) = survey.wants() {
            let from = counter_start((now - window).millis(), now.millis());
            survey.take(window, &self.store.counters(&tenant.id, Count::PREFIX, from..until).await?);
            until = from;
        }
        Ok(survey.report())
    }

    pub async fn readiness(&self, tenant: &Tenant, target: Level) -> Result<(HealthReport, Readiness)> {
        let current = tenant.current();
        let project = &current.revision.project;
        let report = self.survey(tenant, project, None, None).await?;
        let readiness = health::readiness(project, &self.areas(project), &report, target);
        Ok((report, readiness))
    }

    /// Adds a point to the history, unless nothing has changed.
    pub async fn record_health(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let point = Point::from(&self.health(tenant, None, None).await?);
        self.send::<HealthLog>(tenant, &HealthLog::id(self.now()), Request::new(point)).await.map(drop)
    }

    /// The points of a window, the oldest first. The scores that stood at its start are the first.
    pub async fn health_history(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        window: Duration,
    ) -> Result<Vec<(Time, Point)>> {
        let (since, mut points) = (self.now() - window, Vec::new());
        let first = HealthLog::address(&HealthLog::id(since));
        let before = HealthLog::address(&HealthLog::id(since - HOUR * HOURS_MAX as u32))..first.clone();
        let last_before = self.store.streams(&tenant.id, before, HOURS_MAX).await?.pop();
        let hours = self.store.streams(&tenant.id, first..HealthLog::address("~"), HOURS_MAX).await?;
        for address in last_before.into_iter().chain(hours) {
            let hour = self.read::<HealthLog>(tenant, &address[HealthLog::address("").len()..]).await?.state;
            points.extend(hour.points.iter().map(|(at, point)| (since.max(*at), point.clone())));
        }
        points.drain(..points.iter().rposition(|(at, _)| *at == since).unwrap_or(0));
        Ok(points)
    }
}

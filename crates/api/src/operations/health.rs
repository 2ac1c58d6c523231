//! Health, its history, outside observations, and readiness.

use casehive_core::Time;
use casehive_core::health::{HealthReport, Observations, Observed, Point, Readiness};
use casehive_engine::Request;
use casehive_spec::{Interval, Level, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::{LIMIT_MAX, limit};
use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

const OBSERVED_MAX: u64 = 1_000_000_000;

/// Says how the project is doing in each area, and who is to blame.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetHealth {
    /// Exactly this far back. Default: `health.window`, and further for an area with few samples.
    pub window: Option<Interval>,
    /// Only the cases of the definition with this name.
    pub definition: Option<String>,
}

impl Operation for GetHealth {
    type Output = HealthReport;
    const ROUTE: Route = Route::new("getHealth", Method::Get, "/health", Need::Read);

    async fn perform(self, session: &Session) -> Result<HealthReport> {
        self.definition.iter().try_for_each(|name| session.definition_name(name).map(drop))?;
        Ok(session.engine.health(&session.tenant, self.window, self.definition).await?)
    }
}

/// Gives the scores as they have been, the oldest first. A point is kept when a score has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetHealthHistory {
    /// Default: 7d.
    pub window: Option<Interval>,
    /// More points than this are thinned out evenly. Default, and at most, 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HealthPoint {
    pub at: Time,
    #[serde(flatten)]
    pub scores: Point,
}

impl Operation for GetHealthHistory {
    type Output = Page<HealthPoint>;
    const ROUTE: Route = Route::new("getHealthHistory", Method::Get, "/health/history", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let (window, limit) = (self.window.unwrap_or(Interval::seconds(7 * 86_400)), limit(self.limit, LIMIT_MAX)?);
        let points = session.engine.health_history(&session.tenant, window.0).await?;
        let step = points.len().div_ceil(limit).max(1);
        Ok(Page::whole(points.into_iter().rev().step_by(step).rev().map(|(at, scores)| HealthPoint { at, scores })))
    }
}

/// Adds good and bad results from outside, such as those of a test suite, to an area that is a ratio.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observe {
    pub id: String,
    #[serde(default)]
    #[schemars(range(max = OBSERVED_MAX))]
    pub good: u64,
    #[serde(default)]
    #[schemars(range(max = OBSERVED_MAX))]
    pub bad: u64,
    /// The name of the definition that they are about, if any.
    pub definition: Option<String>,
}

impl Operation for Observe {
    type Output = casehive_core::health::Assessment;
    const ROUTE: Route = Route::new("observe", Method::Post, "/areas/{id}/observations", Need::Write);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let (engine, tenant, Self { id, good, bad, .. }) = (&session.engine, &session.tenant, &self);
        let unknown = || Problem::not_found(format_args!("there is no area `{id}`; declare it under `health.areas`"));
        let areas = engine.areas(&tenant.current().revision.project);
        if !areas.iter().find(|area| area.id() == id).ok_or_else(unknown)?.takes_observations() {
            return Err(Problem::invalid(format_args!("`{id}` is no ratio, and takes no observations")));
        }
        if !(1..=OBSERVED_MAX).contains(good.max(bad)) {
            return Err(Problem::invalid(format_args!("give `good`, `bad` or both, each up to {OBSERVED_MAX}")));
        }
        let definition = self.definition.as_deref().map(|name| session.definition_name(name)).transpose()?;
        let observed =
            Observed { area: id.as_str().into(), definition, good: *good, bad: *bad, by: session.caller().name };
        engine.send::<Observations>(tenant, Observations::ID, Request::new(observed)).await?;
        engine.health(tenant, None, None).await?.area(id).cloned().ok_or_else(unknown)
    }
}

/// Says how far each area may be trusted to change itself, and what to do to reach a level.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetReadiness {
    /// Default: L2.
    pub target: Option<Level>,
}

impl Operation for GetReadiness {
    type Output = Readiness;
    const ROUTE: Route = Route::new("getReadiness", Method::Get, "/readiness", Need::Read);

    async fn perform(self, session: &Session) -> Result<Readiness> {
        Ok(session.engine.readiness(&session.tenant, self.target.unwrap_or(Level::Propose)).await?.1)
    }
}

impl Session {
    /// The name, if some definition has it in any namespace.
    fn definition_name(&self, name: &str) -> Result<Name> {
        let revision = self.tenant.current().revision.clone();
        let named = revision.definitions.iter().find(|it| &*it.id.name == name);
        Ok(named.map_or_else(|| revision.find(name, None, None), Ok).map_err(Problem::not_found)?.id.name.clone())
    }
}

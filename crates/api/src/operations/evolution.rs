//! The loop that proposes changes: its state, its tick, and what feeds it.

use casehive_core::case::CaseView;
use casehive_core::evolution::{Breaker, Budget, Claim, Command, Concern, Evolution, Trace, TrackRecord};
use casehive_core::stats::rounded;
use casehive_engine::Request;
use casehive_expr::Object;
use casehive_spec::{Edit, Interval, Name, sources};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cases::view;
use crate::{Method, Need, Operation, Problem, Result, Route, Session};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Evolution")]
pub struct EvolutionView {
    pub breaker: Breaker,
    pub categories: Vec<CategoryView>,
    pub budget: Budget,
    /// Those that have neither lapsed nor been used up.
    pub concerns: Vec<ConcernView>,
    /// The latest 20 that had something new, the latest first.
    pub ticks: Vec<Trace>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Category")]
pub struct CategoryView {
    pub name: Name,
    pub area: Name,
    pub paused: bool,
    #[serde(flatten)]
    pub record: TrackRecord,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConcernView {
    #[serde(flatten)]
    pub concern: Concern,
    pub strength: f64,
    /// Whether its source is among `evolution.sources`. If not, it counts for nothing.
    pub declared: bool,
}

/// Gives the breaker, the categories, the budget, the concerns and the latest ticks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetEvolution {}

impl Operation for GetEvolution {
    type Output = EvolutionView;
    const ROUTE: Route = Route::new("getEvolution", Method::Get, "/evolution", Need::Read);

    async fn perform(self, session: &Session) -> Result<EvolutionView> {
        Ok(session.evolution_view(&session.tenant.current().evolution))
    }
}

/// Runs a tick now: refreshes health, judges, evaluates the breaker, and forms and gates proposals.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunTick {}

impl Operation for RunTick {
    type Output = EvolutionView;
    const ROUTE: Route = Route::new("runTick", Method::Post, "/evolution/tick", Need::Operator);

    async fn perform(self, session: &Session) -> Result<EvolutionView> {
        Ok(session.evolution_view(&*session.engine.evolution_tick(&session.tenant).await?))
    }
}

/// Says that something needs improving. The token's name is the source.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RaiseConcern {
    #[serde(flatten)]
    pub claim: Claim,
    /// Only the operator may speak for another source.
    pub source: Option<Name>,
}

impl Operation for RaiseConcern {
    type Output = ConcernView;
    const ROUTE: Route = Route::new("raiseConcern", Method::Post, "/evolution/concerns", Need::Write).answering(201);

    async fn perform(self, session: &Session) -> Result<ConcernView> {
        let (caller, built_in) = (session.caller(), [sources::CONTRACTS, sources::SENSORS, sources::RESEARCH]);
        let source = self.source.filter(|_| caller.operator).unwrap_or_else(|| caller.name.as_str().into());
        if !caller.operator && built_in.contains(&&*source) {
            return Err(Problem::new(403, format_args!("`{source}` is a built-in source, and no token speaks for it")));
        }
        let (category, written) = (self.claim.category.clone(), self.claim.target.clone());
        let targets = [session.tenant.current().files.target(&written).unwrap_or_default(), written];
        let state = session
            .engine
            .evolve(&session.tenant, Command::Raise { source: source.clone(), claim: self.claim })
            .await?;
        let is_it = |it: &Concern| {
            (&it.source, &it.claim.category) == (&source, &category) && targets.contains(&it.claim.target)
        };
        let mut concerns = session.evolution_view(&state).concerns.into_iter();
        concerns.rfind(|it| is_it(&it.concern)).ok_or_else(|| Problem::new(409, "the concern has been used up already"))
    }
}

/// Starts a review of the research folder and of past improvements. Its case ends with a `report`, and each of its
/// hypotheses becomes a concern.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartResearch {
    /// Default: what would improve the area.
    pub question: Option<String>,
    /// Default: the weakest.
    pub area: Option<Name>,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

impl Operation for StartResearch {
    type Output = CaseView;
    const ROUTE: Route =
        Route::new("startResearch", Method::Post, "/evolution/research", Need::Operator).answering(201);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        let id = session.engine.research(&session.tenant, self.question, self.area).await?;
        view(&session.drive(&id, Request::look(), self.wait).await?)
    }
}

/// Gives the kept patches that lie over the files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetOverlay {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overlay {
    /// One merge patch for each target.
    pub patches: Object,
}

impl Operation for GetOverlay {
    type Output = Overlay;
    const ROUTE: Route = Route::new("getOverlay", Method::Get, "/evolution/overlay", Need::Operator);

    async fn perform(self, session: &Session) -> Result<Overlay> {
        let (current, mut patches) = (session.tenant.current(), Object::default());
        for (target, edits) in current.evolution.overlay() {
            let patch = Edit::patch(edits.iter().filter(|edit| edit.holds(&current.files, target)));
            patches.extend((!patch.is_null()).then(|| (&**target, patches[target].clone().merged(&patch))));
        }
        Ok(Overlay { patches })
    }
}

impl Session {
    fn evolution_view(&self, state: &Evolution) -> EvolutionView {
        let (current, now) = (self.tenant.current(), self.engine.now());
        let (project, settings) = (&current.files.project, &current.files.project.evolution);
        let area = |category: &str| settings.category(category).unwrap_or_default().area();
        let category = |name: &str| {
            let record = state.categories.get(name).cloned().unwrap_or_default();
            CategoryView {
                name: name.into(),
                area: area(name),
                paused: record.paused_until.is_some_and(|until| until > now),
                record,
            }
        };
        let concern = |it: &Concern| ConcernView {
            strength: rounded(it.strength(settings, now), 3),
            declared: project.terms(&area(&it.claim.category)).source_names().contains(&it.source),
            concern: it.clone(),
        };
        EvolutionView {
            breaker: state.breaker.clone(),
            categories: settings.category_names().map(category).collect(),
            budget: state.budget(settings, now),
            concerns: state.concerns(settings, now).map(concern).collect(),
            ticks: state.traces.iter().cloned().collect(),
        }
    }
}

//! `health:` in casehive.yaml.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Interval, Name};

/// The ids of the built-in areas.
pub mod areas {
    pub const STABILITY: &str = "stability";
    pub const EXECUTION: &str = "execution";
    pub const SAFETY: &str = "safety";
    pub const PERFORMANCE: &str = "performance";
    pub const INTEGRATION: &str = "integration";
    pub const COORDINATION: &str = "coordination";
    pub const PERCEPTION: &str = "perception";
    pub const AUTONOMY: &str = "autonomy";
    pub const REASONING: &str = "cognitive-reasoning";
    pub const MEMORY: &str = "cognitive-memory";

    /// It is there from the first score on.
    pub const QUALITY: &str = "quality";
    /// Those that only guess at health, and measure no result.
    pub const HEURISTICS: [&str; 4] = [PERCEPTION, AUTONOMY, REASONING, MEMORY];
    /// Those that are always there.
    pub const ALL: [&str; 10] =
        [STABILITY, EXECUTION, SAFETY, PERFORMANCE, INTEGRATION, COORDINATION, PERCEPTION, AUTONOMY, REASONING, MEMORY];
}

/// How the project's health is measured.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthSettings {
    /// How far back the scores look. Default: 24h.
    pub window: Interval,
    /// An area with fewer samples than this looks further back. Default: `evolution.minSamples`, or 30.
    #[schemars(range(min = 1))]
    pub min_samples: Option<u64>,
    /// The furthest that it does. Default: 30d.
    pub max_window: Interval,
    /// The working time that a case should end within, unless its definition has `sla`. Default: 60s.
    pub case_sla: Interval,
    /// An area is `BEHIND` under this. Default: 0.4.
    #[schemars(range(min = 0, max = 1))]
    pub behind_under: f64,
    /// An area is `AHEAD` from this. Default: 0.7.
    #[schemars(range(min = 0, max = 1))]
    pub ahead_from: f64,
    /// How much each area counts in the composite, by its id.
    pub weights: IndexMap<Name, Weight>,
    /// Areas of your own, which are fed by observations.
    pub areas: Vec<DeclaredArea>,
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self {
            window: Interval::seconds(86_400),
            min_samples: None,
            max_window: Interval::seconds(30 * 86_400),
            case_sla: Interval::seconds(60),
            behind_under: 0.4,
            ahead_from: 0.7,
            weights: IndexMap::new(),
            areas: Vec::new(),
        }
    }
}

impl HealthSettings {
    pub fn area_ids(&self) -> impl Iterator<Item = &str> + Clone {
        let own = self.areas.iter().map(|area| &*area.id);
        let quality = own.clone().all(|id| id != areas::QUALITY).then_some(areas::QUALITY);
        areas::ALL.into_iter().chain(own).chain(quality)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Weight(#[schemars(range(min = 0, max = 1_000_000))] pub f64);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct DeclaredArea {
    pub id: Name,
    /// Default: 0.1.
    pub weight: Option<Weight>,
}

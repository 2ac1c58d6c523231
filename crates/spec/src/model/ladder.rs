//! The keys of `evolution:` that say how far an area may be trusted to change itself.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Interval, Name, Project, Source};
use crate::BadValue;

/// How far something may be trusted to change itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Level {
    #[default]
    Inert,
    Observe,
    Propose,
    Autonomous,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Inert, Self::Observe, Self::Propose, Self::Autonomous];

    pub fn as_str(self) -> &'static str {
        ["L0_INERT", "L1_OBSERVE", "L2_PROPOSE", "L3_AUTONOMOUS"][self as usize]
    }

    /// `L0` to `L3`.
    pub fn short(self) -> &'static str {
        &self.as_str()[..2]
    }
}

impl FromStr for Level {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let is_named = |level: &Self| [level.short(), level.as_str()].iter().any(|it| it.eq_ignore_ascii_case(text));
        Self::ALL.into_iter().find(is_named).ok_or_else(|| BadValue::Level(text.into()))
    }
}

impl TryFrom<String> for Level {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, BadValue> {
        text.parse()
    }
}

impl From<Level> for String {
    fn from(level: Level) -> Self {
        level.as_str().into()
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl JsonSchema for Level {
    fn schema_name() -> Cow<'static, str> {
        "Level".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names = [Self::ALL.map(Self::short), Self::ALL.map(Self::as_str)].concat();
        json_schema!({"type": "string", "enum": names})
    }
}

/// A key counts toward a level only once it is written, so none of these has a default that does.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// Whether improvements are proposed.
    pub enabled: Option<bool>,
    /// Whose concerns count.
    pub sources: Option<Vec<Source>>,
    /// How many distinct sources must agree.
    #[schemars(range(min = 1))]
    pub consensus: Option<usize>,
    pub rollback: Option<Rollback>,
    /// Under this, nothing starts without a person.
    #[schemars(range(min = 0, max = 1))]
    pub health_threshold: Option<f64>,
    /// The observations that L3 needs. Default: `health.minSamples`, or 30.
    #[schemars(range(min = 1))]
    pub min_samples: Option<u64>,
    /// Holds the level down.
    pub max_level: Option<Level>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rollback {
    /// How long a change is watched, and taken back if it does harm. Default: 1h.
    pub window: Interval,
}

impl Default for Rollback {
    fn default() -> Self {
        Self { window: Interval::seconds(3600) }
    }
}

impl Terms {
    /// Each once.
    pub fn source_names(&self) -> std::collections::BTreeSet<&Name> {
        self.sources.iter().flatten().map(Source::name).collect()
    }

    pub fn can_agree(&self) -> bool {
        self.consensus.is_some_and(|consensus| consensus <= self.source_names().len())
    }

    /// Whether nothing but evidence stands between an area and L3.
    pub fn allow_autonomy(&self) -> bool {
        let written = self.enabled == Some(true) && self.rollback.is_some() && self.health_threshold.is_some();
        written && self.can_agree() && self.max_level.is_none_or(|level| level == Level::Autonomous)
    }
}

impl Project {
    /// The project's terms, with an area's own over them. Of two `maxLevel`s the lower holds.
    pub fn terms(&self, area: &str) -> Terms {
        let (all, own) = (&self.evolution.terms, self.evolution.areas.get(area).cloned().unwrap_or_default());
        Terms {
            enabled: own.enabled.or(all.enabled),
            sources: own.sources.or_else(|| all.sources.clone()),
            consensus: own.consensus.or(all.consensus),
            rollback: own.rollback.or(all.rollback),
            health_threshold: own.health_threshold.or(all.health_threshold),
            min_samples: own.min_samples.or(all.min_samples),
            max_level: own.max_level.into_iter().chain(all.max_level).min(),
        }
    }

    pub fn min_samples(&self, area: &str) -> u64 {
        self.terms(area).min_samples.or(self.health.min_samples).unwrap_or(30)
    }
}

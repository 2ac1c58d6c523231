//! Good and bad results, by area and definition, and by whom the bad ones are owed to.

use std::collections::BTreeMap;

use casehive_expr::Json;
use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::counter::SEPARATOR;

/// What an agent did wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Expired,
    Error,
    /// Its output did not meet `resultSchema` or `accept`.
    Unaccepted,
    Declined,
    Slow,
    Overstepped,
}

/// Names one of an area's counters.
#[derive(Clone, Copy)]
pub struct Count<'a> {
    area: &'a str,
    definition: &'a str,
}

impl<'a> Count<'a> {
    /// What the name of every such counter starts with.
    pub const PREFIX: &'static str = "area";

    pub fn of(area: &'a str) -> Self {
        Self { area, definition: "" }
    }

    #[must_use]
    pub fn within(self, definition: &'a str) -> Self {
        Self { definition, ..self }
    }

    /// The area and the agent, which may be empty, if this is the name of a counter of bad results.
    pub fn counts_against(name: &'a str) -> Option<(&'a str, &'a str)> {
        let mut parts = name.strip_prefix(Self::PREFIX)?.split(SEPARATOR).skip(1);
        parts.next().zip(parts.nth(1))
    }

    pub fn good(self, amount: u64) -> (String, f64) {
        self.good_part(amount as f64)
    }

    /// A score is partly good and partly bad. A negative amount takes one back.
    pub fn good_part(self, amount: f64) -> (String, f64) {
        ([Self::PREFIX, self.area, self.definition].join(SEPARATOR), amount)
    }

    pub fn bad_part(self, amount: f64, agent: &str) -> (String, f64) {
        ([Self::PREFIX, self.area, self.definition, agent, ""].join(SEPARATOR), amount)
    }

    pub fn bad(self, amount: u64, blame: Option<(&Name, Cause)>) -> (String, f64) {
        let (agent, cause) = blame.map_or(("", String::new()), |(agent, cause)| (agent, Json::of(&cause).to_text()));
        ([Self::PREFIX, self.area, self.definition, agent, &cause].join(SEPARATOR), amount as f64)
    }
}

/// Bad results with one origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Blame {
    /// Null for what was observed outside any case.
    pub definition: Option<Name>,
    /// Its id.
    pub agent: Option<Name>,
    /// Null beside an agent, for low scores.
    pub cause: Option<Cause>,
    pub count: u64,
}

/// What has been counted for one tenant, or one of its definitions, over a window.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Whose counts they are.
    pub tenant: String,
    /// The name of the definition that they are limited to, if any.
    pub definition: Option<String>,
    areas: BTreeMap<String, (f64, Vec<(Blame, f64)>)>,
}

impl Counts {
    #[doc(hidden)]
    pub fn new(tenant: &str, definition: Option<String>) -> Self {
        Self { tenant: tenant.into(), definition, areas: BTreeMap::new() }
    }

    #[doc(hidden)]
    pub fn add(&mut self, counters: &[(String, f64)]) {
        for (name, amount) in counters {
            let parts: Vec<_> = name.split(SEPARATOR).collect();
            let [Count::PREFIX, area, definition, blame @ ..] = &parts[..] else { continue };
            if self.definition.as_ref().is_some_and(|wanted| wanted != definition) {
                continue;
            }
            let (good, bad) = self.areas.entry((*area).into()).or_default();
            let [agent, cause] = blame else {
                *good += amount;
                continue;
            };
            let named = |text: &str| (!text.is_empty()).then(|| Name::from(text));
            let (definition, agent, cause) = (named(definition), named(agent), Json::from(*cause).read().ok());
            let blame = Blame { definition, agent, cause, count: 0 };
            match bad.iter_mut().find(|(known, _)| *known == blame) {
                Some((_, sum)) => *sum += amount,
                None => bad.push((blame, *amount)),
            }
        }
    }

    /// The good and the bad, with the fractions that scores bring.
    #[doc(hidden)]
    pub fn amounts(&self, area: &str) -> (f64, f64) {
        let Some((good, bad)) = self.areas.get(area) else { return (0.0, 0.0) };
        (good.max(0.0), bad.iter().map(|(_, amount)| amount).sum::<f64>().max(0.0))
    }

    /// The good results of the area with this id.
    pub fn good(&self, area: &str) -> u64 {
        self.amounts(area).0.round() as u64
    }

    /// Its bad results.
    pub fn bad(&self, area: &str) -> u64 {
        self.amounts(area).1.round() as u64
    }

    /// Where its bad results come from, the most first.
    pub fn blame(&self, area: &str) -> Vec<Blame> {
        let bad = self.areas.get(area).into_iter().flat_map(|(_, bad)| bad);
        let mut blame: Vec<_> = bad.map(|(it, amount)| Blame { count: amount.round() as u64, ..it.clone() }).collect();
        blame.retain(|blame| blame.count > 0);
        blame.sort_by_key(|blame| std::cmp::Reverse(blame.count));
        blame
    }
}

impl std::fmt::Display for Blame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let did = self.cause.map_or("was scored wrong", |cause| match cause {
            Cause::Expired => "expired",
            Cause::Error => "failed",
            Cause::Unaccepted => "was not accepted",
            Cause::Declined => "declined",
            Cause::Slow => "was slowest",
            Cause::Overstepped => "overstepped",
        });
        self.agent.iter().try_for_each(|agent| write!(f, "{agent} {did} "))?;
        match &self.definition {
            Some(definition) => write!(f, "{}× in {definition}", self.count),
            None => write!(f, "{}× outside any case", self.count),
        }
    }
}

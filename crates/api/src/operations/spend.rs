use std::time::Duration;

use casehive_core::health::{Count, Counts};
use casehive_core::stats::rounded;
use casehive_core::{Time, counter};
use casehive_spec::{Name, add_cost, areas};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session};

const DAY: Duration = Duration::from_secs(86_400);
const DAYS_MAX: u32 = 366;

/// Gives what each agent has cost in each definition's cases, day by day.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSpend {
    /// How many days, today included. They are in UTC. Default: 30.
    #[schemars(range(min = 1, max = 366))]
    pub days: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// The sum of the items.
    pub cost: f64,
    /// The oldest first.
    pub items: Vec<SpendItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpendItem {
    /// Such as `2030-01-07`.
    pub day: String,
    /// Its id.
    pub agent: Name,
    /// Null for what a release spent that did not count by definition.
    pub definition: Option<Name>,
    pub cost: f64,
}

impl Operation for GetSpend {
    type Output = Spend;
    const ROUTE: Route = Route::new("getSpend", Method::Get, "/spend", Need::Read);

    async fn perform(self, session: &Session) -> Result<Spend> {
        let mut items = Vec::new();
        for (day, counters) in session.by_day(self.days, &counter::of_agent(None)).await? {
            for (agent, account) in counter::accounts(&counters, &session.tenant.current().revision) {
                let item = |(definition, cost)| SpendItem { day: day.clone(), agent: agent.clone(), definition, cost };
                items.extend(account.cost_by_definition.into_iter().map(item));
            }
        }
        Ok(Spend { cost: items.iter().map(|it| it.cost).fold(0.0, add_cost), items })
    }
}

/// Gives the mean of the scores that were given on each day, the oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetQuality {
    /// How many days, today included. They are in UTC. Default: 30.
    #[schemars(range(min = 1, max = 366))]
    pub days: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QualityDay {
    pub day: String,
    pub scores: u64,
    /// Null with no scores.
    pub mean: Option<f64>,
}

impl Operation for GetQuality {
    type Output = Page<QualityDay>;
    const ROUTE: Route = Route::new("getQuality", Method::Get, "/quality", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let of = |(day, counters): (String, counter::Counters)| {
            let mut counts = Counts::default();
            counts.add(&counters);
            let (good, bad) = counts.amounts(areas::QUALITY);
            let scores = (good + bad).round() as u64;
            QualityDay { day, scores, mean: (scores > 0).then(|| rounded(good / (good + bad), 3)) }
        };
        let (prefix, _) = Count::of(areas::QUALITY).good(0);
        Ok(Page::whole(session.by_day(self.days, &prefix).await?.into_iter().map(of)))
    }
}

impl Session {
    /// The counters with a prefix for each of the latest days, the oldest first.
    async fn by_day(&self, days: Option<u32>, prefix: &str) -> Result<Vec<(String, counter::Counters)>> {
        let days = days.unwrap_or(30);
        if !(1..=DAYS_MAX).contains(&days) {
            return Err(Problem::new(400, format_args!("`days` is from 1 to {DAYS_MAX}")));
        }
        let now = self.engine.now().millis();
        let today = Time::from_millis(now - now % DAY.as_millis() as i64);
        let mut all = Vec::new();
        for start in (0..days).rev().map(|ago| today - DAY * ago) {
            let counters = self.engine.counters(&self.tenant, prefix, start, Some(start + DAY)).await?;
            all.push((start.timestamp().strftime("%F").to_string(), counters));
        }
        Ok(all)
    }
}

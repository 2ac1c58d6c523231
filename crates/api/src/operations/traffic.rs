//! Who has done the work, over time.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_core::counter::{Account, Record};
use casehive_core::{Time, counter};
use casehive_spec::{Agent, Interval, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Result, Route, Session};

/// Each window with its step, in seconds. A step is a whole number of the counters that are kept for that long.
const WINDOWS: [(u64, u64); 6] = [(120, 3), (600, 15), (3600, 120), (21_600, 600), (86_400, 3600), (604_800, 21_600)];

/// Gives each agent's attempts, step by step.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTraffic {
    /// It is rounded up to 2m, 10m, 1h, 6h, 1d or 7d. Default: the shortest that has all the attempts of a week.
    pub window: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Traffic {
    pub window: Interval,
    /// The oldest first.
    pub steps: Vec<TrafficStep>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TrafficStep {
    pub at: Time,
    /// Those that ended an attempt in it, by name; or by id, where several have one name.
    pub agents: BTreeMap<Name, Attempts>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempts {
    pub attempts: u64,
    pub completed: u64,
    pub mean_ms: f64,
    /// The attempts at each.
    #[serde(default)]
    pub capabilities: BTreeMap<Name, u64>,
}

impl Attempts {
    fn of(Account { record, by_capability, millis, .. }: &Account) -> Option<Self> {
        let count = |record: &Record| record.completed + record.setbacks();
        let attempts = Some(count(record)).filter(|attempts| *attempts > 0)?;
        let capabilities = by_capability.iter().map(|(name, record)| (name.clone(), count(record))).collect();
        Some(Self { attempts, completed: record.completed, mean_ms: (millis / attempts as f64).round(), capabilities })
    }
}

impl Operation for GetTraffic {
    type Output = Traffic;
    const ROUTE: Route = Route::new("getTraffic", Method::Get, "/traffic", Need::Read);

    async fn perform(self, session: &Session) -> Result<Traffic> {
        let (now, current, prefix) = (session.engine.now(), session.tenant.current(), counter::of_agent(None));
        let between = async |from: Time, to| session.engine.counters(&session.tenant, &prefix, from, Some(to)).await;
        let ([.., longest], ago) = (WINDOWS, |seconds| now - Duration::from_secs(seconds));
        let mut chosen = longest;
        for (window, step) in WINDOWS {
            let is_enough = match self.window {
                Some(asked) => asked.0.as_secs() <= window,
                None => between(ago(longest.0), ago(window)).await?.is_empty(),
            };
            if is_enough {
                chosen = (window, step);
                break;
            }
        }
        let ((window, step), mut steps) = (chosen, Vec::new());
        let latest = Time::from_millis(now.millis() - now.millis() % (step as i64 * 1000));
        let namesakes = |agent: &Agent| current.revision.agents().filter(|it| it.name == agent.name).count();
        let keys = current.revision.agents().map(|it| (&it.id, if namesakes(it) > 1 { &it.id } else { &it.name }));
        let keys: BTreeMap<_, _> = keys.collect();
        for at in (0..window / step).rev().map(|back| latest - Duration::from_secs(back * step)) {
            let accounts = counter::accounts(&between(at, at + Duration::from_secs(step)).await?, &current.revision);
            let of = |(id, account): (&Name, &Account)| Some((Name::clone(keys.get(id)?), Attempts::of(account)?));
            steps.push(TrafficStep { at, agents: accounts.iter().filter_map(of).collect() });
        }
        Ok(Traffic { window: Interval::seconds(window), steps })
    }
}

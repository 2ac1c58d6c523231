//! The two streams of health: the scores as they have been, and the counts that came from outside.

use std::collections::BTreeMap;

use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Count, HealthReport};
use crate::counter::Counters;
use crate::{Refusal, Stream, Time, Turn};

/// One hour of a tenant's history, with a point for each reading that differed from the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HealthLog {
    pub points: Vec<(Time, Point)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    pub score: Option<f64>,
    pub result_score: Option<f64>,
    /// The scores of those that were not absent.
    pub areas: BTreeMap<Name, f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    HealthMeasured(Point),
}

impl HealthLog {
    /// Ids sort as their hours do.
    pub fn id(time: Time) -> String {
        time.to_string()[.."2030-01-31T12".len()].to_owned()
    }
}

impl From<&HealthReport> for Point {
    fn from(report: &HealthReport) -> Self {
        let areas = report.areas.iter().filter_map(|area| Some((area.id.clone(), area.measured()?))).collect();
        Self { score: report.score, result_score: report.result_score, areas }
    }
}

impl Stream for HealthLog {
    const KIND: &'static str = "health";
    type Command = Point;
    type Event = Event;
    type World = ();

    fn decide(turn: &mut Turn<Self>, point: Point, (): &()) -> Result<(), Refusal> {
        if turn.points.last().map_or(point.score.is_some(), |(_, last)| *last != point) {
            turn.record(Event::HealthMeasured(point));
        }
        Ok(())
    }

    fn apply(&mut self, Event::HealthMeasured(point): &Event, at: Time) {
        self.points.push((at, point.clone()));
    }
}

/// What has been posted to a tenant's areas. All that matters of it is in the counters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observations {}

impl Observations {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "areas";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "AREA_OBSERVED")]
pub struct Observed {
    pub area: Name,
    pub definition: Option<Name>,
    pub good: u64,
    pub bad: u64,
    pub by: String,
}

impl Stream for Observations {
    const KIND: &'static str = "observations";
    type Command = Observed;
    type Event = Observed;
    type World = ();

    fn decide(turn: &mut Turn<Self>, observed: Observed, (): &()) -> Result<(), Refusal> {
        turn.record(observed);
        Ok(())
    }

    fn apply(&mut self, _: &Observed, _: Time) {}

    fn counters(&self, events: &[Observed], (): &()) -> Counters {
        let counts = events.iter().flat_map(|it| {
            let count = Count::of(&it.area).within(it.definition.as_deref().unwrap_or_default());
            [count.good(it.good), count.bad(it.bad, None)]
        });
        counts.filter(|(_, amount)| *amount > 0.0).collect()
    }
}

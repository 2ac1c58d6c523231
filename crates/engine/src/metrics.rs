//! Counts since the process started. They are kept by tenant, so that one tenant can be shown only its own.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_core::case::{Case, Event};
use casehive_spec::Name;
use parking_lot::Mutex;

/// The upper bounds of the histograms' buckets, in seconds.
pub const BUCKETS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0];

/// A metric's name, and up to two labels.
pub type Series = (&'static str, [Option<(&'static str, Name)>; 2]);

#[derive(Default)]
pub struct Metrics(Mutex<Readings>);

#[derive(Clone, Default)]
pub struct Readings {
    pub counters: BTreeMap<Series, f64>,
    pub histograms: BTreeMap<Series, Histogram>,
}

#[derive(Clone, Default)]
pub struct Histogram {
    /// How many observations were at most each of [`BUCKETS`].
    pub within: [u64; BUCKETS.len()],
    pub count: u64,
    pub sum: f64,
}

impl Metrics {
    pub fn read(&self) -> Readings {
        self.0.lock().clone()
    }

    pub fn count_request(&self, operation: &Name, status: Name, took: Duration) {
        let mut readings = self.0.lock();
        readings.add(("http_requests_total", [Some(("operation", operation.clone())), Some(("status", status))]), 1.0);
        readings.observe(("http_request_seconds", [Some(("operation", operation.clone())), None]), took);
    }

    pub(crate) fn count_events(&self, case: &Case, events: &[Event]) {
        let (mut readings, definition) = (self.0.lock(), || Some(("definition", case.definition.name.clone())));
        for event in events {
            if let Event::CaseStarted(_) = event {
                readings.add(("cases_started_total", [definition(), None]), 1.0);
            } else if event.ends_case() {
                readings
                    .add(("cases_ended_total", [definition(), Some(("status", case.status().as_str().into()))]), 1.0);
            } else if let Some((outcome, tried)) = event.attempt() {
                let agent = || Some(("agent", tried.agent.clone()));
                readings.add(("attempts_total", [agent(), Some(("outcome", outcome.into()))]), 1.0);
                readings.add(("cost_total", [agent(), None]), tried.usage.cost);
                if tried.usage.cost > 0.0 {
                    readings.add(("spend_total", [agent(), definition()]), tried.usage.cost);
                }
                readings.observe(("attempt_seconds", [agent(), None]), Duration::from_millis(tried.duration_ms));
            }
        }
    }
}

impl Readings {
    fn add(&mut self, series: Series, amount: f64) {
        *self.counters.entry(series).or_default() += amount;
    }

    fn observe(&mut self, series: Series, took: Duration) {
        let (histogram, seconds) = (self.histograms.entry(series).or_default(), took.as_secs_f64());
        histogram.within.iter_mut().zip(BUCKETS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        histogram.count += 1;
        histogram.sum += seconds;
    }
}

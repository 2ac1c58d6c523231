//! How a tenant is doing, and how far it may be trusted to change itself.
//!
//! Events add to `counts` as they are written. Each `area` makes a score of those, a `survey` finds every area's window
//! and weighs them into one, and the `ladder` holds the result against the configuration.

mod area;
mod counts;
mod ladder;
mod record;
mod survey;

pub use area::{CapabilityArea, Measure, areas_of};
pub use counts::{Blame, Cause, Count, Counts};
pub use ladder::{AreaReadiness, Check, Readiness, readiness};
pub use record::{HealthLog, Observations, Observed, Point};
pub use survey::{Assessment, HealthReport, Position, Survey};

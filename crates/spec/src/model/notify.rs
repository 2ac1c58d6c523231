//! Whom casehive tells of what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Name;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Notify {
    #[schemars(length(min = 1))]
    pub on: Vec<Occasion>,
    /// Whoever offers this gets `{kind, title, link, caseId, entryId, count}`.
    pub capability: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Inbox,
    Faulted,
    Degraded,
    Breaker,
    Improvement,
}

impl Occasion {
    pub const ALL: [Self; 5] = [Self::Inbox, Self::Faulted, Self::Degraded, Self::Breaker, Self::Improvement];
}

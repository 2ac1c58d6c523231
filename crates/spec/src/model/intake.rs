//! What starts cases without a caller.

use casehive_expr::{Jq, KeyPath, TextTemplate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{EventTrigger, Name, Schedule};

/// One of `webhook`, `schedule` and `cloudEvent`, and the case that it starts.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TriggerSettings {
    pub name: Name,
    /// Takes deliveries at `POST /api/v1/hooks/TENANT/NAME`.
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub webhook: Option<Webhook>,
    pub schedule: Option<Schedule>,
    /// Takes those of the events at `POST /api/v1/events` that fit.
    pub cloud_event: Option<EventTrigger>,
    /// jq on the event; only `true` holds.
    #[schemars(extend("x-variables" = ["$event"]))]
    pub when: Option<Jq>,
    /// A definition's name. A webhook that has none gives its events to every case that listens for them.
    pub start: Option<Name>,
    /// jq on the event, giving the starting context. Default: `.data`
    #[schemars(extend("x-variables" = ["$event"]))]
    pub context: Option<Jq>,
    /// What a schedule does while its last case is open. Default: `SKIP`.
    pub overlap: Option<Overlap>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Webhook {
    /// Whose way of signing to expect.
    pub verify: Verification,
    /// As in `${ $secret.github.hook }`.
    pub secret: TextTemplate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verification {
    Github,
    Stripe,
    Slack,
    Standard,
    Token,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Overlap {
    Skip,
    Allow,
}

impl TriggerSettings {
    /// The keys that give it its events, of which it must have one.
    pub fn kinds(&self) -> impl Iterator<Item = &'static str> + use<> {
        let all = [
            ("webhook", self.webhook.is_some()),
            ("schedule", self.schedule.is_some()),
            ("cloudEvent", self.cloud_event.is_some()),
        ];
        all.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key)
    }

    pub fn secrets(&self) -> impl Iterator<Item = KeyPath> {
        let expressions = self.webhook.iter().flat_map(|webhook| webhook.secret.expressions());
        expressions.flat_map(|jq| jq.reads_of("$secret")).cloned()
    }
}

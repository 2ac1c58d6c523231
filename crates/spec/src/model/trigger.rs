//! When a binding is looked at.

use casehive_expr::{Jq, Json};
use croner::parser::CronParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Interval;
use crate::BadValue;

/// At most one of these. Default: `contextChange`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    pub context_change: Option<ContextChange>,
    pub schedule: Option<Schedule>,
    pub cloud_event: Option<EventTrigger>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ContextChange {
    Bare(Jq),
    Filtered {
        /// jq on the context; must hold, as `when` must.
        #[schemars(extend("x-aliases" = ["expression"]))]
        filter: Option<Jq>,
    },
}

impl ContextChange {
    pub fn filter(&self) -> Option<&Jq> {
        match self {
            Self::Bare(filter) => Some(filter),
            Self::Filtered { filter } => filter.as_ref(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Schedule {
    /// An interval. A binding with no `repeat` fires once, this long after its case starts.
    pub every: Option<Interval>,
    /// Five fields, or Quartz's six or seven.
    pub cron: Option<String>,
    /// An IANA name such as `Europe/Paris`. Default: UTC.
    pub timezone: Option<String>,
}

impl Schedule {
    /// The first time after `time`, if there is one.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        if let Some(every) = self.every {
            return time.checked_add(every.0).ok();
        }
        let (cron, zone) = (self.parse_cron().ok()??, self.parse_zone().ok()?);
        let second = Timestamp::from_second(time.as_second()).ok()?;
        if !self.names_hours() {
            return cron.find_next_occurrence(&second.to_zoned_datetime(zone), false).ok().map(|next| next.timestamp());
        }
        // By the clock on the wall: a time that comes twice counts the first time, and one that is skipped comes late.
        let mut wall = zone.to_datetime(second).to_zoned_datetime(TimeZone::UTC).ok()?;
        loop {
            wall = cron.find_next_occurrence(&wall, false).ok()?;
            let next = zone.to_timestamp(wall.datetime()).ok()?;
            if next > time {
                return Some(next);
            }
        }
    }

    /// The last of its times up to `now`, given one of them that is no later.
    pub fn latest(&self, earlier: Timestamp, now: Timestamp) -> Timestamp {
        if let Some(every) = self.every {
            let beyond = now.duration_since(earlier).as_millis() % every.0.as_millis().max(1) as i128;
            return now.checked_sub(SignedDuration::from_millis(beyond as i64)).unwrap_or(earlier);
        }
        // It may have had millions since. Each round either moves on to a later one, or halves where one could be.
        let (mut latest, mut until) = (earlier, now);
        while self.next_after(latest).is_some_and(|next| next <= until) {
            let middle = latest + until.duration_since(latest) / 2;
            match self.next_after(middle).filter(|next| *next <= until) {
                Some(later) => latest = later,
                None => until = middle,
            }
        }
        latest
    }

    /// In RFC 3339, as the clocks of its zone show it.
    pub fn local(&self, time: Timestamp) -> String {
        match self.timezone.as_ref().and(self.parse_zone().ok()) {
            Some(zone) => time.display_with_offset(zone.to_offset(time)).to_string(),
            None => time.to_string(),
        }
    }

    /// False for a pattern such as `*/5 * * * *`, which keeps its pace through a change of the clocks.
    fn names_hours(&self) -> bool {
        let fields: Vec<_> = self.cron.iter().flat_map(|pattern| pattern.split_whitespace()).collect();
        let hours = fields.get(if fields.len() > 5 { 2 } else { 1 });
        hours.map_or(fields != ["@hourly"], |hours| !hours.starts_with('*'))
    }

    pub(crate) fn parse_cron(&self) -> Result<Option<croner::Cron>, BadValue> {
        let parse = |pattern: &String| {
            // Quartz counts weekdays from 1 and allows `0/15`; only the number of fields tells the two apart.
            let quartz = pattern.split_whitespace().count() > 5;
            let parser = CronParser::builder().alternative_weekdays(quartz).sloppy_ranges(quartz).build();
            parser.parse(pattern).map_err(|error| BadValue::Cron { pattern: pattern.clone(), cause: error.to_string() })
        };
        self.cron.as_ref().map(parse).transpose()
    }

    pub(crate) fn parse_zone(&self) -> Result<TimeZone, BadValue> {
        let find = |name: &String| TimeZone::get(name).map_err(|_| BadValue::TimeZone(name.clone()));
        self.timezone.as_ref().map_or(Ok(TimeZone::UTC), find)
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.every, &self.cron) {
            (Some(every), _) => write!(f, "every {every}"),
            (None, cron) => {
                write!(f, "{} {}", cron.as_deref().unwrap_or_default(), self.timezone.as_deref().unwrap_or("UTC"))
            }
        }
    }
}

/// A CloudEvent's type, or a fuller description of it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum EventTrigger {
    Type(String),
    Described {
        #[serde(rename = "type")]
        kind: String,
        source: Option<String>,
        subject: Option<String>,
        /// jq on the event, such as `.data.order == $context.order`.
        #[schemars(extend("x-aliases" = ["expression"], "x-variables" = ["$context", "$event"]))]
        filter: Option<Jq>,
    },
}

impl EventTrigger {
    pub fn kind(&self) -> &str {
        let (Self::Type(kind) | Self::Described { kind, .. }) = self;
        kind
    }

    pub fn filter(&self) -> Option<&Jq> {
        if let Self::Described { filter, .. } = self { filter.as_ref() } else { None }
    }

    /// Whether the event has the attributes asked for; the filter is not run.
    pub fn describes(&self, event: &Json) -> bool {
        let has =
            |attribute, wanted: &Option<String>| wanted.is_none() || event[attribute].as_str() == wanted.as_deref();
        event["type"].as_str() == Some(self.kind())
            && match self {
                Self::Type(_) => true,
                Self::Described { source, subject, .. } => has("source", source) && has("subject", subject),
            }
    }
}

//! Limits on how agents are called.

use std::fmt;
use std::str::FromStr;

use casehive_expr::Jq;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Interval, Name};
use crate::BadValue;

/// A limit that holds for all the agents that name it, together, on all nodes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub name: Name,
    /// The most attempts that begin in any span of a length, such as `60/1m`.
    pub rate: Option<Rate>,
    /// The most attempts at once.
    #[schemars(range(min = 1))]
    pub max_concurrent: Option<usize>,
    /// jq on the task's input. Each value has the quota to itself.
    pub per: Option<Jq>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub calls: usize,
    pub span: Interval,
}

impl FromStr for Rate {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let read = |(calls, span): (&str, &str)| {
            let span = span.parse().or_else(|_| format!("1{}", span.trim()).parse()).ok();
            Some(Self { calls: calls.trim().parse().ok()?, span: span? })
        };
        let rate = text.split_once('/').and_then(read).filter(|it| it.calls > 0 && it.span >= Interval::millis(1));
        rate.ok_or_else(|| BadValue::Rate(text.into()))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.calls, self.span)
    }
}

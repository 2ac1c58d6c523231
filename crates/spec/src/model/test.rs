//! A file under `tests/`, which is a list of these.

use casehive_expr::{Jq, Template, TextTemplate};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Interval, Name};

/// One case, or one for each row of a file, and what should become of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Test {
    pub name: String,
    /// The definition's name.
    pub case: Name,
    /// A file of CSV, TSV, JSON or JSON lines, from this file's folder. Each row is `$row`.
    pub each: Option<String>,
    /// Default: the row.
    #[schemars(extend("x-variables" = ["$row"]))]
    pub context: Option<TestContext>,
    /// By capability: an envelope's reply, with `${ jq }` on the input; or a list of those, of which the last repeats.
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$row"]))]
    pub mocks: IndexMap<Name, Template>,
    /// Each is taken when the case waits.
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$row"]))]
    pub steps: Vec<TestStep>,
    /// jq on the case, giving a boolean or a number from 0 to 1. Default: that it has completed.
    #[schemars(extend("x-variables" = ["$row"]))]
    pub expect: Option<Jq>,
    /// The mean that passes. Default: 1.
    #[schemars(range(min = 0, max = 1))]
    pub at_least: Option<f64>,
    /// By binding: jq on the row, giving the right output.
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$row"]))]
    pub correct: IndexMap<Name, Jq>,
}

/// jq on the row, or a map with `${ jq }`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TestContext {
    Computed(Jq),
    Written(IndexMap<String, Template>),
}

/// It has one key. Its `${ jq }` runs on the case.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct TestStep {
    /// Lets this much time pass, at once.
    pub wait: Option<Interval>,
    pub answer: Option<TestAnswer>,
    pub signal: Option<TestSignal>,
    pub event: Option<TestEvent>,
    /// The reason.
    pub cancel: Option<String>,
    /// What must hold by now.
    pub expect: Option<Jq>,
}

/// To the oldest entry in the inbox.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct TestAnswer {
    /// To the oldest of this binding.
    pub binding: Option<Name>,
    pub outcome: Option<TextTemplate>,
    pub data: Option<Template>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct TestSignal {
    pub path: String,
    pub value: Template,
}

/// A CloudEvent.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct TestEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub source: Option<String>,
    pub subject: Option<TextTemplate>,
    pub data: Option<Template>,
}

impl TestStep {
    pub(crate) fn keys(&self) -> usize {
        let Self { wait, answer, signal, event, cancel, expect } = self;
        let given =
            [wait.is_some(), answer.is_some(), signal.is_some(), event.is_some(), cancel.is_some(), expect.is_some()];
        given.into_iter().filter(|is_given| *is_given).count()
    }
}

//! The one way to pick out cases, and the rows by which each is found.

use casehive_expr::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CaseSummary, Event, Status, World};
use crate::health::Count;
use crate::{Row, lists};

/// PostgreSQL keeps no more in an index.
const TEXT_BYTES_MAX: usize = 2000;

/// A case must meet all that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseFilter {
    pub status: Option<Status>,
    /// The definition's name.
    pub name: Option<String>,
    pub key: Option<String>,
    /// Part of the id, the key or a field, in any letter case.
    pub q: Option<String>,
    /// An agent that had a setback in it.
    pub agent: Option<String>,
    /// An area of health that it counts against.
    pub area: Option<String>,
    pub revision: Option<u64>,
    /// It started no earlier: a time, a date in UTC, or how long ago, such as `2h`.
    pub since: Option<String>,
    /// It started before this, which is written as `since` is.
    pub until: Option<String>,
}

impl CaseFilter {
    /// The names of the rows that it wants in [`lists::LABELS`].
    pub fn labels(&self) -> impl Iterator<Item = String> {
        self.agent.as_deref().map(agent_label).into_iter().chain(self.area.as_deref().map(area_label))
    }

    /// What it wants in the body of a row in [`lists::SEARCH`].
    pub fn text(&self) -> Option<String> {
        self.q.as_deref().map(|q| folded(q.trim())).filter(|text| !text.is_empty())
    }
}

fn agent_label(agent: &str) -> String {
    format!("agent {agent}")
}

fn area_label(area: &str) -> String {
    format!("area {area}")
}

fn folded(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).flat_map(char::to_lowercase).collect()
}

pub(super) fn search_row(case: &CaseSummary, revision: u64) -> Row {
    let mut body = case.id.to_string();
    for text in case.key.clone().into_iter().chain(case.fields.values().filter(|it| !it.is_null()).map(Json::to_text)) {
        body.push('\n');
        body += &folded(&text);
    }
    body.truncate(body.floor_char_boundary(TEXT_BYTES_MAX));
    let (key, status) = (case.started_at.to_string(), revision.to_string().into());
    Row { list: lists::SEARCH, key, status, name: case.key.clone().unwrap_or_default(), body }
}

/// Health blames an agent by its id, and people know it by its name.
pub(super) fn labels(events: &[Event], counters: &[(String, f64)], world: &World) -> Vec<String> {
    let names = events.iter().filter_map(Event::setback).map(|setback| &setback.tried.agent);
    let agents = names.flat_map(|name| [name, world.agent(name).map_or(name, |agent| &agent.id)]);
    let areas = counters.iter().filter_map(|(counter, _)| Count::counts_against(counter));
    agents.map(|agent| agent_label(agent)).chain(areas.map(area_label)).collect()
}

//! The one way to pick out cases, and the rows by which each is found.

use casehive_expr::{Json, to_json};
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub key: Option<String>,
    /// Part of the id, the key or a field, in any letter case.
    pub q: Option<String>,
    /// An agent that had a setback in it, or that health blames for it.
    pub agent: Option<String>,
    /// The name of an agent that worked on it or on its sub-cases. A case that is running is not found by this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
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

    /// What it wants in the body of a row in [`lists::CASES`], which is JSON.
    pub fn marks(&self) -> impl Iterator<Item = String> {
        let namespace = self.namespace.as_ref().map(|it| format!("\"namespace\":{},\"version\":", to_json(it)));
        let worker = self.worker.as_deref().map(|it| to_json(&worker_marks([it].into_iter())));
        namespace.into_iter().chain(worker.map(|quoted| quoted[1..quoted.len() - 1].to_owned()))
    }

    /// What it wants in the body of a row in [`lists::SEARCH`].
    pub fn text(&self) -> Option<String> {
        self.q.as_deref().map(|q| folded(q.trim())).filter(|text| !text.is_empty())
    }
}

/// A row of their own for each would cost every case a write, and this filter is seldom used.
pub(super) fn worker_marks<'a>(agents: impl Iterator<Item = &'a str>) -> String {
    agents.flat_map(|agent| ["\t<", agent, ">"]).collect()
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
    let bad = || counters.iter().filter_map(|(counter, _)| Count::counts_against(counter));
    let agents = agents.map(|agent| &**agent).chain(bad().map(|(_, blamed)| blamed).filter(|it| !it.is_empty()));
    agents.map(agent_label).chain(bad().map(|(area, _)| area_label(area))).collect()
}

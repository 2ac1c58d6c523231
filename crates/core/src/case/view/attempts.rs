//! A case's attempts, as its events show them. Each one's key and input are worked out again, as they were for its agent.

use casehive_expr::Json;
use casehive_spec::{Delegation, Exchange, Name, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::case::firing::Part;
use crate::case::{Case, Event, PartId, World};

/// One call of an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Attempt")]
pub struct AttemptView {
    /// Its place among the attempts of its case, from 1.
    pub number: u64,
    pub binding: Name,
    pub item: Option<usize>,
    /// Set if it is for a model's call of a tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<usize>,
    pub capability: Name,
    pub agent: Name,
    /// Which try of its task it is.
    pub attempt: u32,
    pub key: String,
    pub input: Json,
    /// As the agent gave it, before any projection.
    pub output: Json,
    /// `running`, `completed`, `declined`, `failed`, `expired` or `busy`; or `dropped`, if no reply was waited for.
    pub outcome: String,
    pub reason: Option<String>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub duration_ms: Option<u64>,
    #[serde(flatten)]
    pub usage: Usage,
    /// The tools that a model called, in place of giving an output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Delegation>,
    /// The cases whose answers a model was shown as examples, the most similar last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// A model's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
}

impl AttemptView {
    /// How large the values in it are.
    pub fn size(&self) -> usize {
        let bodies = self.exchanges.iter().flat_map(|it| [&it.request, &it.response]);
        bodies.chain([&self.input, &self.output]).map(Json::size).sum()
    }

    fn part(&self) -> PartId {
        PartId { binding: self.binding.clone(), item: self.item, call: self.call }
    }
}

/// Gathers the attempts whose numbers lie in a range.
pub struct AttemptLog {
    wanted: std::ops::RangeInclusive<u64>,
    pub attempts: Vec<AttemptView>,
    /// Those of them that have not ended, each with its part as that is named now.
    open: Vec<(usize, PartId)>,
}

impl AttemptLog {
    pub fn new(wanted: std::ops::RangeInclusive<u64>) -> Self {
        Self { wanted, attempts: Vec::new(), open: Vec::new() }
    }

    /// `case` has just applied the event.
    pub fn note(&mut self, case: &Case, world: &World, event: &Event, at: Time) {
        match event {
            Event::TaskDispatched { part, capability, agent, attempt, .. }
                if self.wanted.contains(&case.dispatches) =>
            {
                let task = case.firing(&part.binding).zip(case.part(part).and_then(Part::task));
                let begun = AttemptView {
                    number: case.dispatches,
                    binding: part.binding.clone(),
                    item: part.item,
                    call: part.call,
                    capability: capability.clone(),
                    agent: agent.clone(),
                    attempt: *attempt,
                    key: task.map(|(firing, task)| firing.key_of(&case.id, part.index(), task)).unwrap_or_default(),
                    input: case.input(part, &world.definition, &world.scope()).unwrap_or_default(),
                    outcome: "running".into(),
                    started_at: at,
                    ..AttemptView::default()
                };
                self.open.push((self.attempts.len(), begun.part()));
                self.attempts.push(begun);
            }
            Event::AttemptRecorded { part, recording } if let Some(attempt) = self.open_at(part) => {
                (attempt.output, attempt.exchanges) = (recording.output.clone(), recording.exchanges.clone());
                attempt.examples.clone_from(&recording.examples);
            }
            _ if let Some((outcome, tried)) = event.attempt()
                && let Some(attempt) = self.open_at(&tried.part) =>
            {
                (attempt.outcome, attempt.usage) = (outcome.into(), tried.usage);
                attempt.duration_ms = Some(tried.duration_ms);
                match event {
                    Event::TaskCompleted { output, .. } => attempt.output = attempt.output.or(output).clone(),
                    Event::ToolsCalled { calls, .. } => attempt.calls = calls.clone(),
                    Event::TaskBusy { reason, .. } => attempt.reason = Some(reason.clone()),
                    _ => attempt.reason = event.setback().map(|setback| setback.reason.clone()),
                }
            }
            _ => {}
        }
        self.close_ended(case, at);
    }

    fn open_at(&mut self, part: &PartId) -> Option<&mut AttemptView> {
        self.open.iter().find(|(_, open)| open == part).map(|(index, _)| &mut self.attempts[*index])
    }

    fn close_ended(&mut self, case: &Case, at: Time) {
        self.open.retain_mut(|(index, part)| {
            let attempt = &mut self.attempts[*index];
            if let Some(owed) = case.attempts_owed().find(|owed| owed.dispatch == attempt.number) {
                part.clone_from(&owed.part);
                return true;
            }
            if attempt.outcome == "running" {
                attempt.outcome = "dropped".into();
            }
            attempt.ended_at = Some(at);
            attempt.duration_ms.get_or_insert(at.since(attempt.started_at).as_millis() as u64);
            false
        });
    }
}

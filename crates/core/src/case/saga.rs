//! What a case has done that can be undone, how far the undoing has come, and what a retry must then do again.

use std::collections::VecDeque;

use casehive_expr::{Json, Object};
use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use super::carried::Unfinished;
use super::event::Ending;
use super::firing::PartId;
use super::state::Status;
use crate::CaseId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Saga {
    /// The latest last.
    pub standing: Vec<Effect>,
    /// Those that a person has let stand.
    pub passed_over: Vec<Effect>,
    /// The firings that had effects and completed, in that order.
    pub steps: Vec<Step>,
    /// The firings that an earlier case undid. They are done again one by one, and meanwhile nothing else fires.
    pub again: VecDeque<(Name, Unfinished)>,
}

/// A task that was or may have been done, or a sub-case that may have such tasks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    #[serde(flatten)]
    pub part: PartId,
    /// The serial of its firing.
    pub firing: u64,
    #[serde(flatten)]
    pub cause: Source,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// The output is null if the outcome is unknown.
    Task {
        key: String,
        input: Json,
        output: Json,
    },
    Child(CaseId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub binding: Name,
    /// What the keys that it wrote held before.
    pub before: Object,
    /// What of it has not been undone.
    pub left: Unfinished,
    pub is_undone: bool,
}

/// A case on its way to an end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undoing {
    pub status: Status,
    #[serde(flatten)]
    pub ending: Ending,
    /// While a sub-case undoes its own work: whether that is running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child_is_running: Option<bool>,
}

impl Undoing {
    pub fn reason(&self) -> &str {
        self.ending.reason.as_deref().or(self.ending.outcome.as_deref()).unwrap_or_default()
    }
}

impl Effect {
    fn is(&self, firing: u64, part: usize) -> bool {
        self.firing == firing && self.part.index() == part
    }

    pub fn child(&self) -> Option<&CaseId> {
        if let Source::Child(id) = &self.cause { Some(id) } else { None }
    }
}

impl Saga {
    pub fn is_empty(&self) -> bool {
        self.standing.is_empty() && self.passed_over.is_empty() && self.steps.is_empty() && self.again.is_empty()
    }

    /// About how many bytes of users' values it holds.
    pub fn weight(&self) -> usize {
        let size = |effect: &Effect| match &effect.cause {
            Source::Task { input, output, .. } => input.size() + output.size(),
            Source::Child(_) => 0,
        };
        self.standing.iter().map(size).sum()
    }

    /// A task that was in doubt in an earlier case is noted again once it is done.
    pub fn note(&mut self, effect: &Effect) {
        self.take(effect.firing, effect.part.index());
        self.standing.push(effect.clone());
    }

    /// A sub-case counts as done when it ends.
    pub fn make_latest(&mut self, firing: u64, part: usize) {
        let effect = self.take(firing, part);
        self.standing.extend(effect);
    }

    pub fn take(&mut self, firing: u64, part: usize) -> Option<Effect> {
        let place = self.standing.iter().rposition(|effect| effect.is(firing, part))?;
        Some(self.standing.remove(place))
    }

    /// A retry has made a firing anew, with the results that it kept. Gives whether any of those is an effect.
    pub fn renumber(&mut self, binding: &Name, from: u64, to: u64) -> bool {
        let kept = self.standing.iter_mut().filter(|it| it.firing == from && it.part.binding == *binding);
        kept.map(|effect| effect.firing = to).count() > 0
    }

    /// What is to be done again, if it is this binding's turn.
    pub fn turn_of(&self, binding: &str) -> Option<&Unfinished> {
        self.again.front().filter(|(next, _)| &**next == binding).map(|(_, left)| left)
    }

    pub fn end_turn_of(&mut self, binding: &str) {
        if self.turn_of(binding).is_some() {
            self.again.pop_front();
        }
    }
}

//! What has been said of a case's work.

use casehive_expr::Json;
use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Case;

/// What one agent did for one binding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contribution {
    pub binding: Name,
    pub capability: Name,
    pub agent: Name,
    pub completed: u64,
    /// Declined and expired attempts included.
    pub failed: u64,
    /// That of the latest task that it completed; of a `forEach`, what the items had in common.
    #[serde(flatten)]
    pub occasion: crate::routing::Occasion,
}

/// A score for the work done in a case, or in one binding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Feedback {
    pub score: f64,
    pub binding: Option<Name>,
    /// The right output of the binding, or the part of it that matters.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub expected: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    #[serde(flatten)]
    pub feedback: Feedback,
    pub by: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_judged: bool,
    /// Each agent comes with the capability that it did.
    pub credited: Vec<(Name, Name)>,
    /// One for each of those, or none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub occasions: Vec<crate::routing::Occasion>,
    /// How many tasks its subject had completed. None for a score from a release that had no `quality`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks: Option<u64>,
}

/// The latest score of a case or of a binding.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Score")]
pub struct ScoreView {
    #[serde(flatten)]
    pub feedback: Feedback,
    pub by: String,
    /// Whether it is from the definition's `judge`.
    pub is_judged: bool,
}

impl Score {
    /// A person's takes the place of a judge's, and of an earlier one for the same work.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let bindings = earlier.feedback.binding.as_ref().zip(self.feedback.binding.as_ref());
        earlier.is_judged || (bindings.is_none_or(|(one, other)| one == other) && earlier.tasks == self.tasks)
    }

    pub(super) fn view(&self) -> ScoreView {
        ScoreView { feedback: self.feedback.clone(), by: self.by.clone(), is_judged: self.is_judged }
    }
}

impl Case {
    pub(super) fn note_score(&mut self, score: &Score) {
        let binding = &score.feedback.binding;
        self.scored.extend((!self.scored.contains(binding)).then(|| binding.clone()));
        if score.tasks.is_some() {
            self.scores.retain(|earlier| !score.replaces(earlier) && earlier.feedback.binding != *binding);
            self.scores.push(score.clone());
        }
    }
}

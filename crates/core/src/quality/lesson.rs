//! One answer that has been scored.

use casehive_expr::Json;
use casehive_spec::{DefinitionId, Name};
use serde::{Deserialize, Serialize};

use crate::{CaseId, Time, digest};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lesson {
    pub case_id: CaseId,
    pub definition: DefinitionId,
    pub capability: Name,
    /// Its id.
    pub agent: Name,
    pub input: Json,
    pub output: Json,
    pub score: f64,
    /// The right output or part of it, as it was given.
    pub expected: Json,
    /// The whole of the right output. Null unless there is an `expected` or a full score.
    pub right: Json,
    pub note: Option<String>,
    pub scored_at: Time,
}

impl Lesson {
    /// A larger input or output would crowd a prompt, and makes no lesson.
    pub const VALUE_BYTES_MAX: usize = 16 << 10;

    pub fn is_wrong(&self) -> bool {
        self.score < 1.0 && self.right != self.output
    }

    #[must_use]
    pub fn masked(self, mask: impl Fn(&Json) -> Json) -> Self {
        let [input, output, expected, right] = [&self.input, &self.output, &self.expected, &self.right].map(&mask);
        let note = self.note.as_deref().map(|note| mask(&note.into()).to_text());
        Self { input, output, expected, right, note, ..self }
    }
}

/// The same for equal inputs.
pub fn digest_of(input: &Json) -> String {
    digest(&[&input.canonical().to_string()])
}

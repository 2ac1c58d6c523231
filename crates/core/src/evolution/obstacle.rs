//! Why a concern or a proposal is not taken, or an improvement cannot go on.

use casehive_expr::Json;
use casehive_spec::{FirstError, LookupError, Name, PatchError};

use crate::Refusal;

pub(super) const TARGET_BYTES_MAX: usize = 500;
pub(super) const DIFF_BYTES_MAX: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("there is no category `{name}`; the choices are {known}")]
    UnknownCategory { name: String, known: String },
    #[error("there is no area `{0}`")]
    UnknownArea(Name),
    #[error("a target is one line of 1 to {TARGET_BYTES_MAX} bytes")]
    BadTarget,
    #[error(transparent)]
    Patch(#[from] PatchError),
    #[error(transparent)]
    Trial(#[from] FirstError),
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
    #[error("the built-in `{category}` has nothing to change in {target}")]
    NothingToChange { category: String, target: Name },

    #[error("there is no failure and no wrong answer of {0} to revise its prompt by")]
    NoEvidence(Name),
    /// The words are those of the case.
    #[error("{0}")]
    CaseFailed(String),
    #[error("its output must be {{concerns: [...]}}, not {}", .0.preview())]
    NoConcerns(Json),
    #[error("its category no longer changes code")]
    NoLongerCode,
    #[error(transparent)]
    NoDefinition(#[from] LookupError),
    #[error("its `prepare` case wrote no {0}")]
    NotPrepared(&'static str),
    #[error("its diff has {0} bytes, and one over {DIFF_BYTES_MAX} cannot be reviewed")]
    DiffTooLarge(usize),
    #[error("its diff names no file as `git diff` does, under `a/` and `b/`, so it cannot be checked")]
    DiffNamesNoFile,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self::Invalid(obstacle.to_string())
    }
}

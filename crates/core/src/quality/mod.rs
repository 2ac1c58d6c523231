//! What scores teach.
//!
//! A scored answer is a `lesson`. Those of one case are kept by its `scorecard`, which outlives it. The `index` finds the
//! lessons that are most like an input, and `agreement` holds an answer against a lesson's.

mod agreement;
mod index;
mod lesson;
mod scorecard;

pub use agreement::agreement;
pub use index::{Found, Index};
pub use lesson::{Lesson, digest_of};
pub use scorecard::{Review, Scorecard};

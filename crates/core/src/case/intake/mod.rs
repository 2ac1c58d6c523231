//! How work reaches a case from outside.

mod admission;

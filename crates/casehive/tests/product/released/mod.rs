//! What each release promised. Every later version must keep it, so nothing under `tests/released` is ever changed: a
//! new release adds a folder.

mod interface;
mod library;
pub mod stores;

use std::path::PathBuf;

use crate::kit::repository;

/// A file of the release 0.1.
fn fixture(name: &str) -> PathBuf {
    repository().join("crates/casehive/tests/released/0.1").join(name)
}

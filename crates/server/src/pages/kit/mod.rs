//! What pages are made of.

mod action;
pub(super) mod chart;
mod data;
mod diff;
mod fields;
mod parts;
mod visit;

pub(super) use action::Then;
pub(super) use data::{Data, json};
pub(super) use diff::changes;
pub(super) use fields::{Fields, hidden};
pub(super) use parts::*;
pub(super) use visit::{Visit, address};

pub(super) use crate::words::{count, word};

//! How other streams reach cases without knowing what a case is.
//!
//! Work outside any user's case runs as a system case, and so gets retries, budgets and a record.

use casehive_expr::Object;
use casehive_spec::{DefinitionId, Message, Name};
use serde::{Deserialize, Serialize};

use crate::{CaseId, ENGINE, Stream, Time, Turn};

/// The first part of a case's address.
pub(crate) const CASE: &str = "case";

/// How a case ended, as it is sent to whoever awaits it: its context, or why it did not complete.
pub type CaseResult = Result<Object, String>;

/// The stream that a system case works for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Principal {
    Society,
    Evolution,
    Notifier,
    /// A case that is being judged.
    Judge,
}

/// What a stream that is no case may tell one. Each is stored as the case's own command of that name.
#[derive(Serialize)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum ToCase<'a> {
    Start {
        case_id: &'a CaseId,
        definition: DefinitionId,
        revision: u64,
        context: Object,
        by: &'a str,
        system: Principal,
    },
    Cancel {
        reason: &'a str,
    },
    Admit {
        binding: Name,
        item: Option<usize>,
        ticket: u64,
        from: Option<Time>,
    },
    Hear {
        message: &'a Message,
        audience: Vec<Name>,
    },
}

impl ToCase<'_> {
    pub fn send(&self, turn: &mut Turn<impl Stream>, case: &str) {
        turn.send_packed([CASE, "/", case].concat(), self);
    }
}

pub(crate) struct SystemCase {
    pub principal: Principal,
    pub definition: DefinitionId,
    pub revision: u64,
    pub context: Object,
}

impl SystemCase {
    /// `origin` tells it from every other of its principal's.
    pub fn start(self, turn: &mut Turn<impl Stream>, origin: &[&str]) -> CaseId {
        let Self { principal, definition, revision, context } = self;
        let id = CaseId::derive(&[&[&*turn.now.to_string(), &definition.name], origin].concat());
        ToCase::Start { case_id: &id, definition, revision, context, by: ENGINE, system: principal }.send(turn, &id);
        id
    }
}

//! Work outside any user's case runs as a case all the same, and so gets retries, budgets and a record.

use casehive_expr::Object;
use casehive_spec::DefinitionId;
use serde::{Deserialize, Serialize};

use super::{Case, Command, Start};
use crate::evolution::{self, Evolution};
use crate::society::{self, Society};
use crate::{CaseId, ENGINE, Stream, Turn};

/// The stream that a system case works for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Principal {
    Society,
    Evolution,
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
        let (by, system) = (Some(ENGINE.into()), Some(principal));
        let start = Start { id: id.clone(), definition, revision, context, by, system, ..Start::default() };
        turn.send::<Case>(&id, &Command::Start(Box::new(start)));
        id
    }
}

impl Principal {
    pub(super) fn tell(self, turn: &mut Turn<Case>, result: Result<Object, String>) {
        let case = turn.id.clone();
        match self {
            Self::Evolution => turn.send::<Evolution>(Evolution::ID, &evolution::Command::ErrandEnded { case, result }),
            Self::Society => turn.send::<Society>(Society::ID, &society::Command::ErrandEnded { case, result }),
        }
    }
}

//! What a case knows of each binding: its firing, that firing's parts, and their attempts.

use std::collections::{BTreeMap, VecDeque};

use casehive_expr::{Json, Object};
use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use super::carried::Unfinished;
use super::conversation::Conversations;
use super::event::Exhausted;
use super::parts::Parts;
use super::results::ResultSizes;
use super::task::{Stage, Task};
use crate::inbox::Question;
use crate::plan::{Next, Plan};
use crate::{CaseId, Time};

/// What one binding has done in this case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub fired: u32,
    /// [`Case::changes`] when it last fired.
    pub seen: u64,
    pub timer: Option<Time>,
    /// CloudEvents that it has yet to fire for.
    pub events: VecDeque<Json>,
    pub firing: Option<Box<Firing>>,
    pub last: Option<Last>,
    /// Left by a firing that did not complete. In a retry, the binding fires again to finish it.
    pub unfinished: Option<Box<Unfinished>>,
    pub redo: bool,
}

impl Progress {
    pub fn event_bytes(&self) -> usize {
        self.events.iter().map(Json::size).sum()
    }
}

/// How a binding's last firing ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Last {
    Completed { note: Option<String> },
    Exhausted { reason: String, handled: bool },
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(super) struct Firing {
    /// Its place among all the firings of the case.
    pub serial: u64,
    /// The context as it was then, so that every attempt gets the same input.
    pub context: Object,
    pub event: Json,
    pub plan: Plan,
    pub asked: usize,
    pub open: Parts,
    pub results: BTreeMap<usize, Json>,
    #[serde(skip)]
    pub sizes: ResultSizes,
    /// By part: the sub-cases whose work is yet to be handed over to new ones.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub predecessors: BTreeMap<usize, CaseId>,
    #[serde(default, skip_serializing_if = "Conversations::is_unused")]
    pub conversations: Conversations,
    pub attempts: u32,
    /// The latest setbacks, as `_diagnostics` shows them.
    pub history: VecDeque<Json>,
    #[serde(default)]
    pub has_effects: bool,
    /// The key of the task whose work it takes back.
    #[serde(default)]
    pub undoes: Option<String>,
    /// How it is exhausted, once its attempts in flight have ended. It starts no other.
    #[serde(default)]
    pub failure: Option<Box<Exhausted>>,
}

impl Firing {
    pub fn next(&self) -> Next {
        self.plan.next(self.asked, &self.results)
    }

    pub fn due_failure(&self) -> Option<&Exhausted> {
        self.failure.as_deref().filter(|_| self.open.attempts().next().is_none())
    }

    pub fn part_id(&self, binding: &Name, index: usize) -> PartId {
        let binding = binding.clone();
        match self.conversations.call(index) {
            Some(call) => PartId { binding, item: call.item, call: PartId::call_at(index) },
            None => PartId { binding, item: (!self.plan.is_one()).then_some(index), call: None },
        }
    }

    pub fn change_task(&mut self, index: usize, change: impl FnOnce(&mut Task)) {
        let Some(mut part) = self.open.remove(index) else { return };
        if let Part::New = part {
            part = Part::Task(Box::default());
        }
        if let Part::Task(task) = &mut part {
            change(task);
        }
        self.open.insert(index, part);
    }
}

/// One part of a binding's current firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartId {
    pub binding: Name,
    /// Its place in a `forEach`, or among a group's tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// If it is a call of a tool: its place among those of its firing, from 1. `item` is then its caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<usize>,
}

impl PartId {
    /// Calls come after this among a firing's parts, beyond any that its plan asks for.
    const CALLS_AFTER: usize = 1 << 30;

    pub(super) fn index(&self) -> usize {
        self.call.map(Self::index_of_call).or(self.item).unwrap_or(0)
    }

    pub(super) fn index_of_call(call: usize) -> usize {
        Self::CALLS_AFTER + call
    }

    pub(super) fn call_at(index: usize) -> Option<usize> {
        index.checked_sub(Self::CALLS_AFTER)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Part {
    /// Asked for by the plan, and not yet given to anyone.
    New,
    Task(Box<Task>),
    Question(Box<Question>),
    Child {
        id: CaseId,
        running: bool,
    },
}

impl Part {
    pub fn task(&self) -> Option<&Task> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }

    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Question(question) => Some(question),
            Self::Task(task) if let Stage::Asking(question) = &task.stage => Some(question),
            _ => None,
        }
    }
}

/// An attempt whose reply has not been recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// Its place among all the dispatches of the case. A reply names this, so a late one finds nothing to change.
    pub dispatch: u64,
    /// The node that makes it.
    pub node: i64,
    pub agent: Name,
    pub(super) capability: Name,
    pub(super) domain: Option<String>,
    pub part: PartId,
    pub since: Time,
}

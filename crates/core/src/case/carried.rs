//! What a retry takes over from the case before it, so that nothing is done twice.

use std::collections::BTreeMap;

use casehive_expr::{Json, Object, Text};
use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use super::PartId;
use super::conversation::Conversations;
use super::firing::{Firing, Part};
use super::saga::Saga;
use super::state::MilestoneState;
use super::task::{Doubt, Task};
use crate::CaseId;
use crate::plan::Plan;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Carried {
    pub from: CaseId,
    pub fired: BTreeMap<Name, u32>,
    pub unfinished: BTreeMap<Name, Unfinished>,
    pub goals: Vec<Name>,
    pub milestones: BTreeMap<Name, MilestoneState>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub writers: BTreeMap<Text, Option<Name>>,
    /// The serial of its latest firing.
    #[serde(default)]
    pub firings: u64,
    #[serde(default, skip_serializing_if = "Saga::is_empty")]
    pub saga: Saga,
    /// Whether it goes on from an earlier moment of that case than its end.
    #[serde(default, rename = "isRerun", skip_serializing_if = "std::ops::Not::not")]
    pub is_rerun: bool,
}

/// What is worth keeping of a firing that did not complete.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unfinished {
    pub plan: Plan,
    pub results: Vec<(usize, Json)>,
    pub event: Json,
    /// The tasks that may have been done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<UnknownTask>,
    /// With any such task or a conversation, the data that the firing had, since a key must not be sent again with another input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Object>,
    /// The sub-cases that had begun, by part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<(usize, CaseId)>,
    #[serde(default, skip_serializing_if = "Conversations::is_empty")]
    pub conversations: Conversations,
    /// Its serial, if it had effects.
    #[serde(default)]
    pub firing: u64,
}

impl Unfinished {
    /// A part has been undone. A sub-case hands over what it had done besides.
    pub fn forget(&mut self, part: usize, child: Option<&CaseId>) {
        self.results.retain(|(index, _)| *index != part);
        self.forget_attempts(part);
        self.context = self.context.take().filter(|_| self.is_under_way());
        self.children.retain(|(index, _)| *index != part);
        self.children.extend(child.map(|child| (part, child.clone())));
    }

    /// Those of a part, and of the tools that it has called.
    pub fn forget_attempts(&mut self, part: usize) {
        self.conversations.end(part);
        let is_gone = |index: usize| PartId::call_at(index).is_some() && self.conversations.call(index).is_none();
        self.unknown.retain(|task| task.part != part && !is_gone(task.part));
    }

    /// Whether some task may have been done, in whole or in part.
    pub fn is_under_way(&self) -> bool {
        !self.unknown.is_empty() || !self.conversations.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.is_under_way() || !self.results.is_empty() || !self.children.is_empty()
    }

    /// With nothing left to keep, its items are worked out anew.
    pub fn afresh(self) -> Self {
        if self.has_work() { self } else { Self { plan: Plan::One, ..self } }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnknownTask {
    pub part: usize,
    pub key: String,
    pub doubt: Option<Doubt>,
    /// What it was sent, if the definition would now give another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
}

impl Firing {
    pub fn key_of(&self, case: &CaseId, part: usize, task: &Task) -> String {
        match (&task.carried_key, &self.undoes) {
            (Some(key), _) => key.clone(),
            (None, _) if let Some(call) = PartId::call_at(part) => {
                format!("{case}-{}-call{call}-{}", self.serial, task.key)
            }
            (None, Some(undone)) => format!("{undone}-undo-{}", task.key),
            (None, None) => format!("{case}-{}-{part}-{}", self.serial, task.key),
        }
    }

    pub fn unfinished(&self, case: &CaseId) -> Box<Unfinished> {
        let mut unknown = Vec::new();
        let mut children = self.predecessors.clone();
        for (part, open) in self.open.entries() {
            match open {
                Part::Task(task) if task.outcome_unknown || task.doubt_if_dropped().is_some() => {
                    unknown.push(UnknownTask {
                        part,
                        key: self.key_of(case, part, task),
                        doubt: task.doubt_if_dropped(),
                        input: task.input.clone(),
                    });
                }
                Part::Child { id, .. } => drop(children.insert(part, id.clone())),
                Part::Task(_) | Part::New | Part::Question(_) => {}
            }
        }
        let results = self.results.clone().into_iter().collect();
        let children = children.into_iter().collect();
        let conversations = self.conversations.clone();
        let context = (!unknown.is_empty() || !conversations.is_empty()).then(|| self.context.clone());
        let (plan, event, firing) =
            (self.plan.clone(), self.event.clone(), if self.has_effects { self.serial } else { 0 });
        Box::new(Unfinished { plan, results, event, unknown, context, children, conversations, firing })
    }

    /// Call once its parts are open. A group's parts are asked for anew, and are not those of before.
    pub fn take_over(&mut self, earlier: Unfinished) {
        if !matches!((&self.plan, &earlier.plan), (Plan::One, Plan::One) | (Plan::Each(_), Plan::Each(_))) {
            return;
        }
        self.predecessors = earlier.children.into_iter().collect();
        if let Some(context) = earlier.context {
            self.context = context;
        }
        for UnknownTask { part, key, doubt, input } in earlier.unknown {
            let task = Task { carried_key: Some(key), outcome_unknown: true, doubt, input, ..Task::default() };
            self.open.insert(part, Part::Task(Box::new(task)));
        }
        self.resume_conversations(earlier.conversations);
    }
}

//! A task whose model calls tools. Each call is one more part of the same firing, and so an ordinary task, while the
//! task that made it waits. So tools work the same in a `forEach`, in a group, and in a model that is itself a tool.

use std::collections::{BTreeMap, BTreeSet};

use casehive_expr::Json;
use casehive_spec::{Delegation, Name, PartResult, Rounds};
use serde::{Deserialize, Serialize};

use super::firing::{Firing, Part};
use super::state::Case;
use super::task::Stage;
use super::{PartId, Tried};

/// Those of one firing. Callers and calls go by their indices among its parts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversations {
    #[serde(with = "as_pairs")]
    callers: BTreeMap<usize, Conversation>,
    #[serde(with = "as_pairs")]
    calls: BTreeMap<usize, ToolCall>,
    made: usize,
    /// Of the calls' arguments and results.
    bytes: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Conversation {
    /// The last to call tools, and what it wants back.
    pub agent: Name,
    state: Json,
    /// How many turns have ended in calls.
    pub turns: u32,
    /// The calls of each round.
    rounds: Vec<std::ops::Range<usize>>,
    /// How many of the last round's have yet to end.
    open: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolCall {
    pub caller: usize,
    /// That of the task at the top of its callers.
    pub item: Option<usize>,
    pub asked: Delegation,
    pub is_approved: bool,
    result: Option<Result<Json, String>>,
}

impl ToolCall {
    fn bytes(&self) -> usize {
        self.asked.input.size() + self.result.iter().flatten().map(Json::size).sum::<usize>()
    }
}

impl Conversations {
    pub fn is_empty(&self) -> bool {
        self.callers.is_empty()
    }

    pub(super) fn is_unused(&self) -> bool {
        self.made == 0
    }

    pub(super) fn of(&self, caller: usize) -> Option<&Conversation> {
        self.callers.get(&caller)
    }

    pub(super) fn call(&self, index: usize) -> Option<&ToolCall> {
        self.calls.get(&index)
    }

    /// The models that wait for a call, its own caller first.
    pub(super) fn callers_of(&self, index: usize) -> impl Iterator<Item = &Name> {
        let above = std::iter::successors(self.call(index), |call| self.call(call.caller));
        above.filter_map(|call| Some(&self.of(call.caller)?.agent))
    }

    pub(super) fn approve(&mut self, index: usize) {
        if let Some(call) = self.calls.get_mut(&index) {
            call.is_approved = true;
        }
    }

    pub(super) fn forget_approvals(&mut self) {
        self.calls.values_mut().for_each(|call| call.is_approved = false);
    }

    /// The tools that a task has called, each once.
    pub(super) fn tools_called_by(&self, caller: usize) -> BTreeSet<&Name> {
        let calls =
            self.of(caller).into_iter().flat_map(|it| &it.rounds).flat_map(|round| self.calls.range(round.clone()));
        calls.filter(|(_, call)| call.asked.mistake.is_none()).map(|(_, call)| &call.asked.capability).collect()
    }

    /// Forgets a task's conversation, and those of its calls.
    pub(super) fn end(&mut self, caller: usize) {
        for index in self.callers.remove(&caller).into_iter().flat_map(|it| it.rounds).flatten() {
            self.bytes -= self.calls.remove(&index).map_or(0, |call| call.bytes());
            self.end(index);
        }
    }

    pub(super) fn bytes_of_calls(&self) -> usize {
        self.bytes
    }

    /// About how many bytes of users' values they hold.
    pub(super) fn weight(&self) -> usize {
        self.bytes + self.callers.values().map(|it| it.state.size()).sum::<usize>()
    }

    /// What an agent is told, given how many turns it may have. One that takes over is told only the results.
    pub(super) fn rounds(&self, caller: usize, agent: &Name, turns: u32) -> Rounds {
        let Some(conversation) = self.of(caller) else {
            return Rounds { left: turns.saturating_sub(1), ..Rounds::default() };
        };
        let mut by_round: Vec<_> =
            (1..).zip(&conversation.rounds).map(|(round, calls)| self.results(round, calls.clone())).collect();
        Rounds {
            left: turns.saturating_sub(conversation.turns + 1),
            state: if conversation.agent == *agent { conversation.state.clone() } else { Json::Null },
            results: by_round.pop().unwrap_or_default(),
            earlier_results: by_round.concat(),
        }
    }

    fn results(&self, round: u32, calls: std::ops::Range<usize>) -> Vec<PartResult> {
        let result = |(_, ToolCall { asked, result, .. }): (_, &ToolCall)| PartResult {
            capability: asked.capability.clone(),
            input: asked.input.clone(),
            agent: asked.agent.clone(),
            round,
            output: result.clone().and_then(Result::ok),
            error: result.clone().and_then(Result::err),
        };
        self.calls.range(calls).map(result).collect()
    }
}

impl Firing {
    pub fn begin_calls(&mut self, Tried { part, agent, .. }: &Tried, calls: &[Delegation], state: &Json) {
        let (all, caller) = (&mut self.conversations, part.index());
        let first = PartId::index_of_call(all.made + 1);
        all.made += calls.len();
        let conversation = all.callers.entry(caller).or_default();
        conversation.agent = agent.clone();
        conversation.state = state.clone();
        conversation.turns += 1;
        conversation.rounds.push(first..first + calls.len());
        conversation.open = calls.len();
        for (index, asked) in (first..).zip(calls.iter().cloned()) {
            all.bytes += asked.input.size();
            all.calls.insert(index, ToolCall { caller, item: part.item, asked, is_approved: false, result: None });
            self.open.insert(index, Part::New);
        }
        self.change_task(caller, |task| task.end_turn(agent));
    }

    /// With the last of its round, the caller is ready for its next turn.
    pub fn end_call(&mut self, index: usize, result: Result<Json, String>) {
        self.open.remove(index);
        self.conversations.end(index);
        let Some(call) = self.conversations.calls.get_mut(&index) else { return };
        self.conversations.bytes += result.iter().map(Json::size).sum::<usize>();
        call.result = Some(result);
        let caller = call.caller;
        let Some(conversation) = self.conversations.callers.get_mut(&caller) else { return };
        conversation.open -= 1;
        if conversation.open == 0 {
            self.change_task(caller, |task| task.stage = Stage::Ready);
        }
    }

    /// In a retry. Each model goes on where it was, with all its turns again.
    pub fn resume_conversations(&mut self, mut earlier: Conversations) {
        for (index, _) in earlier.calls.iter().filter(|(_, call)| call.result.is_none()) {
            if self.open.get(*index).is_none() {
                self.open.insert(*index, Part::New);
            }
        }
        for (caller, conversation) in &mut earlier.callers {
            conversation.turns = 0;
            self.change_task(*caller, |task| {
                task.staying = Some((conversation.agent.clone(), 0));
                task.stage = if conversation.open > 0 { Stage::Calling } else { Stage::Ready };
            });
        }
        self.conversations = earlier;
    }
}

impl Case {
    pub(super) fn tool_call(&self, part: &PartId) -> Option<&ToolCall> {
        part.call?;
        self.firing(&part.binding)?.conversations.call(part.index())
    }

    pub(super) fn conversation(&self, part: &PartId) -> Option<&Conversation> {
        self.firing(&part.binding)?.conversations.of(part.index())
    }
}

/// Within an event, serde cannot read a key that is a number.
mod as_pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(map: &BTreeMap<usize, T>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<usize, T>, D::Error> {
        Vec::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}

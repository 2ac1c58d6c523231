//! A model's calls of its tools: taking them on, and holding back those that a person must approve.

use casehive_expr::{Jq, Json, Object, Scope};
use casehive_spec::{Agent, Approval, Binding, Delegation, Name, ToolEntry};

use super::Decider;
use super::human::Addressees;
use crate::Refusal;
use crate::access::Caller;
use crate::case::event::{Event, Tried};
use crate::case::firing::{Part, PartId};
use crate::case::{Exceeded, Failure};
use crate::inbox::{InboxEntry, Question};

impl<'a> Decider<'a, '_> {
    pub(super) fn call_tools(
        &mut self,
        binding: &Binding,
        tried: &Tried,
        calls: Vec<Delegation>,
        state: Json,
    ) -> Result<(), Failure> {
        let rounds = self.world.agent(&tried.agent).map_or(0, Agent::rounds);
        if self.case.conversation(&tried.part).map_or(0, |it| it.turns) + 1 >= rounds {
            return Err(Failure::OutOfRounds(rounds));
        }
        let limit = self.world.limits().for_each_items;
        if !(1..=limit).contains(&calls.len()) {
            return Err(Exceeded::Delegations { parts: calls.len(), limit }.into());
        }
        let charge = self.charge_for_calls(binding, calls.len());
        let affordable = self.afford(charge, &binding.name);
        let charge = if affordable.is_ok() { charge } else { 0 };
        self.record(Event::ToolsCalled { tried: tried.clone(), calls, state, charge });
        if let Err(reason) = affordable {
            self.run_out(reason);
        }
        Ok(())
    }

    /// None unless the part is a call. No model that waits for the call can be given it, so calls cannot go round.
    pub(super) fn callees(&self, part: &PartId) -> Option<Vec<&'a Agent>> {
        let Delegation { capability, agent, .. } = &self.case.tool_call(part)?.asked;
        let waiting: Vec<_> = self.case.firing(&part.binding)?.conversations.callers_of(part.index()).collect();
        let mut agents = self.world.current.callees(self.definition, capability, agent.as_ref());
        agents.retain(|agent| !waiting.contains(&&agent.name));
        Some(agents)
    }

    /// Gives true if the part is a call that is not to be offered: it has failed, or now waits for a person.
    pub(super) fn hold_back_call(&mut self, part: &PartId) -> bool {
        if part.call.is_none() || !matches!(self.case.part(part), Some(Part::New)) {
            return false;
        }
        match self.approval_needed(part) {
            Ok(None) => return false,
            Ok(Some(question)) => {
                self.record(Event::HumanTaskOpened { part: part.clone(), question: Box::new(question) })
            }
            Err(failure) => self.fail_call(part, failure),
        }
        true
    }

    pub(super) fn fail_call(&mut self, part: &PartId, reason: impl ToString) {
        let Some(call) = self.case.tool_call(part) else { return };
        let tool = call.asked.capability.clone();
        self.record(Event::ToolCallFailed { part: part.clone(), tool, reason: reason.to_string() });
    }

    /// In words, for a task that has failed.
    pub(super) fn calls_made(&self, part: &PartId) -> Option<String> {
        let tools = self.case.firing(&part.binding)?.conversations.tools_called_by(part.index());
        let tools: Vec<_> = tools.into_iter().map(|tool| format!("`{tool}`")).collect();
        let advice = if part.call.is_some() { "so do not call it again" } else { "and a retry goes on from there" };
        (!tools.is_empty()).then(|| format!("it had called {}, {advice}", tools.join(", ")))
    }

    /// A call waits if any of the entries that cover it says so. One that none covers any longer is not made.
    fn approval_needed(&self, part: &PartId) -> Result<Option<Question>, Failure> {
        let (firing, call) =
            self.case.firing(&part.binding).zip(self.case.tool_call(part)).ok_or(Failure::AttemptIsOver)?;
        let Delegation { capability, input, mistake, .. } = &call.asked;
        if let Some(mistake) = mistake {
            return Err(Failure::Mistake(mistake.clone()));
        }
        let caller = firing.conversations.of(call.caller).and_then(|it| self.world.agent(&it.agent));
        let callees = self.callees(part).unwrap_or_default();
        let mut entries: Vec<_> =
            caller.into_iter().flat_map(Agent::tools).filter(|it| it.covers(capability, &callees)).collect();
        let Some(caller) = caller.filter(|_| !entries.is_empty()) else {
            return Err(Failure::NoTool(capability.clone()));
        };
        entries.sort_by_key(|entry| entry.capability().is_none());
        let approvals: Vec<_> = entries.into_iter().filter_map(ToolEntry::approval).collect();
        if call.is_approved || approvals.is_empty() {
            return Ok(None);
        }

        let task_input = self.case.input(&firing.part_id(&part.binding, call.caller), self.definition, &self.scope)?;
        let scope = self.world.current.scope(self.definition).with("$tool", &**capability).with("$input", task_input);
        // A condition that fails, or reads an argument that is not there, is no leave to go on.
        let spares = |when: &Jq| {
            when.reads().iter().all(|path| !path.find(input).is_null())
                && matches!(when.run(input, &scope), Ok(Json::Null | Json::Bool(false)))
        };
        let needed = approvals.iter().find(|approval| !approval.when.as_ref().is_some_and(spares));
        needed.map(|approval| self.word_approval(approval, &caller.name, &call.asked, &scope)).transpose()
    }

    fn word_approval(
        &self,
        approval: &Approval,
        caller: &Name,
        asked: &Delegation,
        scope: &Scope,
    ) -> Result<Question, Failure> {
        let Delegation { capability, input, agent, .. } = asked;
        let title = approval.title.as_ref().map(|title| title.render(input, scope)).transpose();
        let mut shown = Object::default().with("tool", &**capability).with("arguments", input.clone());
        shown.extend(agent.as_deref().map(|agent| ("agent", agent)));
        let question = Question {
            number: self.case.questions + 1,
            title: title
                .map_err(Failure::of("the approval's `title`"))?
                .unwrap_or_else(|| format!("May {caller} call {capability}?")),
            input: shown.into(),
            outcomes: vec![InboxEntry::APPROVED.into(), InboxEntry::REJECTED.into()],
            opened_at: self.case.now,
            expires_at: approval.expires_in.map(|interval| self.case.now + interval.0),
            ..Question::default()
        };
        let addressees = Addressees { groups: &approval.candidate_groups, users: &approval.candidate_users };
        addressees.address(question, |key, jq| jq.run(input, scope).map_err(Failure::of(key)))
    }

    /// What runs is what was shown, so an approval must not seem to change it.
    pub(super) fn settle_approval(
        &mut self,
        part: PartId,
        outcome: String,
        data: Object,
        by: &Caller,
    ) -> Result<(), Refusal> {
        let note = data.get("note").cloned().or_else(|| (!data.is_empty()).then(|| data.clone().into()));
        let is_approved = outcome == InboxEntry::APPROVED;
        if let Some(key) = data.keys().find(|key| is_approved && &***key != "note") {
            return Err(Refusal::Invalid(format!(
                "a call is approved as it stands, so `{key}` would change nothing; reject it with a `note` instead"
            )));
        }
        let answer = data.with("outcome", outcome).with("completedBy", &*by.name);
        self.record(Event::HumanTaskCompleted { part: part.clone(), answer });
        if !is_approved {
            self.fail_call(&part, Failure::Rejected(note.filter(|note| !note.is_null()).map(|note| note.to_text())));
        }
        Ok(())
    }
}

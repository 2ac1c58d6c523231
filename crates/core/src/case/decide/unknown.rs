//! An attempt that may have had its effect: who may be given the task again, and asking a person whether to.

use casehive_expr::{Json, Object};
use casehive_spec::{Agent, Binding, Name, OnUnknown};

use super::Decider;
use crate::Refusal;
use crate::access::Caller;
use crate::case::event::Event;
use crate::case::firing::{Part, PartId};
use crate::case::task::Doubt;
use crate::inbox::{InboxEntry, Question};

impl<'a> Decider<'a, '_> {
    /// An agent that has left the project is given the benefit of no doubt.
    pub(super) fn may_have_effects(&self, agent: &str) -> bool {
        self.world.agent(agent).is_none_or(Agent::may_have_effects)
    }

    /// The only agents that may have a task next. If the one in doubt has left the project, that is all of them. Only a
    /// model can be told what tools have been called.
    pub(super) fn pinned(&self, binding: &Binding, part: &PartId, doubt: Option<&Doubt>) -> Vec<&'a Agent> {
        let (policy, mut candidates) = (&binding.outcome_policy, self.candidates(binding, part));
        if self.case.conversation(part).is_some() && policy.on_unknown != Some(OnUnknown::Reroute) {
            candidates.retain(|agent| agent.model.is_some());
        }
        let is_guarded = self.world.current.project.strict || binding.is_in_saga();
        let moves_after_timeout = part.call.is_none() && (policy.on_expired.is_some() || !is_guarded);
        let pins = |doubt: &&Doubt| match policy.on_unknown {
            None => !(doubt.expired && moves_after_timeout),
            Some(OnUnknown::Repeat) => true,
            Some(OnUnknown::Reroute | OnUnknown::Ask) => false,
        };
        let doubted = doubt.filter(pins).and_then(|doubt| candidates.iter().find(|agent| agent.name == doubt.agent));
        doubted.filter(|agent| agent.may_have_effects()).map(|agent| vec![*agent]).unwrap_or(candidates)
    }

    /// In words, one of the attempts that would be cut off if the case ended now.
    pub(super) fn attempt_in_flight(&self) -> Option<String> {
        let attempt = self.case.attempts_owed().find(|attempt| self.may_have_effects(&attempt.agent))?;
        Some(format!("{} may have done `{}`, so a retry keeps its key", attempt.agent, attempt.capability))
    }

    /// A crash has cut an attempt off, and it is about to be made again. Where a person is asked, it is not.
    pub(super) fn interrupt(&mut self, dispatch: u64) {
        let Some(attempt) = self.case.attempts_owed().find(|it| it.dispatch == dispatch) else { return };
        let (part, agent) = (attempt.part.clone(), attempt.agent.clone());
        let is_known = self.case.part(&part).and_then(Part::task).is_some_and(|it| it.doubt == it.doubt_if_dropped());
        let asks = self.definition.binding(&part.binding).is_some_and(Binding::asks_when_unknown);
        if !is_known && !asks && self.may_have_effects(&agent) {
            self.record(Event::TaskInterrupted { part, agent });
        }
    }

    /// Gives whether the task now waits for a person.
    pub(super) fn ask_if_unknown(&mut self, binding: &Binding, part: &PartId) -> bool {
        let task = self.case.part(part).and_then(Part::task).filter(|_| binding.asks_when_unknown());
        let Some((task, Doubt { agent, .. })) = task.and_then(|task| Some((task, task.doubt.as_ref()?))) else {
            return false;
        };
        let Some(firing) = self.case.firing(&part.binding).filter(|_| self.may_have_effects(agent)) else {
            return false;
        };
        let facts = Object::default()
            .with("agent", &**agent)
            .with("key", firing.key_of(&self.case.id, part.index(), task))
            .with("reason", task.last_failure.as_deref().unwrap_or("it was cut off"))
            .with("input", self.case.input(part, self.definition, &self.scope).unwrap_or_default());
        let work = self.case.tool_call(part).map_or(&part.binding, |call| &call.asked.capability);
        let question = Question {
            number: self.case.questions + 1,
            title: format!("Did {agent} carry out {work}? Its outcome is unknown"),
            input: facts.into(),
            outcomes: vec![InboxEntry::HAPPENED.into(), InboxEntry::NOT_HAPPENED.into()],
            opened_at: self.case.now,
            ..Question::default()
        };
        self.record(Event::OutcomeAsked { part: part.clone(), question: Box::new(question) });
        true
    }

    /// If it happened, `data` is what the agent would have given, and must be as acceptable.
    pub(super) fn settle_outcome(
        &mut self,
        part: PartId,
        outcome: &str,
        data: Object,
        by: &Caller,
    ) -> Result<(), Refusal> {
        let by = by.name.clone();
        let output = if outcome == InboxEntry::HAPPENED { Some(self.accept_for(&part, data.into())?) } else { None };
        self.record(Event::OutcomeSettled { part, happened: output.is_some(), output: output.unwrap_or_default(), by });
        Ok(())
    }

    fn accept_for(&self, part: &PartId, output: Json) -> Result<Json, Refusal> {
        let doubt = self.case.part(part).and_then(Part::task).and_then(|task| task.doubt.as_ref());
        let agent: Name = doubt.map(|doubt| doubt.agent.clone()).unwrap_or_default();
        let binding = self.definition.binding(&part.binding);
        let Some((binding, capability)) = binding.and_then(|it| Some((it, self.capability_of(it, part)?))) else {
            return Ok(output);
        };
        let accepted = self.accept(binding, part, &agent, &capability, output);
        accepted.map_err(|why| {
            Refusal::Invalid(format!("the data must be the output that {agent} would have given: {why}"))
        })
    }
}

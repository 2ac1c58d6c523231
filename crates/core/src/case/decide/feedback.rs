//! Taking a score from a person or a judge, and asking the judge for one.

use std::collections::{BTreeMap, BTreeSet};

use casehive_expr::{Json, Object};
use casehive_spec::{DefinitionId, Name, ResultSchema};

use super::Decider;
use crate::access::Caller;
use crate::case::{Case, Command, Contribution, Event, Feedback, Score, Status};
use crate::quality::{Lesson, Review, Scorecard};
use crate::system_case::SystemCase;
use crate::{CaseId, Principal, Refusal};

const NOTE_BYTES_MAX: usize = 4000;
const INSTRUCTIONS: &str = "Judge the work that was done in `case`. Give a `score` from 0, for wrong, to 1, for right, and a short \
`note`. If one of `bindings` gave a wrong output, you may name it as `binding`, and give the right one as `expected`.";

impl Decider<'_, '_> {
    pub(super) fn take_feedback(&mut self, mut feedback: Feedback, by: Caller) -> Result<(), Refusal> {
        self.check_feedback(&mut feedback)?;
        if feedback.binding.is_none() {
            let passed_on = Command::Feedback { feedback: feedback.clone(), by: by.clone() };
            self.case.children.clone().iter().for_each(|child| self.case.send::<Case>(child, &passed_on));
        }
        self.record_score(feedback, by.name, false);
        Ok(())
    }

    /// Its score counts even if its correction will not do.
    pub(super) fn take_judgement(&mut self, mut feedback: Feedback, by: String) {
        if self.check_feedback(&mut feedback).is_err() {
            feedback.expected = Json::Null;
        }
        if self.case.scored.is_empty() && self.check_feedback(&mut feedback).is_ok() {
            if feedback.binding.is_none() {
                let passed_on = Command::Judge { feedback: feedback.clone(), by: by.clone() };
                self.case.children.clone().iter().for_each(|child| self.case.send::<Case>(child, &passed_on));
            }
            self.record_score(feedback, by, true);
        }
    }

    fn work_of<'b>(&'b self, binding: Option<&'b Name>) -> impl Iterator<Item = &'b Contribution> {
        self.case
            .contributions
            .iter()
            .filter(move |it| it.completed > 0 && binding.is_none_or(|name| *name == it.binding))
    }

    fn bindings_worked(&self) -> Vec<&Name> {
        self.work_of(None).map(|it| &it.binding).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Names the binding of an `expected`, if only one can be meant.
    fn check_feedback(&self, feedback: &mut Feedback) -> Result<(), Refusal> {
        if !(0.0..=1.0).contains(&feedback.score) {
            return Err(Refusal::Invalid("a score is from 0 to 1".into()));
        }
        if feedback.note.as_ref().is_some_and(|note| note.len() > NOTE_BYTES_MAX) {
            return Err(Refusal::TooLarge(format!("a note has at most {NOTE_BYTES_MAX} bytes")));
        }
        if feedback.binding.is_none() && !feedback.expected.is_null() {
            let [only] = self.bindings_worked()[..] else {
                let names: Vec<_> = self.bindings_worked().into_iter().map(|name| &**name).collect();
                return Err(Refusal::Invalid(format!(
                    "`expected` needs a `binding`; agents have worked on [{}]",
                    names.join(", ")
                )));
            };
            feedback.binding = Some(only.clone());
        }
        let Some(name) = &feedback.binding else { return Ok(()) };
        let binding = self
            .definition
            .binding(name)
            .ok_or_else(|| Refusal::Invalid(format!("the case has no binding `{name}`")))?;
        let done = self.work_of(Some(name)).next();
        let done = done.ok_or_else(|| Refusal::Conflict(format!("no agent has completed a task of `{name}`")))?;
        match (&feedback.expected, &binding.for_each) {
            (Json::Null, _) | (_, None) => self.check_expected(&feedback.expected, done),
            (Json::List(items), _) => items.iter().try_for_each(|item| self.check_expected(item, done)),
            _ => Err(Refusal::Invalid(format!(
                "`{name}` has `forEach`, so `expected` is a list, with null for an item that is to be left"
            ))),
        }
    }

    /// It may leave out keys that the schema requires.
    fn check_expected(
        &self,
        expected: &Json,
        Contribution { agent, capability, .. }: &Contribution,
    ) -> Result<(), Refusal> {
        if expected.size() > Lesson::VALUE_BYTES_MAX {
            return Err(Refusal::TooLarge(format!("`expected` has at most {} bytes", Lesson::VALUE_BYTES_MAX)));
        }
        if expected.as_object().is_some_and(|it| it.is_empty()) {
            return Err(Refusal::Invalid("`expected` is empty".into()));
        }
        let schema = self.world.output_schema(agent, capability);
        let partial = schema.filter(|_| !expected.is_null()).map(ResultSchema::requiring_nothing);
        let Some(mut schema) = partial.and_then(|it| it.json().as_object().cloned()) else { return Ok(()) };
        // Otherwise a misspelt key would leave the wrong answer standing, as the right one.
        if schema.contains_key("properties") && !schema.contains_key("additionalProperties") {
            schema = schema.with("unevaluatedProperties", false);
        }
        let checked = ResultSchema::from(Json::from(schema)).validate(expected, self.scope.bounds());
        checked.map_err(|error| {
            Refusal::Invalid(format!("`expected` does not meet the `resultSchema` of `{capability}`: {error}"))
        })
    }

    fn record_score(&mut self, feedback: Feedback, by: String, is_judged: bool) {
        let work = || self.work_of(feedback.binding.as_ref());
        let done: BTreeMap<_, _> =
            work().map(|it| ((it.agent.clone(), it.capability.clone()), it.occasion.clone())).collect();
        let (credited, occasions) = done.into_iter().unzip();
        let tasks = Some(work().map(|it| it.completed).sum());
        let score = Score { feedback, by, is_judged, credited, occasions, tasks };
        let replaced = self.case.scores.iter().filter(|earlier| score.replaces(earlier)).cloned().collect();
        if !score.credited.is_empty() && self.case.system.is_none() {
            let id = self.case.id.clone();
            self.case.send::<Scorecard>(&id, &Review {});
        }
        self.record(Event::FeedbackGiven { score: Box::new(score), replaced });
    }

    /// For a case that has just ended.
    pub(super) fn ask_judge(&mut self) {
        let Some(judge) = self.definition.spec.judge.as_ref().filter(|_| !self.world.is_test) else { return };
        let is_drawn = CaseId::derive(&[&self.case.id, "judge"]).draw() < judge.sample.unwrap_or(1.0);
        let is_offered = self.world.current.project.agents.iter().any(|agent| agent.offers(&judge.capability));
        let has_result = self.case.status() != Status::Cancelled && !self.case.broke();
        if is_drawn && is_offered && has_result && self.case.system.is_none() && self.case.scored.is_empty() {
            let input = Object::default()
                .with("instructions", INSTRUCTIONS)
                .with("case", Json::of(&self.case.view(self.world)))
                .with("bindings", Json::of(&self.bindings_worked()));
            let (definition, context) =
                (DefinitionId::judge(&judge.capability), Object::default().with("input", input));
            let (id, revision) = (self.case.id.clone(), self.world.current_number);
            SystemCase { principal: Principal::Judge, definition, revision, context }.start(self.case, &[&id]);
        }
    }

    /// In a judge's case that has completed.
    pub(super) fn pass_judgement(&mut self) {
        let (context, by) = (self.case.context.clone(), self.work_of(None).last().map(|it| it.agent.to_string()));
        if let (Some(case), Ok(feedback), Some(by)) =
            (context["input"]["case"]["id"].as_str(), context["output"].read(), by)
        {
            self.case.send::<Case>(case, &Command::Judge { feedback, by });
        }
    }
}

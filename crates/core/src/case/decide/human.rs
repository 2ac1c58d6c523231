//! Asking a person, and taking the answer.

use casehive_expr::{Jq, Json, Object, Scope};
use casehive_spec::{Candidates, Definition, HumanTask, Interval};

use super::Decider;
use crate::access::Caller;
use crate::case::event::Event;
use crate::case::firing::{Firing, Part, PartId};
use crate::case::{Case, Failure, World};
use crate::inbox::{InboxEntry, Question};
use crate::{Refusal, Time};

/// Runs a human task's expressions on the context as it is now.
struct Wording<'a> {
    case: &'a Case,
    part: &'a PartId,
    task: &'a HumanTask,
    definition: &'a Definition,
    scope: &'a Scope,
}

impl Wording<'_> {
    fn run(&self, key: &'static str, jq: &Jq) -> Result<Json, Failure> {
        self.case.evaluate(jq, self.part, self.definition, self.scope).map_err(Failure::of(key))
    }

    /// An expression that gives null leaves the plain setting in force.
    fn text(&self, key: &'static str, jq: &Option<Jq>) -> Result<Option<String>, Failure> {
        let value = jq.as_ref().map(|jq| self.run(key, jq)).transpose()?;
        Ok(value.filter(|value| !value.is_null()).map(|value| value.to_text()))
    }

    fn expiry(&self, now: Time) -> Result<Option<Time>, Failure> {
        let after =
            self.text("`expiresInExpression`", &self.task.expires_in_expression)?.map(|it| it.parse::<Interval>());
        let at = self.text("`expiresAtExpression`", &self.task.expires_at_expression)?.map(|it| it.parse::<Time>());
        Ok(at.transpose()?.or(after.transpose()?.or(self.task.expires_in).map(|interval| now + interval.0)))
    }

    fn question(&self, number: u32, opened_at: Time, expires_at: Option<Time>) -> Result<Question, Failure> {
        let task = self.task;
        let title = self.text("`titleExpression`", &task.title_expression)?.or(task.title.clone());
        let question = Question {
            number,
            title: title.unwrap_or(self.part.binding.to_string()),
            input: self.case.input(self.part, self.definition, self.scope)?,
            outcomes: task.outcomes.clone(),
            opened_at,
            expires_at,
            scope: self.text("`scopeExpression`", &task.scope_expression)?.or(task.scope.clone()),
            priority: task.priority.clone(),
            result_schema: task.result_schema.as_ref().map(|schema| schema.json().clone()).into(),
            ..Question::default()
        };
        let addressees = Addressees { groups: &task.candidate_groups, users: &task.candidate_users };
        addressees.address(question, |key, jq| self.run(key, jq))
    }
}

/// Who may answer a question, as the files say it.
pub(super) struct Addressees<'a> {
    pub groups: &'a Option<Candidates>,
    pub users: &'a Option<Candidates>,
}

impl Addressees<'_> {
    pub fn address(
        &self,
        question: Question,
        run: impl Fn(&'static str, &Jq) -> Result<Json, Failure>,
    ) -> Result<Question, Failure> {
        let names = |key, candidates: &Option<Candidates>| match candidates {
            None => Ok(Vec::new()),
            Some(Candidates::Listed(names)) => Ok(names.clone()),
            Some(Candidates::Computed(jq)) => run(key, jq).map(|value| {
                std::iter::once(&value).chain(value.items()).filter_map(Json::as_str).map(str::to_owned).collect()
            }),
        };
        let candidate_groups = names("`candidateGroups`", self.groups)?;
        let candidate_users = names("`candidateUsers`", self.users)?;
        // An expression that finds nobody must not open the task to everybody.
        let is_computed = [self.groups, self.users].iter().any(|it| matches!(it, Some(Candidates::Computed(_))));
        let restricted = candidate_groups.len() + candidate_users.len() > 0 || is_computed;
        Ok(Question { candidate_groups, candidate_users, restricted, ..question })
    }
}

impl Case {
    /// An open question with the present data. It is worked out when wanted, so a change to the context costs the same
    /// however many are open.
    pub fn question(&self, number: u32, world: &World) -> Option<(PartId, Question)> {
        let part = |(binding, firing): (_, &Firing)| Some(firing.part_id(binding, firing.open.question(number)?));
        let part = self.firings().find_map(part)?;
        let asked = self.part(&part)?.question()?;
        let present = self.wording(&part, asked, world).unwrap_or_else(|failure| {
            let error = format!("the present data cannot be shown: {failure}");
            Question { input: Object::default().with("error", error).into(), ..asked.clone() }
        });
        Some((part, present))
    }

    /// Only a human task's words follow the context and the definition.
    pub(super) fn wording(&self, part: &PartId, asked: &Question, world: &World) -> Result<Question, Failure> {
        let Some(task) = world.definition.binding(&part.binding).and_then(|it| it.human_task.as_ref()) else {
            return Ok(asked.clone());
        };
        let wording = Wording { case: self, part, task, definition: &world.definition, scope: &world.scope() };
        wording.question(asked.number, asked.opened_at, asked.expires_at)
    }
}

impl Decider<'_, '_> {
    pub(super) fn ask(&mut self, part: &PartId, task: &HumanTask) -> Result<(), Failure> {
        let wording = Wording { case: self.case, part, task, definition: self.definition, scope: &self.scope };
        let question = wording.question(self.case.questions + 1, self.case.now, wording.expiry(self.case.now)?)?;
        self.record(Event::HumanTaskOpened { part: part.clone(), question: Box::new(question) });
        Ok(())
    }

    pub(super) fn answer(
        &mut self,
        number: u32,
        version: Option<String>,
        outcome: Option<String>,
        data: Object,
        by: &Caller,
    ) -> Result<(), Refusal> {
        let open = self.case.question(number, self.world).filter(|(_, question)| !question.has_expired(self.case.now));
        let Some((part, question)) = open else {
            return Err(InboxEntry::not_open((1..=self.case.questions).contains(&number)));
        };
        question.must_have_version(version.as_deref())?;
        if !question.is_for(by) {
            return Err(Refusal::Forbidden(format!("this entry is not meant for `{}` or its groups", by.name)));
        }
        let outcome = match (outcome, &question.outcomes[..]) {
            (outcome, []) => outcome.unwrap_or("COMPLETED".into()),
            (outcome, allowed) => {
                let chosen =
                    allowed.iter().find(|it| outcome.as_ref().is_some_and(|outcome| it.eq_ignore_ascii_case(outcome)));
                chosen
                    .cloned()
                    .ok_or_else(|| Refusal::Invalid(format!("the outcome must be one of {}", allowed.join(", "))))?
            }
        };
        if self.case.part(&part).and_then(Part::task).is_some() {
            if question.outcomes.iter().any(|it| it == InboxEntry::RETRY) {
                self.settle_undo(part, &outcome, by);
                return Ok(());
            }
            return self.settle_outcome(part, &outcome, data, by);
        }

        if part.call.is_some() {
            return self.settle_approval(part, outcome, data, by);
        }
        let task = self.definition.binding(&part.binding).and_then(|binding| binding.human_task.as_ref());
        if let Some(schema) = task.and_then(|task| task.result_schema.as_ref()) {
            let is_refusal = InboxEntry::is_refusal(&outcome);
            let schema = if is_refusal { &schema.requiring_nothing() } else { schema };
            let checked = schema.validate(&data.clone().into(), self.scope.bounds());
            checked.map_err(|error| {
                Refusal::Invalid(format!("the data does not meet the task's resultSchema: {error}"))
            })?;
        }
        let answer = data.with("outcome", outcome).with("completedBy", &*by.name);
        self.record(Event::HumanTaskCompleted { part, answer });
        Ok(())
    }
}

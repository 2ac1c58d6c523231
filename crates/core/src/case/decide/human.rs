//! Asking a person, and taking the answer.

use casehive_expr::{Jq, Json, Object};
use casehive_spec::{Candidates, HumanTask, Interval};

use super::Decider;
use crate::access::Caller;
use crate::case::Failure;
use crate::case::event::{Event, PartId};
use crate::case::state::Firing;
use crate::inbox::InboxEntry;
use crate::inbox::Question;
use crate::{Refusal, Time};

impl Decider<'_, '_> {
    pub(super) fn ask(&mut self, part: &PartId, task: &HumanTask) -> Result<(), Failure> {
        let run = |key: &'static str, jq: &Jq| self.case.evaluate(jq, part, &self.scope).map_err(Failure::of(key));
        // An expression that gives null leaves the plain setting in force.
        let text = |key: &'static str, jq: &Option<Jq>| {
            let value = jq.as_ref().map(|jq| run(key, jq)).transpose()?;
            Ok::<_, Failure>(value.filter(|value| !value.is_null()).map(|value| value.to_text()))
        };
        let names = |key: &'static str, candidates: &Option<Candidates>| match candidates {
            None => Ok(Vec::new()),
            Some(Candidates::Listed(names)) => Ok(names.clone()),
            Some(Candidates::Computed(jq)) => run(key, jq).map(|value| {
                let names = std::iter::once(&value).chain(value.items());
                names.filter_map(Json::as_str).map(str::to_owned).collect()
            }),
        };
        let expires_in =
            text("`expiresInExpression`", &task.expires_in_expression)?.map(|it| it.parse::<Interval>()).transpose()?;
        let expires_at =
            text("`expiresAtExpression`", &task.expires_at_expression)?.map(|it| it.parse::<Time>()).transpose()?;
        let expires_at = expires_at.or(expires_in.or(task.expires_in).map(|interval| self.case.now + interval.0));
        let restricts = |candidates: &Option<Candidates>| !matches!(candidates, None | Some(Candidates::Listed(_)));
        let (groups, users) =
            (names("`candidateGroups`", &task.candidate_groups)?, names("`candidateUsers`", &task.candidate_users)?);
        let question = Question {
            number: self.case.questions + 1,
            title: text("`titleExpression`", &task.title_expression)?
                .or(task.title.clone())
                .unwrap_or(part.binding.to_string()),
            input: self.case.input(part, self.definition, &self.scope)?,
            outcomes: task.outcomes.clone(),
            // An expression that finds nobody must not open the task to everybody.
            restricted: groups.len() + users.len() > 0
                || restricts(&task.candidate_groups)
                || restricts(&task.candidate_users),
            candidate_groups: groups,
            candidate_users: users,
            opened_at: self.case.now,
            expires_at,
            scope: text("`scopeExpression`", &task.scope_expression)?.or(task.scope.clone()),
            priority: task.priority.clone(),
            result_schema: task.result_schema.as_ref().map(|schema| schema.json().clone()).into(),
        };
        self.record(Event::HumanTaskOpened { part: part.clone(), question: Box::new(question) });
        Ok(())
    }

    fn question(&self, number: u32) -> Option<(PartId, &Question)> {
        let part = |(binding, firing): (_, &Firing)| Some(firing.part_id(binding, firing.open.question(number)?));
        let part = self.case.firings().find_map(part)?;
        self.case.part(&part)?.question().map(|question| (part, question))
    }

    pub(super) fn answer(
        &mut self,
        number: u32,
        outcome: Option<String>,
        data: Object,
        by: &Caller,
    ) -> Result<(), Refusal> {
        let open = self.question(number).filter(|(_, question)| !question.has_expired(self.case.now));
        let Some((part, question)) = open else {
            return Err(InboxEntry::not_open((1..=self.case.questions).contains(&number)));
        };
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
        let task = self.definition.binding(&part.binding).and_then(|binding| binding.human_task.as_ref());
        if let Some(schema) = task.and_then(|task| task.result_schema.as_ref()) {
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

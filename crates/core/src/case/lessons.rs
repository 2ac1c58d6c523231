//! The lessons in a case's history. An input is not stored, so they are gathered by going through that again.

use std::collections::BTreeMap;

use casehive_expr::Json;
use casehive_spec::{Name, ResultSchema};

use super::{Case, Event, Score, Tried, World};
use crate::Time;
use crate::quality::Lesson;

/// Of a case, and of the answers of one firing. The latest are kept.
const LESSONS_MAX: usize = 100;

#[derive(Default)]
pub struct LessonLog {
    /// Of the tasks that are under way, by binding and item, each with the serial of its firing.
    inputs: BTreeMap<(Name, Option<usize>), (u64, Json)>,
    /// Those of each binding's latest firing that has any.
    answers: BTreeMap<Name, Vec<Answer>>,
    /// Each with its firing and item, and whether a judge has taught it.
    learnt: Vec<((u64, Option<usize>), bool, Lesson)>,
}

struct Answer {
    firing: u64,
    item: Option<usize>,
    schema: Option<ResultSchema>,
    unscored: Lesson,
}

impl LessonLog {
    /// `case` has just applied the event.
    pub fn note(&mut self, case: &Case, world: &World, event: &Event, at: Time) {
        match event {
            Event::TaskDispatched { part, .. } if part.call.is_none() => {
                let input = case.input(part, &world.definition, &world.scope()).unwrap_or_default();
                let firing = case.firing(&part.binding).map_or(0, |firing| firing.serial);
                self.inputs.insert((part.binding.clone(), part.item), (firing, input));
            }
            Event::TaskCompleted { tried, output, .. } if tried.part.call.is_none() => {
                self.note_answer(case, world, tried, output)
            }
            Event::CaseUpgraded(upgrade) => {
                let (inputs, answers) = (std::mem::take(&mut self.inputs), std::mem::take(&mut self.answers));
                self.inputs = inputs
                    .into_iter()
                    .map(|((name, item), it)| ((upgrade.fit.name(&name).clone(), item), it))
                    .collect();
                self.answers = answers.into_iter().map(|(name, it)| (upgrade.fit.name(&name).clone(), it)).collect();
            }
            Event::FeedbackGiven { score, .. } => self.note_score(world, score, at),
            _ => {}
        }
    }

    pub fn into_lessons(self) -> Vec<Lesson> {
        self.learnt.into_iter().map(|(.., lesson)| lesson).collect()
    }

    fn note_answer(
        &mut self,
        case: &Case,
        world: &World,
        Tried { part, capability, agent, .. }: &Tried,
        output: &Json,
    ) {
        let Some((firing, input)) = self.inputs.remove(&(part.binding.clone(), part.item)) else { return };
        let answers = self.answers.entry(part.binding.clone()).or_default();
        answers.retain(|earlier| earlier.firing == firing);
        if output.is_null() || input.size().max(output.size()) > Lesson::VALUE_BYTES_MAX {
            return;
        }
        let unscored = Lesson {
            case_id: case.id.clone(),
            definition: case.definition.clone(),
            capability: capability.clone(),
            agent: world.agent(agent).map_or(agent, |agent| &agent.id).clone(),
            input,
            output: output.clone(),
            ..Lesson::default()
        };
        let schema = world.output_schema(agent, capability).cloned();
        answers.push(Answer { firing, item: part.item, schema, unscored });
        answers.drain(..answers.len().saturating_sub(LESSONS_MAX));
    }

    fn note_score(&mut self, world: &World, Score { feedback, is_judged, .. }: &Score, at: Time) {
        self.learnt.retain(|(_, is_judged, _)| !is_judged);
        for (binding, answers) in
            self.answers.iter().filter(|(name, _)| feedback.binding.as_ref().is_none_or(|it| it == *name))
        {
            let is_list = world.definition.binding(binding).is_some_and(|it| it.for_each.is_some());
            for answer @ Answer { firing, item, unscored, .. } in answers {
                let expected = match item.filter(|_| is_list) {
                    Some(item) => feedback.expected.items().get(item).cloned().unwrap_or_default(),
                    None => feedback.expected.clone(),
                };
                if expected.is_null() && !feedback.expected.is_null() {
                    // The correction is of other items.
                    continue;
                }
                let right = right_output(answer, &expected, feedback.score, world);
                let place = (*firing, *item);
                // A word on the whole case says less than a correction of one answer.
                let is_corrected = |(other, _, lesson): &(_, _, Lesson)| *other == place && !lesson.expected.is_null();
                if feedback.binding.is_none() && self.learnt.iter().any(is_corrected) {
                    continue;
                }
                let (score, note) = (feedback.score, feedback.note.clone());
                self.learnt.retain(|(other, ..)| *other != place);
                self.learnt.push((
                    place,
                    *is_judged,
                    Lesson { score, expected, right, note, scored_at: at, ..unscored.clone() },
                ));
            }
        }
        self.learnt.drain(..self.learnt.len().saturating_sub(LESSONS_MAX));
    }
}

/// What `expected` lacks of what the schema requires is taken from the answer.
fn right_output(answer: &Answer, expected: &Json, score: f64, world: &World) -> Json {
    let (schema, output) = (answer.schema.as_ref(), &answer.unscored.output);
    match expected {
        Json::Null if score >= 1.0 => output.clone(),
        Json::Object(_) if schema.is_some_and(|it| it.validate(expected, world.limits().bounds()).is_err()) => {
            output.clone().merged(expected)
        }
        _ => expected.clone(),
    }
}

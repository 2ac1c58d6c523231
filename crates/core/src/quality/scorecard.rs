//! The lessons of one case. Its id is that case's.

use casehive_expr::to_json;
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::{Refusal, Row, Stream, Time, Turn, lists};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scorecard {
    pub lessons: Vec<Lesson>,
}

/// Its case has been scored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    LessonLearnt(Box<Lesson>),
    LessonDropped { index: usize },
}

impl Stream for Scorecard {
    const KIND: &'static str = "scorecard";
    const LISTS: &'static [&'static str] = &[lists::LESSONS];
    const IS_IN_FEED: bool = false;
    type Command = Review;
    type Event = Event;
    /// The lessons that the case's history holds now. None if it has been pruned.
    type World = Option<Vec<Lesson>>;

    fn decide(turn: &mut Turn<Self>, Review {}: Review, world: &Self::World) -> Result<(), Refusal> {
        let Some(lessons) = world else { return Ok(()) };
        while let Some(index) = turn.lessons.iter().position(|known| !lessons.contains(known)) {
            turn.record(Event::LessonDropped { index });
        }
        for lesson in lessons {
            if !turn.lessons.contains(lesson) {
                turn.record(Event::LessonLearnt(Box::new(lesson.clone())));
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, _: Time) {
        match event {
            Event::LessonLearnt(lesson) => self.lessons.push(Lesson::clone(lesson)),
            Event::LessonDropped { index } => drop(self.lessons.remove(*index)),
        }
    }

    fn rows(&self, _: &Self::World) -> Vec<Row> {
        let row = |(index, lesson): (usize, &Lesson)| Row {
            list: lists::LESSONS,
            key: index.to_string(),
            name: lesson.capability.to_string(),
            body: to_json(lesson),
            ..Row::default()
        };
        self.lessons.iter().enumerate().map(row).collect()
    }
}

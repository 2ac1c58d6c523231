//! When each of a tenant's scheduled triggers is due. A tick and the case that it starts are one commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use casehive_expr::Object;
use casehive_spec::{Name, Overlap, Revision, Schedule, TriggerSettings};
use serde::{Deserialize, Serialize};

use crate::case::{Delivery, trigger_event};
use crate::{CaseId, Refusal, Stream, Time, Turn};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timetable {
    /// By trigger.
    pub entries: BTreeMap<Name, Entry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// In words, to tell when it has been changed.
    pub schedule: String,
    pub due: Option<Time>,
    pub last_tick: Option<Time>,
    pub last_case: Option<CaseId>,
    pub last_refusal: Option<(Time, String)>,
}

pub struct World {
    pub revision: Arc<Revision>,
    pub number: u64,
    /// Those of the entries' last cases that have not ended.
    pub open: BTreeSet<CaseId>,
}

/// Follows the revision in force, and lets time pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    ScheduleSet { trigger: Name, schedule: String, due: Option<Time> },
    ScheduleRemoved { trigger: Name },
    ScheduleTicked { trigger: Name, tick: Time, case_id: Option<CaseId>, refusal: Option<String>, due: Option<Time> },
}

impl Timetable {
    /// A tenant has one stream of this kind.
    pub const ID: &str = "triggers";

    /// The ticks that were missed count as one, the latest.
    fn tick(turn: &mut Turn<Self>, trigger: &TriggerSettings, schedule: &Schedule, due: Time, world: &World) {
        let tick = schedule.latest(due.timestamp(), turn.now.timestamp());
        let time = schedule.local(tick);
        let event = trigger_event(&trigger.name, &time, &time, Object::default().into()).into();
        let last = turn.entries.get(&trigger.name).and_then(|entry| entry.last_case.as_ref());
        let delivery = match last.filter(|case| world.open.contains(case) && trigger.overlap != Some(Overlap::Allow)) {
            Some(open) => Err(Refusal::Conflict(format!("skipped, since its case {} is still open", open.short()))),
            None => Delivery::of(trigger, &event, &world.revision, world.number),
        };
        turn.record(Event::ScheduleTicked {
            trigger: trigger.name.clone(),
            tick: tick.into(),
            case_id: delivery.iter().flatten().next().map(|it| it.start.id.clone()),
            refusal: delivery.as_ref().err().map(Refusal::to_string),
            due: schedule.next_after(tick).map(Time::from),
        });
        if let Ok(Some(delivery)) = delivery {
            delivery.send(turn);
        }
    }
}

impl Stream for Timetable {
    const KIND: &'static str = "timetable";
    type Command = Review;
    type Event = Event;
    type World = World;

    fn decide(turn: &mut Turn<Self>, _: Review, world: &World) -> Result<(), Refusal> {
        let project = &world.revision.project;
        let is_gone = |name: &&Name| project.trigger(name).is_none_or(|trigger| trigger.schedule.is_none());
        for trigger in turn.entries.keys().filter(is_gone).cloned().collect::<Vec<_>>() {
            turn.record(Event::ScheduleRemoved { trigger });
        }
        for trigger in &project.triggers {
            let Some(schedule) = &trigger.schedule else { continue };
            match turn.entries.get(&trigger.name).filter(|entry| entry.schedule == schedule.to_string()) {
                Some(&Entry { due: Some(due), .. }) if due <= turn.now => {
                    Self::tick(turn, trigger, schedule, due, world)
                }
                Some(_) => {}
                None => {
                    let due = schedule.next_after(turn.now.timestamp()).map(Time::from);
                    turn.record(Event::ScheduleSet {
                        trigger: trigger.name.clone(),
                        schedule: schedule.to_string(),
                        due,
                    });
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, _: Time) {
        match event {
            Event::ScheduleSet { trigger, schedule, due } => {
                let entry = self.entries.entry(trigger.clone()).or_default();
                entry.schedule.clone_from(schedule);
                entry.due = *due;
            }
            Event::ScheduleRemoved { trigger } => drop(self.entries.remove(trigger)),
            Event::ScheduleTicked { trigger, tick, case_id, refusal, due } => {
                let entry = self.entries.entry(trigger.clone()).or_default();
                (entry.last_tick, entry.due) = (Some(*tick), *due);
                entry.last_case = case_id.clone().or(entry.last_case.take());
                entry.last_refusal = refusal.clone().map(|reason| (*tick, reason)).or(entry.last_refusal.take());
            }
        }
    }

    fn tick() -> Option<Review> {
        Some(Review)
    }

    fn wake_at(&self) -> Option<Time> {
        self.entries.values().filter_map(|entry| entry.due).min()
    }
}

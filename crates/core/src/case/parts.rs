//! The open parts of a firing, with an index that finds any one of them however many there are.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::PartId;
use super::firing::{Attempt, Part};
use super::task::{Stage, Task};
use crate::Time;
use crate::inbox::Question;
use crate::routing::Pool;

/// Only the parts are stored.
#[derive(Clone, Debug, Default)]
pub(super) struct Parts {
    parts: BTreeMap<usize, Part>,
    index: BTreeSet<(Tag, usize)>,
    /// The ready tasks that were found to wait, by whom for. Of each lane only the first need be offered again.
    lanes: Vec<(Pool, BTreeSet<usize>)>,
    held: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tag {
    /// And in no lane.
    Ready,
    InFlight,
    Held,
    RunningChild,
    BackingOff(Time),
    Question(u32),
    Expires(Time),
}

fn tags(part: &Part) -> impl Iterator<Item = Tag> + use<> {
    let tags = match part {
        Part::New => [Some(Tag::Ready), None],
        Part::Task(task) => match &task.stage {
            Stage::Asking(question) => [Some(Tag::Question(question.number)), None],
            Stage::Ready => [Some(Tag::Ready), None],
            Stage::InFlight(_) => [Some(Tag::InFlight), None],
            Stage::Held => [Some(Tag::Held), None],
            Stage::Calling => [None, None],
            Stage::BackingOff(until) => [Some(Tag::BackingOff(*until)), None],
        },
        Part::Question(question) => [Some(Tag::Question(question.number)), question.expires_at.map(Tag::Expires)],
        Part::Child { running, .. } => [running.then_some(Tag::RunningChild), None],
    };
    tags.into_iter().flatten()
}

impl Parts {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// About how many bytes they take.
    pub fn weight(&self) -> usize {
        self.parts.len() * 256
    }

    pub fn get(&self, index: usize) -> Option<&Part> {
        self.parts.get(&index)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Part> {
        self.parts.values()
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, &Part)> {
        self.parts.iter().map(|(index, part)| (*index, part))
    }

    pub fn insert(&mut self, index: usize, part: Part) {
        self.remove(index);
        for tag in tags(&part) {
            self.index.insert((tag, index));
            self.held += usize::from(tag == Tag::Held);
        }
        self.parts.insert(index, part);
    }

    pub fn remove(&mut self, index: usize) -> Option<Part> {
        let part = self.parts.remove(&index)?;
        for tag in tags(&part) {
            self.index.remove(&(tag, index));
            self.held -= usize::from(tag == Tag::Held);
        }
        self.leave_lane(index);
        Some(part)
    }

    fn between(&self, first: Tag, last: Tag) -> impl Iterator<Item = (Tag, usize)> {
        self.index.range((first, 0)..=(last, usize::MAX)).copied()
    }

    fn tagged(&self, tag: Tag) -> impl Iterator<Item = usize> {
        self.between(tag, tag).map(|(_, index)| index)
    }

    fn calls_tagged(&self, tag: Tag) -> impl Iterator<Item = usize> {
        self.index.range((tag, PartId::index_of_call(1))..=(tag, usize::MAX)).map(|(_, index)| *index)
    }

    pub fn first_ready_call(&self) -> Option<usize> {
        self.calls_tagged(Tag::Ready).next()
    }

    pub fn held_calls(&self) -> impl Iterator<Item = usize> {
        self.calls_tagged(Tag::Held)
    }

    /// Whether any waits only to be given to someone.
    pub fn has_ready(&self) -> bool {
        self.first_ready().is_some() || !self.lanes.is_empty()
    }

    /// Whether any will move on with nothing from outside, those that are ready aside.
    pub fn has_running(&self) -> bool {
        self.between(Tag::InFlight, Tag::BackingOff(Time::LAST)).next().is_some()
    }

    /// Of those that are in no lane.
    pub fn first_ready(&self) -> Option<usize> {
        self.tagged(Tag::Ready).next()
    }

    pub fn first_of_each_lane(&self) -> impl Iterator<Item = (usize, &Pool)> {
        self.lanes.iter().filter_map(|(pool, lane)| Some((*lane.first()?, pool)))
    }

    pub fn join_lane(&mut self, index: usize, pool: &Pool) {
        self.index.remove(&(Tag::Ready, index));
        self.leave_lane(index);
        match self.lanes.iter_mut().find(|(known, _)| known == pool) {
            Some((_, lane)) => _ = lane.insert(index),
            None => self.lanes.push((pool.clone(), BTreeSet::from([index]))),
        }
    }

    fn leave_lane(&mut self, index: usize) {
        self.lanes.retain_mut(|(_, lane)| !(lane.remove(&index) && lane.is_empty()));
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.tagged(Tag::InFlight).filter_map(|index| match &self.get(index)?.task()?.stage {
            Stage::InFlight(attempt) => Some(attempt),
            Stage::Ready | Stage::Held | Stage::BackingOff(_) | Stage::Calling | Stage::Asking(_) => None,
        })
    }

    /// The tasks that wait for a quota.
    pub fn held(&self) -> impl Iterator<Item = &Task> {
        self.tagged(Tag::Held).filter_map(|index| self.get(index)?.task())
    }

    pub fn held_count(&self) -> usize {
        self.held
    }

    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.between(Tag::Question(0), Tag::Question(u32::MAX)).filter_map(|(_, index)| self.get(index)?.question())
    }

    pub fn question(&self, number: u32) -> Option<usize> {
        self.tagged(Tag::Question(number)).next()
    }

    /// The part whose back-off ends or whose question expires first, and when.
    pub fn first_due(&self) -> Option<(Time, usize)> {
        let first = |tag: fn(Time) -> Tag| match self.between(tag(Time::EPOCH), tag(Time::LAST)).next()? {
            (Tag::BackingOff(time) | Tag::Expires(time), index) => Some((time, index)),
            _ => None,
        };
        first(Tag::BackingOff).into_iter().chain(first(Tag::Expires)).min()
    }
}

impl Serialize for Parts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.parts.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Parts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut parts = Self::default();
        for (index, part) in BTreeMap::<usize, Part>::deserialize(deserializer)? {
            parts.insert(index, part);
        }
        Ok(parts)
    }
}

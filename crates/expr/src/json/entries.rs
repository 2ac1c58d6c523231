//! An object's entries, in the order that their keys were first written.

use std::collections::HashMap;

use super::{Json, Text};

/// Up to this many keys, looking at each is quicker than hashing, and needs no table.
const FEW: usize = 12;

type Positions = HashMap<Text, usize, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub struct Entries {
    entries: Vec<(Text, Json)>,
    /// Only once there have been more than a few.
    positions: Option<Box<Positions>>,
}

impl Entries {
    /// Of two entries with one key, the later's value stays, in the earlier's place.
    pub(super) fn new(entries: Vec<(Text, Json)>) -> Self {
        let is_repeat = |index: usize| entries[..index].iter().any(|(key, _)| *key == entries[index].0);
        if entries.len() <= FEW && !(0..entries.len()).any(is_repeat) {
            return Self { entries, positions: None };
        }
        let mut unique = Self { entries: Vec::with_capacity(entries.len()), positions: None };
        for (key, value) in entries {
            unique.insert(key, value);
        }
        unique
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Json)> + Clone {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Json> {
        self.iter().map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        Some(&self.entries[self.position(key)?].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub(crate) fn at(&self, position: usize) -> Option<&(Text, Json)> {
        self.entries.get(position)
    }

    /// Gives the key's position, and the value that it had.
    pub(super) fn insert(&mut self, key: Text, value: Json) -> (usize, Option<Json>) {
        if let Some(position) = self.position(&key) {
            return (position, Some(std::mem::replace(&mut self.entries[position].1, value)));
        }
        if self.entries.len() >= FEW {
            let first_table = || Box::new(self.entries.iter().map(|(key, _)| key.clone()).zip(0..).collect());
            self.positions.get_or_insert_with(first_table);
        }
        if let Some(positions) = &mut self.positions {
            positions.insert(key.clone(), self.entries.len());
        }
        self.entries.push((key, value));
        (self.entries.len() - 1, None)
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Json> {
        let removed = self.position(key)?;
        if let Some(positions) = &mut self.positions {
            positions.remove(key);
            for position in positions.values_mut() {
                *position -= usize::from(*position > removed);
            }
        }
        Some(self.entries.remove(removed).1)
    }

    pub(super) fn position(&self, key: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(key).copied(),
            None => self.entries.iter().position(|(known, _)| known == key),
        }
    }
}

/// The order of the keys does not matter.
impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

//! An object that shares its contents and knows its size and depth, so that a limit costs nothing to check.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::entries::Entries;
use super::{Json, Measured, Text};
use crate::blobs::Memo;
use crate::meter::strain;

/// A JSON object. Keys stay in the order they were first written.
#[derive(Clone, Default)]
pub struct Object(Arc<Measured<Entries>>);

/// A key's quotes and its colon.
const KEY_PUNCTUATION: usize = 3;

impl Object {
    /// Of two entries with one key the later stays.
    pub(crate) fn from_entries(entries: Vec<(Text, Json)>) -> Self {
        let contents = Entries::new(entries);
        let mut object = Measured::<Entries>::default();
        for (key, value) in contents.iter() {
            object.count(key.len() + KEY_PUNCTUATION, value);
        }
        object.contents = contents;
        Self(Arc::new(object))
    }

    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Json>) {
        self.own().insert(key.into(), value.into());
    }

    fn own(&mut self) -> &mut Measured<Entries> {
        if self.is_shared() {
            strain(2 * self.len() as u64);
        }
        Arc::make_mut(&mut self.0)
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        // One that is shared is copied only if it will change.
        let position = self.position(key)?;
        let object = self.own();
        object.memo.note_change(position);
        let old = object.contents.remove(key)?;
        object.uncount(key.len() + KEY_PUNCTUATION, &old, 0);
        Some(old)
    }

    #[must_use]
    pub fn with(mut self, key: impl Into<Text>, value: impl Into<Json>) -> Self {
        self.insert(key, value);
        self
    }

    /// See [`Json::size`].
    pub fn size(&self) -> usize {
        self.0.bytes.max(1).saturating_add(1)
    }

    /// See [`Json::depth`].
    pub fn depth(&self) -> usize {
        self.0.deepest + 1
    }

    pub(crate) fn sorted(&self) -> Vec<(Text, &Json)> {
        let mut entries: Vec<_> = self.iter().map(|(key, value)| (key.clone(), value)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    pub(crate) fn memo(&self) -> &Memo {
        &self.0.memo
    }

    /// Whether changing this object would copy it first.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Measured<Entries> {
    fn insert(&mut self, key: Text, value: Json) {
        let key_bytes = key.len() + KEY_PUNCTUATION;
        let depth = value.depth();
        self.count(key_bytes, &value);
        let (position, old) = self.contents.insert(key, value);
        self.memo.note_change(position);
        if let Some(old) = old {
            self.uncount(key_bytes, &old, depth);
        }
    }

    fn uncount(&mut self, key_bytes: usize, old: &Json, depth_in_its_place: usize) {
        self.bytes = self.bytes.saturating_sub(key_bytes + 1).saturating_sub(old.size());
        if old.depth() == self.deepest && depth_in_its_place < self.deepest {
            self.deepest = self.contents.values().map(Json::depth).max().unwrap_or(0);
        }
    }
}

impl Deref for Object {
    type Target = Entries;

    fn deref(&self) -> &Entries {
        &self.0.contents
    }
}

/// A missing key reads as null.
impl std::ops::Index<&str> for Object {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.get(key).unwrap_or(&Json::Null)
    }
}

impl<K: Into<Text>, V: Into<Json>> Extend<(K, V)> for Object {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl<K: Into<Text>, V: Into<Json>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut object = Self::default();
        object.extend(entries);
        object
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Json::Object(self.clone()).fmt(f)
    }
}

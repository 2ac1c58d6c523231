//! The large values that were read or written last. Ten thousand sub-cases that start from one context share it in
//! memory, and neither read nor hash it again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Layout, Reference};
use crate::{Json, Text};

/// The cache holds up to twice this, and one value more.
const GENERATION_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct BlobCache(Arc<Mutex<Generations>>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Reference(Reference),
    /// A text has no room for its layout, and is found by its address. The entry keeps that from being used again.
    Address(usize),
}

impl Key {
    pub fn of(text: &Text) -> Self {
        Self::Address(text.as_ptr().addr())
    }
}

type Entries = HashMap<Key, (Json, Layout)>;

#[derive(Default)]
struct Generations {
    young: Entries,
    young_bytes: usize,
    old: Entries,
}

impl Generations {
    fn put(&mut self, key: Key, entry: (Json, Layout)) {
        if self.young_bytes >= GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += entry.0.size();
        self.young.insert(key, entry);
    }
}

impl BlobCache {
    pub(super) fn get(&self, key: &Key) -> Option<(Json, Layout)> {
        let mut generations = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((key, entry)) = generations.old.remove_entry(key) {
            generations.put(key, entry);
        }
        generations.young.get(key).cloned()
    }

    pub(super) fn put(&self, key: Key, value: Json, layout: Layout) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).put(key, (value, layout));
    }
}

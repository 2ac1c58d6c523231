//! A list that shares its items and knows its size and depth, so that a limit costs nothing to check.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Json, Measured};
use crate::blobs::Memo;

/// A shared list up to this long is simply copied when it grows.
const SHORT: usize = 64;

/// A JSON array. To append to a long one that is shared copies about the square root of its length, so a conversation
/// grows at an even cost. Only what reads it as a slice pays for putting it together.
#[derive(Clone, Default)]
pub struct List(Arc<Measured<Items>>);

#[derive(Clone, Default)]
struct Items {
    front: Option<Box<Front>>,
    own: Vec<Json>,
}

/// The first items, which are another list's.
#[derive(Clone)]
struct Front {
    /// It has no front itself.
    shared: List,
    /// Those and the rest, once they have been wanted as a slice.
    whole: OnceLock<List>,
}

impl List {
    pub fn push(&mut self, value: Json) {
        let length = self.len();
        if self.is_shared() && length > SHORT {
            self.branch();
        }
        let list = Arc::make_mut(&mut self.0);
        list.count(0, &value);
        list.memo.note_change(length);
        list.contents.own.push(value);
        if let Some(front) = &mut list.contents.front {
            front.whole.take();
        }
    }

    /// Makes this handle the only one to a list that shares most of its items with the others.
    fn branch(&mut self) {
        let Items { front, own } = &self.0.contents;
        let (shared, own) = match front {
            None => (self.clone(), Vec::new()),
            Some(front) if front.whole.get().is_none() && own.len() < self.len().isqrt() => {
                (front.shared.clone(), own.clone())
            }
            Some(front) => (self.whole(front).clone(), Vec::new()),
        };
        let front = Some(Box::new(Front { shared, whole: OnceLock::new() }));
        self.0 = Arc::new(self.0.with(Items { front, own }));
    }

    fn whole<'a>(&self, front: &'a Front) -> &'a Self {
        front.whole.get_or_init(|| Self(Arc::new(self.0.with(Items { front: None, own: self.halves().concat() }))))
    }

    fn halves(&self) -> [&[Json]; 2] {
        let Items { front, own } = &self.0.contents;
        [front.as_ref().map_or(&[], |front| &front.shared.0.contents.own), own]
    }

    pub fn len(&self) -> usize {
        let [front, own] = self.halves();
        front.len() + own.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<&Json> {
        let [front, own] = self.halves();
        front.get(index).or_else(|| own.get(index - front.len()))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Json> + Clone {
        let [front, own] = self.halves();
        front.iter().chain(own)
    }

    pub fn into_vec(self) -> Vec<Json> {
        match self.0.contents.front {
            None => Arc::unwrap_or_clone(self.0).contents.own,
            Some(_) => self.halves().concat(),
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.0.bytes.max(1).saturating_add(1)
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.deepest + 1
    }

    pub(crate) fn memo(&self) -> &Memo {
        &self.0.memo
    }

    fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// About how many items a push copies.
    pub(crate) fn copied_by_push(&self) -> usize {
        if self.is_shared() { self.len().min(SHORT.max(self.len().isqrt())) } else { 0 }
    }
}

impl Deref for List {
    type Target = [Json];

    fn deref(&self) -> &[Json] {
        let flat = self.0.contents.front.as_ref().map_or(self, |front| self.whole(front));
        &flat.0.contents.own
    }
}

impl From<Vec<Json>> for List {
    fn from(items: Vec<Json>) -> Self {
        let mut list = Measured::<Items>::default();
        for item in &items {
            list.count(0, item);
        }
        list.contents.own = items;
        Self(Arc::new(list))
    }
}

impl<T: Into<Json>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.len() == other.len() && self.iter().eq(other.iter()))
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Json::List(self.clone()).fmt(f)
    }
}

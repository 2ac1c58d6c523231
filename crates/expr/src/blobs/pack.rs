//! Writing JSON with references. `Serialize` takes no arguments, so the packer waits for it in a thread-local.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::cache::Key;
use super::{BlobCache, Digest, LARGE, Layout, Memo, Segment, Shape, distinct};
use crate::meter::strain;
use crate::{Json, List, Object, Text, to_json};

const KEPT_TEXT_MIN: usize = 16 << 10;

thread_local! {
    static PACKER: RefCell<Option<Packer>> = const { RefCell::new(None) };
}

/// Packs the values of one owner, and collects the blobs that the owner does not have yet.
#[derive(Default)]
pub struct Packer {
    cache: Option<BlobCache>,
    pub(super) owned: HashSet<Digest, foldhash::fast::RandomState>,
    /// The long texts that the owner has had since its last snapshot, by address. The cache may be too small for them.
    texts: HashMap<Key, (Text, Layout)>,
    /// While a snapshot is being written: those from before it.
    earlier_texts: HashMap<Key, (Text, Layout)>,
    new: Vec<(Digest, String)>,
    /// The blobs that the text being written refers to.
    mentioned: Vec<Digest>,
}

#[derive(Clone, Debug)]
pub struct Packed {
    pub text: String,
    /// All that is needed to read it.
    pub blobs: Vec<Digest>,
}

/// Gives the packer back, even to work that is given up.
struct Lent<'a>(&'a mut Packer);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        *self.0 = PACKER.take().unwrap_or_default();
    }
}

impl Packer {
    pub fn new(cache: &BlobCache) -> Self {
        Self { cache: Some(cache.clone()), ..Self::default() }
    }

    pub fn pack(&mut self, value: &impl Serialize) -> Packed {
        let text = self.lend(|| to_json(value));
        Packed { text, blobs: distinct(take(&mut self.mentioned)) }
    }

    /// Packs all that the owner has, and lets go of the texts that are not in it.
    pub fn pack_snapshot(&mut self, state: &impl Serialize) -> String {
        self.earlier_texts = take(&mut self.texts);
        let text = self.pack(state).text;
        self.earlier_texts = HashMap::new();
        text
    }

    pub(super) fn keep_text(&mut self, text: &Text, layout: &Layout) {
        if text.len() >= KEPT_TEXT_MIN && self.cache.is_some() {
            self.texts.insert(Key::of(text), (text.clone(), layout.clone()));
        }
    }

    /// Adds a value's JSON to the end of a text.
    pub fn pack_into(&mut self, text: &mut Vec<u8>, value: &impl Serialize) {
        self.lend(|| crate::json::write_json(text, value));
        self.mentioned.clear();
    }

    /// The blobs that have become the owner's since this was last called.
    pub fn take_new(&mut self) -> Vec<(Digest, String)> {
        take(&mut self.new)
    }

    fn lend<T>(&mut self, write: impl FnOnce() -> T) -> T {
        PACKER.set(Some(take(self)));
        let _lent = Lent(self);
        write()
    }
}

fn with_packer<T>(change: impl FnOnce(&mut Packer) -> T) -> Option<T> {
    PACKER.with_borrow_mut(|packer| packer.as_mut().map(change))
}

/// The one entry of the object that is written in a value's place.
pub(crate) type StandIn = (&'static str, String);

pub(crate) fn text(text: &Text) -> Option<StandIn> {
    let key = Key::of(text);
    let cache = with_packer(|packer| packer.cache.clone())?;
    let kept = with_packer(|packer| Some(packer.texts.get(&key).or(packer.earlier_texts.get(&key))?.1.clone()))?;
    let known = kept.or_else(|| Some(cache.as_ref()?.get(&key)?.1));
    let part =
        |span: Range<usize>| to_json(&&text[text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end)]);
    let layout = lay_out(Shape::Text, text.len(), known.as_ref(), &part);
    if let Some(cache) = cache.filter(|_| known.is_none()) {
        cache.put(key, text.clone().into(), layout.clone());
    }
    with_packer(|packer| packer.keep_text(text, &layout));
    Some(mention(Shape::Text, &layout))
}

pub(crate) fn list(list: &List) -> Option<StandIn> {
    let part = |span: Range<usize>| to_json(&span.filter_map(|index| list.get(index)).collect::<Vec<_>>());
    collection(Shape::List, list.len(), list.memo(), &part)
}

/// An object that looks like a reference is packed whatever its size, so no data can pass for one.
pub(crate) fn object(object: &Object) -> Option<StandIn> {
    let is_lookalike = object.len() == 1 && object.keys().any(|key| key.starts_with('\0'));
    if object.size() < LARGE && !is_lookalike {
        return None;
    }
    let part = |span: Range<usize>| {
        let entries = span.filter_map(|index| object.at(index));
        let flat: Vec<_> = entries.flat_map(|(key, value)| [Json::from(key.clone()), value.clone()]).collect();
        to_json(&flat.iter().collect::<Vec<_>>())
    };
    collection(Shape::Object, object.len(), object.memo(), &part)
}

fn collection(shape: Shape, length: usize, memo: &Memo, part: &dyn Fn(Range<usize>) -> String) -> Option<StandIn> {
    with_packer(|_| ())?;
    let layout = lay_out(shape, length, memo.known(), part);
    Some(mention(shape, memo.layout.get_or_init(|| layout)))
}

fn lay_out(shape: Shape, length: usize, known: Option<&Layout>, part: &dyn Fn(Range<usize>) -> String) -> Layout {
    let is_owned = |segment: &&Segment| with_packer(|packer| packer.owned.contains(&segment.digest)) == Some(true);
    let segment = |(index, span): (usize, Range<usize>)| {
        let same = known.and_then(|layout| layout.0.get(index)).filter(|segment| segment.span == span);
        same.filter(is_owned).cloned().unwrap_or_else(|| write(span, part))
    };
    Layout(Arc::new(shape.spans(length).enumerate().map(segment).collect()))
}

fn write(span: Range<usize>, part: &dyn Fn(Range<usize>) -> String) -> Segment {
    let outer = with_packer(|packer| take(&mut packer.mentioned)).unwrap_or_default();
    let body = part(span.clone());
    strain(body.len() as u64);
    let digest = Digest::of(&body);
    let inner = with_packer(|packer| {
        if packer.owned.insert(digest) {
            packer.new.push((digest, body));
        }
        std::mem::replace(&mut packer.mentioned, outer)
    });
    Segment { span, digest, inner: distinct(inner.unwrap_or_default()).into() }
}

fn mention(shape: Shape, layout: &Layout) -> StandIn {
    with_packer(|packer| packer.mentioned.extend(layout.blobs()));
    (shape.key(), layout.0.iter().map(|segment| segment.digest.to_string()).collect())
}

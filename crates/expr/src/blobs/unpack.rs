//! Reading JSON with references. A value that is referred to many times is built once, and shared.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};
use std::ops::Range;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Error, Result};

use super::cache::Key;
use super::{BlobCache, Digest, Layout, Packer, Reference, Segment, Shape, distinct};
use crate::{Json, List, Object, Text, from_trusted_slice};

thread_local! {
    static UNPACKER: RefCell<Option<Unpacker>> = const { RefCell::new(None) };
}

/// How a reference begins in a text. Within a JSON string the quote would be escaped.
const OPENING: &str = r#"{"\u0000"#;

/// First it is shown the texts, and given the blobs that it [wants](Self::wants). Then it can read those texts.
#[derive(Default)]
pub struct Unpacker {
    cache: Option<BlobCache>,
    asked: HashSet<Digest>,
    bodies: HashMap<Digest, String>,
    /// Each with the blobs that it refers to.
    segments: HashMap<Digest, (Json, Arc<[Digest]>)>,
    /// A segment of a text is kept only as its place in a text that has it.
    slices: HashMap<Digest, (Text, Range<usize>)>,
    values: HashMap<Reference, (Json, Layout)>,
    mentioned: Vec<Digest>,
    bytes: usize,
    skips_values: bool,
}

struct Lent<'a>(&'a mut Unpacker);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        *self.0 = UNPACKER.take().unwrap_or_default();
    }
}

impl Unpacker {
    pub fn new(cache: &BlobCache) -> Self {
        Self { cache: Some(cache.clone()), ..Self::default() }
    }

    /// One that wants no blobs, and reads every large value as an empty one.
    pub fn skipping_values() -> Self {
        Self { skips_values: true, ..Self::default() }
    }

    /// The blobs that a text refers to, and that it has not asked for before.
    pub fn wants(&mut self, text: &str) -> Vec<Digest> {
        let mut wanted = Vec::new();
        for reference in references(text) {
            if self.skips_values || self.values.contains_key(&reference) {
                continue;
            }
            match self.cache.as_ref().and_then(|cache| cache.get(&Key::Reference(reference.clone()))) {
                Some(entry) => self.keep(reference, entry),
                None => wanted.extend(reference.digests.into_iter().filter(|digest| self.asked.insert(*digest))),
            }
        }
        wanted
    }

    /// Gives the blobs that this one refers to in its turn.
    pub fn give(&mut self, digest: Digest, body: String) -> Vec<Digest> {
        let wanted = self.wants(&body);
        self.bodies.insert(digest, body);
        wanted
    }

    pub fn read<T: DeserializeOwned>(&mut self, text: &str) -> Result<T> {
        if self.asked.is_empty() && self.values.is_empty() && !text.contains(OPENING) {
            return from_trusted_slice(text.as_bytes());
        }
        UNPACKER.set(Some(take(self)));
        let _lent = Lent(self);
        from_trusted_slice(text.as_bytes())
    }

    /// The size of all the values that it has met, each counted once.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Tells a packer that its owner has all that has been read.
    pub fn hand_over(&self, packer: &mut Packer) {
        for (value, layout) in self.values.values() {
            packer.owned.extend(layout.blobs());
            if let Json::Text(text) = value {
                packer.keep_text(text, layout);
            }
        }
    }

    fn keep(&mut self, reference: Reference, entry: (Json, Layout)) {
        self.bytes += entry.0.size();
        self.values.insert(reference, entry);
    }
}

fn references(text: &str) -> impl Iterator<Item = Reference> {
    text.split(OPENING).skip(1).filter_map(|rest| {
        let (name, rest) = rest.split_once(r#"":""#)?;
        let (digests, _) = rest.split_once(r#""}"#)?;
        Reference::parse(&["\0", name].concat(), digests)
    })
}

fn with_unpacker<T>(change: impl FnOnce(&mut Unpacker) -> T) -> Option<T> {
    UNPACKER.with_borrow_mut(|unpacker| unpacker.as_mut().map(change))
}

/// The value that an object's only entry stands for, if that is a reference in packed JSON.
pub(crate) fn value(key: &str, digests: &Json) -> Option<Result<Json>> {
    let reference = Reference::parse(key, digests.as_str()?)?;
    if with_unpacker(|unpacker| unpacker.skips_values)? {
        return Some(Ok(join(reference.shape, &[])));
    }
    let known = with_unpacker(|unpacker| unpacker.values.get(&reference).cloned())?;
    Some(known.map_or_else(|| build(reference), Ok).map(|(value, layout)| {
        with_unpacker(|unpacker| unpacker.mentioned.extend(layout.blobs()));
        value
    }))
}

fn build(reference: Reference) -> Result<(Json, Layout)> {
    let read: Vec<_> = reference.digests.iter().map(|digest| segment(*digest)).collect::<Result<_>>()?;
    let value = join(reference.shape, &read.iter().map(|(part, _)| part).collect::<Vec<_>>());
    let (length, memo) = match &value {
        Json::List(list) => (list.len(), Some(list.memo())),
        Json::Object(object) => (object.len(), Some(object.memo())),
        text => (text.as_str().map_or(0, str::len), None),
    };
    let parts = reference.shape.spans(length).zip(&reference.digests).zip(read);
    let layout = Layout(Arc::new(parts.map(|((span, &digest), (_, inner))| Segment { span, digest, inner }).collect()));
    if let Some(memo) = memo {
        memo.layout.get_or_init(|| layout.clone());
    }
    with_unpacker(|unpacker| {
        if let Json::Text(text) = &value {
            for Segment { span, digest, .. } in layout.0.iter() {
                unpacker.segments.remove(digest);
                unpacker.slices.insert(
                    *digest,
                    (text.clone(), text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end)),
                );
            }
        }
        if let Some(cache) = &unpacker.cache {
            cache.put(Key::Reference(reference.clone()), value.clone(), layout.clone());
            if let Json::Text(text) = &value {
                cache.put(Key::of(text), value.clone(), layout.clone());
            }
        }
        unpacker.keep(reference, (value.clone(), layout.clone()));
    });
    Ok((value, layout))
}

fn segment(digest: Digest) -> Result<(Json, Arc<[Digest]>)> {
    let known = with_unpacker(|unpacker| match unpacker.slices.get(&digest) {
        Some((text, bytes)) => Some((text[bytes.clone()].into(), Arc::default())),
        None => unpacker.segments.get(&digest).cloned(),
    });
    if let Some(known) = known.flatten() {
        return Ok(known);
    }
    let taken = with_unpacker(|unpacker| Some((unpacker.bodies.remove(&digest)?, take(&mut unpacker.mentioned))));
    let (body, outer) = taken.flatten().ok_or_else(|| Error::custom(format_args!("the blob {digest} is missing")))?;
    let part: Json = from_trusted_slice(body.as_bytes())?;
    let inner = with_unpacker(|unpacker| replace(&mut unpacker.mentioned, outer)).unwrap_or_default();
    let read = (part, Arc::from(distinct(inner)));
    with_unpacker(|unpacker| unpacker.segments.insert(digest, read.clone()));
    Ok(read)
}

fn join(shape: Shape, parts: &[&Json]) -> Json {
    let items = parts.iter().flat_map(|part| part.items());
    match shape {
        Shape::Text => {
            let texts = parts.iter().filter_map(|part| part.as_str());
            let mut text = Text::with_capacity(texts.clone().map(str::len).sum());
            text.extend(texts);
            text.into()
        }
        Shape::List => List::from_iter(items.cloned()).into(),
        Shape::Object => {
            let keys = items.clone().step_by(2).map(|key| Text::from(key.as_str().unwrap_or_default()));
            Object::from_entries(keys.zip(items.skip(1).step_by(2).cloned()).collect()).into()
        }
    }
}

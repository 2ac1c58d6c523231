//! Large values, written once.
//!
//! In packed JSON a large text, list or object is a reference: `{"\u0000list": "DIGESTS"}`. Each digest names a blob
//! that holds one segment of the value, itself packed. Where segments end depends only on the value's length, so a value
//! that has grown at its end shares most of its blobs with what it was, whoever made it.

mod cache;
pub(crate) mod pack;
pub(crate) mod unpack;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use sha2::{Digest as _, Sha256};

pub use cache::BlobCache;
pub use pack::{Packed, Packer};
pub use unpack::Unpacker;

/// A value of this size or more is stored by reference.
pub(crate) const LARGE: usize = 4 << 10;

/// So many segments of one length become one. Each item of a growing list is written once at each length.
const RADIX: usize = 8;

/// 128 bits of the hash of a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u128);

impl Digest {
    const DIGITS: usize = 32;

    pub fn of(body: &str) -> Self {
        Self(Sha256::digest(body).iter().take(16).fold(0, |bits, byte| bits << 8 | u128::from(*byte)))
    }

    pub fn parse(digits: &[u8]) -> Option<Self> {
        let digits = str::from_utf8(digits).ok().filter(|digits| digits.len() == Self::DIGITS)?;
        u128::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    /// A segment is a JSON string.
    Text,
    /// A segment is a list of items.
    List,
    /// A segment is a list of keys and values in turn.
    Object,
}

impl Shape {
    const ALL: [Self; 3] = [Self::Text, Self::List, Self::Object];

    fn key(self) -> &'static str {
        match self {
            Self::Text => "\0text",
            Self::List => "\0list",
            Self::Object => "\0object",
        }
    }

    /// The spans of bytes, items or entries that a value of this length is cut into, the longest first.
    fn spans(self, length: usize) -> impl Iterator<Item = Range<usize>> {
        let shortest = match self {
            Self::Text => LARGE,
            Self::List => 1,
            Self::Object => RADIX,
        };
        let from = move |start: usize| {
            let left = length - start;
            let size = (left / shortest).checked_ilog(RADIX).map_or(left, |power| shortest * RADIX.pow(power));
            (left > 0).then_some(start..start + size)
        };
        std::iter::successors(from(0), move |span| from(span.end))
    }
}

/// What stands for a large value.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reference {
    shape: Shape,
    digests: Vec<Digest>,
}

impl Reference {
    fn parse(key: &str, digests: &str) -> Option<Self> {
        let shape = Shape::ALL.into_iter().find(|shape| shape.key() == key)?;
        Some(Self {
            shape,
            digests: digests.as_bytes().chunks(Digest::DIGITS).map(Digest::parse).collect::<Option<_>>()?,
        })
    }
}

#[derive(Clone)]
struct Segment {
    span: Range<usize>,
    digest: Digest,
    /// The blobs that it refers to, at any depth.
    inner: Arc<[Digest]>,
}

/// How one value is stored.
#[derive(Clone)]
struct Layout(Arc<Vec<Segment>>);

impl Layout {
    fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.0.iter().flat_map(|segment| segment.inner.iter().copied().chain([segment.digest]))
    }
}

/// A list or an object keeps its layout, so that it is written out and hashed only where it has changed.
#[derive(Clone, Default)]
pub(crate) struct Memo {
    layout: OnceLock<Layout>,
    /// The segments of an earlier layout that no change has touched.
    intact: Option<Layout>,
}

impl Memo {
    #[inline]
    pub fn note_change(&mut self, position: usize) {
        if self.layout.get().is_some() || self.intact.is_some() {
            self.cut(position);
        }
    }

    fn cut(&mut self, position: usize) {
        let is_intact = |segment: &Segment| segment.span.end <= position;
        self.intact = self.layout.take().or(self.intact.take()).map(|layout| match layout.0.iter().all(is_intact) {
            true => layout,
            false => Layout(Arc::new(layout.0.iter().filter(|segment| is_intact(segment)).cloned().collect())),
        });
    }

    fn known(&self) -> Option<&Layout> {
        self.layout.get().or(self.intact.as_ref())
    }
}

fn distinct(mut digests: Vec<Digest>) -> Vec<Digest> {
    digests.sort_unstable();
    digests.dedup();
    digests
}

//! The one JSON type of the engine. jq runs on it directly, so a context is never converted, and a clone is a
//! reference count.

mod compare;
mod entries;
mod list;
mod measured;
mod object;
mod serde;

use std::fmt;

use serde_json::Number;

pub use self::serde::{ParseError, from_slice, from_trusted_slice, to_json, write_json};
pub use list::List;
use measured::Measured;
pub use object::Object;

/// A short text is held in place, and a longer one is shared. Neither allocates when it is cloned.
pub type Text = ecow::EcoString;

/// Any JSON value. Values compare as they do in jq: `1` equals `1.0`, and the order of keys does not matter.
#[derive(Clone, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(List),
    Object(Object),
}

impl Json {
    pub fn or<'a>(&'a self, if_null: &'a Self) -> &'a Self {
        if self.is_null() { if_null } else { self }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The items of a list; anything else has none.
    pub fn items(&self) -> &[Json] {
        self.as_list().map_or(&[], |list| list)
    }

    /// jq's name for the type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) => "string",
            Self::List(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// The length of the compact JSON text, escapes aside and with eight bytes for a fraction. Takes constant time.
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Bool(_) => 4,
            Self::Number(number) => number.as_u64().map_or(8, |n| n.checked_ilog10().unwrap_or(0) as usize + 1),
            Self::Text(text) => text.len() + 2,
            Self::List(list) => list.size(),
            Self::Object(object) => object.size(),
        }
    }

    /// How many lists and objects lie inside one another. Takes constant time.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth(),
            Self::Object(object) => object.depth(),
            _ => 0,
        }
    }

    /// Text as it stands, and anything else as JSON.
    pub fn to_text(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// The start of the JSON text, for a message.
    pub fn preview(&self) -> String {
        const BYTES: usize = 120;
        // The writing fails once the buffer is full, so a large value costs no more than a small one.
        let mut start = [0; BYTES + 4];
        let mut rest = &mut start[..];
        serde_json::to_writer(&mut rest, self).ok();
        let written = BYTES + 4 - rest.len();
        shorten(String::from_utf8_lossy(&start[..written]).into_owned(), BYTES)
    }

    /// `other` laid over this value: objects merge key by key at every level, and anything else is replaced.
    #[must_use]
    pub fn merged(self, other: &Json) -> Json {
        let (Self::Object(mut base), Self::Object(other)) = (self, other) else { return other.clone() };
        for (key, value) in other.iter() {
            base.insert(key.clone(), base[key].clone().merged(value));
        }
        Self::Object(base)
    }

    /// Inside an object for each key, the first outermost.
    #[must_use]
    pub fn under(self, path: &[String]) -> Json {
        path.iter().rev().fold(self, |value, key| Object::default().with(&**key, value).into())
    }

    /// The same value with the keys of every object in order, so that equal values print alike.
    #[must_use]
    pub fn canonical(&self) -> Json {
        match self {
            Self::List(list) => Self::List(list.iter().map(Self::canonical).collect()),
            Self::Object(object) => {
                Self::Object(object.sorted().into_iter().map(|(key, value)| (key, value.canonical())).collect())
            }
            scalar => scalar.clone(),
        }
    }
}

pub(crate) fn shorten(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}

/// A missing key, and any key of something that is not an object, reads as null.
impl std::ops::Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.as_object().map_or(&Json::Null, |object| &object[key])
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if f.alternate() { serde_json::to_string_pretty(self) } else { serde_json::to_string(self) };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// As in jq, a whole result prints without a fraction, infinity is the largest float, and NaN is null.
impl From<f64> for Json {
    fn from(float: f64) -> Self {
        if float.fract() == 0.0 && float.abs() < 1e17 {
            return Self::Number((float as i64).into());
        }
        Number::from_f64(float.clamp(f64::MIN, f64::MAX)).map_or(Self::Null, Self::Number)
    }
}

macro_rules! from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Json {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(bool => Bool, isize => Number, usize => Number, i64 => Number, u64 => Number, u32 => Number);
from!(&str => Text, String => Text, Text => Text, List => List, Object => Object);

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

//! Reading and writing JSON text.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use super::{Json, List, Object};
use crate::blobs::{LARGE, pack, unpack};
use crate::meter::strain;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("the JSON is nested {depth} deep; the limit is {limit} (limits.jsonDepth)")]
    TooDeep { depth: usize, limit: usize },
    #[error("the number {0} has too many digits to be kept exactly; send it as a string")]
    Inexact(String),
    #[error(transparent)]
    Invalid(#[from] serde_json::Error),
}

/// Reads JSON that came from outside, with or without a byte-order mark.
pub fn from_slice<T: DeserializeOwned>(text: &[u8], depth_limit: usize) -> Result<T, ParseError> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Counting brackets is far quicker than following them, and for most texts it is enough.
    let brackets = text.iter().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if brackets > depth_limit
        && let depth = nesting(text)
        && depth > depth_limit
    {
        return Err(ParseError::TooDeep { depth, limit: depth_limit });
    }
    let value = from_trusted_slice(text)?;
    inexact_integer(text).map_or(Ok(value), |digits| Err(ParseError::Inexact(digits.chars().take(60).collect())))
}

/// The first integer in valid JSON that would come back as another.
fn inexact_integer(text: &[u8]) -> Option<&str> {
    const SAFE_DIGITS: usize = 18;
    // A longer run of digits covers two of these places in a row.
    let probes = || text.iter().step_by(SAFE_DIGITS / 2).map(u8::is_ascii_digit);
    if !probes().zip(probes().skip(1)).any(|(one, next)| one && next) {
        return None;
    }
    let (mut quoted, mut escaped) = (false, false);
    let words = text.split(move |byte| {
        quoted ^= *byte == b'"' && !escaped;
        escaped = quoted && *byte == b'\\' && !escaped;
        quoted || !(byte.is_ascii_digit() || b"-+.eE".contains(byte))
    });
    let mut long = words.filter(|word| word.len() > SAFE_DIGITS).filter_map(|word| str::from_utf8(word).ok());
    long.find(|word| {
        let is_kept = word.parse::<i64>().is_ok() || word.parse::<u64>().is_ok();
        !is_kept && !word.contains(['.', 'e', 'E']) && word.parse::<f64>().is_ok_and(|near| near.to_string() != *word)
    })
}

/// Reads JSON that casehive wrote, in which a value at the depth limit lies a few levels down.
pub fn from_trusted_slice<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    strain(text.len() as u64);
    let mut reader = serde_json::Deserializer::from_slice(text);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// The JSON of one of casehive's own values. Only a map whose keys are not text has none, which would be a fault in
/// its type. Panicking then ends one request or turn, where any text in its place would be stored as damage.
pub fn to_json(value: &impl Serialize) -> String {
    // Enough for most commits and answers, which are then written without growing.
    let mut text = Vec::with_capacity(1024);
    write_json(&mut text, value);
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub fn write_json(text: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(text, value).expect("casehive's own types can be written as JSON");
}

fn nesting(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut quoted, mut escaped) = (0usize, 0, false, false);
    for byte in text {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

impl Json {
    /// The JSON form of one of casehive's own values, all of which have one.
    pub fn of(value: &impl Serialize) -> Json {
        from_trusted_slice(to_json(value).as_bytes()).expect("JSON that has just been written can be read")
    }

    /// Reads this value as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_value(self.to_value())
    }

    pub fn to_value(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::deserialize(value).unwrap_or_default()
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::Text(text) if text.len() < LARGE => text.serialize(serializer),
            Self::Text(text) if let Some(reference) = pack::text(text) => serializer.collect_map([reference]),
            Self::Text(text) => {
                strain(text.len() as u64 / 8);
                text.serialize(serializer)
            }
            Self::List(list) => list.serialize(serializer),
            Self::Object(object) => object.serialize(serializer),
        }
    }
}

impl Serialize for List {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.size() >= LARGE
            && let Some(reference) = pack::list(self)
        {
            return serializer.collect_map([reference]);
        }
        serializer.collect_seq(self.iter().inspect(|item| strain_within(self.size(), item)))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(reference) = pack::object(self) {
            return serializer.collect_map([reference]);
        }
        serializer.collect_map(self.iter().inspect(|(_, value)| strain_within(self.size(), value)))
    }
}

/// Counts the writing of a small value inside a large one. A large one counts for itself.
fn strain_within(whole: usize, part: &Json) {
    if whole >= LARGE && part.size() < LARGE {
        strain(2 + part.size() as u64 / 4);
    }
}

struct AnyJson;

impl<'de> Visitor<'de> for AnyJson {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_none<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Number::from_f64(value).map_or(Json::Null, Json::Number))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element::<Json>().transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut read: Vec<(super::Text, Json)> = Vec::new();
        while let Some(entry) = entries.next_entry()? {
            read.push(entry);
        }
        if let [(key, digests)] = &read[..]
            && key.starts_with('\0')
            && let Some(value) = unpack::value(key, digests)
        {
            return value.map_err(de::Error::custom);
        }
        Ok(Json::Object(Object::from_entries(read)))
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyJson)
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::List(list) => Ok(list),
            other => Err(de::Error::invalid_type(de::Unexpected::Other(other.kind()), &"a list")),
        }
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Object(object) => Ok(object),
            other => Err(de::Error::invalid_type(de::Unexpected::Other(other.kind()), &"an object")),
        }
    }
}

macro_rules! schema {
    ($type:ty, $schema:tt) => {
        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(Json, {});
schema!(Object, {"type": "object"});
schema!(crate::Jq, {"type": "string", "format": "jq"});
schema!(crate::TextTemplate, {"type": "string", "format": "template"});
schema!(crate::Template, {"format": "template"});

//! YAML as a tree in which every key and value knows its place in the text.

use std::fmt;
use std::ops::Range;

use casehive_expr::{Json, Object};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar(Json),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub node: Node,
}

pub(crate) fn parse(text: &str) -> Result<Node, (Range<usize>, String)> {
    let options = serde_saphyr::options! {
        // `on` is a key of the format, and `no` is a word that people use.
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let message = error.render_with_formatter(&UserMessageFormatter);
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let start = error.location().map_or(0, |location| location.span().offset() as usize);
        let start = text.char_indices().nth(start).map_or(text.trim_end().len(), |(byte, _)| byte);
        (start..start + 1, message.to_owned())
    })
}

fn span(location: &Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    start..start + location.span().byte_len().unwrap_or(0).max(1) as usize
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Scalar(Json::Null))
    }

    /// JSON Schema's name for what this is.
    pub fn kind(&self) -> &'static str {
        match &self.value {
            Value::Scalar(scalar) => scalar.kind(),
            Value::List(_) => "array",
            Value::Map(_) => "object",
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.clone(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|e| (&*e.key, e.node.to_json())).collect::<Object>().into(),
        }
    }

    /// The place of the deepest part of `path` that exists: a scalar itself, or the key above a list or map.
    pub fn locate(&self, path: &[String]) -> Range<usize> {
        let Some((step, rest)) = path.split_first() else { return self.span.clone() };
        let found = match &self.value {
            Value::Scalar(_) => None,
            Value::List(items) => {
                step.parse().ok().and_then(|index: usize| items.get(index)).map(|item| item.locate(rest))
            }
            Value::Map(entries) => {
                entries.iter().find(|entry| entry.key == *step).map(|entry| match entry.node.value {
                    Value::List(_) | Value::Map(_) if rest.is_empty() => entry.key_span.clone(),
                    _ => entry.node.locate(rest),
                })
            }
        };
        found.unwrap_or_else(|| self.span.clone())
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer).map(|spanned| Self { span: span(&spanned.defined), value: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyYaml)
    }
}

struct AnyYaml;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(Value::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyYaml {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML that JSON can hold")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Json::Null))
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, node)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.push(Entry { key_span: span(&key.defined), key: key.value, node });
        }
        Ok(Value::Map(entries))
    }
}

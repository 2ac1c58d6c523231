//! An answer as it is put together from a stream's chunks. It takes the form that the provider gives with no stream, so
//! one piece of code reads both. Whatever a chunk holds, nothing here can panic.

use std::collections::HashMap;

use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Assembly {
    pub body: Value,
    /// All the text so far that is meant for the reader.
    pub spoken: String,
    /// Whether the provider has said that the answer is at an end.
    pub is_whole: bool,
    /// Where each call or block is in its list, by the index that chunks give it.
    pub places: HashMap<u64, usize>,
}

/// The value under some keys. What is in the way is replaced.
pub(super) fn at<'a>(value: &'a mut Value, keys: &[&str]) -> &'a mut Value {
    keys.iter().fold(value, |value, key| {
        if !value.is_object() {
            *value = json!({});
        }
        &mut value[*key]
    })
}

pub(super) fn list(value: &mut Value) -> &mut Vec<Value> {
    if !value.is_array() {
        *value = json!([]);
    }
    value.as_array_mut().expect("it has just been made a list")
}

/// The one item of the list under a key.
pub(super) fn only<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    let items = list(at(value, &[key]));
    items.resize(1, Value::Null);
    &mut items[0]
}

/// Adds `more`, if that is text, to the text under some keys.
pub(super) fn append(value: &mut Value, keys: &[&str], more: &Value) {
    let Some(more) = more.as_str() else { return };
    match at(value, keys) {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}

/// Takes over each entry that is not null, but for those under some keys.
pub(super) fn update(value: &mut Value, from: &Value, except: &[&str]) {
    for (key, entry) in from.as_object().into_iter().flatten() {
        if !entry.is_null() && !except.contains(&&**key) {
            *at(value, &[key]) = entry.clone();
        }
    }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! jq's equality and order. Each value that is looked at pays a tick, so a comparison that ends early is cheap.

use std::cmp::Ordering;

use serde_json::Number;

use super::{Json, Object};
use crate::meter::pay_ticks;

const TEXT_BYTES_A_TICK: usize = 128;

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.len() == b.len() && compare_texts(a, b).is_eq(),
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Json {}

impl PartialOrd for Json {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Json {
    fn cmp(&self, other: &Self) -> Ordering {
        pay_ticks(1);
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => compare_numbers(a, b),
            (Self::Text(a), Self::Text(b)) => compare_texts(a, b),
            (Self::List(a), Self::List(b)) => a.iter().cmp(b.iter()),
            (Self::Object(a), Self::Object(b)) => compare_objects(a, b),
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

/// Whole numbers too large for a float to tell apart are compared exactly.
fn compare_numbers(a: &Number, b: &Number) -> Ordering {
    let exact = |n: &Number| n.as_i128().or(n.as_f64().map(|float| float as i128));
    a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal).then_with(|| exact(a).cmp(&exact(b)))
}

fn compare_texts(a: &str, b: &str) -> Ordering {
    if std::ptr::eq(a, b) {
        return Ordering::Equal;
    }
    for (a, b) in a.as_bytes().chunks(TEXT_BYTES_A_TICK).zip(b.as_bytes().chunks(TEXT_BYTES_A_TICK)) {
        pay_ticks(1);
        if a != b {
            return a.cmp(b);
        }
    }
    a.len().cmp(&b.len())
}

fn compare_objects(a: &Object, b: &Object) -> Ordering {
    pay_ticks((a.len() + b.len()) as u64);
    let (a, b) = (a.sorted(), b.sorted());
    a.iter().map(|entry| &entry.0).cmp(b.iter().map(|entry| &entry.0)).then_with(|| a.cmp(&b))
}

fn rank(value: &Json) -> u8 {
    match value {
        Json::Null => 0,
        Json::Bool(_) => 1,
        Json::Number(_) => 2,
        Json::Text(_) => 3,
        Json::List(_) => 4,
        Json::Object(_) => 5,
    }
}

//! The filters that an expression may call: jaq's, less those that see the outside, plus ours.

use std::sync::LazyLock;

use jaq_core::load::parse::Def;
use jaq_core::native::{Filter, Fun, bome, run, unary, v};
use jaq_core::{Error, RunPtr, ValR};

use super::regex::{self, Wanted};
use super::value::{cannot, describe, to_json};
use crate::meter::{Metered, allow, pay, pay_for_bytes, pay_ticks};
use crate::{Json, List};

/// These read the clock or the environment, or act on the process.
const WITHHELD: &[&str] = &[
    "env",
    "now",
    "halt",
    "halt_error",
    "debug",
    "debug_empty",
    "stderr",
    "stderr_empty",
    "localtime",
    "strflocaltime",
];

const FROMJSON_DEPTH_MAX: usize = 128;

/// Definitions in jq. A later one hides an earlier one of the same name.
pub(super) static DEFINITIONS: LazyLock<Vec<Def>> = LazyLock::new(|| {
    let ours = jaq_core::load::parse(include_str!("builtins.jq"), |parser| parser.defs()).unwrap_or_default();
    let replaced = |name| WITHHELD.contains(&name) || own_natives().iter().any(|native| native.0 == name);
    jaq_core::defs().chain(jaq_std::defs()).filter(|def| !replaced(def.name)).chain(ours).collect()
});

pub(super) fn natives() -> impl Iterator<Item = Fun<Metered>> {
    let theirs = jaq_core::funs().chain(jaq_std::funs());
    let is_replaced = |name| WITHHELD.contains(&name) || own_natives().iter().any(|native| native.0 == name);
    let theirs = theirs.filter(move |native| !is_replaced(native.0));
    theirs.chain(own_natives().into_iter().map(run::<Metered>))
}

fn own_natives() -> [Filter<RunPtr<Metered>>; 15] {
    [
        // jaq defines these five in jq, which costs several steps in nearly every condition.
        ("null", v(0), |_| bome(Ok(Json::Null))),
        ("true", v(0), |_| bome(Ok(true.into()))),
        ("false", v(0), |_| bome(Ok(false.into()))),
        ("not", v(0), |cv| bome(Ok(matches!(cv.1, Json::Null | Json::Bool(false)).into()))),
        ("type", v(0), |cv| bome(Ok(cv.1.kind().into()))),
        ("length", v(0), |cv| bome(length(&cv.1))),
        ("tojson", v(0), |cv| bome(Ok(to_json(&cv.1)))),
        ("fromjson", v(0), |cv| bome(from_json(&cv.1))),
        ("has", v(1), |cv| unary(cv, |value, key| has(&value, &key))),
        ("contains", v(1), |cv| unary(cv, |whole, part| contains(&whole, &part))),
        ("indices", v(1), |cv| unary(cv, |whole, part| indices(&whole, part))),
        ("join", v(1), |cv| unary(cv, |items, separator| join(&items, &separator))),
        // All of jq's filters on regular expressions are defined by these three.
        ("matches", v(2), |cv| bome(regex::search(cv, Wanted::Matches))),
        ("split_matches", v(2), |cv| bome(regex::search(cv, Wanted::Both))),
        ("split_", v(2), |cv| bome(regex::search(cv, Wanted::Gaps))),
    ]
}

fn length(value: &Json) -> ValR<Json> {
    Ok(match value {
        Json::Null => 0usize.into(),
        Json::Bool(_) => return Err(cannot("take the length of", value)),
        Json::Number(number) => number.as_f64().map(f64::abs).into(),
        Json::Text(text) => {
            pay_for_bytes(text.len() / 8);
            text.chars().count().into()
        }
        Json::List(list) => list.len().into(),
        Json::Object(object) => object.len().into(),
    })
}

fn from_json(value: &Json) -> ValR<Json> {
    let text = value.as_str().ok_or_else(|| cannot("parse", value))?;
    pay(text.len() / 8);
    let parsed = crate::from_slice::<Json>(text.as_bytes(), FROMJSON_DEPTH_MAX);
    parsed.map(allow).map_err(|error| Error::str(format_args!("cannot parse {}: {error}", describe(value))))
}

fn has(value: &Json, key: &Json) -> ValR<Json> {
    match (value, key, key.as_f64()) {
        (Json::Null, ..) => Ok(false.into()),
        (Json::Object(object), Json::Text(key), _) => Ok(object.contains_key(key).into()),
        (Json::List(list), _, Some(index)) => Ok((0.0..list.len() as f64).contains(&index).into()),
        _ => Err(cannot(&format!("look for the key {} in", key.preview()), value)),
    }
}

fn contains(whole: &Json, part: &Json) -> ValR<Json> {
    fn holds(whole: &Json, part: &Json) -> bool {
        pay_for_bytes(whole.as_str().map_or(0, str::len));
        match (whole, part) {
            (Json::Text(whole), Json::Text(part)) => whole.contains(&**part),
            (Json::List(whole), Json::List(parts)) => {
                parts.iter().all(|part| whole.iter().any(|item| holds(item, part)))
            }
            (Json::Object(whole), Json::Object(parts)) => {
                parts.iter().all(|(key, part)| whole.get(key).is_some_and(|value| holds(value, part)))
            }
            _ => whole == part,
        }
    }
    if whole.kind() == part.kind() {
        Ok(holds(whole, part).into())
    } else {
        Err(cannot(&format!("look for {} in", describe(part)), whole))
    }
}

fn indices(whole: &Json, part: Json) -> ValR<Json> {
    pay_for_bytes(whole.size());
    let found: Vec<usize> = match (whole, part) {
        (Json::Null, _) => return Ok(Json::Null),
        (Json::Text(whole), Json::Text(part)) => {
            let starts = whole.char_indices().map(|(byte, _)| {
                pay_ticks(part.len() as u64 / 256);
                !part.is_empty() && whole[byte..].starts_with(&*part)
            });
            starts.enumerate().filter_map(|(index, found)| found.then_some(index)).collect()
        }
        (Json::List(whole), part) => {
            let part = if let Json::List(run) = part { run } else { List::from(vec![part]) };
            (0..whole.len()).filter(|&index| !part.is_empty() && whole[index..].starts_with(&part)).collect()
        }
        _ => return Err(cannot("search", whole)),
    };
    Ok(found.into_iter().map(Json::from).collect())
}

fn join(items: &Json, separator: &Json) -> ValR<Json> {
    let separator = separator.as_str().ok_or_else(|| cannot("join with", separator))?;
    let parts = jaq_core::ValT::values(items.clone()).map(|item| {
        let item = item?;
        pay_for_bytes(item.size() + separator.len());
        match item {
            Json::Null => Ok(String::new()),
            Json::List(_) | Json::Object(_) => Err(cannot("join", &item)),
            scalar => Ok(scalar.to_text()),
        }
    });
    Ok(allow(parts.collect::<Result<Vec<_>, _>>()?.join(separator)))
}

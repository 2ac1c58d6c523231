//! The one rule for an answer that may be JSON or text: what is plainly meant as JSON is read as JSON, or refused.

use casehive_expr::{Json, Object, ParseError};
use serde::de::IgnoredAny;

/// None if the bytes are text. Several JSON values in a row count as text.
pub(crate) fn json_if_meant(bytes: &[u8], depth_limit: usize) -> Result<Option<Json>, ParseError> {
    let error = match casehive_expr::from_slice(bytes, depth_limit) {
        Ok(json) => return Ok(Some(json)),
        Err(error) => error,
    };
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let is_several = || values.collect::<Result<Vec<_>, _>>().is_ok_and(|all| all.len() > 1);
    let is_meant = opens_json(text) || opens_list(text) || is_list_of_numbers(text) || is_cut_off(text);
    if is_meant && !is_several() { Err(error) } else { Ok(None) }
}

/// Whether it begins with a bracket, a JSON value and a comma, and ends with a bracket. `[1, 2] is the range` does not.
fn opens_list(text: &[u8]) -> bool {
    let [b'[', inner @ .., b']'] = text else { return false };
    inner
        .iter()
        .position(|byte| *byte == b',')
        .is_some_and(|end| serde_json::from_slice::<IgnoredAny>(&inner[..end]).is_ok())
}

/// Whether a text begins as JSON does, or as Python and JavaScript print their values. `[INFO]` and `{name}` do not.
pub(crate) fn opens_json(text: &[u8]) -> bool {
    let Some((bracket, rest)) = text.split_first() else { return false };
    let rest = rest.trim_ascii_start();
    let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    match (bracket, rest) {
        (b'{' | b'[', [b'"' | b'\'', ..]) | (b'[', [b'{' | b'[', ..]) | (b'{', [b'}' | b'/', ..]) => true,
        (b'{', _) => word > 0 && rest.get(word) == Some(&b':'),
        _ => false,
    }
}

pub(crate) fn is_cut_off(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
        && serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}

/// As Rust reads numbers, which takes in `NaN` and `Infinity`.
fn is_list_of_numbers(text: &[u8]) -> bool {
    let inner = str::from_utf8(text).ok().and_then(|text| text.strip_prefix('[')?.strip_suffix(']'));
    let is_item = |item: &str| item.parse::<f64>().is_ok() || matches!(item, "null" | "");
    inner.is_some_and(|inner| inner.split(',').map(str::trim).all(is_item))
}

/// A part of an answer that is neither its JSON nor its text. What it lacks is null.
pub(crate) struct File<'a> {
    pub name: &'a Json,
    pub uri: &'a Json,
    pub media_type: &'a Json,
    pub text: &'a Json,
    pub base64: &'a Json,
}

/// Puts any files under `files`. An output that has no room for that key goes under `data`.
pub(crate) fn with_files<'a>(output: Json, files: impl Iterator<Item = File<'a>>) -> Json {
    let describe = |it: File| {
        let all = [
            ("name", it.name),
            ("uri", it.uri),
            ("mediaType", it.media_type),
            ("text", it.text),
            ("base64", it.base64),
        ];
        Json::from(
            all.into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key, value.clone()))
                .collect::<Object>(),
        )
    };
    let files: Json = files.map(describe).collect();
    match output {
        _ if files.items().is_empty() => output,
        Json::Object(object) if !object.contains_key("files") => object.with("files", files).into(),
        other => Object::default().with("data", other).with("files", files).into(),
    }
}

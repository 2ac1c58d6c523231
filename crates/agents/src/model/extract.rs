//! Finding the JSON in what a model said.

use casehive_expr::{Json, Object};
use casehive_spec::{Limits, ResultSchema};

/// How many opening brackets in prose are tried, so that a text of nothing else does not take quadratic time.
const STARTS_MAX: usize = 100;

/// The first JSON in the text that meets the schema. With no schema, text that has no JSON becomes `{text}`.
pub(super) fn answer(text: &str, schema: Option<&ResultSchema>, limits: &Limits) -> Result<Json, String> {
    let depth_limit = limits.json_depth;
    let text = text
        .split_once("</think>")
        .filter(|_| text.trim_start().starts_with("<think>"))
        .map_or(text, |(_, rest)| rest)
        .trim();
    let fenced =
        text.split("```").skip(1).step_by(2).map(|block| block.trim_start_matches(|c: char| c.is_ascii_alphabetic()));
    let set_apart = [text]
        .into_iter()
        .chain(fenced)
        .filter_map(|part| casehive_expr::from_slice::<Json>(part.as_bytes(), depth_limit).ok());
    let mut in_prose = in_prose(text).filter(|value| value.depth() <= depth_limit);
    let Some(schema) = schema else {
        // `[1]` and `{}` turn up in ordinary prose.
        let found =
            set_apart.chain(in_prose.find(|value| value.as_object().is_some_and(|object| !object.is_empty()))).next();
        return Ok(found.unwrap_or_else(|| Object::default().with("text", text).into()));
    };
    let mut first_error = None;
    for candidate in set_apart.chain(in_prose) {
        match schema.validate(&candidate, limits.bounds()) {
            Ok(()) => return Ok(candidate),
            Err(error) => _ = first_error.get_or_insert(format!("the answer does not meet resultSchema: {error}")),
        }
    }
    Err(first_error.unwrap_or("the answer has no JSON in it".into()))
}

/// The outermost lists and objects in a text.
fn in_prose(mut text: &str) -> impl Iterator<Item = Json> {
    let next = move || {
        text = &text[text.find(['{', '['])?..];
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Json>();
        let value = values.next()?.ok();
        text = &text[if value.is_some() { values.byte_offset() } else { 1 }..];
        Some(value)
    };
    std::iter::from_fn(next).take(STARTS_MAX).flatten()
}

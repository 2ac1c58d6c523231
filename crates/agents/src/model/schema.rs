//! Each provider takes a different part of JSON Schema, and refuses a request with more. So a schema is loosened to
//! what the provider takes, or not sent. The answer is held to the whole schema either way.

use casehive_expr::{Json, Object, Text};

/// Keywords that every provider's subset has.
const COMMON: &[&str] =
    &["type", "description", "title", "enum", "properties", "required", "additionalProperties", "items", "anyOf"];

/// None unless the answer is an object.
pub(super) fn as_openai_format(schema: &Json) -> Option<Object> {
    let strict = (schema["type"].as_str() == Some("object")).then(|| for_openai(schema))?;
    Some(
        Object::default()
            .with("name", "result")
            .with("strict", strict.is_some())
            .with("schema", strict.unwrap_or(schema.clone())),
    )
}

/// For strict mode, which wants every property required, every object closed and every list's items described. None if
/// that would change the meaning.
fn for_openai(schema: &Json) -> Option<Json> {
    loosen(schema, &["pattern", "minimum", "maximum", "minItems", "maxItems"], &|node| {
        let is_required = |key: &Text| node["required"].items().contains(&key.clone().into());
        let all_are_required = node["properties"].as_object().is_none_or(|all| all.keys().all(is_required));
        (all_are_required && !(may_be("array", &node) && node["items"].is_null())).then(|| closed(node))?
    })
}

pub(super) fn for_anthropic(schema: &Json) -> Option<Json> {
    loosen(schema, &[], &|node| {
        // It refuses an `enum` beside a list of types.
        let choice = |value: &Json| {
            Json::from(Object::default().with("type", value.kind()).with("enum", Json::from_iter([value.clone()])))
        };
        match node["type"].items().is_empty() || node["enum"].is_null() {
            true => closed(node),
            false => Some(Object::default().with("anyOf", node["enum"].items().iter().map(choice).collect::<Json>())),
        }
    })
}

pub(super) fn for_gemini(schema: &Json) -> Option<Json> {
    loosen(schema, &["minimum", "maximum", "minItems", "maxItems"], &Some)
}

fn may_be(kind: &str, node: &Object) -> bool {
    std::iter::once(&node["type"]).chain(node["type"].items()).any(|it| it.as_str() == Some(kind))
}

/// None for a node of no type, or an object that is meant to be open, which closed could only ever be `{}`.
fn closed(mut node: Object) -> Option<Object> {
    if node["type"].is_null() && node["anyOf"].is_null() {
        let mut kinds = node["enum"].items().iter().map(Json::kind);
        let kind = kinds.next().filter(|first| kinds.all(|kind| kind == *first))?;
        node.insert("type", kind);
    }
    if !may_be("object", &node) {
        return Some(node);
    }
    let has_properties = node["properties"].as_object().is_some_and(|properties| !properties.is_empty());
    (has_properties && matches!(node["additionalProperties"], Json::Null | Json::Bool(false)))
        .then(|| node.with("additionalProperties", false))
}

/// Keeps the common keywords and `also`, at every level, and has `finish` adjust or refuse each node.
fn loosen(schema: &Json, also: &[&str], finish: &dyn Fn(Object) -> Option<Object>) -> Option<Json> {
    let inner = |schema: &Json| loosen(schema, also, finish);
    let mut node = Object::default();
    for (key, value) in schema.as_object()?.iter() {
        match &**key {
            "$ref" | "allOf" | "prefixItems" => return None,
            "const" => node.insert("enum", Json::from_iter([value.clone()])),
            "anyOf" | "oneOf" => node.insert("anyOf", value.items().iter().map(inner).collect::<Option<Json>>()?),
            "properties" => {
                let properties = value.as_object()?.iter().map(|(name, schema)| Some((name.clone(), inner(schema)?)));
                node.insert(key.clone(), properties.collect::<Option<Object>>()?);
            }
            "items" | "additionalProperties" if value.as_object().is_some() => node.insert(key.clone(), inner(value)?),
            kept if COMMON.contains(&kept) || also.contains(&kept) => node.insert(key.clone(), value.clone()),
            _ => {}
        }
    }
    finish(node).map(Json::from)
}

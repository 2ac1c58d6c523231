//! Gathering a request's fields from wherever they travel.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use axum::http::Uri;
use axum::http::request::Parts;
use casehive_api::{OPERATIONS, Operation, Problem, PublishEvent, Result, Route};
use casehive_spec::{Limits, nearest};
use schemars::SchemaGenerator;
use serde_json::{Map, Value};

use crate::auth::header;
use crate::cloud_events;
use crate::layout::{IDEMPOTENCY_FIELD, IDEMPOTENCY_HEADER, Place, TRACEPARENT, has_body, place};

pub(crate) fn json(body: &[u8], limits: &Limits) -> Result<Value> {
    casehive_expr::from_slice(body, limits.json_depth)
        .map_err(|error| Problem::new(400, format_args!("the body is not usable JSON: {error}")))
}

pub(crate) fn object(body: &[u8], limits: &Limits) -> Result<Map<String, Value>> {
    match body.trim_ascii() {
        [] => Ok(Map::new()),
        body if let Value::Object(fields) = json(body, limits)? => Ok(fields),
        _ => Err(Problem::invalid("the body must be a JSON object")),
    }
}

/// `schema` is the operation's input; it says what type a query's text stands for.
pub(crate) fn fields(route: &Route, schema: &Value, request: &Parts, body: &[u8], limits: &Limits) -> Result<Value> {
    refuse_unknown_parameters(&request.uri)?;
    if route.name == PublishEvent::ROUTE.name {
        return cloud_events::read(&request.headers, body, limits).map(Value::Object);
    }
    let mut fields = if has_body(route) { object(body, limits)? } else { Map::new() };
    for (name, text) in form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes()) {
        let field = &schema["properties"][&*name];
        if field.is_object() && place(route, &name) == Place::Query {
            fields.insert(name.into_owned(), typed(field, &text));
        }
    }
    if let Some(key) =
        header(&request.headers, IDEMPOTENCY_HEADER).filter(|_| schema["properties"][IDEMPOTENCY_FIELD].is_object())
    {
        let unquoted = key.strip_prefix('"').and_then(|key| key.strip_suffix('"'));
        fields.insert(IDEMPOTENCY_FIELD.into(), unquoted.unwrap_or(key).into());
    }
    if let Some(context) =
        header(&request.headers, TRACEPARENT).filter(|_| schema["properties"][TRACEPARENT].is_object())
    {
        fields.insert(TRACEPARENT.into(), context.into());
    }
    for (pattern, part) in route.path.rsplit('/').zip(request.uri.path().rsplit('/')) {
        if let Some(name) = pattern.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            fields.insert(name.into(), percent_encoding::percent_decode_str(part).decode_utf8_lossy().into());
        }
    }
    Ok(Value::Object(fields))
}

/// A misspelt filter would otherwise list everything. One that some other route takes is let pass, since clients send
/// `wait` or `limit` with every request.
fn refuse_unknown_parameters(uri: &Uri) -> Result<()> {
    static KNOWN: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let mut known = BTreeSet::new();
        for operation in OPERATIONS {
            let input = (operation.input)(&mut SchemaGenerator::default()).to_value();
            let fields = input["properties"].as_object().into_iter().flat_map(Map::keys);
            known.extend(fields.filter(|field| place(&operation.route, field) == Place::Query).cloned());
        }
        known
    });
    let mut names = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).map(|(name, _)| name);
    let Some(unknown) = names.find(|name| !KNOWN.contains(&**name)) else { return Ok(()) };
    let hint = nearest(&unknown, KNOWN.iter().map(String::as_str)).map(|near| format!("; did you mean `{near}`?"));
    Err(Problem::invalid(format_args!("there is no query parameter `{unknown}`{}", hint.unwrap_or_default())))
}

pub(crate) fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut query = form_urlencoded::parse(uri.query()?.as_bytes());
    query.find(|pair| pair.0 == name).map(|(_, value)| value.into_owned())
}

fn typed(field: &Value, text: &str) -> Value {
    let kind = field["type"].get(0).unwrap_or(&field["type"]);
    match (kind.as_str(), text.parse()) {
        (Some("integer" | "number"), Ok(number @ Value::Number(_))) => number,
        (Some("boolean"), Ok(truth @ Value::Bool(_))) => truth,
        _ => text.into(),
    }
}

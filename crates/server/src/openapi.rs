//! The OpenAPI document, from the list of operations.

use casehive_api::{Described, Need, OPERATIONS, Operation, Problem, PublishEvent};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::PREFIX;
use crate::layout::{Place, method, place};

pub fn openapi() -> Value {
    let mut schemas =
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let problem = json!({"application/problem+json": {"schema": schemas.subschema_for::<Problem>()}});
    let failures: Map<_, _> = Problem::TITLES
        .iter()
        .map(|(status, title)| (status.to_string(), json!({"description": title, "content": problem})))
        .collect();
    let mut paths = json!({});
    for operation in OPERATIONS {
        let route = &operation.route;
        paths[route.path][method(route).as_str().to_lowercase()] = describe(operation, &failures, &mut schemas);
    }
    let mut responses = failures;
    responses.insert(
        "200".into(),
        json!({"description": "One event a message, without end", "content": {"text/event-stream": {}}}),
    );
    paths["/stream"]["get"] = json!({
        "operationId": "streamFeed",
        "summary": "The tenant's events, as server-sent events.",
        "x-role": "read",
        "parameters": [
            {"name": "after", "in": "query", "schema": {"type": "string"}, "description": "An event's id; 0 is the beginning. Default: now."},
            {"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}},
            {"$ref": "#/components/parameters/tenant"},
        ],
        "responses": responses,
    });
    responses["200"]["description"] = "One event or piece of text a message, until the case ends".into();
    responses.insert("204".into(), json!({"description": "The case has ended, and has no later event"}));
    paths[crate::stream::case::PATH]["get"] = json!({
        "operationId": "streamCase",
        "summary": "A case's events, and between them the text that its agents are writing, as server-sent events.",
        "x-role": "read",
        "parameters": [
            {"name": "id", "in": "path", "required": true, "schema": {"type": "string"}},
            {"name": "after", "in": "query", "schema": {"type": "string"}, "description": "An event's `seq`. Default: from the beginning."},
            {"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}},
            {"$ref": "#/components/parameters/tenant"},
        ],
        "responses": responses,
    });
    let tenant = json!({
        "name": "Casehive-Tenant",
        "in": "header",
        "description": "The operator's choice of tenant. Default: `default`.",
        "schema": schemas.subschema_for::<casehive_core::TenantId>(),
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "casehive", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": PREFIX}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"tenant": tenant},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn describe(operation: &Described, failures: &Map<String, Value>, schemas: &mut SchemaGenerator) -> Value {
    let (route, mut body) = (&operation.route, (operation.input)(schemas).to_value());
    let mut required = body["required"].as_array().cloned().unwrap_or_default();
    let mut parameters = vec![json!({"$ref": "#/components/parameters/tenant"})];
    let mut fields = body["properties"].as_object().cloned().unwrap_or_default();
    fields.retain(|field, schema| {
        let (name, location) = match place(route, field) {
            Place::Body => return true,
            Place::Path => (field.as_str(), "path"),
            Place::Query => (field.as_str(), "query"),
            Place::Header(name) => (name, "header"),
        };
        let is_required = required.extract_if(.., |it| it == field).count() > 0;
        parameters
            .push(json!({"name": name, "in": location, "required": is_required, "schema": never_null(schema.take())}));
        false
    });

    let mut responses = failures.clone();
    let success =
        json!({"description": "Done", "content": {"application/json": {"schema": (operation.output)(schemas)}}});
    responses.shift_insert(0, route.status.to_string(), success);
    let role = match route.need {
        Need::Read => "read",
        Need::Write => "write",
        Need::Agent => "agent",
        Need::Operator => "operator",
    };
    let mut described = json!({"operationId": route.name, "description": body["description"], "x-role": role, "parameters": parameters, "responses": responses});
    if !fields.is_empty() {
        described["requestBody"]["required"] = (!required.is_empty()).into();
        (body["properties"], body["required"]) = (fields.into(), required.into());
        described["requestBody"]["content"]["application/json"]["schema"] = body.clone();
    }
    if route.name == PublishEvent::ROUTE.name {
        described["requestBody"]["content"]["application/cloudevents+json"]["schema"] = body;
    }
    described
}

/// A parameter is left out, where a field of a body would be null.
fn never_null(mut schema: Value) -> Value {
    if let Some(first) = schema["type"].get(0).cloned() {
        schema["type"] = first;
    }
    if let Some(choices) = schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        choices.retain(|choice| choice["type"] != "null");
    }
    schema
}

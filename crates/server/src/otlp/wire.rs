//! The messages of OTLP that casehive sends, with only the fields that it fills.

use casehive_core::{TenantId, Time, trace};
use casehive_expr::Json;
use prost::{Message, Oneof};

const KIND_INTERNAL: i32 = 1;
const KIND_CLIENT: i32 = 3;
const STATUS_ERROR: i32 = 2;

#[derive(Message)]
struct ExportTraceServiceRequest {
    #[prost(message, required, tag = "1")]
    resource_spans: ResourceSpans,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, required, tag = "1")]
    resource: Resource,
    #[prost(message, required, tag = "2")]
    scope_spans: ScopeSpans,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, required, tag = "1")]
    scope: InstrumentationScope,
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct InstrumentationScope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Message)]
struct Span {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(int32, tag = "6")]
    kind: i32,
    #[prost(fixed64, tag = "7")]
    start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")]
    end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
}

#[derive(Message)]
struct Status {
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: AnyValue,
}

#[derive(Message)]
struct AnyValue {
    #[prost(oneof = "Value", tags = "1, 3, 4")]
    value: Option<Value>,
}

#[derive(Oneof)]
enum Value {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
}

pub(super) fn request(resource: &[(String, String)], spans: impl Iterator<Item = (TenantId, trace::Span)>) -> Vec<u8> {
    let resource =
        Resource { attributes: resource.iter().map(|(key, value)| pair(key, Value::Text(value.clone()))).collect() };
    let scope = InstrumentationScope { name: "casehive".into(), version: env!("CARGO_PKG_VERSION").into() };
    let scope_spans = ScopeSpans { scope, spans: spans.map(span).collect() };
    ExportTraceServiceRequest { resource_spans: ResourceSpans { resource, scope_spans } }.encode_to_vec()
}

fn span((tenant, span): (TenantId, trace::Span)) -> Span {
    let nanos = |time: Time| (time.millis() as u64).saturating_mul(1_000_000);
    let attributes = span.attributes.iter().filter_map(|(key, json)| Some(pair(key, value(key, json)?)));
    Span {
        trace_id: span.context.trace.to_be_bytes().into(),
        span_id: span.context.span.to_be_bytes().into(),
        parent_span_id: span.parent.map(|parent| parent.to_be_bytes().into()).unwrap_or_default(),
        kind: if span.is_call { KIND_CLIENT } else { KIND_INTERNAL },
        start_time_unix_nano: nanos(span.start),
        end_time_unix_nano: nanos(span.end),
        attributes: attributes.chain([pair("casehive.tenant", Value::Text(tenant.to_string()))]).collect(),
        status: span.is_error.then_some(Status { code: STATUS_ERROR }),
        name: span.name,
    }
}

/// Every number but a cost is a count.
fn value(key: &str, json: &Json) -> Option<Value> {
    match json.as_f64() {
        Some(cost) if key.ends_with(".cost") => Some(Value::Double(cost)),
        Some(count) => Some(Value::Int(count as i64)),
        None => json.as_str().map(|text| Value::Text(text.into())),
    }
}

fn pair(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: AnyValue { value: Some(value) } }
}

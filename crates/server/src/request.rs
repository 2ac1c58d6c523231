//! Letting a request in, and gathering its fields from wherever they travel.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::request::Parts;
use casehive_api::{Operation, Problem, PublishEvent, Result, Route, Session};
use casehive_core::TenantId;
use casehive_spec::Limits;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::auth::header;
use crate::cloud_events;
use crate::layout::{IDEMPOTENCY_FIELD, IDEMPOTENCY_HEADER, Place, has_body, place};

/// The large bodies that are in memory at once, in KiB. Parsed, each takes several times its size.
const LARGE_BODIES_KIB: usize = 32 << 10;

/// A body up to this size is bounded well enough by the number of requests.
const SMALL_BODY: usize = 16 << 10;

const ROOM_TIMEOUT: Duration = Duration::from_secs(5);
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// What the server is working on.
pub(crate) struct Load {
    requests: Mutex<HashMap<TenantId, usize>>,
    bodies: Semaphore,
}

impl Default for Load {
    fn default() -> Self {
        Self { requests: Mutex::default(), bodies: Semaphore::new(LARGE_BODIES_KIB) }
    }
}

/// A request that counts against its tenant until this is dropped.
pub(crate) struct Admitted<'a> {
    load: &'a Load,
    tenant: TenantId,
    room: Option<SemaphorePermit<'a>>,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        self.load.requests.lock().entry(self.tenant.clone()).and_modify(|count| *count -= 1);
    }
}

impl Load {
    pub fn admit(&self, session: &Session, limits: &Limits) -> Result<Admitted<'_>> {
        let (mut requests, tenant) = (self.requests.lock(), session.tenant.id.clone());
        let count = requests.entry(tenant.clone()).or_default();
        if *count >= limits.requests {
            return Err(Problem::new(
                429,
                format_args!("{count} requests are under way, which is the limit (limits.requests)"),
            ));
        }
        *count += 1;
        Ok(Admitted { load: self, tenant, room: None })
    }

    pub fn requests(&self, tenant: &TenantId) -> usize {
        self.requests.lock().get(tenant).copied().unwrap_or(0)
    }
}

impl Admitted<'_> {
    /// A body that says it is too large is refused before any of it is read.
    pub async fn read(&mut self, body: Body, limits: &Limits) -> Result<Bytes> {
        let (limit, declared) = (limits.request, body.size_hint().exact().map(|size| size as usize));
        let too_large = |size: String| {
            Problem::new(413, format_args!("the request has {size}; the limit is {limit} (limits.request)"))
        };
        let size = declared.unwrap_or(limit.0);
        if size > limit.0 {
            return Err(too_large(format!("{size} bytes")));
        }
        if size > SMALL_BODY {
            let room =
                timeout(ROOM_TIMEOUT, self.load.bodies.acquire_many((size >> 10).min(LARGE_BODIES_KIB) as u32)).await;
            let full = || Problem::new(503, "the server is busy with other large requests");
            self.room = Some(room.ok().and_then(std::result::Result::ok).ok_or_else(full)?);
        }
        let bytes = match timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit.0)).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(_)) if declared.is_none() => return Err(too_large(format!("more than {} bytes", limit.0))),
            Ok(Err(error)) => return Err(Problem::new(400, format_args!("the body cannot be read: {error}"))),
            Err(_) => return Err(Problem::new(408, "the body did not arrive in time")),
        };
        // One of unknown length was given room for the largest.
        self.room.take_if(|_| bytes.len() <= SMALL_BODY);
        Ok(bytes)
    }
}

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
    for (pattern, part) in route.path.rsplit('/').zip(request.uri.path().rsplit('/')) {
        if let Some(name) = pattern.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            fields.insert(name.into(), percent_encoding::percent_decode_str(part).decode_utf8_lossy().into());
        }
    }
    Ok(Value::Object(fields))
}

fn typed(field: &Value, text: &str) -> Value {
    let kind = field["type"].get(0).unwrap_or(&field["type"]);
    match (kind.as_str(), text.parse()) {
        (Some("integer" | "number"), Ok(number @ Value::Number(_))) => number,
        (Some("boolean"), Ok(truth @ Value::Bool(_))) => truth,
        _ => text.into(),
    }
}

//! Where each field of a request travels. The server, the client and OpenAPI all go by this.

use casehive_api::{Method, Route};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Path,
    Query,
    Header(&'static str),
    Body,
}

pub(crate) const IDEMPOTENCY_FIELD: &str = "idempotencyKey";
pub(crate) const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";
/// Both a field and its header.
pub(crate) const TRACEPARENT: &str = "traceparent";

pub(crate) fn place(route: &Route, field: &str) -> Place {
    match field {
        _ if route
            .path
            .split('/')
            .any(|part| part.strip_prefix('{').and_then(|it| it.strip_suffix('}')) == Some(field)) =>
        {
            Place::Path
        }
        IDEMPOTENCY_FIELD => Place::Header(IDEMPOTENCY_HEADER),
        TRACEPARENT => Place::Header(TRACEPARENT),
        "wait" | "dryRun" => Place::Query,
        _ if has_body(route) => Place::Body,
        _ => Place::Query,
    }
}

pub(crate) fn has_body(route: &Route) -> bool {
    matches!(route.method, Method::Post | Method::Put)
}

pub(crate) fn method(route: &Route) -> axum::http::Method {
    match route.method {
        Method::Get => axum::http::Method::GET,
        Method::Post => axum::http::Method::POST,
        Method::Put => axum::http::Method::PUT,
        Method::Delete => axum::http::Method::DELETE,
    }
}

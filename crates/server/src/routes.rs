//! One handler serves every operation.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on, post};
use casehive_api::{Described, Method, OPERATIONS, Operation, Problem, ReadFeed, ReplyToAttempt, Result, Session};
use casehive_spec::Name;
use casehive_store::PageSize;
use schemars::SchemaGenerator;
use serde_json::Value;

use crate::auth::header;
use crate::load::PARSING_COST;
use crate::{PREFIX, Server, actions, hooks, layout, metrics, openapi, pages, request, stream};

struct Endpoint {
    operation: &'static Described,
    name: Name,
    input: Value,
}

impl Endpoint {
    /// A feed that is read from now would skip what it had just given.
    fn can_repeat(&self, request: &Parts) -> bool {
        let route = &self.operation.route;
        route.method == Method::Get
            && (route.name != ReadFeed::ROUTE.name || request::parameter(&request.uri, "after").is_some())
    }

    /// Answers a request again. It has done its waiting.
    async fn repeat(&self, session: &Session, request: &Parts) -> Result<Vec<u8>> {
        let current = session.tenant.current();
        let mut fields =
            request::fields(&self.operation.route, &self.input, request, &[], &current.revision.project.limits)?;
        fields.as_object_mut().and_then(|fields| fields.shift_remove("wait"));
        self.operation.invoke(session, fields).await
    }
}

impl Server {
    pub(crate) fn router(self: &Arc<Self>) -> Router {
        static OPENAPI: LazyLock<String> = LazyLock::new(|| openapi().to_string());
        let describe = get(async || json_response(200, OPENAPI.clone().into_bytes()));
        let mut router = Router::new()
            .merge(pages::router())
            .route("/healthz", get(healthz))
            .route("/metrics", get(metrics::serve))
            .route("/openapi.json", describe.clone())
            .route(&format!("{PREFIX}/openapi.json"), describe)
            .route(&format!("{PREFIX}/stream"), get(stream::feed::serve))
            .route(&format!("{PREFIX}{}", stream::case::PATH), get(stream::case::serve))
            .route(&format!("{PREFIX}{}", hooks::PATH), post(hooks::serve));
        for operation in OPERATIONS {
            let input = (operation.input)(&mut SchemaGenerator::default()).to_value();
            let endpoint = Arc::new(Endpoint { operation, name: operation.route.name.into(), input });
            let filter = MethodFilter::try_from(layout::method(&operation.route)).unwrap_or(MethodFilter::GET);
            let handler =
                move |State(server): State<Arc<Self>>, request| async move { server.handle(&endpoint, request).await };
            router = router.route(&format!("{PREFIX}{}", operation.route.path), on(filter, handler));
        }
        router
            .fallback(async || {
                Failure(Problem::not_found(format_args!("there is no such route; see {PREFIX}/openapi.json")))
            })
            .method_not_allowed_fallback(async || Failure(Problem::new(405, "this route does not take that method")))
            .with_state(self.clone())
    }

    async fn handle(
        self: &Arc<Self>,
        endpoint: &Arc<Endpoint>,
        request: Request,
    ) -> std::result::Result<Response, Failure> {
        let began = Instant::now();
        let session = self.session(request.headers()).await?;
        let route = endpoint.operation.route;
        let may_act = route.method != casehive_api::Method::Get && session.permit(route.need).is_ok();
        let outcome = match header(request.headers(), actions::HEADER).filter(|_| may_act).map(str::to_owned) {
            Some(action) => {
                let path = request.uri().path().to_owned();
                let (server, endpoint, own) = (self.clone(), endpoint.clone(), session.clone());
                let work = Box::pin(async move { server.perform(&endpoint, &own, request).await });
                self.actions.once(&session, [&path, &action], work).await
            }
            None => self.perform(endpoint, &session, request).await,
        };
        let (tenant, operation) = (&session.tenant, endpoint.operation.route.name);
        if let Err(problem @ Problem { status: 500.., .. }) = &outcome {
            tracing::warn!(tenant = %tenant.id, operation, status = problem.status, %problem, "a request failed");
        }
        let response =
            outcome.map(|json| json_response(endpoint.operation.route.status, json)).map_err(Failure).into_response();
        tenant.metrics.count_request(&endpoint.name, response.status().as_str().into(), began.elapsed());
        tracing::debug!(tenant = %tenant.id, operation, status = response.status().as_u16(), ms = began.elapsed().as_millis(), "request");
        Ok(response)
    }

    async fn perform(&self, endpoint: &Arc<Endpoint>, session: &Session, request: Request) -> Result<Bytes> {
        let (operation, revision) = (endpoint.operation, session.tenant.current().revision.clone());
        session.permit(operation.route.need)?;
        let mut admitted = self.load.admit(session, &revision.project.limits)?;
        let (parts, body) = request.into_parts();
        let body = match admitted.read(body, &revision.project.limits).await {
            Err(too_large @ Problem { status: 413, .. }) if operation.route.name == ReplyToAttempt::ROUTE.name => {
                let token = parts.uri.path().rsplit('/').nth(1).unwrap_or_default();
                session.refuse_reply(token, &too_large).await?;
                return Err(too_large);
            }
            body => body?,
        };
        let (size, target) = (body.len(), endpoint.clone());
        let parse = move || {
            let fields = request::fields(&operation.route, &target.input, &parts, &body, &revision.project.limits);
            (fields.and_then(operation.read), parts)
        };
        let (request, parts) = self.engine.sized(&session.tenant, PARSING_COST * size, parse).await?;
        admitted.note_parsed(size);

        let json = operation.answer(session, request?).await?;
        match endpoint.can_repeat(&parts) {
            true => self.answers.hold_or_repeat(&session.tenant.id, json, || endpoint.repeat(session, &parts)).await,
            false => Ok(self.answers.hold(&session.tenant.id, json)),
        }
    }
}

/// Whether the store answers, and can be written to. It needs no token, and says nothing else.
async fn healthz(State(server): State<Arc<Server>>) -> std::result::Result<Response, Failure> {
    match server.engine.store.feed("", None, PageSize::of(1)).await {
        Ok(_) if server.engine.is_stopping() => Err(Problem::from(casehive_engine::Error::Stopping).into()),
        Ok(_) if server.engine.is_full() => Err(Problem::new(503, "the store's disk is full").into()),
        Ok(_) if server.engine.store.writable().is_err() => Err(Problem::new(503, "the store is damaged").into()),
        Ok(_) => Ok(json_response(200, br#"{"status":"ok"}"#.to_vec())),
        Err(_) => Err(Problem::new(503, "the store does not answer").into()),
    }
}

pub(crate) fn json_response(status: u16, json: impl Into<Bytes>) -> Response {
    let headers = [
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ];
    (StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), headers, json.into()).into_response()
}

pub(crate) struct Failure(pub Problem);

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = json_response(self.0.status, serde_json::to_vec(&self.0).unwrap_or_default());
        let advice = match self.0.status {
            401 => Some((WWW_AUTHENTICATE, "Bearer")),
            429 | 503 => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        for (name, value) in advice.into_iter().chain([(CONTENT_TYPE, "application/problem+json")]) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

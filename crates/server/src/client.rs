//! Calls operations on a server.

use std::error::Error;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use casehive_api::{ListCaseEvents, Operation, Problem, Result, Route, StreamItem};
use casehive_core::TenantId;
use casehive_expr::{Json, Object, from_trusted_slice};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sse_stream::{Sse, SseStream};

use crate::layout::{Place, has_body, method, place};
use crate::{PREFIX, TENANT_HEADER, stream};

/// How often a request is sent again to a server that says it is too busy to look at it.
const BUSY_RETRIES: u32 = 60;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    token: Option<String>,
    tenant: Option<TenantId>,
}

impl Client {
    pub fn new(url: &str, token: Option<String>, tenant: Option<TenantId>) -> Result<Self> {
        let mut http = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
        if url.starts_with("http://") {
            // Loading the system's certificates takes longer than most commands do, and a proxy would see the token.
            http = http.tls_certs_only([]).no_proxy();
        } else if !url.starts_with("https://") {
            return Err(Problem::new(400, format_args!("`{url}` is not a URL such as http://127.0.0.1:7400")));
        }
        let url = url.trim_end_matches('/').trim_end_matches(PREFIX).to_owned();
        Ok(Self { http: http.build().map_err(|error| Problem::new(500, error))?, url, token, tenant })
    }

    pub async fn call<O: Operation>(&self, request: O) -> Result<O::Output> {
        let answer = self.invoke(&O::ROUTE, &Json::of(&request)).await?;
        from_trusted_slice(&answer).map_err(|_| self.strange(O::ROUTE.status))
    }

    fn strange(&self, status: u16) -> Problem {
        Problem::new(500, format_args!("{} answered {status}, and not as casehive does", self.url))
    }

    /// From JSON to JSON text.
    pub async fn invoke(&self, route: &Route, fields: &Json) -> Result<Vec<u8>> {
        let mut tries = 0;
        loop {
            tries += 1;
            let response = self.request(route, fields).send().await.map_err(|error| self.unreachable(&error))?;
            let status = response.status();
            let body = response.bytes().await.map_err(|error| self.unreachable(&error))?;
            match status.as_u16() {
                200..300 => return Ok(body.into()),
                429 if tries < BUSY_RETRIES => tokio::time::sleep(Duration::from_secs(1)).await,
                _ => return Err(from_trusted_slice(&body).unwrap_or_else(|_| self.strange(status.as_u16()))),
            }
        }
    }

    /// A case's stream, from after the event with this `seq`. It ends with the case, or with the connection.
    pub async fn stream_case(&self, id: &str, after: u64) -> Result<BoxStream<'static, Result<StreamItem>>> {
        let route = Route { path: stream::case::PATH, ..ListCaseEvents::ROUTE };
        let fields = Object::default().with("id", id).with("after", after);
        let response = self.request(&route, &fields.into()).send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if !status.is_success() {
            let body = response.bytes().await.map_err(|error| self.unreachable(&error))?;
            return Err(from_trusted_slice(&body).unwrap_or_else(|_| self.strange(status.as_u16())));
        }
        let client = self.clone();
        let item = move |event: std::result::Result<Sse, sse_stream::Error>| {
            let data = event.map_err(|error| client.unreachable(&error))?.data.unwrap_or_default();
            from_trusted_slice(data.as_bytes()).map_err(|_| client.strange(status.as_u16()))
        };
        Ok(SseStream::from_bytes_stream(response.bytes_stream()).map(item).boxed())
    }

    fn request(&self, route: &Route, fields: &Json) -> reqwest::RequestBuilder {
        let (mut path, mut query) = (route.path.to_owned(), form_urlencoded::Serializer::new(String::new()));
        let (mut body, mut headers) = (Object::default(), Vec::new());
        for (field, value) in fields.as_object().into_iter().flat_map(|fields| fields.iter()) {
            match place(route, field) {
                Place::Body => body.insert(field.clone(), value.clone()),
                _ if value.is_null() => {}
                Place::Path => {
                    path = path.replace(
                        &format!("{{{field}}}"),
                        &utf8_percent_encode(&value.to_text(), NON_ALPHANUMERIC).to_string(),
                    )
                }
                Place::Query => _ = query.append_pair(field, &value.to_text()),
                Place::Header(name) => headers.push((name, value.to_text())),
            }
        }
        headers.extend(self.tenant.iter().map(|tenant| (TENANT_HEADER, tenant.to_string())));
        let mut request = self.http.request(method(route), format!("{}{PREFIX}{path}?{}", self.url, query.finish()));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if has_body(route) {
            request = request.header(CONTENT_TYPE, "application/json").body(Json::from(body).to_string());
        }
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> Problem {
        let root = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
        Problem::new(503, format_args!("cannot reach the server at {}: {root}", self.url))
    }
}

//! HTTP, for every kind of agent that uses it.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use casehive_expr::{Json, TextTemplate};
use casehive_spec::{Auth, AuthKind, Busy, Method, Outcome};
use http_body_util::BodyExt;
use hyper_util::client::legacy;
use parking_lot::Mutex;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING};
use reqwest::{Client, RequestBuilder, StatusCode, Url};

use crate::plain::{Fault, Plain};
use crate::reading::is_cut_off;
use crate::secrets::URL_UNSAFE;
use crate::{Call, failed, lasting};

/// Under the five seconds after which Node.js and uvicorn close an idle connection.
pub(crate) const PLAIN_IDLE: Duration = Duration::from_secs(4);

pub(crate) const AGENT_NAME: &str = concat!("casehive/", env!("CARGO_PKG_VERSION"));

/// How much of the body of a failure is read.
const FAILURE_BYTES_MAX: usize = 64 << 10;

/// Pools of kept-alive connections. Certificates are loaded only if some URL needs them.
#[derive(Default)]
pub(crate) struct Web {
    plain: OnceLock<reqwest::Result<Client>>,
    secure: OnceLock<reqwest::Result<Client>>,
    direct: Plain,
    /// The URLs that the files write out in full, by their text.
    fixed_urls: Mutex<BTreeMap<String, Url>>,
}

pub(crate) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Web {
    pub fn client(&self, url: &Url) -> Result<&Client, Outcome> {
        // A redirect would carry the headers, and so the secrets, to an address that the project never named.
        let base = || {
            Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .user_agent(AGENT_NAME)
        };
        let client = match url.scheme() {
            "https" => self.secure.get_or_init(|| base().build()),
            _ => self.plain.get_or_init(|| base().tls_certs_only([]).no_proxy().pool_idle_timeout(PLAIN_IDLE).build()),
        };
        client.as_ref().map_err(|error| failed(format_args!("cannot set up HTTP: {}", root_cause(error))))
    }

    pub fn request(&self, method: Method, url: Url, body: Option<&Json>) -> Result<RequestBuilder, Outcome> {
        let method = match method {
            Method::Get => reqwest::Method::GET,
            Method::Post => reqwest::Method::POST,
            Method::Put => reqwest::Method::PUT,
            Method::Patch => reqwest::Method::PATCH,
            Method::Delete => reqwest::Method::DELETE,
        };
        let request = self.client(&url)?.request(method, url);
        Ok(match body {
            Some(body) => request
                .header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
                .body(casehive_expr::to_json(body)),
            None => request,
        })
    }

    /// One that has no expression in it is parsed only once.
    pub fn url(&self, template: &TextTemplate, data: &Json, call: &Call) -> Result<Url, Outcome> {
        let Some(text) = template.as_literal() else { return call.url(template, data) };
        if let Some(url) = self.fixed_urls.lock().get(text) {
            return Ok(url.clone());
        }
        let url = call.url(template, data)?;
        self.fixed_urls.lock().insert(text.to_owned(), url.clone());
        Ok(url)
    }

    /// For an answer that is JSON or text.
    pub async fn exchange(&self, request: RequestBuilder, call: &Call<'_>) -> Result<Response, Outcome> {
        Ok(self.exchange_bytes(request, call).await?.in_utf8().await)
    }

    /// Sends a request and reads the answer, up to the limit on an agent's output.
    pub async fn exchange_bytes(&self, request: RequestBuilder, call: &Call<'_>) -> Result<Response, Outcome> {
        self.send(request, call).await?.read(call).await
    }

    /// Returns once the head of the answer has come.
    pub async fn send(&self, request: RequestBuilder, call: &Call<'_>) -> Result<Incoming, Outcome> {
        let traced = call.traceparent.into_iter().fold(request, |request, value| request.header("traceparent", value));
        let (client, request) = traced.build_split();
        let request = request
            .map_err(|error| failed(format_args!("cannot make the request: {}", root_cause(&error.without_url()))))?;
        let url = request.url().clone();
        let response = match url.scheme() {
            "http" => self.direct.send(request).await,
            _ => Box::pin(client.execute(request)).await.map(Into::into).map_err(|error| error.without_url().into()),
        };
        let (head, body) = response.map_err(|error| broken(&url, error, call))?.into_parts();
        Ok(Incoming { url, head: Response { status: head.status, headers: head.headers, body: Vec::new() }, body })
    }
}

/// An answer whose body is yet to be read.
pub(crate) struct Incoming {
    url: Url,
    pub head: Response,
    pub body: reqwest::Body,
}

impl Incoming {
    pub async fn read(self, call: &Call<'_>) -> Result<Response, Outcome> {
        let Self { url, head, body: mut frames } = self;
        let broken = |error: Fault| broken(&url, error, call);
        let mut body = Vec::new();
        while let Some(frame) = frames.frame().await {
            let Ok(chunk) = frame.map_err(|error| broken(error.without_url().into()))?.into_data() else { continue };
            body.extend_from_slice(&chunk);
            if !head.status.is_success() && body.len() > FAILURE_BYTES_MAX {
                break;
            }
            if body.len() > call.limits.output.0 {
                return Err(call.too_large());
            }
        }
        // An answer that names no length ends with its connection, so only its content shows that it was cut off.
        let has_length = [CONTENT_LENGTH, TRANSFER_ENCODING].iter().any(|name| head.headers.contains_key(name));
        if !has_length && head.status.is_success() && is_cut_off(&body) {
            return Err(broken("its JSON stops short".into()));
        }
        Ok(Response { body, ..head })
    }
}

fn broken(url: &Url, error: Fault, call: &Call) -> Outcome {
    let (origin, cause) = (url.origin().ascii_serialization(), root_cause(&*error));
    match never_left(&*error) {
        true if cause.contains("InvalidContentType") => {
            lasting(format_args!("cannot reach {origin}: it does not speak TLS; the URL may need `http://`"))
        }
        true => failed(format_args!("cannot reach {origin}: {cause}")),
        false => call.unknown(failed(format_args!("no whole answer came from {origin}: {cause}"))),
    }
}

/// Whether a request failed for want of a connection, so that none of it can have arrived.
pub(crate) fn never_left(error: &(dyn Error + 'static)) -> bool {
    causes(error).any(|cause| cause.downcast_ref::<legacy::Error>().is_some_and(legacy::Error::is_connect))
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// Decodes the body by the `charset` that it names, if it names one.
    pub async fn in_utf8(mut self) -> Self {
        if self.header("content-type").is_some_and(|kind| kind.contains('=')) {
            let mut whole = hyper::Response::new(self.body);
            whole.headers_mut().extend(self.headers.get(CONTENT_TYPE).map(|kind| (CONTENT_TYPE, kind.clone())));
            self.body = reqwest::Response::from(whole).text().await.unwrap_or_default().into();
        }
        self
    }

    /// Null if the body is text.
    pub fn json(&self, call: &Call) -> Result<Json, Outcome> {
        call.json_if_meant(&self.body).map(Option::unwrap_or_default)
    }

    pub fn describe(&self) -> String {
        let text = String::from_utf8_lossy(&self.body);
        if text.trim().is_empty() { format!("HTTP {}", self.status) } else { format!("HTTP {}: {text}", self.status) }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let seconds = |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
        let until = |date: &str| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
            Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
        };
        let standard = || self.header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)));
        self.header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(standard)
    }

    pub fn busy(&self) -> Outcome {
        Outcome::Busy(Busy { reason: self.describe(), retry_after: self.retry_after(), is_outage: false })
    }

    /// What a status that is no success amounts to, unless the kind of agent gives it a meaning of its own.
    pub fn setback(&self, call: &Call) -> Outcome {
        match self.status.as_u16() {
            429 => self.busy(),
            503 if self.retry_after().is_some() => self.busy(),
            300..400 => {
                let to = self.header("location").map(|to| format!(", which may be {to}")).unwrap_or_default();
                lasting(format_args!("HTTP {}: redirects are not followed; give the final URL{to}", self.status))
            }
            408 | 409 | 423 | 425 => failed(self.describe()),
            400..=499 | 501 => lasting(self.describe()),
            // A proxy has passed the request on, and has had no answer. The last two are Cloudflare's.
            502 | 504 | 520 | 524 => call.unknown(failed(self.describe())),
            _ => failed(self.describe()),
        }
    }
}

pub(crate) fn parse_url(text: &str) -> Result<Url, Outcome> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| lasting(format_args!("`{text}` is not an http or https URL")))
}

pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Outcome> {
    let pair = name.parse().ok().zip(value.parse().ok());
    pair.ok_or_else(|| lasting(format_args!("the header `{name}` has characters that HTTP does not allow")))
}

impl Call<'_> {
    /// Case data in it is encoded, so it can fill a segment or a parameter and can never choose the host or the path.
    pub(crate) fn url(&self, template: &TextTemplate, data: &Json) -> Result<Url, Outcome> {
        let text = self.setting(template, data, |value| utf8_percent_encode(value, URL_UNSAFE).to_string())?;
        if text.split(['?', '#']).take(1).flat_map(|path| path.split('/')).any(|segment| matches!(segment, "." | ".."))
        {
            return Err(lasting("the URL's path would have `.` or `..` in it"));
        }
        parse_url(&text)
    }

    pub(crate) fn headers<'t>(
        &self,
        templates: impl IntoIterator<Item = (&'t String, &'t TextTemplate)>,
        data: &Json,
    ) -> Result<HeaderMap, Outcome> {
        let encode = |value: &str| utf8_percent_encode(value, CONTROLS).to_string();
        templates.into_iter().map(|(name, template)| header(name, &self.setting(template, data, encode)?)).collect()
    }

    pub(crate) fn auth_headers(&self, auth: Option<&Auth>) -> Result<HeaderMap, Outcome> {
        let Some(auth) = auth.filter(|auth| auth.kind != AuthKind::None) else { return Ok(HeaderMap::new()) };
        let token = match (&auth.token, auth.token_secret()) {
            (Some(token), _) => self.fixed_setting(token)?,
            (None, secret) => self.secrets.read(&secret.unwrap_or_default()).map_err(failed)?,
        };
        Ok(HeaderMap::from_iter([match auth.kind {
            AuthKind::ApiKey => header(auth.header.as_deref().unwrap_or("x-api-key"), &token)?,
            AuthKind::Bearer | AuthKind::None => header("authorization", &format!("Bearer {token}"))?,
        }]))
    }
}

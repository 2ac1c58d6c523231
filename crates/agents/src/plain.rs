//! Plain HTTP, straight through hyper. A service nearby answers so fast that the layers which reqwest adds for
//! redirects, retries and proxies, all of them turned off, would cost as much as the exchange itself.

use std::error::Error;
use std::time::Duration;

use hyper::header::{ACCEPT, ACCEPT_ENCODING, HeaderValue, USER_AGENT};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use reqwest::Body;
use tower_http::decompression::Decompression;
use tower_service::Service;

use crate::web::{AGENT_NAME, PLAIN_IDLE};

/// A peer that has vanished is noticed after this much silence, and three probes as far apart.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(crate) type Fault = Box<dyn Error + Send + Sync>;

pub(crate) struct Plain(Decompression<Client<HttpConnector, Body>>);

impl Default for Plain {
    fn default() -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_keepalive(Some(KEEP_ALIVE));
        connector.set_keepalive_interval(Some(KEEP_ALIVE));
        connector.set_keepalive_retries(Some(3));
        let mut builder = Client::builder(TokioExecutor::new());
        Self(Decompression::new(builder.pool_timer(TokioTimer::new()).pool_idle_timeout(PLAIN_IDLE).build(connector)))
    }
}

impl Plain {
    pub async fn send(&self, request: reqwest::Request) -> Result<hyper::Response<Body>, Fault> {
        let mut request = hyper::Request::try_from(request)?;
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT_NAME));
        // Packing would cost a service nearby more than it saves. What is packed all the same is unpacked.
        request.headers_mut().entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        Ok(self.0.clone().call(request).await?.map(Body::wrap))
    }
}

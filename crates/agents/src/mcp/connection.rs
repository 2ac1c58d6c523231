//! Making a connection to a server, and saying why one has failed.

use std::sync::Arc;
use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::{Mcp, Outcome};
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpResponseLimits};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use tokio::process::Child;
use tokio::time::Instant;

use super::{http, stdio};
use crate::process::{Group, add_to_tail, keep_tail};
use crate::web::{Response, Web, never_left, parse_url, root_cause};
use crate::{Call, failed, lasting, placed};

/// A result comes both as text and as structure, and escaped, so a message may be this many times the output in it.
const MESSAGE_FACTOR: usize = 3;
const LIST_LIFETIME: Duration = Duration::from_secs(60);
const RELIST_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    pub service: RunningService<RoleClient, ()>,
    /// What it was made from. A revision that changes this gets a new one.
    pub settings: String,
    pub process: Option<(Group, Child)>,
    pub log: Log,
    /// Its server's tools, with when they were asked for.
    pub tools: Mutex<Option<(Instant, Json)>>,
}

/// The end of what a server has logged, to explain its death or its silence.
#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub fn add(&self, bytes: &[u8]) {
        add_to_tail(&self.0, bytes);
    }

    /// Empty, or with a colon before it.
    pub fn end(&self, call: &Call) -> String {
        let end = call.secrets.end_of(&String::from_utf8_lossy(&self.0.lock()));
        if end.is_empty() { end } else { format!(": {end}") }
    }
}

impl Connection {
    /// Older servers need the handshake, and some die of any other first request. The newest may refuse it.
    pub async fn open(server: &Mcp, settings: String, call: &Call<'_>, web: &Web) -> Result<Self, Outcome> {
        let log = Log::default();
        let mut started = start(server, ClientLifecycleMode::Initialize, &log, call, web).await?;
        if started.as_ref().is_err_and(is_refusal) {
            let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            started = start(server, discover, &log, call, web).await?.or(started);
        }
        let error = match started {
            Ok((service, process)) => return Ok(Self { service, settings, process, log, tools: Mutex::default() }),
            Err(error) => error,
        };
        // No tool has been called, so nothing that goes wrong here leaves an outcome unknown.
        let transport =
            if let ClientInitializeError::TransportError { error, .. } = &error { Some(error) } else { None };
        Err(explain(error.to_string(), transport, &log, &call.by(call.agent)).await)
    }
}

impl Connection {
    /// A server that is at work on a call may be slow to list its tools, so the last list serves meanwhile.
    pub async fn list_tools(&self) -> Result<Json, Outcome> {
        let known = self.tools.lock().clone();
        let ask = async || Ok(Json::of(&self.service.list_all_tools().await.map_err(failed)?));
        let tools = match known {
            Some((asked, tools)) if asked.elapsed() < LIST_LIFETIME => return Ok(tools),
            Some((_, tools)) => tokio::time::timeout(RELIST_TIMEOUT, ask()).await.unwrap_or(Ok(tools))?,
            None => ask().await?,
        };
        *self.tools.lock() = Some((Instant::now(), tools.clone()));
        Ok(tools)
    }
}

type Started = Result<(RunningService<RoleClient, ()>, Option<(Group, Child)>), ClientInitializeError>;

async fn start(
    server: &Mcp,
    lifecycle: ClientLifecycleMode,
    log: &Log,
    call: &Call<'_>,
    web: &Web,
) -> Result<Started, Outcome> {
    let limit = call.limits.output.0.saturating_mul(MESSAGE_FACTOR);
    if let Some(line) = &server.command {
        let (group, mut child) = Group::spawn(line, call, &[])?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (((stdout, stdin), stderr), tail) =
            (pipes.ok_or_else(|| failed("the server has no pipes"))?, log.0.clone());
        tokio::spawn(async move { keep_tail(stderr, &tail).await });
        let service = ().serve_with_lifecycle((stdio::messages(stdout, limit, log.clone()), stdin), lifecycle).await;
        return Ok(service.map(|service| (service, Some((group, child)))));
    }
    let url = parse_url(&call.fixed_setting(&server.url.clone().unwrap_or_default())?)?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    let headers = call.auth_headers(server.auth.as_ref())?;
    config.custom_headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    config.max_concurrent_requests = call.agent.max_concurrent();
    let mut limits = StreamableHttpResponseLimits::default();
    (limits.max_sse_event_size, limits.max_json_response_size) = (limit, limit);
    let transport =
        StreamableHttpClientTransport::with_client(http::Client { web: web.client(&url)?.clone(), limits }, config);
    Ok(().serve_with_lifecycle(transport, lifecycle).await.map(|service| (service, None)))
}

fn is_refusal(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::TransportError { error, .. } => {
            matches!(error.error.downcast_ref(), Some(http::Error::UnexpectedServerResponse(_)))
        }
        ClientInitializeError::ConnectionClosed(_) => false,
        _ => true,
    }
}

pub(super) async fn explain(
    error: String,
    transport: Option<&DynamicTransportError>,
    log: &Log,
    call: &Call<'_>,
) -> Outcome {
    let place = "the MCP server cannot be reached";
    match transport.and_then(|it| it.error.downcast_ref::<http::Error>()) {
        Some(http::Error::HttpStatus(it)) => {
            let headers = it.retry_after.iter().filter_map(|after| Some((RETRY_AFTER, after.parse().ok()?))).collect();
            let status = StatusCode::from_u16(it.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            placed(place, Response { status, headers, body: Vec::new() }.setback(call))
        }
        Some(http::Error::Client(cause)) if never_left(cause) => failed(format_args!("{place}: {}", root_cause(cause))),
        Some(http::Error::UnexpectedServerResponse(said))
            if said.starts_with("HTTP 404") || said.starts_with("HTTP 405") =>
        {
            lasting(format_args!(
                "{place}: {said}; casehive speaks Streamable HTTP, often at `/mcp`, and not the older transport at `/sse` (SSE)"
            ))
        }
        Some(http::Error::UnexpectedServerResponse(said)) if said.starts_with("HTTP 4") => {
            lasting(format_args!("{place}: {said}"))
        }
        Some(http::Error::AuthRequired(_) | http::Error::InsufficientScope(_)) => {
            lasting("the MCP server refused the credentials; see the agent's `auth`")
        }
        _ => {
            // A dying server's last words come on another pipe than its end does.
            tokio::time::sleep(Duration::from_millis(50)).await;
            call.unknown(failed(format_args!("{place}: {error}{}", log.end(call))))
        }
    }
}

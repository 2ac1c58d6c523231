//! An agent that is a tool on an MCP server, over a connection that is kept.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::{CommandLine, Mcp, Outcome};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError};
use tokio::io::AsyncRead;
use tokio::process::Child;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::process::{Group, keep_tail};
use crate::web::Web;
use crate::{Call, Ended, failed};

/// How long a server has to exit once its stdin is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a server has to start and list its tools for a coordinator.
const LIST_TIMEOUT: Duration = Duration::from_secs(15);

/// A result comes both as text and as structure, and escaped, so a message may be this many times the output in it.
const MESSAGE_FACTOR: usize = 3;

#[derive(Default)]
pub(crate) struct Connections(Mutex<HashMap<(String, String), Arc<Slot>>>);

/// One for each tenant and agent. Calls that find no connection wait for one of them to make it.
type Slot = tokio::sync::Mutex<Option<Arc<Connection>>>;

struct Connection {
    service: RunningService<RoleClient, ()>,
    /// What it was made from. A revision that changes this gets a new one.
    settings: String,
    process: Option<(Group, Child)>,
    /// The end of what the server logged, to explain its death.
    log: Arc<Mutex<Vec<u8>>>,
}

impl Connections {
    pub async fn call(&self, server: &Mcp, call: &Call<'_>, web: &Web) -> Ended {
        let tool = server.tool.as_deref().unwrap_or(call.capability);
        let mut request = CallToolRequestParams::new(tool.to_owned());
        let serde_json::Value::Object(arguments) = call.request().to_value() else {
            return Err(failed("a tool's arguments are an object; write an input projection that gives one"));
        };
        request.arguments = Some(arguments);

        let slot = self.slot(call.tenant, &call.agent.id);
        let connection = connection(&slot, server, call, web).await?;
        let result = match connection.service.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(result)) => Json::of(&result),
            Ok(_) => return Err(failed(format_args!("the tool `{tool}` stopped to ask for more input"))),
            Err(ServiceError::McpError(error)) => {
                return Err(failed(format_args!("the tool `{tool}` failed: {}", error.message)));
            }
            Err(broken) => {
                slot.lock().await.take_if(|kept| Arc::ptr_eq(kept, &connection));
                return Err(call.unknown(explain(&broken, &connection.log, call).await));
            }
        };
        let text =
            result["content"].items().iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        let output = match &result["structuredContent"] {
            _ if result["isError"] == Json::Bool(true) => {
                return Err(failed(format_args!("the tool `{tool}` failed: {text}")));
            }
            Json::Null => call.json_or_text(text.as_bytes(), "text")?,
            structured => structured.clone(),
        };
        call.within_limits(output).map(Outcome::Output)
    }

    /// Fills in what a coordinator's briefing lacks about the members that are tools. One that does not answer in
    /// time stays as the files describe it.
    pub async fn describe_tools(&self, call: &mut Call<'_>, web: &Web) {
        let Some(mut society) = call.society.take() else { return };
        for member in &mut society.members {
            let agent = call.colleagues.iter().find(|agent| agent.name == member.name);
            let Some((agent, server)) = agent.and_then(|agent| Some((agent, agent.mcp.as_ref()?))) else { continue };
            if member.capabilities.iter().all(|skill| !skill.parameters.is_null()) {
                continue;
            }
            let (call, slot) = (call.by(agent), self.slot(call.tenant, &agent.id));
            let list = async { connection(&slot, server, &call, web).await.ok()?.service.list_all_tools().await.ok() };
            let tools = call.secrets.mask_json(&Json::of(&tokio::time::timeout(LIST_TIMEOUT, list).await.ok()));
            for skill in member.capabilities.iter_mut().filter(|skill| skill.parameters.is_null()) {
                let name = server.tool.as_deref().unwrap_or(&skill.name);
                let Some(tool) = tools.items().iter().find(|tool| tool["name"].as_str() == Some(name)) else {
                    continue;
                };
                skill.description = skill.description.take().or(tool["description"].as_str().map(Into::into));
                skill.parameters = tool["inputSchema"].clone();
            }
        }
        call.society = Some(society);
    }

    fn slot(&self, tenant: &str, agent: &str) -> Arc<Slot> {
        self.0.lock().entry((tenant.into(), agent.into())).or_default().clone()
    }

    pub async fn close(&self) {
        let slots: Vec<_> = self.0.lock().drain().map(|(_, slot)| slot).collect();
        let close = async |slot: Arc<Slot>| {
            let Connection { service, mut process, .. } = Arc::into_inner(slot.lock().await.take()?)?;
            service.cancel().await.ok();
            process.as_mut()?.1.wait().await.ok()
        };
        tokio::time::timeout(EXIT_TIMEOUT, futures_util::future::join_all(slots.into_iter().map(close))).await.ok();
    }
}

/// Boxed, so that the transports are compiled in this crate and not in its caller's.
fn connection<'a>(
    slot: &'a Slot,
    server: &'a Mcp,
    call: &'a Call<'_>,
    web: &'a Web,
) -> BoxFuture<'a, Result<Arc<Connection>, Outcome>> {
    Box::pin(find_or_connect(slot, server, call, web))
}

async fn find_or_connect(slot: &Slot, server: &Mcp, call: &Call<'_>, web: &Web) -> Result<Arc<Connection>, Outcome> {
    let settings = format!("{:?}", (server, &call.agent.env, call.folder));
    let mut slot = slot.lock().await;
    if let Some(kept) = slot.as_ref().filter(|kept| kept.settings == settings && !kept.service.is_transport_closed()) {
        return Ok(kept.clone());
    }
    let (log, limit) = (Arc::default(), call.limits.output.0.saturating_mul(MESSAGE_FACTOR));
    // Newer servers have no handshake, and older ones need it.
    let lifecycle =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    let (service, process) = match (&server.command, &server.url) {
        (Some(line), _) => {
            let (group, mut child) = start(line, call, &log)?;
            let (stdout, stdin) =
                child.stdout.take().zip(child.stdin.take()).ok_or_else(|| failed("the server has no pipes"))?;
            (
                ().serve_with_lifecycle((short_lines(stdout, limit, log.clone()), stdin), lifecycle).await,
                Some((group, child)),
            )
        }
        (None, url) => {
            let url = crate::web::parse_url(&call.fixed_setting(&url.clone().unwrap_or_default())?)?;
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.custom_headers = call
                .auth_headers(server.auth.as_ref())?
                .iter()
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
            (config.max_sse_event_size, config.max_json_response_size) = (limit, limit);
            config.max_concurrent_requests = call.agent.max_concurrent();
            let transport = StreamableHttpClientTransport::with_client(web.client(&url)?.clone(), config);
            (().serve_with_lifecycle(transport, lifecycle).await, None)
        }
    };
    match service {
        Ok(service) => Ok(slot.insert(Arc::new(Connection { service, settings, process, log })).clone()),
        Err(error) => Err(explain(&error, &log, call).await),
    }
}

fn start(line: &CommandLine, call: &Call, log: &Arc<Mutex<Vec<u8>>>) -> Result<(Group, Child), Outcome> {
    let (group, mut child) = Group::spawn(line, call, &[])?;
    if let Some(stderr) = child.stderr.take() {
        let log = log.clone();
        tokio::spawn(async move { keep_tail(stderr, &log).await });
    }
    Ok((group, child))
}

/// Breaks off a server that writes a line without end, which would otherwise be kept in memory whole.
fn short_lines(stdout: impl AsyncRead + Unpin, limit: usize, log: Arc<Mutex<Vec<u8>>>) -> impl AsyncRead + Unpin {
    let mut length = 0;
    StreamReader::new(ReaderStream::new(stdout).map(move |chunk| {
        let chunk = chunk?;
        length = chunk.iter().rposition(|byte| *byte == b'\n').map_or(length + chunk.len(), |end| chunk.len() - end);
        if length <= limit {
            return Ok(chunk);
        }
        log.lock().extend(b" (it wrote a message over limits.output)");
        Err(std::io::Error::other("the message is too large"))
    }))
}

async fn explain(error: &(dyn std::error::Error + Send + Sync), log: &Mutex<Vec<u8>>, call: &Call<'_>) -> Outcome {
    // A dying server's last words come on another pipe than its end does.
    tokio::time::sleep(Duration::from_millis(50)).await;
    let log = call.secrets.end_of(&String::from_utf8_lossy(&log.lock()));
    failed(format_args!("the MCP server cannot be reached: {error}{}{log}", if log.is_empty() { "" } else { ": " }))
}

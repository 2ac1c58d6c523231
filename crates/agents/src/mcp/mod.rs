//! An agent that is a tool on an MCP server, over a connection that is kept.

mod connection;
mod http;
mod stdio;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_expr::{Json, ParseError};
use casehive_spec::{Agent, Mcp, Outcome, Skill};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ErrorCode};

use crate::reading::{File, with_files};
use crate::web::Web;
use crate::{Call, Ended, failed, lasting, unreadable};
use connection::{Connection, explain};

/// How long a server has to exit once its stdin is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a server has to start and list its tools.
const LIST_TIMEOUT: Duration = Duration::from_secs(15);

/// The SDK reads nothing deeper.
const MESSAGE_DEPTH_MAX: usize = 127;

#[derive(Default)]
pub(crate) struct Connections(Mutex<HashMap<(String, String), Arc<Slot>>>);

/// One for each tenant and agent. Calls that find no connection wait for one of them to make it.
type Slot = tokio::sync::Mutex<Option<Arc<Connection>>>;

impl Connections {
    pub async fn call(&self, server: &Mcp, call: &Call<'_>, web: &Web) -> Ended {
        let tool = server.tool.as_deref().unwrap_or(call.capability);
        let mut request = CallToolRequestParams::new(tool.to_owned());
        let serde_json::Value::Object(arguments) = call.request().to_value() else {
            return Err(lasting("a tool's arguments are an object; write an input projection that gives one"));
        };
        request.arguments = Some(arguments);

        let slot = self.slot(call.tenant, &call.agent.id);
        let connection = connection(&slot, server, call, web).await?;
        match connection.service.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(result)) => output(&Json::of(&result), tool, call),
            Ok(_) => Err(lasting(format_args!("the tool `{tool}` stopped to ask for more input"))),
            Err(ServiceError::McpError(error)) => {
                let reason = format!("the tool `{tool}` failed: {}", error.message);
                let will_recur = [ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS].contains(&error.code);
                Err(if will_recur { lasting(reason) } else { failed(reason) })
            }
            Err(broken) => {
                let transport = if let ServiceError::TransportSend(error) = &broken { Some(error) } else { None };
                let outcome = explain(broken.to_string(), transport, &connection.log, call).await;
                slot.lock()
                    .await
                    .take_if(|kept| Arc::ptr_eq(kept, &connection) && !matches!(outcome, Outcome::Busy(_)));
                Err(outcome)
            }
        }
    }

    /// After a timeout, so that the next call does not wait on the same silence. Gives what the server last logged.
    pub fn give_up(&self, call: &Call) -> Option<String> {
        call.agent.mcp.as_ref()?;
        Some(self.slot(call.tenant, &call.agent.id).try_lock().ok()?.take()?.log.end(call))
    }

    /// The tools of an agent's server, as that describes them. Nothing is listed for any other kind of agent.
    pub async fn list_tools(&self, agent: &Agent, call: &Call<'_>, web: &Web) -> Result<Vec<Skill>, Outcome> {
        let Some(server) = &agent.mcp else { return Ok(Vec::new()) };
        let (call, slot) = (call.by(agent), self.slot(call.tenant, &agent.id));
        let list = async { connection(&slot, server, &call, web).await?.list_tools().await };
        let listed = tokio::time::timeout(LIST_TIMEOUT, list).await;
        let listed = listed.unwrap_or_else(|_| Err(failed(format_args!("no answer came in {LIST_TIMEOUT:?}"))));
        if listed.is_err() {
            self.give_up(&call);
        }
        let skill = |tool: &Json| Skill {
            name: tool["name"].to_text().as_str().into(),
            description: tool["description"].as_str().map(Into::into),
            parameters: tool["inputSchema"].clone(),
        };
        Ok(call.secrets.mask_json(&listed?).items().iter().map(skill).collect())
    }

    /// Fills in what a coordinator's briefing lacks about the members that are tools. One that does not answer in
    /// time stays as the files describe it.
    pub async fn describe_members(&self, call: &mut Call<'_>, web: &Web) {
        let Some(mut society) = call.society.take() else { return };
        for member in society.members.iter_mut().filter(|it| it.capabilities.iter().any(|it| it.parameters.is_null())) {
            let Some(agent) = call.colleagues.iter().find(|agent| agent.name == member.name) else { continue };
            let listed = self.list_tools(agent, call, web).await.unwrap_or_default();
            member.capabilities.iter_mut().for_each(|skill| complete(skill, agent, &listed));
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

/// Adds what an agent's server lists of a capability to what the files say.
pub(crate) fn complete(skill: &mut Skill, agent: &Agent, listed: &[Skill]) {
    let name = agent.mcp.as_ref().and_then(|server| server.tool.as_deref()).unwrap_or(&skill.name);
    let Some(tool) = listed.iter().find(|tool| &*tool.name == name) else { return };
    skill.description = skill.description.take().or(tool.description.clone());
    skill.parameters = skill.parameters.or(&tool.parameters).clone();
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
    Ok(slot.insert(Arc::new(Connection::open(server, settings, call, web).await?)).clone())
}

fn output(result: &Json, tool: &str, call: &Call) -> Ended {
    let blocks = result["content"].items();
    let text = blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    let output = match &result["structuredContent"] {
        _ if result["isError"] == Json::Bool(true) => {
            return Err(failed(format_args!("the tool `{tool}` failed: {text}")));
        }
        Json::Null => call.json_or_text(text.as_bytes(), "text")?,
        // The SDK has rounded it already, which only the copy in the text can show.
        _ if let Err(inexact @ ParseError::Inexact(_)) =
            casehive_expr::from_slice::<Json>(text.as_bytes(), MESSAGE_DEPTH_MAX) =>
        {
            return Err(unreadable(inexact));
        }
        structured => structured.clone(),
    };
    let files = blocks.iter().filter(|block| block["type"].as_str() != Some("text")).map(|block| {
        let it = block["resource"].or(block);
        File {
            name: &it["name"],
            uri: &it["uri"],
            media_type: &it["mimeType"],
            text: &it["text"],
            base64: it["blob"].or(&it["data"]),
        }
    });
    call.within_limits(with_files(output, files)).map(Outcome::Output)
}

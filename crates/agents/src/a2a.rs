//! An agent that speaks A2A: 1.0 over JSON-RPC or HTTP+JSON, or 0.3 over JSON-RPC.

use std::time::Duration;

use casehive_expr::{Json, Object};
use casehive_spec::{A2a, Method, Outcome};
use percent_encoding::utf8_percent_encode;
use reqwest::RequestBuilder;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::reading::{File, with_files};
use crate::secrets::URL_UNSAFE;
use crate::web::{Web, parse_url};
use crate::{Call, Ended, failed, lasting, placed};

const POLL_FIRST: Duration = Duration::from_millis(25);
const POLL_MAX: Duration = Duration::from_secs(2);
const INTERNAL_ERROR: f64 = -32603.0;

/// Where and how a card says that its agent is called.
struct Interface<'a> {
    web: &'a Web,
    url: String,
    dialect: Dialect,
    tenant: Option<String>,
    headers: HeaderMap,
}

/// The preferred first.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Rpc,
    Rest,
    OldRpc,
}

/// An operation's name in JSON-RPC, its name there in 0.3, and its method in HTTP+JSON.
type Operation = (&'static str, &'static str, Method);
const SEND: Operation = ("SendMessage", "message/send", Method::Post);
const GET: Operation = ("GetTask", "tasks/get", Method::Get);
const CANCEL: Operation = ("CancelTask", "tasks/cancel", Method::Post);

/// Asks the agent to stop a task that the case no longer waits for.
struct CancelOnDrop(Option<RequestBuilder>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some(cancel), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(cancel.timeout(Duration::from_secs(5)).send());
        }
    }
}

pub(crate) async fn call(peer: &A2a, call: &Call<'_>, web: &Web) -> Ended {
    let (interface, card) = read_card(peer, call, web).await?;
    let send = interface.message(call, &card);
    let sent = interface.answer(interface.request(SEND, "message:send", send)?, call).await?;
    match sent["task"].or(sent["message"].or(&sent)) {
        message if message["status"].is_null() => output(message["parts"].items().iter(), call),
        task => interface.follow(task.clone(), call).await,
    }
}

async fn read_card<'a>(peer: &A2a, call: &Call<'_>, web: &'a Web) -> Result<(Interface<'a>, Json), Outcome> {
    let mut url = call.url(&peer.endpoint, &call.input)?;
    if !url.path().ends_with(".json") {
        url.set_path(&format!("{}/.well-known/agent-card.json", url.path().trim_end_matches('/')));
    }
    let mut headers = call.auth_headers(peer.auth.as_ref())?;
    headers.insert("a2a-version", HeaderValue::from_static("1.0"));
    // Reading leaves no outcome unknown.
    let call = &call.by(call.agent);
    let response = web.exchange(web.request(Method::Get, url, None)?.headers(headers.clone()), call).await?;
    if !response.status.is_success() {
        return Err(placed("cannot read its agent card", response.setback(call)));
    }
    let card = response.json(call)?;
    let listed = card["supportedInterfaces"].items().iter().filter_map(|it| {
        match (it["protocolBinding"].as_str()?, it["protocolVersion"].to_text().starts_with('0')) {
            ("JSONRPC", false) => Some((it, Dialect::Rpc)),
            ("HTTP+JSON", false) => Some((it, Dialect::Rest)),
            ("JSONRPC", true) => Some((it, Dialect::OldRpc)),
            _ => None,
        }
    });
    let is_old_rpc = |it: &&Json| {
        !it["url"].is_null()
            && it["preferredTransport"].or(&it["transport"]).as_str().is_none_or(|kind| kind == "JSONRPC")
    };
    let old = [&card].into_iter().chain(card["additionalInterfaces"].items()).filter(is_old_rpc);
    let usable =
        listed.chain(old.map(|it| (it, Dialect::OldRpc))).min_by_key(|(_, dialect)| *dialect == Dialect::OldRpc);
    let (usable, dialect) =
        usable.ok_or_else(|| lasting("its agent card offers neither JSONRPC nor, in A2A 1.0, HTTP+JSON"))?;
    if dialect == Dialect::OldRpc {
        headers.remove("a2a-version");
    }
    let tenant = usable["tenant"].as_str().filter(|tenant| !tenant.is_empty()).map(str::to_owned);
    Ok((Interface { web, url: usable["url"].to_text(), dialect, tenant, headers }, card.clone()))
}

impl Interface<'_> {
    fn message(&self, call: &Call, card: &Json) -> serde_json::Value {
        let takes_json =
            card["defaultInputModes"].items().iter().filter_map(Json::as_str).any(|mode| mode.contains("json"));
        let (kind, content) = match (call.request(), self.dialect) {
            (object @ Json::Object(_), _) if takes_json => ("data", object),
            (other, Dialect::Rpc | Dialect::Rest) if takes_json && other.as_str().is_none() => ("data", other),
            (other, _) => ("text", other.to_text().into()),
        };
        if self.dialect == Dialect::OldRpc {
            let message = json!({"kind": "message", "messageId": call.key, "role": "user", "parts": [{"kind": kind, kind: content}]});
            return json!({"message": message, "configuration": {"blocking": false}});
        }
        let message = json!({"messageId": call.key, "role": "ROLE_USER", "parts": [{kind: content}]});
        json!({"message": message, "configuration": {"returnImmediately": true}})
    }

    /// A look at the task that fails for now is only repeated, since giving up would have the task made again.
    async fn follow(&self, mut task: Json, call: &Call<'_>) -> Ended {
        let (named, path) =
            (json!({"id": task["id"]}), format!("tasks/{}", utf8_percent_encode(&task["id"].to_text(), URL_UNSAFE)));
        let mut unfinished = CancelOnDrop(Some(self.request(CANCEL, &format!("{path}:cancel"), named.clone())?));
        let mut pause = POLL_FIRST;
        loop {
            let (state, parts) = (task["status"]["state"].to_text(), task["status"]["message"]["parts"].items());
            let said = |what: &str| {
                [what]
                    .into_iter()
                    .chain(parts.iter().filter_map(|part| part["text"].as_str()))
                    .collect::<Vec<_>>()
                    .join(": ")
            };
            let ended = match &*state.trim_start_matches("TASK_STATE_").to_uppercase().replace('-', "_") {
                "SUBMITTED" | "WORKING" => {
                    tokio::time::sleep(pause).await;
                    pause = (pause * 3 / 2).min(POLL_MAX);
                    match self.answer(self.request(GET, &path, named.clone())?, &call.by(call.agent)).await {
                        Ok(later) => task = later,
                        Err(Outcome::Lasting(reason) | Outcome::Unreadable(reason)) => {
                            return Err(call.unknown(lasting(format_args!("its task cannot be followed: {reason}"))));
                        }
                        Err(_) => {}
                    }
                    continue;
                }
                "INPUT_REQUIRED" => return Ok(lasting(said("it stopped to ask for more input"))),
                "AUTH_REQUIRED" => return Ok(lasting(said("it stopped to ask for authorisation"))),
                "COMPLETED" if task["artifacts"].items().is_empty() => output(parts.iter(), call),
                "COMPLETED" => {
                    output(task["artifacts"].items().iter().flat_map(|artifact| artifact["parts"].items()), call)
                }
                "REJECTED" => Ok(Outcome::Declined(said("it rejected the task"))),
                known @ ("FAILED" | "CANCELED") => Ok(failed(said(&format!("its task ended as {known}")))),
                other => return Ok(call.unknown(failed(said(&format!("its task is in the state {other}"))))),
            };
            unfinished.0.take();
            return ended;
        }
    }

    /// `path` is for HTTP+JSON.
    fn request(
        &self,
        (name, old_name, method): Operation,
        path: &str,
        mut params: serde_json::Value,
    ) -> Result<RequestBuilder, Outcome> {
        let mut base = self.url.trim_end_matches('/').to_owned();
        if let Some(tenant) = &self.tenant {
            params["tenant"] = tenant.as_str().into();
            base = format!("{base}/{}", utf8_percent_encode(tenant, URL_UNSAFE));
        }
        let request = if self.dialect == Dialect::Rest {
            let body = (method == Method::Post).then(|| params.into());
            self.web.request(method, parse_url(&format!("{base}/{path}"))?, body.as_ref())
        } else {
            let name = if self.dialect == Dialect::OldRpc { old_name } else { name };
            let body = json!({"jsonrpc": "2.0", "id": 1, "method": name, "params": params});
            self.web.request(Method::Post, parse_url(&self.url)?, Some(&body.into()))
        };
        Ok(request?.headers(self.headers.clone()))
    }

    async fn answer(&self, request: RequestBuilder, call: &Call<'_>) -> Result<Json, Outcome> {
        let response = self.web.exchange(request, call).await?;
        if !response.status.is_success() {
            return Err(response.setback(call));
        }
        let body = response.json(call)?;
        match if self.dialect == Dialect::Rest { &body } else { &body["result"] } {
            result @ Json::Object(_) => Ok(result.clone()),
            _ if let Some(message) = body["error"]["message"].as_str() => {
                let reason = format!("A2A error {}: {message}", body["error"]["code"]);
                Err(if body["error"]["code"].as_f64() == Some(INTERNAL_ERROR) {
                    failed(reason)
                } else {
                    lasting(reason)
                })
            }
            _ => Err(call.unknown(failed(format_args!("its answer is not A2A: {}", response.describe())))),
        }
    }
}

/// The data parts, laid over one another; with none, the text parts, read as JSON if they are. Files go beside either.
fn output<'a>(parts: impl Iterator<Item = &'a Json> + Clone, call: &Call) -> Ended {
    let data = parts.clone().map(|part| &part["data"]).filter(|data| !data.is_null()).map(whole_numbers);
    let text: String = parts.clone().filter_map(|part| part["text"].as_str()).collect();
    let output =
        data.reduce(|all, data| all.merged(&data)).map_or_else(|| call.json_or_text(text.as_bytes(), "text"), Ok)?;
    let files = parts.filter(|part| part["text"].is_null() && part["data"].is_null()).map(|part| {
        let old = &part["file"];
        File {
            name: part["filename"].or(&old["name"]),
            uri: part["url"].or(&old["uri"]),
            media_type: part["mediaType"].or(&old["mimeType"]),
            text: &part["text"],
            base64: part["raw"].or(&old["bytes"]),
        }
    });
    Ok(Outcome::Output(with_files(output, files)))
}

/// A data part's numbers are all doubles, so `3` comes back as `3.0`.
fn whole_numbers(value: &Json) -> Json {
    match value {
        Json::Number(number) if number.is_f64() => number.as_f64().into(),
        Json::List(items) => items.iter().map(whole_numbers).collect(),
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| (key.clone(), whole_numbers(value))).collect::<Object>().into()
        }
        other => other.clone(),
    }
}

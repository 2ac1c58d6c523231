//! An agent that speaks A2A 1.0, over its JSON-RPC or its HTTP+JSON binding.

use std::time::Duration;

use casehive_expr::{Json, Object};
use casehive_spec::{A2a, Method, Outcome};
use percent_encoding::utf8_percent_encode;
use reqwest::RequestBuilder;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::secrets::URL_UNSAFE;
use crate::web::{Web, parse_url};
use crate::{Call, Ended, failed, placed};

const POLL_FIRST: Duration = Duration::from_millis(25);
const POLL_MAX: Duration = Duration::from_secs(2);

/// Where and how a card says that its agent is called.
struct Interface<'a> {
    web: &'a Web,
    url: String,
    is_rpc: bool,
    tenant: Option<String>,
    headers: HeaderMap,
}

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
    let takes_json =
        card["defaultInputModes"].items().iter().filter_map(Json::as_str).any(|mode| mode.contains("json"));
    let part = match call.request() {
        request if takes_json && request.as_str().is_none() => json!({"data": request}),
        request => json!({"text": request.to_text()}),
    };
    let message = json!({"messageId": call.key, "role": "ROLE_USER", "parts": [part]});
    let send = json!({"message": message, "configuration": {"returnImmediately": true}});
    let sent = interface.answer(interface.request("SendMessage", Method::Post, "message:send", send)?, call).await?;
    if sent["task"].is_null() {
        return output(sent["message"]["parts"].items().iter(), call);
    }

    let (mut task, mut pause) = (sent["task"].clone(), POLL_FIRST);
    let (named, path) =
        (json!({"id": task["id"]}), format!("tasks/{}", utf8_percent_encode(&task["id"].to_text(), URL_UNSAFE)));
    let mut unfinished =
        CancelOnDrop(Some(interface.request("CancelTask", Method::Post, &format!("{path}:cancel"), named.clone())?));
    loop {
        let (state, parts) = (task["status"]["state"].to_text(), task["status"]["message"]["parts"].items());
        let said = |what: &str| {
            [what]
                .into_iter()
                .chain(parts.iter().filter_map(|part| part["text"].as_str()))
                .collect::<Vec<_>>()
                .join(": ")
        };
        let ended = match state.trim_start_matches("TASK_STATE_") {
            "SUBMITTED" | "WORKING" => {
                tokio::time::sleep(pause).await;
                pause = (pause * 3 / 2).min(POLL_MAX);
                task = interface.answer(interface.request("GetTask", Method::Get, &path, named.clone())?, call).await?;
                continue;
            }
            "INPUT_REQUIRED" => return Ok(failed(said("it stopped to ask for more input"))),
            "AUTH_REQUIRED" => return Ok(failed(said("it stopped to ask for authorisation"))),
            "COMPLETED" if task["artifacts"].items().is_empty() => output(parts.iter(), call),
            "COMPLETED" => {
                output(task["artifacts"].items().iter().flat_map(|artifact| artifact["parts"].items()), call)
            }
            "REJECTED" => Ok(Outcome::Declined(said("it rejected the task"))),
            other => Ok(failed(said(&format!("its task ended as {other}")))),
        };
        unfinished.0.take();
        return ended;
    }
}

async fn read_card<'a>(peer: &A2a, call: &Call<'_>, web: &'a Web) -> Result<(Interface<'a>, Json), Outcome> {
    let mut url = call.url(&peer.endpoint, &call.input)?;
    if !url.path().ends_with(".json") {
        url.set_path(&format!("{}/.well-known/agent-card.json", url.path().trim_end_matches('/')));
    }
    let mut headers = call.auth_headers(peer.auth.as_ref())?;
    headers.insert("a2a-version", HeaderValue::from_static("1.0"));
    let response = web.exchange(web.request(Method::Get, url, None)?.headers(headers.clone()), call).await?;
    if !response.status.is_success() {
        return Err(placed("cannot read its agent card", response.setback(call)));
    }
    let card = response.json(call);
    let usable = card["supportedInterfaces"].items().iter().find(|it| {
        matches!(it["protocolBinding"].as_str(), Some("JSONRPC" | "HTTP+JSON"))
            && !it["protocolVersion"].to_text().starts_with('0')
    });
    let usable = usable.ok_or_else(|| failed("its agent card offers neither JSONRPC nor HTTP+JSON in A2A 1.0"))?;
    let tenant = usable["tenant"].as_str().filter(|tenant| !tenant.is_empty()).map(str::to_owned);
    let is_rpc = usable["protocolBinding"].as_str() == Some("JSONRPC");
    Ok((Interface { web, url: usable["url"].to_text(), is_rpc, tenant, headers }, card.clone()))
}

impl Interface<'_> {
    /// `name` is the operation in JSON-RPC; `method` and `path` are the same in HTTP+JSON.
    fn request(
        &self,
        name: &str,
        method: Method,
        path: &str,
        mut params: serde_json::Value,
    ) -> Result<RequestBuilder, Outcome> {
        let mut base = self.url.trim_end_matches('/').to_owned();
        if let Some(tenant) = &self.tenant {
            params["tenant"] = tenant.as_str().into();
            base = format!("{base}/{}", utf8_percent_encode(tenant, URL_UNSAFE));
        }
        let request = match self.is_rpc {
            true => {
                let body = json!({"jsonrpc": "2.0", "id": 1, "method": name, "params": params});
                self.web.request(Method::Post, parse_url(&self.url)?, Some(&body.into()))
            }
            false => self.web.request(
                method,
                parse_url(&format!("{base}/{path}"))?,
                (method == Method::Post).then(|| params.into()).as_ref(),
            ),
        };
        Ok(request?.headers(self.headers.clone()))
    }

    async fn answer(&self, request: RequestBuilder, call: &Call<'_>) -> Result<Json, Outcome> {
        let response = self.web.exchange(request, call).await?;
        let body = response.json(call);
        match if self.is_rpc { &body["result"] } else { &body } {
            _ if !response.status.is_success() => Err(response.setback(call)),
            result @ Json::Object(_) => Ok(result.clone()),
            _ if let Some(message) = body["error"]["message"].as_str() => {
                Err(failed(format_args!("A2A error {}: {message}", body["error"]["code"])))
            }
            _ => Err(failed(format_args!("its answer is not A2A: {}", response.describe()))),
        }
    }
}

/// The data parts, laid over one another; with none, the text parts, read as JSON if they are.
fn output<'a>(parts: impl Iterator<Item = &'a Json> + Clone, call: &Call) -> Ended {
    let data = parts.clone().map(|part| &part["data"]).filter(|data| !data.is_null()).map(whole_numbers);
    if let Some(data) = data.reduce(|all, data| all.merged(&data)) {
        return Ok(Outcome::Output(data));
    }
    let text: String = parts.filter_map(|part| part["text"].as_str()).collect();
    call.json_or_text(text.as_bytes(), "text").map(Outcome::Output)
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

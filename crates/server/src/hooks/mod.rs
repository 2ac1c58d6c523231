//! Webhooks. A sender has no token, and shows who it is by a signature.

mod signature;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::Response;
use casehive_api::{Arrival, Grant, Problem, Result, Session, new_secret};
use casehive_core::case::trigger_event;
use casehive_core::{TenantId, digest};
use casehive_expr::{Json, Object, to_json};
use casehive_spec::{Name, Verification};
use percent_encoding::percent_decode_str;

use crate::Server;
use crate::load::PARSING_COST;
use crate::routes::{Failure, json_response};
use signature::{Signed, TOLERANCE};

pub(crate) const PATH: &str = "/hooks/{tenant}/{name}";

pub(crate) async fn serve(
    State(server): State<Arc<Server>>,
    request: Request,
) -> std::result::Result<Response, Failure> {
    let (parts, body) = request.into_parts();
    let (session, name, verification) = find(&server, parts.uri.path()).await?;
    let revision = session.tenant.current().revision.clone();
    let mut admitted = server.load.admit(&session, &revision.project.limits)?;
    let read = async {
        let body = admitted.read(body, &revision.project.limits).await?;
        let (size, reader, trigger) = (body.len(), session.clone(), name.clone());
        let read = move || arrival(&reader, trigger, &parts, &body);
        server.engine.sized(&session.tenant, PARSING_COST * size, read).await?
    };
    let arrival = match read.await {
        Ok(arrival) => arrival,
        Err(problem) => return Err(session.refuse_delivery(&name, problem).await.into()),
    };
    let data = &arrival.event["data"];
    let (status, answer) = match verification {
        // Slack tries an address before it sends events there, and takes only 200 for a success.
        Verification::Slack if data["type"].as_str() == Some("url_verification") => {
            (200, to_json(&Object::default().with("challenge", data["challenge"].clone())))
        }
        Verification::Slack => (200, to_json(&session.receive(arrival).await?)),
        _ => (202, to_json(&session.receive(arrival).await?)),
    };
    Ok(json_response(status, answer))
}

fn no_such_webhook() -> Problem {
    Problem::not_found("there is no such webhook")
}

async fn find(server: &Server, path: &str) -> Result<(Session, Name, Verification)> {
    let mut segments = path.rsplit('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned());
    let (name, tenant) = segments.next().zip(segments.next()).ok_or_else(no_such_webhook)?;
    let tenant = TenantId::try_from(tenant).map_err(|_| no_such_webhook())?;
    server.engine.catch_up().await?;
    if !server.engine.has_project(&tenant).await? {
        return Err(no_such_webhook());
    }
    let session = Session::open(&server.engine, Grant::Operator, Some(tenant)).await?;
    let current = session.tenant.current();
    let webhook =
        current.revision.project.trigger(&name).and_then(|it| it.webhook.as_ref()).ok_or_else(no_such_webhook)?;
    Ok((session, name.as_str().into(), webhook.verify))
}

/// Nothing of the body is read before its signature is found good.
fn arrival(session: &Session, trigger: Name, request: &Parts, body: &[u8]) -> Result<Arrival> {
    let (current, now) = (session.tenant.current(), session.engine.now());
    let revision = &current.revision;
    let webhook = revision.project.trigger(&trigger).and_then(|it| it.webhook.as_ref()).ok_or_else(no_such_webhook)?;
    let secret = current.secrets.fixed_setting(&webhook.secret, revision.project_scope());
    let secret = secret.map_err(|cause| Problem::new(503, cause))?;
    let signed = Signed { request, body, secret: &secret, now };
    signed.verify(webhook.verify).map_err(|cause| Problem::new(401, cause))?;

    let data = Json::from(crate::request::json(body, &revision.project.limits)?);
    let (given, content) = (signed.id(webhook.verify, &data), digest(&[&String::from_utf8_lossy(body)]));
    let (id, known_by, lifetime) = match (webhook.verify, given) {
        // GitHub signs neither its id nor a time, so whoever replays a delivery could change the id.
        (Verification::Github, given) => (given.unwrap_or(content.clone()), content, None),
        (_, Some(id)) => (id.clone(), id, None),
        // A body that holds nothing unique may rightly come again, on another day.
        (_, None) => (new_secret()?, content, Some(2 * TOLERANCE)),
    };
    let mut event = trigger_event(&trigger, &id, &now.to_string(), data);
    event.extend(signed.header(&["x-github-event", "x-gitlab-event"]).map(|subject| ("subject", subject)));
    Ok(Arrival {
        event: event.into(),
        receipt: digest(&["webhook", &trigger, &known_by]),
        trigger: Some(trigger),
        lifetime,
    })
}

//! The command centre. Each page is a function from a session's operations to HTML.
//!
//! The scripts in `assets` keep a page live, by fetching it again when `/live` says that something has happened, and send
//! each form to the API. Text from users reaches a page only through maud, which escapes it.

mod agents;
mod audit;
mod bulk;
mod case;
mod cases;
mod channel;
mod door;
mod evolution;
mod frame;
mod improvement;
mod inbox;
mod intake;
mod kit;
mod overview;
mod readiness;
mod results;
mod society;
mod start;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use casehive_api::{GetSession, ListOwnInbox, Need, Problem, ReadFeed, Result, Session};
use casehive_core::TenantId;
use casehive_spec::Interval;
use futures_util::future::BoxFuture;
use maud::Markup;

use crate::auth::header;
use crate::request::parameter;
use crate::routes::Failure;
use crate::{Server, TENANT_HEADER};
use kit::Visit;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// However much happens, a page is told no more often than this.
const LIVE_INTERVAL: Duration = Duration::from_millis(400);

/// A title, and what is under it.
struct Page(String, Markup);

type Render = for<'a> fn(&'a Visit) -> BoxFuture<'a, Result<Page>>;

const PAGES: &[(&str, Render)] = &[
    ("/", |visit| Box::pin(overview::page(visit))),
    ("/inbox", |visit| Box::pin(inbox::all(visit))),
    ("/inbox/{id}", |visit| Box::pin(inbox::one(visit))),
    ("/start", |visit| Box::pin(start::page(visit))),
    ("/cases", |visit| Box::pin(cases::page(visit))),
    ("/cases/{id}", |visit| Box::pin(case::page(visit))),
    ("/cases/{id}/events", |visit| Box::pin(case::events::page(visit))),
    ("/cases/{id}/context", |visit| Box::pin(case::events::context(visit))),
    ("/cases/{id}/attempts/{number}", |visit| Box::pin(case::attempt::page(visit))),
    ("/bulk/{id}", |visit| Box::pin(bulk::page(visit))),
    ("/agents", |visit| Box::pin(agents::all(visit))),
    ("/agents/{id}", |visit| Box::pin(agents::one(visit))),
    ("/society", |visit| Box::pin(society::page(visit))),
    ("/channels/{id}", |visit| Box::pin(channel::page(visit))),
    ("/intake", |visit| Box::pin(intake::page(visit))),
    ("/results", |visit| Box::pin(results::page(visit))),
    ("/evolution", |visit| Box::pin(evolution::page(visit))),
    ("/evolution/{id}", |visit| Box::pin(improvement::page(visit))),
    ("/readiness", |visit| Box::pin(readiness::page(visit))),
    ("/audit", |visit| Box::pin(audit::page(visit))),
];

macro_rules! assets {
    ($($kind:literal: $($name:literal),*;)*) => {
        &[$($((concat!("/assets/", $name), $kind, include_str!(concat!("assets/", $name))),)*)*]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/css; charset=utf-8": "page.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8": "page.js", "actions.js", "drafts.js", "fields.js", "keys.js", "live.js", "morph.js", "shell.js";
};

pub(crate) fn router() -> Router<Arc<Server>> {
    let mut router = Router::new()
        .route("/live", get(live))
        .route("/sign-in", post(door::sign_in))
        .route("/sign-out", post(door::sign_out));
    for &(path, render) in PAGES {
        router = router.route(path, get(move |State(server), uri, headers| serve(server, render, uri, headers)));
    }
    for &(path, kind, text) in ASSETS {
        router = router.route(path, get(async move || ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache")], text)));
    }
    router
}

async fn serve(server: Arc<Server>, render: Render, uri: Uri, headers: HeaderMap) -> Response {
    if let Some(token) = parameter(&uri, "token").filter(|_| uri.path() == "/") {
        return door::enter(&server, &token, &door::next_after(&uri), &headers).await;
    }
    let opened = async {
        let session = session(&server, &uri, &headers).await?;
        let waiting = session.call(ListOwnInbox { limit: Some(0) }).await?;
        Ok::<_, Problem>((Visit::new(session, &uri), waiting))
    };
    let (visit, waiting) = match opened.await {
        Ok(opened) => opened,
        Err(problem) => return door::closed(&problem, &uri),
    };
    let drawn = async {
        must_have_project(&visit).await?;
        render(&visit).await
    };
    let (status, page) =
        drawn.await.map_or_else(|problem| (problem.status, frame::trouble(&problem)), |page| (200, page));
    respond(status, frame::around(&visit, &waiting, page))
}

/// The tenant is in the address, so that each tab keeps its own.
async fn session(server: &Server, uri: &Uri, headers: &HeaderMap) -> Result<Session> {
    let named = parameter(uri, "tenant").filter(|name| !name.trim().is_empty());
    server.session_in(named.as_deref().map(str::trim).or(header(headers, TENANT_HEADER)), headers).await
}

async fn must_have_project(visit: &Visit) -> Result<()> {
    match visit.call(GetSession {}).await? {
        it if it.revision == 0 && it.role.is_none() && it.tenant != TenantId::default() => Err(Problem::not_found(
            format_args!("there is no tenant `{}`; applying a project to one makes it", it.tenant),
        )),
        _ => Ok(()),
    }
}

fn respond(status: u16, page: Markup) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    (StatusCode::from_u16(status).unwrap_or_default(), headers, page.0).into_response()
}

/// A message when the tenant's feed has moved, and after a while even if it has not, since time alone changes a page.
async fn live(
    State(server): State<Arc<Server>>,
    uri: Uri,
    headers: HeaderMap,
) -> std::result::Result<Response, Failure> {
    session(&server, &uri, &headers).await?.permit(Need::Read)?;
    let messages = futures_util::stream::unfold((server, uri, headers, None), async |(server, uri, headers, after)| {
        let session = session(&server, &uri, &headers).await.ok().filter(|_| !server.engine.is_stopping())?;
        if after.is_some() {
            session.call(ReadFeed { after, limit: Some(1), wait: Some(Interval::seconds(10)) }).await.ok()?;
            tokio::time::sleep(LIVE_INTERVAL).await;
        }
        let end = session.call(ReadFeed::default()).await.ok()?.next;
        Some((Ok::<_, Infallible>("data: changed\n\n"), (server, uri, headers, end)))
    });
    Ok((crate::stream::HEADERS, Body::from_stream(messages)).into_response())
}

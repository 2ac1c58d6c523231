//! Signing in and out.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::{LOCATION, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use casehive_api::{Problem, Result};
use maud::{Markup, html};

use super::frame::{brand, document};
use super::kit::{address, prose};
use super::respond;
use crate::Server;
use crate::auth::must_be_own;
use crate::request::parameter;

pub(super) async fn sign_in(State(server): State<Arc<Server>>, headers: HeaderMap, body: Bytes) -> Response {
    let field = |name| form_urlencoded::parse(&body).find(|pair| pair.0 == name).map(|pair| pair.1).unwrap_or_default();
    match must_be_own(&headers) {
        Ok(()) => enter(&server, &field("token"), &field("next"), &headers).await,
        Err(problem) => lead_on(Err(problem), "/"),
    }
}

pub(super) async fn sign_out(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let ended = async {
        must_be_own(&headers)?;
        server.sign_out(&headers).await
    };
    lead_on(ended.await, "/")
}

pub(super) async fn enter(server: &Server, token: &str, next: &str, headers: &HeaderMap) -> Response {
    lead_on(server.sign_in(token.trim(), headers).await, next)
}

/// Where a sign-in link leads.
pub(super) fn next_after(uri: &Uri) -> String {
    parameter(uri, "next").unwrap_or_else(|| address("/", parameter(uri, "tenant").map(|name| ("tenant", name))))
}

/// In place of a page that cannot be opened.
pub(super) fn closed(problem: &Problem, uri: &Uri) -> Response {
    let next = uri.path_and_query().map_or("/", |it| it.as_str());
    let is_stranger = problem.detail.contains("`Authorization");
    respond(problem.status, form(Some(problem).filter(|_| !is_stranger), next, is_stranger))
}

fn lead_on(cookie: Result<String>, next: &str) -> Response {
    // A browser reads `//host` and `/\host` as another site.
    let is_own =
        next.starts_with('/') && !next[1..].starts_with(['/', '\\']) && next.bytes().all(|it| it.is_ascii_graphic());
    let next = if is_own { next } else { "/" };
    match cookie {
        Ok(cookie) => {
            let headers = [(SET_COOKIE, &*cookie), (LOCATION, next), (REFERRER_POLICY, "no-referrer")];
            (StatusCode::SEE_OTHER, headers).into_response()
        }
        Err(problem) => respond(problem.status, form(Some(&problem), next, false)),
    }
}

/// A link from another site comes without the cookie. So if the reader `may_be_known`, the script looks whether that is so.
fn form(problem: Option<&Problem>, next: &str, may_be_known: bool) -> Markup {
    let body = html! {
        main.door {
            (brand())
            form.card action="/sign-in" method="post" data-resume[may_be_known] {
                input type="hidden" name="next" value=(next);
                h1 { "Sign in" }
                p.soft { (prose("Paste the token that you were given, or open the link that `casehive serve` prints. The operator's token is in `.casehive/operator.token`.")) }
                @if let Some(problem) = problem { p.bad role="alert" { (prose(&problem.detail)) } }
                label { "Token" input type="password" name="token" required autofocus autocomplete="off"; }
                button.primary { "Sign in" }
            }
        }
    };
    document("Sign in", body)
}

//! From a request's token to a session.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, LOCATION, ORIGIN, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use casehive_api::{Grant, Problem, Result, Session, hash_token};
use casehive_core::TenantId;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::routes::Failure;
use crate::{PREFIX, Server, TENANT_HEADER};

const COOKIE_NAME: &str = "casehive";

pub(crate) fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

impl Server {
    pub(crate) async fn session(&self, headers: &HeaderMap) -> Result<Session> {
        let grant = self.grant(&token(headers)?).await?;
        let tenant = header(headers, TENANT_HEADER).map(|name| TenantId::try_from(name.to_owned())).transpose();
        Session::open(&self.engine, grant, tenant.map_err(|error| Problem::new(400, error))?).await
    }

    async fn grant(&self, token: &str) -> Result<Grant> {
        // Hashes are compared, so the time that takes says nothing of any token.
        let hash = hash_token(token);
        if self.operator_hashes.contains(&hash) {
            return Ok(Grant::Operator);
        }
        let known = self.engine.access().await?.tokens.get(&hash).cloned();
        known.map(Grant::Token).ok_or_else(|| Problem::new(401, "the token is unknown, or has been revoked"))
    }
}

fn token(headers: &HeaderMap) -> Result<String> {
    let missing = || Problem::new(401, "send a token as `Authorization: Bearer …`");
    if let Some(authorization) = header(headers, AUTHORIZATION) {
        let bearer = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        return bearer.map(|(_, token)| token.trim().to_owned()).ok_or_else(missing);
    }
    let mut cookies = header(headers, COOKIE).into_iter().flat_map(|all| all.split(';'));
    let cookie =
        cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('=')).ok_or_else(missing)?;
    // A browser counts another port of this host as the same site, and would send the cookie from there.
    let foreign = header(headers, ORIGIN)
        .is_some_and(|origin| origin.split_once("://").map(|it| it.1) != header(headers, HOST))
        || header(headers, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
    if foreign {
        return Err(Problem::new(403, "a request from another origin must carry its token in `Authorization`"));
    }
    Ok(percent_decode_str(cookie).decode_utf8_lossy().into_owned())
}

/// `/?token=…` moves the token into a cookie, so that a browser can read the API, and takes it out of the address.
pub(crate) async fn sign_in(State(server): State<Arc<Server>>, uri: Uri) -> std::result::Result<Response, Failure> {
    let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let onward =
        (StatusCode::SEE_OTHER, [(LOCATION, format!("{PREFIX}/cases")), (REFERRER_POLICY, "no-referrer".into())]);
    let Some((_, token)) = query.find(|(name, _)| name == "token") else { return Ok(onward.into_response()) };
    server.grant(&token).await?;
    let cookie =
        format!("{COOKIE_NAME}={}; Path=/; HttpOnly; SameSite=Strict", utf8_percent_encode(&token, NON_ALPHANUMERIC));
    Ok(([(SET_COOKIE, cookie)], onward).into_response())
}

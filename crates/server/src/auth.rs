//! From a request's token to a session.

use std::time::Duration;

use axum::http::header::{AUTHORIZATION, COOKIE, HOST, LOCATION, ORIGIN, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use casehive_api::{Grant, Problem, Result, Session, hash_token, new_secret};
use casehive_core::{TenantId, Time};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Server, TENANT_HEADER};

const TOKEN_COOKIE: &str = "casehive";
const TENANT_COOKIE: &str = "casehive-tenant";
const INVITATION_LIFE: Duration = Duration::from_secs(600);

/// A code that signs in once, so that it is harmless in a log.
pub(crate) struct Invitation {
    code_hash: String,
    token: String,
    expires_at: Time,
}

pub(crate) fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

impl Server {
    pub(crate) async fn session(&self, headers: &HeaderMap) -> Result<Session> {
        let grant = self.grant(&token(headers)?).await?;
        let chosen = cookie(headers, TENANT_COOKIE)
            .filter(|_| matches!(grant, Grant::Operator) && !headers.contains_key(AUTHORIZATION));
        let tenant = header(headers, TENANT_HEADER).map(str::to_owned).or(chosen).map(TenantId::try_from).transpose();
        Session::open(&self.engine, grant, tenant.map_err(|error| Problem::new(400, error))?).await
    }

    async fn grant(&self, token: &str) -> Result<Grant> {
        self.engine.catch_up().await?;
        // Hashes are compared, so the time that takes says nothing of any token.
        let hash = hash_token(token);
        if self.operator_hashes.contains(&hash) {
            return Ok(Grant::Operator);
        }
        let known = self.engine.access().await?.tokens.get(&hash).cloned();
        known.map(Grant::Token).ok_or_else(|| {
            Problem::new(401, "the token is unknown, or has been revoked; a sign-in link works once, for ten minutes")
        })
    }
}

fn token(headers: &HeaderMap) -> Result<String> {
    let missing = || Problem::new(401, "send a token as `Authorization: Bearer …`");
    if let Some(authorization) = header(headers, AUTHORIZATION) {
        let bearer = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        return bearer.map(|(_, token)| token.trim().to_owned()).ok_or_else(missing);
    }
    let token = cookie(headers, TOKEN_COOKIE).ok_or_else(missing)?;
    // A browser counts another port of this host as the same site, and would send the cookie from there.
    let foreign = header(headers, ORIGIN)
        .is_some_and(|origin| origin.split_once("://").map(|it| it.1) != header(headers, HOST))
        || header(headers, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
    if foreign {
        return Err(Problem::new(403, "a request from another origin must carry its token in `Authorization`"));
    }
    Ok(token)
}

/// A browser reads `//host` and `/\host` as another site.
pub(crate) fn is_own_path(path: &str) -> bool {
    path.starts_with('/') && !path[1..].starts_with(['/', '\\']) && path.bytes().all(|byte| byte.is_ascii_graphic())
}

fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let mut cookies = header(headers, COOKIE)?.split(';');
    let value = cookies.find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))?;
    (!value.is_empty()).then(|| percent_decode_str(value).decode_utf8_lossy().into_owned())
}

impl Server {
    /// Gives a code that stands for this token in one sign-in.
    pub fn invite(&self, token: &str) -> Result<String> {
        let (code, expires_at) = (new_secret()?, self.engine.now() + INVITATION_LIFE);
        *self.invitation.lock() = Some(Invitation { code_hash: hash_token(&code), token: token.into(), expires_at });
        Ok(code)
    }

    fn redeem(&self, code: &str) -> Option<String> {
        let invitation = self.invitation.lock().take_if(|it| it.code_hash == hash_token(code))?;
        (self.engine.now() < invitation.expires_at).then_some(invitation.token)
    }

    /// Moves a token, a tenant or both into cookies, and so out of the address, and goes on to the page `next`. An
    /// empty token signs out.
    pub(crate) async fn sign_in(&self, token: Option<&str>, tenant: Option<&str>, next: &str) -> Result<Response> {
        let redeemed = token.and_then(|code| self.redeem(code));
        let token = redeemed.as_deref().or(token);
        if let Some(token) = token.filter(|token| !token.is_empty()) {
            self.grant(token).await?;
        }
        tenant.map(|name| TenantId::try_from(name.to_owned())).transpose().map_err(|error| Problem::new(400, error))?;
        let set = |(name, value): (&str, &str)| {
            (
                SET_COOKIE,
                format!("{name}={}; Path=/; HttpOnly; SameSite=Strict", utf8_percent_encode(value, NON_ALPHANUMERIC)),
            )
        };
        // A link may have chosen the tenant just before its reader was asked to sign in.
        let tenant = tenant.or(Some("").filter(|_| next == "/"));
        let cookies =
            token.map(|token| (TOKEN_COOKIE, token)).into_iter().chain(tenant.map(|name| (TENANT_COOKIE, name)));
        Ok((
            StatusCode::SEE_OTHER,
            AppendHeaders(cookies.map(set)),
            [(LOCATION, if is_own_path(next) { next } else { "/" }), (REFERRER_POLICY, "no-referrer")],
        )
            .into_response())
    }
}

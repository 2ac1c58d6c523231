//! From a request's token or cookie to a session.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use casehive_api::{Grant, Problem, Result, Session, hash_token, new_secret};
use casehive_core::access::{Change, SignIn};
use casehive_core::{TenantId, Time};

use crate::{Server, TENANT_HEADER};

const INVITATION_LIFE: Duration = Duration::from_secs(600);
const SIGN_IN_LIFE: Duration = Duration::from_secs(14 * 86_400);

/// A code that signs in once, so that it is harmless in a log.
pub(crate) struct Invitation {
    code_hash: String,
    token_hash: String,
    expires_at: Time,
}

pub(crate) fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

impl Server {
    pub(crate) async fn session(&self, headers: &HeaderMap) -> Result<Session> {
        self.session_in(header(headers, TENANT_HEADER), headers).await
    }

    pub(crate) async fn session_in(&self, tenant: Option<&str>, headers: &HeaderMap) -> Result<Session> {
        let grant = self.caller(headers).await?;
        let tenant = tenant.map(|name| TenantId::try_from(name.to_owned())).transpose();
        Session::open(&self.engine, grant, tenant.map_err(|error| Problem::new(400, error))?).await
    }

    async fn caller(&self, headers: &HeaderMap) -> Result<Grant> {
        let missing = || Problem::new(401, "send a token as `Authorization: Bearer …`");
        if let Some(authorization) = header(headers, AUTHORIZATION) {
            let bearer = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let hash = hash_token(bearer.ok_or_else(missing)?.1.trim());
            self.engine.catch_up().await?;
            return self.grant(&hash).await;
        }
        let hash = hash_token(cookie(headers).ok_or_else(missing)?);
        must_be_own(headers)?;
        self.engine.catch_up().await?;
        let access = self.engine.access().await?;
        let sign_in = access.sign_ins.get(&hash).filter(|it| it.expires_at > self.engine.now());
        self.grant(&sign_in.ok_or_else(|| Problem::new(401, "this session has ended; sign in again"))?.token_hash).await
    }

    /// Hashes are compared, so the time that takes says nothing of any token.
    async fn grant(&self, hash: &str) -> Result<Grant> {
        if self.operator_hashes.iter().any(|it| it == hash) {
            return Ok(Grant::Operator);
        }
        let known = self.engine.access().await?.tokens.get(hash).cloned();
        known.map(Grant::Token).ok_or_else(|| {
            Problem::new(401, "the token is unknown, or has been revoked; a sign-in link works once, for ten minutes")
        })
    }

    /// Gives a code that stands for this token in one sign-in.
    pub fn invite(&self, token: &str) -> Result<String> {
        let (code, expires_at) = (new_secret()?, self.engine.now() + INVITATION_LIFE);
        let invitation = Invitation { code_hash: hash_token(&code), token_hash: hash_token(token), expires_at };
        *self.invitation.lock() = Some(invitation);
        Ok(code)
    }

    /// Gives the cookie of a new session, for a token or an invitation's code.
    pub(crate) async fn sign_in(&self, secret: &str, headers: &HeaderMap) -> Result<String> {
        let (hash, now) = (hash_token(secret), self.engine.now());
        let invitation = self.invitation.lock().take_if(|it| it.code_hash == hash && now < it.expires_at);
        let token_hash = invitation.map_or(hash, |it| it.token_hash);
        self.engine.catch_up().await?;
        self.grant(&token_hash).await?;
        self.sign_out(headers).await?;
        let (value, session) = (new_secret()?, SignIn { token_hash, expires_at: now + SIGN_IN_LIFE });
        self.engine.change_access(Change::SignedIn { hash: hash_token(&value), session }).await?;
        Ok(set_cookie(&value, SIGN_IN_LIFE, headers))
    }

    /// Ends the request's session, if it has one, and gives the cookie that says so.
    pub(crate) async fn sign_out(&self, headers: &HeaderMap) -> Result<String> {
        if let Some(value) = cookie(headers) {
            self.engine.change_access(Change::SignedOut { hash: hash_token(value) }).await?;
        }
        Ok(set_cookie("", Duration::ZERO, headers))
    }
}

/// A browser counts another port of this host as the same site, and would send the cookie from there.
pub(crate) fn must_be_own(headers: &HeaderMap) -> Result<()> {
    // A browser's own word holds behind any proxy, but is given only over TLS and on loopback.
    let is_foreign = match (header(headers, "sec-fetch-site"), header(headers, ORIGIN)) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").map(|it| it.1) != header(headers, HOST),
        (None, None) => false,
    };
    match is_foreign {
        true => Err(Problem::new(403, "a request from another origin must carry its token in `Authorization`")),
        false => Ok(()),
    }
}

/// A host's cookies are shared by all of its ports, so each port has a name of its own.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = header(headers, HOST).and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    port.map_or("casehive".into(), |port| format!("casehive-{port}"))
}

fn cookie(headers: &HeaderMap) -> Option<&str> {
    let (name, mut cookies) = (cookie_name(headers), header(headers, COOKIE)?.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('=')).filter(|value| !value.is_empty())
}

fn set_cookie(value: &str, life: Duration, headers: &HeaderMap) -> String {
    let secure = if header(headers, "x-forwarded-proto") == Some("https") { "; Secure" } else { "" };
    format!("{}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{secure}", cookie_name(headers), life.as_secs())
}

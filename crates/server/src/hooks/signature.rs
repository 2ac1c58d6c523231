//! Each sender's way of signing a delivery, and of naming it.

use std::time::Duration;

use axum::http::request::Parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use casehive_api::hash_token;
use casehive_core::Time;
use casehive_expr::Json;
use casehive_spec::Verification;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::auth::header;
use crate::request::parameter;

/// How far a signature's time may be from the server's.
pub(super) const TOLERANCE: Duration = Duration::from_secs(300);
const ID_BYTES_MAX: usize = 255;

pub(super) struct Signed<'a> {
    pub request: &'a Parts,
    pub body: &'a [u8],
    pub secret: &'a str,
    pub now: Time,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unverified {
    #[error("it has no `{0}` header")]
    Missing(&'static str),
    #[error("its signature does not match; check the secret, and that nothing on the way changes the body")]
    Wrong,
    #[error("its signature is stale: its time is more than five minutes from the server's")]
    Stale,
    #[error("it has no token, or a wrong one; send it as `Authorization: Bearer …`")]
    BadToken,
    #[error("the trigger's secret is empty, or is not `whsec_` and base64 as `verify: standard` needs")]
    BadSecret,
}

impl Signed<'_> {
    pub fn verify(&self, verification: Verification) -> Result<(), Unverified> {
        let (key, unhex) = (self.secret.as_bytes(), |text: &str| hex::decode(text).ok());
        match verification {
            _ if key.is_empty() => Err(Unverified::BadSecret),
            Verification::Github => {
                let signature = self.required(&["x-hub-signature-256"])?.strip_prefix("sha256=");
                self.check(key, "", signature.and_then(unhex))
            }
            Verification::Stripe => {
                let entries = self.required(&["stripe-signature"])?.split(',').map(str::trim);
                let time = entries.clone().find_map(|entry| entry.strip_prefix("t=")).unwrap_or_default();
                self.check(key, &format!("{time}."), entries.filter_map(|entry| unhex(entry.strip_prefix("v1=")?)))?;
                self.check_time(time)
            }
            Verification::Slack => {
                let signature = self.required(&["x-slack-signature"])?.strip_prefix("v0=");
                let time = self.required(&["x-slack-request-timestamp"])?;
                self.check(key, &format!("v0:{time}:"), signature.and_then(unhex))?;
                self.check_time(time)
            }
            Verification::Standard => {
                let entries = self.required(&["webhook-signature", "svix-signature"])?.split(' ');
                let id = self.required(&["webhook-id", "svix-id"])?;
                let time = self.required(&["webhook-timestamp", "svix-timestamp"])?;
                let key = BASE64_STANDARD
                    .decode(self.secret.trim_start_matches("whsec_"))
                    .map_err(|_| Unverified::BadSecret)?;
                let signatures = entries.filter_map(|entry| BASE64_STANDARD.decode(entry.strip_prefix("v1,")?).ok());
                self.check(&key, &format!("{id}.{time}."), signatures)?;
                self.check_time(time)
            }
            // Hashes are compared, so the time that takes says nothing of the secret.
            Verification::Token if self.token().is_some_and(|it| hash_token(&it) == hash_token(self.secret)) => Ok(()),
            Verification::Token => Err(Unverified::BadToken),
        }
    }

    /// What the sender calls the delivery, each time that it sends it.
    pub fn id(&self, verification: Verification, data: &Json) -> Option<String> {
        let id = match verification {
            Verification::Github => self.header(&["x-github-delivery"]),
            Verification::Stripe => data["id"].as_str(),
            Verification::Slack => data["event_id"].as_str(),
            Verification::Standard => self.header(&["webhook-id", "svix-id"]),
            Verification::Token => self.header(&["idempotency-key", "webhook-id", "x-gitlab-event-uuid"]),
        };
        id.filter(|id| (1..=ID_BYTES_MAX).contains(&id.len())).map(|id| id.trim_matches('"').to_owned())
    }

    /// The first of these that it has.
    pub fn header(&self, names: &[&'static str]) -> Option<&str> {
        names.iter().find_map(|name| header(&self.request.headers, *name))
    }

    fn required(&self, names: &[&'static str]) -> Result<&str, Unverified> {
        self.header(names).ok_or(Unverified::Missing(names[0]))
    }

    fn token(&self) -> Option<String> {
        let authorization = self.header(&["authorization"]).and_then(|it| it.split_once(' '));
        let bearer =
            authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let sent = bearer.or(self.header(&["x-webhook-token", "x-gitlab-token"]));
        sent.map(str::to_owned).or_else(|| parameter(&self.request.uri, "token"))
    }

    /// One good signature is enough: a sender whose secret is being changed gives two.
    fn check(&self, key: &[u8], prefix: &str, signatures: impl IntoIterator<Item = Vec<u8>>) -> Result<(), Unverified> {
        let mac = Hmac::<Sha256>::new_from_slice(key).ok().filter(|_| !key.is_empty()).ok_or(Unverified::BadSecret)?;
        let mac = mac.chain_update(prefix).chain_update(self.body);
        let is_good = signatures.into_iter().any(|signature| mac.clone().verify_slice(&signature).is_ok());
        if is_good { Ok(()) } else { Err(Unverified::Wrong) }
    }

    fn check_time(&self, seconds: &str) -> Result<(), Unverified> {
        let apart = seconds.parse::<i64>().ok().map(|seconds| seconds.abs_diff(self.now.millis() / 1000));
        if apart.is_some_and(|apart| apart <= TOLERANCE.as_secs()) { Ok(()) } else { Err(Unverified::Stale) }
    }
}

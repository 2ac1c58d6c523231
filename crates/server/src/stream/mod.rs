//! Server-sent events: a tenant's `feed`, and one `case`.

pub(crate) mod case;
pub(crate) mod feed;

use axum::http::{HeaderMap, Uri};
use casehive_api::{Problem, Result, Session};
use casehive_spec::Interval;
use casehive_store::{Share, Shares};

use crate::auth::header;
use crate::outgoing::Outgoing;
use crate::request::parameter;

/// The last keeps nginx from holding events back.
pub(crate) const HEADERS: [(&str, &str); 3] =
    [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];

/// How long the stream may be silent, so that proxies keep it open.
const HEARTBEAT: Interval = Interval::seconds(15);
/// Of one tenant by itself.
const READERS_MAX: usize = 10_000;

/// Readers have pools of their own, so that those which stall delay no other request.
pub(crate) struct Streams {
    readers: Shares,
    pages: Outgoing,
}

impl Default for Streams {
    fn default() -> Self {
        Self { readers: Shares::new(2 * READERS_MAX), pages: Outgoing::default() }
    }
}

impl Streams {
    fn seat(&self, session: &Session) -> Result<Share> {
        self.readers.try_take(&session.tenant.id, 1).ok_or_else(|| {
            Problem::new(
                429,
                format_args!("this tenant's share of the stream's readers, at most {READERS_MAX}, is in use"),
            )
        })
    }
}

fn resumes_after(uri: &Uri, headers: &HeaderMap) -> Option<String> {
    let last = header(headers, "last-event-id").filter(|id| !id.is_empty()).map(str::to_owned);
    last.or_else(|| parameter(uri, "after"))
}

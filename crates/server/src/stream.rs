//! The feed as server-sent events.

use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use casehive_api::{FeedEvent, Page, ReadFeed, Result};
use casehive_spec::Interval;
use futures_util::{StreamExt, stream};

use crate::Server;
use crate::auth::header;
use crate::routes::Failure;

/// How long the stream may be silent, so that proxies keep it open.
const HEARTBEAT: Interval = Interval::seconds(15);

/// Events are read from the store as the client takes them, so a slow client holds no memory and misses nothing.
pub(crate) async fn serve(
    State(server): State<Arc<Server>>,
    uri: Uri,
    headers: HeaderMap,
) -> std::result::Result<Response, Failure> {
    let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let asked = query.find(|(name, _)| name == "after").map(|(_, after)| after.into_owned());
    let after = header(&headers, "last-event-id").filter(|id| !id.is_empty()).map(str::to_owned).or(asked);
    let first = server.read_feed(&headers, after, None).await?;
    let rest = stream::unfold((server, headers, first.next.clone()), async |(server, headers, after)| {
        let page =
            server.read_feed(&headers, after, Some(HEARTBEAT)).await.ok().filter(|_| !server.engine.is_stopping())?;
        Some((encode(&page), (server, headers, page.next)))
    });
    let body = Body::from_stream(stream::iter([encode(&first)]).chain(rest).map(Ok::<_, Infallible>));
    Ok(([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], body).into_response())
}

impl Server {
    async fn read_feed(
        &self,
        headers: &HeaderMap,
        after: Option<String>,
        wait: Option<Interval>,
    ) -> Result<Page<FeedEvent>> {
        let page = self.session(headers).await?.call(ReadFeed { after, limit: Some(500), wait }).await?;
        // The token may have been revoked during the wait.
        self.session(headers).await.map(|_| page)
    }
}

/// Events have no name, since a named one would bypass a browser's `onmessage`.
fn encode(page: &Page<FeedEvent>) -> String {
    // An id with no data is no message, but tells a client that has had none where to resume.
    let mut text =
        page.next.as_ref().filter(|_| page.items.is_empty()).map(|id| format!("id: {id}\n\n")).unwrap_or_default();
    for event in &page.items {
        writeln!(text, "id: {}\ndata: {}\n", event.id, serde_json::to_string(event).unwrap_or_default()).ok();
    }
    text
}

//! A tenant's feed.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use casehive_api::{FeedEvent, Page, Result, Session};
use casehive_expr::write_json;
use casehive_spec::Interval;
use casehive_store::{PageSize, Share};
use futures_util::{StreamExt, stream};

use super::{HEADERS, HEARTBEAT, resumes_after};
use crate::Server;
use crate::routes::Failure;

const PAGE: PageSize = PageSize { entries: 500, bytes: 128 << 10 };

struct Follower {
    server: Arc<Server>,
    headers: HeaderMap,
    after: Option<String>,
    _seat: Share,
}

/// Events are read from the store as the client takes them, so a slow client misses nothing.
pub(crate) async fn serve(
    State(server): State<Arc<Server>>,
    uri: Uri,
    headers: HeaderMap,
) -> std::result::Result<Response, Failure> {
    let _seat = server.streams.seat(&server.session(&headers).await?)?;
    let mut follower = Follower { server, after: resumes_after(&uri, &headers), headers, _seat };
    let first = follower.next_page(None).await?;
    let rest = stream::unfold(follower, async |mut follower| {
        let page = follower.next_page(Some(HEARTBEAT)).await.ok()?;
        (!follower.server.engine.is_stopping()).then_some((page, follower))
    });
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    Ok((HEADERS, body).into_response())
}

impl Follower {
    async fn next_page(&mut self, wait: Option<Interval>) -> Result<Bytes> {
        let session = self.server.session(&self.headers).await?;
        let after = self.after.clone();
        let text = read(&session, after.clone(), wait, &mut self.after).await?;
        let again = || read(&session, after, None, &mut self.after);
        let page = self.server.streams.pages.hold_or_repeat(&session.tenant.id, text, again).await?;
        // The token may have been revoked during the wait.
        self.server.session(&self.headers).await.map(|_| page)
    }
}

async fn read(
    session: &Session,
    after: Option<String>,
    wait: Option<Interval>,
    next: &mut Option<String>,
) -> Result<Vec<u8>> {
    let page = session.read_feed(after, PAGE, wait).await?;
    next.clone_from(&page.next);
    Ok(session.engine.compute(&session.tenant, move || encode(&page)).await?)
}

/// Events have no name, since a named one would bypass a browser's `onmessage`.
fn encode(page: &Page<FeedEvent>) -> Vec<u8> {
    let mut text = Vec::new();
    // An id with no data is no message, but tells a client that has had none where to resume.
    if let Some(id) = page.next.as_ref().filter(|_| page.items.is_empty()) {
        write!(text, "id: {id}\n\n").ok();
    }
    for event in &page.items {
        write!(text, "id: {}\ndata: ", event.id).ok();
        write_json(&mut text, event);
        text.extend(b"\n\n");
    }
    text
}

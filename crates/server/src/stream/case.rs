//! One case's events and text.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use casehive_api::{CaseStream, Problem, Result, Session, StreamItem};
use casehive_expr::write_json;
use casehive_store::Share;
use futures_util::{StreamExt, stream};

use super::{HEADERS, HEARTBEAT, resumes_after};
use crate::Server;
use crate::routes::Failure;

pub(crate) const PATH: &str = "/cases/{id}/stream";

struct Follower {
    server: Arc<Server>,
    headers: HeaderMap,
    session: Session,
    stream: CaseStream,
    _seat: Share,
}

/// A browser connects again whenever a stream ends, until it is answered with another status than 200.
pub(crate) async fn serve(
    State(server): State<Arc<Server>>,
    id: std::result::Result<Path<String>, PathRejection>,
    uri: Uri,
    headers: HeaderMap,
) -> std::result::Result<Response, Failure> {
    let session = server.session(&headers).await?;
    let Path(id) = id.map_err(|_| Problem::not_found("there is no such case"))?;
    let after = resumes_after(&uri, &headers).map_or(Ok(0), |after| after.parse::<u32>());
    let after = after.map_err(|_| Problem::invalid("`after` must be the `seq` of an event"))?;
    let (_seat, stream) = (server.streams.seat(&session)?, session.stream_case(&id, after.into()).await?);
    let mut follower = Follower { server, headers, session, stream, _seat };
    let first = match follower.next_page(Duration::ZERO).await? {
        Some(first) => first,
        None if follower.server.engine.is_stopping() => Bytes::new(),
        None => return Ok(StatusCode::NO_CONTENT.into_response()),
    };
    let rest =
        stream::unfold(follower, async |mut follower| Some((follower.next_page(HEARTBEAT.0).await.ok()??, follower)));
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    Ok((HEADERS, body).into_response())
}

impl Follower {
    async fn next_page(&mut self, patience: Duration) -> Result<Option<Bytes>> {
        let Self { server, headers, session, stream, .. } = self;
        let Some(items) = stream.next_page(patience).await? else { return Ok(None) };
        let text = write(session, items).await?;
        let again = async || {
            stream.rewind();
            write(session, stream.next_page(Duration::ZERO).await?.unwrap_or_default()).await
        };
        let page = server.streams.pages.hold_or_repeat(&session.tenant.id, text, again).await?;
        // The token may have been revoked during the wait.
        server.session(headers).await.map(|_| Some(page))
    }
}

async fn write(session: &Session, items: Vec<StreamItem>) -> Result<Vec<u8>> {
    Ok(session.engine.compute(&session.tenant, move || encode(&items)).await?)
}

/// Text has no id, since it cannot be read again. A comment keeps a silent stream open.
fn encode(items: &[StreamItem]) -> Vec<u8> {
    let mut text = if items.is_empty() { b":\n\n".to_vec() } else { Vec::new() };
    for item in items {
        if let StreamItem::Event(event) = item {
            writeln!(text, "id: {}", event.seq).ok();
        }
        text.extend(b"data: ");
        write_json(&mut text, item);
        text.extend(b"\n\n");
    }
    text
}

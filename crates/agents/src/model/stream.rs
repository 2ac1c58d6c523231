//! Reading an answer as it is written, and passing its text on.

use std::sync::atomic::{AtomicUsize, Ordering};

use casehive_spec::{Busy, Outcome};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use serde_json::Value;
use sse_stream::SseStream;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::assembly::Assembly;
use super::extract::{ThinkingFilter, without_late_thinking};
use super::wire::Wire;
use crate::web::{Incoming, Response, root_cause};
use crate::{Call, failed, unreadable};

/// More than one read from a socket gives, however many chunks are in it.
const READ_BYTES_MAX: usize = 1 << 20;

/// What has come of a stream, even if it has broken off.
pub(super) struct Streamed {
    pub response: Response,
    pub spoken_bytes: usize,
    pub ending: Result<(), Outcome>,
}

/// A server may ignore the request for a stream.
pub(super) fn is_stream(head: &Response) -> bool {
    head.status.is_success() && !head.header("content-type").is_some_and(|kind| kind.contains("/json"))
}

pub(super) async fn read(incoming: Incoming, wire: &Wire, call: &Call<'_>) -> Streamed {
    let (Incoming { head, body, .. }, mut assembly) = (incoming, Assembly::default());
    let is_lines = head.header("content-type").is_some_and(|kind| kind.contains("ndjson"));
    let ending = assemble(body, is_lines, wire, &mut assembly, call).await;
    let response = Response { body: assembly.body.to_string().into(), ..head };
    Streamed { response, spoken_bytes: assembly.spoken.len(), ending }
}

async fn assemble(
    body: reqwest::Body,
    is_lines: bool,
    wire: &Wire,
    assembly: &mut Assembly,
    call: &Call<'_>,
) -> Result<(), Outcome> {
    let (limit, pending) = (call.limits.output.0, AtomicUsize::new(0));
    let pending_max = limit.max(READ_BYTES_MAX);
    let mut chunks = chunks(body, is_lines, &pending, pending_max);
    let (mut filter, mut unmeasured) = (ThinkingFilter::default(), 0);
    while let Some(chunk) = chunks.next().await {
        if pending.swap(0, Ordering::Relaxed) > pending_max {
            return Err(call.too_large());
        }
        let chunk = chunk.map_err(|cause| broke_off(&cause))?;
        match chunk.trim() {
            "[DONE]" => break,
            "" => continue,
            _ => {}
        }
        let value: Value = casehive_expr::from_slice(chunk.as_bytes(), call.limits.json_depth)
            .map_err(|error| unreadable(format_args!("a part of its stream is no JSON: {error}")))?;
        if !value["error"].is_null() || value["type"] == "error" {
            return Err(reported(&value, assembly));
        }
        (wire.assemble)(assembly, &value);
        call.say(filter.next(&assembly.spoken));

        // The chunks are many times the size of the answer, so it is the answer that is held to the limit.
        unmeasured += chunk.len();
        if unmeasured > limit && assembly.body.to_string().len().max(assembly.spoken.len()) > limit {
            return Err(call.too_large());
        }
        unmeasured %= limit.max(1);
    }
    match assembly.is_whole {
        true if assembly.spoken.len() > limit => Err(call.too_large()),
        true => {
            call.say(filter.rest(&assembly.spoken));
            if let Some(answer) = without_late_thinking(&assembly.spoken, call.limits) {
                call.listener.inspect(|listener| listener.start_over());
                call.say(&answer);
            }
            Ok(())
        }
        false => Err(broke_off("it ended before the answer did")),
    }
}

/// The data of each server-sent event, or each line. `pending` grows by the bytes that are read, and ends the stream
/// once it is over the limit.
fn chunks(
    body: reqwest::Body,
    is_lines: bool,
    pending: &AtomicUsize,
    limit: usize,
) -> BoxStream<'_, Result<String, String>> {
    let bytes = body.into_data_stream().map(move |bytes| match bytes {
        Ok(bytes) if pending.fetch_add(bytes.len(), Ordering::Relaxed) <= limit => Ok(bytes),
        Ok(_) => Err(std::io::Error::other("too large")),
        Err(error) => Err(std::io::Error::other(root_cause(&error.without_url()))),
    });
    match is_lines {
        true => FramedRead::new(StreamReader::new(bytes), LinesCodec::new()).map_err(|error| error.to_string()).boxed(),
        false => {
            let events = SseStream::from_bytes_stream(bytes).map_err(|error| root_cause(&error));
            events.map_ok(|event| event.data.unwrap_or_default()).boxed()
        }
    }
}

fn broke_off(cause: &str) -> Outcome {
    failed(format_args!("its stream broke off: {cause}"))
}

/// A provider may take a request, and only then say that it has no room for it.
fn reported(chunk: &Value, assembly: &Assembly) -> Outcome {
    let error = if chunk["error"].is_null() { chunk } else { &chunk["error"] };
    let reason = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    let is_busy = error["type"] == "overloaded_error" || error["code"] == 429 || error["code"] == 503;
    match is_busy && assembly.spoken.is_empty() {
        true => Outcome::Busy(Busy { reason, retry_after: None, is_outage: false }),
        false => broke_off(&reason),
    }
}

//! What a server writes to its stdout, which is seldom only messages.

use std::io::{self, Cursor};

use casehive_expr::{Json, ParseError};
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use tokio_util::io::StreamReader;

use super::connection::Log;

/// How many places in a line are tried as the start of a message.
const STARTS_MAX: usize = 16;

/// Only the messages. The rest goes to the log. A message that cannot be read, or is too large, ends the connection,
/// since nothing says which call it answers.
pub(super) fn messages(stdout: ChildStdout, limit: usize, log: Log) -> impl AsyncRead + Unpin {
    let lines = futures_util::stream::try_unfold((BufReader::new(stdout), log), move |(mut stdout, log)| async move {
        let mut line = Vec::new();
        if (&mut stdout).take(limit as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        let start =
            if line.len() > limit { Err("it wrote a message over limits.output".into()) } else { message_start(&line) };
        let start = start.inspect_err(|why| log.add(format!(" ({why})").as_bytes())).map_err(io::Error::other)?;
        let message = line.split_off(start);
        log.add(&line);
        Ok::<_, io::Error>(Some((Cursor::new(message), (stdout, log))))
    });
    StreamReader::new(Box::pin(lines))
}

/// The line's length if it has no message.
fn message_start(line: &[u8]) -> Result<usize, String> {
    let has = |word: &str| line.windows(word.len()).any(|it| it == word.as_bytes());
    if !has("\"jsonrpc\"") {
        return Ok(line.len());
    }
    let mut starts = (0..line.len()).filter(|at| line[*at] == b'{').take(STARTS_MAX);
    let first = starts.clone().next().unwrap_or(0);
    let start = starts.find(|at| serde_json::from_slice::<IgnoredAny>(&line[*at..]).is_ok()).unwrap_or(first);
    match casehive_expr::from_slice::<Json>(&line[start..], super::MESSAGE_DEPTH_MAX) {
        Ok(message) if message["jsonrpc"].is_null() => Ok(line.len()),
        Ok(_) => Ok(start),
        // A tool's schema may well have a bound that large.
        Err(ParseError::Inexact(_)) if !has("\"structuredContent\"") => Ok(start),
        Err(error) => Err(format!("it wrote a message that cannot be read: {error}")),
    }
}

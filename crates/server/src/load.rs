//! What a server has in hand for each tenant.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use casehive_api::{Problem, Result, Session};
use casehive_core::TenantId;
use casehive_spec::{Limits, Size};
use casehive_store::{Share, Shares};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::time::timeout;

/// A body is scanned, parsed and converted, and meanwhile takes about this many times its size.
pub(crate) const PARSING_COST: usize = 3;
/// A body up to this size is bounded well enough by the number of requests.
pub(crate) const SMALL_BODY: usize = 16 << 10;
const BODY_BYTES: usize = 192 << 20;
const ROOM_TIMEOUT: Duration = Duration::from_secs(5);
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// What the server is working on.
pub(crate) struct Load {
    requests: Mutex<HashMap<TenantId, usize>>,
    bodies: Shares,
}

impl Default for Load {
    fn default() -> Self {
        Self { requests: Mutex::default(), bodies: Shares::of_memory(BODY_BYTES) }
    }
}

/// A request that counts against its tenant until this is dropped.
pub(crate) struct Admitted<'a> {
    load: &'a Load,
    tenant: TenantId,
    room: Option<Share>,
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        self.load.requests.lock().entry(self.tenant.clone()).and_modify(|count| *count -= 1);
    }
}

impl Load {
    pub fn admit(&self, session: &Session, limits: &Limits) -> Result<Admitted<'_>> {
        let (mut requests, tenant) = (self.requests.lock(), session.tenant.id.clone());
        let count = requests.entry(tenant.clone()).or_default();
        if *count >= limits.requests {
            return Err(Problem::new(
                429,
                format_args!("{count} requests are under way, which is the limit (limits.requests)"),
            ));
        }
        *count += 1;
        Ok(Admitted { load: self, tenant, room: None })
    }

    pub fn requests(&self, tenant: &TenantId) -> usize {
        self.requests.lock().get(tenant).copied().unwrap_or(0)
    }
}

impl Admitted<'_> {
    /// A body that says it is too large is refused before any of it is read.
    pub async fn read(&mut self, body: Body, limits: &Limits) -> Result<Vec<u8>> {
        let limit = limits.request;
        let size = body.size_hint().exact().map_or(limit.0, |size| size as usize);
        if size > limit.0 {
            return Err(too_large(format_args!("{size} bytes"), limit));
        }
        let bytes = timeout(BODY_TIMEOUT, self.receive(body, size, limit)).await;
        bytes.map_err(|_| Problem::new(408, "the body did not arrive in time"))?
    }

    /// Room for `size` bytes is taken only once the body has proved large, so that one which never comes holds none.
    async fn receive(&mut self, body: Body, size: usize, limit: Size) -> Result<Vec<u8>> {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| Problem::new(400, format_args!("the body cannot be read: {error}")))?;
            if bytes.len() + chunk.len() > limit.0 {
                return Err(too_large(format_args!("more than {} bytes", limit.0), limit));
            }
            bytes.extend_from_slice(&chunk);
            if bytes.len() > SMALL_BODY && self.room.is_none() {
                let room = timeout(ROOM_TIMEOUT, self.load.bodies.take(&self.tenant, PARSING_COST * size)).await;
                let busy = "this tenant's share of the memory for large requests is in use; send the request again";
                self.room = Some(room.map_err(|_| Problem::new(503, busy))?);
            }
        }
        Ok(bytes)
    }

    /// What a body of this size has become stays in memory for as long as its request is under way.
    pub fn note_parsed(&mut self, bytes: usize) {
        if let Some(room) = &mut self.room {
            room.resize(bytes);
        }
    }
}

fn too_large(size: impl std::fmt::Display, limit: Size) -> Problem {
    Problem::new(413, format_args!("the request has {size}; the limit is {limit} (limits.request)"))
}

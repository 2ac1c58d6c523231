//! What a server has in hand for each tenant.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use casehive_api::{Problem, Result, Session};
use casehive_core::TenantId;
use casehive_spec::Limits;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// The large bodies that are in memory at once, in KiB. Parsed, each takes several times its size.
const LARGE_BODIES_KIB: usize = 32 << 10;

/// A body up to this size is bounded well enough by the number of requests.
const SMALL_BODY: usize = 16 << 10;

const ROOM_TIMEOUT: Duration = Duration::from_secs(5);
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// What the server is working on.
pub(crate) struct Load {
    requests: Mutex<HashMap<TenantId, usize>>,
    bodies: Semaphore,
}

impl Default for Load {
    fn default() -> Self {
        Self { requests: Mutex::default(), bodies: Semaphore::new(LARGE_BODIES_KIB) }
    }
}

/// A request that counts against its tenant until this is dropped.
pub(crate) struct Admitted<'a> {
    load: &'a Load,
    tenant: TenantId,
    room: Option<SemaphorePermit<'a>>,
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
    pub async fn read(&mut self, body: Body, limits: &Limits) -> Result<Bytes> {
        let (limit, declared) = (limits.request, body.size_hint().exact().map(|size| size as usize));
        let too_large = |size: String| {
            Problem::new(413, format_args!("the request has {size}; the limit is {limit} (limits.request)"))
        };
        let size = declared.unwrap_or(limit.0);
        if size > limit.0 {
            return Err(too_large(format!("{size} bytes")));
        }
        if size > SMALL_BODY {
            let room =
                timeout(ROOM_TIMEOUT, self.load.bodies.acquire_many((size >> 10).min(LARGE_BODIES_KIB) as u32)).await;
            let full = || Problem::new(503, "the server is busy with other large requests");
            self.room = Some(room.ok().and_then(std::result::Result::ok).ok_or_else(full)?);
        }
        let bytes = match timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit.0)).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(_)) if declared.is_none() => return Err(too_large(format!("more than {} bytes", limit.0))),
            Ok(Err(error)) => return Err(Problem::new(400, format_args!("the body cannot be read: {error}"))),
            Err(_) => return Err(Problem::new(408, "the body did not arrive in time")),
        };
        // One of unknown length was given room for the largest.
        self.room.take_if(|_| bytes.len() <= SMALL_BODY);
        Ok(bytes)
    }
}

//! Bounds what clients have yet to read. A large answer holds a share of memory until the last of it has been sent.

use axum::body::Bytes;
use casehive_api::Result;
use casehive_store::{Share, Shares};

use crate::load::SMALL_BODY;

const BYTES: usize = 64 << 20;

pub(crate) struct Outgoing(Shares);

impl Default for Outgoing {
    fn default() -> Self {
        Self(Shares::of_memory(BYTES))
    }
}

struct Held {
    bytes: Vec<u8>,
    _room: Share,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Outgoing {
    /// For an answer that can be made again. If the tenant has no room for it, it is dropped, and `again` makes another
    /// once there is.
    pub async fn hold_or_repeat<F: Future<Output = Result<Vec<u8>>>>(
        &self,
        tenant: &str,
        bytes: Vec<u8>,
        again: impl FnOnce() -> F,
    ) -> Result<Bytes> {
        let size = bytes.len();
        if size <= SMALL_BODY {
            return Ok(bytes.into());
        }
        if let Some(room) = self.0.try_take(tenant, size) {
            return Ok(held(bytes, room));
        }
        drop(bytes);
        let room = self.0.take(tenant, size).await;
        Ok(held(Box::pin(again()).await?, room))
    }

    /// For one that cannot.
    pub fn hold(&self, tenant: &str, bytes: Vec<u8>) -> Bytes {
        if bytes.len() <= SMALL_BODY { bytes.into() } else { held(bytes, self.0.charge(tenant, 0)) }
    }
}

fn held(mut bytes: Vec<u8>, mut room: Share) -> Bytes {
    bytes.shrink_to_fit();
    room.resize(bytes.len());
    Bytes::from_owner(Held { bytes, _room: room })
}

//! Reading stored texts, with the large values that they refer to.

use std::mem::take;

use casehive_expr::blobs::{BlobCache, Digest, Packer, Unpacker};
use casehive_expr::from_trusted_slice;
use casehive_store::Share;
use serde::de::DeserializeOwned;

use crate::runner::Kind;
use crate::{Engine, Result, Tenant, damaged};

/// How many blobs are asked for at a time.
const BLOBS_A_QUERY: usize = 512;
/// The room that a reader waits for, before it knows how much it needs.
const FIRST_ROOM: usize = 1 << 20;

/// Each value is read once, and counts against its tenant for as long as the reader lasts.
pub struct Reader<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) tenant: &'a Tenant,
    pub(crate) unpacker: Unpacker,
    fetched: usize,
    /// How much of that has been parsed.
    parsed: usize,
    room: Option<Share>,
}

impl Engine {
    pub fn reader<'a>(&'a self, tenant: &'a Tenant) -> Reader<'a> {
        let unpacker = Unpacker::new(&self.blobs);
        Reader { engine: self, tenant, unpacker, fetched: 0, parsed: 0, room: None }
    }
}

impl Reader<'_> {
    /// Reads every large value as an empty one.
    #[must_use]
    pub fn skipping_values(self) -> Self {
        Self { unpacker: Unpacker::skipping_values(), ..self }
    }

    pub(crate) fn with_cache(self, cache: &BlobCache) -> Self {
        Self { unpacker: Unpacker::new(cache), ..self }
    }

    /// The size of the values that it has met, each counted once.
    pub fn bytes(&self) -> usize {
        self.unpacker.bytes()
    }

    /// How much it has had from the store.
    pub(crate) fn fetched(&self) -> usize {
        self.fetched
    }

    /// Reads a text that the stream at this address wrote.
    pub async fn read<T: DeserializeOwned + Send + 'static>(&mut self, stream: &str, text: String) -> Result<T> {
        let is_packed = Kind::at(stream).is_some_and(|kind| kind.packs);
        if is_packed {
            self.fetch([&*text]).await?;
        }
        let (bytes, mut unpacker) = (self.take_unparsed() + text.len(), take(&mut self.unpacker));
        let parse = move || (parse(&text, is_packed.then_some(&mut unpacker), "a record"), unpacker);
        let (value, unpacker) = self.engine.sized(self.tenant, bytes, parse).await?;
        self.unpacker = unpacker;
        value
    }

    /// Gets the blobs that packed texts refer to.
    pub(crate) async fn fetch(&mut self, texts: impl IntoIterator<Item = &str>) -> Result<()> {
        let wanted: Vec<_> = texts.into_iter().flat_map(|text| self.unpacker.wants(text)).collect();
        if wanted.is_empty() { Ok(()) } else { Box::pin(self.fetch_blobs(wanted)).await }
    }

    async fn fetch_blobs(&mut self, mut wanted: Vec<Digest>) -> Result<()> {
        let room = match self.room.take() {
            Some(room) => room,
            None => self.engine.pools.values.take(&self.tenant.id, FIRST_ROOM).await,
        };
        let room = self.room.insert(room);
        while !wanted.is_empty() {
            let digests = wanted.drain(wanted.len().saturating_sub(BLOBS_A_QUERY)..).map(|digest| digest.to_string());
            for blob in self.engine.store.blobs(&self.tenant.id, digests.collect()).await? {
                let digest =
                    Digest::parse(blob.digest.as_bytes()).ok_or_else(|| damaged("a blob", "it has no name"))?;
                self.fetched += blob.body.len();
                wanted.extend(self.unpacker.give(digest, blob.body));
            }
            room.resize(self.fetched.max(FIRST_ROOM));
        }
        Ok(())
    }

    /// The size of the blobs that have been fetched since this was last called.
    pub(crate) fn take_unparsed(&mut self) -> usize {
        self.fetched - std::mem::replace(&mut self.parsed, self.fetched)
    }

    /// Tells the packer of a stream that has been read which blobs that stream has.
    pub(crate) fn hand_over(&self, packer: &mut Packer) {
        self.unpacker.hand_over(packer);
    }
}

/// A text that is not packed is read with no unpacker, since a user's data in it may look like a reference.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, unpacker: Option<&mut Unpacker>, what: &str) -> Result<T> {
    let value = match unpacker {
        Some(unpacker) => unpacker.read(text),
        None => from_trusted_slice(text.as_bytes()),
    };
    value.map_err(|error| damaged(what, error))
}

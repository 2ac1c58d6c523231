//! From what the store gave to a state in memory.

use std::mem::{replace, take};

use casehive_core::Stream;
use casehive_expr::blobs::Unpacker;
use casehive_store::{Loaded, PAGE_BYTES_MAX};

use super::{Machine, Place};
use crate::reader::parse;
use crate::{Reader, Recorded, Result, damaged};

impl Place {
    /// The stream as it is on disk, with no world.
    pub(crate) async fn load(&self) -> Result<Box<dyn Machine>> {
        let mut machine = (self.kind.machine)();
        let loaded = Loaded { messages: Vec::new(), ..self.engine.store.load(&self.key, 0).await? };
        self.fold(&mut machine, loaded, 0, &mut self.engine.reader(&self.tenant)).await?;
        Ok(machine)
    }

    /// Brings a machine that is at the version `known` up to date, and gives it a page of its messages. Gives back what
    /// was loaded, less the messages that did not fit in that page.
    pub(crate) async fn fold(
        &self,
        machine: &mut Box<dyn Machine>,
        mut loaded: Loaded,
        known: u64,
        reader: &mut Reader<'_>,
    ) -> Result<Loaded> {
        if self.kind.packs {
            reader.fetch(texts(&loaded)).await?;
            let (before, mut fitting) = (reader.fetched(), 0);
            while fitting < loaded.messages.len() && reader.fetched() - before < PAGE_BYTES_MAX {
                reader.fetch([&*loaded.messages[fitting].body]).await?;
                fitting += 1;
            }
            loaded.messages.truncate(fitting);
        }
        let messages = loaded.messages.iter().map(|message| &*message.body);
        let bytes = texts(&loaded).into_iter().chain(messages).map(str::len).sum::<usize>() + reader.take_unparsed();
        if self.tenant.allowance.covers(bytes) {
            return machine.fold(&loaded, known, &mut reader.unpacker).map(|()| loaded);
        }
        let (mut lent, mut unpacker) = (replace(machine, (self.kind.machine)()), take(&mut reader.unpacker));
        let fold = move || (lent.fold(&loaded, known, &mut unpacker).map(|()| loaded), lent, unpacker);
        let outcome;
        (outcome, *machine, reader.unpacker) = Box::pin(self.engine.aside(&self.tenant, fold)).await?;
        outcome
    }
}

fn texts(loaded: &Loaded) -> Vec<&str> {
    let snapshot = loaded.snapshot.iter().map(|(_, state)| &**state);
    snapshot.chain(loaded.commits.iter().map(|commit| &*commit.events)).collect()
}

/// Brings a state that is at the version `known` up to what was loaded.
pub(crate) fn replay<S: Stream>(state: &mut S, loaded: &Loaded, known: u64, unpacker: &mut Unpacker) -> Result<()> {
    let mut unpacker = S::PACKS.then_some(unpacker);
    let mut version = known;
    if let Some((at, snapshot)) = &loaded.snapshot {
        *state = parse(snapshot, unpacker.as_deref_mut(), "a snapshot")?;
        version = *at;
    }
    for commit in &loaded.commits {
        let events = parse(&commit.events, unpacker.as_deref_mut(), "an event")?;
        for Recorded { seq, at, event, .. } in Recorded::<S::Event>::all(commit.version, commit.at, events) {
            if seq != version + 1 {
                return Err(damaged("a stream", format_args!("event {} is missing", version + 1)));
            }
            state.apply(&event, at);
            version = seq;
        }
    }
    if version == loaded.version { Ok(()) } else { Err(damaged("a stream", "its last events are missing")) }
}

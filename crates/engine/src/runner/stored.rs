//! What the store holds for a stream, and so what a turn must write.

use std::collections::BTreeMap;
use std::mem::take;

use casehive_core::{OutboxMessage, Row, lists};
use casehive_expr::blobs::Packer;
use casehive_store::{Append, Blob, Loaded};

use super::machine::{Decided, Reach};
use super::{Machine, Place};
use crate::Reader;

/// A snapshot is written when the events since the last one outweigh it twice over, and this much more. So snapshots
/// add at most half to what is written, and loading never reads much more than the state's own size.
const SNAPSHOT_SLACK: usize = 32 << 10;
/// The same for the large values in those events, against the values that the state still holds.
const VALUES_SLACK: usize = 256 << 10;

/// After a turn that fails, this has run ahead of the store, and is dropped.
pub(super) struct Stored {
    pub version: u64,
    /// The stream is taken to be new, and no commit has yet borne that out.
    pub is_assumed: bool,
    /// None until they have been worked out from the state.
    rows: Option<Vec<Row>>,
    packer: Packer,
    snapshot_bytes: usize,
    tail_bytes: usize,
    tail_blob_bytes: usize,
}

impl Stored {
    pub fn new(place: &Place) -> Self {
        Self {
            version: 0,
            is_assumed: false,
            rows: None,
            packer: if place.kind.packs { Packer::new(&place.engine.blobs) } else { Packer::default() },
            snapshot_bytes: 0,
            tail_bytes: 0,
            tail_blob_bytes: 0,
        }
    }

    /// Takes in what has been loaded with a reader.
    pub fn follow(&mut self, loaded: &Loaded, reader: &Reader) {
        if let Some((_, state)) = &loaded.snapshot {
            (self.snapshot_bytes, self.tail_bytes, self.tail_blob_bytes) = (state.len(), 0, 0);
        }
        if self.version != loaded.version {
            self.rows = None;
        }
        self.version = loaded.version;
        self.tail_bytes += loaded.commits.iter().map(|commit| commit.events.len()).sum::<usize>();
        self.tail_blob_bytes += reader.fetched();
        reader.hand_over(&mut self.packer);
    }

    /// Has the machine take a turn, and gives what there is to commit.
    pub fn decide(&mut self, machine: &mut dyn Machine, place: &Place, is_lethal: bool) -> (Append, Reach) {
        self.rows.get_or_insert_with(|| machine.rows());
        let at = place.engine.now();
        let Decided { events, outbox, entries, counters, labels, workers, reach } =
            machine.decide(place, at, is_lethal, take(&mut self.packer));
        let mut append = Append {
            key: place.key.clone(),
            version: self.version,
            at: at.millis(),
            events,
            wake_at: machine.due(),
            workers,
            counters,
            ..Append::default()
        };
        for OutboxMessage { to, command } in outbox {
            append.uses.extend(command.blobs.iter().map(|digest| (to.clone(), digest.to_string())));
            append.send.push((to, command.text));
        }
        for ((list, key), body) in entries.changes {
            let rows = if body.is_some() { &mut append.put_rows } else { &mut append.delete_rows };
            rows.push(casehive_store::Row {
                list: list.into(),
                key,
                body: body.unwrap_or_default(),
                ..Default::default()
            });
        }
        for name in labels {
            append.put_rows.push(store_row(&Row { list: lists::LABELS, key: name.clone(), name, ..Row::default() }));
        }
        self.packer = entries.packer;
        self.tail_blob_bytes += self.add_blobs(&mut append, place);
        if let Some((count, events)) = &append.events {
            self.version += count;
            self.tail_bytes += events.len();
            self.add_snapshot(&mut append, machine, place);
            self.add_rows(&mut append, machine.rows());
        }
        (append, reach)
    }

    /// Gives their size. A stream that does not pack has made them only for the receivers of its messages.
    fn add_blobs(&mut self, append: &mut Append, place: &Place) -> usize {
        let mut bytes = 0;
        for (digest, body) in self.packer.take_new() {
            bytes += body.len();
            append.uses.extend(place.kind.packs.then(|| (place.key.stream.clone(), digest.to_string())));
            append.blobs.push(Blob { digest: digest.to_string(), body });
        }
        if place.kind.packs {
            return bytes;
        }
        self.packer = Packer::default();
        0
    }

    fn add_snapshot(&mut self, append: &mut Append, machine: &dyn Machine, place: &Place) {
        if self.tail_bytes > 2 * self.snapshot_bytes + SNAPSHOT_SLACK
            || self.tail_blob_bytes > 2 * machine.weight().max(self.snapshot_bytes) + VALUES_SLACK
        {
            let bytes = append.snapshot.insert(machine.snapshot(&mut self.packer)).len();
            self.snapshot_bytes = bytes + self.add_blobs(append, place);
            (self.tail_bytes, self.tail_blob_bytes) = (0, 0);
        }
    }

    fn add_rows(&mut self, append: &mut Append, rows: Vec<Row>) {
        let before = self.rows.take().unwrap_or_default();
        if rows != before {
            let mut gone: BTreeMap<_, _> = before.iter().map(|row| ((row.list, &*row.key), row)).collect();
            for row in &rows {
                if gone.remove(&(row.list, &*row.key)) != Some(row) {
                    append.put_rows.push(store_row(row));
                }
            }
            append.delete_rows.extend(gone.into_values().map(store_row));
        }
        self.rows = Some(rows);
    }
}

fn store_row(Row { list, key, status, name, body }: &Row) -> casehive_store::Row {
    casehive_store::Row {
        list: (*list).into(),
        key: key.clone(),
        status: status.to_string(),
        name: name.clone(),
        body: body.clone(),
    }
}

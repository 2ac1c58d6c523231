//! The earlier revisions that open cases still run under.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_expr::Json;
use casehive_spec::Revision;

/// So many stay loaded whatever their size, and more while their files are no larger than this in all.
const KEPT_MIN: usize = 16;
const BYTES_MAX: usize = 4 << 20;
/// What a loaded revision is taken to need besides its files.
const REVISION_BYTES: usize = 4 << 10;

/// When they are too many, the one that has gone unused for longest is dropped.
#[derive(Default)]
pub(crate) struct OlderRevisions {
    /// By number, each with its latest use.
    loaded: BTreeMap<u64, (Arc<Revision>, u64)>,
    uses: u64,
}

impl OlderRevisions {
    pub fn get(&mut self, number: u64) -> Option<Arc<Revision>> {
        let (revision, used) = self.loaded.get_mut(&number)?;
        self.uses += 1;
        *used = self.uses;
        Some(revision.clone())
    }

    pub fn insert(&mut self, number: u64, revision: Arc<Revision>) {
        self.uses += 1;
        self.loaded.insert(number, (revision, self.uses));
        while self.loaded.len() > KEPT_MIN
            && self.loaded.values().map(|(revision, _)| bytes(revision)).sum::<usize>() > BYTES_MAX
            && let Some((&stalest, _)) = self.loaded.iter().min_by_key(|(_, (_, used))| *used)
        {
            self.loaded.remove(&stalest);
        }
    }
}

fn bytes(Revision { documents, .. }: &Revision) -> usize {
    REVISION_BYTES + documents.project.size() + documents.definitions.iter().map(Json::size).sum::<usize>()
}

//! Taking events out of a stream that goes on. An erased event leaves a null, so the others keep their numbers.

use std::collections::HashMap;

use casehive_core::Time;
use casehive_expr::{Object, to_json};
use casehive_store::{Commit, Erasure};

use super::{PAGE, Pruning};
use crate::runner::replay;
use crate::{Driven, Result};

pub(super) enum Fate {
    Kept,
    Erased,
    /// It goes when this case has.
    WithCase(String),
}

#[derive(Default)]
pub(super) struct Tally {
    pub erased: usize,
    pub kept: usize,
}

impl Fate {
    pub fn erased_if(condition: bool) -> Self {
        if condition { Self::Erased } else { Self::Kept }
    }
}

impl Pruning<'_> {
    /// `judge` gets each event, and whether it is old.
    pub(super) async fn erase<S: Driven>(
        &self,
        id: &str,
        judge: &mut (dyn FnMut(&Object, bool) -> Fate + Send),
    ) -> Result<Tally> {
        const { assert!(S::IS_ERASABLE && !S::PACKS) };
        let loaded = self.engine.store.load(&self.tenant.key::<S>(id), 0).await?;
        let snapshot = move || {
            let mut state = S::default();
            replay(&mut state, &loaded, 0, &mut Default::default()).map(|()| (loaded.version, to_json(&state)))
        };
        let snapshot = self.engine.aside(self.tenant, snapshot).await??;
        self.erase_up_to(self.tenant.key::<S>(id), snapshot, judge).await
    }

    async fn erase_up_to(
        &self,
        key: casehive_store::Key,
        snapshot: (u64, String),
        judge: &mut (dyn FnMut(&Object, bool) -> Fate + Send),
    ) -> Result<Tally> {
        let (mut tally, mut after) = (Tally::default(), 0);
        loop {
            let mut page = self.engine.store.commits(&key, after, PAGE).await?;
            page.retain(|commit| commit.version <= snapshot.0);
            let Some(last) = page.last() else { return Ok(tally) };
            after = last.version;

            let (mut commits, mut gone) = (Vec::new(), HashMap::new());
            for Commit { version, at, events, .. } in page {
                let mut events: Vec<Option<Object>> = self.engine.reader(self.tenant).read(&key.stream, events).await?;
                let erased_before = tally.erased;
                for slot in &mut events {
                    let Some(event) = slot else { continue };
                    if self.is_erased(judge(event, self.is_old(Time::from_millis(at))), &mut gone).await? {
                        *slot = None;
                        tally.erased += 1;
                    } else {
                        tally.kept += 1;
                    }
                }
                if tally.erased > erased_before {
                    commits.push((version, events.iter().any(Option::is_some).then(|| to_json(&events))));
                }
            }
            if !commits.is_empty() && !self.dry_run {
                self.engine.store.erase(&key, Erasure { snapshot: snapshot.clone(), commits }).await?;
            }
        }
    }

    /// `gone` has what is known of cases already.
    async fn is_erased(&self, fate: Fate, gone: &mut HashMap<String, bool>) -> Result<bool> {
        Ok(match fate {
            Fate::Kept => false,
            Fate::Erased => true,
            Fate::WithCase(case) if let Some(is_gone) = gone.get(&case) => *is_gone,
            Fate::WithCase(case) => {
                let is_gone = self.is_gone(&case).await?;
                *gone.entry(case).or_insert(is_gone)
            }
        })
    }
}

//! What has ended within the streams that a tenant always has: its channels, groups, evolution and health.

use std::collections::BTreeSet;
use std::time::Duration;

use casehive_core::Stream;
use casehive_core::evolution::{self, Evolution, Trial};
use casehive_core::health::{HealthLog, Observations};
use casehive_core::society::{self, Society, Trail, Transcript};
use casehive_expr::Object;
use casehive_spec::Name;

use super::Pruning;
use super::erase::Fate;
use crate::{Driven, Result};

/// The longest window of health's history that can be read.
const HEALTH_KEPT: Duration = Duration::from_secs(366 * 86_400);

impl Pruning<'_> {
    /// A message goes with its case, and one that has no case by its age. Gives the channels that have some left.
    pub(super) async fn messages(&mut self) -> Result<BTreeSet<String>> {
        let mut judge = |message: &Object, is_old| match message["caseId"].as_str() {
            Some(case) => Fate::WithCase(case.to_owned()),
            None => Fate::erased_if(is_old),
        };
        let mut in_use = BTreeSet::new();
        for channel in self.ids::<Transcript>().await? {
            let tally = self.erase::<Transcript>(&channel, &mut judge).await?;
            self.pruned.messages += tally.erased;
            in_use.extend((tally.kept > 0).then_some(channel));
        }
        Ok(in_use)
    }

    /// Closed channels that are not `in_use`, and dissolved groups, once nothing has happened to them for long enough.
    pub(super) async fn groups(&mut self, mut in_use: BTreeSet<String>) -> Result<()> {
        let mut recent = BTreeSet::new();
        let mut note = |event: &Object, is_old: bool| {
            recent.extend(event["group"].as_str().filter(|_| !is_old).map(Name::from));
            in_use.extend(event["id"].as_str().filter(|_| !is_old).map(str::to_owned));
            Fate::Kept
        };
        self.erase::<Society>(Society::ID, &mut note).await?;
        // Listed before the society is read, so that what is made meanwhile is not taken for left over.
        let (trails, transcripts) = (self.ids::<Trail>().await?, self.ids::<Transcript>().await?);
        let mut society = self.engine.read::<Society>(self.tenant, Society::ID).await?.state;
        let remains = society.remains(|group| !recent.contains(group), |channel| !in_use.contains(&**channel));
        self.pruned.groups = remains.groups.len();
        if self.dry_run {
            return Ok(());
        }
        if !remains.is_empty() {
            society = self.engine.govern(self.tenant, society::Command::Prune(remains)).await?;
        }

        let has_group = |name: &str| society.groups.contains_key(name);
        let has_channel = |id: &str| society.channels.contains_key(id);
        let mut judge = |event: &Object, is_old| {
            let is_wanted = event["id"].as_str().map(has_channel).or(event["group"].as_str().map(has_group));
            Fate::erased_if(is_old && is_wanted != Some(true))
        };
        self.erase::<Society>(Society::ID, &mut judge).await?;
        let (trails, left_over): (Vec<_>, Vec<_>) = trails.into_iter().partition(|group| has_group(group));
        for group in trails {
            self.erase::<Trail>(&group, &mut by_age).await?;
        }
        let transcripts = transcripts.iter().filter(|id| !has_channel(id)).map(|id| Transcript::address(id));
        self.delete(left_over.iter().map(|group| Trail::address(group)).chain(transcripts).collect()).await
    }

    pub(super) async fn improvements(&mut self) -> Result<()> {
        let trials = self.ids::<Trial>().await?;
        let mut evolution = self.engine.read::<Evolution>(self.tenant, Evolution::ID).await?.state;
        let ended = evolution.remains(self.cutoff, &self.tenant.current().files.project.evolution, self.engine.now());
        self.pruned.improvements = ended.len();
        if self.dry_run {
            return Ok(());
        }
        if !ended.is_empty() {
            evolution = self.engine.evolve(self.tenant, evolution::Command::Prune { ended_by: self.cutoff }).await?;
        }

        let is_wanted = |id: &str| evolution.get(id).is_some();
        let mut judge =
            |event: &Object, is_old| Fate::erased_if(is_old && !event["improvement"].as_str().is_some_and(is_wanted));
        self.erase::<Evolution>(Evolution::ID, &mut judge).await?;
        self.delete(trials.iter().filter(|id| !is_wanted(id)).map(|id| Trial::address(id)).collect()).await
    }

    /// For a kind whose state is all that matters.
    pub(super) async fn old_events<S: Driven>(&self) -> Result<()> {
        for id in self.ids::<S>().await? {
            self.erase::<S>(&id, &mut by_age).await?;
        }
        Ok(())
    }

    /// What was observed stays in the counters.
    pub(super) async fn health(&self) -> Result<()> {
        self.erase::<Observations>(Observations::ID, &mut by_age).await?;
        let first_kept = HealthLog::id(self.cutoff.min(self.engine.now() - HEALTH_KEPT));
        let hours = self.ids::<HealthLog>().await?;
        self.delete(hours.iter().filter(|hour| **hour < first_kept).map(|hour| HealthLog::address(hour)).collect())
            .await
    }
}

fn by_age(_: &Object, is_old: bool) -> Fate {
    Fate::erased_if(is_old)
}

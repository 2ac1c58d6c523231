//! What is looked for away from the cases' own path: teams, stable groups, long queues and idle members.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use casehive_core::case::{Case, Status};
use casehive_core::lists;
use casehive_core::society::{Command, Findings, Footprint, Origin, Team, detect, has_drifted};
use casehive_core::{Stream, Time, counter};
use casehive_spec::{Interval, Name};
use casehive_store::Query;
use parking_lot::Mutex;

use crate::{Engine, Result, Tenant};

#[derive(Default)]
pub(crate) struct GroupMonitor {
    /// Those of the latest round, by stream. A completed case does not change, so each is read once.
    footprints: Mutex<BTreeMap<String, Arc<Footprint>>>,
    /// Since when each group's queue has been long.
    crowded: Mutex<HashMap<Name, Time>>,
}

impl Engine {
    async fn footprints(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<Vec<Arc<Footprint>>> {
        let (status, limit) =
            (Some(Status::Completed.as_str().into()), tenant.current().revision.project.society.cases);
        let query = Query { list: lists::CASES, status, newest_first: true, limit, ..Query::default() };
        let (known, mut latest) = (tenant.monitor.footprints.lock().clone(), BTreeMap::new());
        for stream in self.store.rows(&tenant.id, query).await?.into_iter().map(|listed| listed.stream) {
            let footprint = match known.get(&stream) {
                Some(footprint) => footprint.clone(),
                None => {
                    let seen = self.read::<Case>(tenant, &stream[Case::address("").len()..]).await?;
                    Arc::new(seen.world.iter().map(|world| seen.state.footprint(world)).next().unwrap_or_default())
                }
            };
            latest.insert(stream, footprint);
        }
        let all = latest.values().cloned().collect();
        *tenant.monitor.footprints.lock() = latest;
        Ok(all)
    }

    /// The teams among the agents that are in no group, and the promoted groups that have drifted apart.
    pub async fn teams(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<(Vec<Team>, Vec<Name>)> {
        let (footprints, current) = (self.footprints(tenant).await?, tenant.current());
        let search = self.aside(tenant, move || {
            let (project, society) = (&current.revision.project, &current.society);
            let (cases, affinity) = (footprints.iter().map(|it| &**it).collect::<Vec<_>>(), project.society.affinity);
            let teams = detect(&cases, |agent| project.agent(agent).is_some() && !society.is_grouped(agent), affinity);
            let promoted = society.living().filter(|group| group.origin == Origin::Promoted);
            let drifted = promoted.filter(|group| has_drifted(&cases, &group.names(), group.formed_at, affinity));
            (teams, drifted.map(|group| group.name.clone()).collect())
        });
        search.await
    }

    pub async fn society_round(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let ((teams, drifted), current, mut stable) = (self.teams(tenant).await?, tenant.current(), Vec::new());
        let since = current.society.living().map(|group| group.formed_at).min().unwrap_or(self.now());
        let counters = self.counters(tenant, "group", since, None).await?;
        for group in current.society.living() {
            let is_stable =
                counter::amount(&counters, &group.counter()) >= current.revision.project.society.stable_after as f64;
            stable.extend(is_stable.then(|| group.name.clone()));
        }
        let teams = teams.into_iter().map(|team| team.members).collect();
        self.govern(tenant, Command::Round(Findings { teams, drifted, stable })).await.map(drop)
    }

    pub(crate) async fn watch_capacity(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        let (current, now) = (tenant.current(), self.now());
        for group in current.society.living() {
            let Some(terms) = current.revision.project.group(&group.name).and_then(|it| it.provision.as_ref()) else {
                continue;
            };
            let is_long = tenant.dispatcher.waiting_for(&group.names()) >= terms.queue.unwrap_or(4);
            let since = tenant.monitor.crowded.lock().remove(&group.name).unwrap_or(now);
            if is_long && now.since(since) >= terms.after.unwrap_or(Interval::seconds(2)).0 {
                self.govern(tenant, Command::Crowded { group: group.name.clone() }).await?;
            } else if is_long {
                tenant.monitor.crowded.lock().insert(group.name.clone(), since);
            }
            let idle = terms.idle.unwrap_or(Interval::seconds(300)).0;
            for member in group.members.iter().filter(|it| it.provisioned.is_some() && now.since(it.since) >= idle) {
                // Counters say what every node has given it, and outlast a restart.
                if tenant.dispatcher.permits_taken(&member.name) == 0
                    && self.counters(tenant, &counter::of_agent(Some(&member.name)), now - idle, None).await?.is_empty()
                {
                    self.govern(tenant, Command::Idle { group: group.name.clone(), agent: member.name.clone() })
                        .await?;
                }
            }
        }
        Ok(())
    }
}

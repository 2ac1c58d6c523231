//! What the shell does for a tenant's groups.

mod monitor;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use casehive_core::lifecycle::Lifecycle;
use casehive_core::notifier::Notice;
use casehive_core::society::{Command, Event, GroupState, GroupTopology, Groups, Society, Stance, Trail, World};
use casehive_core::{Time, lists};
use casehive_spec::{Agent, Name, Revision, Routing};
use casehive_store::Query;

pub(crate) use monitor::GroupMonitor;

use crate::runner::{Driven, Input, Place};
use crate::{Current, Engine, Request, Result, Tenant, notices};

impl Engine {
    /// The tenant's groups as they are now, with no member rated.
    pub fn groups(&self, tenant: &Tenant, current: &Current) -> Groups {
        let stances = match (&self.options.topology, &self.options.membership) {
            (None, None) => current.stances.get_or_init(|| self.stances(tenant, current)).clone(),
            // A program's own provider may change its answers at any time.
            _ => self.stances(tenant, current),
        };
        let trails = tenant.trails.read().clone();
        Groups { society: current.society.clone(), stances, trails, fitness: BTreeMap::new() }
    }

    fn stances(&self, tenant: &Tenant, current: &Current) -> Arc<BTreeMap<Name, Stance>> {
        let provider = self.options.topology.as_deref().unwrap_or(&GroupTopology);
        let membership = self.options.membership.as_deref().unwrap_or(&*current.society);
        let stance = |agent: &Agent| Some((agent.name.clone(), provider.stance(&tenant.id, &agent.name, membership)?));
        Arc::new(current.revision.agents().filter_map(stance).collect())
    }

    /// Gives the society a command. A group that then starts to dissolve, and has nothing in flight, is seen to its end.
    pub async fn govern(self: &Arc<Self>, tenant: &Arc<Tenant>, command: Command) -> Result<Arc<Society>> {
        let society = self.send::<Society>(tenant, Society::ID, Request::new(command)).await?.state;
        if society.living().all(|group| group.state != GroupState::Dissolving) {
            return Ok(society);
        }
        Ok(self.send::<Society>(tenant, Society::ID, Request::new(Command::Review)).await?.state)
    }
}

impl Place {
    /// A listener that panics must not take a stream down with it.
    pub(crate) fn announce(&self, events: impl Iterator<Item = Lifecycle>) {
        let listeners = &self.engine.options.listeners;
        if listeners.is_empty() {
            return;
        }
        for event in events {
            for listener in listeners {
                catch_unwind(AssertUnwindSafe(|| listener.hear(&self.tenant.id, &event))).ok();
            }
        }
    }
}

impl Tenant {
    /// Notes how fit an agent is now for a capability.
    pub(crate) fn rate(&self, groups: &mut Groups, agent: &Agent, capability: &Name, settings: &Routing) {
        let presence = self.presence(agent);
        let fitness = self.learning.lock().roster.fitness(agent, capability, presence, settings);
        groups.fitness.insert((agent.name.clone(), capability.clone()), fitness);
    }
    pub(crate) async fn load_society(&self, engine: &Engine) -> Result<()> {
        let society = Arc::new(self.stored::<Society>(engine, Society::ID).await?);
        for group in society.living() {
            self.keep_trail(&group.name, Arc::new(self.stored(engine, &group.name).await?));
        }
        self.keep_society(society);
        Ok(())
    }

    fn keep_society(&self, society: Arc<Society>) {
        if society.version > self.current().society.version {
            // A group that has been pruned may be formed again, with a new trail.
            Arc::make_mut(&mut self.trails.write()).retain(|group, _| society.groups.contains_key(group));
            self.change(|current| {
                current.society = std::cmp::max_by_key(society, current.society.clone(), |it| it.version)
            });
        }
    }

    fn keep_trail(&self, group: &str, trail: Arc<Trail>) {
        let mut trails = self.trails.write();
        let kept = Arc::make_mut(&mut trails).entry(group.into()).or_default();
        *kept = std::cmp::max_by_key(trail, kept.clone(), |trail| trail.version);
    }
}

impl Driven for Society {
    type Local = ();
    type Hint = ();
    const IS_ERASABLE: bool = true;
    const IS_KEPT: bool = true;

    fn notice(&self, event: &Event, _: &Place) -> Option<Notice> {
        notices::of_society(self, event)
    }

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Command]>) -> Result<World> {
        let Place { engine, tenant, .. } = &**place;
        if commands.is_some() {
            // Each command follows the files, and must not go back to older ones than another node has followed.
            engine.catch_up().await?;
        }
        let mut at_work = Vec::new();
        for group in self.living().filter(|group| group.state == GroupState::Dissolving) {
            let query =
                Query { list: lists::COUNCILS, name: Some(group.name.to_string()), limit: 1, ..Query::default() };
            at_work.extend(engine.store.rows(&tenant.id, query).await?.first().map(|_| group.name.clone()));
        }
        let current = tenant.current();
        let project = &current.revision.project;
        let mut groups = engine.groups(tenant, &current);
        for agent in project.agents.iter().filter(|agent| agent.can_coordinate()) {
            for offered in &agent.capabilities {
                tenant.rate(&mut groups, agent, offered.name(), &project.routing);
            }
        }
        let url = engine.options.url.clone();
        Ok(World { current: current.revision.clone(), current_number: current.number, groups, at_work, url })
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.keep_society(self.clone());
    }

    fn learn(&self, place: &Arc<Place>, _: &World, events: &[Event], _: Time) {
        place.announce(events.iter().filter_map(Lifecycle::of_society));
        // What a group has in flight can be looked up only now that it takes no more.
        if events.iter().any(|event| matches!(event, Event::GroupStateChanged { state: GroupState::Dissolving, .. })) {
            place.post([Input::tell::<Self>(Command::Review)]);
        }
    }
}

impl Driven for Trail {
    type Local = ();
    type Hint = ();
    const IS_ERASABLE: bool = true;
    const IS_KEPT: bool = true;

    async fn world(&self, place: &Arc<Place>, _: Option<&[&Self::Command]>) -> Result<Arc<Revision>> {
        Ok(place.tenant.current().revision.clone())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.keep_trail(place.id(), self.clone());
    }
}

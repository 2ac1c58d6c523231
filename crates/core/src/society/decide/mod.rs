//! Turns a command into events. Each does its own part, and then `settle` sees to what follows from it.

mod charter;
mod motion;
mod provision;
mod round;

use std::collections::BTreeMap;

use casehive_spec::{Motion, Name, Role, Topology};
use serde::{Deserialize, Serialize};

pub use round::Findings;

use super::{Channel, Event, Group, GroupState, Remains, Society, World};
use crate::{CaseId, CaseResult, Refusal, Turn};

#[derive(Clone, Serialize, Deserialize)]
pub enum Command {
    /// Takes in the files as they are now, and whatever else has changed.
    Review,
    /// The operator's, who may change anything.
    Order {
        group: Name,
        motions: Vec<Motion>,
    },
    /// A member's.
    Move {
        group: Name,
        motion: Motion,
        by: Name,
    },
    Resolve {
        number: u32,
        approved: bool,
        by: String,
    },
    Round(Findings),
    /// Those of these that have still ended.
    Prune(Remains),
    /// It needs another member.
    Crowded {
        group: Name,
    },
    /// A provisioned member has nothing to do.
    Idle {
        group: Name,
        agent: Name,
    },
    ErrandEnded {
        case: CaseId,
        result: CaseResult,
    },
}

struct Decider<'a, 't> {
    society: &'a mut Turn<'t, Society>,
    world: &'a World,
    /// As it was when the last change was settled.
    before: Society,
}

pub(super) fn decide(turn: &mut Turn<Society>, command: Command, world: &World) -> Result<(), Refusal> {
    let mut decider = Decider { before: Society::clone(turn), society: turn, world };
    decider.follow_files();
    decider.settle();
    match command {
        Command::Review => {}
        Command::Order { group, motions } => decider.order(&group, motions)?,
        Command::Move { group, motion, by } => decider.consider(&group, motion, by),
        Command::Resolve { number, approved, by } => decider.resolve(number, approved, by)?,
        Command::Round(findings) => decider.round(findings),
        Command::Prune(Remains { groups, channels }) => {
            let remains = decider.society.remains(|group| groups.contains(group), |id| channels.contains(id));
            decider.record(Event::GroupsPruned(remains));
        }
        Command::Crowded { group } => decider.provision(&group),
        Command::Idle { group, agent } => decider.retire(&group, &agent),
        Command::ErrandEnded { case, result } => decider.provisioned(case, result),
    }
    decider.settle();
    Ok(())
}

impl Decider<'_, '_> {
    fn record(&mut self, event: Event) {
        self.society.record(event);
    }

    fn group(&self, name: &str) -> Option<Group> {
        self.society.groups.get(name).cloned()
    }

    fn set_state(&mut self, group: &Name, state: GroupState) {
        self.record(Event::GroupStateChanged { group: group.clone(), state });
    }

    /// States, roles and channels follow the groups in the same commit, so no crash can come between.
    fn settle(&mut self) {
        for group in self.society.living().cloned().collect::<Vec<_>>() {
            let was_dissolving =
                self.before.groups.get(&group.name).is_some_and(|it| it.state == GroupState::Dissolving);
            match (group.state, group.members.is_empty()) {
                (GroupState::Forming, false) => self.set_state(&group.name, GroupState::Active),
                (GroupState::Active, true) => self.set_state(&group.name, GroupState::Forming),
                // What it has in flight is known only once it has stopped taking work.
                (GroupState::Dissolving, _) if was_dissolving && !self.world.at_work.contains(&group.name) => {
                    group.members.iter().for_each(|member| self.retire(&group.name, &member.name));
                    self.set_state(&group.name, GroupState::Dissolved);
                }
                _ => {}
            }
            self.settle_coordinator(&group.name);
        }
        self.drop_lapsed();
        let wanted: BTreeMap<_, _> =
            self.society.living().flat_map(Group::channels).map(|it| (it.id.clone(), it)).collect();
        let open: Vec<_> = self.society.channels.values().filter(|it| it.is_open()).cloned().collect();
        for channel in open.iter().filter(|channel| !wanted.contains_key(&channel.id)) {
            let last_members = Some(self.before.members_of(channel));
            self.record(Event::ChannelClosed(Channel { last_members, ..channel.clone() }));
        }
        for channel in wanted.into_values().filter(|channel| open.iter().all(|other| other.id != channel.id)) {
            self.record(Event::ChannelOpened(channel));
        }
        self.before = Society::clone(self.society);
    }

    fn settle_coordinator(&mut self, name: &Name) {
        let Some(group) = self.group(name) else { return };
        let is_able = |agent: &Name| group.member(agent).is_some() && self.can_coordinate(agent);
        let named = group.charter.as_ref().and_then(|charter| charter.coordinator.clone());
        let wanted = (group.topology == Topology::Hive && group.state != GroupState::Dissolved)
            .then(|| named.into_iter().chain(group.coordinator.clone()).find(is_able).or_else(|| self.fittest(&group)))
            .flatten();
        if wanted != group.coordinator {
            let role = Role::Coordinator;
            group
                .coordinator
                .into_iter()
                .for_each(|agent| self.record(Event::RoleReleased { group: name.clone(), agent, role }));
            wanted.into_iter().for_each(|agent| self.record(Event::RoleAdopted { group: name.clone(), agent, role }));
        }
    }

    fn can_coordinate(&self, agent: &str) -> bool {
        self.world.current.project.agent(agent).is_some_and(|agent| agent.can_coordinate())
    }

    /// Of the members that can coordinate, the most trusted at any of its capabilities; of equals, the first.
    fn fittest(&self, group: &Group) -> Option<Name> {
        let agents = group.members.iter().filter_map(|member| self.world.current.project.agent(&member.name));
        let rated = agents.filter(|agent| agent.can_coordinate()).flat_map(|agent| {
            agent
                .capabilities
                .iter()
                .map(move |offered| (self.world.groups.fitness(&agent.name, offered.name()), agent))
        });
        rated.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, agent)| agent.name.clone())
    }
}

//! A round: promoting teams, and the changes that casehive moves for a group.

use casehive_spec::{Motion, Name, Promotion, Topology, Transition};
use serde::{Deserialize, Serialize};

use super::Decider;
use crate::ENGINE;
use crate::society::state::Proposal;
use crate::society::{Event, Group, Origin};

/// What the shell has found by looking through cases and counters.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub teams: Vec<Vec<Name>>,
    /// Promoted groups whose members no longer work together.
    pub drifted: Vec<Name>,
    /// Groups that have done `stableAfter` tasks as they are.
    pub stable: Vec<Name>,
}

impl Decider<'_, '_> {
    pub(super) fn round(&mut self, Findings { mut teams, drifted, stable }: Findings) {
        let settings = &self.world.current.project.society;
        teams.retain(|members| !members.iter().any(|member| self.society.is_grouped(member)));
        // The count stops at what promotion needs, so a round that sees nothing new appends nothing.
        let count = |members: Vec<Name>| {
            let rounds = (self.society.standing_of(&members).0 + 1).min(settings.promote_after);
            (members, rounds)
        };
        let teams: Vec<_> = teams.into_iter().map(count).collect();
        if teams != self.society.sightings {
            self.record(Event::TeamsDetected { teams: teams.clone() });
        }
        for (members, _) in teams.into_iter().filter(|(_, rounds)| *rounds >= settings.promote_after) {
            if settings.promotion != Promotion::Off {
                self.propose(Proposal::Promotion { members }, ENGINE.into(), settings.promotion == Promotion::Auto);
            }
        }
        drifted.iter().for_each(|group| self.dissolve(group));
        for group in self.society.living().cloned().collect::<Vec<_>>() {
            let is_led = group.members.iter().any(|member| self.can_coordinate(&member.name));
            let (transition, to) = match group.topology {
                Topology::Swarm if stable.contains(&group.name) && is_led => (Transition::SwarmToHive, Topology::Hive),
                Topology::Hive if group.members.len() > settings.hive_size => (Transition::HiveToMesh, Topology::Mesh),
                _ => continue,
            };
            if self.allows(&group, transition) {
                self.consider(&group.name, Motion::Topology(to), ENGINE.into());
            }
        }
    }

    fn allows(&self, group: &Group, transition: Transition) -> bool {
        let declared = self.world.current.project.group(&group.name).and_then(|it| it.transitions.as_ref());
        declared.map_or(group.origin == Origin::Promoted, |transitions| transitions.allow(transition))
    }
}

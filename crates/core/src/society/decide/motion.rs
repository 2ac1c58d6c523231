//! Changes to a group: which are possible, which it may make by itself, and carrying them out.

use casehive_spec::{Charter, Motion, Name, Topology};

use super::Decider;
use crate::Refusal;
use crate::inbox::InboxEntry;
use crate::society::state::Proposal;
use crate::society::{Event, Group, GroupState, Origin};

/// Under the first a group may change nothing by itself, and over the second anything.
const FREEDOM: (f64, f64) = (0.3, 0.7);

/// More motions than this of one group do not reach the inbox, and a group cannot found more sub-groups.
const EACH_MAX: usize = 32;

fn is_free(group: &Group, motion: &Motion) -> bool {
    let is_leaderless = |topology| matches!(topology, Topology::Swarm | Topology::Mesh);
    let is_slight = match motion {
        Motion::Join(_) | Motion::Leave(_) => true,
        Motion::Topology(to) => is_leaderless(*to) && is_leaderless(group.topology),
        Motion::SubGroup { .. } | Motion::Dissolve(_) | Motion::SelfDetermination(_) => false,
    };
    group.self_determination > FREEDOM.1 || (group.self_determination >= FREEDOM.0 && is_slight)
}

impl Decider<'_, '_> {
    pub(super) fn order(&mut self, name: &Name, motions: Vec<Motion>) -> Result<(), Refusal> {
        let group = self.group(name).ok_or_else(|| Refusal::NotFound(format!("there is no group `{name}`")))?;
        motions.iter().try_for_each(|motion| self.would_change(&group, motion).map(drop))?;
        for motion in motions {
            self.carry_out(Proposal::Motion { group: name.clone(), motion }, "the operator".into());
        }
        Ok(())
    }

    /// Whether it would change anything, or why it cannot be done.
    fn would_change(&self, group: &Group, motion: &Motion) -> Result<bool, Refusal> {
        let invalid = |reason: String| Err(Refusal::Invalid(reason));
        match motion {
            Motion::Dissolve(wanted) => Ok(*wanted && group.is_open()),
            _ if !group.is_open() => Err(Refusal::Conflict(format!("the group `{}` is dissolved", group.name))),
            Motion::Topology(topology) => Ok(*topology != group.topology),
            Motion::Join(agent) if self.world.current.project.agent(agent).is_none() => {
                invalid(format!("there is no agent `{agent}` under `agents`"))
            }
            Motion::Join(agent) => Ok(group.member(agent).is_none()),
            Motion::Leave(agent) => Ok(group.member(agent).is_some()),
            Motion::SelfDetermination(value) | Motion::SubGroup { self_determination: Some(value), .. }
                if !(0.0..=1.0).contains(value) =>
            {
                invalid("a selfDetermination is from 0 to 1".into())
            }
            Motion::SelfDetermination(value) => Ok(*value != group.self_determination),
            Motion::SubGroup { name, members, .. } => {
                let siblings = self
                    .society
                    .living()
                    .filter(|it| it.origin == Origin::Founded && it.parent.as_ref() == Some(&group.name));
                match self.society.groups.get(name) {
                    Some(other) if other.is_open() && other.parent.as_ref() == Some(&group.name) => Ok(false),
                    Some(other) if other.state != GroupState::Dissolved || other.charter.is_some() => {
                        invalid(format!("there is already a group `{name}`"))
                    }
                    _ if !(1..=200).contains(&name.len()) || name.contains(|c: char| c == ':' || c.is_control()) => {
                        invalid("a group's name is one line of 1 to 200 bytes, with no `:`".into())
                    }
                    _ if siblings.count() >= EACH_MAX => invalid(format!("it has founded {EACH_MAX} sub-groups")),
                    _ if members.iter().all(|member| group.member(member).is_some()) => Ok(true),
                    _ => invalid("a sub-group's members must be the group's".into()),
                }
            }
        }
    }

    /// A motion that the group makes for itself, through a member or through casehive.
    pub(super) fn consider(&mut self, name: &Name, motion: Motion, by: Name) {
        let Some(group) = self.group(name).filter(Group::is_open) else { return };
        let raises = matches!(motion, Motion::SelfDetermination(value) | Motion::SubGroup { self_determination: Some(value), .. }
            if value > group.self_determination);
        let verdict = match raises {
            true => {
                Err(Refusal::Forbidden("a group cannot raise its selfDetermination, nor pass on a higher one".into()))
            }
            false => self.would_change(&group, &motion),
        };
        let is_its = |proposal: &&Proposal| matches!(proposal, Proposal::Motion { group, .. } if group == name);
        let waiting = self.society.pending.values().map(|pending| &pending.proposal).filter(is_its).count();
        match (verdict, is_free(&group, &motion)) {
            (Err(refusal), _) => {
                let reason = refusal.to_string();
                self.record(Event::MotionRefused { group: group.name, motion, by, reason, overstepped: raises });
            }
            (Ok(true), free) if free || waiting < EACH_MAX => {
                self.propose(Proposal::Motion { group: group.name, motion }, by, free)
            }
            (Ok(_), _) => {}
        }
    }

    /// A person is not asked what they are being asked, or have refused.
    pub(super) fn propose(&mut self, proposal: Proposal, by: Name, free: bool) {
        let asked = self.society.pending.values().map(|pending| &pending.proposal);
        if !free && asked.chain(&self.society.refused).any(|other| *other == proposal) {
            return;
        }
        let number = self.society.proposals + 1;
        self.record(Event::MotionMade { number, proposal: proposal.clone(), by: by.clone(), needs_approval: !free });
        if free {
            self.carry_out(proposal, by);
        }
    }

    pub(super) fn resolve(&mut self, number: u32, approved: bool, by: String) -> Result<(), Refusal> {
        let Some(pending) = self.society.pending.get(&number).cloned() else {
            return Err(InboxEntry::not_open((1..=self.society.proposals).contains(&number)));
        };
        self.record(Event::MotionDecided { number, outcome: InboxEntry::outcome(approved).into(), by });
        if approved {
            self.carry_out(pending.proposal, pending.by);
        }
        Ok(())
    }

    fn stands(&self, proposal: &Proposal) -> bool {
        match proposal {
            Proposal::Motion { group, motion } => {
                self.society.groups.get(group).is_some_and(|group| self.would_change(group, motion) == Ok(true))
            }
            Proposal::Promotion { members } => {
                members.iter().all(|it| !self.society.is_grouped(it) && self.world.current.project.agent(it).is_some())
            }
        }
    }

    pub(super) fn drop_lapsed(&mut self) {
        let lapsed = self.society.pending.iter().filter(|(_, pending)| !self.stands(&pending.proposal));
        for number in lapsed.map(|(number, _)| *number).collect::<Vec<_>>() {
            self.record(Event::MotionDecided { number, outcome: "LAPSED".into(), by: crate::ENGINE.into() });
        }
    }

    fn carry_out(&mut self, proposal: Proposal, by: Name) {
        let (group, motion) = match proposal {
            _ if !self.stands(&proposal) => return,
            Proposal::Motion { group, motion } => (group, motion),
            Proposal::Promotion { members } => {
                let mut names = (1..).map(|number| Name::from(&*format!("team-{number}")));
                let name = names.find(|name| !self.society.groups.contains_key(name)).unwrap_or_default();
                return self.form(
                    &name,
                    &Charter { topology: Topology::Swarm, members, ..Charter::default() },
                    Origin::Promoted,
                );
            }
        };
        let Some(Group { parent, self_determination: own, .. }) = self.group(&group) else { return };
        match motion {
            Motion::Topology(topology) => self.reshape(&group, topology, Some(by)),
            Motion::Join(agent) => self.join(&group, &agent),
            Motion::Leave(agent) => self.leave(&group, &agent),
            Motion::Dissolve(_) => self.dissolve(&group),
            Motion::SelfDetermination(value) => {
                self.record(Event::GroupAmended { group, parent, self_determination: value });
            }
            Motion::SubGroup { name, topology, members, self_determination } => {
                // The group's own value may have fallen while the motion waited.
                let self_determination = Some(self_determination.map_or(own, |value| value.min(own)));
                let charter = Charter { topology, members, coordinator: None, parent: Some(group), self_determination };
                self.form(&name, &charter, Origin::Founded);
            }
        }
    }

    pub(super) fn reshape(&mut self, name: &Name, to: Topology, by: Option<Name>) {
        if let Some(group) = self.group(name).filter(|group| group.topology != to) {
            self.record(Event::TopologyChanged { group: group.name, from: group.topology, to, by });
        }
    }

    pub(super) fn join(&mut self, group: &Name, agent: &Name) {
        if self.society.groups.get(group).is_some_and(|group| group.member(agent).is_none()) {
            self.record(Event::MemberJoined { group: group.clone(), agent: agent.clone(), provisioned: None });
        }
    }

    pub(super) fn leave(&mut self, group: &Name, agent: &Name) {
        self.retire(group, agent);
        if self.society.groups.get(group).is_some_and(|group| group.member(agent).is_some()) {
            self.record(Event::MemberLeft { group: group.clone(), agent: agent.clone() });
        }
    }

    /// The sub-groups that it founded go with it; those that the files declare stay.
    pub(super) fn dissolve(&mut self, name: &Name) {
        if self.society.groups.get(name).is_some_and(Group::is_open) {
            self.set_state(name, GroupState::Dissolving);
            let founded =
                self.society.living().filter(|it| it.origin == Origin::Founded && it.parent.as_ref() == Some(name));
            founded.map(|it| it.name.clone()).collect::<Vec<_>>().iter().for_each(|child| self.dissolve(child));
        }
    }
}

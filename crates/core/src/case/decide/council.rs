//! A binding that gives its task to a group: convening it, and what follows each round.

use casehive_spec::{Agent, Binding, Definition, Delegation, Name, NoAgreement, Role, Target, Topology};

use super::Decider;
use super::firing::EXHAUSTED;
use crate::case::event::{Event, Tried};
use crate::case::failure::Deadlock;
use crate::case::firing::PartId;
use crate::case::{Case, Exceeded, Failure};
use crate::digest;
use crate::plan::{Ask, Ballot, Council, Plan, Step, Vote};
use crate::routing::Fitness;
use crate::society::{GroupState, Society, Transcript};

/// A member that offers this would rather coordinate than one that offers nothing to the purpose.
const COORDINATE: &str = "coordinate";

impl Case {
    /// Each agent that one of its groups may turn to, with the capability that the agent must be rated at.
    pub fn voters<'a>(&'a self, definition: &'a Definition, society: &'a Society) -> Vec<(&'a Name, &'a Name)> {
        let mut voters = Vec::new();
        for binding in &definition.spec.bindings {
            let Some(group) = &binding.group else { continue };
            let Some(Target::Capability(capability)) = binding.target() else { continue };
            let present = society.groups.get(group).into_iter().flat_map(|group| &group.members);
            let convened = self.council(&binding.name).into_iter().flat_map(|council| &council.circle.members);
            voters.extend(present.map(|member| &member.name).chain(convened).map(|agent| (agent, capability)));
        }
        voters
    }
}

impl<'a> Decider<'a, '_> {
    pub(super) fn convene(&self, binding: &Binding, name: &Name) -> Result<Plan, Failure> {
        let group = self.world.groups.society.groups.get(name).ok_or_else(|| Failure::NoGroup(name.clone()))?;
        match group.state {
            GroupState::Active => {}
            GroupState::Forming => return Err(Failure::EmptyGroup(name.clone())),
            GroupState::Dissolving | GroupState::Dissolved => {
                return Err(Failure::DissolvedGroup(name.clone()));
            }
        }
        let declared = self.world.current.project.group(name).map(|it| it.agreement.clone()).unwrap_or_default();
        let (circle, agreement) = (group.into(), binding.agreement.over(&declared));
        Ok(Plan::Council(Box::new(Council {
            circle,
            agreement,
            seats: Vec::new(),
            states: Default::default(),
            slowed: false,
        })))
    }

    /// A task ends under the members that it began with, unless the project no longer has them. So renaming a group's
    /// agents heals its open tasks, as it does those of a lone agent.
    pub(super) fn replace_lost_members(&mut self) {
        let project = &self.world.current.project;
        let mut replacements = Vec::new();
        for (binding, firing) in self.case.firings() {
            let Some(Council { circle, .. }) = firing.plan.council() else { continue };
            let Some(group) = self.world.groups.society.groups.get(&circle.group) else { continue };
            let lost = circle.members.iter().filter(|name| project.agent(name).is_none());
            let present = group.members.iter().map(|member| &member.name).filter(|name| project.agent(name).is_some());
            for (from, to) in lost.zip(present.filter(|name| !circle.members.contains(name))) {
                let (binding, group) = (binding.clone(), group.name.clone());
                replacements.push(Event::MemberReplaced { binding, group, from: from.clone(), to: to.clone() });
            }
        }
        for event in replacements {
            self.record(event);
        }
    }

    pub(super) fn confer(&mut self, binding: &Binding) {
        let (Some(council), Some(Target::Capability(capability))) =
            (self.case.council(&binding.name).cloned(), binding.target())
        else {
            return;
        };
        for message in self.case.round_messages(&binding.name) {
            self.case.send::<Transcript>(&message.channel.clone(), &(message, None));
        }
        let outcome = match council.circle.topology {
            Topology::Hive => self.lead(binding, capability, &council),
            Topology::Swarm | Topology::Mesh | Topology::Many => self.vote(binding, capability, &council),
        };
        if let Err(reason) = outcome {
            self.exhaust(
                binding,
                EXHAUSTED,
                format!("the {} `{}` {reason}", council.circle.topology, council.circle.group),
            );
        }
    }

    fn begin_round(&mut self, binding: &Binding, round: u32, asks: Vec<Ask>) {
        let charge = asks.len() as u64;
        match self.afford(charge, &binding.name) {
            Ok(()) => self.record(Event::RoundBegan { binding: binding.name.clone(), round, asks, charge }),
            Err(reason) => self.run_out(reason),
        }
    }

    /// The members that do not exclude the task's domain, each with how fit it is for a capability.
    fn members(&self, binding: &Binding, council: &Council, capability: &Name) -> Vec<(&'a Agent, Fitness)> {
        let domain =
            self.domain(binding, &PartId { binding: binding.name.clone(), item: None, call: None }).ok().flatten();
        let agents = council.circle.members.iter().filter_map(|name| self.world.current.project.agent(name));
        let willing =
            agents.filter(|agent| !agent.offer(capability).is_some_and(|offer| offer.excludes(domain.as_deref())));
        willing.map(|agent| (agent, self.world.groups.fitness(&agent.name, capability))).collect()
    }

    fn vote(&mut self, binding: &Binding, capability: &Name, council: &Council) -> Result<(), Deadlock> {
        let mut members = self.members(binding, council, capability);
        members.retain(|(agent, _)| agent.offers(capability));
        let quorum = council.agreement.quorum.unwrap_or(members.len() / 2 + 1);
        members.retain(|(agent, _)| council.dropped().all(|(name, _)| *name != agent.name));
        // An unavailable member is waited for only if there could be no quorum without it.
        if members.iter().filter(|(_, fitness)| fitness.available).count() >= quorum {
            members.retain(|(_, fitness)| fitness.available);
        }
        members.sort_by_cached_key(|(agent, it)| {
            (!it.available, !it.sound, !it.free, digest(&[&self.case.id, &agent.name]))
        });
        let results = self.case.firing(&binding.name).map(|firing| firing.results.clone()).unwrap_or_default();
        let (ballots, voters) =
            (council.ballots(&results, &self.scope), members.iter().map(|it| it.0.name.clone()).collect());
        let agreed = match (Vote { council, ballots: &ballots, voters, quorum }).next() {
            Step::Ask { round, agents } => {
                let ask = |agent| Ask {
                    role: Role::Member,
                    capability: capability.clone(),
                    agents: vec![agent],
                    input: Vec::new(),
                };
                self.begin_round(binding, round, agents.into_iter().map(ask).collect());
                return Ok(());
            }
            Step::Agreed => true,
            Step::Split => false,
        };
        let (camps, settles) =
            (Ballot::camps(&ballots), council.agreement.on_no_agreement == Some(NoAgreement::Plurality));
        let trust = |ballot: &Ballot| members.iter().find(|it| it.0.name == *ballot.agent).map_or(0.0, |it| it.1.trust);
        let leading = camps.iter().filter(|camp| camp.len() == camps[0].len()).flatten();
        let Some(best) = leading.max_by(|a, b| trust(a).total_cmp(&trust(b))).filter(|_| agreed || settles) else {
            let answers = ballots.iter().map(|it| format!("{} answered {}", it.agent, it.key.preview()));
            let said: Vec<_> = answers.chain(council.dropped().map(|(_, error)| error.clone())).collect();
            return Err(if said.is_empty() {
                Deadlock::NoMember(capability.clone())
            } else {
                Deadlock::NoQuorum { quorum, said }
            });
        };
        if agreed {
            let (group, agents) = (council.circle.group.clone(), camps[0].iter().map(|it| it.agent.clone()).collect());
            self.record(Event::AgreementReached { binding: binding.name.clone(), group, on: best.key.clone(), agents });
        }
        self.conclude(binding, best.output.clone());
        Ok(())
    }

    fn lead(&mut self, binding: &Binding, capability: &Name, council: &Council) -> Result<(), Deadlock> {
        let round = match council.seats.last().filter(|seat| seat.ask.role == Role::Coordinator) {
            None => council.round() + 1,
            Some(failed) if failed.error.is_some() => failed.round,
            Some(answer) if answer.delegated.is_empty() => {
                let output = self.case.firing(&binding.name).and_then(|it| it.results.get(&(council.seats.len() - 1)));
                self.conclude(binding, output.cloned().unwrap_or_default());
                return Ok(());
            }
            Some(last) if last.round >= council.rounds() => {
                return Err(Deadlock::OutOfRounds(last.round));
            }
            Some(turn) => {
                self.delegate(binding, council, &turn.delegated);
                return Ok(());
            }
        };
        let Some(&chosen) = self.coordinators(binding, capability, council).first() else {
            let errors = council.dropped().map(|(_, error)| error.clone()).collect();
            return Err(Deadlock::NoCoordinator { capability: capability.clone(), errors });
        };
        let (from, to) = (council.circle.coordinator.clone(), chosen.name.clone());
        if from.as_ref() != Some(&to) {
            let failure =
                council.dropped().find(|(name, _)| Some(*name) == from.as_ref()).map(|(_, error)| error.clone());
            let unfit =
                if from.is_some() { "it is degraded or unavailable, or does not offer this" } else { "none is named" };
            let (group, reason) = (council.circle.group.clone(), failure.unwrap_or(unfit.into()));
            self.record(Event::CoordinatorReplaced {
                binding: binding.name.clone(),
                group,
                from,
                to: to.clone(),
                reason,
            });
        }
        let ask = Ask { role: Role::Coordinator, capability: capability.clone(), agents: vec![to], input: Vec::new() };
        self.begin_round(binding, round, vec![ask]);
        Ok(())
    }

    /// The best first. A member that cannot delegate, but offers the capability, can still answer by itself.
    fn coordinators(&self, binding: &Binding, capability: &Name, council: &Council) -> Vec<&'a Agent> {
        let named =
            self.world.current.project.group(&council.circle.group).and_then(|it| it.charter.coordinator.as_ref());
        let mut members = self.members(binding, council, capability);
        members.retain(|(agent, _)| agent.can_coordinate() || agent.offers(capability));
        members.retain(|(agent, _)| council.dropped().all(|(name, _)| *name != agent.name));
        let rank = |(agent, fitness): &(&Agent, Fitness)| {
            let is_apt = named == Some(&agent.name) || agent.offers(capability) || agent.offers(COORDINATE);
            let is_sitting = council.circle.coordinator.as_ref() == Some(&agent.name);
            ((is_apt, fitness.available, fitness.sound), (agent.can_coordinate(), is_sitting), fitness.trust)
        };
        members.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        members.into_iter().map(|(agent, _)| agent).collect()
    }

    /// Whether the part is a coordinator's, and another member that is apt could take over from it.
    pub(super) fn has_deputy(&self, binding: &Binding, part: &PartId) -> bool {
        let seat = self.case.seat(part).filter(|seat| seat.ask.role == Role::Coordinator);
        seat.zip(self.case.council(&binding.name)).is_some_and(|(seat, council)| {
            let is_apt = |agent: &Agent| agent.offers(&seat.ask.capability) || agent.offers(COORDINATE);
            let others = self.coordinators(binding, &seat.ask.capability, council);
            others.into_iter().any(|agent| is_apt(agent) && !seat.ask.agents.contains(&agent.name))
        })
    }

    pub(super) fn allow_delegation(&mut self, tried: &Tried, parts: &[Delegation]) -> Result<(), Failure> {
        if self.case.seat(&tried.part).is_none_or(|seat| seat.ask.role != Role::Coordinator) {
            self.record(Event::RoleOverstepped {
                agent: tried.agent.clone(),
                reason: Failure::MayNotDelegate.to_string(),
            });
            return Err(Failure::MayNotDelegate);
        }
        match (parts.len(), self.world.limits().for_each_items) {
            (count, limit) if (1..=limit).contains(&count) => Ok(()),
            (parts, limit) => Err(Exceeded::Delegations { parts, limit }.into()),
        }
    }

    fn delegate(&mut self, binding: &Binding, council: &Council, parts: &[Delegation]) {
        let (circle, coordinator) = (&council.circle, council.circle.coordinator.clone().unwrap_or_default());
        let ask = |Delegation { capability, input, agent, .. }: &Delegation| {
            let members = self.members(binding, council, capability).into_iter().map(|(member, _)| member);
            let offering =
                members.filter(|it| it.offers(capability) && agent.as_ref().is_none_or(|name| *name == it.name));
            let mut agents: Vec<_> = offering.map(|member| member.name.clone()).collect();
            if agents.len() > 1 {
                agents.retain(|name| *name != coordinator);
            }
            Ask { role: Role::Member, capability: capability.clone(), agents, input: vec![input.clone()] }
        };
        let asks = parts.iter().map(ask).collect();
        if parts.len() > self.world.current.project.society.storm.saturating_mul(circle.members.len()) {
            self.record(Event::StormDetected {
                binding: binding.name.clone(),
                group: circle.group.clone(),
                agent: coordinator,
            });
        }
        self.begin_round(binding, council.round(), asks);
    }

    /// A swarm's members are alike, so one that has joined since may take a first turn that nobody has begun.
    pub(super) fn stand_ins(&self, part: &PartId) -> Vec<&'a Name> {
        let is_open = |council: &&Council| {
            let is_untried =
                council.seats.get(part.index()).is_some_and(|seat| seat.round == 1 && seat.agent.is_none());
            council.circle.topology == Topology::Swarm && is_untried
        };
        let Some(council) = self.case.council(&part.binding).filter(is_open) else { return Vec::new() };
        let members =
            self.world.groups.society.groups.get(&council.circle.group).into_iter().flat_map(|it| &it.members);
        members.map(|member| &member.name).filter(|name| !council.circle.members.contains(name)).collect()
    }

    pub(super) fn is_slowed(&self, binding: &Binding) -> bool {
        self.case.council(&binding.name).filter(|council| council.slowed).is_some_and(|council| {
            self.case.attempts_owed().filter(|it| it.part.binding == binding.name).count()
                >= council.circle.members.len()
        })
    }

    pub(super) fn ends_work_of_dissolving_group(&self, event: &Event) -> bool {
        let is_dissolving = |council: &Council| {
            let group = self.world.groups.society.groups.get(&council.circle.group);
            group.is_some_and(|group| group.state == GroupState::Dissolving)
        };
        let ends = |name: &Name| match event {
            Event::BindingCompleted { binding, .. } | Event::BindingAbandoned { binding } => binding == name,
            Event::BindingExhausted(exhausted) => exhausted.binding == *name,
            event => event.ends_case(),
        };
        self.case.firings().any(|(name, firing)| firing.plan.council().is_some_and(is_dissolving) && ends(name))
    }
}

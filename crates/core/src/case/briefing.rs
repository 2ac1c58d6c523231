//! What an agent sees of its society. It is worked out for each attempt, and holds nothing from another case but the
//! group's pheromones.

use casehive_expr::Json;
use casehive_spec::{Agent, Briefing, Colleague, Message, Name, PartResult, Pheromone, Role, Skill, Topology};
use serde_json::json;

use super::firing::{Firing, PartId};
use super::{Attempt, Case, World};
use crate::Time;
use crate::plan::{Ballot, Circle, Council};
use crate::society::{Channel, Stance, faded};
use crate::stats::rounded;

impl Case {
    /// The group that an agent does a part in: the binding's, or else its own.
    pub(super) fn circle(&self, part: &PartId, agent: &str, world: &World) -> Option<Circle> {
        let own = || Some(world.groups.society.groups.get(&world.groups.stance(agent)?.group?)?.into());
        self.council(&part.binding).filter(|_| part.call.is_none()).map(|council| council.circle.clone()).or_else(own)
    }

    pub(super) fn briefing(&self, Attempt { part, agent, .. }: &Attempt, world: &World, now: Time) -> Briefing {
        let (circle, seat) = (self.circle(part, agent, world), self.seat(part));
        let Stance { group, topology, authority, self_determination } =
            match circle.as_ref().filter(|_| seat.is_some()) {
                Some(Circle { group, topology, self_determination, .. }) => Stance {
                    group: Some(group.clone()),
                    topology: Some(*topology),
                    authority: topology.authority(),
                    self_determination: *self_determination,
                },
                None => world.groups.stance(agent).unwrap_or_else(|| {
                    Stance::by_default(world.definition.spec.society, &world.current.project.society)
                }),
            };
        // Members of `many` answer independently, and so see nothing of one another.
        let members = circle.iter().filter(|it| it.topology != Topology::Many).flat_map(|circle| &circle.members);
        let is_for = |message: &Message| message.to.as_ref().is_none_or(|to| to == agent || message.from == *agent);
        let messages = self.messages.iter().filter(|(message, audience)| audience.contains(agent) && is_for(message));
        let swarm = group.as_ref().filter(|_| topology == Some(Topology::Swarm));
        let mut briefing = Briefing {
            role: seat.map(|seat| seat.ask.role).or(group.as_ref().map(|_| Role::Member)),
            communication: topology.map(|topology| topology.communication().to_vec()).unwrap_or_default(),
            members: members
                .filter_map(|name| world.current.project.agent(name))
                .map(|it| colleague(it, world))
                .collect(),
            pheromones: swarm.map(|group| world.groups.pheromones(group, now)).unwrap_or_default(),
            messages: messages
                .filter(|_| topology != Some(Topology::Many))
                .map(|(message, _)| message.clone())
                .collect(),
            round: 1,
            group,
            topology,
            authority,
            self_determination,
            ..Briefing::default()
        };
        if let Some((firing, council)) = seat.and(self.firing(&part.binding).zip(self.council(&part.binding))) {
            briefing.round = seat.map_or(1, |seat| seat.round);
            briefing.rounds_left = council.rounds().saturating_sub(briefing.round);
            briefing.state = council.states.get(agent).cloned().unwrap_or_default();
            self.add_answers(&mut briefing, (firing, council), agent, world, now);
        }
        briefing
    }

    fn add_answers(
        &self,
        briefing: &mut Briefing,
        (firing, council): (&Firing, &Council),
        agent: &Name,
        world: &World,
        now: Time,
    ) {
        let (round, scope) = (briefing.round, world.scope());
        let sees_all = briefing.role == Some(Role::Coordinator) || council.circle.topology == Topology::Mesh;
        let earlier =
            council.seats.iter().enumerate().filter(|(_, it)| it.round < round && it.ask.role == Role::Member);
        for (index, seat) in earlier.filter(|(_, seat)| sees_all || seat.agent.as_ref() == Some(agent)) {
            briefing.messages.extend(self.exchange(firing, index));
            let result = PartResult {
                capability: seat.ask.capability.clone(),
                input: seat.ask.input.first().cloned().unwrap_or_default(),
                agent: seat.agent.clone(),
                round: seat.round,
                output: firing.results.get(&index).filter(|_| seat.error.is_none()).cloned(),
                error: seat.error.clone(),
            };
            let list = if seat.round + 1 == round { &mut briefing.results } else { &mut briefing.earlier_results };
            list.extend(sees_all.then_some(result));
        }
        if council.circle.topology == Topology::Swarm {
            let (half_life, ballots) =
                (world.current.project.society.pheromone_half_life.0, council.ballots(&firing.results, &scope));
            let strength =
                |it: &&Ballot| faded(1.0, now.since(council.seats[it.part].ended_at.unwrap_or(now)), half_life);
            let pheromone = |camp: Vec<&Ballot>| Pheromone {
                name: camp[0].key.to_text(),
                strength: rounded(camp.iter().map(strength).sum(), 4),
                depositors: camp.len(),
                output: camp[0].output.clone(),
            };
            briefing.pheromones.splice(..0, Ballot::camps(&ballots).into_iter().map(pheromone));
        }
    }

    /// What one member's part amounts to on its group's channels.
    fn exchange(&self, firing: &Firing, index: usize) -> Vec<Message> {
        let (Some(Council { circle, .. }), Some(seat)) = (firing.plan.council(), firing.plan.seat(index)) else {
            return Vec::new();
        };
        let Some(agent) = seat.agent.as_ref().filter(|_| seat.ask.role == Role::Member) else { return Vec::new() };
        let (output, case_id) = (firing.results.get(&index).cloned().unwrap_or_default(), Some(self.id.to_string()));
        let message = |channel: &Channel, from: &Name, to: Option<&Name>, body| Message {
            channel: channel.id.clone(),
            from: from.clone(),
            to: to.cloned(),
            body,
            case_id: case_id.clone(),
        };
        match (circle.topology, circle.coordinator.as_ref().filter(|it| *it != agent)) {
            (Topology::Mesh, _) if seat.error.is_none() => {
                vec![message(&Channel::of_mesh(&circle.group)[0], agent, None, output)]
            }
            (Topology::Hive, Some(coordinator)) => {
                let asked = json!({"capability": seat.ask.capability, "input": seat.ask.input.first()});
                let answer = seat.error.as_ref().map_or(output, |error| Json::from(json!({"error": error})));
                let channel = Channel::private(&circle.group, agent);
                vec![
                    message(&channel, coordinator, Some(agent), asked.into()),
                    message(&channel, agent, Some(coordinator), answer),
                ]
            }
            _ => Vec::new(),
        }
    }

    /// The messages of the members' parts that have just ended.
    pub(super) fn round_messages(&self, binding: &str) -> Vec<Message> {
        let Some((firing, council)) = self.firing(binding).zip(self.council(binding)) else { return Vec::new() };
        let latest =
            council.seats.iter().rev().take_while(|it| it.round == council.round() && it.ask.role == Role::Member);
        (council.seats.len() - latest.count()..council.seats.len())
            .flat_map(|index| self.exchange(firing, index))
            .collect()
    }
}

fn colleague(agent: &Agent, world: &World) -> Colleague {
    let skill = |name: &Name| {
        let (offer, declared) = (agent.offer(name), world.definition.capability(name));
        Skill {
            name: name.clone(),
            description: offer.and_then(|it| it.description.clone()).or_else(|| declared?.description.clone()),
            parameters: offer.and_then(|it| it.parameters.as_ref()).map(|schema| schema.json().clone()).into(),
        }
    };
    let capabilities = agent.capabilities.iter().map(|offered| skill(offered.name())).collect();
    Colleague { name: agent.name.clone(), description: agent.description.clone(), capabilities }
}

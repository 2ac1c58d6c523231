//! What an agent says to its group beside its answer: deposits, posts and a motion.

use casehive_expr::Json;
use casehive_spec::{GroupActions, Message, Name, Post, Topology};

use super::Decider;
use crate::case::event::{Event, Tried};
use crate::case::failure::Overstep;
use crate::plan::Circle;
use crate::society::{self, Channel, Society, Trail, TrailCommand, Transcript};

impl Decider<'_, '_> {
    pub(super) fn take_actions(&mut self, tried: &Tried, GroupActions { deposit, post, motion, .. }: &GroupActions) {
        let (agent, deposits) = (&tried.agent, deposit.clone().unwrap_or_default());
        if deposits.is_empty() && post.is_none() && motion.is_none() {
            return;
        }
        let circle = self.case.circle(&tried.part, agent, self.world);
        if !deposits.is_empty() {
            // Even outside a group, since the agents that raise the same signals may be a team.
            self.record(Event::SignalsRaised {
                agent: agent.clone(),
                names: deposits.iter().map(|it| it.name.clone()).collect(),
            });
            if let Some(Circle { group, members, .. }) = circle.clone() {
                let deposit = TrailCommand::Deposit {
                    group: group.clone(),
                    members: members.len(),
                    agent: agent.clone(),
                    deposits,
                };
                self.case.send::<Trail>(&group, &deposit);
            }
        }

        let mut refusal = None;
        for post in post.iter().flatten() {
            match circle.as_ref().ok_or(Overstep::NoGroup("post")).and_then(|circle| self.address(circle, agent, post))
            {
                Ok(channels) => {
                    channels.into_iter().for_each(|(channel, audience)| self.post(agent, post, channel, audience))
                }
                Err(reason) => refusal = Some(reason),
            }
        }
        match (motion.clone(), circle) {
            (Some(motion), Some(Circle { group, .. })) => {
                self.case.send::<Society>(Society::ID, &society::Command::Move { group, motion, by: agent.clone() });
            }
            (Some(_), None) => refusal = Some(Overstep::NoGroup("make a motion")),
            (None, _) => {}
        }
        if let Some(overstep) = refusal {
            self.record(Event::RoleOverstepped { agent: agent.clone(), reason: overstep.to_string() });
        }
    }

    /// The channels that a post goes to, each with its members. A hive's coordinator reaches everybody by them all.
    fn address(&self, circle: &Circle, from: &Name, post: &Post) -> Result<Vec<(Name, Vec<Name>)>, Overstep> {
        let society = &self.world.groups.society;
        let pair = |member: &Name| {
            (Channel::private(&circle.group, member), circle.coordinator.iter().chain([member]).cloned().collect())
        };
        let mut reach: Vec<(Channel, Vec<Name>)> = match circle.topology {
            Topology::Hive => {
                circle.members.iter().filter(|it| Some(*it) != circle.coordinator.as_ref()).map(pair).collect()
            }
            Topology::Mesh => {
                Channel::of_mesh(&circle.group).into_iter().take(1).map(|it| (it, circle.members.clone())).collect()
            }
            Topology::Swarm | Topology::Many => Vec::new(),
        };
        if let Some(wanted) = &post.channel {
            let shared =
                society.groups.get(&circle.group).into_iter().flat_map(|group| society.open_channels_of(group));
            let others = shared.chain(society.channels.get(wanted).filter(|channel| channel.is_open()));
            for channel in others {
                let is_known = reach.iter().any(|(known, _)| known.id == channel.id);
                reach.extend((!is_known).then(|| (channel.clone(), society.members_of(channel))));
            }
            reach.retain(|(channel, _)| channel.id == *wanted || Json::of(&channel.kind).as_str() == Some(wanted));
        }
        reach.retain(|(_, members)| members.contains(from) && post.to.as_ref().is_none_or(|to| members.contains(to)));
        if reach.is_empty() {
            let Post { channel, to, .. } = post.clone();
            return Err(Overstep::NoChannel { topology: circle.topology, group: circle.group.clone(), channel, to });
        }
        Ok(reach.into_iter().map(|(channel, members)| (channel.id, members)).collect())
    }

    fn post(&mut self, from: &Name, post: &Post, channel: Name, audience: Vec<Name>) {
        let (to, body, case_id) = (post.to.clone(), post.body.clone(), Some(self.case.id.to_string()));
        let message = Message { channel: channel.clone(), from: from.clone(), to, body, case_id };
        self.case.send::<Transcript>(&channel, &(message.clone(), None));
        self.record(Event::MessageHeard { message, audience });
    }
}

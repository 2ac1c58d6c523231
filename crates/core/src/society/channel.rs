//! Which channels the groups have, who is in each, and the stream of one channel's messages.

use casehive_spec::{Message, Name, Topology};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Group, GroupState, Society};
use crate::system_case::ToCase;
use crate::{Refusal, Stream, Time, Turn};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    pub id: Name,
    pub kind: ChannelKind,
    /// None for the federation, which is every mesh's.
    pub group: Option<Name>,
    /// In a private channel: the one who is not the coordinator.
    pub member: Option<Name>,
    /// Once it is closed: its members then, who can still read it.
    pub last_members: Option<Vec<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChannelKind {
    Private,
    Group,
    Relay,
    Federation,
}

impl Channel {
    fn new(kind: ChannelKind, id: &str, group: Option<&Name>, member: Option<&Name>) -> Self {
        Self { id: id.into(), kind, group: group.cloned(), member: member.cloned(), last_members: None }
    }

    /// Its id does not name the coordinator, so that it lasts through a change of that.
    pub(crate) fn private(group: &Name, member: &Name) -> Self {
        Self::new(ChannelKind::Private, &format!("{group}:private:{member}"), Some(group), Some(member))
    }

    /// The group channel, the relay and the federation.
    pub(crate) fn of_mesh(group: &Name) -> [Self; 3] {
        [
            Self::new(ChannelKind::Group, &format!("{group}:group"), Some(group), None),
            Self::new(ChannelKind::Relay, &format!("{group}:relay"), Some(group), None),
            Self::new(ChannelKind::Federation, "federation", None, None),
        ]
    }

    pub fn is_open(&self) -> bool {
        self.last_members.is_none()
    }
}

impl Group {
    /// Those that its topology gives it.
    pub(super) fn channels(&self) -> Vec<Channel> {
        match self.topology {
            _ if self.state == GroupState::Dissolved => Vec::new(),
            Topology::Hive => {
                let members = self.members.iter().filter(|member| Some(&member.name) != self.coordinator.as_ref());
                members.map(|member| Channel::private(&self.name, &member.name)).collect()
            }
            Topology::Mesh => Channel::of_mesh(&self.name).into(),
            Topology::Swarm | Topology::Many => Vec::new(),
        }
    }
}

impl Society {
    /// Whether a group's members share a channel.
    fn shares(&self, group: &Group, channel: &Channel) -> bool {
        let (owner, is_own) = (channel.group.as_ref(), channel.group.as_ref() == Some(&group.name));
        match channel.kind {
            ChannelKind::Private | ChannelKind::Group => is_own,
            ChannelKind::Relay => {
                let parent = owner.and_then(|owner| self.groups.get(owner)?.parent.as_ref());
                is_own || group.parent.as_ref() == owner || parent == Some(&group.name)
            }
            ChannelKind::Federation => group.topology == Topology::Mesh,
        }
    }

    pub fn open_channels_of<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Channel> {
        let is_living = group.state != GroupState::Dissolved;
        self.channels.values().filter(move |channel| is_living && channel.is_open() && self.shares(group, channel))
    }

    pub fn members_of(&self, channel: &Channel) -> Vec<Name> {
        let groups = self.living().filter(|group| self.shares(group, channel));
        let mut members: Vec<_> = match (&channel.last_members, &channel.member) {
            (Some(members), _) => members.clone(),
            (None, Some(member)) => {
                groups.filter_map(|group| group.coordinator.clone()).chain([member.clone()]).collect()
            }
            (None, None) => groups.flat_map(Group::names).collect(),
        };
        members.sort();
        members.dedup();
        members
    }
}

/// One channel's messages, which are its events. Whoever sends one has checked that the sender may.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename = "MESSAGE_POSTED")]
pub struct Posted {
    #[serde(flatten)]
    pub message: Message,
}

impl Stream for Transcript {
    const KIND: &'static str = "channel";
    /// With who may read it, if its case has yet to hear of it.
    type Command = (Message, Option<Vec<Name>>);
    type Event = Posted;
    type World = ();

    fn decide(turn: &mut Turn<Self>, (message, audience): Self::Command, (): &()) -> Result<(), Refusal> {
        if let Some((case, audience)) = message.case_id.as_ref().zip(audience) {
            ToCase::Hear { message: &message, audience }.send(turn, case);
        }
        turn.record(Posted { message });
        Ok(())
    }

    fn apply(&mut self, _: &Posted, _: Time) {}
}

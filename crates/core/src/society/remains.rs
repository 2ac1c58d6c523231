//! What is left of groups and channels that have ended, and can be pruned.

use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use super::{Group, GroupState, Society};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remains {
    pub groups: Vec<Name>,
    pub channels: Vec<Name>,
}

impl Remains {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.channels.is_empty()
    }
}

impl Society {
    /// Those among some groups and channels. A group that the files still declare stays, or it would be formed again.
    pub fn remains(&self, is_group_among: impl Fn(&Name) -> bool, is_channel_among: impl Fn(&Name) -> bool) -> Remains {
        let (closed, staying): (Vec<_>, Vec<_>) =
            self.channels.values().partition(|it| !it.is_open() && is_channel_among(&it.id));
        let has_ended = |group: &&Group| {
            let name = Some(&group.name);
            group.state == GroupState::Dissolved
                && group.charter.is_none()
                && staying.iter().all(|channel| channel.group.as_ref() != name)
                && self.living().all(|child| child.parent.as_ref() != name)
        };
        let groups = self.groups.values().filter(has_ended).map(|group| group.name.clone());
        Remains {
            groups: groups.filter(is_group_among).collect(),
            channels: closed.iter().map(|it| it.id.clone()).collect(),
        }
    }
}

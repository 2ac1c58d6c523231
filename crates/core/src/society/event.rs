//! What can happen to a tenant's groups. These are stored: a field may be added, and no more.

use casehive_spec::areas::{AUTONOMY, COORDINATION, SAFETY};
use casehive_spec::{Charter, Motion, Name, Role, Topology};
use serde::{Deserialize, Serialize};

use super::state::Proposal;
use super::{Channel, GroupState, Origin, Remains};
use crate::CaseId;
use crate::health::{Cause, Count};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    GroupFormed {
        group: Name,
        topology: Topology,
        parent: Option<Name>,
        self_determination: f64,
        origin: Origin,
    },
    /// What the files say of it has changed. None if they no longer have it.
    GroupDeclared {
        group: Name,
        charter: Option<Charter>,
    },
    GroupAmended {
        group: Name,
        parent: Option<Name>,
        self_determination: f64,
    },
    GroupStateChanged {
        group: Name,
        state: GroupState,
    },
    TopologyChanged {
        group: Name,
        from: Topology,
        to: Topology,
        /// A member, the operator, or casehive. None for the files.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Name>,
    },
    MemberJoined {
        group: Name,
        agent: Name,
        provisioned: Option<Vec<Name>>,
    },
    MemberLeft {
        group: Name,
        agent: Name,
    },
    RoleAdopted {
        group: Name,
        agent: Name,
        role: Role,
    },
    RoleReleased {
        group: Name,
        agent: Name,
        role: Role,
    },
    ChannelOpened(Channel),
    ChannelClosed(Channel),
    GroupsPruned(Remains),

    MotionMade {
        number: u32,
        #[serde(flatten)]
        proposal: Proposal,
        by: Name,
        needs_approval: bool,
    },
    /// `APPROVED`, `REJECTED`, or `LAPSED` if it could no longer be carried out.
    MotionDecided {
        number: u32,
        outcome: String,
        by: String,
    },
    MotionRefused {
        group: Name,
        motion: Motion,
        by: Name,
        reason: String,
        overstepped: bool,
    },
    TeamsDetected {
        teams: Vec<(Vec<Name>, u32)>,
    },

    ProvisionRequested {
        group: Name,
        agent: Name,
        case_id: CaseId,
    },
    ProvisionCompleted {
        group: Name,
        case_id: CaseId,
    },
    ProvisionFailed {
        group: Name,
        case_id: CaseId,
        reason: String,
    },
}

impl Event {
    /// The group that it changes, if it changes one that exists.
    pub(super) fn group(&self) -> Option<&Name> {
        match self {
            Self::GroupDeclared { group, .. }
            | Self::GroupAmended { group, .. }
            | Self::GroupStateChanged { group, .. }
            | Self::TopologyChanged { group, .. }
            | Self::MemberJoined { group, .. }
            | Self::MemberLeft { group, .. }
            | Self::RoleAdopted { group, .. }
            | Self::RoleReleased { group, .. }
            | Self::ProvisionRequested { group, .. }
            | Self::ProvisionCompleted { group, .. }
            | Self::ProvisionFailed { group, .. } => Some(group),
            _ => None,
        }
    }

    pub(super) fn counter(&self) -> Option<(String, f64)> {
        Some(match self {
            Self::GroupFormed { origin: Origin::Promoted, .. } | Self::ProvisionCompleted { .. } => {
                Count::of(COORDINATION).good(1)
            }
            Self::ProvisionFailed { .. } => Count::of(COORDINATION).bad(1, None),
            Self::ProvisionRequested { .. } => Count::of(AUTONOMY).good(1),
            Self::MotionRefused { overstepped: true, by, .. } => {
                Count::of(SAFETY).bad(1, Some((by, Cause::Overstepped)))
            }
            _ => return None,
        })
    }
}

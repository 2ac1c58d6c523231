//! What a program that embeds casehive can hear of its cases and groups.

use casehive_spec::{Name, Role, Topology};

use crate::CaseId;
use crate::case::{self, Status};
use crate::society::{self, GroupState};

/// Something that has happened to a case or a group.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Lifecycle {
    /// A case has started, been suspended or resumed, or ended.
    WorkState {
        case: String,
        status: Status,
    },
    Assigned {
        case: String,
        binding: Name,
        agent: Name,
    },
    GroupState {
        group: Name,
        state: GroupState,
    },
    TopologyChanged {
        group: Name,
        from: Topology,
        to: Topology,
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
    Joined {
        group: Name,
        agent: Name,
    },
    Left {
        group: Name,
        agent: Name,
    },
}

/// Hears of each thing once it is on disk, on the node that wrote it. It is not told again after a crash.
pub trait LifecycleListener: Send + Sync {
    /// The case or the society waits for this to return.
    fn hear(&self, tenant: &str, event: &Lifecycle);
}

impl Lifecycle {
    #[doc(hidden)]
    pub fn of_case(event: &case::Event, case: &CaseId) -> Option<Self> {
        let status = match event {
            case::Event::TaskDispatched { part, agent, .. } => {
                return Some(Self::Assigned {
                    case: case.to_string(),
                    binding: part.binding.clone(),
                    agent: agent.clone(),
                });
            }
            case::Event::CaseStarted(_) | case::Event::CaseResumed => Status::Running,
            case::Event::CaseSuspended { .. } => Status::Suspended,
            case::Event::CaseCompleted(_) => Status::Completed,
            case::Event::CaseFaulted(_) => Status::Faulted,
            case::Event::CaseCancelled(_) => Status::Cancelled,
            _ => return None,
        };
        Some(Self::WorkState { case: case.to_string(), status })
    }

    #[doc(hidden)]
    pub fn of_society(event: &society::Event) -> Option<Self> {
        Some(match event.clone() {
            society::Event::GroupFormed { group, .. } => Self::GroupState { group, state: GroupState::Forming },
            society::Event::GroupStateChanged { group, state } => Self::GroupState { group, state },
            society::Event::TopologyChanged { group, from, to, .. } => Self::TopologyChanged { group, from, to },
            society::Event::MemberJoined { group, agent, .. } => Self::Joined { group, agent },
            society::Event::MemberLeft { group, agent } => Self::Left { group, agent },
            society::Event::RoleAdopted { group, agent, role } => Self::RoleAdopted { group, agent, role },
            society::Event::RoleReleased { group, agent, role } => Self::RoleReleased { group, agent, role },
            _ => return None,
        })
    }
}

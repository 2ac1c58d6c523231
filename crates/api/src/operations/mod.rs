//! The one list of operations. A request's doc comment is its description in OpenAPI.

mod agents;
mod attempts;
mod audit;
mod bulk;
mod caps;
mod cases;
mod channels;
mod cloud_events;
mod evolution;
mod groups;
mod health;
mod history;
mod improvements;
mod inbox;
mod mend;
mod project;
mod quotas;
mod remote;
mod spend;
mod steer;
mod store;
mod tokens;
mod traffic;
mod triggers;

pub use agents::*;
pub use attempts::*;
pub use audit::*;
pub use bulk::*;
pub use caps::*;
pub use cases::*;
pub use channels::*;
pub use cloud_events::*;
pub use evolution::*;
pub use groups::*;
pub use health::*;
pub use history::*;
pub use improvements::*;
pub use inbox::*;
pub use mend::*;
pub use project::*;
pub use quotas::*;
pub use remote::*;
pub use spend::*;
pub use steer::*;
pub use store::*;
pub use tokens::*;
pub use traffic::*;
pub use triggers::*;

use crate::Described;

pub static OPERATIONS: &[Described] = &[
    Described::of::<StartCase>(),
    Described::of::<ListCases>(),
    Described::of::<GetCase>(),
    Described::of::<ListCaseEvents>(),
    Described::of::<ListAttempts>(),
    Described::of::<GetAttempt>(),
    Described::of::<GetTimeline>(),
    Described::of::<GetContext>(),
    Described::of::<ExplainCase>(),
    Described::of::<SignalCase>(),
    Described::of::<SuspendCase>(),
    Described::of::<ResumeCase>(),
    Described::of::<CancelCase>(),
    Described::of::<RetryCase>(),
    Described::of::<RerunCase>(),
    Described::of::<UpgradeCase>(),
    Described::of::<StartBulk>(),
    Described::of::<GetBulk>(),
    Described::of::<GiveFeedback>(),
    Described::of::<ListInbox>(),
    Described::of::<ListOwnInbox>(),
    Described::of::<ResolveInbox>(),
    Described::of::<PublishEvent>(),
    Described::of::<ListTriggers>(),
    Described::of::<FireTrigger>(),
    Described::of::<ReadFeed>(),
    Described::of::<SetCostCap>(),
    Described::of::<ListAgents>(),
    Described::of::<GetAgent>(),
    Described::of::<GetTraffic>(),
    Described::of::<GetSpend>(),
    Described::of::<GetQuality>(),
    Described::of::<ListQuotas>(),
    Described::of::<PauseAgent>(),
    Described::of::<ResumeAgent>(),
    Described::of::<ListGroups>(),
    Described::of::<GetGroup>(),
    Described::of::<SetTopology>(),
    Described::of::<ChangeMembers>(),
    Described::of::<DissolveGroup>(),
    Described::of::<ListTeams>(),
    Described::of::<ListMessages>(),
    Described::of::<PostMessage>(),
    Described::of::<GetHealth>(),
    Described::of::<GetHealthHistory>(),
    Described::of::<Observe>(),
    Described::of::<GetReadiness>(),
    Described::of::<GetEvolution>(),
    Described::of::<RunTick>(),
    Described::of::<RaiseConcern>(),
    Described::of::<StartResearch>(),
    Described::of::<GetOverlay>(),
    Described::of::<ListImprovements>(),
    Described::of::<GetImprovement>(),
    Described::of::<ProposeImprovement>(),
    Described::of::<RevertImprovement>(),
    Described::of::<PollTasks>(),
    Described::of::<Heartbeat>(),
    Described::of::<SendText>(),
    Described::of::<ReplyToAttempt>(),
    Described::of::<ListDefinitions>(),
    Described::of::<ApplyProject>(),
    Described::of::<ListAudit>(),
    Described::of::<GetSession>(),
    Described::of::<CreateToken>(),
    Described::of::<ListTokens>(),
    Described::of::<RevokeToken>(),
    Described::of::<VerifyStore>(),
    Described::of::<BackupStore>(),
    Described::of::<PruneStore>(),
];

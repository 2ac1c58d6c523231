//! `society:` and `groups:` in casehive.yaml.

use casehive_expr::Jq;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Interval, Name};

/// How a group answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "`hive`: a coordinator delegates. `swarm`: a few answer at a time until enough agree. \
                          `mesh`: all answer, read one another and answer again. `many`: all answer once.")]
pub enum Topology {
    #[serde(alias = "HIVE")]
    Hive,
    #[default]
    #[serde(alias = "SWARM")]
    Swarm,
    #[serde(alias = "MESH")]
    Mesh,
    #[serde(alias = "MANY")]
    Many,
}

/// Where decisions are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Authority {
    #[default]
    Centralised,
    Distributed,
    Independent,
}

/// A way in which members may reach one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Communication {
    GroupChannel,
    DirectMessaging,
    Broadcast,
    Stigmergy,
}

impl Topology {
    pub const ALL: [Self; 4] = [Self::Hive, Self::Swarm, Self::Mesh, Self::Many];

    pub fn as_str(self) -> &'static str {
        ["hive", "swarm", "mesh", "many"][self as usize]
    }

    pub fn authority(self) -> Authority {
        match self {
            Self::Hive => Authority::Centralised,
            Self::Swarm | Self::Mesh => Authority::Distributed,
            Self::Many => Authority::Independent,
        }
    }

    pub fn communication(self) -> &'static [Communication] {
        use Communication::{Broadcast, DirectMessaging, GroupChannel, Stigmergy};
        match self {
            Self::Hive => &[GroupChannel, DirectMessaging],
            Self::Swarm => &[Stigmergy],
            Self::Mesh => &[GroupChannel, DirectMessaging, Broadcast],
            Self::Many => &[],
        }
    }
}

impl std::fmt::Display for Topology {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.as_str().fmt(f)
    }
}

/// What an agent that is in no group is told.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SocietyDefaults {
    /// Default: `CENTRALISED`.
    pub authority: Option<Authority>,
    /// Also that of a group which sets none. Default: 0.3.
    #[schemars(range(min = 0, max = 1))]
    pub self_determination: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SocietySettings {
    #[serde(flatten)]
    pub defaults: SocietyDefaults,
    /// Whether a detected team becomes a swarm. Default: `off`.
    pub promotion: Promotion,
    /// The time between two rounds of a server. Default: 1m.
    pub interval: Interval,
    /// How many of the latest completed cases a round looks through. Default: 1000.
    #[schemars(range(min = 1, max = 100_000))]
    pub cases: usize,
    /// Two agents are team-mates if they surely work together in more than this share of their cases. Default: 0.5.
    #[schemars(range(min = 0.01, max = 0.99))]
    pub affinity: f64,
    /// The rounds running in which a team must be seen to be promoted. Default: 3.
    #[schemars(range(min = 1))]
    pub promote_after: u32,
    /// The tasks with the same members that make a swarm stable. Default: 20.
    pub stable_after: u64,
    /// A hive with more members than this has outgrown its coordinator. Default: 8.
    pub hive_size: usize,
    /// Default: 5m.
    pub pheromone_half_life: Interval,
    /// More deposits in a minute, or delegations in a round, than this for each member are a storm. Default: 50.
    #[schemars(range(min = 1))]
    pub storm: usize,
}

impl Default for SocietySettings {
    fn default() -> Self {
        Self {
            defaults: SocietyDefaults::default(),
            promotion: Promotion::Off,
            interval: Interval::seconds(60),
            cases: 1000,
            affinity: 0.5,
            promote_after: 3,
            stable_after: 20,
            hive_size: 8,
            pheromone_half_life: Interval::seconds(300),
            storm: 50,
        }
    }
}

impl SocietySettings {
    pub fn self_determination(&self) -> f64 {
        self.defaults.self_determination.unwrap_or(0.3)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Promotion {
    Off,
    Ask,
    Auto,
}

/// Agents that work as one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct GroupSettings {
    pub name: Name,
    #[serde(flatten)]
    pub charter: Charter,
    #[serde(flatten)]
    pub agreement: Agreement,
    /// The changes of topology that casehive moves by itself: `true` for both. Default: none.
    pub transitions: Option<Transitions>,
    pub provision: Option<Provision>,
}

/// What the files say of a group that the group, or the operator, can also change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Charter {
    pub topology: Topology,
    #[serde(default)]
    pub members: Vec<Name>,
    /// While it is a hive. Default: the fittest member that can.
    pub coordinator: Option<Name>,
    pub parent: Option<Name>,
    /// How much it may change without a person, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub self_determination: Option<f64>,
}

/// How members come to one answer. A binding's own settings come before its group's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agreement {
    /// jq on an output: two answers agree if this is equal. Default: `.`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agree_on: Option<Jq>,
    /// How many must agree. Default: a majority.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub quorum: Option<usize>,
    /// Default: 3, and 20 for a hive.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub rounds: Option<u32>,
    /// `PLURALITY` gives the leading answer. Default: `EXHAUST`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_no_agreement: Option<NoAgreement>,
}

impl Agreement {
    #[must_use]
    pub fn over(&self, under: &Self) -> Self {
        Self {
            agree_on: self.agree_on.clone().or_else(|| under.agree_on.clone()),
            quorum: self.quorum.or(under.quorum),
            rounds: self.rounds.or(under.rounds),
            on_no_agreement: self.on_no_agreement.or(under.on_no_agreement),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum NoAgreement {
    Exhaust,
    Plurality,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Transitions {
    Both(bool),
    Listed(Vec<Transition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transition {
    SwarmToHive,
    HiveToMesh,
}

impl Transitions {
    pub fn allow(&self, transition: Transition) -> bool {
        match self {
            Self::Both(both) => *both,
            Self::Listed(listed) => listed.contains(&transition),
        }
    }
}

/// How a group gets more members when it needs them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Provision {
    /// Whoever offers this gets `{group, member, capabilities, url}`, and brings up a remote agent named `member`.
    pub capability: Name,
    /// Whoever offers this gets the same when a member is retired.
    pub retire: Option<Name>,
    /// The most provisioned members at once. Default: 3.
    pub max: Option<usize>,
    /// The least time between two requests. Default: 1m.
    #[schemars(extend("x-zero" = true))]
    pub cooldown: Option<Interval>,
    /// A queue of this many cases is long. Default: 4.
    #[schemars(range(min = 1))]
    pub queue: Option<usize>,
    /// How long it must stay long. Default: 2s.
    pub after: Option<Interval>,
    /// A provisioned member that has had no task for this long is retired. Default: 5m.
    pub idle: Option<Interval>,
}

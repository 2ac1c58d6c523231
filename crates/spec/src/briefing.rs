//! What an agent is told of the society that it works in, and what it can say to it.

use casehive_expr::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadReply;
use crate::{Authority, Communication, Name, Topology};

/// An envelope's `society`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    pub group: Option<Name>,
    pub topology: Option<Topology>,
    pub authority: Authority,
    /// Null outside a group.
    pub role: Option<Role>,
    pub self_determination: f64,
    pub communication: Vec<Communication>,
    pub members: Vec<Colleague>,
    pub pheromones: Vec<Pheromone>,
    /// Those of this case that the agent may read.
    pub messages: Vec<Message>,
    pub round: u32,
    pub rounds_left: u32,
    /// Those of the round before: what a coordinator delegated, or the answers in a mesh.
    pub results: Vec<PartResult>,
    /// Those of the rounds before that.
    pub earlier_results: Vec<PartResult>,
    /// What the agent last gave as its `state` in this task.
    pub state: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "GroupRole")]
pub enum Role {
    Coordinator,
    Member,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Colleague {
    pub name: Name,
    pub description: Option<String>,
    pub capabilities: Vec<Skill>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub name: Name,
    pub description: Option<String>,
    /// The JSON Schema of its input, if that is known.
    pub parameters: Json,
}

/// A named strength that fades.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pheromone {
    pub name: String,
    pub strength: f64,
    /// How many distinct agents laid it.
    pub depositors: usize,
    /// If answers laid it: one of them.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub output: Json,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub channel: Name,
    pub from: Name,
    /// If set, only this agent and the sender read it.
    pub to: Option<Name>,
    pub body: Json,
    pub case_id: Option<String>,
}

/// What one member made of its part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PartResult {
    pub capability: Name,
    pub input: Json,
    pub agent: Option<Name>,
    pub round: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Where a model stands in its rounds of tool calls, whether it has `tools` or coordinates a hive.
#[derive(Clone, Debug, Default)]
pub struct Rounds {
    /// After this one.
    pub left: u32,
    /// What it last gave as its `state`.
    pub state: Json,
    /// Those of the round before, in the order of its calls.
    pub results: Vec<PartResult>,
    pub earlier_results: Vec<PartResult>,
}

impl From<&Briefing> for Rounds {
    fn from(briefing: &Briefing) -> Self {
        Self {
            left: briefing.rounds_left,
            state: briefing.state.clone(),
            results: briefing.results.clone(),
            earlier_results: briefing.earlier_results.clone(),
        }
    }
}

/// A part that a hive's coordinator wants done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delegation {
    pub capability: Name,
    #[serde(default)]
    pub input: Json,
    /// Default: whichever member the router picks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    /// Why a model's call of a tool cannot be made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub mistake: Option<String>,
}

/// What a reply may say beside its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GroupActions {
    pub deposit: Option<Vec<Deposit>>,
    pub post: Option<Vec<Post>>,
    pub motion: Option<Motion>,
    /// It gets this back in its next round.
    pub state: Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Deposit {
    #[schemars(length(min = 1, max = 200))]
    pub name: String,
    /// Default: 1.
    #[schemars(range(min = 0, max = 1000))]
    pub strength: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Post {
    /// An id, or one of the group's kinds: `group`, `private`, `relay`, `federation`. Default: the group's own.
    pub channel: Option<Name>,
    pub to: Option<Name>,
    #[serde(default)]
    pub body: Json,
}

/// A change that a group wants for itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Motion {
    Topology(Topology),
    Join(Name),
    Leave(Name),
    SubGroup { name: Name, topology: Topology, members: Vec<Name>, self_determination: Option<f64> },
    Dissolve(bool),
    SelfDetermination(f64),
}

impl GroupActions {
    /// The most deposits, and the most posts, in one reply.
    pub const ENTRIES_MAX: usize = 1000;

    pub fn check(&self) -> Result<(), BadReply> {
        let (deposits, posts) = (self.deposit.as_deref().unwrap_or_default(), self.post.as_deref().unwrap_or_default());
        let is_sound = |it: &Deposit| {
            (1..=200).contains(&it.name.len()) && it.strength.is_none_or(|strength| (0.0..=1000.0).contains(&strength))
        };
        if deposits.len().max(posts.len()) > Self::ENTRIES_MAX {
            return Err(BadReply::TooManyActions);
        }
        if deposits.iter().all(is_sound) { Ok(()) } else { Err(BadReply::BadDeposit) }
    }
}

impl std::fmt::Display for Motion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topology(topology) => write!(f, "become a {topology}"),
            Self::Join(agent) => write!(f, "take in `{agent}`"),
            Self::Leave(agent) => write!(f, "let `{agent}` leave"),
            Self::SubGroup { name, topology, .. } => write!(f, "form the {topology} `{name}` within itself"),
            Self::Dissolve(_) => write!(f, "dissolve"),
            Self::SelfDetermination(value) => write!(f, "have a selfDetermination of {value}"),
        }
    }
}

//! What a model may call, and which of its calls wait for a person.

use casehive_expr::{Jq, TextTemplate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Agent, Candidates, Interval, Name, ResultSchema};

/// A capability's name, or a tool with terms.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ToolEntry {
    Named(Name),
    Described(Box<Tool>),
}

/// A `capability`, whoever offers it; all that an `agent` offers; or, with both, that capability of that agent.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Tool {
    pub capability: Option<Name>,
    /// An MCP agent offers every tool of its server.
    pub agent: Option<Name>,
    /// In place of what its agent says.
    pub description: Option<String>,
    /// The JSON Schema of its arguments, in place of its agent's.
    pub parameters: Option<ResultSchema>,
    /// Puts a call in the inbox, and makes it only if a person approves.
    #[schemars(extend("x-variables" = ["$tool", "$input"]))]
    pub approval: Option<ApprovalEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ApprovalEntry {
    Always(bool),
    Described(Box<Approval>),
}

/// Its expressions run on the call's arguments, with `$tool` and the task's `$input`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ToolApproval")]
pub struct Approval {
    /// Nobody is asked if this gives false or null. Default: every call waits.
    pub when: Option<Jq>,
    pub title: Option<TextTemplate>,
    /// Who may answer. With neither groups nor users, anyone who may write.
    pub candidate_groups: Option<Candidates>,
    pub candidate_users: Option<Candidates>,
    pub expires_in: Option<Interval>,
}

impl ToolEntry {
    pub fn terms(&self) -> Option<&Tool> {
        if let Self::Described(tool) = self { Some(tool) } else { None }
    }

    pub fn capability(&self) -> Option<&Name> {
        match self {
            Self::Named(name) => Some(name),
            Self::Described(tool) => tool.capability.as_ref(),
        }
    }

    pub fn agent(&self) -> Option<&Name> {
        self.terms()?.agent.as_ref()
    }

    pub fn approval(&self) -> Option<Approval> {
        match self.terms()?.approval.as_ref()? {
            ApprovalEntry::Always(always) => always.then(Approval::default),
            ApprovalEntry::Described(approval) => Some(Approval::clone(approval)),
        }
    }

    /// Whether it speaks of a call of this capability, by any of these agents.
    pub fn covers(&self, capability: &str, agents: &[&Agent]) -> bool {
        self.capability().is_none_or(|own| &**own == capability)
            && self.agent().is_none_or(|own| agents.iter().any(|agent| agent.name == *own))
    }
}

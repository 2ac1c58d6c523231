use anyhow::Result;
use casehive_api::{GetAgent, ListAgents, PauseAgent, ResumeAgent};

use super::{Exit, apply};
use crate::client::Intent;
use crate::home::Options;
use crate::show::{self, agents};

#[derive(clap::Subcommand)]
pub enum Agent {
    /// List the agents, with how they are doing and what they cost
    List,
    /// Show one agent
    Show { name: String },
    /// Give an agent no more tasks
    Pause { name: String },
    /// Let a paused agent have tasks again
    Resume { name: String },
}

impl Agent {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let reads = matches!(self, Self::List | Self::Show { .. });
        let client = apply::connect(options, if reads { Intent::Read } else { Intent::Write }).await?;
        match self {
            Self::List => show::answer(options, &client.call(ListAgents {}).await?, |page| agents::list(&page.items)),
            Self::Show { name } => show::answer(options, &client.call(GetAgent { name }).await?, agents::one),
            Self::Pause { name } => show::answer(options, &client.call(PauseAgent { name }).await?, agents::one),
            Self::Resume { name } => {
                show::answer(options, &client.call(ResumeAgent { name }).await?, agents::one);
                apply::heal(&client).await?;
            }
        }
        Ok(Exit::Done)
    }
}

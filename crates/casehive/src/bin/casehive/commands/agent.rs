use anyhow::Result;
use casehive_api::{GetAgent, ListAgents};

use super::Exit;
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::{self, agents};

#[derive(clap::Subcommand)]
pub enum Agent {
    /// List the agents, with how they are doing and what they cost
    List,
    /// Show one agent
    Show { name: String },
}

impl Agent {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let client = Client::connect(options, Intent::Read).await?;
        match self {
            Self::List => show::answer(options, &client.call(ListAgents {}).await?, |page| agents::list(&page.items)),
            Self::Show { name } => show::answer(options, &client.call(GetAgent { name }).await?, agents::one),
        }
        Ok(Exit::Done)
    }
}

use anyhow::Result;
use casehive_api::{ChangeMembers, DissolveGroup, GetGroup, ListGroups, ListMessages, ListTeams, Page, SetTopology};
use casehive_expr::Json;
use casehive_spec::Topology;

use super::{Exit, apply, done};
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::groups;

#[derive(clap::Subcommand)]
pub enum Group {
    /// List the groups
    List,
    /// Show one group, with its channels and pheromones
    Show { name: String },
    /// List the agents that work together without being in a group
    Teams,
    /// Make a group a hive, a swarm, a mesh or many
    SetTopology {
        name: String,
        #[arg(value_parser = |word: &str| Json::from(word).read::<Topology>())]
        topology: Topology,
    },
    /// Have agents join a group
    Join {
        name: String,
        #[arg(required = true)]
        agents: Vec<String>,
    },
    /// Have agents leave a group
    Leave {
        name: String,
        #[arg(required = true)]
        agents: Vec<String>,
    },
    /// Give a group no new task, and end it once those in flight have ended
    Dissolve { name: String },
    /// Show the messages of a group's open channels, or of one channel
    Messages {
        /// A group's name, or a channel's id
        name: String,
    },
}

impl Group {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let reads = matches!(self, Self::List | Self::Show { .. } | Self::Teams | Self::Messages { .. });
        let client = apply::connect(options, if reads { Intent::Read } else { Intent::Write }).await?;
        let names = |agents: Vec<String>| agents.iter().map(|agent| agent.as_str().into()).collect();
        let group = match self {
            Self::List => return done(options, &client.call(ListGroups {}).await?, groups::list),
            Self::Teams => return done(options, &client.call(ListTeams {}).await?, groups::teams),
            Self::Messages { name } => return done(options, &messages(&client, name).await?, groups::messages),
            Self::Show { name } => return done(options, &client.call(GetGroup { name }).await?, groups::one),
            Self::SetTopology { name, topology } => client.call(SetTopology { name, topology }).await?,
            Self::Join { name, agents } => {
                client.call(ChangeMembers { name, add: names(agents), remove: Vec::new() }).await?
            }
            Self::Leave { name, agents } => {
                client.call(ChangeMembers { name, add: Vec::new(), remove: names(agents) }).await?
            }
            Self::Dissolve { name } => client.call(DissolveGroup { name }).await?,
        };
        client.finish().await;
        done(options, &group, groups::one)
    }
}

async fn messages(client: &Client, name: String) -> Result<Page<casehive_api::ChannelMessage>> {
    let ids = match name.contains(':') || name == "federation" {
        true => vec![name],
        false => client.call(GetGroup { name }).await?.channels.iter().map(|channel| channel.id.to_string()).collect(),
    };
    let mut items = Vec::new();
    for id in ids {
        items.extend(
            client
                .list(usize::MAX, |after, limit| ListMessages { id: id.clone(), limit, after, latest: false })
                .await?
                .items,
        );
    }
    items.sort_by_key(|message| message.at);
    Ok(Page { items, next: None })
}

use anyhow::Result;
use casehive_api::{CreateToken, ListTokens, RevokeToken};
use casehive_core::access::Role;
use casehive_expr::Json;

use super::Exit;
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show;

#[derive(clap::Subcommand)]
pub enum Token {
    /// Make a token for this tenant. It is shown only once
    Create {
        /// Who will hold it, as human tasks name people
        name: String,
        /// read, write or agent
        #[arg(long, value_parser = |word: &str| Json::from(word.to_lowercase()).read::<Role>())]
        role: Role,
        /// A group that its holder is in, as human tasks name groups; may be repeated
        #[arg(long = "group", value_name = "NAME", value_delimiter = ',')]
        groups: Vec<String>,
        /// For the role agent: which one [default: the name]
        #[arg(long)]
        agent: Option<String>,
    },
    /// List this tenant's tokens
    List,
    /// Revoke a token, by its id or name
    Revoke { id: String },
}

impl Token {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let client = Client::connect(options, if let Self::List = self { Intent::Read } else { Intent::Write }).await?;
        match self {
            Self::Create { name, role, groups, agent } => {
                show::answer(options, &client.call(CreateToken { name, role, groups, agent }).await?, |created| {
                    show::line(&created.token)
                });
            }
            Self::List => show::answer(options, &client.call(ListTokens {}).await?, |tokens| {
                let rows = tokens.items.iter().map(|token| {
                    let scope = token.agent.clone().unwrap_or(token.groups.join(", "));
                    [
                        token.id.clone(),
                        token.name.clone(),
                        Json::of(&token.role).to_text(),
                        scope,
                        show::time(token.created_at),
                    ]
                });
                show::list(["ID", "NAME", "ROLE", "GROUPS OR AGENT", "CREATED"], rows, "this tenant has no tokens");
            }),
            Self::Revoke { id } => {
                let revoked = client.call(RevokeToken { id }).await?;
                show::answer(options, &revoked, |token| {
                    show::line(format_args!("revoked {} ({})", token.id, token.name))
                });
            }
        }
        Ok(Exit::Done)
    }
}

use anyhow::Result;
use casehive_api::{
    GetEvolution, GetImprovement, GetOverlay, ListImprovements, ProposeImprovement, RaiseConcern, RevertImprovement,
    RunTick, StartResearch,
};
use casehive_core::evolution::{Claim, Proposal, Status};
use casehive_expr::Json;
use casehive_spec::{Limits, Name};

use super::{Exit, apply, done, json_argument};
use crate::client::{Client, Intent, WAIT};
use crate::home::Options;
use crate::show::{self, evolution};

#[derive(clap::Subcommand)]
pub enum Improve {
    /// List improvements, the newest first
    List {
        /// Such as TRIAL or KEPT
        #[arg(long, value_parser = |word: &str| Json::from(word.to_uppercase()).read::<Status>())]
        status: Option<Status>,
        #[arg(long, value_name = "NAME")]
        category: Option<Name>,
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show one improvement; with no id, the breaker, the concerns and the last tick
    Show { id: Option<String> },
    /// Put a patch on trial
    Propose {
        /// agents/NAME, or routing
        target: String,
        /// A JSON merge patch, @FILE, or - for stdin
        patch: String,
        /// For `performance`, a case must also keep its SLA [default: execution]
        #[arg(long)]
        area: Option<Name>,
        #[arg(long, value_name = "NAME")]
        category: Option<Name>,
        /// Settings over those of evolution.trial, such as '{"share": 0.5}'
        #[arg(long, value_name = "JSON", default_value = "{}")]
        trial: String,
    },
    /// Say that something needs improving
    Concern {
        category: Name,
        /// agents/NAME or routing; for a category that changes code, any name
        target: Name,
        detail: Option<String>,
        /// The source to speak for [default: the token's name]
        #[arg(long, value_name = "NAME")]
        source: Option<Name>,
    },
    /// Judge, evaluate the breaker, and form and gate proposals, now
    Tick,
    /// Review the research folder and past improvements, and raise what they suggest as concerns
    Research {
        /// [default: what would improve the area]
        question: Option<String>,
        /// [default: the weakest]
        #[arg(long)]
        area: Option<Name>,
    },
    /// Take an improvement back
    Revert {
        id: String,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Print the kept patches as YAML, to put in the files
    Export,
}

impl Improve {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let reads = matches!(self, Self::List { .. } | Self::Show { .. } | Self::Export);
        let client = apply::connect(options, if reads { Intent::Read } else { Intent::Write }).await?;
        let id = match self {
            Self::List { status, category, limit } => {
                let request = |after, limit| ListImprovements { status, category: category.clone(), limit, after };
                return done(options, &client.list(limit as usize, request).await?, evolution::list);
            }
            Self::Show { id: None } => return done(options, &client.call(GetEvolution {}).await?, evolution::state),
            Self::Show { id: Some(id) } => {
                return done(options, &client.call(GetImprovement { id }).await?, evolution::one);
            }
            Self::Export => return done(options, &client.call(GetOverlay {}).await?, evolution::overlay),
            Self::Concern { category, target, detail, source } => {
                let claim = Claim { category, target, area: None, detail: detail.unwrap_or_default() };
                return done(options, &client.call(RaiseConcern { claim, source }).await?, evolution::raised);
            }
            Self::Tick => {
                client.call(RunTick {}).await?;
                client.finish().await;
                return done(options, &client.call(GetEvolution {}).await?, evolution::state);
            }
            Self::Research { question, area } => {
                return research(&client, StartResearch { question, area, wait: WAIT }, options).await;
            }
            Self::Propose { target, patch, area, category, trial } => {
                let patch = json_argument("the patch", &patch, options, &Limits::default())?;
                let trial = json_argument("--trial", &trial, options, &Limits::default())?;
                client
                    .call(ProposeImprovement { proposal: Proposal { target, patch, area, category, trial } })
                    .await?
                    .id
            }
            Self::Revert { id, reason } => client.call(RevertImprovement { id, reason }).await?.id,
        };
        client.finish().await;
        done(options, &client.call(GetImprovement { id: id.to_string() }).await?, evolution::one)
    }
}

async fn research(client: &Client, request: StartResearch, options: &Options) -> Result<Exit> {
    let case = client.settle(client.call(request).await?).await?;
    client.finish().await;
    show::answer(options, &case, |case| evolution::research(&case.context["report"]));
    show::styled_note(show::cases::standing(&case.summary));
    Ok(case.summary.status.into())
}

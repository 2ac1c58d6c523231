//! The verbs of `case` that stop, repeat or move one case or many.

use anyhow::{Context, Result, ensure};
use casehive_api::{CancelCase, GetCase, ResumeCase, RetryCase, SetCostCap, SuspendCase, UpgradeCase};
use casehive_core::case::Renames;
use casehive_core::case::bulk::BulkAction;

use super::bulk::{Cases, Chosen};
use super::case::follow;
use super::mend::RenameFlags;
use super::{Exit, run};
use crate::client::Client;
use crate::home::Options;

#[derive(clap::Subcommand)]
pub enum Steer {
    /// Stop a case from starting anything
    Suspend(Cases),
    /// Let a case go on: one that is suspended or, with no server, one that was interrupted or has a timer due
    Resume {
        #[command(flatten)]
        cases: Cases,
        /// Raise the cost cap that `run --max-cost` gave it
        #[arg(long, value_name = "COST", value_parser = super::cost)]
        max_cost: Option<f64>,
    },
    /// End a case and its sub-cases, once the work that has an `undo` is undone
    Cancel {
        #[command(flatten)]
        cases: Cases,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Start a new case from a faulted or cancelled one's context and finished work
    Retry {
        #[command(flatten)]
        cases: Cases,
        #[command(flatten)]
        renames: RenameFlags,
    },
    /// Move an open case to the current revision, with its id and its inbox entries
    Upgrade {
        #[command(flatten)]
        cases: Cases,
        #[command(flatten)]
        renames: RenameFlags,
    },
}

impl Steer {
    pub async fn run(self, client: &Client, options: &Options) -> Result<Exit> {
        let (action, cases, renames, reason, max_cost) = match self {
            Self::Suspend(cases) => (BulkAction::Suspend, cases, Renames::new(), None, None),
            Self::Resume { cases, max_cost } => (BulkAction::Resume, cases, Renames::new(), None, max_cost),
            Self::Cancel { cases, reason } => (BulkAction::Cancel, cases, Renames::new(), reason, None),
            Self::Retry { cases, renames } => (BulkAction::Retry, cases, renames.into(), None, None),
            Self::Upgrade { cases, renames } => (BulkAction::Upgrade, cases, renames.into(), None, None),
        };
        if matches!(action, BulkAction::Retry | BulkAction::Upgrade) {
            super::apply::note_unapplied(client, options).await?;
        }
        let id = match cases.chosen()? {
            Chosen::One(id) => id,
            Chosen::Many(bulk) => {
                ensure!(max_cost.is_none(), "--max-cost needs a case's id");
                return bulk.run(action, renames, reason, client, options).await;
            }
        };
        if max_cost.is_some() {
            let cap = client
                .call(GetCase { id: id.clone(), wait: None })
                .await?
                .cost_cap
                .context("the case has no cost cap")?;
            client.call(SetCostCap { id: cap.to_string(), max_cost, ..SetCostCap::default() }).await?;
        }
        let case = match action {
            BulkAction::Suspend => client.call(SuspendCase { id }).await?,
            BulkAction::Resume => client.call(ResumeCase { id, wait: None }).await?,
            BulkAction::Cancel => client.call(CancelCase { id, reason }).await?,
            BulkAction::Upgrade => client.call(UpgradeCase { id, renames, ..Default::default() }).await?,
            BulkAction::Retry => {
                if let Some(later) = client.call(GetCase { id: id.clone(), wait: None }).await?.summary.retried_as {
                    crate::show::note(format_args!(
                        "it was retried before, as {0}; to try again, retry {0}",
                        later.short()
                    ));
                }
                let case = client.settle(client.call(RetryCase { id, renames, wait: None }).await?).await?;
                client.finish().await;
                return Ok(run::conclude(&case, options));
            }
        };
        follow(client, case, options).await.map(|()| Exit::Done)
    }
}

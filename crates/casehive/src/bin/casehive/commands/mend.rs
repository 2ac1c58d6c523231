//! Taking a case on to a mended definition.

use anyhow::{Context, Result};
use casehive_api::{GetCase, RerunCase, RerunView};
use casehive_core::case::Renames;
use casehive_spec::Name;

use super::{Exit, done, run};
use crate::client::Client;
use crate::home::Options;
use crate::show;

#[derive(clap::Args)]
pub struct RenameFlags {
    /// A binding, goal or milestone that has a new name in the current definition
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    rename: Vec<(Name, Name)>,
}

fn rename(text: &str) -> Result<(Name, Name), &'static str> {
    text.split_once('=').map(|(old, new)| (old.into(), new.into())).ok_or("write it as OLD=NEW")
}

impl From<RenameFlags> for Renames {
    fn from(flags: RenameFlags) -> Self {
        flags.rename.into_iter().collect()
    }
}

#[derive(clap::Args)]
pub struct Rerun {
    id: String,
    #[arg(long, value_name = "BINDING")]
    from: String,
    #[command(flatten)]
    renames: RenameFlags,
    /// Only say what would be kept, and what done again
    #[arg(long)]
    dry_run: bool,
}

impl Rerun {
    pub async fn run(self, client: &Client, options: &Options) -> Result<Exit> {
        let request = RerunCase {
            id: self.id,
            from: self.from,
            renames: self.renames.into(),
            dry_run: true,
            ..Default::default()
        };
        super::apply::note_unapplied(client, options).await?;
        let plan = client.call(request.clone()).await?;
        if self.dry_run {
            return done(options, &plan, |plan| show::line(describe(plan)));
        }
        show::note(describe(&plan));
        let old = client.call(GetCase { id: request.id.clone(), wait: None }).await?.summary;
        let case = client.call(RerunCase { dry_run: false, ..request }).await?.case.context("no case was started")?;
        if !old.status.has_ended() {
            show::note(format_args!("{0} is still open too; `casehive case cancel {0}` ends it", old.id.short()));
        }
        let case = client.settle(case).await?;
        client.finish().await;
        Ok(run::conclude(&case, options))
    }
}

fn describe(RerunView { kept, again, .. }: &RerunView) -> String {
    format!(
        "kept: {}\ndone again: {}",
        if kept.is_empty() { "nothing".into() } else { kept.join(", ") },
        again.join(", ")
    )
}

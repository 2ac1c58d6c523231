use std::path::PathBuf;

use anyhow::Result;
use casehive_api::{BackupStore, PruneStore, VerifyStore};
use casehive_spec::Interval;

use super::Exit;
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::{self, count};

#[derive(clap::Subcommand)]
pub enum Store {
    /// Check the store's pages and checksums, and replay every stream
    Verify,
    /// Copy the store to a new file, while work goes on
    Backup { file: PathBuf },
    /// Delete what ended long enough ago in this tenant: cases, their messages, groups, improvements and cost caps
    Prune {
        /// Such as 30d
        #[arg(long, value_name = "DURATION")]
        older_than: Interval,
        /// Only count them
        #[arg(long)]
        dry_run: bool,
    },
}

impl Store {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let writes = matches!(self, Self::Prune { dry_run: false, .. });
        let client = Client::connect(options, if writes { Intent::Write } else { Intent::Read }).await?;
        match self {
            Self::Verify => {
                let verified = client.call(VerifyStore {}).await?;
                show::answer(options, &verified, |it| {
                    it.faults.iter().for_each(show::error);
                    let verdict = if it.ok { "ok" } else { "damaged" };
                    show::line(format_args!(
                        "{verdict}: replayed {} of {}",
                        count(it.events as usize, "event"),
                        count(it.streams as usize, "stream")
                    ));
                });
                return Ok(if verified.ok { Exit::Done } else { Exit::No });
            }
            Self::Backup { file } => {
                let copied =
                    client.call(BackupStore { path: std::path::absolute(file)?.display().to_string() }).await?;
                show::answer(options, &copied, |it| show::line(format_args!("wrote {} ({} bytes)", it.path, it.bytes)));
            }
            Self::Prune { older_than, dry_run } => {
                let verb = if dry_run { "would delete" } else { "deleted" };
                let pruned = client.call(PruneStore { older_than, dry_run }).await?;
                show::answer(options, &pruned, |it| {
                    let others = [
                        (it.messages, "message"),
                        (it.groups, "group"),
                        (it.improvements, "improvement"),
                        (it.cost_caps, "cost cap"),
                    ];
                    let others: String =
                        others.iter().filter(|it| it.0 > 0).map(|(n, noun)| format!(", {}", count(*n, noun))).collect();
                    show::line(format_args!("{verb} {}{others}", count(it.cases, "case")));
                });
            }
        }
        Ok(Exit::Done)
    }
}

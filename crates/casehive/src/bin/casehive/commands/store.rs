use std::path::PathBuf;

use anyhow::{Result, ensure};
use casehive_api::{BackupStore, PruneStore, VerifyStore};
use casehive_spec::Interval;
use casehive_store::{Copied, DataFolder, Location, Progress};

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
    /// Copy the whole store to an empty one, in PostgreSQL or in a folder, and verify the copy. Stop its servers first
    Copy {
        /// postgres://user:password@host/name, or a data folder: ./NAME if its name has `:`, `@` or `=`
        target: String,
    },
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
        let connect = || Client::connect(options, if writes { Intent::Write } else { Intent::Read });
        match self {
            Self::Verify => {
                let verified = connect().await?.call(VerifyStore {}).await?;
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
                let copied = connect()
                    .await?
                    .call(BackupStore { path: std::path::absolute(file)?.display().to_string() })
                    .await?;
                show::answer(options, &copied, |it| show::line(format_args!("wrote {} ({} bytes)", it.path, it.bytes)));
            }
            Self::Copy { target } => copy(options, &target).await?,
            Self::Prune { older_than, dry_run } => {
                let verb = if dry_run { "would delete" } else { "deleted" };
                let pruned = connect().await?.call(PruneStore { older_than, dry_run }).await?;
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

async fn copy(options: &Options, target: &str) -> Result<()> {
    ensure!(options.url.is_none(), "a store is copied where it is, and not through a server; leave out `--url`");
    let (home, folder) = (options.home()?, DataFolder(target.into()));
    let from = home.database.as_deref().map_or(Location::Folder(&home.data), Location::Database);
    // A mistyped database must not become a folder with its password for a name.
    let is_database = target.split('/').next().is_some_and(|start| start.contains([':', '@', '=']));
    let to = if is_database { Location::Database(target) } else { Location::Folder(&folder) };
    let bar = show::progress_bar(0);
    let report = |Progress { is_verifying, records, of }| {
        if records == 1 {
            let stage = if is_verifying { "verifying" } else { "copying" };
            bar.suspend(|| show::note(format_args!("{stage} {}", count(of as usize, "record"))));
            bar.reset();
            bar.set_length(of);
        }
        bar.set_position(records);
    };
    let copied = casehive_store::copy(from, to, report).await;
    bar.finish_and_clear();
    let Copied { streams, records } = copied?;
    show::answer(options, &serde_json::json!({"streams": streams, "records": records}), |_| {
        let place = if is_database { "the database".into() } else { format!("the folder {target}") };
        show::line(format_args!("copied and verified {} in {place}", count(streams as usize, "stream")));
        show::note("the source is as it was; move it out of the way, or its open cases could be worked twice");
    });
    Ok(())
}

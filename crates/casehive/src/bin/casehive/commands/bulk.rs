//! The verbs of `case` that take a filter in place of an id.

use anyhow::{Result, bail};
use casehive_api::{BulkFilter, GetBulk, StartBulk};
use casehive_core::case::bulk::{BulkAction, BulkView};
use casehive_core::case::{CaseFilter, Renames};
use casehive_spec::Interval;

use super::Exit;
use super::filter::Filter;
use crate::client::Client;
use crate::home::Options;
use crate::show::{self, count};

/// How often the progress bar moves.
const LOOK: Option<Interval> = Some(Interval::seconds(1));

#[derive(clap::Args)]
pub struct Cases {
    /// One case. Without it, every case that meets the filter
    id: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// With a filter: only say how many would be done, and which refused
    #[arg(long, conflicts_with = "id")]
    dry_run: bool,
}

pub enum Chosen {
    One(String),
    Many(Box<Bulk>),
}

pub struct Bulk {
    filter: CaseFilter,
    dry_run: bool,
}

impl Cases {
    pub fn chosen(self) -> Result<Chosen> {
        let filter = Some(CaseFilter::from(self.filter)).filter(|filter| *filter != CaseFilter::default());
        match (self.id, filter) {
            (Some(id), None) => Ok(Chosen::One(id)),
            (None, Some(filter)) => Ok(Chosen::Many(Box::new(Bulk { filter, dry_run: self.dry_run }))),
            _ => bail!("give either a case's id or a filter, such as --name or --status"),
        }
    }
}

impl Bulk {
    pub async fn run(
        self,
        action: BulkAction,
        renames: Renames,
        reason: Option<String>,
        client: &Client,
        options: &Options,
    ) -> Result<Exit> {
        let (filter, dry_run) = (BulkFilter { cases: self.filter }, self.dry_run);
        let mut bulk = client
            .call(StartBulk { action, filter, renames, reason, dry_run, wait: LOOK, idempotency_key: None })
            .await?;
        let bar = show::progress_bar(bulk.matched as u64);
        while !bulk.finished {
            bar.set_position((bulk.done + bulk.refused_count) as u64);
            bulk = client.call(GetBulk { id: bulk.id, wait: LOOK }).await?;
        }
        bar.finish_and_clear();
        client.finish().await;
        show::answer(options, &bulk, describe);
        Ok(if bulk.refused_count > 0 { Exit::No } else { Exit::Done })
    }
}

fn describe(BulkView { dry_run, matched, done, refused_count, refused, .. }: &BulkView) {
    let would = if *dry_run { "would be " } else { "" };
    show::line(format_args!("{} matched: {done} {would}done, {refused_count} {would}refused", count(*matched, "case")));
    show::cases::refusals(refused.iter().map(|it| (&it.case_id, &*it.reason)), *refused_count);
}

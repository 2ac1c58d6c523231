//! The case filter, as flags.

use casehive_core::case::{CaseFilter, Status};

#[derive(clap::Args)]
pub struct Filter {
    /// RUNNING, WAITING, SUSPENDED, COMPLETED, FAULTED or CANCELLED
    #[arg(long, value_parser = status)]
    status: Option<Status>,
    /// Only this definition's
    #[arg(long)]
    name: Option<String>,
    /// Only those of the definitions in this namespace
    #[arg(long)]
    namespace: Option<String>,
    /// Only those with this key
    #[arg(long)]
    key: Option<String>,
    /// Part of the id, the key or a field, in any letter case
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    q: Option<String>,
    /// Only those that this agent has worked on, and that are not running
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// Only those in which this agent had a setback, or for which health blames it
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those that count against this area of health
    #[arg(long)]
    area: Option<String>,
    /// Only those of this revision
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// Started no earlier than a time, a date in UTC, or so long ago, such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Started before this
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

fn status(word: &str) -> Result<Status, String> {
    let known = Status::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(word));
    known.ok_or_else(|| format!("the choices are {}", Status::ALL.map(Status::as_str).join(", ")))
}

impl From<Filter> for CaseFilter {
    fn from(Filter { status, name, namespace, key, q, agent, worker, area, revision, since, until }: Filter) -> Self {
        Self { status, name, namespace, key, q, agent, worker, area, revision, since, until }
    }
}

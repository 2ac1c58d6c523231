//! `run --each`: a case for each line, row or item of a file.
//!
//! A line's case is found again by its idempotency key, which follows from the definition, the line's content, and how
//! often that content has come before. So running again needs no record of its own, and survives the file being edited.

pub mod input;
mod json;
mod out;
pub(super) mod sheet;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use casehive_api::{
    GetCase, GetHealth, ListAgents, ListDefinitions, Problem, RetryCase, StartCase, StartedCase, new_secret,
};
use casehive_core::case::Status;
use casehive_core::digest;
use casehive_expr::Json;
use tokio::sync::{Semaphore, mpsc};

use crate::client::{Client, WAIT};
use crate::commands::Exit;
use crate::commands::target::Target;
use crate::home::Options;
use crate::show::summary::{LineResult, Summary};
use input::{Entry, Format, Input};
use out::Out;

/// How many finished lines may wait behind a slow one, to be printed in order.
const HELD_BACK_MAX: usize = 1024;

#[derive(clap::Args)]
pub struct Batch {
    /// Run a case for each row of a CSV or TSV file, each line of JSONL or each item of a JSON array. - is stdin
    #[arg(long, value_name = "FILE")]
    each: Option<PathBuf>,
    /// The file's format [default: by its extension, or else jsonl]
    #[arg(long, requires = "each")]
    format: Option<Format>,
    /// Also write a row for each to this CSV or TSV file: its columns, its status and its result
    #[arg(long, value_name = "FILE", requires = "each")]
    out: Option<PathBuf>,
    /// jq on a case's last context, giving the result's columns [default: all that the case wrote]
    #[arg(long, value_name = "JQ", requires = "out")]
    columns: Option<String>,
    /// How many lines run at once
    #[arg(long, value_name = "N", default_value_t = 32, requires = "each", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    parallel: u32,
    /// Retry the lines whose cases faulted in an earlier run
    #[arg(long, requires = "each")]
    retry_faulted: bool,
    /// Reuse nothing from earlier runs
    #[arg(long, requires = "each", conflicts_with = "retry_faulted")]
    fresh: bool,
    #[command(flatten)]
    hints: sheet::Hints,
}

impl Batch {
    pub fn is_asked_for(&self) -> bool {
        self.each.is_some()
    }

    pub async fn run(&self, mut target: Target, options: &Options, apply: bool, quiet: bool) -> Result<Exit> {
        let path = options.locate(self.each.as_deref().unwrap_or(Path::new("-")));
        let unreadable = || format!("cannot read {}", path.display());
        let mut input = Input::open(&path, self.format.unwrap_or(Format::of(&path))).with_context(unreadable)?;
        let total = input.lines().with_context(unreadable)?;
        let mut out = self.out.as_deref().map(|out| Out::new(out, self.columns.as_deref(), &path)).transpose()?;
        let client = target.connect(options, apply).await?;
        let (series, cap) = self.series(&target, &path)?;
        target.cap(&client, cap).await?;

        let (line_sender, mut lines) = mpsc::channel(64);
        let (schema, revision) = definition(&client, &target.start).await?;
        let (limits, hints) = (target.limits.clone(), self.hints.clone());
        let reader = tokio::task::spawn_blocking(move || {
            let mut keys = Keys { series, repeats: HashMap::new() };
            input.read(&hints, &schema, &limits, &mut |entry| {
                line_sender.blocking_send((keys.of(&entry), entry)).is_ok()
            })
        });

        let (sender, mut started) = mpsc::channel(self.parallel as usize + HELD_BACK_MAX);
        let slots = Arc::new(Semaphore::new(self.parallel as usize));
        let (starter, retry_faulted) = (client.clone(), self.retry_faulted);
        tokio::spawn(async move {
            while let (Some((key, entry)), Ok(slot)) = (lines.recv().await, slots.clone().acquire_owned().await) {
                let (client, line) = (starter.clone(), start_of(&entry, key, target.start.clone()));
                let task = tokio::spawn(async move {
                    let _slot = slot;
                    run_line(&client, line, retry_faulted).await
                });
                if sender.send((entry, task)).await.is_err() {
                    return;
                }
            }
        });

        let mut summary =
            Summary::new(total.filter(|_| !quiet), revision, !options.json && std::io::stdout().is_terminal());
        while let Some((entry, task)) = started.recv().await {
            let (number, result) =
                (entry.number, task.await?.context("the batch has stopped; the same command finishes the rest")?);
            if let Some(out) = &mut out {
                out.add(entry, &result).context("cannot keep the rows for --out")?;
            }
            summary.add(number, result);
        }
        reader.await?.with_context(unreadable)?;
        out.map(Out::finish).transpose()?;
        client.finish().await;
        Ok(summary.finish(&client.call(ListAgents {}).await?.items, &client.call(GetHealth::default()).await?))
    }

    /// What the keys of this file's lines have in common, and the name of their cost cap. `--fresh` changes both, for
    /// this run and those after.
    fn series(&self, target: &Target, path: &Path) -> Result<(String, String)> {
        let StartCase { name, namespace, version, .. } = &target.start;
        let definition =
            digest(&[name, namespace.as_deref().unwrap_or_default(), version.as_deref().unwrap_or_default()]);
        let salt_file =
            format!("batch-{}", digest(&[&definition, &path.canonicalize().unwrap_or_default().to_string_lossy()]));
        if self.fresh {
            target.home.write_private(&salt_file, &new_secret()?)?;
        }
        let salt = std::fs::read_to_string(target.home.data.0.join(&salt_file)).unwrap_or_default();
        Ok((definition + &salt, salt_file + &salt))
    }
}

/// The `startSchema` of what is to be started, and the revision in force.
async fn definition(client: &Client, start: &StartCase) -> Result<(Json, u64)> {
    let fits = |wanted: &Option<String>, actual: &str| wanted.as_deref().is_none_or(|wanted| wanted == actual);
    let mut all = client.call(ListDefinitions {}).await?.items;
    all.retain(|it| {
        *it.id.name == start.name && fits(&start.namespace, &it.id.namespace) && fits(&start.version, &it.id.version)
    });
    Ok(all.pop().map(|it| (it.start_schema, it.revision)).unwrap_or_default())
}

/// Gives each entry the idempotency key that names its case.
struct Keys {
    series: String,
    repeats: HashMap<u128, u32>,
}

impl Keys {
    fn of(&mut self, entry: &Entry) -> String {
        if entry.context.is_err() {
            return String::new();
        }
        let content = digest(&[&self.series, &Json::from(entry.content.clone()).canonical().to_string()]);
        let repeat = self.repeats.entry(u128::from_str_radix(&content, 16).unwrap_or_default()).or_default();
        *repeat += 1;
        format!("line-{content}-{repeat}")
    }
}

fn start_of(entry: &Entry, key: String, start: StartCase) -> Result<StartCase, String> {
    let context = entry.context.clone()?;
    let fingerprint = (context != entry.content).then(|| Json::from(entry.content.clone()).canonical().to_string());
    Ok(StartCase { context, idempotency_key: Some(key), fingerprint, await_key: true, wait: None, ..start })
}

/// Fails only for a reason that would meet every other line too.
async fn run_line(client: &Client, line: Result<StartCase, String>, retry: bool) -> Result<LineResult, Problem> {
    let start = match line {
        Ok(start) => start,
        Err(reason) => return Ok(Err(reason)),
    };
    match finish_line(client, start, retry).await {
        Err(refused @ Problem { status: 400 | 403 | 409 | 413 | 422, .. }) => Ok(Err(refused.detail)),
        outcome => outcome.map(Ok),
    }
}

async fn finish_line(client: &Client, start: StartCase, retry: bool) -> Result<StartedCase, Problem> {
    let StartedCase { mut case, mut reused } = loop {
        match client.call(start.clone()).await {
            Err(Problem { status: 429, .. }) => tokio::time::sleep(Duration::from_secs(1)).await,
            started => break started?,
        }
    };
    while let Some(id) = case.summary.retried_as.take() {
        case = client.call(GetCase { id: id.to_string(), wait: WAIT }).await?;
    }
    if retry && reused && case.summary.status == Status::Faulted {
        (case, reused) = (
            client.call(RetryCase { id: case.summary.id.to_string(), wait: WAIT, ..RetryCase::default() }).await?,
            false,
        );
    }
    // One that an earlier run left unfinished is finished by this one, and so is not counted as reused.
    reused &= case.summary.status != Status::Running;
    Ok(StartedCase { case: client.settle(case).await?, reused })
}

//! `run --each`: a case for each line of a file.
//!
//! A line's case is found again by its idempotency key, which follows from the definition, the line's content, and how
//! often that content has come before. So running again needs no record of its own, and survives the file being edited.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use casehive_api::{GetCase, GetHealth, ListAgents, Problem, RetryCase, StartCase, StartedCase, new_secret};
use casehive_core::case::Status;
use casehive_core::digest;
use casehive_expr::{Json, Object};
use casehive_spec::Limits;
use tokio::sync::{Semaphore, mpsc};

use crate::client::{Client, WAIT};
use crate::commands::Exit;
use crate::commands::target::Target;
use crate::home::Options;
use crate::show::summary::{LineResult, Summary};

/// How many finished lines may wait behind a slow one, to be printed in order.
const HELD_BACK_MAX: usize = 1024;

#[derive(clap::Args)]
pub struct Batch {
    /// Run a case for each line of a JSONL file, or of stdin with -
    #[arg(long, value_name = "FILE")]
    each: Option<PathBuf>,
    /// How many lines run at once
    #[arg(long, value_name = "N", default_value_t = 32, requires = "each", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    parallel: u32,
    /// Retry the lines whose cases faulted in an earlier run
    #[arg(long, requires = "each")]
    retry_faulted: bool,
    /// Reuse nothing from earlier runs
    #[arg(long, requires = "each", conflicts_with = "retry_faulted")]
    fresh: bool,
}

/// A line's number, and its context with the key that names its case.
type Line = (usize, Result<(Object, String), String>);

impl Batch {
    pub fn is_asked_for(&self) -> bool {
        self.each.is_some()
    }

    pub async fn run(&self, mut target: Target, options: &Options, apply: bool, quiet: bool) -> Result<Exit> {
        let path = options.locate(self.each.as_deref().unwrap_or(Path::new("-")));
        let (input, total) = open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let client = target.connect(options, apply).await?;
        let (series, cap) = self.series(&target, &path)?;
        target.cap(&client, cap).await?;

        let (line_sender, mut lines) = mpsc::channel(64);
        let limits = target.limits.clone();
        let reader = tokio::task::spawn_blocking(move || read_lines(input, &series, &limits, &line_sender));

        let (sender, mut started) = mpsc::channel(self.parallel as usize + HELD_BACK_MAX);
        let slots = Arc::new(Semaphore::new(self.parallel as usize));
        let (starter, retry_faulted) = (client.clone(), self.retry_faulted);
        tokio::spawn(async move {
            while let (Some((number, line)), Ok(slot)) = (lines.recv().await, slots.clone().acquire_owned().await) {
                let (client, start) = (starter.clone(), target.start.clone());
                let task = tokio::spawn(async move {
                    let _slot = slot;
                    run_line(&client, start, line, retry_faulted).await
                });
                if sender.send((number, task)).await.is_err() {
                    return;
                }
            }
        });

        let mut summary = Summary::new(total.filter(|_| !quiet), !options.json && std::io::stdout().is_terminal());
        while let Some((number, task)) = started.recv().await {
            summary.add(number, task.await?.context("the batch has stopped; the same command finishes the rest")?);
        }
        reader.await?.with_context(|| format!("cannot read {}", path.display()))?;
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

/// The input, and how many lines it has if a progress bar could show that.
fn open(path: &Path) -> std::io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    if path == Path::new("-") {
        return Ok((Box::new(std::io::stdin()), None));
    }
    let file = File::open(path)?;
    let mut total = None;
    if file.metadata()?.is_file() && std::io::stderr().is_terminal() {
        let bytes = BufReader::new(File::open(path)?).bytes().map_while(std::io::Result::ok);
        total = Some(bytes.filter(|byte| *byte == b'\n').count() as u64);
    }
    Ok((Box::new(file), total))
}

fn read_lines(input: impl Read, series: &str, limits: &Limits, lines: &mpsc::Sender<Line>) -> std::io::Result<()> {
    let (mut input, mut bytes, limit) = (BufReader::new(input), Vec::new(), limits.request);
    let mut repeats: HashMap<u128, u32> = HashMap::new();
    for number in 1.. {
        bytes.clear();
        if input.by_ref().take(limit.0 as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let context = match text {
            _ if bytes.len() > limit.0 && !bytes.ends_with(b"\n") => Err(format!(
                "it has {} bytes; the limit is {limit} (limits.request)",
                bytes.len() + input.skip_until(b'\n')?
            )),
            [] => continue,
            text => casehive_expr::from_slice::<Object>(text, limits.json_depth).map_err(|error| {
                format!("it is not a JSON object: {}", error.to_string().replace(" at line 1 ", " at "))
            }),
        };
        let line = context.map(|context| {
            let content = digest(&[series, &Json::from(context.clone()).canonical().to_string()]);
            let repeat = repeats.entry(u128::from_str_radix(&content, 16).unwrap_or_default()).or_default();
            *repeat += 1;
            (context, format!("line-{content}-{repeat}"))
        });
        if lines.blocking_send((number, line)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Fails only for a reason that would meet every other line too.
async fn run_line(
    client: &Client,
    start: StartCase,
    line: Result<(Object, String), String>,
    retry: bool,
) -> Result<LineResult, Problem> {
    let (context, key) = match line {
        Ok(line) => line,
        Err(reason) => return Ok(Err(reason)),
    };
    let StartedCase { mut case, mut reused } =
        match client.call(StartCase { context, idempotency_key: Some(key), wait: None, ..start }).await {
            Ok(started) => started,
            Err(refused @ Problem { status: 400 | 403 | 413 | 422, .. }) => return Ok(Err(refused.detail)),
            Err(other) => return Err(other),
        };
    while let Some(id) = case.retried_as.take() {
        case = client.call(GetCase { id: id.to_string(), wait: WAIT }).await?;
    }
    if retry && reused && case.summary.status == Status::Faulted {
        (case, reused) = (client.call(RetryCase { id: case.summary.id.to_string(), wait: WAIT }).await?, false);
    }
    // One that an earlier run left unfinished is finished by this one, and so is not counted as reused.
    reused &= case.summary.status != Status::Running;
    Ok(Ok(StartedCase { case: client.settle(case).await?, reused }))
}

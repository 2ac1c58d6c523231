//! `casehive test`.
//!
//! The `suite` is read, and each test is put on a `stage` of its own: an engine whose agents have a `stand_in`, which answers
//! from mocks and `recordings`. The `script` takes one row through it. What came of them all is the `report`.

mod junit;
mod recordings;
pub mod report;
mod script;
mod stage;
mod stand_in;
mod suite;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};

use super::Exit;
use super::batch::sheet::Hints;
use crate::home::Options;
use crate::show;
use recordings::Recordings;
use report::{Report, RowResult, TestResult};
use stage::Stage;
use stand_in::{Calls, Understudy};
use suite::{Loaded, Suite, Variant};

#[derive(clap::Args)]
#[command(mut_args(|argument| argument.requires(clap::builder::Resettable::Reset)))]
pub struct Test {
    /// Files of tests, or folders of them [default: tests/]
    pub paths: Vec<PathBuf>,
    /// Only the tests whose names have this in them
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Call the agents that are not mocked, and save their answers under tests/recorded/
    #[arg(long)]
    record: bool,
    /// Call them, and save nothing
    #[arg(long, conflicts_with = "record")]
    live: bool,
    /// Also run with the agents changed, and compare. PATCH is a merge patch by agent name: YAML, JSON or @FILE
    #[arg(long, value_name = "NAME=PATCH")]
    variant: Vec<String>,
    /// Run the tests that have `each` or `correct` in the project's own store, and score and correct each case there
    #[arg(long, conflicts_with = "variant")]
    learn: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many rows are at work at once
    #[arg(long, default_value = "8", value_name = "N")]
    parallel: std::num::NonZeroUsize,
    #[command(flatten)]
    hints: Hints,
}

impl Test {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let mut suite = Suite::read(&self.paths, &self.hints, options)?;
        suite.tests.retain(|it| self.name.as_ref().is_none_or(|name| it.test.name.contains(name)));
        suite.tests.retain(|it| !self.learn || it.can_teach());
        let wanted = if self.learn { " that has `each` or `correct`, and no `wait` or `event`" } else { "" };
        ensure!(!suite.tests.is_empty(), "there is no such test{wanted}");
        let variants: Vec<_> = self.variant.iter().map(|it| suite.variant(it, options)).collect::<Result<_>>()?;
        let recordings = Arc::new(Recordings::read(suite.home.folder.join("tests/recorded"))?);

        let mut report = Report::default();
        for loaded in &suite.tests {
            self.note_mocks(loaded);
            let began = Instant::now();
            let mut result = TestResult::new(loaded, self.play(&suite, loaded, None, &recordings, options).await?);
            for variant in &variants {
                let rows = self.play(&suite, loaded, Some(variant), &recordings, options).await?;
                result.compare(&variant.name, rows, variants.len());
            }
            result.seconds = began.elapsed().as_secs_f64();
            if !options.json {
                show::tests::one(&result);
            }
            report.add(result);
        }
        if let Some(path) = self.junit.as_ref().map(|path| options.locate(path)) {
            junit::write(&report, &path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        show::answer(options, &report, show::tests::total);
        Ok(if report.failed == 0 { Exit::Done } else { Exit::No })
    }

    /// Where a test is taken to measure an agent, and may not.
    fn note_mocks(&self, Loaded { test, .. }: &Loaded) {
        let consequence = match (self.learn, self.variant.is_empty()) {
            (true, _) => "their agents are scored on answers that they did not give",
            (false, false) if test.each.is_some() => "no variant changes those answers",
            (false, _) => return,
        };
        let mocked: Vec<_> = test.mocks.keys().map(|name| &**name).collect();
        if !mocked.is_empty() {
            show::note(format_args!("note: `{}` mocks [{}], so {consequence}", test.name, mocked.join(", ")));
        }
    }

    async fn play(
        &self,
        suite: &Suite,
        loaded: &Loaded,
        variant: Option<&Variant>,
        recordings: &Arc<Recordings>,
        options: &Options,
    ) -> Result<Vec<RowResult>> {
        let calls = match (self.record, self.live) {
            (true, _) => Calls::Recorded,
            (_, true) => Calls::Live,
            _ => Calls::Replayed,
        };
        let understudy = Understudy::new(loaded.test.clone(), calls, recordings.clone(), self.learn);
        let revision = variant.map_or(&suite.revision, |variant| &variant.revision);
        let stage = match self.learn {
            true => Stage::in_project(suite, understudy, options).await?,
            false => Stage::apart(suite, revision, loaded, understudy).await?,
        };
        // Rows would meet in the inbox, on the clock, or under a key.
        let is_keyed = revision.find(&loaded.test.case, None, None)?.spec.key.is_some();
        let parallel = if is_keyed || !loaded.test.steps.is_empty() { 1 } else { self.parallel.get() };
        let progress = show::progress_bar(loaded.rows.len() as u64);
        let rows = stream::iter(&loaded.rows).map(|row| script::play(&stage, &loaded.test, row, self.learn));
        let results = rows.buffered(parallel).inspect(|_| progress.inc(1)).collect().await;
        progress.finish_and_clear();
        stage.client.finish().await;
        recordings.save()?;
        Ok(results)
    }
}

//! A batch's results on stdout as they come, and what they add up to on stderr.

use std::collections::BTreeMap;
use std::time::Instant;

use casehive_api::{AgentView, StartedCase};
use casehive_core::case::{CaseView, Status};
use casehive_core::counter::Record;
use casehive_core::health::HealthReport;
use casehive_spec::add_cost;
use indicatif::ProgressBar;
use serde::Serialize;

use super::traffic::Traffic;
use super::{BOLD, DIM, brief, cases, count, data, error, note, styled_line, styled_note};
use crate::commands::Exit;

/// How many lines that did not complete are told one by one.
const TOLD_MAX: usize = 10;

/// A line's case, or why the line has none.
pub type LineResult = Result<StartedCase, String>;

pub struct Summary {
    bar: ProgressBar,
    /// A short line for a person, in place of the case as JSON.
    readable: bool,
    began: Instant,
    statuses: BTreeMap<&'static str, usize>,
    reused: usize,
    /// The one in force, and how many reused results are of an earlier one.
    revision: u64,
    outdated: usize,
    refused: usize,
    cost: f64,
    agents: Vec<Record>,
    traffic: Traffic,
    troubles: Vec<String>,
}

#[derive(Serialize)]
struct Printed<'a> {
    line: usize,
    #[serde(flatten)]
    case: &'a CaseView,
}

impl Summary {
    pub fn new(total: Option<u64>, revision: u64, readable: bool) -> Self {
        Self {
            bar: total.map_or(ProgressBar::hidden(), super::progress_bar),
            readable,
            began: Instant::now(),
            statuses: BTreeMap::new(),
            reused: 0,
            revision,
            outdated: 0,
            refused: 0,
            cost: 0.0,
            agents: Vec::new(),
            traffic: Traffic::default(),
            troubles: Vec::new(),
        }
    }

    pub fn add(&mut self, line: usize, result: LineResult) {
        self.bar.set_position(line as u64);
        let StartedCase { case, reused } = match result {
            Ok(started) => started,
            Err(reason) => return self.refuse(line, &reason),
        };
        let (summary, status) = (&case.summary, case.summary.status);
        if self.readable {
            let (style, agents) =
                (cases::style(status), case.agents.iter().map(|it| &*it.name).collect::<Vec<_>>().join(" → "));
            let (id, gist) = (summary.id.short(), brief(&cases::gist(summary), 60));
            self.bar.suspend(|| {
                styled_line(format_args!(
                    "{line:>5}  {DIM}{id}{DIM:#}  {style}{:<9}{style:#}  {agents}  {gist}",
                    status.as_str()
                ))
            });
        } else {
            data(&serde_json::to_string(&Printed { line, case: &case }).unwrap_or_default());
        }
        *self.statuses.entry(status.as_str()).or_default() += 1;
        self.reused += usize::from(reused);
        self.outdated += usize::from(reused && case.revision < self.revision);
        self.cost = add_cost(self.cost, summary.usage.cost);
        case.agents.iter().for_each(|record| record.add_to(&mut self.agents));
        self.traffic.add(line, &case.agents);
        if status != Status::Completed && self.troubles.len() < TOLD_MAX {
            self.troubles.push(format!(
                "line {line}, case {}: {}",
                summary.id.short(),
                brief(&cases::gist(summary), 400)
            ));
        }
    }

    /// The line still gets its line of output, so that results stay beside their inputs.
    fn refuse(&mut self, line: usize, reason: &str) {
        self.refused += 1;
        self.bar.suspend(|| error(format_args!("line {line}: {reason}")));
        if !self.readable {
            data(&serde_json::json!({"line": line, "status": "INVALID", "error": reason}).to_string());
        }
    }

    pub fn finish(mut self, agents: &[AgentView], health: &HealthReport) -> Exit {
        self.bar.finish_and_clear();
        let (cases, has) =
            (self.statuses.values().sum::<usize>(), |status: Status| self.statuses.contains_key(status.as_str()));
        let mut parts: Vec<_> =
            self.statuses.iter().map(|(status, number)| format!("{number} {}", status.to_lowercase())).collect();
        parts.extend((self.refused > 0).then(|| format!("{} invalid", self.refused)));
        parts.extend([format!("{} reused", self.reused), format!("cost {}", self.cost)]);
        let (lines, seconds) = (count(cases + self.refused, "line"), self.began.elapsed().as_secs_f64());
        styled_note(format_args!("\n{BOLD}{lines}{BOLD:#} in {seconds:.1}s: {}", parts.join(", ")));
        if self.outdated > 0 {
            let (results, revision) = (count(self.outdated, "reused result"), self.revision);
            note(format_args!("{results} came from an older revision than {revision}; --fresh runs every line again"));
        }
        if !self.agents.is_empty() {
            self.agents.sort_by(|a, b| a.name.cmp(&b.name));
            styled_note(format_args!("\n{}", cases::agents(&self.agents)));
        }
        self.traffic.table(agents).iter().for_each(|table| styled_note(format_args!("\n{table}")));
        styled_note(format_args!("\n{}", super::health::headline(health)));
        if !self.troubles.is_empty() {
            let untold = cases - self.statuses.get(Status::Completed.as_str()).unwrap_or(&0) - self.troubles.len();
            note(format_args!(
                "\n{}{}",
                self.troubles.join("\n"),
                if untold > 0 { format!("\nand {untold} more") } else { String::new() }
            ));
        }
        match () {
            () if self.refused > 0 => Exit::Trouble,
            () if has(Status::Faulted) || has(Status::Cancelled) => Exit::No,
            () if has(Status::Waiting) || has(Status::Suspended) => Exit::Waiting,
            () => Exit::Done,
        }
    }
}

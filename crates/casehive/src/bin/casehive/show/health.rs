//! Health and readiness, at a glance.

use anstyle::Style;
use casehive_core::health::{Assessment, Blame, HealthReport, Position, Readiness};
use casehive_expr::Json;
use casehive_spec::{Interval, Level};

use super::{BAD, BOLD, DIM, GOOD, PENDING, line, plain, styled_line};

const BAR_WIDTH: usize = 20;

fn style(position: Position) -> Style {
    match position {
        Position::Absent => DIM,
        Position::Behind => BAD,
        Position::AtParity => PENDING,
        Position::Ahead => GOOD,
    }
}

fn score(score: Option<f64>) -> String {
    score.map_or("-".into(), |score| format!("{score:.2}"))
}

fn width<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    ids.map(|id| id.chars().count()).max().unwrap_or(0)
}

/// The composite, and the areas that are not ahead.
pub fn headline(report: &HealthReport) -> String {
    let weak = report.areas.iter().filter(|area| matches!(area.position, Position::Behind | Position::AtParity));
    let weak = weak.filter(|area| area.measures_results).map(|area| format!(", {} {:.2}", plain(&area.id), area.score));
    let (composite, results) = (score(report.score), score(report.result_score));
    format!("{BOLD}Health {composite}{BOLD:#}: results {results}{}", weak.collect::<String>())
}

pub fn report(report: &HealthReport) {
    let of = report.definition.as_ref().map(|name| format!(" of {}", plain(name))).unwrap_or_default();
    match report.score {
        Some(_) => styled_line(format_args!("{}  {DIM}over the last {}{of}{DIM:#}\n", headline(report), report.window)),
        None => {
            styled_line(format_args!("{BOLD}Health is unknown{BOLD:#}: there is no data{of} yet. Run some cases.\n"))
        }
    }
    areas(&report.areas, report.window);
    let blamed: Vec<_> = report.areas.iter().filter(|area| area.measures_results && !area.blame.is_empty()).collect();
    let width = width(blamed.iter().map(|area| &*area.id));
    if !blamed.is_empty() {
        styled_line(format_args!("\n{BOLD}To blame{BOLD:#}"));
    }
    for area in blamed {
        let blame: Vec<_> = area.blame.iter().take(3).map(Blame::to_string).collect();
        line(format_args!("{:<width$}  {}", area.id, blame.join("; ")));
    }
}

pub fn areas(areas: &[Assessment], window: Interval) {
    let width = width(areas.iter().map(|area| &*area.id));
    for area in areas {
        let (style, filled) =
            (style(area.position), (area.measured().unwrap_or(0.0) * BAR_WIDTH as f64).round() as usize);
        let bar = format!("{style}{}{style:#}{DIM}{}{DIM:#}", "█".repeat(filled), "·".repeat(BAR_WIDTH - filled));
        let mut basis = Vec::from_iter(area.measured().map(|_| format!("n={}", area.samples)));
        basis.extend(area.interval.map(|[low, high]| format!("{low:.2}–{high:.2}")));
        basis.extend(area.measured().filter(|_| area.window != window).map(|_| format!("over {}", area.window)));
        let (id, position, basis) = (plain(&area.id), Json::of(&area.position).to_text(), basis.join("  "));
        let score = score(area.measured());
        styled_line(format_args!("{id:<width$}  {bar} {score:>4}  {style}{position:<9}{style:#}  {DIM}{basis}{DIM:#}"));
    }
}

pub fn readiness(readiness: &Readiness) {
    let (style, verdict) = if readiness.passed { (GOOD, "passed") } else { (BAD, "not passed") };
    let Readiness { project_level, target, .. } = readiness;
    styled_line(format_args!("{BOLD}{project_level}{BOLD:#}  target {target}: {style}{verdict}{style:#}\n"));
    let width = width(readiness.areas.iter().map(|area| &*area.id));
    for area in &readiness.areas {
        let style = match area.level {
            Level::Inert => DIM,
            level if level < *target => PENDING,
            _ => GOOD,
        };
        let rungs = Level::ALL[1..].iter().map(|level| if *level <= area.level { "███ " } else { "··· " });
        let next = area.unmet().next().map(|check| check.level);
        let lacks: Vec<_> = area.unmet().filter(|check| Some(check.level) == next).collect();
        let needs = match &lacks[..] {
            [] => String::new(),
            [only] if only.name == "data" => plain(&only.remediation),
            lacks => format!("needs {}", lacks.iter().map(|check| &*check.name).collect::<Vec<_>>().join(", ")),
        };
        let (id, rungs) = (plain(&area.id), rungs.collect::<String>());
        styled_line(format_args!("{id:<width$}  {style}{rungs}{:<13}{style:#}  {DIM}{needs}{DIM:#}", area.level));
    }
    if !readiness.autonomous.is_empty() {
        let areas: Vec<_> = readiness.autonomous.iter().map(|id| &**id).collect();
        line(format_args!("\nChanges are made with nobody asked in: {}", areas.join(", ")));
    }
    if !readiness.passed {
        styled_line(format_args!("\n{BOLD}To reach {}{BOLD:#}", target.short()));
        readiness.next_steps.iter().zip(1..).for_each(|(step, number)| line(format_args!("{number}. {step}")));
    }
    if !readiness.passed && !readiness.settings.is_null() {
        styled_line(format_args!("\n{BOLD}All of those settings{BOLD:#}"));
        serde_saphyr::to_string(&readiness.settings).unwrap_or_default().lines().for_each(line);
    }
}

//! Improvements, ticks and research, for a person to read.

use casehive_api::{ConcernView, EvolutionView, ImprovementView, Overlay, Page};
use casehive_core::evolution::{EvaluationReport, Passage, Ruling, TrialReport};
use casehive_expr::{Json, Object, Text};
use casehive_spec::ROUTING;

use super::{BOLD, brief, data, facts, line, list as show_list, note, plain, styled_line, table, time, word};

pub fn list(page: &Page<ImprovementView>) {
    let rows = page.items.iter().map(|it| {
        let reason = it.reason.clone().or(it.trial.as_ref().map(figures)).unwrap_or_default();
        [
            it.id.to_string(),
            word(&it.status),
            it.category.as_deref().unwrap_or_default().into(),
            it.target.to_string(),
            brief(&reason, 100),
        ]
    });
    show_list(
        ["ID", "STATUS", "CATEGORY", "TARGET", "WHY"],
        rows,
        "there are no improvements; `casehive readiness` says what they need",
    );
}

fn figures(TrialReport { trial, control, pairs, .. }: &TrialReport) -> String {
    let means = trial
        .mean
        .zip(control.mean)
        .map(|(trial, control)| format!("{trial:.2} against {control:.2} over {pairs} pairs; "));
    format!("{}{} cases with the patch, {} without", means.unwrap_or_default(), trial.cases, control.cases)
}

pub fn one(it: &ImprovementView) {
    styled_line(format_args!("{BOLD}{}{BOLD:#}  {}, {}\n", it.id, plain(&it.target), word(&it.status)));
    let mut all = vec![
        ("why", it.reason.clone().unwrap_or_default()),
        ("category", it.category.as_deref().unwrap_or_default().into()),
        ("proposed", format!("{} by {}", time(it.proposed_at), it.by)),
        ("approved by", it.approved_by.clone().unwrap_or_default()),
        ("evaluation", it.evaluation.as_ref().map(EvaluationReport::figures).unwrap_or_default()),
        ("trial", it.trial.as_ref().map(figures).unwrap_or_default()),
        ("cases", it.cases.iter().map(|case| case.short()).collect::<Vec<_>>().join(", ")),
    ];
    all.extend(it.concerns.iter().map(|it| ("concern", format!("{}: {}", it.source, it.claim.detail))));
    all.extend(
        it.change.edits.iter().map(|it| ("change", format!("{}: {} → {}", it.path.join("."), it.before, it.after))),
    );
    facts(&all);
    if !it.gates.is_empty() {
        let rows = it.gates.iter().map(|it| [word(&it.gate), word(&it.decision), it.reason.clone()]);
        styled_line(format_args!("\n{}", table(["GATE", "DECISION", "WHY"], rows)));
    }
    it.change.diff.iter().for_each(|diff| line(format_args!("\n{diff}")));
}

pub fn state(EvolutionView { breaker, categories, budget, concerns, ticks }: &EvolutionView) {
    let paused = categories
        .iter()
        .filter_map(|it| Some(format!("{} until {}", it.name, time(it.record.paused_until.filter(|_| it.paused)?))));
    let outcomes = ticks
        .iter()
        .take(1)
        .flat_map(|tick| &tick.outcomes)
        .map(|it| format!("{} {}", it.improvement, word(&it.status)));
    facts(&[
        ("breaker", [word(&breaker.state)].into_iter().chain(breaker.reason.clone()).collect::<Vec<_>>().join(": ")),
        (
            "budget",
            format!(
                "{} of {} running, {} of {} started in a day",
                budget.running, budget.max_concurrent, budget.started, budget.max_per_day
            ),
        ),
        ("paused", paused.collect::<Vec<_>>().join(", ")),
        ("ended", outcomes.collect::<Vec<_>>().join(", ")),
    ]);
    if !concerns.is_empty() {
        let rows = concerns.iter().map(|ConcernView { concern: it, .. }| {
            [
                it.source.to_string(),
                it.claim.category.to_string(),
                it.claim.target.to_string(),
                brief(&it.claim.detail, 80),
            ]
        });
        styled_line(format_args!("\n{}", table(["SOURCE", "CATEGORY", "TARGET", "CONCERN"], rows)));
    }
    let Some(tick) = ticks.first().filter(|tick| !tick.proposals.is_empty()) else { return };
    let rows = tick.proposals.iter().map(|it| {
        let held = it.gates.iter().rev().max_by_key(|it| it.decision).filter(|it| it.decision != Passage::Pass);
        let said = held.map_or("every gate passed it".into(), |Ruling { gate, decision, reason }| {
            format!("{} at {}: {reason}", word(decision), word(gate))
        });
        [
            it.improvement.as_deref().unwrap_or("-").into(),
            it.category.as_deref().unwrap_or_default().into(),
            it.target.to_string(),
            said,
        ]
    });
    styled_line(format_args!("\n{}", table(["ID", "CATEGORY", "TARGET", "LAST TICK"], rows)));
}

pub fn raised(ConcernView { concern, declared, .. }: &ConcernView) {
    line(format_args!("{} has a {} concern about {}", concern.source, concern.claim.category, concern.claim.target));
    if !declared {
        note(format_args!("it counts only once `{}` is among evolution.sources", concern.source));
    }
}

/// In the shape of casehive.yaml, with only the keys that change.
pub fn overlay(Overlay { patches }: &Overlay) {
    if patches.is_empty() {
        return note("no kept patch lies over the files");
    }
    let named = |(target, patch): (&Text, &Json)| {
        Some(Json::from(Object::default().with("name", target.strip_prefix("agents/")?)).merged(patch))
    };
    let agents: Json = patches.iter().filter_map(named).collect();
    let parts = [("agents", agents), (ROUTING, patches[ROUTING].clone())];
    let file: Object =
        parts.into_iter().filter(|(_, part)| part.as_object().is_some() || !part.items().is_empty()).collect();
    data(serde_saphyr::to_string(&file).unwrap_or_default().trim_end());
}

pub fn research(report: &Json) {
    let Some(question) = report["question"].as_str() else { return };
    let rows = report["stages"].items().iter().map(|it| {
        let reasons: Vec<_> = it["reasons"]
            .items()
            .iter()
            .map(|it| format!("{}: {}", it["id"].to_text(), it["reason"].to_text()))
            .collect();
        [
            it["stage"].to_text(),
            it["in"].to_text(),
            it["kept"].to_text(),
            it["dropped"].to_text(),
            brief(&reasons.join("; "), 100),
        ]
    });
    styled_line(format_args!(
        "{BOLD}{}{BOLD:#}\n\n{}\n",
        plain(question),
        table(["STAGE", "IN", "KEPT", "DROPPED", "WHY"], rows)
    ));
    let rows =
        report["hypotheses"].items().iter().map(|it| ["category", "target", "detail"].map(|key| it[key].to_text()));
    show_list(
        ["CATEGORY", "TARGET", "HYPOTHESIS"],
        rows,
        "there is no hypothesis; put documents in the folder that evolution.researchFolder names",
    );
}

//! One improvement: what it changes, what led to it, and how it has done.

use casehive_api::{GetImprovement, ImprovementView, Result, RevertImprovement};
use casehive_core::evolution::{ArmReport, Concern, EvaluationReport, Kind, Ruling, Status, TrialReport};
use maud::{Markup, html};

use super::Page;
use super::kit::chart::{Axes, Series};
use super::kit::*;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let it = visit.call(GetImprovement { id: visit.id() }).await?;
    let about = html! {
        (plain(it.category.as_deref().unwrap_or("A patch"))) " for " span.mono { (it.target) } " · proposed by " (it.by) " " (time(it.proposed_at))
        @if let Some(person) = &it.approved_by { " · approved by " (person) }
    };
    let ruling = |Ruling { gate, decision, reason }: &Ruling| {
        html! { tr { th.fixed scope="row" { (plain(&word(gate))) } td { (badge(decision)) } td.soft.prose { (prose(reason)) } } }
    };
    let concerns =
        it.concerns.iter().map(|it| html! { tr { th.fixed scope="row" { (it.source) } td.prose { (evidence(it)) } } });
    let content = html! {
        (heading(html! { (it.id) " " (badge(&it.status)) }, about, actions(visit, &it)))
        @if let Some(reason) = &it.reason { (callout(tone(&word(&it.status)), prose(reason))) }
        (card("The change", html! {
            (changes(&it.change.edits, it.change.diff.as_deref()))
            @if !it.overridden.is_empty() {
                (callout("warn", "The files now hold these keys themselves. To take the change back, edit them there."))
                (changes(&it.overridden, None))
            } @else if it.change.edits.is_empty() && it.change.diff.is_none() { (empty("There is none to show", "It has yet to be drafted.")) }
        }))
        div.halves {
            (card("Evidence", html! {
                (table(&["Source", "Detail"], concerns, empty("None", "The operator proposed it.")))
                @if !it.cases.is_empty() { p.soft { "Cases that were run for it: " @for case in &it.cases { (case_link(case)) " " } } }
            }))
            (card("Gates", table(&["Gate", "Decision", "Why"], it.gates.iter().map(ruling), empty("It has met no gate yet", ""))))
        }
        @if let Some(report) = &it.evaluation { (card("Evaluation, on scored inputs", evaluation(report))) }
        @if let Some(report) = &it.trial { (card("Trial, on live cases", trial(report))) }
    };
    Ok(Page(it.id.to_string(), content))
}

fn actions(visit: &Visit, it: &ImprovementView) -> Markup {
    let is_in_files = it.status == Status::Kept && it.kind == Kind::Patch && it.change.edits.is_empty();
    let (label, question, said) = match it.started_at {
        Some(_) => ("Revert", "Take this change back?", "Reverted"),
        None => ("Withdraw", "Withdraw this proposal?", "Withdrawn"),
    };
    html! {
        @if it.status == Status::AwaitingApproval && visit.session.caller().operator { a.button.primary href="/inbox" { "Answer in the inbox" } }
        @if (it.ended_at.is_none() || it.status == Status::Kept) && !is_in_files {
            (visit.form::<RevertImprovement>(&it.id, label, Then::Say(said), html! { button data-confirm=(question) { (label) } }))
        }
    }
}

/// With the cases that it is about: those that its agent was blamed for, up to when it was raised.
pub(super) fn evidence(Concern { claim, raised_at, .. }: &Concern) -> Markup {
    let (area, until) = (claim.area.as_deref().unwrap_or_default(), raised_at.to_string());
    html! {
        (prose(&claim.detail))
        @if let Some(agent) = claim.target.strip_prefix("agents/") { " " (cases_link(&[("agent", agent), ("area", area), ("until", &until)], "The cases behind it")) }
    }
}

fn evaluation(it: &EvaluationReport) -> Markup {
    html! {
        div.figures {
            (figure("With the patch", score(Some(it.patched)), format!("Better on {}, worse on {}", it.better, it.worse)))
            (figure("Without", score(Some(it.present)), count(it.inputs, "input")))
            (figure("Cost", money(it.cost), count(it.candidates, "candidate")))
            (figure("Verdict", if it.passed { "Passed" } else { "No better" }, "Before any live case"))
        }
    }
}

fn trial(TrialReport { terms, verdict, pairs, trial, control, curve, .. }: &TrialReport) -> Markup {
    let last = curve.last().map_or(1, |it| it.0);
    let series = |name: &str, of: fn(&(u64, f64, f64)) -> f64| Series {
        name: name.into(),
        points: curve.iter().map(|it| ((it.0 - 1) as f64 / (last - 1).max(1) as f64, of(it))).collect(),
    };
    let axes = Axes {
        about: "Each arm's mean, as pairs of cases were counted",
        heights: chart::scores(),
        ends: [html! { "1 pair" }, html! { (last) " pairs" }],
    };
    let arm = |name, it: &ArmReport| {
        let cost = it.cost.map(|cost| format!(", at {} each", money(cost))).unwrap_or_default();
        figure(name, score(it.mean), count(it.cases as usize, "case") + &cost)
    };
    html! {
        div.figures {
            (arm("With the patch", trial))
            (arm("Without", control))
            (figure("Pairs", pairs, format!("Of at most {}", terms.max_cases)))
            (figure("Verdict", verdict.map_or("None yet".into(), |it| plain(&word(&it))), format!("At alpha {}", terms.alpha)))
        }
        @if curve.is_empty() { (empty("No pair has been counted", "Cases that start from now on take part.")) }
        @else { (chart::lines(&axes, &[series("With the patch", |it| it.1), series("Without", |it| it.2)])) }
    }
}

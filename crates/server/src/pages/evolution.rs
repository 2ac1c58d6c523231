//! What the project has changed in itself, what it is trying, and why.

use casehive_api::{
    CategoryView, ConcernView, GetEvolution, GetHealth, GetImprovement, ImprovementView, ListImprovements, Result,
    RevertImprovement, RunTick,
};
use casehive_core::evolution::{Breaker, Change, Passage, Ruling, Status, Trace, TrialReport};
use maud::{Markup, html};

use super::chart::{self, Axes, Series};
use super::parts::{badge, card, case_link, empty, figure, heading, link, plain, score, table, time, tone, word};
use super::{Page, Visit};

const DIFF_LINES_MAX: usize = 2000;

pub(super) async fn all(visit: &Visit) -> Result<Page> {
    let state = visit.call(GetEvolution {}).await?;
    let improvements = visit
        .call(ListImprovements { limit: Some(20), after: visit.text("after"), ..ListImprovements::default() })
        .await?;
    let (budget, has_data) = (&state.budget, visit.call(GetHealth::default()).await?.result_score.is_some());
    let none = empty(
        "Nothing has been proposed",
        html! { "See what " a href="/readiness" { "readiness" } " needs, or try a change of your own with " code { "casehive improve propose" } "." },
    );
    let no_concerns = empty("No concerns", html! { "Sources raise them, and those that agree become an improvement." });
    let content = html! {
        (heading("Evolution", "What the project has changed in itself, and what it is trying", visit.button::<RunTick>("", "Tick now", None)))
        div.figures {
            (breaker(&state.breaker, has_data))
            (figure("Running", budget.running, format!("Of at most {}", budget.max_concurrent)))
            (figure("Started in a day", budget.started, format!("Of at most {}", budget.max_per_day)))
            (figure("Kept", state.categories.iter().map(|it| it.record.kept).sum::<u32>(), format!("And {} reverted", state.categories.iter().map(|it| it.record.reverted).sum::<u32>())))
        }
        (card("Improvements", html! {
            (table(&["Id", "Status", "Category", "Target", "Why"], improvements.items.iter().map(improvement), none))
            (visit.pager(improvements.next.as_deref()))
        }))
        div.halves {
            (card("Categories", table(&["Category", "Kept", "Reverted", "Other", "State"], state.categories.iter().map(category), html! {})))
            (card("Concerns", table(&["Source", "Category", "Target", "Strength"], state.concerns.iter().rev().take(20).map(concern), no_concerns)))
        }
        (card("Ticks", table(&["At", "Breaker", "What it decided"], state.ticks.iter().map(tick), empty("No tick has had anything to decide", html! {}))))
    };
    Ok(Page("Evolution".into(), content))
}

pub(super) fn breaker(it: &Breaker, has_data: bool) -> Markup {
    let (state, otherwise) =
        (word(&it.state), if has_data { "Nothing has tripped it" } else { "With no data, changes need a person" });
    figure(
        "Breaker",
        html! { span.(if has_data { tone(&state) } else { "idle" }) { (plain(&state)) } },
        it.reason.as_deref().unwrap_or(otherwise),
    )
}

fn improvement(it: &ImprovementView) -> Markup {
    html! {
        tr id=(it.id) {
            th scope="row" { (link("/evolution", &it.id)) } td { (badge(&it.status)) } td { (it.category.as_deref().unwrap_or("–")) } td.mono { (it.target) }
            td.soft.prose { @if let Some(reason) = &it.reason { (reason) } @else if let Some(trial) = &it.trial { (trial.pairs) " pairs of cases so far" } }
        }
    }
}

fn category(CategoryView { name, paused, record, .. }: &CategoryView) -> Markup {
    html! {
        tr {
            th scope="row" { (name) } td.number { (record.kept) } td.number { (record.reverted) } td.number { (record.inconclusive + record.rejected + record.failed) }
            td { (badge(&if *paused { "PAUSED" } else { "ACTIVE" })) }
        }
    }
}

fn concern(ConcernView { concern, strength, declared }: &ConcernView) -> Markup {
    html! {
        tr title=(concern.claim.detail) {
            td { (concern.source) @if !declared { span.soft { " · undeclared" } } } td { (concern.claim.category) } td.mono { (concern.claim.target) } td.number { (score(Some(*strength))) }
        }
    }
}

fn tick(trace: &Trace) -> Markup {
    html! {
        tr {
            td { (time(trace.traced_at)) } td { (badge(&trace.breaker)) }
            td.prose {
                @for it in &trace.outcomes { div { (link("/evolution", &it.improvement)) " " (badge(&it.status)) } }
                @for it in trace.proposals.iter().take(10) {
                    div {
                        @if let Some(id) = &it.improvement { (link("/evolution", id)) " " }
                        (it.category.as_deref().unwrap_or("a patch")) " for " (it.target) " "
                        @for ruling in it.gates.iter().filter(|it| it.decision != Passage::Pass) { (badge(&ruling.decision)) span.soft { " " (ruling.reason) " " } }
                        @if it.gates.iter().all(|it| it.decision == Passage::Pass) { (badge(&Passage::Pass)) }
                    }
                }
                @if trace.outcomes.is_empty() && trace.proposals.is_empty() { span.soft { "Nothing was waiting" } }
            }
        }
    }
}

pub(super) async fn one(visit: &Visit) -> Result<Page> {
    let it = visit.call(GetImprovement { id: visit.id.clone() }).await?;
    let about = html! {
        (it.category.as_deref().unwrap_or("A patch")) " for " span.mono { (it.target) } " · proposed by " (it.by) " " (time(it.proposed_at))
        @for case in &it.cases { " · " (case_link(case)) }
    };
    let actions = html! {
        @if it.status == Status::AwaitingApproval { a.button href="/inbox" { "Answer in the inbox" } }
        @if it.ended_at.is_none() || it.status == Status::Kept { (visit.button::<RevertImprovement>(&it.id, "Revert", Some("Take this change back?"))) }
    };
    let ruling = |Ruling { gate, decision, reason }: &Ruling| html! { tr { th scope="row" { (plain(&word(gate))) } td { (badge(decision)) } td.soft { (reason) } } };
    let content = html! {
        (heading(html! { (it.id) " " (badge(&it.status)) }, about, actions))
        @if let Some(reason) = &it.reason { p.callout.(tone(&word(&it.status))) { (reason) } }
        @if let Some(trial) = &it.trial { (arms(trial)) }
        (card("The change", diff(&it.change)))
        div.halves {
            (card("Gates", table(&["Gate", "Decision", "Why"], it.gates.iter().map(ruling), empty("It has met no gate yet", html! {}))))
            (card("Concerns", table(&["Source", "Detail"], it.concerns.iter().map(|it| html! { tr { th scope="row" { (it.source) } td.prose { (it.claim.detail) } } }), empty("None", html! { "The operator proposed it." }))))
        }
    };
    Ok(Page(it.id.to_string(), content))
}

fn arms(TrialReport { terms, verdict, pairs, trial, control, curve, .. }: &TrialReport) -> Markup {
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
    html! {
        div.figures {
            (figure("With the patch", score(trial.mean), format!("{} cases", trial.cases)))
            (figure("Without", score(control.mean), format!("{} cases", control.cases)))
            (figure("Pairs", pairs, format!("Of at most {}", terms.max_cases)))
            (figure("Verdict", verdict.map_or("None".into(), |it| plain(&word(&it))), format!("At alpha {}", terms.alpha)))
        }
        (card("The two arms", if curve.is_empty() {
            empty("No pair has been counted", html! { "Cases that start from now on take part." })
        } else {
            chart::lines(&axes, &[series("With the patch", |it| it.1), series("Without", |it| it.2)])
        }))
    }
}

pub(super) fn diff(Change { edits, diff, .. }: &Change) -> Markup {
    let sides = edits
        .iter()
        .flat_map(|edit| [('-', edit, &edit.before), ('+', edit, &edit.after)])
        .filter(|it| !it.2.is_null());
    let edited = sides.map(|(sign, edit, value)| format!("{sign} {}: {}", edit.path.join("."), value.to_text()));
    let lines: Vec<_> = edited.chain(diff.iter().flat_map(|diff| diff.lines()).map(str::to_owned)).collect();
    html! {
        @if lines.is_empty() { (empty("There is none to show", html! { "It has yet to be drafted, or the files have since changed the same keys." })) } @else {
            pre.diff tabindex="0" {
                @for line in lines.iter().take(DIFF_LINES_MAX) { span.good[line.starts_with('+')].bad[line.starts_with('-')] { (line) "\n" } }
                @if lines.len() > DIFF_LINES_MAX { span { "… and " (lines.len() - DIFF_LINES_MAX) " lines more, which `casehive improve show` prints" } }
            }
        }
    }
}

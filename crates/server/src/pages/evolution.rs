//! What the project has changed in itself, what it is trying, and why.

use casehive_api::{
    CategoryView, ConcernView, GetEvolution, GetHealth, ImprovementView, ListImprovements, Result, RunTick,
};
use casehive_core::evolution::{Breaker, Passage, Status, Trace};
use maud::{Markup, html};

use super::Page;
use super::improvement::evidence;
use super::kit::*;

const A_PAGE: usize = 20;
const TOTALS: [(&str, Status); 4] = [
    ("On trial", Status::Trial),
    ("Awaiting approval", Status::AwaitingApproval),
    ("Kept", Status::Kept),
    ("Reverted", Status::Reverted),
];

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let state = visit.call(GetEvolution {}).await?;
    let all = visit.call(ListImprovements { limit: Some(1000), ..ListImprovements::default() }).await?.items;
    let has_data = visit.call(GetHealth::default()).await?.result_score.is_some();
    let (status, skipped) = (visit.value::<Status>("status")?, visit.number("after")?.unwrap_or(0_usize));
    let mut listed = all.iter().filter(|it| status.is_none_or(|status| it.status == status)).skip(skipped);
    let none = empty(
        "There are none",
        html! { "See what " a href="/readiness" { "readiness" } " needs, or try a change of your own with " code { "casehive improve propose" } "." },
    );
    let count = |category: Option<&str>, status: Status| {
        all.iter()
            .filter(|it| it.status == status && category.is_none_or(|name| it.category.as_deref() == Some(name)))
            .count()
    };
    let category = |CategoryView { name, paused, .. }: &CategoryView| {
        html! {
            tr {
                th scope="row" { (name) } td.number { (count(Some(name), Status::Kept)) } td.number { (count(Some(name), Status::Reverted)) }
                td { (badge(&if *paused { "PAUSED" } else { "ACTIVE" })) }
            }
        }
    };
    let (budget, no_concerns) =
        (&state.budget, empty("No concerns", "Sources raise them, and those that agree become an improvement."));
    let content = html! {
        (heading("Evolution", "What the project has changed in itself, and what it is trying", visit.button::<RunTick>("", "Tick now", "It has ticked. What it decided, if anything, is under Ticks", true)))
        div.figures {
            (breaker(&state.breaker, has_data))
            @for (name, status) in TOTALS { (figure(name, html! { a href=(address("/evolution", [("status", word(&status))])) { (count(None, status)) } }, "")) }
        }
        (card("Improvements", html! {
            @if let Some(status) = status { p { "Only those that are " (badge(&status)) " " a href="/evolution" { "Show all" } } }
            (table(&["Id", "Status", "Category", "Target", "Why"], listed.by_ref().take(A_PAGE).map(improvement), none))
            (visit.pager(listed.next().map(|_| (skipped + A_PAGE).to_string()).as_deref()))
            p.soft { "By itself it may have " (budget.max_concurrent) " on trial, and start " (budget.max_per_day) " in a day; it has started " (budget.started) "." }
        }))
        div.halves {
            (card("Categories", table(&["Category", "Kept", "Reverted", "State"], state.categories.iter().map(category), html! {})))
            (card("Concerns", table(&["Source", "Strength", "Detail"], state.concerns.iter().rev().take(20).map(concern), no_concerns)))
        }
        (card("Ticks", table(&["At", "Breaker", "What it decided"], state.ticks.iter().map(tick), empty("No tick has had anything to decide", ""))))
    };
    Ok(Page("Evolution".into(), content))
}

pub(super) fn breaker(it: &Breaker, has_data: bool) -> Markup {
    let state = word(&it.state);
    let otherwise = if has_data { "Nothing has tripped it" } else { "With no data, changes need a person" };
    let value = html! { span.(if has_data { tone(&state) } else { "idle" }) { (plain(&state)) } };
    figure("Breaker", value, prose(it.reason.as_deref().unwrap_or(otherwise)))
}

fn improvement(it: &ImprovementView) -> Markup {
    html! {
        tr id=(it.id) {
            th.fixed scope="row" { (link("/evolution", &it.id)) } td { (badge(&it.status)) } td { (it.category.as_deref().unwrap_or("–")) } td.mono { (it.target) }
            td.soft.prose { @if let Some(reason) = &it.reason { (prose(reason)) } @else if let Some(trial) = &it.trial { (trial.pairs) " pairs of cases so far" } }
        }
    }
}

fn concern(ConcernView { concern, strength, declared }: &ConcernView) -> Markup {
    html! {
        tr {
            th scope="row" { (concern.source) @if !declared { span.soft { " · undeclared" } } }
            td.number { (score(Some(*strength))) }
            td.prose { (concern.claim.category) " for " (concern.claim.target) ": " (evidence(concern)) }
        }
    }
}

fn tick(trace: &Trace) -> Markup {
    html! {
        tr data-key=(trace.traced_at) {
            td.fixed { (time(trace.traced_at)) } td { (badge(&trace.breaker)) }
            td.prose {
                @for it in &trace.outcomes { div { (link("/evolution", &it.improvement)) " " (badge(&it.status)) } }
                @for it in trace.proposals.iter().take(10) {
                    div {
                        @if let Some(id) = &it.improvement { (link("/evolution", id)) " " }
                        (it.category.as_deref().unwrap_or("a patch")) " for " (it.target) " "
                        @for ruling in it.gates.iter().filter(|it| it.decision != Passage::Pass) { (badge(&ruling.decision)) span.soft { " " (prose(&ruling.reason)) " " } }
                        @if it.gates.iter().all(|it| it.decision == Passage::Pass) { (badge(&Passage::Pass)) }
                    }
                }
                @if trace.outcomes.is_empty() && trace.proposals.is_empty() { span.soft { "Nothing was waiting" } }
            }
        }
    }
}

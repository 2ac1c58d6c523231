//! One case: where it stands, its steps, and all that was tried.

pub(super) mod attempt;
mod conversation;
pub(super) mod events;
mod graph;
mod timeline;

use casehive_api::{
    CancelCase, ExplainCase, GetCase, GetSession, GetTimeline, GiveFeedback, ListInbox, RerunCase, Result, ResumeCase,
    RetryCase, SignalCase, SuspendCase, UpgradeCase,
};
use casehive_core::case::{CaseView, ScoreView, SpanKind, Status, Wait, WaitKind, Why};
use maud::{Markup, html};

use super::kit::*;
use super::{Page, cases, inbox};

const WAITS_SHOWN: usize = 5;
/// What the step that takes a binding's work back is named with.
const UNDO: &str = "undo ";

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let case = visit.call(GetCase { id: visit.id(), wait: None }).await?;
    let (summary, id) = (&case.summary, case.summary.id.to_string());
    let mut why = visit.call(ExplainCase { id: id.clone(), brief: true }).await?.why;
    let timeline = visit.call(GetTimeline { id: id.clone() }).await?;
    let questions = visit.call(ListInbox { case_id: Some(id.clone()), limit: Some(10), after: None }).await?;
    let revision = visit.call(GetSession {}).await?.revision;
    for binding in why.bindings.iter_mut().filter(|it| it.state == "WORKING") {
        let is_its = |wait: &&Wait| wait.binding.as_ref() == Some(&binding.name);
        let kinds: Vec<_> = summary.waiting_for.iter().filter(is_its).map(|wait| wait.kind).collect();
        if summary.status == Status::Suspended && !kinds.contains(&WaitKind::Attempt) {
            binding.state = "SUSPENDED".into();
        } else if kinds.contains(&WaitKind::HumanTask) {
            binding.state = "WAITING".into();
        }
    }
    let answers = timeline.spans.iter().filter(|it| it.kind == SpanKind::Question && it.by.is_some());
    let waits = summary.waiting_for.iter().filter(|it| it.kind != WaitKind::HumanTask);
    let content = html! {
        (head(&case, "Overview", actions(visit, &case, revision)))
        div.stack data-key="standing" {
            @if let Some(reason) = &summary.reason { (callout(tone(summary.status.as_str()), prose(reason))) }
            @for it in answers.rev().take(3) {
                (callout(tone(&it.outcome), html! { b { (words(&it.outcome)) } ", by " (it.by.as_deref().unwrap_or_default()) ": " (prose(&it.title)) }))
            }
            @for wait in waits.take(WAITS_SHOWN) { (callout("warn", waiting(wait))) }
        }
        (inbox::entries(visit, &questions.items, Data::plain).await?)
        @if questions.next.is_some() { p { a href=(address("/inbox", [("caseId", &id)])) { "All of its questions" } } }
        (card("Timeline", timeline::draw(visit, summary, &timeline)?))
        (card("Steps", steps(visit, &case, &why, revision)))
        div.halves {
            (card("Context", html! {
                (Data::exact().show(&case.context.clone().into(), Some(&format!("/cases/{id}/context"))))
                @if !summary.status.has_ended() { (signal(visit, &id)) }
            }))
            @if !case.agents.is_empty() && !summary.system { (card("Scores", scores(visit, &case))) }
        }
    };
    Ok(Page(title(&case), content))
}

fn title(case: &CaseView) -> String {
    format!("{} {}", case.summary.definition.name, case.summary.id.short())
}

/// What each of a case's pages begins with.
fn head(case: &CaseView, here: &str, actions: Markup) -> Markup {
    let (summary, id) = (&case.summary, &case.summary.id);
    let kin = [
        ("sub-case of ", &summary.parent_id),
        ("retry of ", &case.retry_of),
        ("retried as ", &summary.retried_as),
        ("rerun of ", &case.rerun_of),
        ("rerun as ", &case.rerun_as),
    ];
    let about = html! {
        span.mono { (id) } @if let Some(key) = &summary.key { " · key " (key) } " · revision " (case.revision) " · started " (time(summary.started_at))
        @if summary.undoing { " · undoing its work" }
        @if summary.usage.cost > 0.0 { " · cost " (money(summary.usage.cost)) }
        @for (relation, other) in kin { @if let Some(other) = other { " · " (relation) (case_link(other)) } }
    };
    let tabs = [
        ("Overview", format!("/cases/{id}")),
        ("Events", format!("/cases/{id}/events")),
        ("Context", format!("/cases/{id}/context")),
        ("Audit", format!("/audit?caseId={id}")),
    ];
    html! {
        (heading(html! { (definition_name(&summary.definition)) " " (cases::standing(summary)) }, about, html! {}))
        div.row.filters data-key="bar" {
            nav.tabs aria-label="Of this case" { @for (name, page) in tabs { a href=(page) aria-current=[(name == here).then_some("page")] { (name) } } }
            div.row { (actions) }
        }
    }
}

fn waiting(wait: &Wait) -> Markup {
    let named = wait.case_id.as_ref().and_then(|child| Some((child, wait.detail.split_once(child.short())?)));
    html! {
        "It waits for "
        @match named {
            Some((child, (before, after))) => { (before) (case_link(child)) (after) }
            None => (prose(&wait.detail)),
        }
    }
}

fn actions(visit: &Visit, case: &CaseView, revision: u64) -> Markup {
    let (id, status) = (&case.summary.id, case.summary.status);
    if case.summary.system && !visit.session.caller().operator {
        return html! {};
    }
    let (label, question) = match case.undoable {
        true => ("Cancel and undo", "Cancel this case, and undo the work that it has done? It cannot be resumed."),
        false => ("Cancel", "Cancel this case? It cannot be resumed."),
    };
    html! {
            @if !status.has_ended() {
                @if case.revision != revision && !case.summary.system {
                    (visit.form::<UpgradeCase>(id, &revision.to_string(), Then::Say("Upgraded"), html! { (hidden(&["revision"], revision)) button { "Upgrade to revision " (revision) } }))
                }
                (visit.button::<SuspendCase>(id, "Suspend", "Suspended", status != Status::Suspended))
                (visit.button::<ResumeCase>(id, "Resume", "Resumed", status == Status::Suspended))
                (visit.form::<CancelCase>(id, label, Then::Say("Cancelled"), html! { button data-confirm=(question) disabled[case.summary.undoing] { (label) } }))
    } @else if status != Status::Completed && case.summary.retried_as.is_none() && case.rerun_as.is_none() {
                (visit.form::<RetryCase>(id, "", Then::Open("/cases/{id}"), html! { button.primary { "Retry" } }))
            }
        }
}

fn steps(visit: &Visit, case: &CaseView, why: &Why, revision: u64) -> Markup {
    let can_rerun = case.summary.status.has_ended()
        && !case.summary.system
        && case.summary.retried_as.is_none()
        && case.rerun_as.is_none();
    let fired = why.bindings.iter().filter(|it| it.firings > 0);
    let undone: Vec<_> = fired.filter_map(|it| it.name.strip_prefix(UNDO)).collect();
    let earlier = match &undone[..] {
        [] => "Earlier work is kept".into(),
        undone => format!("What was undone is done again: {}. Other earlier work is kept", undone.join(", ")),
    };
    let rerun = |binding: &str| {
        let question = format!(
            "Start a new case from just before {binding} last fired, on revision {revision}? {earlier}, and later work is done again."
        );
        let fields = html! { (hidden(&["from"], binding)) (hidden(&["revision"], revision)) button.small data-confirm=(question) { "Rerun from here" } };
        visit.form::<RerunCase>(&case.summary.id, binding, Then::Open("/cases/{id}"), fields)
    };
    let rows = why.bindings.iter().map(|it| html! {
        tr data-key=(it.name) {
            th scope="row" { (it.name) } td { (badge(&it.state)) } td.number { (it.firings) }
            td.soft.prose { div.row.filters { span.grow { (prose(&it.because)) } @if can_rerun && it.firings > 0 && !it.name.starts_with(UNDO) { (rerun(&it.name)) } } }
        }
    });
    html! { (graph::draw(why)) (table(&["Binding", "State", "Firings", "Why"], rows, html! {})) }
}

fn signal(visit: &Visit, id: &str) -> Markup {
    let fields = html! {
        div.field { label { "Path" input name="path" required placeholder="order.status"; } small.bad data-own {} }
        div.field { label { "Value" input name="value" data-kind="any" required placeholder="A word, a number or JSON"; } small.bad data-own {} }
        button { "Signal" }
    };
    visit.form::<SignalCase>(id, "", Then::Say("The signal is written"), fields)
}

fn scores(visit: &Visit, case: &CaseView) -> Markup {
    let row = |ScoreView { feedback, by, is_judged }: &ScoreView| {
        html! {
            tr {
                th scope="row" { (feedback.binding.as_deref().unwrap_or("The whole case")) }
                td.number { (score(Some(feedback.score))) }
                td { (by) @if *is_judged { ", a judge" } }
                td.prose { (feedback.note.as_deref().unwrap_or_default()) @if !feedback.expected.is_null() { (Data::exact().show(&feedback.expected, None)) } }
            }
        }
    };
    let fields = html! {
        label.grow { "Note" input name="note"; }
        button name="score" data-kind="json" value="1" { "Right" }
        button name="score" data-kind="json" value="0" { "Wrong" }
        p.soft.whole { "To correct one answer, open its attempt in the timeline." }
    };
    html! {
        (table(&["Of", "Score", "By", "Correction"], case.scores.iter().map(row), html! { p.soft { "Nobody has scored it." } }))
        (visit.form::<GiveFeedback>(&case.summary.id, "", Then::Say("Scored"), fields))
    }
}

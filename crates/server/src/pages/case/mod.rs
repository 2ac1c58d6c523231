//! One case: what it waits for, what was tried when, and why by whom.

use casehive_api::{
    CancelCase, Choice, EventView, ExplainCase, GetCase, GetContext, ListCaseEvents, ListInbox, Result, ResumeCase,
    RetryCase, SignalCase, SuspendCase,
};
use casehive_core::Time;
use casehive_core::case::{CaseView, Status};
use casehive_engine::{Host, System};
use maud::{Markup, html};

use super::chart::percent;
use super::parts::{badge, card, case_link, empty, heading, json, link, plain, score, span, table, time, tone};
use super::{Page, Visit, graph, inbox};

const EVENTS_A_PAGE: usize = 200;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let case = visit.call(GetCase { id: visit.id.clone(), wait: None }).await?;
    let (summary, id) = (&case.summary, case.summary.id.to_string());
    let why = visit.call(ExplainCase { id: id.clone() }).await?;
    let events =
        visit.call(ListCaseEvents { id: id.clone(), limit: Some(EVENTS_A_PAGE), after: visit.text("after") }).await?;
    let at = visit.call(GetContext { id: id.clone(), seq: visit.text("seq").and_then(|seq| seq.parse().ok()) }).await?;
    let questions = visit.call(ListInbox { case_id: Some(id.clone()), limit: Some(10), after: None }).await?.items;
    let kin = [
        ("sub-case of ", &summary.parent_id),
        ("retry of ", &case.retry_of),
        ("retried as ", &case.retried_as),
        ("rerun of ", &case.rerun_of),
    ];
    let about = html! {
        span.mono { (id) } " · started " (time(summary.started_at)) " · worked " (span(case.working_ms as f64))
        @if summary.undoing { " · undoing its work" }
        @if summary.usage.cost > 0.0 { " · cost " (summary.usage.cost) }
        @for (relation, other) in kin { @if let Some(other) = other { " · " (relation) (case_link(other)) } }
    };
    let event = |it: &EventView| {
        html! {
            tr aria-current=[(it.seq == at.seq).then_some("true")] {
                td.number { a href={ (visit.with("seq", &it.seq.to_string())) "#context" } { (it.seq) } }
                td { details { summary { (plain(&it.kind)) " " span.soft { (it.fields["binding"].as_str().or(it.fields["goal"].as_str()).unwrap_or_default()) } } (json(&it.fields)) } }
                td.number.soft { "+" (span(it.at.since(summary.started_at).as_millis() as f64)) }
            }
        }
    };
    let content = html! {
        (heading(html! { (summary.definition.name) " " (badge(&summary.status)) }, about, actions(visit, &case)))
        @if let Some(reason) = &summary.reason { p.callout.(tone(summary.status.as_str())) { (reason) } }
        @for wait in &summary.waiting_for {
            p.callout.warn { "It waits for " (wait.detail) @if let Some(child) = &wait.case_id { ": " (case_link(child)) } }
        }
        @for entry in &questions { (inbox::entry(visit, entry)) }
        (card("Timeline", timeline(&events.items, summary.ended_at.filter(|_| events.next.is_none()))))
        (card("Bindings", html! {
            (graph::draw(&why.why))
            (table(&["Binding", "State", "Firings", "Why"], why.why.bindings.iter().map(|it| html! {
                tr { th scope="row" { (it.name) } td { (badge(&it.state)) } td.number { (it.firings) } td.soft.prose { (it.because) } }
            }), html! {}))
        }))
        (card("Why each agent", table(&["Binding", "Agent", "Because", "Candidates"], why.choices.iter().map(choice), empty("No agent has had a task", html! {}))))
        div.halves #context {
            (card("Events", html! { div.tall { (table(&["#", "Event", "At"], events.items.iter().map(event), html! {})) } (visit.pager(events.next.as_deref())) }))
            (card(html! { "Context after event " (at.seq) }, html! {
                (json(&at.context))
                @if !summary.status.has_ended() {
                    (visit.form::<SignalCase>(&id, None, html! {
                        label { "Path" input name="path" required size="10" placeholder="order.status"; }
                        label.grow { "Value, as JSON or a word" input name="value" data-json="or-text" required; }
                        button { "Signal" }
                    }))
                }
            }))
        }
    };
    Ok(Page(format!("{} {}", summary.definition.name, summary.id.short()), content))
}

fn actions(visit: &Visit, case: &CaseView) -> Markup {
    let (id, status) = (&case.summary.id, case.summary.status);
    html! {
        @if status == Status::Suspended { (visit.button::<ResumeCase>(id, "Resume", None)) }
        @else if !status.has_ended() { (visit.button::<SuspendCase>(id, "Suspend", None)) }
        @if !status.has_ended() && !case.summary.undoing { (visit.button::<CancelCase>(id, "Cancel", Some("Cancel this case? It cannot be resumed."))) }
        @if matches!(status, Status::Faulted | Status::Cancelled) && case.retried_as.is_none() { (visit.form::<RetryCase>(id, Some("/cases"), html! { button.primary { "Retry" } })) }
    }
}

fn choice(Choice { binding, agent, routing, attempt, .. }: &Choice) -> Markup {
    html! {
        tr {
            th scope="row" { (binding) @if *attempt > 1 { span.soft { " · attempt " (attempt) } } }
            td { (link("/agents", agent)) }
            td.prose { (routing.reason) }
            td.soft {
                @for it in &routing.candidates { div { (it.agent) " " (score(it.score)) " " (badge(&it.health)) } }
                @for it in &routing.passed_over { div { (it.agent) " " (badge(&it.status)) } }
                @if let Some(omitted) = routing.omitted { div { "and " (omitted) " more" } }
            }
        }
    }
}

/// A stretch of work: an attempt, a question to a person, or a sub-case.
struct Bar<'a> {
    opened: &'a EventView,
    closed: Option<&'a EventView>,
}

fn timeline(events: &[EventView], ended: Option<Time>) -> Markup {
    let mut bars: Vec<Bar> = Vec::new();
    for event in events {
        let is_its = |bar: &&mut Bar| bar.closed.is_none() && bar.opened.fields["binding"] == event.fields["binding"];
        let mut open = bars.iter_mut().filter(is_its);
        match &*event.kind {
            "TASK_DISPATCHED" | "HUMAN_TASK_OPENED" | "SUB_CASE_STARTED" => {
                bars.push(Bar { opened: event, closed: Some(event).filter(|it| it.fields["awaited"] == false.into()) })
            }
            "TASK_COMPLETED"
            | "TOOLS_CALLED"
            | "TOOL_CALL_FAILED"
            | "TASK_FAILED"
            | "TASK_EXPIRED"
            | "TASK_DECLINED"
            | "TASK_BUSY"
            | "HUMAN_TASK_COMPLETED"
            | "SUB_CASE_ENDED" => open
                .find(|bar| ["item", "call"].iter().all(|key| bar.opened.fields[key] == event.fields[key]))
                .into_iter()
                .for_each(|bar| bar.closed = Some(event)),
            "BINDING_EXHAUSTED" | "BINDING_CANCELLED" | "BINDING_ABANDONED" => {
                open.for_each(|bar| bar.closed = Some(event))
            }
            _ => {}
        }
    }
    let Some(last) = events.last().filter(|_| !bars.is_empty()) else {
        return empty("Nothing has been tried", html! { "The bindings below say what each needs in order to fire." });
    };
    let end = ended.unwrap_or(if bars.iter().any(|bar| bar.closed.is_none()) { System.now() } else { last.at });
    // A wait of days must not squeeze the attempts out of sight, so no silence is drawn longer than the longest of those.
    let attempts = bars.iter().filter(|bar| bar.opened.kind == "TASK_DISPATCHED");
    let longest =
        attempts.map(|bar| bar.closed.map_or(end, |it| it.at).since(bar.opened.at)).max().filter(|it| !it.is_zero());
    let times: Vec<_> = events.iter().map(|it| it.at).chain([end]).collect();
    let drawn = |at: Time| -> f64 {
        times
            .windows(2)
            .map(|gap| gap[1].min(at).since(gap[0]))
            .map(|gap| gap.min(longest.unwrap_or(gap)).as_secs_f64())
            .sum()
    };
    let across = |at: Time| drawn(at) / drawn(end).max(0.001);
    let row = |Bar { opened, closed }: &Bar| {
        let (fields, until) = (&opened.fields, closed.map_or(end, |it| it.at));
        let how = match closed {
            Some(it) if it.kind == "SUB_CASE_ENDED" => {
                if it.fields["context"].is_null() {
                    "FAILED"
                } else {
                    "COMPLETED"
                }
            }
            Some(it) if it.kind == "TOOLS_CALLED" => "COMPLETED",
            Some(it) => it.kind.rsplit('_').next().unwrap_or_default(),
            None if ended.is_some() => "CANCELLED",
            None if opened.kind == "HUMAN_TASK_OPENED" => "WAITING",
            None => "RUNNING",
        };
        html! {
            li {
                span.clip { b { (fields.get("call").and(fields.get("capability")).unwrap_or(&fields["binding"]).to_text()) } " "
                    @if let Some(child) = fields["child"].as_str() { (case_link(child)) } @else { span.soft { (fields["agent"].as_str().unwrap_or("a person")) } }
                }
                svg.(tone(how)) aria-hidden="true" {
                    rect x=(percent(across(opened.at).min(0.99))) width=(percent((across(until) - across(opened.at)).max(0.01))) y="3" height="14" rx="3" {}
                }
                span.soft { (plain(how)) " · " (span(until.since(opened.at).as_millis() as f64)) }
                @if let Some(reason) = closed.and_then(|it| it.fields["reason"].as_str()) { span.soft.reason { (reason) } }
            }
        }
    };
    html! { ol.timeline { @for bar in &bars { (row(bar)) } } }
}

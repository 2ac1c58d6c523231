//! Finding cases.

use std::collections::BTreeSet;

use casehive_api::{ListCases, ListDefinitions, Result, StartCase};
use casehive_core::case::{CaseFilter, CaseSummary, Status};
use maud::{Markup, html};

use super::kit::*;
use super::{Page, bulk};

/// The filters that are seldom wanted, each with its label.
const FURTHER: [(&str, &str); 8] = [
    ("since", "Started since, as 2h or a date"),
    ("until", "Started before"),
    ("key", "Key"),
    ("worker", "Worked on by"),
    ("agent", "With a setback of"),
    ("area", "Against the area"),
    ("namespace", "Namespace"),
    ("revision", "Revision"),
];

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let filter = filter(visit)?;
    let listed = visit.call(ListCases { filter: filter.clone(), limit: Some(25), after: visit.text("after") }).await;
    let (cases, next, fault) = match listed {
        Ok(page) => (page.items, page.next, None),
        Err(problem) if problem.status == 422 => (Vec::new(), None, Some(problem)),
        Err(problem) => return Err(problem),
    };
    let definitions = visit.call(ListDefinitions {}).await?.items;
    let names: BTreeSet<_> = definitions.iter().map(|it| &*it.id.name).chain(filter.name.as_deref()).collect();
    let is_filtered = filter != CaseFilter::default();
    let none = match () {
        () if let Some(fault) = fault => callout("bad", prose(&fault.to_string())),
        () if is_filtered => empty("No case matches", html! { a href="/cases" { "Clear the filter" } }),
        () if names.is_empty() => {
            empty("There is no definition", prose("Put one under `cases/` and run `casehive apply`."))
        }
        () => empty("No cases yet", prose("They start here, from a trigger, or with `casehive run`.")),
    };
    let further = |(key, label): &(&str, &str)| html! { label { (label) input name=(key) value=[visit.text(key)]; } };
    let (given, others): (Vec<_>, Vec<_>) = FURTHER.iter().partition(|(key, _)| visit.text(key).is_some());
    let content = html! {
        (heading("Cases", "The newest first", html! { @if visit.may::<StartCase>() && !definitions.is_empty() { a.button.primary href="/start" { "Start a case" } } }))
        section.card {
            form.row action="/cases" role="search" {
                label.grow { "Search" input type="search" name="q" value=[&filter.q] placeholder="Id, key or field"; }
                label { "Status" select name="status" { option value="" { "Any" } (choices(Status::ALL.map(Status::as_str), filter.status.map(Status::as_str), plain)) } }
                label { "Definition" select name="name" { option value="" { "Any" } (choices(names, filter.name.as_deref(), str::to_owned)) } }
                @for it in given { (further(it)) }
                button { "Filter" }
                @if is_filtered { a.button href="/cases" { "Clear" } }
                details.whole { summary.soft { "More filters" } div.row { @for it in others { (further(it)) } } }
            }
            @if is_filtered && !cases.is_empty() { (bulk::offer(visit, &filter)) }
            (table(&["Case", "Definition", "Fields", "Status", "Started", "Why"], cases.iter().map(row), none))
            (visit.pager(next.as_deref()))
        }
    };
    Ok(Page("Cases".into(), content))
}

pub(super) fn filter(visit: &Visit) -> Result<CaseFilter> {
    let [name, namespace, key, q, agent, worker, area, since, until] =
        ["name", "namespace", "key", "q", "agent", "worker", "area", "since", "until"].map(|key| visit.text(key));
    let (status, revision) = (visit.value("status")?, visit.number("revision")?);
    Ok(CaseFilter { status, name, namespace, key, q, agent, worker, area, revision, since, until })
}

/// With how it ended, where that says more.
pub(super) fn standing(it: &CaseSummary) -> Markup {
    html! { (badge(&it.status)) @if let Some(outcome) = it.outcome.as_deref().filter(|it| *it != "success") { " " (badge(&outcome)) } }
}

fn row(it: &CaseSummary) -> Markup {
    let why = it.reason.clone().or(it.waiting_for.first().map(|wait| format!("waits for {}", wait.detail)));
    html! {
        tr id=(it.id) {
            th scope="row" { (case_link(&it.id)) }
            td { (definition_name(&it.definition)) @if it.system { span.soft { " · casehive's own" } } }
            td.prose { @for (name, value) in it.shown_fields() { span.pair { span.soft { (name) " " } (shortened(&value, 80)) } " " } }
            td { (standing(it)) }
            td.fixed { (time(it.started_at)) }
            td.soft.prose {
                @if let Some(retry) = &it.retried_as { span.badge.busy { "Retried" } " as " (case_link(retry)) " " }
                @if let Some(why) = why { (prose(&shortened(&why, 240))) }
            }
        }
    }
}

//! Finding cases, and starting one.

use casehive_api::{ListCases, ListDefinitions, Problem, Result, StartCase};
use casehive_core::case::{CaseFilter, CaseSummary, Status};
use maud::{Markup, html};

use super::parts::{badge, case_link, choices, empty, heading, plain, span, table, time};
use super::{Page, Visit, start};

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let filter = filter(visit)?;
    let (status, name) = (filter.status, filter.name.clone());
    let cases = visit.call(ListCases { filter: filter.clone(), limit: Some(25), after: visit.text("after") }).await?;
    // What a link has asked for, and no control shows.
    let linked = ["key", "agent", "area", "revision", "since", "until"].map(|key| Some((key, visit.text(key)?)));
    let definitions = visit.call(ListDefinitions {}).await?.items;
    let names: std::collections::BTreeSet<_> = definitions.iter().map(|it| &*it.id.name).collect();
    let none = match () {
        () if filter != CaseFilter::default() => {
            empty("No case matches", html! { a href="/cases" { "Clear the filter" } })
        }
        () if names.is_empty() => empty(
            "There is no definition",
            html! { "Put one under " code { "cases/" } " and run " code { "casehive apply" } "." },
        ),
        () => empty("No cases yet", html! { "Start one above, or with " code { "casehive run" } "." }),
    };
    let content = html! {
        (heading("Cases", "The newest first", html! {}))
        @if visit.may::<StartCase>() && !names.is_empty() {
            (start::form(visit, &definitions, name.as_deref()))
        }
        section.card {
            div.row.filters {
                form.row action="/cases" {
                    label { "Search" input type="search" name="q" value=[&filter.q] placeholder="Id, key or field"; }
                    label { "Status" select name="status" { option value="" { "Any" } (choices(Status::ALL.map(Status::as_str), status.map(Status::as_str), plain)) } }
                    label { "Of definition" select name="name" { option value="" { "Any" } (choices(names, name.as_deref(), str::to_owned)) } }
                    @for (key, value) in linked.iter().flatten() { label { (plain(key)) input name=(key) value=(value); } }
                    button { "Filter" }
                }
                form.row data-go="/cases" { label { "Id, or its start" input name="id" required size="14"; } button { "Open" } }
            }
            (table(&["Case", "Definition", "Fields", "Status", "Started", "Took", "Why"], cases.items.iter().map(row), none))
            (visit.pager(cases.next.as_deref()))
        }
    };
    Ok(Page("Cases".into(), content))
}

fn filter(visit: &Visit) -> Result<CaseFilter> {
    let [name, key, q, agent, area, since, until] =
        ["name", "key", "q", "agent", "area", "since", "until"].map(|key| visit.text(key));
    let revision = visit.text("revision").map(|text| text.parse()).transpose();
    let revision = revision.map_err(|_| Problem::invalid("`revision` must be a number"))?;
    Ok(CaseFilter { status: visit.value("status")?, name, key, q, agent, area, revision, since, until })
}

fn row(it: &CaseSummary) -> Markup {
    html! {
        tr id=(it.id) {
            td { (case_link(&it.id)) }
            td { (it.definition.name) @if it.system { span.soft { " · casehive's own" } } }
            td.clip { @for (name, value) in it.shown_fields() { span.soft { (name) " " } (value) " " } }
            td { (badge(&it.status)) }
            td { (time(it.started_at)) }
            td.number { @if let Some(end) = it.ended_at { (span(end.since(it.started_at).as_millis() as f64)) } }
            td.soft.clip { @if let Some(reason) = &it.reason { (reason) } @else if let Some(wait) = it.waiting_for.first() { "waits for " (wait.detail) } }
        }
    }
}

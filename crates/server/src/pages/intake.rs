//! What starts cases by itself, and what holds tasks back.

use casehive_api::{FireTrigger, ListQuotas, ListTriggers, QuotaView, Result, TriggerView};
use maud::{Markup, html};

use super::Page;
use super::kit::*;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (triggers, quotas) = (visit.call(ListTriggers {}).await?.items, visit.call(ListQuotas {}).await?.items);
    let no_triggers =
        empty("There are none", prose("A webhook, a schedule or an event under `triggers` starts cases."));
    let no_quotas = empty("There are none", prose("One under `quotas` limits how fast agents are called."));
    let content = html! {
        (heading("Triggers & quotas", "What starts cases by itself, and what holds tasks back", html! {}))
        (card("Triggers", table(&["Trigger", "On", "Starts", "Next", "Latest"], triggers.iter().map(|it| trigger(visit, it)), no_triggers)))
        (card("Quotas", table(&["Quota", "Rate", "At once", "For each", "Waiting", "Agents"], quotas.iter().map(quota), no_quotas)))
    };
    Ok(Page("Triggers & quotas".into(), content))
}

fn trigger(visit: &Visit, it: &TriggerView) -> Markup {
    let fields = html! {
            div.field { label { "Its data, as JSON" textarea name="data" data-kind="json" rows="1" {} } small.bad data-own {} }
    button data-say="It was fired, and gave nothing to any case. Look at the trigger's when and key" { "Fire " (it.name) }
        };
    html! {
        tr data-key=(it.name) {
            th scope="row" { (it.name) }
            td { (words(&it.kind)) " " code { (it.on) } }
            td { @if let Some(name) = &it.start { (cases_link(&[("name", name)], &**name)) } }
            td.fixed { @if let Some(at) = it.next_tick { (time(at)) } }
            td.prose {
                @if let Some(at) = it.last_tick { (time(at)) " " }
                @if let Some(case) = &it.last_case_id { (case_link(case)) }
                @if let Some(refusal) = &it.last_refusal { p.bad { "Refused " (time(refusal.at)) ": " (prose(&refusal.reason)) } }
                @if visit.may::<FireTrigger>() { details { summary { "Fire it now" } (visit.form::<FireTrigger>(&it.name, "", Then::Open("/cases/{caseId}"), fields)) } }
            }
        }
    }
}

fn quota(it: &QuotaView) -> Markup {
    html! {
        tr data-key=(it.name) {
            th scope="row" { (it.name) }
            td { (it.rate.as_deref().unwrap_or_default()) }
            td.number { @if let Some(most) = it.max_concurrent { (most) } }
            td { @if let Some(per) = &it.per { code { (per) } } }
            td.number { @if it.waiting > 0 { (cases_link(&[("status", "RUNNING")], it.waiting)) } @else { "0" } }
            td.prose { @for agent in &it.agents { (link("/agents", agent)) " " } }
        }
    }
}

//! A case's events, and its context after any of them.

use casehive_api::{EventView, GetCase, GetContext, ListCaseEvents, Result};
use casehive_expr::Json;
use maud::html;

use super::{head, title};
use crate::pages::Page;
use crate::pages::kit::*;

const EVENTS_A_PAGE: usize = 100;
const BYTES_A_PAGE: usize = 512 << 10;

pub(in crate::pages) async fn page(visit: &Visit) -> Result<Page> {
    let case = visit.call(GetCase { id: visit.id(), wait: None }).await?;
    let id = case.summary.id.to_string();
    let events =
        visit.call(ListCaseEvents { id: id.clone(), limit: Some(EVENTS_A_PAGE), after: visit.text("after") }).await?;
    let event = |it: &EventView| {
        let about = it.fields["binding"].as_str().or(it.fields["goal"].as_str()).unwrap_or_default();
        html! {
            tr data-key=(it.seq) {
                th.number scope="row" { (it.seq) }
                td.prose { details { summary { (plain(&it.kind)) " " span.soft { (about) } } (json(&it.fields)) } }
                td.number.soft { "+" (span(it.at.since(case.summary.started_at).as_millis() as f64)) }
                td.fixed { a href={ "/cases/" (id) "/context?seq=" (it.seq) } { "After event " (it.seq) } }
            }
        }
    };
    let content = html! {
        (head(&case, "Events", html! {}))
        (card("Events", html! {
            form.row { label { "After event" input type="number" name="after" min="0" required; } button { "Go" } }
            (table(&["#", "Event", "At", "Context"], events.items.iter().map(event), html! {}))
            (visit.pager(events.next.as_deref()))
        }))
    };
    Ok(Page(title(&case), content))
}

/// As JSON, however large.
pub(in crate::pages) async fn context(visit: &Visit) -> Result<Page> {
    let case = visit.call(GetCase { id: visit.id(), wait: None }).await?;
    let id = case.summary.id.to_string();
    let then = match visit.number("seq")? {
        Some(seq) => Some(visit.call(GetContext { id: id.clone(), seq: Some(seq) }).await?),
        None => None,
    };
    let text = format!("{:#}", Json::from(then.as_ref().map_or(&case.context, |it| &it.context).clone()));
    let from = text.floor_char_boundary(visit.number("after")?.unwrap_or(0));
    let until = text.floor_char_boundary(from + BYTES_A_PAGE);
    let content = html! {
        (head(&case, "Context", html! {}))
        @if let Some(then) = then.as_ref().filter(|it| it.context != case.context) {
            (callout("warn", html! { "This is how it was after event " (then.seq) ", and it has changed since. " a href={ "/cases/" (id) "/context" } { "See it as it is now" } }))
        }
        (card(&then.map_or("Context".into(), |it| format!("Context after event {}", it.seq)), html! {
            pre.whole tabindex="0" { (text[from..until]) }
            (visit.pager((until < text.len()).then(|| until.to_string()).as_deref()))
        }))
    };
    Ok(Page(title(&case), content))
}

//! Who did what, and when.

use casehive_api::{ListAudit, Method, OPERATIONS, Result};
use casehive_core::audit::AuditEntry;
use maud::{Markup, html};

use super::Page;
use super::kit::*;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let [by, action, case_id, q, since, after] =
        ["by", "action", "caseId", "q", "since", "after"].map(|key| visit.text(key));
    let request = ListAudit { by, action: action.clone(), case_id, q, since, until: None, limit: Some(50), after };
    let entries = visit.call(request).await?;
    let actions = OPERATIONS.iter().map(|it| it.route).filter(|it| it.method != Method::Get).map(|it| it.name);
    let field = |key: &str, label: &str| html! { label.grow { (label) input name=(key) value=[visit.text(key)]; } };
    let none = empty(
        "There is no such entry",
        "Answers, signals, changes to cases and to the project, and access all show here.",
    );
    let content = html! {
        (heading("Audit", "Who did what, the newest first", html! {}))
        section.card {
            form.row role="search" {
                (field("q", "Key, definition or title")) (field("by", "By")) (field("caseId", "Case")) (field("since", "Since, as 2h or a date"))
                label { "Action" select name="action" { option value="" { "Any" } (choices(actions, action.as_deref(), words)) } }
                button { "Filter" }
            }
            (table(&["At", "By", "Action", "Of", "Detail"], entries.items.iter().map(row), none))
            (visit.pager(entries.next.as_deref()))
        }
    };
    Ok(Page("Audit".into(), content))
}

fn row(it: &AuditEntry) -> Markup {
    html! {
        tr data-key=(it.id) {
            th.fixed scope="row" { (time(it.at)) }
            td { (it.by) }
            td.fixed { (words(&it.action)) }
            td { @if let Some(case) = &it.case_id { (case_link(case)) " " } (it.subject.as_deref().unwrap_or_default()) }
            td.prose {
                @if !it.detail.is_empty() { (Data::plain().show(&it.detail.clone().into(), None)) }
                @if let Some(shown) = &it.shown { details { summary { "What was shown: " (shown.title) } (Data::plain().show(&shown.input, None)) } }
            }
        }
    }
}

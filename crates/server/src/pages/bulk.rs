//! One action on all the cases of a filter: first as a dry run, and then for good.

use std::collections::BTreeMap;

use casehive_api::{GetBulk, Result, StartBulk};
use casehive_core::case::CaseFilter;
use casehive_core::case::bulk::BulkAction;
use casehive_expr::Json;
use maud::{Markup, html};

use super::kit::*;
use super::{Page, cases};

const ACTIONS: [BulkAction; 5] =
    [BulkAction::Retry, BulkAction::Cancel, BulkAction::Suspend, BulkAction::Resume, BulkAction::Upgrade];
const CASES_LISTED: usize = 20;

fn query(path: &str, filter: &CaseFilter) -> String {
    let fields = Json::of(filter);
    let given = fields.as_object().into_iter().flat_map(|it| it.iter()).filter(|(_, value)| !value.is_null());
    address(path, given.map(|(key, value)| (&**key, value.to_text())))
}

fn may(visit: &Visit, action: BulkAction) -> bool {
    action != BulkAction::Upgrade || visit.session.caller().operator
}

/// It takes no case that starts after the page was drawn.
pub(super) fn offer(visit: &Visit, filter: &CaseFilter) -> Markup {
    let until = filter.until.clone().or(Some(visit.session.engine.now().to_string()));
    let filter = CaseFilter { until, ..filter.clone() };
    let is_apt = |action: &BulkAction| {
        may(visit, *action) && filter.status.is_none_or(|status| action.statuses().contains(&status))
    };
    let actions: Vec<_> = ACTIONS.into_iter().filter(is_apt).collect();
    let fields = html! {
        (hidden(&["filter"], Json::of(&filter))) (hidden(&["dryRun"], true)) (hidden(&["wait"], "1s"))
        span.soft.middle { "All that match:" }
        @for action in &actions { button name="action" value=(word(action)) { (plain(&word(action))) "…" } }
    };
    html! { @if !actions.is_empty() { (visit.form::<StartBulk>("", "", Then::Open(&query("/bulk/{id}", &filter)), fields)) } }
}

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (bulk, filter) = (visit.call(GetBulk { id: visit.id(), wait: None }).await?, cases::filter(visit)?);
    let verb = plain(&word(&bulk.action));
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    bulk.refused.iter().for_each(|it| reasons.entry(&it.reason).or_default().push(&it.case_id));
    let reason = |(reason, ids): (&String, Vec<&casehive_core::CaseId>)| {
        html! { tr { td.prose { (prose(reason)) } td.number { (ids.len()) } td.prose { @for id in ids.iter().take(CASES_LISTED) { (case_link(id)) " " } } } }
    };
    let about = match (bulk.dry_run, bulk.finished) {
        (true, true) => "This was a dry run. Nothing has changed",
        (true, false) => "A dry run is under way. It changes nothing",
        (false, true) => "It is done",
        (false, false) => "It is under way, and goes on if you leave this page",
    };
    let confirm = html! {
        (hidden(&["filter"], Json::of(&filter))) (hidden(&["action"], word(&bulk.action))) (hidden(&["wait"], "1s"))
        button.primary { (verb) " " (count(bulk.done, "case")) }
    };
    let content = html! {
        (heading(html! { (verb) " cases" }, about, html! { a.button href=(query("/cases", &filter)) { "Back to the cases" } }))
        div.figures data-busy[!bulk.finished] {
            (figure("Matched", bulk.matched, "Of those that the action is for"))
            (figure(if bulk.dry_run { "Would be done" } else { "Done" }, bulk.done, ""))
            (figure(if bulk.dry_run { "Would be refused" } else { "Refused" }, bulk.refused_count, ""))
        }
        @if bulk.dry_run && bulk.finished && bulk.done > 0 && filter != CaseFilter::default() && may(visit, bulk.action) {
            (visit.form::<StartBulk>("", "", Then::Open(&query("/bulk/{id}", &filter)), confirm))
        }
        @if !reasons.is_empty() { (card("Why", table(&["Reason", "Cases", "Such as"], reasons.into_iter().map(reason), html! {}))) }
    };
    Ok(Page(format!("{verb} cases"), content))
}

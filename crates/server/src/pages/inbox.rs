//! Approving, refusing and answering.

use casehive_api::{ListInbox, ResolveInbox, Result};
use casehive_core::evolution::Change;
use casehive_core::inbox::InboxEntry;
use maud::{Markup, html};

use super::parts::{case_link, empty, heading, json, link, plain, time, url};
use super::{Page, Visit, evolution};

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let entries =
        visit.call(ListInbox { case_id: visit.text("caseId"), limit: Some(20), after: visit.text("after") }).await?;
    let content = html! {
        (heading("Inbox", "What waits for a person, the oldest first", html! {
            @if let Some(case) = visit.text("caseId") { span.soft { "Of the case " (case_link(&case)) } a.button href="/inbox" { "Show all" } }
        }))
        @if entries.items.is_empty() {
            section.card { (empty("Nothing waits for you", html! { "A binding with a " code { "humanTask" } " asks here, as do improvements at L2 and groups that need leave." })) }
        }
        @for it in &entries.items { (entry(visit, it)) }
        (visit.pager(entries.next.as_deref()))
    };
    Ok(Page("Inbox".into(), content))
}

pub(super) fn entry(visit: &Visit, InboxEntry { id, kind, version, case_id, question, .. }: &InboxEntry) -> Markup {
    let (input, candidates) = (&question.input, [&question.candidate_users[..], &question.candidate_groups].concat());
    let takes_data =
        question.outcomes.is_empty() || !question.result_schema.is_null() || kind == InboxEntry::UNKNOWN_OUTCOME;
    let answer = html! {
        input type="hidden" name="version" value=(version);
        @if question.outcomes.is_empty() { label { "Outcome" input name="outcome" placeholder="COMPLETED"; } }
        @if case_id.is_some() && takes_data {
            label.grow { "Data, as JSON" textarea name="data" data-json rows="1" spellcheck="false" placeholder="{}" {} }
        }
        @if kind == InboxEntry::TOOL_CALL { label.grow { "A note for the model, if you reject" textarea name="data.note" rows="1" {} } }
        @if question.outcomes.is_empty() { button.primary { "Answer" } }
        @for outcome in &question.outcomes {
            button.primary[outcome == InboxEntry::APPROVED] name="outcome" value=(outcome) {
                @match &**outcome {
                    InboxEntry::APPROVED => "Approve",
                    InboxEntry::REJECTED => "Reject",
                    InboxEntry::RETRY if kind == InboxEntry::FAILED_UNDO => "Try again",
                    InboxEntry::SKIP if kind == InboxEntry::FAILED_UNDO => "Let the work stand",
                    InboxEntry::UNDONE if kind == InboxEntry::FAILED_UNDO => "I have undone it",
                    InboxEntry::HAPPENED => "It happened",
                    InboxEntry::NOT_HAPPENED => "It did not: try again",
                    other => (other),
                }
            }
        }
    };
    html! {
        section.card id=(url("entry", id)) {
            div {
                h2 { (question.title) }
                p.soft {
                    @if let Some(case) = case_id { "Case " (case_link(case)) }
                    @else if let Some(improvement) = input["improvement"].as_str() { "Improvement " (link("/evolution", improvement)) }
                    @else { (plain(kind)) }
                    " · asked " (time(question.opened_at))
                    @if let Some(at) = question.expires_at { " · expires " (time(at)) }
                    @if !candidates.is_empty() { " · for " (candidates.join(", ")) }
                }
            }
            @if kind == "improvement" {
                p { (input["reason"].to_text()) }
                @if let Some(change) = input.read::<Change>().ok().filter(|_| !input["edits"].is_null()) { (evolution::diff(&change)) }
            } @else if !input.is_null() { (json(input)) }
            @if !question.result_schema.is_null() { details { summary { "The schema of the answer" } (json(&question.result_schema)) } }
            @if case_id.is_some() || visit.session.caller().operator { (visit.form::<ResolveInbox>(id, None, answer)) }
        }
    }
}

//! Approving, refusing and answering.

use casehive_api::{GetEvolution, GetImprovement, ListAudit, ListInbox, ListOwnInbox, Operation, ResolveInbox, Result};
use casehive_core::evolution::BreakerState;
use casehive_core::inbox::InboxEntry;
use casehive_expr::Json;
use maud::{Markup, html};

use super::Page;
use super::kit::*;

const AT_ONCE: usize = 20;

pub(super) async fn all(visit: &Visit) -> Result<Page> {
    let case_id = visit.text("caseId");
    let is_own = visit.may::<ResolveInbox>() && visit.text("show").as_deref() != Some("all") && case_id.is_none();
    let limit = visit.number("limit")?.unwrap_or(AT_ONCE).max(1);
    let (items, about, has_more) = if is_own {
        let own = visit.call(ListOwnInbox { limit: Some(limit) }).await?;
        let about =
            format!("{}{} for you, the most urgent first", own.total, if own.partial { " or more" } else { "" });
        let has_more = own.total > own.items.len();
        (own.items, about, has_more)
    } else {
        let page = visit.call(ListInbox { case_id: case_id.clone(), limit: Some(limit), after: None }).await?;
        (page.items, "What waits for anybody, the oldest first".into(), page.next.is_some())
    };
    let actions = html! {
        @if let Some(case) = &case_id { span.soft { "Of the case " (case_link(case)) } a.button href="/inbox" { "Show all" } }
        @else if visit.may::<ResolveInbox>() { (visit.tabs("show", &["mine", "all"], if is_own { "mine" } else { "all" })) }
    };
    let content = html! {
        (heading("Inbox", about, actions))
        @if visit.may::<ResolveInbox>() {
            p.soft.keys { kbd { "j" } " and " kbd { "k" } " move, " kbd { "a" } " approves, " kbd { "r" } " rejects, and " kbd { "Tab" } " reaches the rest" }
        }
        (entries(visit, &items, Data::plain).await?)
        @if items.is_empty() { section.card { (empty("Nothing waits for you", "What needs your answer will show here by itself.")) } }
        @if has_more { nav.row.pager aria-label="Pages" { a.button href=(visit.with("limit", &(limit + AT_ONCE).to_string())) { "Show more" } } }
    };
    Ok(Page("Inbox".into(), content))
}

/// The whole of an open entry, or what became of a closed one.
pub(super) async fn one(visit: &Visit) -> Result<Page> {
    let id = visit.id();
    let (case, number) = id.split_once('-').filter(|(case, _)| case.len() == casehive_core::CaseId::LENGTH).unzip();
    let case_id = case.map(String::from);
    let mut open = visit.call(ListInbox { case_id: case_id.clone(), limit: Some(1000), after: None }).await?.items;
    open.retain(|entry| entry.id == id);
    let content = if open.is_empty() {
        let answers = visit
            .call(ListAudit { case_id, action: Some(ResolveInbox::ROUTE.name.into()), ..ListAudit::default() })
            .await?;
        let answer = answers.items.into_iter().find(|it| it.detail["entry"].to_text() == number.unwrap_or(&id));
        let outcome = |it: &Json| words(it.as_str().unwrap_or("Answered"));
        let fate = answer.map(|it| format!("{}, by {}", outcome(&it.detail["outcome"]), it.by));
        html! { section.card { p #fate { (fate.unwrap_or("This no longer waits for an answer".into())) } } }
    } else {
        entries(visit, &open, || Data::plain().roomy()).await?
    };
    Ok(Page(
        "Inbox".into(),
        html! { (heading("Inbox", html! { a href="/inbox" { "All that waits" } }, html! {})) (content) },
    ))
}

/// None leaves this list or changes its place in it while the page is open.
pub(super) async fn entries(visit: &Visit, all: &[InboxEntry], data: fn() -> Data) -> Result<Markup> {
    let mut cards = Vec::new();
    for it in all {
        let (input, whole) = (&it.question.input, url("/inbox", &it.id));
        cards.push(match input["improvement"].as_str().filter(|_| it.case_id.is_none()) {
            Some(id) => improvement(visit, it, id).await?,
            None => entry(visit, it, html! { @if !input.is_null() { (data().show(input, Some(&whole))) } }, None),
        });
    }
    Ok(html! { div.entries data-key="entries" data-keeps { @for card in cards { (card) } } })
}

async fn improvement(visit: &Visit, it: &InboxEntry, id: &str) -> Result<Markup> {
    let change = visit.call(GetImprovement { id: id.into() }).await?.change;
    let breaker = visit.call(GetEvolution {}).await?.breaker;
    let warning = (breaker.state == BreakerState::Open).then(|| {
        format!(
            "The breaker is open: {}. Approving this overrides it.",
            breaker.reason.as_deref().unwrap_or("the project is unwell")
        )
    });
    let body = html! {
        @if let Some(warning) = &warning { (callout("bad", warning)) }
        p { (prose(&it.question.input["reason"].to_text())) " · " a href=(url("/evolution", id)) { "Its evidence" } }
        (changes(&change.edits, change.diff.as_deref()))
    };
    Ok(entry(visit, it, body, warning.as_deref()))
}

fn entry(visit: &Visit, it: &InboxEntry, body: Markup, warning: Option<&str>) -> Markup {
    let InboxEntry { id, kind, version, case_id, question, .. } = it;
    let candidates = [&question.candidate_users[..], &question.candidate_groups].concat();
    html! {
        article.card id=(url("entry", id)) tabindex="-1" data-version=(version) data-fate=(url("/inbox", id)) {
            div {
                h2 { (prose(&question.title)) @if !question.priority.is_null() { " " span.badge.warn { "Priority " (question.priority.to_text().to_lowercase()) } } }
                p.soft {
                    @if let Some(case) = case_id { "Case " (case_link(case)) } @else { (words(kind)) }
                    " · asked " (time(question.opened_at))
                    @if let Some(at) = question.expires_at { " · expires " (time(at)) }
                    @if !candidates.is_empty() { " · for " (candidates.join(", ")) }
                }
            }
            (body)
            @if question.is_for(&visit.session.caller()) { (visit.form::<ResolveInbox>(id, "", Then::Say("Answered"), answer(it, warning))) }
            p.result data-own aria-live="polite" {}
        }
    }
}

fn answer(InboxEntry { kind, version, question, .. }: &InboxEntry, warning: Option<&str>) -> Markup {
    let (schema, object) = (&question.result_schema, Json::from(serde_json::json!({"type": "object"})));
    let is_free = question.outcomes.is_empty() || kind == InboxEntry::UNKNOWN_OUTCOME || !schema.is_null();
    let has_fields = schema["properties"].as_object().is_some() || !schema["$ref"].is_null();
    html! {
        (hidden(&["version"], &**version))
        @if kind == InboxEntry::TOOL_CALL {
            label.grow { "A note for the model, if you reject" textarea name=r#"["data","note"]"# rows="1" {} }
        } @else if has_fields {
            (Fields::new(vec!["data".into()], schema, &Json::Null).draw("Data"))
        } @else if is_free {
            @if question.outcomes.is_empty() { label.grow { "Your answer" input name="outcome" placeholder="Completed"; } }
            details.whole { summary { "Add data" } (Fields::new(vec!["data".into()], &object, &Json::Null).draw("Data")) }
        }
        div.row.whole {
            @if question.outcomes.is_empty() { button.primary { "Answer" } }
            @for outcome in &question.outcomes {
                @let (is_yes, is_no) = (outcome.eq_ignore_ascii_case(InboxEntry::APPROVED), InboxEntry::is_refusal(outcome));
                button.primary[is_yes] name="outcome" value=(outcome) data-say=(words(outcome)) formnovalidate[is_no]
                    data-confirm=[warning.filter(|_| is_yes)] aria-keyshortcuts=[is_yes.then_some("a").or(is_no.then_some("r"))] { (label(kind, outcome)) }
            }
        }
    }
}

fn label(kind: &str, outcome: &str) -> String {
    let known = match outcome {
        InboxEntry::APPROVED => "Approve",
        InboxEntry::REJECTED => "Reject",
        InboxEntry::RETRY if kind == InboxEntry::FAILED_UNDO => "Try again",
        InboxEntry::SKIP if kind == InboxEntry::FAILED_UNDO => "Let the work stand",
        InboxEntry::UNDONE if kind == InboxEntry::FAILED_UNDO => "I have undone it",
        InboxEntry::HAPPENED => "It happened",
        InboxEntry::NOT_HAPPENED => "It did not: try again",
        other => return words(other),
    };
    known.into()
}

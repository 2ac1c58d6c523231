//! One attempt: what its agent was sent and what it said, and a way to put that right.

use casehive_api::{AttemptDetail, GetAttempt, GetCase, GiveFeedback, Result};
use casehive_core::case::CaseView;
use casehive_core::routing::Decision;
use casehive_expr::Json;
use maud::{Markup, html};

use super::{conversation, head, title};
use crate::pages::Page;
use crate::pages::kit::*;

pub(in crate::pages) async fn page(visit: &Visit) -> Result<Page> {
    let case = visit.call(GetCase { id: visit.id(), wait: None }).await?;
    let id = case.summary.id.to_string();
    let detail = visit.call(GetAttempt { id: id.clone(), number: visit.segment(3).into() }).await?;
    let (it, tokens) = (&detail.attempt, detail.attempt.usage.tokens);
    let steps = html! {
        @if it.number > 1 { a.button href={ "/cases/" (id) "/attempts/" (it.number - 1) } { "Earlier attempt" } }
        @if it.number < detail.of { a.button href={ "/cases/" (id) "/attempts/" (it.number + 1) } { "Later attempt" } }
    };
    let part = |index: Option<usize>| index.map(|it| it.to_string()).unwrap_or_default();
    let data = || if visit.text("whole").is_some() { Data::exact().roomy() } else { Data::exact() };
    let whole = visit.with("whole", "yes");
    let has_tools = it.exchanges.iter().any(|it| !it.request["tools"].is_null());
    let is_answer = it.outcome == "completed" && it.call.is_none() && it.calls.is_empty();
    let content = html! {
            (head(&case, "", steps))
            section.card data-key="attempt" {
                h2 { "Attempt " (it.number) " of " (detail.of) ": " (it.binding) " " (part(it.item)) " " (badge(&it.outcome)) }
                p.soft {
    (link("/agents", &it.agent)) " at " code { (it.capability) } (if has_tools { " · turn " } else { " · try " }) (it.attempt) " · " (time(it.started_at))
                    @if let Some(millis) = it.duration_ms { " · " (span(millis as f64)) }
                    @if !tokens.is_zero() { " · " (tokens.input) " tokens in, " (tokens.output) " out" }
                    @if it.usage.cost > 0.0 { " · cost " (money(it.usage.cost)) }
                    @if !it.examples.is_empty() { " · examples from " @for case in &it.examples { (case_link(case)) " " } }
                }
                @if let Some(reason) = &it.reason { (callout(tone(&it.outcome), prose(reason))) }
            }
            div.halves {
                (card("Input", data().show(&it.input, Some(&whole))))
                (card("Output", html! {
                    @if it.ended_at.is_none() {
                        p.text data-own data-stream={ "/api/v1/cases/" (id) "/stream" } data-draft={ (it.binding) "/" (part(it.item)) "/" (part(it.call)) } {}
                    } @else if it.calls.is_empty() { (data().show(&it.output, Some(&whole))) }
                    @for call in &it.calls { p { "It calls " code { (call.capability) } } (data().show(&call.input, Some(&whole))) }
                }))
            }
    @if is_answer && !case.summary.system && visit.may::<GiveFeedback>() {
                (card("Was this right?", html! {
                    @if detail.scorable { (scoring(visit, &case, &detail)) }
                    @else { p.soft { code { (it.binding) } " has answered again since, and only its latest answer can be scored." } }
                }))
            }
            @if !it.exchanges.is_empty() { (card("Conversation", conversation::draw(it))) }
            (card("Why this agent", choice(&detail.routing, &it.agent)))
        };
    Ok(Page(title(&case), content))
}

fn scoring(visit: &Visit, case: &CaseView, detail: &AttemptDetail) -> Markup {
    let (it, id) = (&detail.attempt, &case.summary.id);
    let binding = hidden(&["binding"], &*it.binding);
    let place = it.item.filter(|_| detail.is_item).map(|item| Json::from_iter([Json::from(item)]));
    let given = case.scores.iter().find(|score| score.feedback.binding.as_ref() == Some(&it.binding));
    let expected = given.map_or(&Json::Null, |given| &given.feedback.expected);
    let saved = it.item.filter(|_| detail.is_item).map_or(Some(expected), |item| expected.items().get(item));
    let saved = saved.filter(|saved| !saved.is_null());
    let answer = saved.map_or_else(|| it.output.clone(), |saved| it.output.clone().merged(saved));
    let correction = html! {
        (binding)
        div.row.whole data-to-change=[saved.is_none().then_some("Change the answer to what it should have been, or press Wrong")] {
            (Fields::new([Json::from("expected")].into_iter().chain(place).collect(), &detail.result_schema, &answer).draw("The right answer"))
        }
        label.whole { "What was wrong" input name="note" value=[given.and_then(|given| given.feedback.note.as_deref())]; }
        div.whole { button.primary { "Save the correction" } }
    };
    let verdict = html! {
            (binding)
            button name="score" data-kind="json" value="1" { "Right" }
            button name="score" data-kind="json" value="0" { "Wrong" }
            span.soft.middle {
    @if let Some(given) = given {
                    "Scored " (score(Some(given.feedback.score))) " by " (given.by) @if !given.feedback.expected.is_null() { ", with a correction" }
                } @else if detail.is_item { "A score is for all of the binding's items" }
            }
        };
    html! {
        (visit.form::<GiveFeedback>(id, "score", Then::Say("Scored"), verdict))
        @if let Some(saved) = saved { div data-key="saved" { p.soft { "It should have been" } (Data::exact().show(saved, None)) } }
        details { summary { "Correct it" } (visit.form::<GiveFeedback>(id, "correct", Then::Say("Corrected"), correction)) }
    }
}

fn choice(routing: &Decision, chosen: &str) -> Markup {
    let mut candidates: Vec<_> = routing.candidates.iter().collect();
    candidates.sort_by_key(|it| &*it.agent != chosen);
    let candidates = candidates.into_iter().map(|it| html! {
        tr { th scope="row" { (link("/agents", &it.agent)) } td { (badge(&it.health)) } td.soft.prose { (it.figures()) } }
    });
    let others = routing.passed_over.iter().map(|it| html! {
        tr { th scope="row" { (link("/agents", &it.agent)) } td { (badge(&it.status)) } td.soft.prose { "no candidate" } }
    });
    html! {
        p { "Because " (prose(&routing.reason)) "." @if let Some(worth) = routing.worth { " A right answer is worth " (worth) ". A gain is drawn at random from what the evidence allows, and counts later tries." } }
        (table(&["Agent", "Health", "Figures"], candidates.chain(others), html! {}))
        @if let Some(omitted) = routing.omitted { p.soft { "And " (omitted) " more." } }
    }
}

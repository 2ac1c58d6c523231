//! The small things that pages are made of.

use casehive_core::inbox::InboxEntry;
use casehive_core::{CaseId, Time};
use casehive_spec::DefinitionId;
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::{address, word};

const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn url(section: &str, id: &str) -> String {
    format!("{section}/{}", utf8_percent_encode(id, IN_A_URL))
}

pub fn link(section: &str, id: &str) -> Markup {
    html! { a href=(url(section, id)) { (id) } }
}

pub fn case_link(id: &str) -> Markup {
    html! { a.mono href=(url("/cases", id)) { (CaseId::from(id).short()) } }
}

/// A figure that leads to the cases behind it.
pub fn cases_link(filter: &[(&str, &str)], text: impl Render) -> Markup {
    html! { a href=(address("/cases", filter.iter().copied())) { (text) } }
}

/// With its namespace, if that tells anything.
pub fn definition_name(id: &DefinitionId) -> String {
    if id.namespace == DefinitionId::default().namespace {
        id.name.to_string()
    } else {
        format!("{}/{}", id.namespace, id.name)
    }
}

/// `AT_PARITY` as `At parity`.
pub fn plain(word: &str) -> String {
    let lower = word.to_lowercase().replace(['_', '-'], " ");
    lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect()
}

/// A key or an outcome as words: `orderId` as `Order id`. What is a phrase already stays as it is.
pub fn words(key: &str) -> String {
    if !key.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)) {
        return key.into();
    }
    let (mut spaced, mut last) = (String::new(), ' ');
    for next in key.chars() {
        spaced.extend((last.is_lowercase() && next.is_uppercase()).then_some(' ').into_iter().chain([next]));
        last = next;
    }
    plain(&spaced)
}

/// What stands between backticks is to be typed.
pub fn prose(text: &str) -> Markup {
    let parts: Vec<_> = text.split('`').collect();
    html! {
        @if parts.len() % 2 == 0 { (text) } @else {
            @for (n, part) in parts.iter().enumerate() { @if n % 2 == 1 { code { (part) } } @else { (part) } }
        }
    }
}

/// Names differ at either end, and a reason has its cause last, so it is the middle that goes.
pub fn shortened(text: &str, most: usize) -> String {
    let chars: Vec<_> = text.chars().collect();
    if chars.len() <= most {
        return text.into();
    }
    chars[..most / 3].iter().chain(&['…']).chain(&chars[chars.len() - (most - most / 3 - 1)..]).collect()
}

/// The class that colours a state.
pub fn tone(word: &str) -> &'static str {
    match &*word.to_uppercase() {
        "COMPLETED" | "READY" | "KEPT" | "CLOSED" | "ACTIVE" | "AHEAD" | "PASS" | "BETTER" | "REACHED" | "APPROVED" => {
            "good"
        }
        "FAULTED" | "FAILED" | "EXPIRED" | "DEGRADED" | "REVERTED" | "OPEN" | "BEHIND" | "REFUSE" | "EXHAUSTED"
        | "WORSE" | "LESS_STABLE" => "bad",
        "WAITING"
        | "SUSPENDED"
        | "BEHAVIORAL_VIOLATION"
        | "AWAITING_APPROVAL"
        | "HALF_OPEN"
        | "AT_PARITY"
        | "ASK"
        | "WAIT"
        | "DECLINED"
        | "PAUSED"
        | "DISSOLVING"
        | "UNAVAILABLE"
        | "BUSY" => "warn",
        "RUNNING" | "WORKING" | "TRIAL" | "PROPOSED" | "QUEUED" | "DETECTED" => "busy",
        other if InboxEntry::is_refusal(other) => "bad",
        _ => "idle",
    }
}

pub fn badge(state: &impl Serialize) -> Markup {
    let word = word(state);
    html! { span.badge.(tone(&word)) { (if word == "BEHAVIORAL_VIOLATION" { "In violation".into() } else { words(&word) }) } }
}

/// The script shows it in the reader's own time zone.
pub fn time(at: Time) -> Markup {
    html! { time datetime=(at) { (at.to_string().get(..19).unwrap_or_default().replace('T', " ")) } }
}

pub fn span(millis: f64) -> String {
    match millis {
        ..1000.0 => format!("{millis:.0} ms"),
        ..120_000.0 => format!("{:.1} s", millis / 1000.0),
        ..7_200_000.0 => format!("{:.0} min", millis / 60_000.0),
        _ => format!("{:.1} h", millis / 3_600_000.0),
    }
}

pub fn score(score: Option<f64>) -> String {
    score.map_or("–".into(), |score| format!("{score:.2}"))
}

pub fn money(cost: f64) -> String {
    if cost >= 1.0 { format!("{cost:.2}") } else { casehive_core::stats::significant(cost).to_string() }
}

pub fn heading(title: impl Render, about: impl Render, actions: Markup) -> Markup {
    html! { div.heading { div { h1 { (title) } p.soft { (about) } } div.row { (actions) } } }
}

/// Its title tells it from its neighbours when the page changes.
pub fn card(title: &str, body: Markup) -> Markup {
    html! { section.card data-key=(title) { h2 { (prose(title)) } (body) } }
}

pub fn callout(tone: &str, text: impl Render) -> Markup {
    html! { p.callout.(tone) { (text) } }
}

pub fn figure(name: &str, value: impl Render, note: impl Render) -> Markup {
    html! { div.card.figure data-key=(name) { span.soft { (name) } strong { (value) } span.soft { (note) } } }
}

/// Says that there is nothing, and what to do next.
pub fn empty(what: &str, next: impl Render) -> Markup {
    html! { div.empty data-key="empty" { strong { (what) } p { (next) } } }
}

/// With no rows, `otherwise`.
pub fn table(columns: &[&str], rows: impl IntoIterator<Item = Markup>, otherwise: Markup) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        @if rows.is_empty() { (otherwise) } @else {
            div.scroll data-key="table" tabindex="0" {
                table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { @for row in rows { (row) } } }
            }
        }
    }
}

pub fn choices<'a>(all: impl IntoIterator<Item = &'a str>, chosen: Option<&str>, label: fn(&str) -> String) -> Markup {
    html! { @for it in all { option value=(it) selected[Some(it) == chosen] { (label(it)) } } }
}

//! The small things that pages are made of.

use casehive_api::Operation;
use casehive_core::Time;
use casehive_expr::Json;
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::Visit;
use crate::PREFIX;

const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// A browser would labour over more.
const JSON_BYTES_MAX: usize = 64 << 10;

pub(super) fn url(section: &str, id: &str) -> String {
    format!("{section}/{}", utf8_percent_encode(id, IN_A_URL))
}

pub(super) fn link(section: &str, id: &str) -> Markup {
    html! { a href=(url(section, id)) { (id) } }
}

pub(super) fn case_link(id: &str) -> Markup {
    html! { a.mono href=(url("/cases", id)) { (id.get(..10).unwrap_or(id)) } }
}

/// The word that stands for a value in JSON.
pub(super) fn word(value: &impl Serialize) -> String {
    Json::of(value).to_text()
}

/// `AT_PARITY` as `At parity`.
pub(super) fn plain(word: &str) -> String {
    let lower = word.to_lowercase().replace(['_', '-'], " ");
    lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect()
}

/// The class that colours a state.
pub(super) fn tone(word: &str) -> &'static str {
    match &*word.to_uppercase() {
        "COMPLETED" | "READY" | "KEPT" | "CLOSED" | "ACTIVE" | "AHEAD" | "PASS" | "BETTER" | "REACHED" => "good",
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
        | "DISSOLVING" => "warn",
        "RUNNING" | "WORKING" | "TRIAL" | "PROPOSED" | "QUEUED" | "DETECTED" => "busy",
        _ => "idle",
    }
}

pub(super) fn badge(state: &impl Serialize) -> Markup {
    let word = word(state);
    html! { span.badge.(tone(&word)) { (if word == "BEHAVIORAL_VIOLATION" { "In violation".into() } else { plain(&word) }) } }
}

/// The script shows it in the reader's own time zone.
pub(super) fn time(at: Time) -> Markup {
    html! { time datetime=(at) { (at.to_string().get(..19).unwrap_or_default().replace('T', " ")) } }
}

pub(super) fn span(millis: f64) -> String {
    match millis {
        ..1000.0 => format!("{millis:.0} ms"),
        ..120_000.0 => format!("{:.1} s", millis / 1000.0),
        ..7_200_000.0 => format!("{:.0} min", millis / 60_000.0),
        _ => format!("{:.1} h", millis / 3_600_000.0),
    }
}

pub(super) fn score(score: Option<f64>) -> String {
    score.map_or("–".into(), |score| format!("{score:.2}"))
}

pub(super) fn json(value: &impl Serialize) -> Markup {
    let text = format!("{:#}", Json::of(value));
    let shown = &text[..text.floor_char_boundary(JSON_BYTES_MAX)];
    html! { pre tabindex="0" { (shown) @if shown.len() < text.len() { "\n… and " (text.len() - shown.len()) " bytes more, which the API gives" } } }
}

pub(super) fn heading(title: impl Render, about: impl Render, actions: Markup) -> Markup {
    html! { div.heading { div { h1 { (title) } p.soft { (about) } } div.row { (actions) } } }
}

pub(super) fn card(title: impl Render, body: Markup) -> Markup {
    html! { section.card { h2 { (title) } (body) } }
}

pub(super) fn figure(name: &str, value: impl Render, note: impl Render) -> Markup {
    html! { div.card.figure { span.soft { (name) } strong { (value) } span.soft { (note) } } }
}

/// Says that there is nothing, and what to do next.
pub(super) fn empty(what: &str, next: Markup) -> Markup {
    html! { div.empty { strong { (what) } p { (next) } } }
}

/// With no rows, `otherwise`.
pub(super) fn table(columns: &[&str], rows: impl IntoIterator<Item = Markup>, otherwise: Markup) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        @if rows.is_empty() { (otherwise) } @else {
            div.scroll tabindex="0" {
                table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { @for row in rows { (row) } } }
            }
        }
    }
}

pub(super) fn choices<'a>(
    all: impl IntoIterator<Item = &'a str>,
    chosen: Option<&str>,
    label: fn(&str) -> String,
) -> Markup {
    html! { @for it in all { option value=(it) selected[Some(it) == chosen] { (label(it)) } } }
}

impl Visit {
    /// A form that the script sends to the operation, each field under its name. It is left out if the token may not.
    /// `id` fills the operation's path, and with `then` the answer's `id` is gone to under that path.
    pub(super) fn form<O: Operation>(&self, id: &str, then: Option<&str>, fields: Markup) -> Markup {
        let part = |part: &str| if part.starts_with('{') { url("", id) } else { format!("/{part}") };
        let path: String = O::ROUTE.path.split('/').skip(1).map(part).collect();
        html! { @if self.may::<O>() { form.row id=(format!("{}{}", O::ROUTE.name, url("", id))) data-post={ (PREFIX) (path) } data-then=[then] { (fields) } } }
    }

    pub(super) fn button<O: Operation>(&self, id: &str, label: &str, confirm: Option<&str>) -> Markup {
        self.form::<O>(id, None, html! { button data-confirm=[confirm] { (label) } })
    }

    /// This page's address with one key of its query changed.
    pub(super) fn with(&self, key: &str, value: &str) -> String {
        let mut pairs: Vec<_> =
            self.query.iter().filter(|(other, _)| *other != key).map(|(key, value)| (&**key, &**value)).collect();
        pairs.sort();
        format!(
            "?{}",
            form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).append_pair(key, value).finish()
        )
    }

    /// Pages go by a cursor, so the millionth row costs what the first does.
    pub(super) fn pager(&self, next: Option<&str>) -> Markup {
        html! {
            @if next.is_some() || self.text("after").is_some() {
                nav.row.pager aria-label="Pages" {
                    @if self.text("after").is_some() { a.button href=(self.with("after", "")) { "First page" } }
                    @if let Some(next) = next { a.button href=(self.with("after", next)) { "Next page" } }
                }
            }
        }
    }

    pub(super) fn windows(&self, all: &[&str], chosen: &str) -> Markup {
        html! { nav.tabs aria-label="Window" { @for window in all { a href=(self.with("window", window)) aria-current=[(*window == chosen).then_some("true")] { (window) } } } }
    }
}

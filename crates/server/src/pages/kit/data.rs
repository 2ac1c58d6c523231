//! JSON as text and tables, for someone who need not know that it is JSON.

use casehive_expr::Json;
use maud::{Markup, html};
use serde::Serialize;

use super::words;

/// A browser would labour over more.
const BYTES_MAX: usize = 64 << 10;
/// What each value costs of that, beside its text.
const VALUE_BYTES: usize = 32;
const DEPTH_MAX: usize = 6;
const COLUMNS_MAX: usize = 8;

pub struct Data {
    room: usize,
    /// Whether keys are put into words, and not shown as an expression must spell them.
    is_plain: bool,
}

pub fn json(value: &impl Serialize) -> Markup {
    let text = format!("{:#}", Json::of(value));
    let shown = &text[..text.floor_char_boundary(BYTES_MAX)];
    html! { pre tabindex="0" { (shown) @if shown.len() < text.len() { "\n… and " (text.len() - shown.len()) " bytes more" } } }
}

impl Data {
    pub fn exact() -> Self {
        Self { room: BYTES_MAX, is_plain: false }
    }

    pub fn plain() -> Self {
        Self { room: BYTES_MAX, is_plain: true }
    }

    /// For a page that shows nothing else.
    pub fn roomy(self) -> Self {
        Self { room: 64 * BYTES_MAX, ..self }
    }

    /// `whole` is where what has no room can be seen.
    pub fn show(mut self, value: &Json, whole: Option<&str>) -> Markup {
        let shown = self.value(value, 0);
        html! {
            div.data { (shown) }
            @if self.room == 0 { p.warn { "This is cut short. " @if let Some(whole) = whole { a href=(whole) { "See the whole" } } } }
        }
    }

    fn key(&self, key: &str) -> String {
        if self.is_plain { words(key) } else { key.into() }
    }

    fn value(&mut self, value: &Json, depth: usize) -> Markup {
        self.room = self.room.saturating_sub(VALUE_BYTES);
        match value {
            Json::Null => html! { span.soft { (if self.is_plain { "–" } else { "null" }) } },
            Json::Bool(holds) if self.is_plain => html! { (if *holds { "Yes" } else { "No" }) },
            Json::Object(object) if depth < DEPTH_MAX && !object.is_empty() => html! {
                dl { @for (key, value) in object.iter() { @if self.room > 0 { dt { (self.key(key)) } dd { (self.value(value, depth + 1)) } } } }
            },
            Json::List(items) if depth < DEPTH_MAX && !items.is_empty() => self.list(items, depth + 1),
            Json::List(_) | Json::Object(_) if depth < DEPTH_MAX => html! { span.soft { "none" } },
            other => self.text(&other.to_text()),
        }
    }

    fn text(&mut self, text: &str) -> Markup {
        if let Some((kind, content)) = text.strip_prefix("data:").and_then(|it| it.split_once(";base64,")) {
            return html! { span.soft { "A file of " (format!("{kind:.80}")) ", " (content.len() * 3 / 4) " bytes" } };
        }
        let shown = &text[..text.floor_char_boundary(self.room)];
        self.room = self.room.saturating_sub(text.len());
        html! { span.text { (shown) } }
    }

    fn list(&mut self, items: &[Json], depth: usize) -> Markup {
        let mut columns = Vec::new();
        let is_row = |item: &Json| {
            item.as_object().is_some_and(|row| row.values().all(|it| it.as_object().is_none() && it.items().is_empty()))
        };
        for key in items.iter().filter_map(Json::as_object).flat_map(|row| row.keys()) {
            if columns.len() <= COLUMNS_MAX && !columns.contains(&key) {
                columns.push(key);
            }
        }
        html! {
        @if (1..=COLUMNS_MAX / depth.saturating_sub(1).max(1)).contains(&columns.len()) && items.iter().all(is_row) {
                        table {
                            thead { tr { @for key in &columns { th scope="col" { (self.key(key)) } } } }
                            tbody { @for row in items { @if self.room > 0 { tr { @for key in &columns { td { (self.value(&row[&***key], depth)) } } } } } }
                        }
                    } @else {
                        ul { @for item in items { @if self.room > 0 { li { (self.value(item, depth)) } } } }
                    }
                }
    }
}

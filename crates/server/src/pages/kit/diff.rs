//! What an improvement changes, word by word.

use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::Edit;
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

const LINES_MAX: usize = 2000;
/// How much of what is unchanged is shown on each side of a change.
const CONTEXT_BYTES: usize = 120;

/// `code` is a unified diff.
pub fn changes(edits: &[Edit], code: Option<&str>) -> Markup {
    let lines: Vec<_> = code.unwrap_or_default().lines().collect();
    html! {
        @for edit in edits {
            div.edit { code { (edit.path.join(".")) } p.text { (changed_words(&text(&edit.before), &text(&edit.after))) } }
        }
        @if !lines.is_empty() {
            pre.diff tabindex="0" {
                @for line in lines.iter().take(LINES_MAX) { span.good[line.starts_with('+')].bad[line.starts_with('-')] { (line) "\n" } }
                @if lines.len() > LINES_MAX { span { "… and " (lines.len() - LINES_MAX) " lines more" } }
            }
        }
    }
}

fn text(value: &Json) -> String {
    if value.is_null() { String::new() } else { value.to_text() }
}

fn changed_words(before: &str, after: &str) -> Markup {
    let mut runs: Vec<(ChangeTag, String)> = Vec::new();
    for change in TextDiff::configure().timeout(Duration::from_millis(50)).diff_words(before, after).iter_all_changes()
    {
        match runs.last_mut().filter(|(tag, _)| *tag == change.tag()) {
            Some((_, run)) => run.push_str(change.value()),
            None => runs.push((change.tag(), change.value().into())),
        }
    }
    html! {
        @for (index, (tag, run)) in runs.iter().enumerate() {
            @match tag {
                ChangeTag::Delete => del.bad { (run) },
                ChangeTag::Insert => ins.good { (run) },
                ChangeTag::Equal if run.len() > 3 * CONTEXT_BYTES => {
                    @if index > 0 { (run[..run.floor_char_boundary(CONTEXT_BYTES)]) }
                    span.soft { " … " }
                    @if index + 1 < runs.len() { (run[run.floor_char_boundary(run.len() - CONTEXT_BYTES)..]) }
                }
                ChangeTag::Equal => (run),
            }
        }
    }
}

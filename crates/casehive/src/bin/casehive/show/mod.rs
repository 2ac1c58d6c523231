//! Writing to the terminal. Data goes to stdout, and all else to stderr.

pub mod agents;
pub mod attempts;
pub mod cases;
pub mod evolution;
pub mod groups;
pub mod health;
pub mod narration;
pub mod progress;
pub mod sheet;
pub mod summary;
pub mod tests;
mod traffic;

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use casehive_core::Time;
pub use casehive_server::words::{count, word};
use casehive_spec::Problem;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::home::Options;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const PENDING: Style = AnsiColor::Yellow.on_default();

/// What the API returned, or what `render` makes of it.
pub fn answer<T: Serialize>(options: &Options, value: &T, render: impl FnOnce(&T)) {
    if options.json { json(value) } else { render(value) }
}

pub fn json(value: &impl Serialize) {
    data(&serde_json::to_string_pretty(value).unwrap_or_default());
}

/// Prints a whole list as [`json`] prints a page, an item at a time.
#[derive(Default)]
pub struct JsonPage {
    has_begun: bool,
}

impl JsonPage {
    pub fn item(&mut self, item: &impl Serialize) {
        let lead = if std::mem::replace(&mut self.has_begun, true) { "," } else { "{\n  \"items\": [" };
        let item = serde_json::to_string_pretty(item).unwrap_or_default().replace('\n', "\n    ");
        check(write!(std::io::stdout().lock(), "{lead}\n    {item}"));
    }

    pub fn end(self) {
        let lead = if self.has_begun { "\n  " } else { "{\n  \"items\": [" };
        data(&format!("{lead}],\n  \"next\": null\n}}"));
    }
}

/// A line of stdout, exactly as given.
pub fn data(text: &str) {
    check(writeln!(std::io::stdout().lock(), "{text}"));
}

pub fn line(text: impl Display) {
    styled_line(plain(&text.to_string()));
}

/// The styles are dropped where stdout is no terminal, or `NO_COLOR` is set.
pub fn styled_line(text: impl Display) {
    check(writeln!(anstream::stdout().lock(), "{text}"));
}

/// Output that cannot be written must not pass for success. All work is in the store, so leaving at once loses none.
fn check(written: std::io::Result<()>) {
    match written {
        Ok(()) => {}
        // As a process killed by SIGPIPE would: the reader has seen enough.
        Err(closed) if closed.kind() == std::io::ErrorKind::BrokenPipe => std::process::exit(141),
        Err(cause) => {
            error(format_args!("cannot write to stdout: {cause}"));
            std::process::exit(2);
        }
    }
}

pub fn note(text: impl Display) {
    styled_note(plain(&text.to_string()));
}

pub fn styled_note(text: impl Display) {
    writeln!(anstream::stderr().lock(), "{text}").ok();
}

pub fn error(text: impl Display) {
    styled_note(format_args!("{}error{BAD:#}: {}", BAD.bold(), plain(&text.to_string())));
}

pub fn problems(problems: &[Problem]) {
    problems.iter().for_each(|problem| styled_note(format_args!("{}\n", problem.render())));
}

/// Text from a case or an agent, without the characters that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// The start of a text, on one line.
pub fn brief(text: &str, most: usize) -> String {
    let text = plain(text).replace('\n', " ");
    text.char_indices().nth(most).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// Names and values, one to a line. An empty value is left out.
pub fn facts(facts: &[(&str, String)]) {
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        styled_line(format_args!("{DIM}{name:<width$}{DIM:#}  {}", plain(value)));
    }
}

pub fn progress_bar(total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:40} {pos}/{len}  {eta} left").unwrap_or(ProgressStyle::default_bar());
    ProgressBar::new(total).with_style(style)
}

/// To the second, in UTC.
pub fn time(time: Time) -> String {
    format!("{}Z", time.to_string().get(..19).unwrap_or_default().replace('T', " "))
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    ragged_table(header.map(Into::into).into(), rows.into_iter().map(Vec::from))
}

/// For a table whose columns are not known ahead.
fn ragged_table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.map(|row| row.iter().map(|cell| plain(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    let text = table.trim_fmt();
    let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{DIM}{header}{DIM:#}\n{body}")
}

pub fn list<const N: usize>(header: [&str; N], rows: impl ExactSizeIterator<Item = [String; N]>, if_empty: &str) {
    if rows.len() == 0 { note(if_empty) } else { styled_line(table(header, rows)) }
}

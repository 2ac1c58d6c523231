//! Something wrong in a file, and how it is shown.

use std::ops::Range;

use annotate_snippets::renderer::DecorStyle;
use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SourceFile;

/// Of a longer line, a problem keeps this many characters on either side of its start.
const LINE_REACH: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FileProblem")]
pub struct Problem {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The line's text; of a very long line, the part around the problem.
    pub source: String,
    /// How many characters of the line come before `source`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted: usize,
    /// How many characters of the line are at fault.
    pub length: usize,
}

impl Problem {
    pub(crate) fn new(severity: Severity, file: &SourceFile, span: Range<usize>, message: String) -> Self {
        let (before, after) = file.text.split_at(file.text.floor_char_boundary(span.start));
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.lines().next().unwrap_or_default();
        let rest = &rest[..rest.char_indices().nth(LINE_REACH).map_or(rest.len(), |(byte, _)| byte)];
        let column = lead.chars().count() + 1;
        let lead = &lead[lead.char_indices().nth_back(LINE_REACH - 1).map_or(0, |(byte, _)| byte)..];
        Self {
            severity,
            message,
            help: None,
            file: file.path.clone(),
            line: before.matches('\n').count() + 1,
            column,
            omitted: (column - 1).saturating_sub(LINE_REACH),
            source: [lead, rest].concat(),
            length: rest[..rest.floor_char_boundary(span.len())].chars().count(),
        }
    }

    pub(crate) fn help(&mut self, help: impl Into<String>) {
        self.help = Some(help.into());
    }

    pub(crate) fn suggest<'a>(&mut self, wrong: &str, known: impl IntoIterator<Item = &'a str>) {
        let known: Vec<&str> = known.into_iter().collect();
        self.help = match nearest(wrong, known.iter().copied()) {
            Some(near) => Some(format!("did you mean `{near}`?")),
            None if known.is_empty() => None,
            None => Some(format!("the choices are {}", known.join(", "))),
        };
    }

    /// The message with the source under it, in terminal colours.
    pub fn render(&self) -> String {
        let byte = |column| self.source.char_indices().nth(column).map_or(self.source.len(), |(byte, _)| byte);
        let start = self.column.saturating_sub(1 + self.omitted);
        let place = AnnotationKind::Primary.span(byte(start)..byte(start + self.length));
        let snippet = Snippet::source(&self.source).line_start(self.line).annotation(place);
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(&self.message);
        // A snippet would count its column from the start of what it shows.
        let report = match self.omitted {
            0 => title.element(snippet.path(&self.file)),
            _ => title.element(Origin::path(&self.file).line(self.line).char_column(self.column)).element(snippet),
        };
        let report = report.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::styled().decor_style(DecorStyle::Unicode).term_width(200).render(&[report])
    }
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// The known word that `wrong` is most likely a slip for.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = plain(wrong);
    let slips_allowed = if wrong.len() < 6 { 1 } else { 2 };
    let distances = known.into_iter().map(|word| (strsim::damerau_levenshtein(&wrong, &plain(word)), word));
    distances.filter(|(slips, _)| *slips <= slips_allowed).min_by_key(|(slips, _)| *slips).map(|(_, word)| word)
}

/// A word without its letter case and separators.
pub(crate) fn plain(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_')).take(100).flat_map(char::to_lowercase).collect()
}

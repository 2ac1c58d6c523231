//! Finding the answer in what a model said. Where two readings are possible, neither is taken.

use casehive_expr::{Json, Object};
use casehive_spec::{Limits, ResultSchema};
use serde::de::IgnoredAny;

use crate::reading::opens_json;

/// What models put around their thinking. The first of a pair may have been in the prompt's template.
const THINKING: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

const ONLY_THINKING: &str = "the answer is only thinking";

/// What is left without the thinking.
#[derive(Default)]
struct Spoken {
    text: String,
    /// The outermost lists and objects.
    pieces: Vec<Piece>,
    /// Where thinking began that has not ended.
    thinking_from: Option<usize>,
    /// How many backticks opened the code that the text ends in.
    code: Option<usize>,
}

struct Piece {
    /// In the text.
    start: usize,
    end: usize,
    /// Or why what was meant as JSON is none.
    value: Result<Json, String>,
}

/// With no schema, prose becomes `{text}`. An error says why the model must be asked again.
pub(super) fn answer(said: &str, schema: Option<&ResultSchema>, limits: &Limits) -> Result<Json, String> {
    let parse = |text: &str| casehive_expr::from_slice::<Json>(text.as_bytes(), limits.json_depth).ok();
    let plain = parse(said);
    let spoken =
        if plain.is_some() { Spoken { text: said.into(), ..Spoken::default() } } else { Spoken::of(said, limits)? };
    if spoken.thinking_from.is_some() {
        return Err(ONLY_THINKING.into());
    }
    let mut blocks =
        spoken.text.split("```").skip(1).step_by(2).map(|block| block.strip_prefix("json").unwrap_or(block));
    let whole = plain.or_else(|| parse(&spoken.text));
    let Some(schema) = schema else {
        let only_block = || blocks.next().filter(|_| spoken.is_one_block()).and_then(parse);
        return whole.or_else(only_block).map_or_else(|| spoken.without_schema(), Ok);
    };

    let check = |value: &Json| schema.validate(value, limits.bounds());
    let mut values = Vec::from_iter(whole);
    values.extend(blocks.filter_map(parse));
    for piece in &spoken.pieces {
        let value = piece.value.clone()?;
        values.extend((!is_common_in_prose(&value) || check(&value).is_ok()).then_some(value));
    }
    let first = values.first().ok_or("the answer has no JSON in it")?;
    if values.iter().any(|other| other != first) {
        return Err("the answer has several JSON values in it".into());
    }
    check(first).map(|()| first.clone()).map_err(|error| format!("the answer does not meet resultSchema: {error}"))
}

/// A reply to a person is `{text}` whatever code or numbers it has in it, unless it is one object and nothing else.
pub(super) fn chat_reply(said: &str, limits: &Limits) -> Result<Json, String> {
    let spoken = Spoken::of(said, limits)?;
    let whole = casehive_expr::from_slice::<Object>(spoken.text.as_bytes(), limits.json_depth);
    Ok(whole.unwrap_or_else(|_| Object::default().with("text", spoken.text.trim())).into())
}

/// What is left of a text without its thinking, if that is not what a `ThinkingFilter` has passed on.
pub(super) fn without_late_thinking(said: &str, limits: &Limits) -> Option<String> {
    let mut filter = ThinkingFilter::default();
    let passed = [filter.next(said), filter.rest(said)].concat();
    let has_tag = THINKING.iter().any(|(_, close)| passed.contains(close));
    let spoken = has_tag.then(|| Spoken::of(said, limits).ok())??;
    Some(spoken.text.trim_start().to_owned()).filter(|text| *text != passed)
}

/// Such as `[1]` and `{}`.
fn is_common_in_prose(value: &Json) -> bool {
    value.as_object().map_or_else(|| value.items().iter().all(|item| item.as_f64().is_some()), |it| it.is_empty())
}

impl Spoken {
    /// A tag counts only outside JSON and code. Each byte is read at most three times.
    fn of(said: &str, limits: &Limits) -> Result<Self, String> {
        let mut spoken = Self::default();
        let mut rest = said;
        while let Some(at) = rest.find(['{', '[', '<']) {
            spoken.read_prose(&rest[..at]);
            rest = &rest[at..];
            let tag =
                THINKING.iter().find_map(|(open, close)| [open, close].into_iter().find(|tag| rest.starts_with(**tag)));
            let length = match tag.filter(|_| spoken.code.is_none() || spoken.thinking_from.is_some()) {
                Some(close) if close.contains('/') => {
                    spoken.forget_thinking();
                    close.len()
                }
                Some(open) => {
                    spoken.thinking_from.get_or_insert(spoken.text.len());
                    spoken.text += open;
                    open.len()
                }
                None => spoken.read_piece(rest, limits),
            };
            rest = &rest[length..];
        }
        spoken.text += rest;
        match spoken.text[..spoken.thinking_from.unwrap_or(spoken.text.len())].trim().is_empty() {
            true => Err(ONLY_THINKING.into()),
            false => Ok(spoken),
        }
    }

    /// Code that is not fenced ends with its line.
    fn read_prose(&mut self, prose: &str) {
        for run in prose.as_bytes().chunk_by(PartialEq::eq) {
            self.code = match (run[0], self.code) {
                (b'`', None) => Some(run.len()),
                (b'`', Some(opened)) if opened == run.len() => None,
                (b'\n', Some(..3)) => None,
                (_, code) => code,
            };
        }
        self.text += prose;
    }

    fn forget_thinking(&mut self) {
        let start = self.thinking_from.take().unwrap_or(0);
        self.code = None;
        self.text.truncate(start);
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.start < start));
    }

    /// Takes in as much of `rest` as is JSON, and at least its first character. Gives how much that was.
    fn read_piece(&mut self, rest: &str, limits: &Limits) -> usize {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let (length, value) = match values.next() {
            Some(Err(error)) => {
                let lines: usize = rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let read = if error.is_eof() { rest.len() } else { (lines + error.column()).saturating_sub(1) };
                let length = rest.floor_char_boundary(read.max(1));
                let is_meant = opens_json(rest.as_bytes()) || rest[..length].contains("{\"");
                (length, is_meant.then(|| Err(error.to_string())))
            }
            _ if self.text.trim_end().ends_with("\":") => {
                (values.byte_offset(), Some(Err("its beginning is missing".into())))
            }
            _ => {
                let value = casehive_expr::from_slice(&rest.as_bytes()[..values.byte_offset()], limits.json_depth);
                (values.byte_offset(), Some(value.map_err(|error| error.to_string())))
            }
        };
        let (start, value) =
            (self.text.len(), value.map(|it| it.map_err(|error| format!("its JSON cannot be read: {error}"))));
        self.pieces.extend(value.map(|value| Piece { start, end: start + length, value }));
        self.text += &rest[..length];
        length
    }

    fn is_one_block(&self) -> bool {
        let text = self.text.trim();
        text.starts_with("```") && text.ends_with("```") && text.matches("```").count() == 2
    }

    /// JSON is the answer only if there is one piece, and no sentence runs through it.
    fn without_schema(&self) -> Result<Json, String> {
        let text = || Object::default().with("text", self.text.trim()).into();
        let mut pieces = self.pieces.iter().filter(|piece| !piece.value.as_ref().is_ok_and(is_common_in_prose));
        let Some(first) = pieces.next() else { return Ok(text()) };
        let before = self.text[..first.start].trim_end_matches([' ', '\t']);
        let after = self.text[first.end..].trim_start_matches([' ', '\t']);
        let begins = before.is_empty() || ["\n", ":", "```", "```json"].iter().any(|mark| before.ends_with(mark));
        let ends = after.is_empty() || ["\n", "\r", "```"].iter().any(|mark| after.starts_with(mark));
        match &first.value {
            Err(error) if ["", "```", "```json"].contains(&before.trim()) || before.trim_end().ends_with("```json") => {
                Err(error.clone())
            }
            Ok(value) if begins && ends && pieces.next().is_none() => Ok(value.clone()),
            _ => Ok(text()),
        }
    }
}

/// Passes on a text that is growing, without the thinking that it may begin with and the space before it.
#[derive(Default)]
pub(super) struct ThinkingFilter {
    /// How much has been passed on, or passed over.
    done: usize,
    /// The tag that it waits for.
    closing: Option<&'static str>,
    has_begun: bool,
}

impl ThinkingFilter {
    /// What has come since it was last called.
    pub fn next<'a>(&mut self, text: &'a str) -> &'a str {
        while !self.has_begun {
            if let Some(closing) = self.closing {
                let Some(end) = text[self.done..].find(closing) else {
                    self.done = text.floor_char_boundary(text.len().saturating_sub(closing.len())).max(self.done);
                    return "";
                };
                (self.done, self.closing) = (self.done + end + closing.len(), None);
            }
            let rest = text[self.done..].trim_start();
            self.done = text.len() - rest.len();
            match THINKING.iter().find(|(open, _)| rest.starts_with(open) || open.starts_with(rest)) {
                Some((open, close)) if rest.starts_with(open) => self.closing = Some(close),
                Some(_) => return "",
                None => self.has_begun = true,
            }
        }
        self.rest(text)
    }

    /// The same, with what might have become a tag, had more come.
    pub fn rest<'a>(&mut self, text: &'a str) -> &'a str {
        let rest = &text[std::mem::replace(&mut self.done, text.len())..];
        if self.closing.is_some() { "" } else { rest }
    }
}

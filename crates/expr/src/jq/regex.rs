//! Regular expressions that are compiled once, and pay for compiling and for searching.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use jaq_core::{Cv, Error, ValR};

use super::value::cannot;
use crate::meter::{Metered, TICKS_A_STEP, allow, pay, pay_ticks, strain};
use crate::{Json, List, Object, Text};

/// How many of its latest patterns one run of an expression keeps compiled.
const KEPT_MAX: usize = 32;

/// What compiling one copy of a class such as `\w` costs, when it takes in every script.
const UNICODE_CLASS_STEPS: u64 = 400;
const UNICODE_BYTES_MAX: usize = 32 << 20;

thread_local! {
    static KEPT: RefCell<VecDeque<Rc<Pattern>>> = const { RefCell::new(VecDeque::new()) };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Matches,
    /// The text around the matches.
    Gaps,
    Both,
}

struct Pattern {
    source: Text,
    flags: Text,
    regex: Regex,
    /// The sum of the counts in its `{m,n}`, each of which is compiled to so many copies.
    repeats: u64,
}

/// Where all is ASCII the two agree, and the first is compiled far sooner.
enum Regex {
    Ascii(regex_bites::bytes::Regex),
    Unicode(regex::Regex),
}

/// Where each group of a match is, the whole first.
type Groups = Vec<Option<Range<usize>>>;

impl Regex {
    fn matches<'a>(&'a self, text: &'a str) -> Box<dyn Iterator<Item = Groups> + 'a> {
        match self {
            Self::Ascii(it) => {
                Box::new(it.captures_iter(text.as_bytes()).map(|all| all.iter().map(|it| Some(it?.range())).collect()))
            }
            Self::Unicode(it) => {
                Box::new(it.captures_iter(text).map(|all| all.iter().map(|it| Some(it?.range())).collect()))
            }
        }
    }

    fn names(&self) -> Vec<Option<&str>> {
        match self {
            Self::Ascii(it) => it.capture_names().collect(),
            Self::Unicode(it) => it.capture_names().collect(),
        }
    }
}

/// Call before each run, so that what a run pays does not depend on the runs before it.
pub(super) fn forget_patterns() {
    KEPT.with_borrow_mut(VecDeque::clear);
}

pub(super) fn search(mut cv: Cv<Metered>, wanted: Wanted) -> ValR<Json> {
    let flags = cv.0.pop_var();
    let source = cv.0.pop_var();
    // A pattern may come in a list with its flags, and flags may be null.
    let (source, flags) = (source.items().first().unwrap_or(&source), source.items().get(1).unwrap_or(&flags));
    let no_flags = Json::from("");
    let (source, flags, text) = (text(source)?, text(flags.or(&no_flags))?, text(&cv.1)?);
    let names_unicode = ["\\p", "\\P", "\\x", "\\u"].iter().any(|escape| source.contains(escape));
    let pattern = Pattern::of(source, flags, text.is_ascii() && source.is_ascii() && !names_unicode)?;
    pattern.pay_for_searching(text);

    let mut found = List::default();
    let mut place = Place::default();
    let mut gap_start = 0;
    let names = pattern.regex.names();
    for groups in pattern.regex.matches(text) {
        let Some(whole) = groups[0].clone().filter(|whole| !(whole.is_empty() && pattern.flags.contains('n'))) else {
            continue;
        };
        pay(1);
        if wanted != Wanted::Matches {
            found.push(piece(&text.as_bytes()[gap_start..whole.start]));
            gap_start = whole.end;
        }
        if wanted != Wanted::Gaps {
            place = place.moved_to(whole.start, text);
            let described =
                groups.into_iter().zip(&names).filter_map(|(group, name)| Some(describe(group?, *name, place, text)));
            found.push(described.collect());
        }
        if !pattern.flags.contains('g') {
            break;
        }
    }
    if wanted != Wanted::Matches {
        found.push(piece(&text.as_bytes()[gap_start..]));
    }
    Ok(allow(found))
}

fn text(value: &Json) -> ValR<&Text, Json> {
    if let Json::Text(text) = value { Ok(text) } else { Err(cannot("use a regular expression with", value)) }
}

fn piece(bytes: &[u8]) -> Json {
    pay_ticks(bytes.len() as u64 / 4);
    String::from_utf8_lossy(bytes).as_ref().into()
}

/// One group of a match, which begins at `place` or later.
fn describe(bytes: Range<usize>, name: Option<&str>, place: Place, text: &str) -> Json {
    let start = place.moved_to(bytes.start, text);
    let length = start.moved_to(bytes.end, text).characters - start.characters;
    let mut group = Object::default().with("offset", start.characters).with("length", length);
    group.insert("string", piece(&text.as_bytes()[bytes]));
    group.extend(name.map(|name| ("name", name)));
    group.into()
}

/// How far into a text something is.
#[derive(Clone, Copy, Default)]
struct Place {
    bytes: usize,
    characters: usize,
}

impl Place {
    fn moved_to(self, bytes: usize, text: &str) -> Self {
        let passed = (self.bytes..bytes).filter(|byte| text.is_char_boundary(*byte)).count();
        Self { bytes, characters: self.characters + passed }
    }
}

impl Pattern {
    fn of(source: &Text, flags: &Text, is_ascii: bool) -> ValR<Rc<Self>, Json> {
        let is_it = |known: &&Rc<Self>| {
            known.source == *source && known.flags == *flags && matches!(known.regex, Regex::Ascii(_)) == is_ascii
        };
        if let Some(known) = KEPT.with_borrow(|kept| kept.iter().find(is_it).cloned()) {
            return Ok(known);
        }
        let pattern = Rc::new(Self::compile(source, flags, is_ascii)?);
        KEPT.with_borrow_mut(|kept| {
            kept.truncate(KEPT_MAX - 1);
            kept.push_front(pattern.clone());
        });
        Ok(pattern)
    }

    fn compile(source: &Text, flags: &Text, is_ascii: bool) -> ValR<Self, Json> {
        if let Some(unknown) = flags.chars().find(|flag| !"gnimslxp".contains(*flag)) {
            return Err(Error::str(format_args!("invalid regex flag: {unknown}")));
        }
        let counts = source.split('}').filter_map(|before| before.rsplit(['{', ',']).next()?.parse::<u32>().ok());
        let repeats: u64 = counts.map(u64::from).sum();
        pay_ticks((source.len() as u64 + repeats) * TICKS_A_STEP);
        let options = [("i", 'i'), ("mp", 'm'), ("sp", 's'), ("l", 'U'), ("x", 'x')];
        let set = options.into_iter().filter(|(theirs, _)| flags.contains(|flag| theirs.contains(flag)));
        let whole: String = set.map(|(_, option)| format!("(?{option})")).chain([source.to_string()]).collect();
        let regex = if is_ascii {
            regex_bites::bytes::Regex::new(&whole).map(Regex::Ascii).map_err(|error| error.to_string())
        } else {
            let classes =
                ["\\w", "\\W", "\\p", "\\P"].iter().map(|class| source.matches(class).count() as u64).sum::<u64>();
            pay_ticks((1 + classes + classes.min(1) * repeats) * UNICODE_CLASS_STEPS * TICKS_A_STEP);
            let regex = regex::RegexBuilder::new(&whole).size_limit(UNICODE_BYTES_MAX).build();
            regex.map(Regex::Unicode).map_err(|error| error.to_string())
        };
        let regex = regex.map_err(|error| Error::str(format_args!("invalid regex: {error}")))?;
        Ok(Self { source: source.clone(), flags: flags.clone(), regex, repeats })
    }

    /// A search cannot be stopped, so it pays first. At worst each byte meets every state of the pattern, and the
    /// thread's allowance is held to that. The expression's bounds are held to a likelier part of it.
    fn pay_for_searching(&self, text: &str) {
        let bytes = text.len() as u64;
        let states = self.source.len() as u64 + self.repeats.min(bytes);
        pay_ticks(bytes * (1 + states / 16));
        strain(bytes * states);
    }
}

//! What an expression's text shows of the keys it reads and writes. A key that is computed stays unknown.

use std::collections::BTreeSet;
use std::fmt;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::ops::{Cmp, Math};
use jaq_core::path::Part;

use crate::Json;

type Term<'s> = jaq_core::load::parse::Term<&'s str>;

/// Keys that lead into an object, such as `.pr.title`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyPath(pub Vec<String>);

impl KeyPath {
    pub fn root(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
    }

    /// What lies at this path; null if nothing does.
    pub fn find<'a>(&self, value: &'a Json) -> &'a Json {
        self.0.iter().fold(value, |value, key| &value[key])
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bare = |key: &str| {
            key.starts_with(|c: char| !c.is_ascii_digit()) && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        self.0
            .iter()
            .try_for_each(|key| if bare(key) { write!(f, ".{key}") } else { write!(f, ".{}", Json::from(&**key)) })
    }
}

/// A test such as `.status == "done"` or `.result != null`.
pub struct Comparison {
    pub path: KeyPath,
    pub equal: bool,
    pub literal: Json,
}

#[derive(Default)]
pub(super) struct Facts {
    pub reads: Vec<KeyPath>,
    pub variable_reads: Vec<(String, KeyPath)>,
    pub comparisons: Vec<Comparison>,
    pub writes: Vec<String>,
    pub uses_input: bool,
}

impl Facts {
    pub fn of(term: &Term) -> Self {
        let mut facts = Self { writes: writes(term), ..Self::default() };
        facts.gather(term, true);
        facts
    }

    /// `at_input`: `.` still means the expression's own input here.
    fn gather(&mut self, term: &Term, at_input: bool) {
        self.uses_input |= at_input
            && match term {
                Term::Id | Term::Recurse | Term::Call(..) | Term::Obj(_) | Term::Fold(..) => true,
                Term::Path(base, _) => matches!(**base, Term::Id),
                _ => false,
            };
        match term {
            Term::Var(name) => self.variable_reads.push(((*name).to_owned(), KeyPath::default())),
            Term::Path(base, path) => {
                match &**base {
                    Term::Var(name) => self.variable_reads.push(((*name).to_owned(), leading_keys(term))),
                    Term::Id if at_input => self.read(leading_keys(term)),
                    other => self.gather(other, at_input),
                }
                return path.0.iter().flat_map(|(part, _)| indices(part)).for_each(|term| self.gather(term, at_input));
            }
            Term::Obj(entries) if at_input => {
                let shorthand = entries.iter().filter(|(_, value)| value.is_none()).filter_map(|(key, _)| text(key));
                shorthand.for_each(|key| self.read(KeyPath(vec![key])));
            }
            Term::BinOp(left, BinaryOp::Cmp(test @ (Cmp::Eq | Cmp::Ne)), right) if at_input => {
                let sides = input_path(left).zip(literal(right)).or(input_path(right).zip(literal(left)));
                let equal = matches!(test, Cmp::Eq);
                self.comparisons.extend(sides.map(|(path, literal)| Comparison { path, equal, literal }));
            }
            _ => {}
        }
        for (child, same_input) in children(term) {
            self.gather(child, at_input && same_input);
        }
    }

    fn read(&mut self, path: KeyPath) {
        if !path.0.is_empty() && !self.reads.contains(&path) {
            self.reads.push(path);
        }
    }
}

/// The names of the filters and formats that a term calls.
pub(super) fn calls<'s>(term: &Term<'s>) -> BTreeSet<&'s str> {
    let own = if let Term::Call(name, _) | Term::Str(Some(name), _) = term { Some(*name) } else { None };
    children(term).into_iter().flat_map(|(child, _)| calls(child)).chain(own).collect()
}

fn writes(term: &Term) -> Vec<String> {
    match term {
        Term::Obj(entries) => entries
            .iter()
            .filter_map(|entry| match entry {
                (Term::Var(name), None) => Some(name[1..].to_owned()),
                (key, _) => text(key),
            })
            .collect(),
        Term::BinOp(_, BinaryOp::Pipe(_), last) => writes(last),
        Term::BinOp(left, BinaryOp::Alt | BinaryOp::Math(Math::Add | Math::Mul), right) => {
            [writes(left), writes(right)].concat()
        }
        Term::BinOp(path, BinaryOp::Assign, _) => input_path(path).into_iter().flat_map(|p| p.0).take(1).collect(),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter().map(|(_, then)| then).chain(otherwise.as_deref()).flat_map(writes).collect()
        }
        Term::Def(_, body) => writes(body),
        _ => Vec::new(),
    }
}

pub(super) fn text(term: &Term) -> Option<String> {
    let Term::Str(None, parts) = term else { return None };
    let part = |part: &StrPart<&str, Term>| match part {
        StrPart::Str(text) => Some((*text).to_owned()),
        StrPart::Char(c) => Some(c.to_string()),
        StrPart::Term(_) => None,
    };
    parts.iter().map(part).collect()
}

fn literal(term: &Term) -> Option<Json> {
    if let Term::Call("null", _) = term { Some(Json::Null) } else { text(term).map(Json::from) }
}

fn input_path(term: &Term) -> Option<KeyPath> {
    matches!(term, Term::Path(base, _) if matches!(**base, Term::Id)).then(|| leading_keys(term))
}

fn leading_keys(term: &Term) -> KeyPath {
    let Term::Path(_, path) = term else { return KeyPath::default() };
    KeyPath(path.0.iter().map_while(|(part, _)| if let Part::Index(key) = part { text(key) } else { None }).collect())
}

fn indices<'a, 's>(part: &'a Part<Term<'s>>) -> Vec<&'a Term<'s>> {
    match part {
        Part::Index(index) => vec![index],
        Part::Range(start, end) => start.iter().chain(end).collect(),
    }
}

fn pattern_keys<'a, 's>(pattern: &'a Pattern<&'s str>) -> Vec<&'a Term<'s>> {
    match pattern {
        Pattern::Var(_) => Vec::new(),
        Pattern::Arr(items) => items.iter().flat_map(pattern_keys).collect(),
        Pattern::Obj(entries) => {
            entries.iter().flat_map(|(key, inner)| [vec![key], pattern_keys(inner)].concat()).collect()
        }
    }
}

/// The terms directly inside a term, each with whether it gets the same input.
fn children<'a, 's>(term: &'a Term<'s>) -> Vec<(&'a Term<'s>, bool)> {
    let (same, other): (Vec<&Term>, Vec<&Term>) = match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => Default::default(),
        Term::Str(_, parts) => (
            parts.iter().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect(),
            vec![],
        ),
        Term::Arr(items) => (items.as_deref().into_iter().collect(), vec![]),
        Term::Obj(entries) => {
            (entries.iter().flat_map(|(key, value)| [key].into_iter().chain(value)).collect(), vec![])
        }
        Term::Neg(inner) | Term::Label(_, inner) => (vec![inner], vec![]),
        Term::BinOp(left, BinaryOp::Pipe(None) | BinaryOp::Update, right) => (vec![left], vec![right]),
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => (vec![left, right], pattern_keys(pattern)),
        Term::BinOp(left, _, right) => (vec![left, right], vec![]),
        Term::Fold(_, source, pattern, steps) => (vec![source], steps.iter().chain(pattern_keys(pattern)).collect()),
        Term::TryCatch(body, handler) => (vec![body], handler.as_deref().into_iter().collect()),
        Term::IfThenElse(branches, otherwise) => {
            (branches.iter().flat_map(|(test, then)| [test, then]).chain(otherwise.as_deref()).collect(), vec![])
        }
        Term::Def(definitions, body) => (vec![body], definitions.iter().map(|definition| &definition.body).collect()),
        Term::Call("select" | "first" | "isempty" | "IN", arguments) => (arguments.iter().collect(), vec![]),
        Term::Call("any" | "all", arguments) if arguments.len() == 2 => (vec![&arguments[0]], vec![&arguments[1]]),
        Term::Call(_, arguments) => (vec![], arguments.iter().collect()),
        Term::Path(base, path) => {
            ([&**base].into_iter().chain(path.0.iter().flat_map(|(p, _)| indices(p))).collect(), vec![])
        }
    };
    same.into_iter().map(|term| (term, true)).chain(other.into_iter().map(|term| (term, false))).collect()
}

//! Most conditions and projections are only keys, comparisons and objects. Those run here, several times faster than
//! through jaq's iterators. Whatever would be an error is left to jaq, so the result is always the same.

use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Cmp;
use jaq_core::path::Part;

use super::analysis::text;
use crate::{Json, Text};

pub(super) enum Shortcut {
    Literal(Json),
    Keys(Vec<String>),
    Compare(Box<[Self; 2]>, Cmp),
    /// The right side counts only if the left is this: true for `and`, false for `or`.
    Logic(Box<[Self; 2]>, bool),
    Object(Vec<(Text, Self)>),
}

impl Shortcut {
    /// Running one recurses, with no meter on the stack.
    pub const DEPTH_MAX: usize = 16;

    pub fn of(term: &Term<&str>, depth: usize) -> Option<Self> {
        let of = |term| Self::of(term, depth.checked_sub(1)?);
        let key = |(part, _): &(Part<_>, _)| if let Part::Index(key) = part { text(key) } else { None };
        let entry = |(key, value): &(Term<&str>, Option<Term<&str>>)| {
            let (key, depth) = (text(key)?, depth.checked_sub(1)?);
            Some((
                key.as_str().into(),
                value.as_ref().map_or(Some(Self::Keys(vec![key])), |value| Self::of(value, depth))?,
            ))
        };
        Some(match term {
            Term::Id => Self::Keys(Vec::new()),
            Term::Path(base, path) if matches!(**base, Term::Id) => {
                Self::Keys(path.0.iter().map(key).collect::<Option<_>>()?)
            }
            Term::Call(word @ ("null" | "true" | "false"), arguments) if arguments.is_empty() => {
                Self::Literal(word.parse::<bool>().ok().into())
            }
            Term::Num(digits) => Self::Literal(digits.parse::<u32>().ok()?.into()),
            Term::BinOp(left, BinaryOp::Cmp(test), right) => Self::Compare(Box::new([of(left)?, of(right)?]), *test),
            Term::BinOp(left, op @ (BinaryOp::And | BinaryOp::Or), right) => {
                Self::Logic(Box::new([of(left)?, of(right)?]), matches!(op, BinaryOp::And))
            }
            Term::Obj(entries) => Self::Object(entries.iter().map(entry).collect::<Option<_>>()?),
            other => Self::Literal(text(other)?.into()),
        })
    }

    pub fn keeps_input(&self) -> bool {
        match self {
            Self::Keys(keys) => keys.is_empty(),
            Self::Object(entries) => entries.iter().any(|(_, value)| value.keeps_input()),
            Self::Literal(_) | Self::Compare(..) | Self::Logic(..) => false,
        }
    }

    pub fn run(&self, input: &Json) -> Option<Json> {
        let holds = |side: &Self| Some(!matches!(side.run(input)?, Json::Null | Json::Bool(false)));
        Some(match self {
            Self::Literal(value) => value.clone(),
            Self::Keys(keys) => keys
                .iter()
                .try_fold(input, |value, key| matches!(value, Json::Null | Json::Object(_)).then(|| &value[key]))?
                .clone(),
            Self::Compare(sides, test) => test.run(&sides[0].run(input)?, &sides[1].run(input)?).into(),
            Self::Logic(sides, goes_on) => {
                Json::Bool(if holds(&sides[0])? == *goes_on { holds(&sides[1])? } else { !goes_on })
            }
            Self::Object(entries) => {
                let mut values = Vec::with_capacity(entries.len());
                for (key, value) in entries {
                    values.push((key.clone(), value.run(input)?));
                }
                crate::Object::from_entries(values).into()
            }
        })
    }
}

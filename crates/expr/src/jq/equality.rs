//! Finding the two sides of an `==` that must hold for a condition to hold, so that an index can stand in for it.

use jaq_core::load::lex::{Tok, Token};
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::load::{Lexer, Parser};
use jaq_core::ops::Cmp;

/// The texts of the sides of each `==` that is the whole condition, or is joined to the rest only by `and`.
///
/// A term does not know its text. So the tokens suggest where to cut, and a cut counts if it parses to the same sides.
pub(super) fn equalities(source: &str, tokens: &[Token<&str>], term: &Term<&str>) -> Vec<[String; 2]> {
    let required = required_sides(term);
    let mut cuts = if required.is_empty() { Vec::new() } else { cuts(source, tokens) };
    cuts.retain(|cut| required.contains(&cut.map(shape_of)));
    cuts.into_iter().map(|cut| cut.map(str::to_owned)).collect()
}

/// Each side as its shape.
fn required_sides(term: &Term<&str>) -> Vec<[String; 2]> {
    match term {
        Term::BinOp(left, BinaryOp::And, right) => [required_sides(left), required_sides(right)].concat(),
        Term::BinOp(left, BinaryOp::Cmp(Cmp::Eq), right) => {
            vec![[shape(left), shape(right)]]
        }
        _ => Vec::new(),
    }
}

fn cuts<'s>(source: &'s str, tokens: &[Token<&'s str>]) -> Vec<[&'s str; 2]> {
    let cut = |conjunct: &[Token<&'s str>]| match conjunct {
        [Token(text, Tok::Block(inner))] if text.starts_with('(') => {
            cuts(source, &inner[..inner.len().saturating_sub(1)])
        }
        _ => {
            let sides: Vec<_> =
                conjunct.split(|token| token.0 == "==").filter_map(|side| text_of(source, side)).collect();
            sides.try_into().into_iter().collect()
        }
    };
    tokens.split(|token| token.0 == "and").flat_map(cut).collect()
}

fn text_of<'s>(source: &'s str, tokens: &[Token<&str>]) -> Option<&'s str> {
    let offset = |text: &str| text.as_ptr().addr().checked_sub(source.as_ptr().addr());
    let (first, last) = (tokens.first()?.0, tokens.last()?.0);
    source.get(offset(first)?..offset(last)? + last.len())
}

/// Terms cannot be compared, but their descriptions can.
fn shape(term: &Term<&str>) -> String {
    format!("{term:?}")
}

fn shape_of(text: &str) -> String {
    let tokens = Lexer::new(text).lex().unwrap_or_default();
    Parser::new(&tokens).parse(Parser::term).map(|term| shape(&term)).unwrap_or_default()
}

//! From text to something that runs, or to an error that says where the text is wrong.

use std::collections::BTreeSet;

use jaq_core::compile::Undefined;
use jaq_core::load::lex::{Tok, Token};
use jaq_core::load::parse::Def;
use jaq_core::load::{Arena, File, Lexer, Loader, Parser};
use jaq_core::{Compiler, Filter};

use super::analysis::{Facts, calls};
use super::builtins::{DEFINITIONS, natives};
use super::equality::equalities;
use super::shortcut::Shortcut;
use crate::Jq;
use crate::json::shorten;
use crate::meter::Metered;

/// jaq's parser and compiler recurse, once for each bracket and each operator, before any meter runs.
const NESTING_MAX: usize = 48;
const TOKENS_MAX: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub(crate) String);

pub(super) struct Program {
    pub filter: Filter<Metered>,
    /// The variables that the filter takes, in order.
    pub variables: Vec<String>,
    pub facts: Facts,
    pub shortcut: Option<Shortcut>,
    pub equalities: Vec<[Jq; 2]>,
}

impl Program {
    /// With no list of `allowed` variables, any is allowed.
    pub fn compile(source: &str, allowed: Option<&[&str]>) -> Result<Self, SyntaxError> {
        // The stack that compiling needs depends on the text, so it does not borrow the caller's.
        std::thread::scope(|scope| {
            let compiler = std::thread::Builder::new().stack_size(64 << 20);
            let compiler = compiler.spawn_scoped(scope, || Self::compile_here(source, allowed));
            compiler.ok().and_then(|thread| thread.join().ok())
        })
        .unwrap_or_else(|| Err(SyntaxError("the expression cannot be compiled".into())))
    }

    fn compile_here(source: &str, allowed: Option<&[&str]>) -> Result<Self, SyntaxError> {
        if nesting(source) > NESTING_MAX {
            return Err(SyntaxError(format!("brackets are nested more than {NESTING_MAX} deep")));
        }
        let tokens = Lexer::new(source)
            .lex()
            .map_err(|errors| expected(errors.first().map(|(expect, found)| (expect.as_str(), *found))))?;
        if count(&tokens) > TOKENS_MAX {
            return Err(SyntaxError(format!("the expression has more than {TOKENS_MAX} tokens")));
        }
        let term = Parser::new(&tokens).parse(Parser::term).map_err(|errors| {
            expected(errors.first().map(|(expect, found)| (expect.as_str(), found.map_or("", |token| token.0))))
        })?;

        let facts = Facts::of(&term);
        let used: BTreeSet<&str> = facts.variable_reads.iter().map(|(name, _)| name.as_str()).collect();
        let variables: Vec<String> =
            used.into_iter().filter(|name| allowed.is_none_or(|all| all.contains(name))).map(str::to_owned).collect();

        let arena = Arena::default();
        let modules = Loader::new(prelude(calls(&term))).load(&arena, File { code: source, path: () });
        let compiler = Compiler::default().with_funs(natives()).with_global_vars(variables.iter().map(String::as_str));
        let filter = compiler.compile(modules.map_err(|_| expected(None))?).map_err(|files| {
            let first = files.iter().flat_map(|(_, errors)| errors).next();
            first.map_or_else(|| expected(None), |(name, what)| undefined(name, what, allowed.unwrap_or_default()))
        })?;
        let equalities =
            equalities(source, &tokens, &term).iter().map(|sides| sides.each_ref().map(|it| Jq::new(it))).collect();
        Ok(Self { filter, variables, facts, shortcut: Shortcut::of(&term, Shortcut::DEPTH_MAX), equalities })
    }
}

/// Only the definitions that can be reached, since jaq compiles all that it is given into every filter.
fn prelude(mut wanted: BTreeSet<&str>) -> Vec<Def<&str>> {
    let mut reached = Vec::new();
    for definition in DEFINITIONS.iter().rev() {
        if wanted.contains(definition.name) {
            wanted.extend(calls(&definition.body));
            reached.push(definition.clone());
        }
    }
    reached.reverse();
    reached
}

fn nesting(source: &str) -> usize {
    let depths = source.bytes().scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn count(tokens: &[Token<&str>]) -> usize {
    tokens.iter().map(|token| if let Tok::Block(inner) = &token.1 { 1 + count(inner) } else { 1 }).sum()
}

fn expected(error: Option<(&str, &str)>) -> SyntaxError {
    let near = |found: &str| shorten(found.lines().next().unwrap_or_default().to_owned(), 30);
    SyntaxError(match error {
        None => "this is not an expression".to_owned(),
        Some((what, "")) => format!("it ends where a {what} should follow"),
        Some(("nothing" | "token", found)) => format!("`{}` is not expected here", near(found)),
        Some((what, found)) => format!("expected {what} at `{}`", near(found)),
    })
}

fn undefined(name: &str, what: &Undefined, variables: &[&str]) -> SyntaxError {
    SyntaxError(match what {
        Undefined::Var => format!("`{name}` is not available here, only {}", variables.join(", ")),
        Undefined::Filter(0) => format!("there is no function `{name}`; a key is `.{name}`, and text is `\"{name}\"`"),
        Undefined::Filter(arity) => format!("there is no function `{name}/{arity}`"),
        other => format!("there is no {} `{name}`", other.as_str()),
    })
}

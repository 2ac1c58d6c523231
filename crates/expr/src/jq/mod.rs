//! jq expressions, run by jaq on casehive's own values.

mod analysis;
mod arithmetic;
mod builtins;
mod compile;
mod equality;
mod regex;
mod shortcut;
mod value;

use std::fmt;
use std::sync::{Arc, OnceLock};

use jaq_core::{Ctx, Vars};
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

pub use analysis::{Comparison, KeyPath};
use compile::Program;
pub use compile::SyntaxError;
use shortcut::Shortcut;

use crate::Json;
use crate::json::shorten;
use crate::meter::{self, Bounds};

/// A jq expression, with or without `${ }` around it. It is compiled when first used.
#[derive(Clone)]
pub struct Jq(Arc<Inner>);

struct Inner {
    source: String,
    program: OnceLock<Result<Program, SyntaxError>>,
}

/// Why an expression gave no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JqError(pub(crate) String);

/// The `$variables` that an expression may read, and how far it may go.
#[derive(Clone, Default)]
pub struct Scope {
    bounds: Bounds,
    /// Every decision makes a scope of two.
    variables: SmallVec<[(&'static str, Json); 2]>,
}

impl Scope {
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, variables: SmallVec::new() }
    }

    /// Binds `name`, which starts with `$`. A variable that is not bound is null.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl Into<Json>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    fn get(&self, name: &str) -> Json {
        self.variables.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| value.clone()).unwrap_or_default()
    }
}

impl Jq {
    pub fn new(source: &str) -> Self {
        let source = source.trim();
        let source = source.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).unwrap_or(source);
        Self(Arc::new(Inner { source: source.trim().to_owned(), program: OnceLock::new() }))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// Whether this is valid jq that uses no variables but these.
    pub fn check(&self, variables: &[&str]) -> Result<(), SyntaxError> {
        Program::compile(self.source(), Some(variables)).map(drop)
    }

    /// The expression's one value; null if it yields none.
    pub fn run(&self, input: &Json, scope: &Scope) -> Result<Json, JqError> {
        let program = self.program().map_err(|error| JqError(error.to_string()))?;
        if let Some(value) = self.run_simply(input, scope) {
            return Ok(value);
        }
        regex::forget_patterns();
        meter::bounded(scope.bounds, || {
            let variables = Vars::new(program.variables.iter().map(|name| scope.get(name)));
            let context = Ctx::<meter::Metered>::new(meter::Hook(&program.filter.lut), variables);
            let mut values = program.filter.id.run((context, input.clone())).map(|value| {
                let message = value.map_err(|exception| exception.get_err().map(|error| error.into_val().to_text()));
                message.map_err(|message| JqError(shorten(message.unwrap_or_default(), 300)))
            });
            let first = values.next().transpose()?.unwrap_or_default();
            match values.next().transpose()? {
                None => Ok(first),
                Some(_) => {
                    Err(JqError("the expression gives more than one value; `[ … ]` makes a list of them".into()))
                }
            }
        })?
    }

    /// The value of an expression that needs neither jaq nor any variable, so that a caller can save binding those.
    pub fn run_simply(&self, input: &Json, scope: &Scope) -> Option<Json> {
        let value = self.program().ok()?.shortcut.as_ref()?.run(input)?;
        (value.size() <= scope.bounds.value_bytes && value.depth() <= meter::VALUE_DEPTH_MAX).then_some(value)
    }

    /// The paths that the expression reads from its input, as far as its text shows.
    pub fn reads(&self) -> &[KeyPath] {
        self.program().map_or(&[], |program| &program.facts.reads)
    }

    /// Whether its value may depend on its input.
    pub fn uses_input(&self) -> bool {
        self.program().is_ok_and(|program| program.facts.uses_input)
    }

    /// Whether it is sure to hold all of its input, as `{results: .}` does.
    pub fn keeps_input(&self) -> bool {
        self.program().is_ok_and(|program| program.shortcut.as_ref().is_some_and(Shortcut::keeps_input))
    }

    /// The paths that it reads from a variable; an empty path is the whole variable.
    pub fn reads_of<'a>(&'a self, variable: &'a str) -> impl Iterator<Item = &'a KeyPath> {
        let reads = self.program().into_iter().flat_map(|program| &program.facts.variable_reads);
        reads.filter(move |(name, _)| name == variable).map(|(_, path)| path)
    }

    /// The variables that it reads.
    pub fn variables(&self) -> &[String] {
        self.program().map_or(&[], |program| &program.variables)
    }

    /// Pairs of expressions that are equal whenever this one holds.
    pub fn equalities(&self) -> &[[Self; 2]] {
        self.program().map_or(&[], |program| &program.equalities)
    }

    /// Where it compares a path with null or with text.
    pub fn comparisons(&self) -> &[Comparison] {
        self.program().map_or(&[], |program| &program.facts.comparisons)
    }

    /// The keys that its text gives to the object it builds.
    pub fn writes(&self) -> &[String] {
        self.program().map_or(&[], |program| &program.facts.writes)
    }

    fn program(&self) -> Result<&Program, &SyntaxError> {
        self.0.program.get_or_init(|| Program::compile(self.source(), None)).as_ref()
    }
}

impl Default for Jq {
    fn default() -> Self {
        Self::new(".")
    }
}

impl fmt::Debug for Jq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.source())
    }
}

impl serde::Serialize for Jq {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.source())
    }
}

impl<'de> Deserialize<'de> for Jq {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|source| Self::new(&source))
    }
}

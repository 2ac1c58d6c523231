//! One file's text to its typed value, with every problem that the file shows by itself.

mod conform;
mod yaml;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use casehive_expr::Json;
use schemars::schema_for;
use serde::de::DeserializeOwned;

use crate::{Definition, Problem, Project, Severity, SourceFile, Test};
use conform::{Conform, UnknownKeys};
use yaml::{Entry, Node, Value};

pub(crate) static DEFINITION_SCHEMA: LazyLock<Json> = LazyLock::new(|| schema_for!(Definition).to_value().into());
pub(crate) static PROJECT_SCHEMA: LazyLock<Json> = LazyLock::new(|| schema_for!(Project).to_value().into());

pub(crate) static TEST_SCHEMA: LazyLock<Json> = LazyLock::new(|| schema_for!(Vec<Test>).to_value().into());

/// How many errors of one file are listed, and how many warnings.
const LISTED_MAX: usize = 200;

/// A file that has been read. It has a value even if it has errors, so long as enough of it made sense.
pub(crate) struct Read<T> {
    pub value: Option<T>,
    pub report: Report,
}

/// The problems of one file.
pub(crate) struct Report {
    file: SourceFile,
    tree: Node,
    problems: Vec<Problem>,
    /// How many errors there have been, and how many warnings.
    counts: [usize; 2],
    /// Stands in for those that are only counted.
    unlisted: Option<Problem>,
}

impl Report {
    pub fn document(&self) -> Json {
        self.tree.to_json()
    }

    pub fn size(&self) -> usize {
        self.file.text.len()
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    pub fn error(&mut self, at: &At, message: String) -> &mut Problem {
        self.add(Severity::Error, self.tree.locate(&at.0), message)
    }

    pub fn warning(&mut self, at: &At, message: String) -> &mut Problem {
        self.add(Severity::Warning, self.tree.locate(&at.0), message)
    }

    fn add(&mut self, severity: Severity, span: Range<usize>, message: String) -> &mut Problem {
        let count = &mut self.counts[severity as usize];
        *count += 1;
        if *count > LISTED_MAX {
            return self.unlisted.get_or_insert_with(|| Problem::new(severity, &self.file, span, message));
        }
        self.problems.push_mut(Problem::new(severity, &self.file, span, message))
    }

    /// In the order of the file.
    pub fn into_problems(mut self) -> Vec<Problem> {
        self.problems.sort_by_key(|problem| (problem.line, problem.column));
        self.problems.dedup();
        for (severity, kind) in [(Severity::Error, "errors"), (Severity::Warning, "warnings")] {
            let count = self.counts[severity as usize];
            if count > LISTED_MAX {
                let message = format!("this file has {count} {kind}; only {LISTED_MAX} are listed");
                self.problems.push(Problem::new(severity, &self.file, 0..0, message));
            }
        }
        self.problems
    }
}

/// The keys and indices that lead to a value.
#[derive(Clone, Default)]
pub(crate) struct At(Vec<String>);

impl<T: ToString> std::ops::Div<T> for &At {
    type Output = At;

    fn div(self, step: T) -> At {
        self.clone() / step
    }
}

impl<T: ToString> std::ops::Div<T> for At {
    type Output = At;

    fn div(mut self, step: T) -> At {
        self.0.push(step.to_string());
        self
    }
}

pub(crate) fn project(file: &SourceFile) -> Read<Project> {
    read(file, &PROJECT_SCHEMA, UnknownKeys::Refuse, None)
}

pub(crate) fn tests(file: &SourceFile) -> Read<Vec<Test>> {
    read(file, &TEST_SCHEMA, UnknownKeys::Refuse, None)
}

pub(crate) fn definition(file: &SourceFile, is_strict: bool) -> Read<Definition> {
    let stem = Path::new(&file.path).file_stem().unwrap_or_default().to_string_lossy();
    read(file, &DEFINITION_SCHEMA, if is_strict { UnknownKeys::Refuse } else { UnknownKeys::Warn }, Some(&stem))
}

fn read<T: DeserializeOwned>(file: &SourceFile, schema: &Json, unknown: UnknownKeys, name: Option<&str>) -> Read<T> {
    let file = SourceFile { path: file.path.clone(), text: file.text.trim_start_matches('\u{feff}').to_owned() };
    let empty = Node { span: 0..0, value: Value::Map(Vec::new()) };
    let mut report = Report { file, tree: empty.clone(), problems: Vec::new(), counts: [0; 2], unlisted: None };
    let tree = match yaml::parse(&report.file.text) {
        Ok(tree) => Conform::new(schema, unknown, &mut report).file(if tree.is_null() { empty } else { tree }),
        Err((span, message)) => {
            let problem = report.add(Severity::Error, span, format!("this is not valid YAML: {message}"));
            if problem.source.contains(['{', '|', '"']) {
                problem.help("jq that has `:`, `#` or brackets in it needs 'single quotes' around it");
            }
            None
        }
    };
    let Some(mut tree) = tree else { return Read { value: None, report } };
    if let (Some(name), Value::Map(entries)) = (name, &mut tree.value)
        && entries.iter().all(|entry| entry.key != "name")
    {
        let node = Node { span: 0..0, value: Value::Scalar(name.into()) };
        entries.push(Entry { key: "name".into(), key_span: 0..0, node });
    }
    report.tree = tree;
    let value = report.document().read();
    if let Err(error) = &value
        && report.problems.iter().all(|problem| problem.severity != Severity::Error)
    {
        report.error(&At::default(), error.to_string());
    }
    Read { value: value.ok(), report }
}

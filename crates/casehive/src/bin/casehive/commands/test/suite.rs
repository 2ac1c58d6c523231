//! The project, its tests and their rows, all checked before anything runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use casehive_api::Problem;
use casehive_expr::{Json, Object};
use casehive_spec::{Checked, Revision, Severity, SourceFile, Sources, Test, check, check_tests};

use crate::commands::argument_bytes;
use crate::commands::batch::input::entries;
use crate::commands::batch::sheet::Hints;
use crate::home::{Home, Options};

pub struct Suite {
    pub home: Home,
    pub sources: Sources,
    pub revision: Revision,
    pub tests: Vec<Loaded>,
}

pub struct Loaded {
    pub file: String,
    pub test: Arc<Test>,
    /// With no `each`, one that is null.
    pub rows: Vec<Row>,
}

pub struct Row {
    /// Its line, or its place in a JSON array.
    pub number: Option<usize>,
    pub value: Json,
}

pub struct Variant {
    pub name: String,
    pub revision: Revision,
}

impl Loaded {
    /// In the project's own store time cannot be skipped, and real cases would hear an event.
    pub fn can_teach(&self) -> bool {
        let Test { each, correct, steps, .. } = &*self.test;
        (each.is_some() || !correct.is_empty()) && steps.iter().all(|step| step.wait.is_none() && step.event.is_none())
    }
}

impl Suite {
    pub fn read(paths: &[PathBuf], hints: &Hints, options: &Options) -> Result<Self> {
        let paths: Vec<_> = paths.iter().map(|path| options.locate(path)).collect();
        let home =
            paths.first().filter(|path| path.exists()).map_or_else(|| options.home(), |path| options.home_at(path))?;
        home.require_project()?;
        let sources = Sources::read(&home.folder, &[])?;
        let Checked { revision, problems, .. } = check(&sources);
        let revision =
            revision.ok_or_else(|| Problem { problems, ..Problem::invalid("the project's files have errors") })?;

        let (mut tests, mut problems) = (Vec::new(), Vec::new());
        for path in files(&paths, &home.folder)? {
            let (file, folder) =
                (SourceFile::read(&home.folder, &path, revision.project.limits.file)?, path.with_file_name(""));
            let (found, faults) = check_tests(&file, &folder, &revision);
            tests.extend(found.into_iter().map(|test| (file.path.clone(), folder.clone(), test)));
            problems.extend(faults);
        }
        if problems.iter().any(|problem| problem.severity == Severity::Error) {
            return Err(Problem { problems, ..Problem::invalid("the tests have errors") }.into());
        }
        let load = |(file, folder, test): (String, PathBuf, Test)| {
            let rows = match &test.each {
                Some(each) => {
                    let rows = rows(&folder.join(each), hints, &revision);
                    let rows = rows.with_context(|| format!("cannot read {each}, for {file}"))?;
                    check_columns(&test, &rows).with_context(|| format!("{each} will not do for {file}"))?;
                    rows
                }
                None => vec![Row { number: None, value: Json::Null }],
            };
            Ok(Loaded { file, test: Arc::new(test), rows })
        };
        let tests = tests.into_iter().map(load).collect::<Result<_>>()?;
        Ok(Self { home, sources, revision, tests })
    }

    pub fn variant(&self, argument: &str, options: &Options) -> Result<Variant> {
        let usage = || anyhow!("--variant takes NAME=PATCH, such as 'cold={{ada: {{agent: {{examples: 4}}}}}}'");
        let (name, patch) = argument.split_once('=').filter(|(name, _)| !name.contains('{')).ok_or_else(usage)?;
        let revision = || {
            let patches: Object =
                serde_saphyr::from_slice(&argument_bytes(patch, options, &self.revision.project.limits)?)?;
            Ok::<_, anyhow::Error>(self.revision.with_agents_patched(&patches)?)
        };
        Ok(Variant {
            name: name.into(),
            revision: revision().with_context(|| format!("the variant `{name}` will not do"))?,
        })
    }
}

/// The project's own folder stands for its `tests`.
fn files(paths: &[PathBuf], project: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in if paths.is_empty() { vec![project.to_owned()] } else { paths.to_vec() } {
        let path = if path.canonicalize().is_ok_and(|it| it == project) { project.join("tests") } else { path };
        ensure!(path.exists(), "there is no {}; tests are lists in tests/*.yaml", path.display());
        let Ok(entries) = path.read_dir() else {
            files.push(path);
            continue;
        };
        let is_test = |name: &str| !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"));
        let mut found: Vec<_> =
            entries.flatten().filter(|it| is_test(&it.file_name().to_string_lossy())).map(|it| it.path()).collect();
        ensure!(!found.is_empty(), "{} has no .yaml file", path.display());
        found.sort();
        files.extend(found);
    }
    Ok(files)
}

/// A column that is not there is null, which would equal a result that is not there either.
fn check_columns(test: &Test, rows: &[Row]) -> Result<()> {
    let columns: BTreeSet<_> = rows.iter().filter_map(|row| row.value.as_object()).flat_map(|it| it.keys()).collect();
    let read = test.expect.iter().chain(test.correct.values()).flat_map(|jq| jq.reads_of("$row"));
    for name in read.filter_map(|path| path.root()) {
        let known = || columns.iter().map(|it| &***it).collect::<Vec<_>>();
        ensure!(known().contains(&name), "no row has `{name}`; they have [{}]", known().join(", "));
    }
    Ok(())
}

fn rows(path: &Path, hints: &Hints, revision: &Revision) -> Result<Vec<Row>> {
    let entries = entries(path, hints, &revision.project.limits)?;
    ensure!(!entries.is_empty(), "it has no rows");
    let rows = entries.into_iter().map(|entry| match entry.context {
        Ok(value) => Ok(Row { number: Some(entry.number), value: value.into() }),
        Err(why) => Err(anyhow!("line {}: {why}", entry.number)),
    });
    rows.collect()
}

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use casehive_spec::{PROJECT_FILE, Revision, Severity, SourceFile, Sources, find_project};

use super::Exit;
use crate::environment;
use crate::home::Options;
use crate::show::{self, count};

#[derive(clap::Args)]
pub struct Check {
    /// Project folders, folders of definitions, or definition files [default: this project]
    pub paths: Vec<PathBuf>,
}

impl Check {
    pub fn run(self, options: &Options) -> Result<Exit> {
        let (mut problems, mut definitions, mut autonomous) = (Vec::new(), 0, Vec::new());
        let mut unset = BTreeSet::new();
        for (folder, only) in self.units(options)? {
            let sources = Sources::read(&folder, only.as_deref().unwrap_or_default())?;
            let named = only.map(|paths| paths.iter().map(|path| SourceFile::name(&folder, path)).collect::<Vec<_>>());
            let asked = |file: &str| named.as_ref().is_none_or(|named| named.iter().any(|name| name == file));
            definitions += sources.definitions.iter().filter(|file| asked(&file.path)).count();
            let checked = casehive_spec::check(&sources);
            unset.extend(checked.revision.iter().flat_map(environment::unset_secrets));
            if let Some(Revision { project, .. }) = checked.revision.filter(|_| asked(PROJECT_FILE)) {
                autonomous.extend(
                    project.health.area_ids().filter(|id| project.terms(id).allow_autonomy()).map(str::to_owned),
                );
            }
            problems.extend(checked.problems.into_iter().filter(|problem| asked(&problem.file)));
        }
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
        if options.json {
            show::json(
                &serde_json::json!({"ok": errors == 0, "definitions": definitions, "problems": problems, "allowsL3": autonomous, "unsetSecrets": unset}),
            );
        } else {
            show::problems(&problems);
            for name in unset {
                show::note(format_args!("note: {}", environment::describe_unset(&name)));
            }
            if !autonomous.is_empty() {
                let areas = autonomous.join(", ");
                show::note(format_args!("note: these settings allow L3, where changes need no person, in {areas}"));
            }
            let (checked, warnings) = (count(definitions, "definition"), count(problems.len() - errors, "warning"));
            show::note(format_args!("checked {checked}: {}, {warnings}", count(errors, "error")));
        }
        Ok(if errors == 0 { Exit::Done } else { Exit::No })
    }

    /// Each a folder to read from, and the files to report on if not all. A file is checked with its project, if any.
    fn units(self, options: &Options) -> Result<Vec<(PathBuf, Option<Vec<PathBuf>>)>> {
        let home = options.home()?;
        if self.paths.is_empty() {
            return home.require_project().map(|()| vec![(home.folder, None)]);
        }
        let (mut units, mut in_projects) = (Vec::new(), BTreeMap::<PathBuf, Vec<PathBuf>>::new());
        for given in &self.paths {
            let path =
                options.locate(given).canonicalize().with_context(|| format!("cannot read {}", given.display()))?;
            if path.ends_with(PROJECT_FILE) || path.join(PROJECT_FILE).is_file() {
                units.extend(find_project(&path).map(|project| (project, None)));
                continue;
            }
            let project = find_project(&path).or(home.is_project.then(|| home.folder.clone()));
            for file in definition_files(path)? {
                match &project {
                    Some(project) => in_projects.entry(project.clone()).or_default().push(file),
                    None => units.push((home.folder.clone(), Some(vec![file]))),
                }
            }
        }
        units.extend(in_projects.into_iter().map(|(project, files)| (project, Some(files))));
        Ok(units)
    }
}

fn definition_files(path: PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
    anyhow::ensure!(!files.is_empty(), "{} has no {PROJECT_FILE} and no definitions", path.display());
    files.sort();
    Ok(files)
}

//! Finding and reading a project's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Limits, Project, Size, read};

pub const PROJECT_FILE: &str = "casehive.yaml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceFile {
    /// As problems should name it. Its stem is a definition's default name.
    pub path: String,
    pub text: String,
}

/// A project's files, as text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sources {
    /// casehive.yaml.
    pub project: Option<SourceFile>,
    pub definitions: Vec<SourceFile>,
    /// Where commands run, on the engine's machine. Default: the engine's own project folder.
    pub folder: Option<String>,
}

#[derive(Debug)]
pub struct FileError(String);

impl std::fmt::Display for FileError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FileError {}

/// The given folder, or its nearest parent, that has a `casehive.yaml`.
pub fn find_project(start: &Path) -> Option<PathBuf> {
    start.canonicalize().ok()?.ancestors().find(|folder| folder.join(PROJECT_FILE).is_file()).map(Path::to_owned)
}

impl Sources {
    /// Reads the project in `folder`, if there is one, and then those of the `extra` definitions that it does not list.
    pub fn read(folder: &Path, extra: &[PathBuf]) -> Result<Self, FileError> {
        let mut sources = Self { folder: Some(folder.display().to_string()), ..Self::default() };
        let mut settings = Project::default();
        let mut paths = Vec::new();
        if folder.join(PROJECT_FILE).is_file() {
            let file = SourceFile::read(folder, &folder.join(PROJECT_FILE), Limits::default().file)?;
            settings = read::project(&file).value.unwrap_or_default();
            sources.project = Some(file);
            paths = definition_paths(folder, &settings)?;
        }
        let mut seen = vec![folder.join(PROJECT_FILE)];
        for path in paths.iter().chain(extra) {
            let real = path.canonicalize().map_err(|error| unreadable(path, &error))?;
            if !seen.contains(&real) {
                sources.definitions.push(SourceFile::read(folder, path, settings.limits.file)?);
                seen.push(real);
            }
        }
        Ok(sources)
    }
}

fn definition_paths(folder: &Path, settings: &Project) -> Result<Vec<PathBuf>, FileError> {
    let default = ["cases/*.yaml".to_owned(), "cases/*.yml".to_owned()];
    let root = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    // Editors and archivers leave hidden copies beside the real files.
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = Vec::new();
    for pattern in settings.cases.as_deref().unwrap_or(&default) {
        let bad =
            |cause: &dyn std::fmt::Display| FileError(format!("`{pattern}`, under `cases` in {PROJECT_FILE}: {cause}"));
        let before = paths.len();
        for path in glob::glob_with(&root.join(pattern).to_string_lossy(), options).map_err(|error| bad(&error))? {
            paths.push(path.map_err(|error| bad(&error))?);
        }
        if paths.len() == before && !pattern.contains(['*', '?', '[']) {
            return Err(bad(&"there is no such file"));
        }
    }
    Ok(paths)
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> FileError {
    FileError(format!("cannot read {}: {cause}", path.display()))
}

impl SourceFile {
    /// The name under which [`Sources::read`] lists the file at `path`.
    pub fn name(folder: &Path, path: &Path) -> String {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        path.strip_prefix(folder).or(real.strip_prefix(folder)).unwrap_or(&real).display().to_string()
    }

    pub fn read(folder: &Path, path: &Path, limit: Size) -> Result<Self, FileError> {
        let failed = |error: std::io::Error| unreadable(path, &error);
        let file = std::fs::File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        if size > limit.0 as u64 {
            return Err(unreadable(path, &format_args!("it has {size} bytes; the limit is {limit} (limits.file)")));
        }
        let mut text = String::new();
        file.take(limit.0 as u64).read_to_string(&mut text).map_err(failed)?;
        Ok(Self { path: Self::name(folder, path), text })
    }
}

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use casehive_spec::{PROJECT_FILE, definition_schema, project_schema};

use super::Exit;
use crate::home::Options;
use crate::{environment, show};

/// Each file's path, which starts with its example's name, and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

const DEFAULT: &str = "expenses";

fn examples() -> impl Iterator<Item = &'static str> {
    FILES.iter().filter_map(|(path, _)| path.strip_suffix("/casehive.yaml"))
}

fn editor_hint(path: &str) -> &'static str {
    match path {
        PROJECT_FILE => "# yaml-language-server: $schema=.schemas/project.json\n",
        _ if path.starts_with("cases/") => "# yaml-language-server: $schema=../.schemas/definition.json\n",
        _ if path.starts_with("tests/") && path.ends_with(".yaml") => {
            "# yaml-language-server: $schema=../.schemas/test.json\n"
        }
        _ => "",
    }
}

/// The file may be there already, and is then added to.
fn ignore_secrets(path: &Path) -> std::io::Result<()> {
    let mut file = fs::File::options().create(true).read(true).append(true).open(path)?;
    let text = std::io::read_to_string(&file)?;
    if text.lines().any(|line| line.trim() == environment::FILE) {
        return Ok(());
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    writeln!(file, "{gap}{}", environment::FILE)
}

#[derive(clap::Args)]
pub struct Init {
    /// Where to write it [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The example to start from
    #[arg(long, default_value = DEFAULT, value_parser = clap::builder::PossibleValuesParser::new(examples()))]
    example: String,
}

impl Init {
    pub fn run(self, options: &Options) -> Result<Exit> {
        let folder: PathBuf = options.dir.iter().chain(&self.folder).collect();
        let files =
            FILES.iter().filter_map(|(path, text)| Some((path.strip_prefix(&self.example)?.strip_prefix('/')?, text)));
        let schemas = [
            (".schemas/project.json", project_schema()),
            (".schemas/definition.json", definition_schema()),
            (".schemas/test.json", casehive_spec::test_schema()),
        ];
        let files = files
            .map(|(path, text)| (path, format!("{}{text}", editor_hint(path))))
            .chain(schemas.map(|(path, schema)| (path, format!("{schema:#}\n"))));
        let files: Vec<_> = files.map(|(path, text)| (folder.join(path), text)).collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
            bail!("{} exists, so nothing was written; give `init` another folder", path.display());
        }
        for (path, text) in &files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            show::note(format_args!("wrote {}", path.display()));
        }
        let ignored = folder.join(".gitignore");
        ignore_secrets(&ignored).with_context(|| format!("cannot write {}", ignored.display()))?;
        match &*self.example {
            DEFAULT => show::note(format_args!("\nNext: casehive run {}", folder.display())),
            _ => show::note(format_args!("\nNext: read the top of {}", folder.join(PROJECT_FILE).display())),
        }
        if options.json {
            show::json(
                &serde_json::json!({"files": files.iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>()}),
            );
        }
        Ok(Exit::Done)
    }
}

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Exit;
use crate::home::Options;
use crate::show;

/// An example's name, and its files by path.
macro_rules! example {
    ($name:literal: $($path:literal),*) => {
        ($name, &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/", $name, "/", $path)))),*])
    };
}

const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    example!("expenses": "casehive.yaml", "cases/claim.yaml", "agents/by-merchant.sh", "agents/by-wording.sh", "claims.jsonl"),
    example!("incident": "casehive.yaml", "cases/incident.yaml", "agents/first-error.sh", "services.log"),
    example!("triage": "casehive.yaml", "cases/triage.yaml", "tickets.jsonl"),
];

#[derive(clap::Args)]
pub struct Init {
    /// Where to write it [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The example to start from
    #[arg(long, default_value = EXAMPLES[0].0, value_parser = clap::builder::PossibleValuesParser::new(EXAMPLES.iter().map(|it| it.0)))]
    example: String,
}

impl Init {
    pub fn run(self, options: &Options) -> Result<Exit> {
        let folder: PathBuf = options.dir.iter().chain(&self.folder).collect();
        let files = EXAMPLES.iter().filter(|(name, _)| *name == self.example).flat_map(|(_, files)| *files);
        let files: Vec<_> = files.map(|(path, text)| (folder.join(path), text)).collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
            bail!("{} exists, so nothing was written; give `init` another folder", path.display());
        }
        for (path, text) in &files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            show::note(format_args!("wrote {}", path.display()));
        }
        show::note(format_args!("\nNext: casehive run {}", folder.display()));
        if options.json {
            show::json(
                &serde_json::json!({"files": files.iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>()}),
            );
        }
        Ok(Exit::Done)
    }
}

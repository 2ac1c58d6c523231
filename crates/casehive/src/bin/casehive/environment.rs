//! The `.env` file beside casehive.yaml, and what it and the environment give: secrets, and where traces go.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use casehive_engine::Exporter;
use casehive_spec::{Revision, find_project};

use crate::show;

pub const FILE: &str = ".env";

/// Sets the variables that are not set already. Call it before any thread starts. Gives whether there was a file.
/// Other programs may own the file and read it by other rules, so a fault in it is only warned of.
pub fn load(start: &Path) -> bool {
    let Some(path) = find_project(start).map(|folder| folder.join(FILE)).filter(|path| path.is_file()) else {
        return false;
    };
    match dotenvy::from_path(&path) {
        Ok(()) => {}
        // The library's own message would show the line, and so perhaps a secret.
        Err(dotenvy::Error::LineParse(text, _)) => {
            let (file, first) =
                (std::fs::read_to_string(&path).unwrap_or_default(), text.lines().next().unwrap_or_default());
            let line = file.lines().position(|line| line.contains(first)).map_or(1, |index| index + 1);
            show::note(format_args!(
                "warning: {}:{line} is not NAME=value, so nothing from there on is read; put 'single quotes' around a value that has a space, a `$` or a `\\`",
                path.display()
            ));
        }
        Err(error) => show::note(format_args!("warning: cannot read {}: {error}", path.display())),
    }
    true
}

/// A fault in the variables is only warned of, since they are often set for every program on a machine.
pub fn exporter() -> Option<Arc<dyn Exporter>> {
    casehive_server::otlp::exporter()
        .inspect_err(|fault| show::note(format_args!("warning: no traces are sent: {fault}")))
        .ok()?
}

pub fn unset_secrets(revision: &Revision) -> BTreeSet<String> {
    revision.secret_variables().filter(|name| std::env::var(name).unwrap_or_default().trim().is_empty()).collect()
}

pub fn describe_unset(name: &str) -> String {
    format!("the secret {name} is not set; put it in {FILE} or in the environment")
}

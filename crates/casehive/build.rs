//! Lists the files under `examples/`, so that `casehive init` can write them.

use std::fmt::Write;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").canonicalize()?;
    println!("cargo::rerun-if-changed={}", examples.display());
    let mut list = String::new();
    for path in glob::glob(&format!("{}/*/**/*", glob::Pattern::escape(&examples.to_string_lossy())))? {
        let path = path?;
        let name = path.strip_prefix(&examples)?.to_string_lossy();
        // What running an example in place leaves behind is no part of it.
        if path.is_file() && !["/.", "/app/", "/__pycache__/"].iter().any(|left| name.contains(left)) {
            writeln!(list, "({name:?}, include_str!({path:?})),")?;
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("examples.rs"), format!("&[{list}]"))?)
}

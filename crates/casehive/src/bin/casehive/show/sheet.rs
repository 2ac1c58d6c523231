//! Writing for a spreadsheet.

use std::path::Path;

use anyhow::{Result, bail};

/// What a spreadsheet would take for the start of a formula, also in full width.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn delimiter_of(path: &Path) -> Result<u8> {
    match path.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
        Some("csv") => Ok(b','),
        Some("tsv" | "tab") => Ok(b'\t'),
        _ => bail!("--out writes a .csv or .tsv file; for JSON, redirect stdout"),
    }
}

/// A spreadsheet shows a cell that begins with an apostrophe as text. A negative number is no formula.
pub fn harmless(text: String) -> String {
    let is_number = text
        .strip_prefix('-')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && rest.parse::<f64>().is_ok());
    let is_formula = text.trim_start().starts_with(FORMULA_STARTS) || text.starts_with(['\t', '\r']);
    if is_formula && !is_number { format!("'{text}") } else { text }
}

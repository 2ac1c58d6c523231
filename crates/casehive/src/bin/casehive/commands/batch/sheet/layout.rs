//! What separates a sheet's cells, and which row is its header.

use std::cmp::Reverse;
use std::fs::File;

use anyhow::{Result, bail};
use casehive_expr::Json;

use super::Hints;
use super::rows::{Row, rows};
use crate::show;

const SAMPLE: usize = 50;

pub struct Layout {
    pub delimiter: u8,
    header: Row,
    /// The key of each column: as the schema spells it, if it has it. Empty for one that has no header.
    pub names: Vec<String>,
}

impl Layout {
    pub fn find(file: &File, usual: u8, hints: &Hints, schema: &Json) -> Result<Self> {
        let delimiter = hints.delimiter.map_or_else(|| find_delimiter(file, usual, hints), Ok)?;
        let from_header = rows(file, delimiter, hints)?
            .filter(|row| !row.as_ref().is_ok_and(|row| Some(row.line) < hints.header_line));
        let mut sample = from_header.take(SAMPLE).collect::<Result<Vec<_>>>()?;
        if sample
            .first()
            .is_some_and(|row| row.cells[0].starts_with("{\"") || row.cells[0].starts_with("[{") || row.cells == ["["])
        {
            bail!("it is JSON; give --format json or --format jsonl");
        }
        let place = if hints.header_line.is_some() { 0 } else { find_header(&sample, schema) };
        let header = if sample.is_empty() { Row { line: 0, cells: Vec::new() } } else { sample.swap_remove(place) };
        if place > 0 {
            show::note(format_args!("line {} is taken for the header; --header-line names another", header.line));
        }
        Ok(Self { delimiter, names: names(&header, schema)?, header })
    }

    /// Those under the header. Where files have been joined, it comes again.
    pub fn rows<'a>(&'a self, file: &'a File, hints: &Hints) -> Result<impl Iterator<Item = Result<Row>> + use<'a>> {
        let is_data = |row: &Row| row.line > self.header.line && row.cells != self.header.cells;
        Ok(rows(file, self.delimiter, hints)?.filter(move |row| row.as_ref().map_or(true, is_data)))
    }

    /// Why it is no record, or its cells cannot be trusted to stand under the right names.
    pub fn fault_of(&self, row: &Row) -> Option<String> {
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let is_unnamed =
            |(index, cell): &(usize, &String)| !cell.is_empty() && self.names.get(*index).is_none_or(String::is_empty);
        match row.cells.iter().enumerate().find(is_unnamed) {
            Some((index, _)) if index < self.names.len() => {
                Some(format!("its cell {} is in a column that has no header", index + 1))
            }
            None if row.cells.len() >= named => is_totals(row, named).then(|| "it is a row of totals".into()),
            _ => Some(format!("it has {}, and the header has {named}", show::count(row.cells.len(), "cell"))),
        }
    }
}

/// It has such a word first, then only figures, and a gap.
fn is_totals(row: &Row, columns: usize) -> bool {
    let mut filled = row.cells.iter().filter(|cell| !cell.is_empty());
    let label = filled.next().map(|cell| cell.trim_end_matches(':').to_lowercase()).unwrap_or_default();
    ["total", "totals", "subtotal", "grand total", "sum"].contains(&&*label)
        && filled.all(|cell| !cell.contains(char::is_alphabetic))
        && row.filled() < columns
}

/// The number of cells that most rows have, and how many have it.
fn usual_width(sample: &[Row]) -> (usize, usize) {
    let count = |width: usize| sample.iter().filter(|row| row.cells.len() == width).count();
    sample
        .iter()
        .map(|row| (row.cells.len(), count(row.cells.len())))
        .max_by_key(|(width, count)| (*count, *width))
        .unwrap_or_default()
}

/// The one that cuts the most rows into the same number of cells, and then into the most cells.
fn find_delimiter(file: &File, usual: u8, hints: &Hints) -> Result<u8> {
    let mut scores = Vec::new();
    for delimiter in [usual, b';', b'\t', b',', b'|'] {
        let sample: Vec<_> = rows(file, delimiter, hints)?.take(SAMPLE).map_while(Result::ok).collect();
        let (width, count) = usual_width(&sample);
        // One row that happens to have it, in a sheet of one column, shows nothing.
        if width > 1 && (count > 1 || sample.len() == 1 || sample[0].cells.len() > 1) {
            scores.push((delimiter, (count, width)));
        }
    }
    Ok(scores.into_iter().min_by_key(|(_, score)| Reverse(*score)).map_or(usual, |(delimiter, _)| delimiter))
}

/// The first row that has the most of the schema's names. Failing that, the first that is no title: a title fills at
/// most half of the columns, and fewer than a later row does.
fn find_header(sample: &[Row], schema: &Json) -> usize {
    let known = |row: &Row| row.cells.iter().filter(|cell| schema_name(cell, schema).is_some()).count();
    let by_schema =
        sample.iter().enumerate().filter(|(_, row)| known(row) > 0).min_by_key(|(_, row)| Reverse(known(row)));
    let (width, _) = usual_width(sample);
    let most = sample.iter().filter(|row| row.cells.len() == width).map(Row::filled).max().unwrap_or(0);
    let is_title = |row: &Row| row.filled() < most && (row.filled() <= most / 2 || row.cells[0].ends_with(':'));
    by_schema.map(|(place, _)| place).or(sample.iter().position(|row| !is_title(row))).unwrap_or(0)
}

/// Whatever its letter case, spaces and dashes.
fn schema_name<'a>(header: &str, schema: &'a Json) -> Option<&'a str> {
    let plain =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
    let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.keys()).map(|key| &**key);
    let names = properties.chain(schema["required"].items().iter().filter_map(Json::as_str));
    names.filter(|name| !header.is_empty() && plain(name) == plain(header)).min_by_key(|name| *name != header)
}

fn names(header: &Row, schema: &Json) -> Result<Vec<String>> {
    let mut names: Vec<_> =
        header.cells.iter().map(|cell| schema_name(cell, schema).unwrap_or(cell).to_owned()).collect();
    if let Some(twice) =
        names.iter().enumerate().find(|(index, name)| !name.is_empty() && names[..*index].contains(name))
    {
        bail!("line {} has the header `{}` twice; rename one, or give --header-line", header.line, twice.1);
    }
    // Some programs number the rows in a first column that has no name.
    if let Some(first) = names.first_mut().filter(|name| name.is_empty()) {
        *first = "_index".into();
    }
    Ok(names)
}

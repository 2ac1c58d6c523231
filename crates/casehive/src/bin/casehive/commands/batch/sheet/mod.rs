//! CSV and TSV, as spreadsheets save them.
//!
//! The `layout` is found from the first rows. Then all are surveyed, so that each `column` has one type and whatever
//! is ambiguous stops the batch before it begins. Only then is each made a context.

mod column;
mod layout;
mod number;
mod rows;

use std::fs::File;

use anyhow::Result;
use casehive_expr::{Json, Object};

use super::input::{Entry, Sink};
use column::{Column, Survey};
use layout::Layout;
use number::Mark;
use rows::Row;

/// For what a file does not show by itself.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Options for a spreadsheet that is ambiguous")]
pub struct Hints {
    /// Its encoding, such as windows-1252 [default: UTF-8, or what its byte order mark says]
    #[arg(long, requires = "each", value_parser = encoding)]
    encoding: Option<&'static encoding_rs::Encoding>,
    /// The character between its cells, or `tab`
    #[arg(long, requires = "each", value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Its decimal mark
    #[arg(long, requires = "each", value_name = "MARK")]
    decimal: Option<Mark>,
    /// The line that has its header
    #[arg(long, requires = "each", value_name = "N")]
    header_line: Option<usize>,
}

fn encoding(label: &str) -> Result<&'static encoding_rs::Encoding, &'static str> {
    let label = label.replace("latin-1", "latin1");
    encoding_rs::Encoding::for_label(label.as_bytes()).ok_or("it is no encoding such as windows-1252 or utf-16le")
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] => Ok(*byte),
        _ => Err("it is one ASCII character, or `tab`"),
    }
}

/// `usual` is the delimiter that the format has its name from, and `schema` the definition's `startSchema`.
pub fn read(file: &File, usual: u8, hints: &Hints, schema: &Json, sink: Sink) -> Result<()> {
    let layout = Layout::find(file, usual, hints, schema)?;
    let mut surveys: Vec<_> =
        layout.names.iter().map(|name| Survey::new(name, &schema["properties"][&**name])).collect();
    for row in layout.rows(file, hints)? {
        let row = row?;
        if layout.fault_of(&row).is_none() {
            surveys.iter_mut().zip(&row.cells).for_each(|(survey, cell)| survey.add(row.line, cell));
        }
    }
    let columns =
        surveys.into_iter().map(|it| it.conclude(hints.decimal, layout.delimiter)).collect::<Result<Vec<_>>>()?;
    let mark = hints.decimal.unwrap_or(if layout.delimiter == b';' { Mark::Comma } else { Mark::Point });
    for row in layout.rows(file, hints)? {
        if !sink(entry(&row?, &layout, &columns, mark)) {
            break;
        }
    }
    Ok(())
}

/// A new row may change a column's type, so the content that a row is known by has each cell read by itself.
fn entry(row: &Row, layout: &Layout, columns: &[Column], mark: Mark) -> Entry {
    let cells = || columns.iter().zip(&row.cells).filter(|(column, _)| !column.name.is_empty());
    let filled = || cells().filter(|(_, cell)| !cell.is_empty());
    let values = filled().map(|(column, cell)| Ok((&*column.name, column.read(cell)?)));
    Entry {
        number: row.line,
        columns: cells().map(|(column, cell)| (&*column.name, &**cell)).collect(),
        content: filled().map(|(column, cell)| (&*column.name, column::read_alone(cell, mark))).collect(),
        context: layout.fault_of(row).map_or_else(|| values.collect::<Result<Object, _>>(), Err),
    }
}

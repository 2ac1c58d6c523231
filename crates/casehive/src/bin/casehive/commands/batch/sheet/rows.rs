//! From a file to its rows of text.

use std::fs::File;
use std::io::Read;

use anyhow::{Result, bail};

use super::Hints;
use crate::commands::batch::input::text;

/// Put after the last line. The parser lets a quote that is never closed run to the end, and it then takes this in.
const END: &str = "\u{ffff}";

pub struct Row {
    /// The one that it begins on.
    pub line: usize,
    /// Without the spaces around them.
    pub cells: Vec<String>,
}

impl Row {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// Those that are not blank.
pub fn rows<'a>(file: &'a File, delimiter: u8, hints: &Hints) -> Result<impl Iterator<Item = Result<Row>> + use<'a>> {
    let text = Newlines { inner: text(file, hints.encoding)?, after_return: false }
        .chain(std::io::Cursor::new(format!("\n{END}\n")));
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
    let mut record = csv::ByteRecord::new();
    let all = std::iter::from_fn(move || match reader.read_byte_record(&mut record) {
        Ok(has_read) => has_read.then(|| row(&record, reader.position().line() as usize)),
        Err(error) => Some(Err(error.into())),
    });
    Ok(all.filter(|row| !row.as_ref().is_ok_and(|row| row.filled() == 0 || row.cells == [END])))
}

/// `next` is the line after it.
fn row(record: &csv::ByteRecord, next: usize) -> Result<Row> {
    let line = next.saturating_sub(1 + record.as_slice().iter().filter(|byte| **byte == b'\n').count()).max(1);
    let mut cells = Vec::new();
    for cell in record {
        match str::from_utf8(cell) {
            Ok(cell) if cell.len() > END.len() && cell.trim_end().ends_with(END) => {
                bail!("line {} has a quote that is never closed", line + 1)
            }
            Ok(cell) if !cell.contains('\0') => cells.push(cell.trim().to_owned()),
            _ if record[0].starts_with(b"PK\x03\x04") => bail!("it is a workbook; save it as CSV"),
            Ok(_) => bail!("line {line} has a NUL character; if the file is UTF-16, give --encoding utf-16le"),
            Err(_) => bail!(
                "line {line} is not UTF-8; say what it is, as with --encoding windows-1252 or --encoding utf-16le"
            ),
        }
    }
    Ok(Row { line, cells })
}

/// Gives every kind of line end as `\n`, so that lines are counted alike and cells read alike.
struct Newlines<R> {
    inner: R,
    after_return: bool,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let (read, mut kept) = (self.inner.read(buffer)?, 0);
            for index in 0..read {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}

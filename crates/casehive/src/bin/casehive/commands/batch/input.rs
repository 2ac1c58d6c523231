//! From a batch's file, in any format, to its entries.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;
use casehive_expr::{Json, Object};
use casehive_spec::Limits;

use super::json;
use super::sheet::{self, Hints};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Jsonl,
    Json,
    Csv,
    Tsv,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
            // The reader of sheets knows a workbook, and says what to do with it.
            Some("csv" | "xlsx" | "ods") => Self::Csv,
            Some("tsv" | "tab") => Self::Tsv,
            Some("json") => Self::Json,
            _ => Self::Jsonl,
        }
    }
}

/// A line, a row or an item.
pub struct Entry {
    /// The line that it begins on, or its place in a JSON array.
    pub number: usize,
    /// As it was written.
    pub columns: Object,
    /// What it is known by in a later run. No other entry has a bearing on it.
    pub content: Object,
    /// Or why it has none.
    pub context: Result<Object, String>,
}

/// Takes an entry, and gives whether it wants more.
pub type Sink<'a> = &'a mut dyn FnMut(Entry) -> bool;

pub struct Input {
    file: File,
    format: Format,
}

impl Input {
    /// `-` is stdin.
    pub fn open(path: &Path, format: Format) -> std::io::Result<Self> {
        let file = if path == Path::new("-") {
            std::io::stdin().as_fd().try_clone_to_owned()?.into()
        } else {
            File::open(path)?
        };
        Ok(Self { file, format })
    }

    /// How many lines it has, if a progress bar could show that.
    pub fn lines(&mut self) -> std::io::Result<Option<u64>> {
        if !self.file.metadata()?.is_file() || !std::io::stderr().is_terminal() || self.format == Format::Json {
            return Ok(None);
        }
        let bytes = BufReader::new(&self.file).bytes().map_while(std::io::Result::ok);
        let lines = bytes.filter(|byte| *byte == b'\n').count() as u64;
        self.file.rewind().map(|()| Some(lines))
    }

    /// A fault of the whole file is found before any entry is given.
    pub fn read(mut self, hints: &Hints, schema: &Json, limits: &Limits, sink: Sink) -> Result<()> {
        if self.format == Format::Jsonl {
            return json::read_lines(&self.file, limits, sink);
        }
        if !self.file.metadata()?.is_file() {
            // It is read more than once.
            let mut pipe = std::mem::replace(&mut self.file, tempfile::tempfile()?);
            std::io::copy(&mut pipe, &mut self.file)?;
        }
        match self.format {
            Format::Json if self.begins_with(b'[')? => json::read_array(&self.file, limits, sink),
            Format::Json | Format::Jsonl => json::read_lines(rewound(&self.file)?, limits, sink),
            Format::Csv => sheet::read(&self.file, b',', hints, schema, sink),
            Format::Tsv => sheet::read(&self.file, b'\t', hints, schema, sink),
        }
    }

    fn begins_with(&self, byte: u8) -> std::io::Result<bool> {
        Ok(BufReader::new(text(&self.file, None)?).fill_buf()?.trim_ascii_start().first() == Some(&byte))
    }
}

pub fn entries(path: &Path, hints: &Hints, limits: &Limits) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut keep = |entry| {
        entries.push(entry);
        true
    };
    Input::open(path, Format::of(path))?.read(hints, &Json::Null, limits, &mut keep)?;
    Ok(entries)
}

fn rewound(mut file: &File) -> std::io::Result<&File> {
    file.rewind().map(|()| file)
}

/// From its beginning, as UTF-8. A byte order mark names its encoding, and without one it is taken to be UTF-8 already.
pub fn text<'a>(
    file: &'a File,
    encoding: Option<&'static encoding_rs::Encoding>,
) -> std::io::Result<impl Read + use<'a>> {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(rewound(file)?))
}

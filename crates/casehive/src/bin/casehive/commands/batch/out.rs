//! `--out`: a batch's results as a sheet. Its columns are known only at the end, so the rows wait in a temporary file.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use casehive_api::StartedCase;
use casehive_core::case::{CaseView, DIAGNOSTICS};
use casehive_expr::{Jq, Json, Object, Scope, Text, from_trusted_slice, to_json};
use casehive_spec::Limits;
use indexmap::IndexSet;
use tempfile::NamedTempFile;

use super::input::Entry;
use crate::show::cases::gist;
use crate::show::sheet::{delimiter_of, harmless};
use crate::show::summary::LineResult;

/// A row has the input's columns, the case's, and the result's. Where names clash, the later get these prefixes.
const PREFIXES: [&str; 3] = ["", "case.", "result."];

pub struct Out {
    path: PathBuf,
    delimiter: u8,
    has_byte_order_mark: bool,
    picked: Option<Jq>,
    names: [IndexSet<Text>; 3],
    rows: BufWriter<File>,
    /// Takes the place of the file only once it is whole.
    draft: NamedTempFile,
}

impl Out {
    /// Fails now for whatever would fail at the end.
    pub fn new(path: &Path, columns: Option<&str>, input: &Path) -> Result<Self> {
        let delimiter = delimiter_of(path)?;
        ensure!(
            !path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|it| it == path)),
            "--out would replace the input"
        );
        let picked = columns.map(Jq::new);
        picked.iter().try_for_each(|jq| jq.check(&[])).context("--columns is not usable jq")?;
        let folder = std::path::absolute(path)?.with_file_name("");
        let draft = tempfile::Builder::new().make_in(&folder, |path| File::create_new(path));
        let draft = draft.with_context(|| format!("cannot write {}", path.display()))?;
        // Excel needs one to know UTF-8, and other programs stumble over it. The input shows which is in use.
        let has_byte_order_mark =
            input.is_file() && matches!(BufReader::new(File::open(input)?).fill_buf()?, [0xEF | 0xFF | 0xFE, ..]);
        let rows = BufWriter::new(tempfile::tempfile_in(folder)?);
        Ok(Self { path: path.into(), delimiter, has_byte_order_mark, picked, names: Default::default(), rows, draft })
    }

    pub fn add(&mut self, entry: Entry, result: &LineResult) -> Result<()> {
        let (status, id, reason, picked) = match result {
            Ok(StartedCase { case, .. }) => {
                let (summary, picked) = (&case.summary, self.result(case, &entry.context.unwrap_or_default()));
                if let Err(failure) = &picked {
                    crate::show::note(format_args!("line {}: {failure}", entry.number));
                }
                let reason = [gist(summary)].into_iter().chain(picked.clone().err()).filter(|it| !it.is_empty());
                (
                    summary.status.as_str(),
                    &*summary.id,
                    reason.collect::<Vec<_>>().join("; "),
                    picked.unwrap_or_default(),
                )
            }
            Err(reason) => ("INVALID", "", reason.clone(), Object::default()),
        };
        let row =
            [entry.columns, Object::default().with("status", status).with("reason", reason).with("caseId", id), picked];
        for (names, part) in self.names.iter_mut().zip(&row) {
            names.extend(part.keys().cloned());
        }
        Ok(writeln!(self.rows, "{}", to_json(&row))?)
    }

    /// By default, all that the case has written.
    fn result(&self, case: &CaseView, input: &Object) -> Result<Object, String> {
        let Some(jq) = &self.picked else {
            let written =
                case.context.iter().filter(|(key, value)| &***key != DIAGNOSTICS && input.get(key) != Some(value));
            return Ok(written.map(|(key, value)| (key.clone(), value.clone())).collect());
        };
        match jq.run(&case.context.clone().into(), &Scope::new(Limits::default().bounds())) {
            Ok(Json::Object(columns)) => Ok(columns),
            Ok(Json::Null) => Ok(Object::default()),
            Ok(value) => Ok(Object::default().with("result", value)),
            Err(error) => Err(format!("the jq of --columns failed: {error}")),
        }
    }

    pub fn finish(self) -> Result<()> {
        let path = self.path.clone();
        self.write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn write(mut self) -> Result<()> {
        let mut header = IndexSet::new();
        for (names, prefix) in self.names.iter().zip(PREFIXES) {
            for mut name in names.iter().map(Text::to_string) {
                while !header.insert(name.clone()) {
                    name.insert_str(0, prefix);
                }
            }
        }
        self.draft.write_all(if self.has_byte_order_mark { "\u{feff}" } else { "" }.as_bytes())?;
        let mut sheet = csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(self.draft.as_file());
        sheet.write_record(header.into_iter().map(harmless))?;
        let mut rows = self.rows.into_inner()?;
        rows.rewind()?;
        for line in BufReader::new(rows).lines() {
            let row: [Object; 3] = from_trusted_slice(line?.as_bytes())?;
            let values = self.names.iter().zip(&row).flat_map(|(names, part)| names.iter().map(|name| &part[name]));
            sheet.write_record(
                values.map(|value| if value.is_null() { String::new() } else { harmless(value.to_text()) }),
            )?;
        }
        sheet.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        Ok(self.draft.persist(self.path).map(drop)?)
    }
}

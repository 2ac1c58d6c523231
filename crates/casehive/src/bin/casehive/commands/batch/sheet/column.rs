//! The type of a column: what the schema says, or else what all of its cells plainly are.

use anyhow::{Result, bail};
use casehive_expr::Json;
use casehive_spec::Limits;

use super::number::{Mark, Number};
use crate::show::{self, brief};

const SIGNS: [char; 6] = ['$', '€', '£', '¥', '₹', '%'];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Number(Mark),
    Truth,
    Json,
}

pub struct Column {
    pub name: String,
    kind: Kind,
}

impl Column {
    pub fn read(&self, cell: &str) -> Result<Json, String> {
        let (value, wanted) = match self.kind {
            Kind::Text => return Ok(cell.into()),
            Kind::Number(mark) => (mark.read(cell).map(|number| number.value), "a number"),
            Kind::Truth => (truth(cell).map(Json::Bool), "true or false"),
            Kind::Json => (casehive_expr::from_slice(cell.as_bytes(), Limits::default().json_depth).ok(), "JSON"),
        };
        value.ok_or_else(|| format!("`{}` must be {wanted}, and is `{}`", self.name, brief(cell, 60)))
    }
}

/// The same however a spreadsheet has respelled it in saving.
pub fn read_alone(cell: &str, mark: Mark) -> Json {
    match mark.read(cell).filter(|number| !number.may_be_code) {
        Some(number) => {
            number.value.as_f64().filter(|it| it.abs() < 1e15).map_or(number.value, |it| it.to_string().into())
        }
        None if is_truth_word(cell) => cell.to_lowercase().into(),
        None => cell.into(),
    }
}

fn is_truth_word(cell: &str) -> bool {
    ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn truth(cell: &str) -> Option<bool> {
    match &*cell.to_lowercase() {
        "true" | "yes" | "y" | "1" => Some(true),
        "false" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// A cell, with its line.
type Example = Option<(usize, String)>;

/// What a column's cells have been so far.
#[derive(Default)]
pub struct Survey {
    name: String,
    declared: Option<Kind>,
    cells: usize,
    truths: usize,
    /// Those with a currency or percent sign too.
    numbers: usize,
    no_number: Example,
    /// The first that is a number only with a decimal point, only with a comma, and another with each.
    needs_point: Example,
    needs_comma: Example,
    two_ways: Example,
    /// Whether one is written as no program would write it.
    has_comma: bool,
    /// Whether one has groups that a telephone number or an address could have, and whether one has a fraction.
    has_loose_groups: bool,
    has_fraction: bool,
}

impl Survey {
    pub fn new(name: &str, property: &Json) -> Self {
        let allows = |kind: &str| {
            let is_listed = kind == "string" && property["enum"].items().iter().any(|it| it.as_str().is_some());
            is_listed || property["type"].as_str() == Some(kind) || property["type"].items().contains(&kind.into())
        };
        let number = Kind::Number(Mark::Point);
        let kinds = [
            ("string", Kind::Text),
            ("number", number),
            ("integer", number),
            ("boolean", Kind::Truth),
            ("array", Kind::Json),
            ("object", Kind::Json),
        ];
        Self {
            name: name.into(),
            declared: kinds.into_iter().find(|(word, _)| allows(word)).map(|it| it.1),
            ..Self::default()
        }
    }

    pub fn add(&mut self, line: usize, cell: &str) {
        if cell.is_empty() {
            return;
        }
        self.cells += 1;
        self.truths += usize::from(is_truth_word(cell));
        let read = |mark: Mark| mark.read(cell).filter(|number| self.declared.is_some() || !number.may_be_code);
        let (example, number): (_, Number) = match (read(Mark::Point), read(Mark::Comma)) {
            (None, None) => {
                let bare = cell.replace(SIGNS, "");
                self.numbers += usize::from(
                    bare != cell && [Mark::Point, Mark::Comma].iter().any(|it| it.read(bare.trim()).is_some()),
                );
                self.no_number.get_or_insert_with(|| (line, cell.into()));
                return;
            }
            (Some(point), Some(comma)) if point.value == comma.value => (&mut None, point),
            (Some(point), Some(_)) => (&mut self.two_ways, point),
            (Some(point), None) => (&mut self.needs_point, point),
            (None, Some(comma)) => (&mut self.needs_comma, comma),
        };
        example.get_or_insert_with(|| (line, cell.into()));
        self.numbers += 1;
        self.has_comma |= cell.contains(',');
        self.has_loose_groups |= number.grouping.is_some_and(|grouping| grouping != ',');
        self.has_fraction |= number.has_fraction;
    }

    pub fn conclude(self, given: Option<Mark>, delimiter: u8) -> Result<Column> {
        let kind = match (self.declared, &self.no_number) {
            (Some(Kind::Number(_)), _) => Kind::Number(self.mark(given, delimiter)?),
            (Some(declared), _) => declared,
            _ if self.truths == self.cells => Kind::Truth,
            (None, Some((line, cell))) if 2 * self.numbers >= self.cells => {
                let (name, cell) = (&self.name, brief(cell, 60));
                show::note(format_args!(
                    "`{name}` is read as text, since line {line} has `{cell}`; `startSchema` can say otherwise"
                ));
                Kind::Text
            }
            (None, Some(_)) => Kind::Text,
            (None, None) if self.has_loose_groups && !self.has_fraction => Kind::Text,
            (None, None) => Kind::Number(self.mark(given, delimiter)?),
        };
        Ok(Column { name: self.name, kind })
    }

    /// Semicolons between cells suggest a decimal comma, and commas a point.
    fn mark(&self, given: Option<Mark>, delimiter: u8) -> Result<Mark> {
        let (line, cell) = match (&self.needs_point, &self.needs_comma, &self.two_ways) {
            _ if let Some(given) = given => return Ok(given),
            (Some(_), None, _) | (None, None, None) => return Ok(Mark::Point),
            (None, Some(_), _) if delimiter != b',' || self.declared.is_some() => return Ok(Mark::Comma),
            (None, None, Some(_)) if delimiter != b';' && !self.has_comma => return Ok(Mark::Point),
            (_, Some(example), _) | (_, _, Some(example)) => example,
        };
        bail!(
            "`{cell}`, on line {line} under `{}`, can be read in two ways; give --decimal point or --decimal comma, or make the column a string in `startSchema`",
            self.name
        )
    }
}

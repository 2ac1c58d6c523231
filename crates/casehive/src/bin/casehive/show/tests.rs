//! The results of `casehive test`.

use casehive_expr::Json;

use super::{BAD, BOLD, DIM, GOOD, brief, cases, count, line, plain, styled_line, table};
use crate::commands::test::report::{Comparison, Figures, Report, RowResult, TestResult};

const ROWS_SHOWN_MAX: usize = 10;

pub fn one(test: &TestResult) {
    let (style, word) = if test.passed { (GOOD, "PASS") } else { (BAD, "FAIL") };
    let Figures { rows, score, interval: [low, high], .. } = test.figures;
    let figures =
        if rows > 1 { format!("{score:.2} ({low:.2}–{high:.2}) over {rows} rows, ") } else { String::new() };
    styled_line(format_args!(
        "{style}{word}{style:#}  {}  {DIM}{figures}{:.2} s{DIM:#}",
        plain(&test.name),
        test.seconds
    ));
    if let Some(complaint) = test.complaint() {
        line(format_args!("      {}: {complaint}", test.file));
        failures(&test.failures);
    }
    if !test.variants.is_empty() && rows > 1 || test.variants.iter().any(|it| !it.changed.is_empty()) {
        variants(test);
    }
}

fn failures(rows: &[RowResult]) {
    rows.iter()
        .take(ROWS_SHOWN_MAX)
        .filter(|it| it.row.is_some())
        .for_each(|row| line(format_args!("      {}", row_line(row))));
    more(rows.len());
    if let Some((first, why)) =
        rows.first().filter(|it| it.error.is_none() || it.row.is_none()).and_then(|it| Some((it, it.why.as_ref()?)))
    {
        line("");
        cases::why(why);
        if !first.context.is_empty() {
            line(format_args!("\ncontext {}", brief(&Json::from(first.context.clone()).to_string(), 1000)));
        }
        line("");
    }
}

pub fn row_line(row: &RowResult) -> String {
    let context = || Json::from(row.context.clone()).to_string();
    let said = row.error.clone().unwrap_or_else(|| format!("scored {} with {}", row.score, brief(&context(), 200)));
    row.row.map(|number| format!("line {number}: ")).unwrap_or_default() + &said
}

fn variants(test: &TestResult) {
    let cells = |name: &str, it: &Figures, verdict: String| {
        let score = format!("{:.2} ({:.2}–{:.2})", it.score, it.interval[0], it.interval[1]);
        [name.to_owned(), score, format!("{:.4}", it.cost), format!("{} ms", it.mean_ms), verdict]
    };
    let verdict = |it: &Comparison| match it.verdict {
        _ if it.error.is_some() => format!("{} could not be run", count(it.figures.errors, "row")),
        "same" => format!("may be chance (p = {:.3})", it.p_value),
        verdict => format!("{verdict}, by more than chance (p = {:.3})", it.p_value),
    };
    let rows = test.variants.iter().map(|it| cells(&it.name, &it.figures, verdict(it)));
    let rows = [cells("as written", &test.figures, String::new())].into_iter().chain(rows);
    styled_line(format_args!("\n{}\n", table(["VARIANT", "SCORE", "COST", "TIME A ROW", "DIFFERENCE"], rows)));
    for variant in test.variants.iter().filter(|it| !it.changed.is_empty() && it.error.is_none()) {
        styled_line(format_args!(
            "{BOLD}{}{BOLD:#} changes {}",
            plain(&variant.name),
            count(variant.changed.len(), "row")
        ));
        for it in variant.changed.iter().take(ROWS_SHOWN_MAX) {
            let place = it.row.map(|row| format!("line {row}: {}", brief(&it.value.to_string(), 120)));
            line(format_args!("      {} → {}  {}", it.before, it.after, place.unwrap_or_default()));
        }
        more(variant.changed.len());
    }
}

fn more(rows: usize) {
    if rows > ROWS_SHOWN_MAX {
        line(format_args!("      and {} more, which --json lists", rows - ROWS_SHOWN_MAX));
    }
}

pub fn total(Report { passed, failed, .. }: &Report) {
    line(format_args!("\n{passed} passed, {failed} failed"));
}

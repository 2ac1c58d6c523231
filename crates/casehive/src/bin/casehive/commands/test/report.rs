//! What came of the tests. With `--json`, it is printed as it is.

use casehive_api::Explanation;
use casehive_core::stats::{LIKELY, interval, rounded, sign_test};
use casehive_expr::{Json, Object};
use serde::Serialize;

use super::suite::Loaded;

/// The chance that any of a test's variants is called different, if none is.
const ALPHA: f64 = 0.05;

#[derive(Default, Serialize)]
pub struct Report {
    pub passed: usize,
    pub failed: usize,
    pub tests: Vec<TestResult>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    pub name: String,
    pub file: String,
    pub passed: bool,
    pub expect: String,
    pub at_least: f64,
    #[serde(flatten)]
    pub figures: Figures,
    /// The rows that have less than a full score.
    pub failures: Vec<RowResult>,
    pub variants: Vec<Comparison>,
    pub seconds: f64,
    #[serde(skip)]
    scores: Vec<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub rows: usize,
    /// The rows that could not be run. Any fails the test.
    pub errors: usize,
    pub score: f64,
    /// Where the true score lies, with 95% confidence.
    pub interval: [f64; 2],
    /// Of all the rows.
    pub cost: f64,
    /// What agents took for a row, on average.
    pub mean_ms: u64,
}

#[derive(Default, Serialize)]
pub struct RowResult {
    /// Its line in the file of `each`.
    pub row: Option<usize>,
    pub value: Json,
    pub score: f64,
    pub error: Option<String>,
    pub context: Object,
    pub why: Option<Explanation>,
    #[serde(skip)]
    pub cost: f64,
    #[serde(skip)]
    pub millis: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// `better`, `worse`, or `same` if the difference may be chance.
    pub verdict: &'static str,
    /// The chance of so large a difference, if there were none.
    pub p_value: f64,
    pub changed: Vec<Changed>,
    /// That of the first row which could not be run.
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Changed {
    pub row: Option<usize>,
    pub value: Json,
    pub before: f64,
    pub after: f64,
}

impl Report {
    pub fn add(&mut self, result: TestResult) {
        *if result.passed { &mut self.passed } else { &mut self.failed } += 1;
        self.tests.push(result);
    }
}

impl Figures {
    fn of(rows: &[RowResult]) -> Self {
        let (sum, count) = (rows.iter().map(|it| it.score).sum::<f64>(), rows.len() as f64);
        Self {
            rows: rows.len(),
            errors: rows.iter().filter(|it| it.error.is_some()).count(),
            score: rounded(sum / count, 9),
            interval: <[f64; 2]>::from(interval(sum, count, LIKELY)).map(|bound| rounded(bound, 4)),
            cost: rounded(rows.iter().map(|it| it.cost).sum(), 9),
            mean_ms: rows.iter().map(|it| it.millis).sum::<u64>() / rows.len() as u64,
        }
    }
}

impl TestResult {
    pub fn new(Loaded { file, test, .. }: &Loaded, mut rows: Vec<RowResult>) -> Self {
        let (figures, at_least) = (Figures::of(&rows), test.at_least.unwrap_or(1.0));
        let scores = rows.iter().map(|it| it.score).collect();
        rows.retain(|it| it.score < 1.0 || it.error.is_some());
        rows.sort_by_key(|it| it.error.is_none());
        Self {
            name: test.name.clone(),
            file: file.clone(),
            passed: figures.errors == 0 && figures.score >= at_least,
            expect: test.expect.as_ref().map_or(".status == \"COMPLETED\"", |jq| jq.source()).trim().into(),
            at_least,
            figures,
            failures: rows,
            variants: Vec::new(),
            seconds: 0.0,
            scores,
        }
    }

    /// A variant may score lower, and still the test passes. One that could not be run fails it.
    pub fn compare(&mut self, name: &str, rows: Vec<RowResult>, variants: usize) {
        let (figures, error) = (Figures::of(&rows), rows.iter().find_map(|it| it.error.clone()));
        let pairs = rows.into_iter().zip(&self.scores).filter(|(after, before)| after.score != **before);
        let changed: Vec<_> = pairs
            .map(|(it, before)| Changed { row: it.row, value: it.value, before: *before, after: it.score })
            .collect();
        let better = changed.iter().filter(|it| it.after > it.before).count();
        let p_value = sign_test(better, changed.len() - better);
        let verdict = match p_value <= ALPHA / variants as f64 && figures.errors + self.figures.errors == 0 {
            true if 2 * better > changed.len() => "better",
            true => "worse",
            false => "same",
        };
        self.passed &= error.is_none();
        self.variants.push(Comparison {
            name: name.into(),
            figures,
            verdict,
            p_value: rounded(p_value, 6),
            changed,
            error,
        });
    }

    /// In a line. None if it has passed.
    pub fn complaint(&self) -> Option<String> {
        let of_row =
            |it: &RowResult| Some(it.row.map(|row| format!("line {row}: ")).unwrap_or_default() + it.error.as_ref()?);
        let of_variant = |it: &Comparison| Some(format!("with `{}`: {}", it.name, it.error.as_ref()?));
        let error = self.failures.iter().find_map(of_row).or_else(|| self.variants.iter().find_map(of_variant));
        (!self.passed).then(|| match error {
            Some(error) => error,
            None if self.figures.rows == 1 && self.figures.score == 0.0 => format!("`{}` does not hold", self.expect),
            None => format!("its score of {:.3} is under {}", self.figures.score, self.at_least),
        })
    }
}

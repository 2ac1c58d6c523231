//! A patch to a model, held against the present one on scored inputs before any live case meets it.
//!
//! Each arm is a system case that answers the same rows. Arm 0 is the present model, and the others are the candidates.

use std::collections::{BTreeMap, BTreeSet};

use casehive_expr::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::quality::{Lesson, agreement, digest_of};
use crate::stats::rounded;

/// With fewer rows than this there is no evaluation.
pub(super) const ROWS_MIN: usize = 10;
const CORRECTIONS_MIN: usize = 3;

/// One that is under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Evaluation {
    pub known: usize,
    pub needs_gain: bool,
    /// With one, what an arm costs is taken off its scores.
    pub worth: Option<f64>,
    /// See [`Rows`].
    pub unrighted: f64,
    /// Those that have ended, each with its number.
    pub arms: Vec<(usize, ArmResult)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArmResult {
    /// Of the rows that it could afford, in order.
    pub scores: Vec<f64>,
    pub cost: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Evaluation")]
pub struct EvaluationReport {
    /// How many scored inputs both answered, and how many there were to choose from.
    pub inputs: usize,
    pub known: usize,
    /// The mean scores, with the patch and without.
    pub patched: f64,
    pub present: f64,
    /// On how many inputs the patch did better, and worse.
    pub better: usize,
    pub worse: usize,
    /// How many patches were compared. The figures are the best one's.
    pub candidates: usize,
    /// Of them all.
    pub cost: f64,
    pub passed: bool,
}

/// What an evaluation is run on.
pub(super) struct Rows {
    /// Each `{input, right}`.
    pub rows: Vec<Json>,
    /// The share of the scored answers that were wrong, and have no right answer to be a row with. The rows are easier for the
    /// present model by that much, and for no other.
    pub unrighted: f64,
    pub needs_gain: bool,
}

impl Rows {
    /// From the latest lessons first, each input once, and none that the proposer has seen. Answers are compared on the keys
    /// that people have corrected, since the rest may be put in any words. Any agent's lessons make rows, but only the
    /// mistakes of `agent` are the present model's.
    pub fn of(lessons: &[Lesson], agent: &str, shown: &[String], count: usize, bytes_max: usize) -> Self {
        let corrected: BTreeSet<_> =
            lessons.iter().filter_map(|it| it.expected.as_object()).flat_map(|it| it.keys()).collect();
        let (mut seen, mut bytes): (BTreeSet<_>, _) = (shown.iter().cloned().collect(), 0);
        let usable = lessons.iter().filter(|it| !it.right.is_null() && seen.insert(digest_of(&it.input)));
        let fits = |it: &&Lesson| {
            bytes += it.input.size() + 2 * it.right.size();
            bytes <= bytes_max
        };
        let chosen: Vec<_> = usable.take(count).take_while(fits).collect();
        let row = |it: &&Lesson| {
            let entries = it.right.as_object().into_iter().flat_map(|it| it.iter());
            let part: Object =
                entries.filter(|(key, _)| corrected.contains(key)).map(|(key, it)| (key.clone(), it.clone())).collect();
            let right = if part.is_empty() { it.right.clone() } else { part.into() };
            Object::default().with("input", it.input.clone()).with("right", right).into()
        };
        let is_own = |it: &&Lesson| *it.agent == *agent;
        let mistakes = chosen.iter().copied().filter(is_own).filter(|it| it.is_wrong());
        let needs_gain = EvaluationReport::needs_gain(mistakes.count());
        let own = || lessons.iter().filter(is_own);
        let lost: f64 = own().filter(|it| it.right.is_null()).map(|it| 1.0 - it.score).sum();
        Self { rows: chosen.iter().map(row).collect(), unrighted: lost / own().count().max(1) as f64, needs_gain }
    }
}

impl ArmResult {
    /// From the context that its case ended with.
    pub(super) fn of(context: &Object) -> Self {
        let pairs = context["rows"].items().iter().zip(context["outputs"].items());
        let scores = pairs.map(|(row, output)| rounded(agreement(&row["right"], output), 4)).collect();
        Self { scores, cost: context["cost"].as_f64().unwrap_or(0.0) }
    }
}

impl Evaluation {
    /// The best candidate's arm, and how it did.
    pub fn judge(&self) -> Option<(usize, EvaluationReport)> {
        let arms: BTreeMap<_, _> = self.arms.iter().map(|(arm, result)| (*arm, result)).collect();
        let inputs = arms.values().map(|arm| arm.scores.len()).min()?;
        let price = |arm: &ArmResult| {
            self.worth.map_or(0.0, |worth| arm.cost / worth * inputs as f64 / arm.scores.len().max(1) as f64)
        };
        let net = |arm: &ArmResult| arm.scores[..inputs].iter().sum::<f64>() - price(arm);
        let (arm, patched) = arms.range(1..).rev().max_by(|one, other| net(one.1).total_cmp(&net(other.1)))?;
        let present = arms.get(&0)?;
        let saved = price(present) - price(patched) + self.unrighted * present.scores[..inputs].iter().sum::<f64>();
        let report = EvaluationReport {
            known: self.known,
            candidates: arms.len() - 1,
            cost: rounded(self.arms.iter().map(|(_, result)| result.cost).sum(), 6),
            ..EvaluationReport::of(&patched.scores[..inputs], &present.scores[..inputs], saved, self.needs_gain)
        };
        Some((*arm, report))
    }
}

impl EvaluationReport {
    /// A patch can show a gain only where the present model is known to be wrong.
    pub fn needs_gain(corrections: usize) -> bool {
        corrections >= CORRECTIONS_MIN
    }

    /// The trial is what guards against chance. So a gain of one standard deviation is enough here, and as large a loss.
    /// `saved` is how many right answers the patch is credited with beside its scores, as for a lower cost.
    pub fn of(patched: &[f64], present: &[f64], saved: f64, needs_gain: bool) -> Self {
        let differences = || patched.iter().zip(present).map(|(patched, present)| patched - present);
        let gain = differences().sum::<f64>() + saved;
        let deviation = differences().map(|it| it * it).sum::<f64>().sqrt();
        let mean = |scores: &[f64]| rounded(scores.iter().sum::<f64>() / scores.len().max(1) as f64, 4);
        Self {
            inputs: patched.len(),
            known: patched.len(),
            patched: mean(patched),
            present: mean(present),
            better: differences().filter(|it| *it > 0.0).count(),
            worse: differences().filter(|it| *it < 0.0).count(),
            candidates: 1,
            cost: 0.0,
            passed: if needs_gain { gain > deviation } else { gain >= -deviation },
        }
    }

    pub fn figures(&self) -> String {
        let Self { patched, present, inputs, better, worse, .. } = self;
        format!("{patched:.2} against {present:.2} on {inputs} scored inputs, {better} better and {worse} worse")
    }
}

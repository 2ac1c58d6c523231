//! One proposed change, and what has become of it.

use casehive_expr::{Json, Object};
use casehive_spec::{Edit, Name, TrialSettings, areas, categories};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::evaluation::{Evaluation, EvaluationReport};
use super::{Concern, Ratio, Ruling, TrialReport, TrialTerms, Watch};
use crate::inbox::InboxEntry;
use crate::{CaseId, ENGINE, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Improvement {
    pub id: Name,
    pub kind: Kind,
    /// Only the operator's may have none.
    pub category: Option<Name>,
    pub area: Name,
    pub target: Name,
    pub by: String,
    pub concerns: Vec<Concern>,
    pub change: Change,
    /// The edits that it had, of keys that the files have since set themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<Edit>,
    pub status: Status,
    /// Why it has that status.
    pub reason: Option<String>,
    /// What the gates last said.
    pub gates: Vec<Ruling>,
    pub approved_by: Option<String>,
    /// Those that casehive has run for it.
    pub cases: Vec<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<EvaluationReport>,
    /// Once its trial has a verdict.
    pub report: Option<TrialReport>,
    pub proposed_at: Time,
    pub started_at: Option<Time>,
    /// When it was last kept, or came to nothing.
    pub ended_at: Option<Time>,
    pub(super) settings: TrialSettings,
    pub(super) terms: Option<TrialTerms>,
    pub(super) stage: Stage,
    /// When it came to that stage, and when that stage times out, if it does.
    pub(super) since: Time,
    pub(super) deadline: Option<Time>,
    /// Stability before the change was made for every case. None until it has been.
    pub(super) baseline: Option<Ratio>,
    /// That of its latest `prepare` or `land` case.
    pub(super) context: Object,
    /// The digests of the inputs that its proposer has seen.
    #[serde(default)]
    pub(super) shown: Vec<String>,
    #[serde(default)]
    pub(super) alternatives: Vec<Change>,
    #[serde(default)]
    pub(super) evaluating: Evaluation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ImprovementKind")]
pub enum Kind {
    #[default]
    Patch,
    Code,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "ImprovementChange")]
pub struct Change {
    /// A JSON merge patch on the target.
    pub patch: Json,
    /// What that changes, less what the files have changed since.
    pub edits: Vec<Edit>,
    pub changed_paths: Vec<String>,
    pub diff: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schemars(rename = "ImprovementStatus")]
pub enum Status {
    #[default]
    Proposed,
    AwaitingApproval,
    Queued,
    Trial,
    Kept,
    Reverted,
    Inconclusive,
    Rejected,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    Undrafted,
    Drafting,
    Queued,
    /// A person is asked whether it may start.
    Asking,
    Evaluating,
    Trying,
    /// Its trial is over, and a person is asked whether to keep it.
    Confirming,
    Landing,
    /// It is in force for every case, and is taken back if they do worse.
    Watched,
    Reverting,
    Over,
}

impl Change {
    /// Those that it says it changes, and those that its diff shows it does.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.changed_paths.iter().map(String::as_str).chain(self.paths_in_diff())
    }

    pub(super) fn paths_in_diff(&self) -> impl Iterator<Item = &str> {
        let lines = self.diff.iter().flat_map(|diff| diff.lines());
        let named = lines.flat_map(|line| {
            let starts = ["--- a/", "+++ b/", "--- \"a/", "+++ \"b/", "rename from ", "rename to "];
            let header = line.strip_prefix("diff --git a/").and_then(|both| both.split_once(" b/"));
            let one = starts.into_iter().find_map(|start| line.strip_prefix(start));
            header.into_iter().flat_map(<[&str; 2]>::from).chain(one)
        });
        // After a tab comes the file's date.
        named.filter_map(|path| path.split('\t').next()).map(|path| path.trim_end().trim_matches('"'))
    }
}

impl Improvement {
    /// What its id starts with, and those of its inbox entries.
    pub const PREFIX: &str = "imp-";
    /// What the id of the entry that asks whether to keep it ends with.
    pub const KEEP: &str = "-keep";

    pub fn is_own(&self) -> bool {
        self.by == ENGINE
    }

    /// Whether it has started, and has yet to be judged or taken back.
    pub(super) fn is_running(&self) -> bool {
        self.status == Status::Trial || matches!(self.stage, Stage::Evaluating | Stage::Confirming | Stage::Reverting)
    }

    pub fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }

    /// Whether it is yet to be drafted or evaluated, for which there must be lessons at hand.
    pub fn needs_lessons(&self) -> bool {
        self.evaluation.is_none()
            && matches!(self.stage, Stage::Undrafted | Stage::Drafting | Stage::Queued | Stage::Asking)
    }

    pub fn is_being_evaluated(&self) -> bool {
        self.stage == Stage::Evaluating
    }

    /// The change that an arm of its evaluation has. The first has none.
    pub fn candidate(&self, arm: usize) -> Option<&Change> {
        [&self.change].into_iter().chain(&self.alternatives).nth(arm.checked_sub(1)?)
    }

    /// Whether scores are what it is meant to raise.
    pub(super) fn is_about_quality(&self) -> bool {
        let is_of_scores = |it: &Concern| it.claim.area.as_deref() == Some(areas::QUALITY);
        self.evaluation.is_some()
            || self.category.as_deref() == Some(categories::EXAMPLES)
            || self.concerns.iter().any(is_of_scores)
    }

    pub fn needs_draft(&self) -> bool {
        self.stage == Stage::Undrafted
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let nests = |a: &str, b: &str| std::path::Path::new(a).starts_with(b) || std::path::Path::new(b).starts_with(a);
        self.target == other.target || self.change.paths().any(|path| other.change.paths().any(|it| nests(path, it)))
    }

    pub(super) fn watch(&self) -> Option<Watch> {
        (self.stage == Stage::Watched).then(|| Watch { improvement: self.id.clone(), since: self.since })
    }

    pub fn entry(&self) -> Option<InboxEntry> {
        let Self { id, target, category, reason, .. } = self;
        let what = format!(
            "{} {}",
            category.as_deref().unwrap_or("the"),
            if self.kind == Kind::Code { "change" } else { "patch" }
        );
        let what = if category.is_some() { format!("the {what}") } else { what };
        let (entry, title) = match self.stage {
            Stage::Asking => (id.to_string(), format!("May {what} to {target} be tried?")),
            Stage::Confirming => (format!("{id}{}", Self::KEEP), format!("Should {what} to {target} be kept?")),
            _ => return None,
        };
        // Any token may read the inbox, and the operator's own patch may hold a key.
        let change = if self.is_own() { Json::of(&self.change) } else { Json::Null };
        let input =
            change.merged(&json!({"improvement": id, "target": target, "category": category, "reason": reason}).into());
        Some(InboxEntry::approval(entry, "improvement", title, input, self.since, self.deadline))
    }
}

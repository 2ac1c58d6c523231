//! The one way to wait for a person. Cases, the society and evolution each keep their entries as rows of one list.

use casehive_expr::Json;
use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Caller;
use crate::lists;
use crate::{CaseId, Refusal, Row, Time};
use casehive_expr::to_json;

/// Something that waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxEntry {
    pub id: String,
    /// `humanTask`, `toolCall`, `unknownOutcome`, `failedUndo`, `motion`, `promotion` or `improvement`.
    pub kind: String,
    /// Changes when the title or the input does. Send it with the answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub case_id: Option<CaseId>,
    pub binding: Option<Name>,
    #[serde(flatten)]
    pub question: Question,
}

impl InboxEntry {
    pub const HAPPENED: &str = "HAPPENED";
    pub const NOT_HAPPENED: &str = "NOT_HAPPENED";
    pub const HUMAN_TASK: &str = "humanTask";
    pub const TOOL_CALL: &str = "toolCall";
    pub const UNKNOWN_OUTCOME: &str = "unknownOutcome";
    pub const FAILED_UNDO: &str = "failedUndo";
    pub const RETRY: &str = "RETRY";
    pub const SKIP: &str = "SKIP";
    pub const UNDONE: &str = "UNDONE";
    pub const APPROVED: &str = "APPROVED";
    pub const REJECTED: &str = "REJECTED";

    /// Whoever says no need not give the data that a yes would take.
    pub fn is_refusal(outcome: &str) -> bool {
        ["REJECTED", "REJECT", "DECLINED", "DENIED", "REFUSED"].iter().any(|it| it.eq_ignore_ascii_case(outcome))
    }

    pub(crate) fn outcome(approved: bool) -> &'static str {
        if approved { Self::APPROVED } else { Self::REJECTED }
    }

    /// A yes or no that only the operator can give.
    pub(crate) fn approval(
        id: String,
        kind: &str,
        title: String,
        input: Json,
        opened_at: Time,
        expires_at: Option<Time>,
    ) -> Self {
        let outcomes = vec![Self::APPROVED.into(), Self::REJECTED.into()];
        let question =
            Question { title, input, outcomes, restricted: true, opened_at, expires_at, ..Question::default() };
        Self { id, kind: kind.into(), version: String::new(), case_id: None, binding: None, question }
    }

    pub(crate) fn not_open(has_been: bool) -> Refusal {
        match has_been {
            true => Refusal::Conflict(
                "this entry is closed: it was answered, it expired, or what it was about has ended".into(),
            ),
            false => Refusal::NotFound("there is no such inbox entry".into()),
        }
    }

    pub(crate) fn row(&self) -> Row {
        let key = self.question.key(&self.id);
        Row { list: lists::INBOX, key, body: to_json(self), ..Row::default() }
    }
}

/// As much of an entry as says whose it is, and how urgent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Addressing {
    candidate_groups: Vec<String>,
    candidate_users: Vec<String>,
    restricted: bool,
    expires_at: Option<Time>,
    priority: Json,
}

impl Addressing {
    pub fn is_open_to(&self, caller: &Caller, now: Time) -> bool {
        is_for(caller, &self.candidate_users, &self.candidate_groups, self.restricted)
            && self.expires_at.is_none_or(|at| at > now)
    }

    /// The higher, the sooner. A word that is not known counts as no priority.
    pub fn urgency(&self) -> f64 {
        let word = self.priority.to_text().to_lowercase();
        let known = [("low", -1.0), ("high", 1.0), ("urgent", 2.0), ("critical", 3.0)];
        self.priority.as_f64().or(known.iter().find(|it| it.0 == word).map(|it| it.1)).unwrap_or(0.0)
    }
}

fn is_for(caller: &Caller, users: &[String], groups: &[String], is_restricted: bool) -> bool {
    let is_named = users.contains(&caller.name) || caller.groups.iter().any(|it| groups.contains(it));
    caller.operator || is_named || !is_restricted
}

/// An open human task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Its place among the human tasks of its case.
    pub number: u32,
    pub title: String,
    pub input: Json,
    /// The answers allowed; if empty, any.
    pub outcomes: Vec<String>,
    pub candidate_groups: Vec<String>,
    pub candidate_users: Vec<String>,
    /// Whether only the candidates, and the operator, may answer.
    pub restricted: bool,
    pub opened_at: Time,
    pub expires_at: Option<Time>,
    pub scope: Option<String>,
    pub priority: Json,
    pub result_schema: Json,
}

impl Question {
    /// The key of its row, given its entry's id.
    pub(crate) fn key(&self, id: &str) -> String {
        format!("{}{:08}{id}", self.opened_at, self.number)
    }

    pub fn version(&self) -> String {
        crate::digest(&[&self.title, &to_json(&self.input)])
    }

    /// An answer that names no version is taken to be about whatever is there.
    pub fn must_have_version(&self, version: Option<&str>) -> Result<(), Refusal> {
        match version.is_none_or(|version| version == self.version()) {
            true => Ok(()),
            false => Err(Refusal::Conflict(
                "this entry has changed since it was shown; look at it again, and then answer".into(),
            )),
        }
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|at| at <= now)
    }

    pub fn is_for(&self, caller: &Caller) -> bool {
        is_for(caller, &self.candidate_users, &self.candidate_groups, self.restricted)
    }
}

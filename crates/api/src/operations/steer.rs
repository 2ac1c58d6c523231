//! Telling a case something.

use casehive_core::case::{CaseView, Command, Feedback};
use casehive_expr::Json;
use casehive_spec::Interval;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::cases::view;
use crate::{Method, Need, Operation, Problem, Result, Route, Session};

impl Session {
    pub(super) async fn command(
        &self,
        route: Route,
        id: &str,
        command: Command,
        wait: Option<Interval>,
    ) -> Result<CaseView> {
        view(&self.drive_audited(route, &self.case_id(id).await?, command, wait).await?)
    }

    /// Stops or repeats a case. One that casehive runs for itself, such as a revert, is only the operator's to.
    pub(super) async fn steer(&self, route: Route, id: &str, command: Command) -> Result<CaseView> {
        if !self.caller().operator && self.read_case(id).await?.state.system.is_some() {
            return Err(Problem::new(403, "casehive runs this case for itself, so only the operator may steer it"));
        }
        self.command(route, id, command, None).await
    }

    pub(super) fn reason_to_cancel(&self, given: Option<String>) -> Result<String> {
        let reason = given.unwrap_or_else(|| format!("cancelled by {}", self.caller().name));
        if reason.chars().count() > 1000 {
            return Err(Problem::invalid("a reason has at most 1000 characters"));
        }
        Ok(reason)
    }
}

/// Writes a value into a case's context.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalCase {
    pub id: String,
    /// Keys with dots between them, such as `order.status`; or `.` to write each key of an object.
    pub path: String,
    #[serde(deserialize_with = "required")]
    pub value: Json,
    /// Adds the value to the list at the path, which is made if there is none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub append: bool,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

/// A value that was forgotten must not be taken for null, which would erase the key.
fn required<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Json, D::Error> {
    Json::deserialize(deserializer)
}

impl Operation for SignalCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("signalCase", Method::Post, "/cases/{id}/signals", Need::Write);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        let Self { id, path, value, append, wait } = self;
        session.command(Self::ROUTE, &id, Command::Signal { path, value, append, by: session.caller() }, wait).await
    }
}

/// Stops a case and its awaited sub-cases from starting anything. Attempts in flight still end and are recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuspendCase {
    pub id: String,
}

impl Operation for SuspendCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("suspendCase", Method::Post, "/cases/{id}/suspend", Need::Write);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        session.steer(Self::ROUTE, &self.id, Command::Suspend).await
    }
}

/// Lets a suspended case go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeCase {
    pub id: String,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

impl Operation for ResumeCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("resumeCase", Method::Post, "/cases/{id}/resume", Need::Write);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        session.command(Self::ROUTE, &self.id, Command::Resume, self.wait).await
    }
}

/// Ends a case, with its attempts, timers, inbox entries and awaited sub-cases. Work that has an `undo` is undone first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelCase {
    pub id: String,
    #[schemars(length(max = 1000))]
    pub reason: Option<String>,
}

impl Operation for CancelCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("cancelCase", Method::Post, "/cases/{id}/cancel", Need::Write);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        session.steer(Self::ROUTE, &self.id, Command::Cancel { reason: session.reason_to_cancel(self.reason)? }).await
    }
}

/// Scores the work done in a case and its sub-cases, or in one binding. It counts toward the trust of the agents that
/// did that work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GiveFeedback {
    pub id: String,
    /// With `expected`, the default is 0.
    #[schemars(range(min = 0, max = 1))]
    pub score: Option<f64>,
    pub binding: Option<String>,
    /// The right output of the binding, or the keys of it that matter. For a `forEach`, a list of those.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub expected: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Operation for GiveFeedback {
    type Output = CaseView;
    const ROUTE: Route = Route::new("giveFeedback", Method::Post, "/cases/{id}/feedback", Need::Write);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        let Self { id, score, binding, expected, note } = self;
        let score = score.or((!expected.is_null()).then_some(0.0));
        let score = score.ok_or_else(|| Problem::invalid("feedback needs a `score`, or an `expected`"))?;
        let feedback = Feedback { score, binding: binding.as_deref().map(Into::into), expected, note };
        session.command(Self::ROUTE, &id, Command::Feedback { feedback, by: session.caller() }, None).await
    }
}

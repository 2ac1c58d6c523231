//! The protocol in which an agent is told of its task, and can say more than its output.

use casehive_expr::Json;
use casehive_spec::{BadReply, Briefing, Busy, Delegation, GroupActions, Interval, Outcome, Reply, Tokens, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Call, Secrets};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    pub task: TaskFacts,
    pub input: Json,
    pub society: Briefing,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskFacts {
    /// Repeats only when the outcome of an earlier attempt is unknown.
    pub key: String,
    pub case_id: String,
    pub capability: String,
    pub attempt: u32,
    /// When the attempt expires, in RFC 3339.
    pub deadline: String,
    pub last_failure: Option<String>,
    /// The W3C trace context of the attempt, if casehive sends traces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

impl Envelope {
    pub(crate) fn of(call: &Call) -> Self {
        let deadline = call.began.checked_add(call.agent.timeout().0).unwrap_or(jiff::Timestamp::MAX);
        let task = TaskFacts {
            key: call.key.to_owned(),
            case_id: call.case.to_owned(),
            capability: call.capability.to_owned(),
            attempt: call.attempt,
            deadline: format!("{deadline:.3}"),
            last_failure: call.last_failure.map(str::to_owned),
            traceparent: call.traceparent.map(str::to_owned),
        };
        Self { task, input: call.input.clone(), society: call.society.clone().unwrap_or_default() }
    }
}

/// An agent's reply: one of `output`, `decline`, `fail`, `unknown`, `busy` and `delegate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub output: Option<Json>,
    /// Why it will not do the task.
    pub decline: Option<String>,
    /// Why it could not.
    pub fail: Option<String>,
    /// Why it cannot tell whether the work was done. The task keeps its key.
    pub unknown: Option<String>,
    /// How long to leave it alone: a duration such as `30s`, or a number of seconds.
    pub busy: Json,
    #[schemars(range(min = 0))]
    pub cost: Option<f64>,
    pub tokens: Option<Tokens>,
    /// A hive's coordinator gets the results of these next round.
    pub delegate: Option<Vec<Delegation>>,
    #[serde(flatten)]
    pub actions: GroupActions,
}

/// `"output": null` is an output.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl Answer {
    pub fn into_reply(self) -> Result<Reply, BadReply> {
        let usage =
            Usage { cost: self.cost.unwrap_or_default(), tokens: self.tokens.unwrap_or_default(), ..Usage::default() };
        if usage.cost < 0.0 {
            return Err(BadReply::NegativeCost);
        }
        let rest = match &self.busy {
            Json::Null => None,
            Json::Number(seconds) => Some(format!("{seconds}s").parse::<Interval>()?),
            other => Some(other.to_text().parse::<Interval>()?),
        };
        let busy = rest.map(|rest| Busy { reason: "it says so".into(), retry_after: Some(rest.0), is_outage: false });
        let is_unknown = self.unknown.is_some();
        // Many serialisers write every field, so a null `output` beside another answer is no answer.
        let others = [
            self.decline.map(Outcome::Declined),
            self.fail.map(Outcome::Failed),
            self.unknown.map(Outcome::Failed),
            busy.map(Outcome::Busy),
            self.delegate.map(Outcome::Delegate),
        ];
        let mut others = others.into_iter().flatten();
        let outcome = match (self.output, others.next(), others.next()) {
            (Some(output), None, _) => Outcome::Output(output),
            (None | Some(Json::Null), Some(other), None) => other,
            _ => return Err(BadReply::NotOneOutcome),
        };
        self.actions.check()?;
        let is_free = self.cost == Some(0.0);
        Ok(Reply { usage, actions: Box::new(self.actions), is_unknown, is_free, ..outcome.into() })
    }
}

pub(crate) fn open(reply: &Json, secrets: &Secrets) -> Reply {
    let reply = secrets.mask_json(reply);
    let answer = reply.as_object().ok_or(BadReply::NotAnObject);
    let answer = answer.and_then(|_| reply.read::<Answer>().map_err(|error| BadReply::Malformed(error.to_string())));
    let not_envelope = |error| Outcome::Failed(format!("{} is not an envelope: {error}", reply.preview())).into();
    answer.and_then(Answer::into_reply).unwrap_or_else(not_envelope)
}

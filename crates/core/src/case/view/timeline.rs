//! A case as stretches of work in time. It is read from the events alone, so it costs no more than reading those.

use std::collections::BTreeMap;

use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Event, PartId};
use crate::{CaseId, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SpanKind {
    Attempt,
    Question,
    SubCase,
    Suspension,
    /// Something that came from outside or befell the case, and took no time.
    #[default]
    Moment,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Span {
    pub kind: SpanKind,
    /// Of the event that began it.
    pub seq: u64,
    pub binding: Option<Name>,
    pub item: Option<usize>,
    pub call: Option<usize>,
    /// A capability, a question's title, or what happened.
    pub title: String,
    /// The agent, or the person who answered or signalled.
    pub by: Option<String>,
    /// An attempt's place among those of its case.
    pub number: Option<u64>,
    pub case_id: Option<CaseId>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    /// How much of it passed with no server to work on it.
    pub idle_ms: u64,
    /// An attempt's, as `listAttempts` gives it; a person's answer; `waiting`; or `dropped`.
    pub outcome: String,
    pub reason: Option<String>,
    pub cost: f64,
}

#[derive(Default)]
pub struct TimelineLog {
    pub spans: Vec<Span>,
    /// By binding, item and call: the places of those that have not ended.
    open: BTreeMap<(Name, Option<usize>, Option<usize>), usize>,
    suspension: Option<usize>,
    attempts: u64,
}

impl TimelineLog {
    pub fn note(&mut self, event: &Event, seq: u64, at: Time) {
        let span = |kind, title: &str, outcome: &str| Span {
            kind,
            seq,
            title: title.into(),
            started_at: at,
            outcome: outcome.into(),
            ..Span::default()
        };
        let moment = |title: &str| Span { ended_at: Some(at), ..span(SpanKind::Moment, title, "") };
        match event {
            Event::TaskDispatched { part, capability, agent, .. } => {
                self.attempts += 1;
                let (by, number) = (Some(agent.to_string()), Some(self.attempts));
                self.begin(part, Span { by, number, ..span(SpanKind::Attempt, capability, "running") });
            }
            Event::HumanTaskOpened { part, question }
            | Event::OutcomeAsked { part, question }
            | Event::UndoAsked { part, question } => {
                self.begin(part, span(SpanKind::Question, &question.title, "waiting"))
            }
            Event::SubCaseStarted { part, child, awaited } => {
                self.begin(part, Span { case_id: Some(child.clone()), ..span(SpanKind::SubCase, "", "running") });
                if !awaited {
                    self.end(part, "started", at);
                }
            }
            Event::SubCaseUndoing { part, child } => {
                let title = format!("Its sub-case of `{}` is to undo its work", part.binding);
                self.spans.push(Span { case_id: Some(child.clone()), ..moment(&title) });
            }
            Event::CaseSuspended { reason } => {
                self.suspension = Some(self.spans.len());
                self.spans
                    .push(Span { reason: reason.clone(), ..span(SpanKind::Suspension, "Suspended", "suspended") });
            }
            Event::SignalReceived { path, by, .. } => {
                self.spans
                    .push(Span { by: Some(by.clone()), ..moment(&format!("A signal wrote `.{}`", path.join("."))) });
            }
            Event::CloudEventReceived { event, .. } => {
                self.spans.push(moment(&format!("An event of type `{}` came", event["type"].to_text())));
            }
            Event::UndoBegan(_) => self.spans.push(moment("It began to undo its work")),
            Event::CaseUpgraded(upgrade) => {
                let renamed =
                    |((binding, item, call), place)| ((upgrade.fit.name(&binding).clone(), item, call), place);
                self.open = std::mem::take(&mut self.open).into_iter().map(renamed).collect();
                self.spans.push(moment(&format!("It was upgraded to revision {}", upgrade.revision)));
            }
            _ => self.note_ending(event, at),
        }
    }

    fn note_ending(&mut self, event: &Event, at: Time) {
        match event {
            _ if let Some((outcome, tried)) = event.attempt() => {
                let Some(span) = self.end(&tried.part, outcome, at) else { return };
                span.idle_ms = (at.since(span.started_at).as_millis() as u64).saturating_sub(tried.duration_ms);
                span.cost = tried.usage.cost;
                span.reason = match event {
                    Event::TaskBusy { reason, .. } => Some(reason.clone()),
                    _ => event.setback().map(|setback| setback.reason.clone()),
                };
            }
            Event::HumanTaskCompleted { part, answer } => {
                self.answer(part, &answer["outcome"].to_text(), answer["completedBy"].as_str(), at);
            }
            Event::OutcomeSettled { part, happened, by, .. } => {
                self.answer(part, if *happened { "HAPPENED" } else { "NOT_HAPPENED" }, Some(by), at);
            }
            Event::UndoRetried { part, by } => self.answer(part, "RETRY", Some(by), at),
            Event::EffectUndone { part, by: Some(by), .. } => self.answer(part, "UNDONE", Some(by), at),
            Event::EffectPassedOver { part, by: Some(by), .. } => self.answer(part, "SKIP", Some(by), at),
            Event::SubCaseEnded { part, context, .. } => {
                self.end(part, if context.is_some() { "completed" } else { "failed" }, at);
            }
            Event::ToolCallFailed { part, reason, .. } | Event::ItemSkipped { part, reason } => {
                self.end(part, "failed", at).into_iter().for_each(|span| span.reason = Some(reason.clone()));
            }
            Event::TaskWithdrawn { part } => _ = self.end(part, "dropped", at),
            Event::BindingExhausted(it) => self.drop_open(Some(&it.binding), Some(&it.reason), at),
            Event::BindingCompleted { binding, .. }
            | Event::BindingCancelled { binding }
            | Event::BindingAbandoned { binding } => self.drop_open(Some(binding), None, at),
            Event::CaseResumed => self.resume(at),
            _ if event.ends_case() => {
                self.drop_open(None, None, at);
                self.resume(at);
            }
            _ => {}
        }
    }

    fn begin(&mut self, part: &PartId, span: Span) {
        self.end(part, "dropped", span.started_at);
        self.open.insert((part.binding.clone(), part.item, part.call), self.spans.len());
        self.spans.push(Span { binding: Some(part.binding.clone()), item: part.item, call: part.call, ..span });
    }

    fn end(&mut self, part: &PartId, outcome: &str, at: Time) -> Option<&mut Span> {
        let span = &mut self.spans[self.open.remove(&(part.binding.clone(), part.item, part.call))?];
        (span.ended_at, span.outcome) = (Some(at), outcome.into());
        Some(span)
    }

    fn answer(&mut self, part: &PartId, outcome: &str, by: Option<&str>, at: Time) {
        self.end(part, outcome, at).into_iter().for_each(|span| span.by = by.map(Into::into));
    }

    fn drop_open(&mut self, binding: Option<&Name>, reason: Option<&String>, at: Time) {
        for (_, place) in self.open.extract_if(.., |(open, ..), _| binding.is_none_or(|it| it == open)) {
            let span = &mut self.spans[place];
            (span.ended_at, span.outcome, span.reason) = (Some(at), "dropped".into(), reason.cloned());
        }
    }

    fn resume(&mut self, at: Time) {
        self.suspension.take().into_iter().for_each(|place| self.spans[place].ended_at = Some(at));
    }
}

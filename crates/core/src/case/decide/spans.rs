//! The spans of a case, its attempts, its waits for people and its model calls. Each is made as it ends.

use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::{Exchange, Name};

use super::Decider;
use crate::Time;
use crate::case::firing::{Attempt, Part};
use crate::case::task::Stage;
use crate::case::{Case, Event};
use crate::inbox::Question;
use crate::trace::{Span, SpanContext};

/// What tells a case's other spans from its own. Below these bits are their numbers.
const ATTEMPT: u64 = 1 << 62;
const WAIT: u64 = 1 << 61;
const SECOND_END: u64 = 1 << 60;

impl Case {
    fn span(&self, offset: u64) -> SpanContext {
        let (span, root) = (self.id.seed() ^ offset, self.lineage.as_ref().map_or(&self.id, |lineage| &lineage.root));
        let own = || SpanContext { trace: root.as_trace(), span, is_sampled: true };
        self.caller_span().map_or_else(own, |caller| SpanContext { span, ..caller })
    }

    fn caller_span(&self) -> Option<SpanContext> {
        SpanContext::parse(self.traceparent.as_deref()?)
    }

    /// With 0, the attempt's own; else that of its nth exchange with a model.
    pub(super) fn attempt_span(&self, attempt: &Attempt, exchange: u64) -> SpanContext {
        self.span(ATTEMPT | attempt.dispatch << 16 | exchange)
    }
}

impl Decider<'_, '_> {
    /// Call before the event is recorded.
    pub(super) fn end_spans(&mut self, event: &Event) {
        let of_firings = |only: Option<&Name>| -> Vec<_> {
            let firings = self.case.firings().filter(|(name, _)| only.is_none_or(|only| only == *name));
            firings.flat_map(|(name, firing)| firing.open.iter().map(move |part| (name, part))).collect()
        };
        let ended = match event {
            _ if let Some((_, tried)) = event.attempt() => {
                Vec::from_iter(self.case.part(&tried.part).map(|it| (&tried.part.binding, it)))
            }
            Event::TaskWithdrawn { part }
            | Event::HumanTaskCompleted { part, .. }
            | Event::OutcomeSettled { part, .. }
            | Event::UndoRetried { part, .. }
            | Event::ToolCallFailed { part, .. }
            | Event::ItemSkipped { part, .. } => Vec::from_iter(self.case.part(part).map(|it| (&part.binding, it))),
            Event::BindingExhausted(exhausted) => of_firings(Some(&exhausted.binding)),
            Event::BindingCancelled { binding } | Event::BindingAbandoned { binding } => of_firings(Some(binding)),
            _ if event.ends_case() => of_firings(None),
            _ => return,
        };
        let of_part = |(binding, part): (&Name, &Part)| match part.task().map(|task| &task.stage) {
            Some(Stage::InFlight(attempt)) => Some(self.of_attempt(attempt, event)),
            _ => part.question().map(|question| self.of_wait(binding, question)),
        };
        let spans: Vec<_> = ended.into_iter().filter_map(of_part).chain(self.of_case(event)).collect();
        self.case.trace(spans);
    }

    pub(super) fn trace_exchanges(&mut self, attempt: &Attempt, exchanges: &[Exchange]) {
        let of_exchange = |(number, exchange): (u64, &Exchange)| {
            let start = attempt.since + Duration::from_millis(exchange.after_ms);
            let attributes = vec![
                ("gen_ai.operation.name", "chat".into()),
                ("gen_ai.provider.name", provider_name(&exchange.provider).into()),
                ("gen_ai.request.model", exchange.model.as_str().into()),
                ("gen_ai.usage.input_tokens", exchange.usage.tokens.input.into()),
                ("gen_ai.usage.output_tokens", exchange.usage.tokens.output.into()),
                ("http.response.status_code", exchange.status.map(u32::from).into()),
                ("casehive.cost", exchange.usage.cost.into()),
            ];
            Span {
                context: self.case.attempt_span(attempt, number),
                parent: Some(self.case.attempt_span(attempt, 0).span),
                end: start + Duration::from_millis(exchange.duration_ms),
                is_call: true,
                is_error: exchange.status.is_none_or(|status| status >= 400),
                ..self.span(0, format!("chat {}", exchange.model), start, attributes)
            }
        };
        let spans: Vec<_> = (1..).zip(exchanges).map(of_exchange).collect();
        self.case.trace(spans);
    }

    /// One under the case's own, that ends now.
    fn span(&self, offset: u64, name: String, start: Time, mut attributes: Vec<(&'static str, Json)>) -> Span {
        attributes.push(("casehive.case.id", (&*self.case.id).into()));
        let (context, parent, end) = (self.case.span(offset), Some(self.case.id.seed()), self.case.now.max(start));
        Span { context, parent, name, is_call: false, start, end, attributes, is_error: false }
    }

    fn of_attempt(&self, attempt: &Attempt, event: &Event) -> Span {
        let (outcome, tried) = event.attempt().map_or(("dropped", None), |(outcome, tried)| (outcome, Some(tried)));
        let attributes = vec![
            ("casehive.binding", (&*attempt.part.binding).into()),
            ("casehive.item", attempt.part.item.into()),
            ("casehive.call", attempt.part.call.into()),
            ("casehive.capability", (&*attempt.capability).into()),
            ("casehive.agent", (&*attempt.agent).into()),
            ("casehive.attempt", tried.map(|tried| tried.attempt).into()),
            ("casehive.outcome", outcome.into()),
            ("casehive.cost", tried.map(|tried| tried.usage.cost).filter(|cost| *cost > 0.0).into()),
        ];
        let span = self.span(0, format!("attempt {}", attempt.part.binding), attempt.since, attributes);
        Span { context: self.case.attempt_span(attempt, 0), is_call: true, is_error: event.setback().is_some(), ..span }
    }

    fn of_wait(&self, binding: &Name, question: &Question) -> Span {
        let attributes = vec![("casehive.binding", (&**binding).into())];
        self.span(WAIT | u64::from(question.number), format!("wait {binding}"), question.opened_at, attributes)
    }

    fn of_case(&self, event: &Event) -> Option<Span> {
        let (status, ending) = match event {
            Event::CaseCompleted(ending) => ("COMPLETED", ending),
            Event::CaseFaulted(ending) => ("FAULTED", ending),
            Event::CaseCancelled(ending) => ("CANCELLED", ending),
            _ => return None,
        };
        let (case, name) = (&self.case, &self.case.definition.name);
        let attributes = vec![
            ("casehive.definition", case.definition.to_string().into()),
            ("casehive.revision", case.revision.into()),
            ("casehive.status", status.into()),
        ];
        if ending.is_second {
            return Some(self.span(SECOND_END, format!("undone {name}"), case.now, attributes));
        }
        let parent = case.lineage.as_ref().map(|it| it.parent.seed()).or(case.caller_span().map(|caller| caller.span));
        Some(Span {
            parent,
            is_error: status == "FAULTED",
            ..self.span(0, format!("case {name}"), case.started_at, attributes)
        })
    }
}

/// As OpenTelemetry's conventions have it.
fn provider_name(key: &str) -> &str {
    match key {
        "azureOpenai" => "azure.ai.openai",
        "googleAiGemini" => "gcp.gemini",
        "mistralAi" | "mistral" => "mistral_ai",
        other => other,
    }
}

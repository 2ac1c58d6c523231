//! What an agent was sent and what it said, for a person to read.

use casehive_core::case::AttemptView;
use casehive_expr::{Json, Object};
use casehive_spec::Usage;

use super::{BAD, BOLD, DIM, GOOD, PENDING, brief, plain, styled_line};

/// Unless the whole is asked for.
const VALUE_CHARS_MAX: usize = 600;

pub fn one(attempt: &AttemptView, is_whole: bool) {
    let value = |label: &str, value: &Json| {
        let text = if is_whole { plain(&format!("{value:#}")) } else { brief(&value.to_string(), VALUE_CHARS_MAX) };
        if !value.is_null() {
            styled_line(format_args!("  {DIM}{label:<9}{DIM:#}{text}"));
        }
    };
    let AttemptView { number, binding, agent, outcome, key, .. } = attempt;
    let style =
        [("completed", GOOD), ("running", PENDING)].into_iter().find(|it| it.0 == outcome).map_or(BAD, |it| it.1);
    let item = attempt.item.map(|item| format!("[{item}]")).unwrap_or_default();
    let call = attempt.call.map(|call| format!(" call {call}, {}", plain(&attempt.capability))).unwrap_or_default();
    let spent = attempt.duration_ms.map(|millis| spent(millis, attempt.usage)).unwrap_or_default();
    styled_line(format_args!(
        "{number}. {BOLD}{binding}{item}{BOLD:#}{call} → {agent}  {style}{outcome}{style:#}  {spent}"
    ));
    styled_line(format_args!("  {DIM}key      {DIM:#}{key}"));
    value("input", &attempt.input);
    for (number, exchange) in (1..).zip(&attempt.exchanges) {
        let status = exchange.status.map_or("no answer".into(), |status| format!("HTTP {status}"));
        let spent = self::spent(exchange.duration_ms, exchange.usage);
        styled_line(format_args!("  exchange {number} with {}: {status}, {spent}", plain(&exchange.model)));
        value("  sent", &exchange.request);
        value("  got", &exchange.response);
    }
    for call in &attempt.calls {
        value("calls", &Object::default().with(&*call.capability, call.input.clone()).into());
    }
    value("output", &attempt.output);
    attempt.reason.iter().for_each(|reason| styled_line(format_args!("  {DIM}reason   {DIM:#}{}", plain(reason))));
}

fn spent(millis: u64, Usage { cost, tokens, cached_tokens, estimated }: Usage) -> String {
    let (mut text, about) = (format!("{millis} ms"), if estimated { "about " } else { "" });
    text.extend((!tokens.is_zero()).then(|| format!(", {about}{} tokens in and {} out", tokens.input, tokens.output)));
    text.extend((cached_tokens > 0).then(|| format!(" ({cached_tokens} cached)")));
    text.extend((cost > 0.0).then(|| format!(", cost {about}{cost}")));
    text
}

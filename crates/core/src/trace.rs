//! Spans, as OpenTelemetry has them. Their ids follow from the ids of cases, so every node gives the same ones, and a
//! trace needs no state of its own.

use casehive_expr::Json;

use crate::Time;

/// A span that others can name as their parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpanContext {
    pub trace: u128,
    pub span: u64,
    pub is_sampled: bool,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub context: SpanContext,
    pub parent: Option<u64>,
    pub name: String,
    /// Whether it is a call to another program.
    pub is_call: bool,
    pub start: Time,
    pub end: Time,
    /// None has a case's data. One that is null is left out.
    pub attributes: Vec<(&'static str, Json)>,
    pub is_error: bool,
}

impl SpanContext {
    /// From a W3C `traceparent`. One that is malformed is to be ignored.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.trim().split('-');
        let mut number = |digits: usize| {
            let field =
                fields.next().filter(|it| it.len() == digits && it.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            u128::from_str_radix(field, 16).ok()
        };
        let (version, trace, span, flags) = (number(2)?, number(32)?, number(16)? as u64, number(2)?);
        (version < 0xff && trace > 0 && span > 0).then_some(Self { trace, span, is_sampled: flags & 1 == 1 })
    }

    pub fn traceparent(self) -> String {
        format!("00-{:032x}-{:016x}-{:02x}", self.trace, self.span, u8::from(self.is_sampled))
    }
}

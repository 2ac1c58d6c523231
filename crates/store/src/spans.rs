//! The lengths of time that counters are kept by. Each amount is counted once in each, so a long window reads few rows.

use std::ops::Range;

pub(crate) const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

/// Each length, and the age up to which times are told that finely.
pub(crate) const SPANS: [(i64, i64); 3] = [(SECOND, 10 * MINUTE), (MINUTE, 6 * HOUR), (HOUR, i64::MAX)];

/// The latest moment, no later than `time`, at which a counter that is still kept begins.
pub fn counter_start(time: i64, now: i64) -> i64 {
    let span = SPANS.iter().find(|(_, age)| now - time <= *age).map_or(HOUR, |(span, _)| *span);
    time.max(0) / span * span
}

/// Each length, with the start before which no reader needs its counters.
pub(crate) fn outdated(now: i64) -> impl Iterator<Item = (i64, i64)> {
    SPANS[..2].iter().map(move |(span, age)| (*span, now - 2 * age))
}

/// The fewest counters that make up a time: each a length, and a range of starts.
pub(crate) fn cover(time: &Range<i64>) -> Vec<(i64, Range<i64>)> {
    let (mut rest, mut pieces) = (time.start / SECOND * SECOND..time.end, Vec::new());
    for (span, longer) in [(SECOND, MINUTE), (MINUTE, HOUR)] {
        let start = ((rest.start + longer - 1) / longer * longer).min(rest.end);
        let end = (rest.end / longer * longer).max(start);
        pieces.extend([(span, rest.start..start), (span, end..rest.end)]);
        rest = start..end;
    }
    pieces.push((HOUR, rest));
    pieces.retain(|(_, starts)| !starts.is_empty());
    pieces
}

//! The whole of a case in time. Where a binding has many spans, one row stands for those that went well.

use std::collections::BTreeMap;
use std::time::Duration;

use casehive_api::{Result, Timeline};
use casehive_core::Time;
use casehive_core::case::{CaseSummary, Span, SpanKind};
use maud::{Markup, html};

use crate::pages::kit::chart::percent;
use crate::pages::kit::*;

/// A binding with more spans than this is summed up.
const UNFOLDED_MAX: usize = 12;
/// Of those that are summed up: how many that are open or went wrong are shown too, and how many of the latest.
const NOTABLE_MAX: usize = 20;
const LATEST: usize = 2;
const A_PAGE: usize = 200;
/// Less than this is only the time that a commit takes.
const IDLE_MIN_MS: u64 = 1000;
/// What the spans of no binding are listed under.
const OUTSIDE: &str = "signals and events";

enum Row<'a> {
    One(&'a Span),
    Many(&'a str, Vec<&'a Span>),
}

/// Where times lie across the picture.
struct Scale {
    /// Each with how far along it is.
    marks: BTreeMap<Time, f64>,
    end: Time,
}

pub(super) fn draw(visit: &Visit, case: &CaseSummary, Timeline { seq, spans }: &Timeline) -> Result<Markup> {
    if spans.is_empty() {
        return Ok(empty("Nothing has been tried", "The steps below say what each needs in order to fire."));
    }
    let (only, skipped) = (visit.text("binding"), visit.number("after")?.unwrap_or(0_usize));
    let mut rows: Vec<_> = match &only {
        Some(only) => {
            spans.iter().filter(|it| group_of(it) == only).skip(skipped).take(A_PAGE + 1).map(Row::One).collect()
        }
        None => folded(spans),
    };
    let next = rows.pop_if(|_| {
        only.is_some() && spans.iter().filter(|it| Some(group_of(it)) == only.as_deref()).count() > skipped + A_PAGE
    });
    let scale = Scale::new(&rows, case.ended_at.unwrap_or(visit.session.engine.now()));
    Ok(html! {
        @if let Some(only) = &only { p { "Only " b { (only) } ". " a href=(url("/cases", &case.id)) { "Show the whole case" } } }
        ol.timeline data-stream={ "/api/v1/cases/" (case.id) "/stream?after=" (seq) } {
            @for row in &rows {
                @match row {
                    Row::One(it) => (one(it, case, &scale)),
                    Row::Many(name, all) => (many(name, all, &scale)),
                }
            }
        }
        (visit.pager(next.map(|_| (skipped + A_PAGE).to_string()).as_deref()))
    })
}

fn group_of(span: &Span) -> &str {
    span.binding.as_deref().unwrap_or(OUTSIDE)
}

fn folded(spans: &[Span]) -> Vec<Row<'_>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    spans.iter().for_each(|it| groups.entry(group_of(it)).or_default().push(it));
    let mut rows = Vec::new();
    for (name, all) in groups {
        if all.len() <= UNFOLDED_MAX {
            rows.extend(all.into_iter().map(Row::One));
            continue;
        }
        let (earlier, latest) = all.split_at(all.len() - LATEST);
        let wrong = earlier.iter().rev().filter(|it| tone(&it.outcome) == "bad").take(NOTABLE_MAX);
        let open = earlier.iter().filter(|it| it.ended_at.is_none()).take(NOTABLE_MAX);
        rows.extend(wrong.chain(open).chain(latest).copied().map(Row::One));
        rows.push(Row::Many(name, all));
    }
    rows.sort_by_key(|row| match row {
        Row::Many(_, all) => (all[0].seq, 0),
        Row::One(it) => (it.seq, 1),
    });
    rows
}

/// None for the end of what has not ended.
fn extent(all: &[&Span]) -> (Time, Option<Time>) {
    (all[0].started_at, all.iter().try_fold(Time::EPOCH, |latest, it| Some(latest.max(it.ended_at?))))
}

impl Scale {
    /// A wait of days must not squeeze the attempts out of sight, so no silence is drawn longer than the longest of those.
    fn new(rows: &[Row], end: Time) -> Self {
        let (mut marks, mut longest) = (BTreeMap::new(), Duration::ZERO);
        for row in rows {
            let all = match row {
                Row::One(it) => std::slice::from_ref(it),
                Row::Many(_, all) => all,
            };
            let (from, until) = extent(all);
            marks.extend([(from, 0.0), (until.unwrap_or(end), 0.0)]);
            if all[0].kind == SpanKind::Attempt {
                longest = longest.max(until.unwrap_or(end).since(from));
            }
        }
        let (mut along, mut last) = (0.0, None);
        for (at, place) in &mut marks {
            let gap = at.since(last.replace(*at).unwrap_or(*at));
            along += gap.min(longest.max(Duration::from_millis(1))).as_secs_f64();
            *place = along;
        }
        marks.values_mut().for_each(|place| *place /= along.max(0.001));
        Self { marks, end }
    }

    fn bar(&self, (from, until): (Time, Option<Time>), tone: &str) -> Markup {
        let [from, until] =
            [from, until.unwrap_or(self.end)].map(|at| self.marks.get(&at).copied().unwrap_or_default());
        html! { svg.(tone) aria-hidden="true" { rect x=(percent(from.min(0.99))) width=(percent((until - from).max(0.01))) y="3" height="14" rx="3" {} } }
    }

    fn took(&self, (from, until): (Time, Option<Time>)) -> f64 {
        until.unwrap_or(self.end).since(from).as_millis() as f64
    }
}

fn one(it: &Span, case: &CaseSummary, scale: &Scale) -> Markup {
    let idle = Some(it.idle_ms).filter(|idle| *idle >= IDLE_MIN_MS).map(|idle| idle as f64);
    let name = match (&it.binding, it.call, it.item) {
        (Some(binding), None, Some(item)) => format!("{binding} {item}"),
        (Some(binding), None, None) => binding.to_string(),
        _ => it.title.clone(),
    };
    let part = |index: Option<usize>| index.map(|it| it.to_string()).unwrap_or_default();
    html! {
        li data-key=(it.seq) {
            span {
                @match it.number {
                    Some(number) => a href={ "/cases/" (case.id) "/attempts/" (number) } { b { (name) } },
                    None => b { (prose(&name)) },
                }
                " " @if let Some(child) = &it.case_id { (case_link(child)) }
                span.soft { (it.by.as_deref().unwrap_or(if it.kind == SpanKind::Question { "a person" } else { "" })) }
            }
            (scale.bar(extent(&[it]), tone(&it.outcome)))
            span.soft {
                @if it.kind == SpanKind::Moment { (time(it.started_at)) } @else {
                    span.(tone(&it.outcome)) { (words(&it.outcome)) } " · " (span(scale.took(extent(&[it])) - idle.unwrap_or(0.0)))
                }
            }
            @if let Some(idle) = idle { span.soft.reason { "Before that, " (span(idle)) " passed with no server to work on it." } }
            @if let Some(reason) = &it.reason { span.soft.reason { (prose(&shortened(reason, 600))) } }
            @if it.kind == SpanKind::Attempt && it.ended_at.is_none() {
                span.reason.text data-own data-draft={ (group_of(it)) "/" (part(it.item)) "/" (part(it.call)) } {}
            }
        }
    }
}

fn many(name: &str, all: &[&Span], scale: &Scale) -> Markup {
    let mut counts = BTreeMap::<_, usize>::new();
    all.iter().for_each(|it| *counts.entry(&*it.outcome).or_default() += 1);
    let worst =
        ["bad", "busy", "warn", "good"].into_iter().find(|it| counts.keys().any(|outcome| tone(outcome) == *it));
    let counts: Vec<_> =
        counts.iter().map(|(outcome, count)| format!("{count} {}", words(outcome).to_lowercase())).collect();
    html! {
        li data-key=(name) {
            span { b { (name) } " " a href=(address("", [("binding", name)])) { "all " (all.len()) } }
            (scale.bar(extent(all), worst.unwrap_or("idle")))
            span.soft { (counts.join(", ")) " · " (span(scale.took(extent(all)))) }
        }
    }
}
